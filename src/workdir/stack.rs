//! A unit of a Terragrunt stack. Its folder is generated, and `stack clean` deletes it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use memchr::memmem;

use super::Workdir;
use crate::semantic::source_dir;
use crate::syntax::{Block, File, display_path};

const GENERATED: &str = ".terragrunt-stack";
const DEFINITION: &str = "terragrunt.stack.hcl";
/// Names the files that were copied from a local source.
const MANIFEST: &str = ".terragrunt-stack-manifest";
const MAX_COPY_TIME: Duration = Duration::from_millis(500);

pub(crate) struct StackUnit {
    /// Absolute, with links resolved.
    dir: PathBuf,
    /// The folder that it is copied from, relative to the unit, if the stack spells that out.
    pub source: Option<PathBuf>,
}

impl Workdir {
    pub(crate) fn stack_unit(&self) -> Option<StackUnit> {
        let dir = fs::canonicalize(&self.root).ok()?;
        let generated = dir.ancestors().find(|dir| dir.ends_with(GENERATED))?;
        let (stack, path) = (generated.parent()?, dir.strip_prefix(generated).ok()?);
        let up: PathBuf = std::iter::repeat_n("..", path.components().count() + 1).collect();
        let source = declared_source(stack, path).map(|source| source_dir(&up, &source));
        Some(StackUnit { source: source.filter(|source| dir.join(source).is_dir()), dir })
    }
}

fn declared_source(stack: &Path, unit: &Path) -> Option<String> {
    let text = fs::read_to_string(stack.join(DEFINITION)).ok()?;
    let file = File::parse(DEFINITION.into(), text).ok()?;
    let setting = |block: &Block, name| Some(block.body.value(name)?.as_text()?.to_owned());
    let mut units = file.body.blocks("unit");
    setting(
        units.find(|block| setting(block, "path").is_some_and(|path| unit == Path::new(&path)))?,
        "source",
    )
}

impl StackUnit {
    /// The nearest folder above that is not generated, and the way from there to the unit.
    pub(super) fn home(&self) -> Option<(&Path, &Path)> {
        let home = self.dir.ancestors().filter(|dir| dir.ends_with(GENERATED)).last()?;
        Some((home.parent()?, self.dir.strip_prefix(home).ok()?))
    }

    /// Whether a path, relative to the unit, leads to a place that is generated.
    pub(crate) fn is_generated(&self, path: &Path) -> bool {
        source_dir(&self.dir, &display_path(path)).iter().any(|part| part == GENERATED)
    }

    /// Whether a file of the unit is not going to come back as it is when the stack is generated.
    pub(crate) fn would_lose(&self, file: &Path) -> bool {
        let Ok(text) = fs::read(self.dir.join(file)) else { return false };
        if let Some(source) = &self.source {
            return fs::read(self.dir.join(source).join(file)).ok() != Some(text);
        }
        let name = Path::new("/").join(file);
        match fs::read(self.dir.join(MANIFEST)) {
            Ok(copied) => memmem::find(&copied, name.as_os_str().as_encoded_bytes()).is_none(),
            Err(_) => !self.is_as_old_as_unit(file),
        }
    }

    /// A remote source leaves no list of its files, but they are all written at once.
    fn is_as_old_as_unit(&self, file: &Path) -> bool {
        let written = |path: &Path| fs::metadata(self.dir.join(path)).ok()?.modified().ok();
        let times = written(file).zip(written("terragrunt.hcl".as_ref()));
        times.is_some_and(|(own, unit)| own <= unit + MAX_COPY_TIME && unit <= own + MAX_COPY_TIME)
    }
}
