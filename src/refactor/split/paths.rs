//! The files stay where they are, so the paths to them get longer.

use std::path::Path;

use super::cut::{Cut, Side};
use crate::edit::Edit;
use crate::refactor::additions::Additions;
use crate::refactor::boundary::{Excerpts, paths};
use crate::semantic::eval::Evaluator;
use crate::semantic::{FileRead, Subject, Usage};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, SourceText, TemplatePart};
use crate::syntax::{Block, File, display_path};

pub(super) fn keep(cut: &Cut<'_>, excerpts: &mut Excerpts) {
    let origin = cut.project.origin();
    let from_there =
        |path: &str| origin.seen_from(&cut.into, &origin.join(cut.old.dir(), path.as_ref()));
    let way = display_path(&from_there(""));
    for block in cut.leaving.iter().filter_map(|name| cut.module.declaration(name)) {
        if let Some(((file, written), source)) =
            block.body.attribute("source").zip(block.local_source())
        {
            let source = paths::source("".as_ref(), &from_there(source)).unwrap_or_default();
            excerpts
                .edit(file, [Edit::new(written.value.span.clone(), make::string(&source).text())]);
        }
        // A command runs in the root's folder, and may name any file there.
        for command in block.block.body.blocks.iter().filter(|it| is_local_command(it)) {
            let edits = if let Some(dir) = command.body.value("working_dir") {
                lengthened(cut, block.file, dir, &way)
            } else {
                let last = vec![make::argument("working_dir", &make::string(&way))];
                Additions { last, ..Additions::default() }.edits(block.file, command)
            };
            excerpts.edit(block.file, edits);
        }
    }
    let folders =
        cut.usages(Side::New).filter(|it| matches!(it.reference.subject, Subject::Path(_)));
    for usage in folders.filter(|it| !is_for_command(it)) {
        let (source, folder) = (SourceText::of(usage.file), usage.reference.expr);
        let edit = if let Some((rest, path)) = usage.path_after() {
            let end = if path.is_empty() || path.ends_with('/') { "/" } else { "" };
            source.characters(rest, &format!("/{}{end}", display_path(&from_there(path))))
        } else {
            let (start, rest) = (source.fragment(folder), format!("/{way}"));
            let new = make::template([TemplatePart::Value(&start), TemplatePart::Text(&rest)]);
            source.replace(folder, usage.scope.ancestors.last().copied(), &new)
        };
        excerpts.edit(usage.file, [edit]);
    }
    for file in cut.module.files.iter().filter(|file| !file.is_json()) {
        for read in FileRead::all_in(&file.body) {
            excerpts.edit(file, lengthened(cut, file, read.path, &way));
        }
    }
}

fn is_local_command(block: &Block) -> bool {
    block.keyword == "provisioner"
        && block.labels.first().is_some_and(|kind| kind.text == "local-exec")
}

/// Whether the command gets the path as it is, and follows it from the folder where it always ran.
fn is_for_command(usage: &Usage<'_>) -> bool {
    usage.reference.subject != Subject::Path("cwd")
        && usage.nested.first().is_some_and(|it| is_local_command(it))
        && usage.attribute.name != "working_dir"
        && usage.scope.ancestors.iter().all(|it| !matches!(it.form, Form::Call(..)))
}

/// Puts `way` in front of a path that starts at the root's folder with no `path.module`.
fn lengthened(cut: &Cut<'_>, file: &File, path: &Expr, way: &str) -> Vec<Edit> {
    let is_relative = |text: &str| !text.starts_with('~') && Path::new(text).is_relative();
    let is_quoted = file.source(&path.span).starts_with('"');
    let first = match &path.form {
        Form::Template(parts) => parts.first().unwrap_or(path),
        _ => path,
    };
    let starts_here = || {
        let is_rewritten =
            cut.module.sources(first).iter().any(|it| matches!(it.subject, Subject::Path(_)));
        let value = |environment| {
            let inputs = cut.project.inputs(environment).ok()?;
            Evaluator::new(cut.project.config()).with_inputs(inputs).evaluate(first, &[]).text()
        };
        !is_rewritten
            && cut
                .old
                .known_environments()
                .iter()
                .all(|it| value(it).is_some_and(|it| is_relative(&it)))
    };
    let (start, end) = (path.span.start, path.span.end);
    match first.as_text().map_or_else(starts_here, is_relative) {
        false => Vec::new(),
        true if is_quoted => vec![Edit::new(start + 1..start + 1, format!("{way}/"))],
        true => vec![Edit::new(start..start, format!("\"{way}/${{")), Edit::new(end..end, "}\"")],
    }
}
