//! Each variable takes its entries in the variable files along.

use std::path::Path;

use super::backend::folder_name;
use super::cut::{Cut, Side};
use super::{Edits, VarFileCopy};
use crate::diagnostic::listed;
use crate::project::{Spelling, Tree, is_automatic};
use crate::refactor::Refusal;
use crate::refactor::text::with_comments;
use crate::semantic::Definition;
use crate::syntax::{Attribute, File, FileKind, display_path};

pub(super) fn divide(cut: &Cut<'_>, edits: &mut Edits) -> Result<Vec<VarFileCopy>, Refusal> {
    let names = cut.module.variables().map(|(name, _)| name).filter(|name| is_new(cut, name));
    edits.change.outdated.extend(names.flat_map(Spelling::of_variable_given));
    let [from, to] = [cut.old.dir(), &cut.into].map(|dir| folder_name(cut.project, dir));
    let (mut copies, mut blank) = (Vec::new(), Vec::new());
    for original in cut.project.var_files_of(cut.old) {
        let text = cut.project.files().text(&original).map_err(Refusal::invalid)?;
        let file = parsed(&original, text)?;
        let has_any = file.body.attributes.iter().any(|entry| is_new(cut, &entry.name));
        let copy = match original.file_stem() {
            _ if original.starts_with("..") => original.clone(),
            Some(stem) if *stem == *from => {
                cut.into.join(original.with_file_name(format!("{to}.tfvars")))
            }
            _ => cut.into.join(&original),
        };
        if copy != original && file.is_json() {
            divide_json(cut, &file, &copy, edits)?;
        } else if copy != original {
            divide_native(cut, &file, &copy, edits)?;
        }
        if has_any { &mut copies } else { &mut blank }.push(VarFileCopy { original, copy });
    }
    let shared =
        listed(copies.iter().filter(|it| it.copy == it.original).map(|it| display_path(&it.copy)));
    edits.change.done.extend((!shared.is_empty()).then(|| format!("Both roots read {shared}")));

    // An environment with no file, beside others that have one, would have unknown inputs.
    let environments = cut.old.known_environments();
    let is_chosen = |it: &VarFileCopy| {
        environments.iter().any(|own| own.var_files.candidates().contains(&it.original))
    };
    if cut.existing.is_none() && copies.iter().any(is_chosen) {
        for own in blank.into_iter().filter(is_chosen) {
            edits.without_values.extend((own.copy != own.original).then(|| own.copy.clone()));
            copies.push(own);
        }
    }
    Ok(copies)
}

/// Writes something into those that have to exist, and would be blank.
pub(super) fn keep_blank_ones(edits: &mut Edits) {
    for path in std::mem::take(&mut edits.without_values) {
        let is_json = path.extension().is_some_and(|it| it == "json");
        edits
            .change
            .append(path, if is_json { "{}" } else { "# This environment takes the defaults." });
    }
}

fn parsed(path: &Path, text: String) -> Result<File, Refusal> {
    File::parse_as(FileKind::Variables, path.to_owned(), text).map_err(Refusal::invalid)
}

/// Whether the other root gains the variable.
fn is_new(cut: &Cut<'_>, name: &str) -> bool {
    let variable = Definition::Variable(name.into());
    cut.has(Side::New, &variable)
        && cut.existing.is_none_or(|root| !root.view.config.module.defines(&variable))
}

/// Whether the old root loses it.
fn is_gone(cut: &Cut<'_>, name: &str) -> bool {
    cut.module.variable(name).is_some() && !cut.has(Side::Old, &Definition::Variable(name.into()))
}

fn divide_native(
    cut: &Cut<'_>,
    file: &File,
    copy: &Path,
    edits: &mut Edits,
) -> Result<(), Refusal> {
    // Whoever applies the old root goes on naming the file.
    let entries = &file.body.attributes;
    if !is_automatic(&file.path)
        && !entries.is_empty()
        && entries.iter().all(|it| is_gone(cut, &it.name))
    {
        edits.without_values.insert(file.path.clone());
    }
    for Attribute { name, span, .. } in entries {
        if !is_new(cut, name) {
            edits.excerpts.remove(file, with_comments(file, span.clone()));
        }
        if is_gone(cut, name) {
            edits.change.remove(file, with_comments(file, span.clone()));
        }
    }
    if file.body.attributes.iter().any(|entry| is_new(cut, &entry.name)) {
        edits.change.append(copy, edits.excerpts.whole(file)?);
    }
    Ok(())
}

fn divide_json(cut: &Cut<'_>, file: &File, copy: &Path, edits: &mut Edits) -> Result<(), Refusal> {
    let members = |file: &File, keep: &dyn Fn(&str) -> bool| -> Vec<_> {
        let entries = file.body.attributes.iter().filter(|entry| keep(&entry.name));
        entries.map(|entry| format!("  {}", file.source(&entry.span))).collect()
    };
    let object = |members: Vec<String>| format!("{{\n{}\n}}\n", members.join(",\n"));
    let going = members(file, &|name| is_new(cut, name));
    match cut.project.files().current(copy).map_err(Refusal::invalid)? {
        _ if going.is_empty() => {}
        None => edits.change.append(copy, object(going)),
        Some(text) => {
            let own = parsed(copy, text)?;
            edits.change.replace(
                &own,
                0..own.text.len(),
                object([members(&own, &|_| true), going].concat()),
            );
        }
    }
    let kept = members(file, &|name| !is_gone(cut, name));
    if kept.len() < file.body.attributes.len() {
        edits.change.replace(file, 0..file.text.len(), object(kept));
    }
    Ok(())
}
