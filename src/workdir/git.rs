//! Reads earlier commits with the user's `git`. Nothing is checked out, fetched or written.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use foldhash::{HashMap, HashSet};

use crate::error::{Error, Result};

/// The repository around a root module. Paths are relative to that module, and names are relative
/// to the top, as git spells them.
pub(super) struct Repository {
    top: PathBuf,
    /// From the top to the root module.
    prefix: PathBuf,
    /// One `git cat-file` answers for every file of every commit.
    objects: Mutex<CatFile>,
    /// The names of the files that a filter such as git-crypt encodes.
    filtered: OnceLock<HashSet<String>>,
    submodules: Mutex<HashMap<String, Arc<Self>>>,
    /// Pathspecs for all that has been asked for. A commit that touches none is no new version.
    watched: Mutex<BTreeSet<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Commit(String);

impl Commit {
    pub(super) fn abbreviated(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

/// Which commits a log is of.
#[derive(Clone, Copy)]
pub(super) enum Branches {
    Current,
    /// Those that only other branches have, local or remote.
    Others,
}

const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

impl Repository {
    /// `None` outside a repository. An error if there is one that git cannot or will not read.
    pub(super) fn around(root: &Path) -> Result<Option<Self>> {
        let has_git_dir = || root.ancestors().any(|dir| dir.join(".git").exists());
        let is_outside = |error: &Error| error.to_string().contains("not a git repository (or any");
        let places = match text_of(root, &["rev-parse", "--show-toplevel", "--show-prefix"]) {
            Err(error) if is_outside(&error) || !has_git_dir() => return Ok(None),
            places => places?,
        };
        let mut places = places.lines().map(PathBuf::from);
        let top = places.next().unwrap_or_default();
        Ok(Some(Self {
            objects: Mutex::new(CatFile::open(&top).map_err(|error| unstartable(&error))?),
            top,
            prefix: places.next().unwrap_or_default(),
            filtered: OnceLock::new(),
            submodules: Mutex::default(),
            watched: Mutex::default(),
        }))
    }

    pub(super) fn is_shallow(&self) -> bool {
        text_of(&self.top, &["rev-parse", "--is-shallow-repository"])
            .is_ok_and(|answer| answer.trim() == "true")
    }

    /// Whether it was cloned with `--single-branch`.
    pub(super) fn lacks_branches(&self) -> bool {
        let refspecs = text_of(&self.top, &["config", "--get-regexp", r"^remote\..*\.fetch$"]);
        refspecs.is_ok_and(|all| !all.is_empty() && !all.contains('*'))
    }

    /// Whether a commit brought the files of the root module from another folder.
    pub(super) fn is_moved_at(&self, commit: &Commit) -> Result<bool> {
        let flags =
            ["diff-tree", "-r", "-M", "-z", "--diff-filter=R", "--name-only", "--no-commit-id"];
        let renamed = text_of(&self.top, &[&flags[..], &[&commit.0]].concat())?;
        Ok(renamed
            .split('\0')
            .any(|name| !name.is_empty() && Path::new(name).parent() == Some(&self.prefix)))
    }

    pub(super) fn commit(&self, reference: &str) -> Option<Commit> {
        let peeled = format!("{reference}^{{commit}}");
        let id =
            text_of(&self.top, &["rev-parse", "--verify", "--end-of-options", &peeled]).ok()?;
        Some(Commit(id.trim().to_owned()))
    }

    /// Whether a commit has a parent that this clone lacks.
    pub(super) fn is_cut_off_at(&self, commit: &Commit) -> Result<bool> {
        let (_, content) = self.cat(&commit.0)?.ok_or_else(|| lacking(commit, ""))?;
        let content = String::from_utf8_lossy(&content);
        let header = content.lines().take_while(|line| !line.is_empty());
        let mut parents = header.filter_map(|line| line.strip_prefix("parent "));
        parents.try_fold(false, |is_cut, parent| Ok(is_cut || self.cat(parent)?.is_none()))
    }

    /// The last `limit` commits that change anything that is watched, newest first.
    pub(super) fn log(&self, branches: Branches, limit: usize) -> Result<Vec<Commit>> {
        let (limit, watched) = (format!("--max-count={limit}"), locked(&self.watched).clone());
        let mut arguments = vec!["rev-list", "--full-history", "--date-order", &limit];
        arguments.extend(match branches {
            Branches::Current => &["HEAD", "--"][..],
            Branches::Others => &["--branches", "--remotes", "--tags", "--reflog", "^HEAD", "--"],
        });
        arguments.extend(watched.iter().map(String::as_str));
        Ok(text_of(&self.top, &arguments)?.lines().map(|id| Commit(id.to_owned())).collect())
    }

    /// How many pathspecs are watched. The number only grows.
    pub(super) fn watched(&self) -> usize {
        locked(&self.watched).len()
    }

    /// Watches the configuration and variable files in a folder, also through a link.
    pub(super) fn watch_folder(&self, dir: &Path) {
        let real = std::fs::canonicalize(self.top.join(&self.prefix).join(dir)).ok();
        let real = real.as_deref().and_then(|real| name_at(real.strip_prefix(&self.top).ok()?));
        for name in self.name_of(dir).into_iter().chain(real) {
            let escape = |c| if "*?[\\".contains(c) { vec!['\\', c] } else { vec![c] };
            let dir: String = name.chars().flat_map(escape).collect();
            let patterns = ["*.tf*", "*.tofu*"].map(|files| joined(&dir, files));
            locked(&self.watched).extend(patterns.map(|pattern| format!(":(glob){pattern}")));
        }
    }

    pub(super) fn watch_file(&self, path: &Path) {
        self.name_of(path).into_iter().for_each(|name| self.watch(&name));
    }

    fn watch(&self, name: &str) {
        locked(&self.watched).insert(format!(":(literal){name}"));
    }

    /// The files and links in a folder. `None` if the commit has no such folder.
    pub(super) fn file_names(&self, commit: &Commit, dir: &Path) -> Result<Option<Vec<String>>> {
        self.watch_folder(dir);
        let Some(name) = self.name_of(dir) else { return Ok(None) };
        let Some(tree) = self.object(commit, &name, "tree")? else { return Ok(None) };
        let files = entries(&tree, commit)
            .filter(|entry| entry.mode.starts_with("100") || entry.mode == LINK);
        let mut names = Vec::new();
        for entry in files {
            if let Some((_, target)) = if entry.mode == LINK { self.cat(&entry.id)? } else { None }
            {
                self.watch_file(&dir.join(&*String::from_utf8_lossy(&target)));
            }
            names.push(entry.name.to_owned());
        }
        Ok(Some(names))
    }

    /// Every file under a folder, with those of the submodules that are checked out.
    pub(super) fn files(&self, commit: &Commit, dir: &Path) -> Result<Vec<PathBuf>> {
        if self.name_of(dir).is_none() {
            return Ok(Vec::new());
        }
        let inside = format!("./{}", dir.display());
        let arguments = ["ls-tree", "-r", "-z", &commit.0, "--", &inside];
        let listing = text_of(&self.top.join(&self.prefix), &arguments)
            .map_err(|error| error.about(format!("commit {}", commit.abbreviated())).next(FETCH))?;
        let mut files = Vec::new();
        for (header, path) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
            let path = Path::new(path);
            let Some(id) = header.strip_prefix(SUBMODULE).and_then(|rest| rest.rsplit(' ').next())
            else {
                files.push(path.to_owned());
                continue;
            };
            if let Some(name) = self.name_of(path).filter(|name| self.is_checked_out(name)) {
                let inside = self.submodule(&name)?.files(&Commit(id.to_owned()), "".as_ref())?;
                files.extend(inside.into_iter().map(|file| path.join(file)));
            }
        }
        Ok(files)
    }

    /// A file as a checkout would write it. `None` if the commit has no such file.
    pub(super) fn read(&self, commit: &Commit, path: &Path) -> Result<Option<Vec<u8>>> {
        let Some(name) = self.name_of(path) else { return Ok(None) };
        match self.object(commit, &name, "blob")? {
            Some(_) if self.is_filtered(&name) => {
                let object = format!("{}:{name}", commit.0);
                output_of(&self.top, &["cat-file", "--filters", &object]).map(Some)
            }
            content => Ok(content),
        }
    }

    fn is_filtered(&self, name: &str) -> bool {
        let list = || {
            let names = text_of(&self.top, &["ls-files", "-z", "--", ":(exclude,attr:!filter)"]);
            names.unwrap_or_default().split_terminator('\0').map(str::to_owned).collect()
        };
        self.filtered.get_or_init(list).contains(name)
    }

    fn object(&self, commit: &Commit, name: &str, kind: &str) -> Result<Option<Vec<u8>>> {
        if let Some((found, content)) = self.cat(&format!("{}:{name}", commit.0))? {
            return Ok((found == kind).then_some(content));
        }
        // git says "missing" for a path that the commit never had, for a path in a submodule, and
        // for an object that a partial clone lacks. The folders on the way tell these apart.
        let (mut dir, mut parts) = (String::new(), name.split('/'));
        while let Some(part) = parts.next() {
            let tree = self.cat(&format!("{}:{dir}", commit.0))?;
            let (_, tree) = tree.ok_or_else(|| lacking(commit, &dir))?;
            let Some(entry) = entries(&tree, commit).find(|entry| entry.name == part) else {
                return Ok(None);
            };
            dir = joined(&dir, part);
            if entry.mode == SUBMODULE {
                self.watch(&dir);
                let inside = parts.collect::<Vec<_>>().join("/");
                let object = self.submodule(&dir)?.object(&Commit(entry.id), &inside, kind);
                return object.map_err(|error| error.about(format!("submodule {dir}")));
            }
        }
        Err(lacking(commit, name))
    }

    fn is_checked_out(&self, submodule: &str) -> bool {
        self.top.join(submodule).join(".git").exists()
    }

    fn submodule(&self, name: &str) -> Result<Arc<Self>> {
        let mut submodules = locked(&self.submodules);
        if let Some(known) = submodules.get(name) {
            return Ok(known.clone());
        }
        let opened = self.is_checked_out(name).then(|| Self::around(&self.top.join(name)));
        let opened = opened.transpose()?.flatten().ok_or_else(|| {
            Error::new(format!("submodule {name} is not checked out"))
                .next("run `git submodule update --init`")
        })?;
        Ok(submodules.entry(name.to_owned()).or_insert(Arc::new(opened)).clone())
    }

    /// The kind and the content of an object.
    fn cat(&self, object: &str) -> Result<Option<(String, Vec<u8>)>> {
        let answer = locked(&self.objects).get(object);
        answer.map_err(|_| Error::new(format!("git cannot read {object}")).next(FETCH))
    }

    /// `None` if the path leads out of the repository.
    fn name_of(&self, path: &Path) -> Option<String> {
        name_at(&self.prefix.join(path))
    }
}

fn name_at(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => parts.push(name.to_str()?),
            Component::ParentDir => drop(parts.pop()?),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(parts.join("/")).filter(|name| !name.contains('\n'))
}

fn joined(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

const FETCH: &str = "if this clone is partial or shallow, fetch the rest, or clone it without \
                     --filter and --depth";

fn lacking(commit: &Commit, name: &str) -> Error {
    let name = if name.is_empty() { "the files" } else { name };
    Error::new(format!("this clone lacks {name} of commit {}", commit.abbreviated())).next(FETCH)
}

fn unstartable(error: &io::Error) -> Error {
    Error::new(format!("cannot run git: {error}")).next("install git")
}

fn git(dir: &Path) -> Command {
    let mut command = Command::new("git");
    // A hook runs with these set for the top of the repository, which `dir` need not be.
    command.current_dir(dir).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    command.env_remove("GIT_INDEX_FILE").env("LC_ALL", "C");
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_LFS_SKIP_SMUDGE", "1");
    command.env("GIT_TERMINAL_PROMPT", "0");
    command
}

/// The error has git's own reason.
fn output_of(dir: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = git(dir).args(arguments).output().map_err(|error| unstartable(&error))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let reason = String::from_utf8_lossy(&output.stderr);
    let reason = reason.split_whitespace().collect::<Vec<_>>().join(" ");
    Err(Error::new(format!("git {} failed: {reason}", arguments[0])))
}

pub(super) fn text_of(dir: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&output_of(dir, arguments)?).into_owned())
}

struct TreeEntry<'t> {
    mode: &'t str,
    name: &'t str,
    id: String,
}

