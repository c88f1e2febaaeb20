//! Whatever gives a variable its value: callers, variable files, Terragrunt and scripts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::sites::{Sites, keys};
use super::{OTHER_NAME, Rename};
use crate::diagnostic::{Diagnostic, Reason};
use crate::project::{Root, Spelling, Tree, Unit, UnitSource, VarFileFlag, is_automatic, words_in};
use crate::refactor::boundary::names::NOT_FOR_VARIABLES;
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::Module;
use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Block, File, FileKind, display_path};

pub(super) fn add(
    rename: Rename<'_>,
    sites: &mut Sites<'_>,
    change: &mut SourceChange,
) -> Result<(), Refusal> {
    let (Rename { project, dir, .. }, old, new) = (rename, rename.old_name(), rename.new_name());
    if NOT_FOR_VARIABLES.contains(&new) {
        let message = format!("a variable cannot be called {new}, which a module call uses itself");
        return Err(Diagnostic::refusal(Reason::NameTaken, message).help(OTHER_NAME).into());
    }
    let calls = project.calls_of(dir);
    for (file, block) in calls.iter().flat_map(|(_, call)| call.body.layers()) {
        block.body.attribute(old).inspect(|given| sites.add(file, &given.name_span));
    }
    let mut roots: Vec<Root> = rename.roots().into_iter().cloned().collect();
    // With no state in sight, it may still be a root that someone applies.
    if roots.is_empty() && calls.is_empty() {
        roots.extend(project.view(dir).map(|view| project.root(view)));
    }
    let flags = project.var_file_flags();
    let edited = add_var_files(rename, &roots, &flags, sites)?;
    for unit in roots.iter().filter_map(|root| project.units().get(root.dir())) {
        add_inputs(rename, unit, &flags, sites)?;
    }

    let by_name = Spelling::of_variable_given(old);
    let has_default =
        |module: &Module| module.variable(old).is_some_and(|it| it.value("default").is_some());
    if !roots.is_empty() && rename.readings().any(has_default) {
        check_not_set_by_name(rename, &edited)?;
        // HCP Terraform keeps variables of its own, which only a plan shows.
        let is_remote = |module: &&Module| {
            let mut kinds = module.settings("backend").flat_map(|(_, block)| &block.labels);
            module.has_setting("cloud") || kinds.any(|kind| kind.text == "remote")
        };
        rename.readings().filter(is_remote).for_each(|module| change.depends_on_inputs(module));
    }
    change.outdated.extend(by_name.into_iter().filter(|_| !roots.is_empty()));
    change.outdated.extend(Spelling::in_docs_of(dir, "input", old));
    Ok(())
}

fn check_not_set_by_name(rename: Rename<'_>, edited: &BTreeSet<PathBuf>) -> Result<(), Refusal> {
    let refusal = |(_, place)| {
        let message =
            format!("{} is set by its name here, and would fall back on its default", rename.from);
        let help = format!("call it {} there first, then run this again", rename.new_name());
        Diagnostic::refusal(Reason::NamedElsewhere, message).at(place).help(help)
    };
    let reasons: Vec<_> = rename
        .project
        .settings_of(rename.old_name())
        .into_iter()
        .filter(|(file, _)| !edited.contains(file))
        .map(refusal)
        .collect();
    if reasons.is_empty() { Ok(()) } else { Err(Refusal(reasons)) }
}

/// The roots that have a variable of this name which is not the one that is renamed.
fn namesakes<'p>(rename: Rename<'p>, name: &'p str) -> impl Iterator<Item = &'p Root> {
    let project = rename.project;
    let place =
        move |module: &Module| Some(project.real(&module.variable(name)?.base().0.path).to_owned());
    let own: Vec<PathBuf> = rename.readings().filter_map(place).collect();
    project.roots().iter().filter(move |root| {
        let source = project.units().get(root.dir()).map(|unit| &unit.source);
        matches!(source, Some(UnitSource::Remote | UnitSource::Unknown))
            || place(&root.view.config.module).is_some_and(|file| !own.contains(&file))
    })
}

/// Refuses an edit to a file that also sets the variable of another root, or would then.
fn check_not_shared(
    rename: Rename<'_>,
    flags: &[VarFileFlag],
    file: &File,
    span: &std::ops::Range<usize>,
) -> Result<(), Refusal> {
    let project = rename.project;
    let reads_it = |root: &&Root| {
        let is_its_script = |script: &Path| project.owner_of(script).as_deref() == Some(root.dir());
        project.var_files_among(root, [&file.path]).contains(&file.path)
            || flags.iter().any(|flag| {
                is_its_script(&flag.script) && flag.names_from(project, root, &file.path)
            })
            || project.units().get(root.dir()).is_some_and(|unit| unit.reads.contains(&file.path))
    };
    let mut others =
        [rename.old_name(), rename.new_name()].into_iter().flat_map(|name| namesakes(rename, name));
    let Some(other) = others.find(reads_it) else { return Ok(()) };
    let message = format!("{} may read this value too, for a variable of its own", other.name);
    let help = "give each root its own file, or say in tfmoved.toml which files each reads";
    Err(Diagnostic::refusal(Reason::SharedModule, message)
        .at(file.locate(span.clone()))
        .help(help)
        .into())
}

