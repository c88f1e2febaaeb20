//! What the release check cannot compare, so that its silence is not taken for a pass.

use super::instances::anything_in;
use crate::address::{Kind, Path, Step};
use crate::diagnostic::{Code, Diagnostic};
use crate::moves::MoveSet;
use crate::semantic::{Config, Declaration, Module};
use crate::syntax::display_path;

/// A finding for each call whose module may have changed, and is not at hand in both versions.
pub(super) fn calls(earlier: &Config, current: &Config, base: &str) -> Vec<Diagnostic> {
    let (blocks, mut findings) = (MoveSet::of(current), Vec::new());
    for (calls, module) in earlier.modules() {
        for was in module.declarations().filter(|block| block.name.kind == Kind::Module) {
            let from = Path::join(&calls, &[Step { name: was.name.clone(), key: None }]);
            let to = blocks.route(&anything_in(&from)).end;
            let Some(call) = current.declaration(to.module()) else { continue };
            let is_read = |version: &Config, path| {
                version.descend(path).is_some_and(|inside| !inside.module.files.is_empty())
            };
            let cause = if was.local_source().and(call.local_source()).is_some() {
                // An unreadable file has a finding of its own.
                let is_skipped = |version: &Config| !version.skipped().is_empty();
                let is_compared = is_read(earlier, &from) && is_read(current, to.module());
                (!is_compared && !is_skipped(earlier) && !is_skipped(current))
                    .then(|| format!("lacks its folder, here or in {base}"))
            } else {
                (was.origin() != call.origin()).then(|| "has another source or version".to_owned())
            };
            findings.extend(cause.map(|cause| not_compared(call, &cause)));
        }
    }
    findings
}

fn not_compared(call: Declaration<'_>, cause: &str) -> Diagnostic {
    let message = format!("{} {cause}, so what is in it was not compared", call.name);
    Diagnostic::new(Code::NotCompared, message).at(call.file.locate(call.block.span.clone())).help(
        "compare that module's versions, or run `tfmoved verify` in a root that has objects; then \
         put `# tfmoved:ignore not-compared` above the call",
    )
}

/// One note for the modules with resources whose folders are gone.
pub(super) fn folders(gone: &[&Module], base: &str) -> Option<Diagnostic> {
    let manages =
        |module: &&&Module| module.declarations().any(|block| block.name.kind == Kind::Managed);
    let dirs: Vec<_> =
        gone.iter().filter(manages).map(|module| display_path(&module.dir)).collect();
    let message = format!(
        "these modules of {base} are gone, so their callers need another source: {}",
        dirs.join(", ")
    );
    let help = "to check one that was renamed, run `tfmoved -C NEW lint --base COPY_OF_OLD`";
    (!dirs.is_empty()).then(|| Diagnostic::new(Code::NotCompared, message).help(help))
}

pub(super) fn nothing(base: &str) -> Diagnostic {
    Diagnostic::new(
        Code::NotCompared,
        format!("{base} has no module here, so nothing was compared"),
    )
    .help("if the folder was renamed, give --base a copy of the old one")
}

/// A finding for each file of the earlier version whose addresses are unknown.
pub(super) fn unreadable(earlier: &Config, base: &str) -> Vec<Diagnostic> {
    let skipped = earlier.skipped().into_iter().map(|(_, module)| module);
    let files = skipped.chain([&earlier.module]).flat_map(Module::missing);
    files
        .map(|file| Diagnostic::new(Code::Unreadable, format!("in {base}, {}", file.error)))
        .collect()
}
