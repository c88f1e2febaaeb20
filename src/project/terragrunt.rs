//! What a Terragrunt unit reads, from its files alone: asking Terragrunt would resolve
//! dependencies, and so reach backends.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Listing, Overlay, Tree};
use crate::semantic::normalised;
use crate::syntax::expr::{Access, Expr, Form};
use crate::syntax::{Block, File, display_path};

const UNIT_FILE: &str = "terragrunt.hcl";
/// Files that read each other in a circle end here.
const MAX_DEPTH: usize = 24;

pub(crate) struct Unit {
    pub source: UnitSource,
    /// Its `terragrunt.hcl`, and every file that this includes or names.
    pub reads: BTreeSet<PathBuf>,
    pub file: Option<File>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum UnitSource {
    /// No `source`: the code lies in the unit's folder.
    Own,
    Local(PathBuf),
    Remote,
    /// It depends on something that only Terragrunt can work out, so it may be any module.
    Unknown,
}

impl Unit {
    /// A `terragrunt.hcl` that others include is no unit.
    pub(super) fn all(listing: &Listing, files: &Overlay) -> BTreeMap<PathBuf, Self> {
        let dirs = listing.files.iter().filter(|path| path.ends_with(UNIT_FILE));
        let unit = |dir: &Path| Some((dir.to_owned(), Self::read(listing, files, dir)?));
        let mut units: BTreeMap<_, _> = dirs.filter_map(|path| unit(path.parent()?)).collect();
        let above = units.iter().flat_map(|(dir, unit)| {
            let folders = unit.reads.iter().filter(|path| path.ends_with(UNIT_FILE));
            let folders = folders.filter_map(|path| path.parent());
            folders.filter(move |parent| parent != dir && listing.origin.is_under(dir, parent))
        });
        let parents: BTreeSet<PathBuf> = above.map(Path::to_owned).collect();
        units.retain(|dir, _| !parents.contains(dir));
        units
    }

    pub(super) fn read(listing: &Listing, files: &Overlay, dir: &Path) -> Option<Self> {
        let path = dir.join(UNIT_FILE);
        files.exists(&path).then_some(())?;
        let (unit, reads) = (listing.origin.absolute(dir), BTreeSet::from([path.clone()]).into());
        let reader = UnitReader { listing, files, unit, reads };
        let file = reader.parse(&listing.origin.absolute(&path));
        let source = file.as_ref().map_or(UnitSource::Unknown, |file| reader.source(file));
        let source = listing.unit_sources.get(dir).cloned().unwrap_or(source);
        Some(Self { source, reads: reader.reads.into_inner(), file })
    }

    /// The Terragrunt files among those that it reads, its own first.
    pub(crate) fn files(&self, tree: &Overlay) -> Vec<File> {
        let mut paths: Vec<_> = self.reads.iter().collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "hcl"));
        paths.sort_by_key(|path| self.file.as_ref().is_none_or(|own| own.path != **path));
        let parse = |path: &PathBuf| File::parse(path.clone(), tree.text(path).ok()?).ok();
        paths.into_iter().filter_map(parse).collect()
    }

    pub(crate) fn local_source(&self) -> Option<&Path> {
        match &self.source {
            UnitSource::Local(dir) => Some(dir),
            _ => None,
        }
    }
}

/// As much of a string as the files give.
enum Text {
    Whole(String),
    Start(String),
}

impl Text {
    const UNKNOWN: Self = Self::Start(String::new());

    fn whole(self) -> Option<String> {
        match self {
            Self::Whole(text) => Some(text),
            Self::Start(_) => None,
        }
    }
}

struct UnitReader<'a> {
    listing: &'a Listing,
    files: &'a Overlay,
    /// Absolute, like every path here, since Terragrunt's functions give absolute paths.
    unit: PathBuf,
    reads: RefCell<BTreeSet<PathBuf>>,
}