/// A tree is a run of `MODE NAME\0ID`. The id is binary, and as long as that of its commit.
fn entries<'t>(mut tree: &'t [u8], commit: &Commit) -> impl Iterator<Item = TreeEntry<'t>> {
    let id_length = commit.0.len() / 2;
    let raw = std::iter::from_fn(move || {
        let (header, rest) = tree.split_at(memchr::memchr(0, tree)?);
        let (id, rest) = rest[1..].split_at_checked(id_length)?;
        tree = rest;
        Some((header, id))
    });
    raw.filter_map(|(header, id)| {
        let (mode, name) = str::from_utf8(header).ok()?.split_once(' ')?;
        Some(TreeEntry { mode, name, id: hex::encode(id) })
    })
}

struct CatFile {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl CatFile {
    fn open(dir: &Path) -> io::Result<Self> {
        let mut process = git(dir)
            .args(["cat-file", "--batch", "--follow-symlinks"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let answers = BufReader::new(process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { process, answers })
    }

    fn get(&mut self, name: &str) -> io::Result<Option<(String, Vec<u8>)>> {
        let questions = self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        questions.write_all(format!("{name}\n").as_bytes())?;
        // The answer is `NAME missing`, or ends in a kind and the size of what follows.
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let mut words = header.split_whitespace().rev();
        let last = words.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let Ok(size) = last.parse::<u64>() else { return Ok(None) };
        let mut content = Vec::new();
        self.answers.by_ref().take(size).read_to_end(&mut content)?;
        self.answers.skip_until(b'\n')?;
        Ok(words.next().map(|kind| (kind.to_owned(), content)))
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        // Waiting closes git's input, which ends it.
        let _ = self.process.wait();
    }
}