/// Gives the files that it has looked after.
fn add_var_files(
    rename: Rename<'_>,
    roots: &[Root],
    flags: &[VarFileFlag],
    sites: &mut Sites<'_>,
) -> Result<BTreeSet<PathBuf>, Refusal> {
    let (project, all) = (rename.project, rename.project.all_var_files());
    let mut paths: BTreeSet<_> =
        roots.iter().flat_map(|root| project.var_files_among(root, &all)).collect();
    // A test reads those of its module and of its own folder.
    let dirs = [rename.dir.to_owned(), rename.dir.join("tests")];
    paths.extend(
        all.into_iter()
            .filter(|it| is_automatic(it) && dirs.iter().any(|dir| it.parent() == Some(dir))),
    );
    // `-var-file` takes a file of any name.
    let is_var_file = |path: &PathBuf| {
        let parse = |text| File::parse_as(FileKind::Variables, path.clone(), text).ok();
        let is_variable = |name: &str| rename.readings().any(|it| it.variable(name).is_some());
        flags.iter().any(|flag| flag.may_name(path))
            && project.files().text(path).ok().and_then(parse).is_some_and(|file| {
                file.body.blocks.is_empty()
                    && file.body.attributes.iter().all(|it| is_variable(&it.name))
            })
    };
    if !roots.is_empty() && !flags.is_empty() {
        paths.extend(project.other_files().filter(is_var_file));
    }
    for path in &paths {
        let text = project.files().text(path).map_err(|error| unreadable(path, &error))?;
        if !text.contains(rename.old_name()) && !text.contains(rename.new_name()) {
            continue;
        }
        let file = File::parse_as(FileKind::Variables, path.clone(), text);
        let file = file.map_err(|error| unreadable(path, &error))?;
        if let Some(stray) = file.body.attribute(rename.new_name()) {
            return Err(taken(rename, &file, &stray.name_span));
        }
        if let Some(given) = file.body.attribute(rename.old_name()) {
            check_not_shared(rename, flags, &file, &given.name_span)?;
            sites.add(&file, &given.name_span);
        }
    }
    Ok(paths)
}

fn unreadable(path: &Path, error: &crate::error::Error) -> Refusal {
    let message =
        format!("{} may set the variable, and cannot be read: {error}", display_path(path));
    Diagnostic::refusal(Reason::NotEditable, message).into()
}

fn taken(rename: Rename<'_>, file: &File, span: &std::ops::Range<usize>) -> Refusal {
    let message = format!("{} would get this value, which was not meant for it", rename.to);
    Diagnostic::refusal(Reason::NameTaken, message)
        .at(file.locate(span.clone()))
        .help(OTHER_NAME)
        .into()
}

/// The `inputs` of a unit, and of the files that it includes.
fn add_inputs(
    rename: Rename<'_>,
    unit: &Unit,
    flags: &[VarFileFlag],
    sites: &mut Sites<'_>,
) -> Result<(), Refusal> {
    let (old, new) = (rename.old_name(), rename.new_name());
    let files = unit.files(rename.project.files());
    let mut is_written_out = true;
    for file in &files {
        for part in file.body.value("inputs").into_iter().flat_map(merged_parts) {
            is_written_out &= matches!(part.form, Form::Object(_));
            for key in keys(part) {
                match key.as_text() {
                    Some(name) if name == new => return Err(taken(rename, file, &key.span)),
                    Some(name) if name == old => {
                        check_not_shared(rename, flags, file, &key.span)?;
                        sites.add(file, &key.span);
                    }
                    name => is_written_out &= name.is_some(),
                }
            }
        }
    }
    // Generated code may read it, and inputs that are computed may come from any key of its name.
    for path in unit.reads.iter().filter(|path| FileKind::of(path) != FileKind::Variables) {
        let file = File::plain(path.clone(), rename.project.files().text(path).unwrap_or_default());
        let generated = files.iter().filter(|own| own.path == *path).flat_map(|own| {
            let is_var_file = |it: &&Block| {
                it.body.value("path").is_some_and(|it| own.source(&it.span).contains("tfvars"))
            };
            own.body.blocks("generate").filter(is_var_file)
        });
        let generated: Vec<_> = generated.collect();
        let is_generated = |at: usize| generated.iter().any(|block| block.span.contains(&at));
        let is_left = |&at: &usize| {
            let (before, after) = (&file.text[..at], &file.text[at + old.len()..]);
            let is_key = after.trim_start_matches(['"', ' ', '\t']).starts_with(['=', ':']);
            !sites.has(&file, at)
                && (before.ends_with("var.")
                    || before.ends_with(".inputs.")
                    || (is_key && (!is_written_out || is_generated(at))))
        };
        if let Some(at) = words_in(&file.text, old).find(is_left) {
            let message = format!(
                "Terragrunt may set or read {} here, in a way that cannot be followed",
                rename.from
            );
            let reason = Diagnostic::refusal(Reason::NamedElsewhere, message);
            let help = "rename it by hand, or write the input out in the unit first";
            return Err(reason.at(file.locate(at..at + old.len())).help(help).into());
        }
    }
    Ok(())
}

fn merged_parts(inputs: &Expr) -> Vec<&Expr> {
    match inputs.call("merge") {
        Some(parts) => parts.iter().flat_map(merged_parts).collect(),
        None => vec![inputs.bare()],
    }
}
