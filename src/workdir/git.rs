//! Reads earlier commits with the user's `git`. Nothing is checked out, fetched or written.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use indexmap::IndexSet;

/// The repository around a root module. Paths are relative to that module.
pub(super) struct Repository {
    root: PathBuf,
    /// From the top of the repository to the root module.
    prefix: PathBuf,
    /// One `git cat-file` answers for every file of every commit.
    objects: Mutex<CatFile>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Commit(String);

impl Commit {
    pub(super) fn abbreviated(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

impl Repository {
    /// `None` outside a repository, or without git.
    pub(super) fn around(root: &Path) -> Option<Self> {
        let prefix = output(root, &["rev-parse", "--show-prefix"])?;
        Some(Self {
            root: root.to_owned(),
            prefix: prefix.trim_end_matches('\n').into(),
            objects: Mutex::new(CatFile::open(root).ok()?),
        })
    }

    pub(super) fn is_shallow(&self) -> bool {
        output(&self.root, &["rev-parse", "--is-shallow-repository"])
            .is_some_and(|answer| answer.trim() == "true")
    }

    pub(super) fn ignores(&self, path: &Path) -> bool {
        let check = |path| output(&self.root, &["check-ignore", "--quiet", "--", path]);
        path.to_str().and_then(check).is_some()
    }

    pub(super) fn commit(&self, reference: &str) -> Option<Commit> {
        let peeled = format!("{reference}^{{commit}}");
        let id = output(&self.root, &["rev-parse", "--verify", "--end-of-options", &peeled])?;
        Some(Commit(id.trim().to_owned()))
    }

    /// The newest commit that `HEAD` shares with the default branch, as it was last fetched.
    pub(super) fn fork_point(&self) -> Option<Commit> {
        const DEFAULT_BRANCHES: [&str; 5] =
            ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
        let shared = |branch: &&str| output(&self.root, &["merge-base", "HEAD", branch]);
        DEFAULT_BRANCHES.iter().find_map(shared).map(|id| Commit(id.trim().to_owned()))
    }

    pub(super) fn is_ancestor(&self, earlier: &Commit, later: &Commit) -> bool {
        output(&self.root, &["merge-base", "--is-ancestor", &earlier.0, &later.0]).is_some()
    }

    /// The commit before each of the last `changes` to the paths, newest first. Of a merge, the
    /// branch that was merged into comes first, since that is the one that gets applied.
    pub(super) fn before_changes_to(&self, paths: &[&Path], changes: usize) -> IndexSet<Commit> {
        let limit = format!("--max-count={changes}");
        let inside = paths.iter().filter_map(|path| self.name_of(path));
        let patterns: Vec<String> = inside.map(|name| format!(":(top,literal){name}")).collect();
        let mut arguments = vec!["rev-list", "--first-parent", "--format=%P", &limit, "HEAD", "--"];
        arguments.extend(patterns.iter().map(String::as_str));
        let log = output(&self.root, &arguments).unwrap_or_default();
        let parents = log.lines().filter(|line| !line.starts_with("commit "));
        parents.flat_map(str::split_whitespace).map(|id| Commit(id.to_owned())).collect()
    }

    /// The files and links in a folder.
    pub(super) fn file_names(&self, commit: &Commit, dir: &Path) -> Option<Vec<String>> {
        let tree = self.object(commit, dir, "tree").ok()?;
        Some(file_names_in(&tree, commit.0.len() / 2))
    }

    /// Every file at or under the root module.
    pub(super) fn files(&self, commit: &Commit) -> Vec<PathBuf> {
        let listing = output(&self.root, &["ls-tree", "-r", "-z", "--name-only", &commit.0]);
        listing.unwrap_or_default().split_terminator('\0').map(PathBuf::from).collect()
    }

    pub(super) fn read(&self, commit: &Commit, path: &Path) -> io::Result<Vec<u8>> {
        self.object(commit, path, "blob")
    }

    fn object(&self, commit: &Commit, path: &Path, kind: &str) -> io::Result<Vec<u8>> {
        let name = self.name_of(path).ok_or(io::ErrorKind::NotFound)?;
        let mut objects = self.objects.lock().unwrap_or_else(PoisonError::into_inner);
        objects.get(&format!("{}:{name}", commit.0), kind)
    }

    /// A path as git spells it. `None` if it leads out of the repository.
    fn name_of(&self, path: &Path) -> Option<String> {
        let full = self.prefix.join(path);
        let mut parts = Vec::new();
        for part in full.components() {
            match part {
                Component::Normal(name) => parts.push(name.to_str()?),
                Component::ParentDir => drop(parts.pop()?),
                Component::CurDir => {}
                Component::RootDir | Component::Prefix(_) => return None,
            }
        }
        Some(parts.join("/")).filter(|name| !name.contains('\n'))
    }
}

fn git(dir: &Path) -> Command {
    let mut command = Command::new("git");
    // A hook runs with these set for the top of the repository, which `dir` need not be.
    command.current_dir(dir).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_TERMINAL_PROMPT", "0").stderr(Stdio::null());
    command
}

fn output(dir: &Path, arguments: &[&str]) -> Option<String> {
    let output = git(dir).args(arguments).output().ok().filter(|done| done.status.success())?;
    String::from_utf8(output.stdout).ok()
}

/// A tree is a run of `MODE NAME\0ID`, with the id in binary.
fn file_names_in(mut tree: &[u8], id_length: usize) -> Vec<String> {
    let mut names = Vec::new();
    while let Some(end) = memchr::memchr(0, tree) {
        let entry = str::from_utf8(&tree[..end]).ok().and_then(|entry| entry.split_once(' '));
        if let Some(("100644" | "100755" | "120000", name)) = entry {
            names.push(name.to_owned());
        }
        tree = tree.get(end + 1 + id_length..).unwrap_or_default();
    }
    names
}

struct CatFile {
    process: Child,
    answers: BufReader<std::process::ChildStdout>,
}

impl CatFile {
    fn open(dir: &Path) -> io::Result<Self> {
        let mut process = git(dir)
            .args(["cat-file", "--batch", "--follow-symlinks"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { process, answers })
    }

    fn get(&mut self, name: &str, kind: &str) -> io::Result<Vec<u8>> {
        let questions = self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        questions.write_all(format!("{name}\n").as_bytes())?;
        // The answer is `NAME missing`, or ends in a kind and the size of what follows.
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let mut words = header.split_whitespace().rev();
        let size: u64 =
            words.next().and_then(|size| size.parse().ok()).ok_or(io::ErrorKind::NotFound)?;
        let mut content = Vec::new();
        self.answers.by_ref().take(size).read_to_end(&mut content)?;
        self.answers.skip_until(b'\n')?;
        if words.next() == Some(kind) { Ok(content) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        let _ = self.process.wait();
    }
}
