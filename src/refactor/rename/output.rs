//! Whatever reads an output: callers, the tests that override it, and other roots.

use std::ops::Range;
use std::path::Path as FilePath;

use super::sites::Sites;
use super::{OTHER_NAME, Rename};
use crate::address::Step;
use crate::diagnostic::{Diagnostic, Reason};
use crate::project::{OutputRead, Root, Spelling, words_in};
use crate::refactor::boundary::check_known;
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::flow::{self, Layer, Sink};
use crate::semantic::{Role, Usage, usages_in};
use crate::syntax::File;

pub(super) fn add(
    rename: Rename<'_>,
    sites: &mut Sites<'_>,
    change: &mut SourceChange,
) -> Result<(), Refusal> {
    let old = rename.old_name();
    let readers_of = |name: &str| readers(rename, rename.dir, &[Layer::Member(name.into())]);
    for (usage, span) in readers_of(old)? {
        check_known(&usage)?;
        sites.add(usage.file, &span);
    }
    // `try(module.db.new, "none")`
    let in_roots = rename
        .roots()
        .into_iter()
        .flat_map(|it| rename.project.output_reads(it, rename.new_name()));
    let in_roots = in_roots.filter_map(|read| Some((read.usage, read.name?)));
    if let Some((usage, span)) = readers_of(rename.new_name())?.into_iter().chain(in_roots).next() {
        let message = format!("{} is read here already, and would get a value", rename.to);
        return Err(Diagnostic::refusal(Reason::NameTaken, message)
            .at(usage.file.locate(span))
            .help(OTHER_NAME)
            .into());
    }
    add_overrides(rename, sites);
    for root in rename.roots() {
        check_no_reader(rename, root)?;
        change.outdated.extend(Spelling::of_output_read(old));
    }
    change.outdated.extend(Spelling::in_docs_of(rename.dir, "output", old));
    Ok(())
}

/// Follows the outputs of the module in `dir`, which hold the renamed one at the end of `way`.
fn readers<'p>(
    rename: Rename<'p>,
    dir: &FilePath,
    way: &[Layer],
) -> Result<Vec<(Usage<'p>, Range<usize>)>, Refusal> {
    let mut found = Vec::new();
    for (module, call) in rename.project.calls_of(dir) {
        for reached in flow::follow(module, call, way) {
            match reached {
                Sink::Read(usage, span) => found.push((usage, span)),
                Sink::Output(usage, way) => {
                    let is_root = |root: &Root| root.view.config.module.dir == module.dir;
                    if rename.project.roots().iter().any(is_root) {
                        let effect = "in an output of a root, whose value would change";
                        return Err(passed_on(rename, usage.file, usage.reference.span(), effect));
                    }
                    found.extend(readers(rename, &module.dir, &way)?);
                }
                Sink::Lost(usage) => {
                    let effect = "so it may be read by its name where that cannot be followed";
                    return Err(passed_on(rename, usage.file, usage.reference.span(), effect));
                }
            }
        }
    }
    Ok(found)
}

fn passed_on(rename: Rename<'_>, file: &File, span: Range<usize>, effect: &str) -> Refusal {
    let message = format!("{} is passed on with all the other outputs here, {effect}", rename.from);
    let reason = Diagnostic::refusal(Reason::NamedElsewhere, message).at(file.locate(span));
    reason.help("pick out the outputs that are needed there first").into()
}

/// `override_module { target = module.db, outputs = { old = 1 } }`
fn add_overrides(rename: Rename<'_>, sites: &mut Sites<'_>) {
    let project = rename.project;
    for config in project.views().iter().map(|view| &view.config) {
        for file in config.module.files.iter().filter(|file| file.is_test()) {
            for top in &file.body.blocks {
                for usage in usages_in(file, top).iter().filter(|it| it.role == Role::TestTarget) {
                    let steps = usage.reference.steps().into_iter();
                    let calls: Vec<_> = steps.map(|(name, _)| Step { name, key: None }).collect();
                    let mut called = project
                        .tested_by(config, file, top)
                        .into_iter()
                        .filter_map(|it| it.descend(&calls));
                    let outputs = usage.nested.last().unwrap_or(&top).body.value("outputs");
                    if called.any(|called| called.module.dir == rename.dir) {
                        outputs.inspect(|outputs| sites.add_keys(file, outputs));
                    }
                }
            }
        }
    }
}

/// Another root reads the state, which has the old name until this one is applied.
fn check_no_reader(rename: Rename<'_>, root: &Root) -> Result<(), Refusal> {
    let (project, old) = (rename.project, rename.old_name());
    let refusal = |file: &File, span: Range<usize>| {
        let message = format!("another root reads {} from the state of {}", rename.from, root.name);
        let help = "add the new output beside the old one, apply, change its readers, and then \
                    delete the old one";
        Err(Diagnostic::refusal(Reason::NamedElsewhere, message)
            .at(file.locate(span))
            .help(help)
            .into())
    };
    for OutputRead { view, usage, name, .. } in project.output_reads(root, old) {
        let mut files = view.config.modules().into_iter().flat_map(|(_, module)| &module.files);
        if name.is_some() || files.any(|file| words_in(&file.text, old).next().is_some()) {
            return refusal(usage.file, name.unwrap_or(usage.reference.span()));
        }
    }
    for (dir, unit) in project.units().iter().filter(|_| root.is_unit) {
        let files = unit.files(project.files());
        let is_another = |label: &str| {
            let blocks = files.iter().flat_map(|file| file.body.blocks("dependency"));
            let mut blocks =
                blocks.filter(|block| block.labels.iter().any(|own| own.text == label));
            let path = blocks.find_map(|block| block.body.value("config_path")?.as_text());
            path.is_some_and(|path| project.origin().join(dir, path.as_ref()) != root.dir())
        };
        for file in &files {
            for expr in file.body.descendants() {
                let Some((label, rest)) = expr.member_of("dependency") else { continue };
                let is_other_output =
                    rest.get(1).and_then(|it| it.fixed_name()).is_some_and(|it| it != old);
                if !is_other_output && !is_another(label) {
                    return refusal(file, expr.span.clone());
                }
            }
        }
    }
    Ok(())
}