/// The file that an expression stands in.
#[derive(Clone, Copy)]
struct Within<'f> {
    file: &'f File,
    /// What `get_terragrunt_dir()` gives: the unit's folder in a file that it includes, and the
    /// file's own under `read_terragrunt_config`.
    dir: &'f Path,
    depth: usize,
}

impl UnitReader<'_> {
    fn parse(&self, absolute: &Path) -> Option<File> {
        let path = self.listing.origin.relative(absolute);
        self.reads.borrow_mut().insert(self.files.real(&path).to_owned());
        File::parse(path.clone(), self.files.text(&path).ok()?).ok()
    }

    fn source(&self, file: &File) -> UnitSource {
        let within = |file| Within { file, dir: &self.unit, depth: 0 };
        let included: Vec<_> =
            file.body.blocks("include").map(|block| self.included(block, within(file))).collect();
        let layers = || [Some(file)].into_iter().chain(included.iter().rev().map(Option::as_ref));
        layers().flatten().for_each(|file| self.note_named_files(within(file)));
        for layer in layers() {
            let Some(file) = layer else { return UnitSource::Unknown };
            let mut settings = file.body.blocks("terraform");
            if let Some(source) = settings.find_map(|block| block.body.value("source")) {
                return self.classify(self.text(source, &[], within(file)));
            }
        }
        UnitSource::Own
    }

    fn classify(&self, source: Text) -> UnitSource {
        let (Text::Whole(text) | Text::Start(text)) = &source;
        let first = text.split('/').next().unwrap_or_default();
        let is_host = first.contains(['@', ':'])
            || matches!(first.rsplit_once('.'), Some((_, "com" | "org")));
        if is_host && !Path::new(text).is_absolute() {
            return UnitSource::Remote;
        }
        let Some(text) = source.whole() else { return UnitSource::Unknown };
        match normalised(&self.unit.join(text)) {
            dir if dir == self.unit => UnitSource::Own,
            dir => UnitSource::Local(self.files.real_dir(self.listing.origin.relative(&dir))),
        }
    }

    fn included(&self, block: &Block, within: Within<'_>) -> Option<File> {
        self.parse(&self.path(block.body.value("path")?, within)?)
    }

    /// Such as the files of `read_terragrunt_config`, `file` and `-var-file`.
    fn note_named_files(&self, within: Within<'_>) {
        for expr in within.file.body.descendants() {
            let Some(text) = self.text(expr, &[], within).whole() else { continue };
            let absolute = normalised(&within.dir.join(text.trim_start_matches("-var-file=")));
            let path = self.listing.origin.relative(&absolute);
            let is_new =
                self.listing.files.contains(&path) && self.reads.borrow_mut().insert(path.clone());
            if is_new && path.extension().is_some_and(|extension| extension == "hcl") {
                let Some(file) = &self.parse(&absolute) else { continue };
                let dir = absolute.parent().unwrap_or(within.dir);
                self.note_named_files(Within { file, dir, depth: 0 });
            }
        }
    }

    fn path(&self, expr: &Expr, within: Within<'_>) -> Option<PathBuf> {
        Some(normalised(&within.dir.join(self.text(expr, &[], within).whole()?)))
    }

    /// The string at `expr.a.b`, given the `members` `a` and `b`.
    fn text(&self, expr: &Expr, members: &[&str], within: Within<'_>) -> Text {
        let within = Within { depth: within.depth + 1, ..within };
        let found = match (&expr.bare().form, members) {
            _ if within.depth > MAX_DEPTH => None,
            (Form::Text(text), []) => Some(Text::Whole(text.clone())),
            (Form::Template(parts), []) => Some(self.joined(parts, within)),
            (Form::Object(entries), [name, rest @ ..]) => {
                let entry = entries.iter().find(|(key, _)| key.as_text() == Some(name));
                entry.map(|(_, value)| self.text(value, rest, within))
            }
            (Form::Traversal(base, accesses), _) => {
                let own: Option<Vec<_>> = accesses.iter().map(Access::attribute).collect();
                own.map(|own| self.text(base, &[&own, members].concat(), within))
            }
            (Form::Variable(root), _) if root == "local" => self.local(members, within),
            (Form::Variable(root), _) if root == "include" => self.exposed(members, within),
            (Form::Call(name, arguments), ["locals", rest @ ..])
                if name == "read_terragrunt_config" =>
            {
                let path = arguments.first().and_then(|path| self.path(path, within));
                path.and_then(|path| {
                    self.local(
                        rest,
                        Within { file: &self.parse(&path)?, dir: path.parent()?, ..within },
                    )
                })
            }
            (Form::Call(name, arguments), []) => {
                self.call(name, arguments, within).map(|path| Text::Whole(display_path(&path)))
            }
            _ => None,
        };
        found.unwrap_or(Text::UNKNOWN)
    }

    fn joined(&self, parts: &[Expr], within: Within<'_>) -> Text {
        let mut text = String::new();
        for part in parts {
            match self.text(part, &[], within) {
                Text::Whole(part) => text += &part,
                Text::Start(start) => return Text::Start(text + &start),
            }
        }
        Text::Whole(text)
    }

    fn local(&self, members: &[&str], within: Within<'_>) -> Option<Text> {
        let (name, rest) = members.split_first()?;
        let value = within.file.body.blocks("locals").find_map(|block| block.body.value(name))?;
        Some(self.text(value, rest, within))
    }

    /// `include.NAME.locals.x`, or `include.locals.x` for a block with no label.
    fn exposed(&self, members: &[&str], within: Within<'_>) -> Option<Text> {
        let (label, rest) = match members {
            ["locals", rest @ ..] => (None, rest),
            [label, "locals", rest @ ..] => (Some(*label), rest),
            _ => return None,
        };
        let mut blocks = within.file.body.blocks("include");
        let block = blocks.find(|block| block.labels.first().map(|own| &**own) == label)?;
        self.local(rest, Within { file: &self.included(block, within)?, ..within })
    }

    /// The functions that give paths.
    fn call(&self, function: &str, arguments: &[Expr], within: Within<'_>) -> Option<PathBuf> {
        let origin = &self.listing.origin;
        let argument = || Some(PathBuf::from(self.text(arguments.first()?, &[], within).whole()?));
        let parent = || {
            let mut includes = within.file.body.blocks("include");
            let path = match includes.next() {
                Some(_) if includes.next().is_some() => return None,
                Some(block) => self.path(block.body.value("path")?, within)?,
                None => origin.absolute(&within.file.path),
            };
            path.parent().map(Path::to_owned)
        };
        let way = |from: &Path, to: &Path| {
            let way = pathdiff::diff_paths(to, from)?;
            Some(if way.as_os_str().is_empty() { ".".into() } else { way })
        };
        match function {
            "get_terragrunt_dir" => Some(within.dir.to_owned()),
            "get_original_terragrunt_dir" => Some(self.unit.clone()),
            "get_parent_terragrunt_dir" => parent(),
            "get_repo_root" => Some(origin.top.clone()),
            "get_path_to_repo_root" => way(within.dir, &origin.top),
            "get_path_from_repo_root" => way(&origin.top, within.dir),
            "path_relative_to_include" => way(&parent()?, within.dir),
            "path_relative_from_include" => way(within.dir, &parent()?),
            "dirname" => argument()?.parent().map(Path::to_owned),
            "basename" => argument()?.file_name().map(PathBuf::from),
            "abspath" => Some(normalised(&within.dir.join(argument()?))),
            "find_in_parent_folders" => {
                let name = if arguments.is_empty() { UNIT_FILE.into() } else { argument()? };
                let mut candidates = within.dir.ancestors().skip(1).map(|dir| dir.join(&name));
                candidates.find(|path| {
                    let path = origin.relative(path);
                    self.files.file_names(&path).is_some() || self.files.exists(&path)
                })
            }
            _ => None,
        }
    }
}
