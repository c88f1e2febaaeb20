//! `inline`: the blocks of a local module take the place of its call.

mod blocks;
mod moves;
mod outputs;
mod references;
mod repetition;

#[cfg(test)]
mod tests;
mod variables;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use self::outputs::Readers;
use self::references::Binding;
use self::repetition::Repetition;
use super::boundary::names::{Names, joined};
use super::boundary::providers::Requirements;
use super::boundary::{Boundary, Excerpts, native_only};
use super::text::{comments_in, with_comments};
use super::{Baseline, Refusal, SourceChange};
use crate::address::{Name, Path};
use crate::diagnostic::listed;
use crate::project::Project;
use crate::semantic::{Declaration, ProviderName, Usage};
use crate::syntax::{Block, File, display_path};
use crate::text::BOM;

/// The `baselines` give the keys of a call with `count` or `for_each`.
pub(crate) fn inline(
    project: &Project,
    call: &Path,
    baselines: &[Baseline<'_>],
) -> Result<SourceChange, Refusal> {
    let boundary = Boundary::find(project.config(), call)?;
    let mut inlining = Inlining::new(&boundary)?;
    let readers = inlining.find_readers()?;
    let usages = inlining.usages_in_use(&readers);
    inlining.bind_variables(&usages)?;
    inlining.bind_locals();
    inlining.rewrite_references(&usages)?;
    inlining.rewrite_blocks()?;
    inlining.replace_outputs(&readers)?;
    inlining.write_moves(project, baselines)?;
    inlining.require_providers()?;
    inlining.replace_call()?;
    inlining.clear_away(project);
    Ok(inlining.change)
}

struct Inlining<'c> {
    boundary: &'c Boundary<'c>,
    call: Declaration<'c>,
    repetition: Option<Repetition<'c>>,
    /// What each block of the module is going to be called.
    blocks: HashMap<Arc<Name>, Arc<Name>>,
    variables: HashMap<&'c str, Binding>,
    locals: HashMap<&'c str, Binding>,
    /// For each variable with a validation, the resource that takes it over.
    hosts: Vec<(&'c str, Declaration<'c>)>,
    /// For each block that repeats inside a call that repeats, the local that lists its instances.
    instance_lists: HashMap<Arc<Name>, String>,
    local_names: Names,
    /// New locals for above the blocks, and for below them.
    inputs: Vec<String>,
    results: Vec<String>,
    /// The module's own text, and the call's arguments.
    excerpts: Excerpts,
    change: SourceChange,
}

impl<'c> Inlining<'c> {
    fn new(boundary: &'c Boundary<'c>) -> Result<Self, Refusal> {
        let (outer, inner) = (&boundary.outer.module, &boundary.inner.module);
        let call = boundary.call.ok_or_else(|| boundary.refusal("there is no call".into()))?;
        for file in inner.files.iter().filter(|file| !file.is_test()) {
            native_only(file, &(0..0), &format!("part of {}", call.name))?;
            file.body.blocks.iter().try_for_each(|block| check_fits(call, file, block))?;
        }
        let mut local_names = Names::new(outer.local_names());
        let name = |own: &'c str| {
            let name = local_names.take(&[own.to_owned(), joined(&call.name.label, own)]);
            (own, Binding::Local(name))
        };
        let locals = inner.local_names().map(name).collect();
        let mut inlining = Self {
            boundary,
            call,
            repetition: None,
            blocks: blocks::new_names(boundary),
            variables: HashMap::default(),
            locals,
            hosts: Vec::new(),
            instance_lists: HashMap::default(),
            local_names,
            inputs: Vec::new(),
            results: Vec::new(),
            excerpts: Excerpts::default(),
            change: SourceChange::default(),
        };
        inlining.take_repetition();
        Ok(inlining)
    }

    /// A new local, named after the call and a part of it.
    fn name_local(&mut self, part: &str) -> String {
        self.local_names.take(&[joined(&self.call.name.label, part)])
    }

    /// The module's usages, without those in what is left behind.
    fn usages_in_use(&self, readers: &Readers<'_>) -> Vec<Usage<'c>> {
        let is_kept = |usage: &Usage<'_>| match (usage.top.keyword.as_str(), &usage.top.labels[..])
        {
            _ if usage.file.is_test() || usage.role.is_address() => false,
            ("output", [name]) => readers.need(name),
            ("terraform" | "provider", _) => false,
            _ => true,
        };
        self.boundary.inner.module.all_usages().filter(is_kept).collect()
    }

    fn require_providers(&mut self) -> Result<(), Refusal> {
        let (outer, inner) = (&self.boundary.outer.module, &self.boundary.inner.module);
        let mut required = Requirements::default();
        for (_, entry) in inner.required_providers() {
            required.add(&ProviderName { local_name: entry.name.as_str().into(), alias: None });
        }
        required.declare(inner, outer, &mut self.change)
    }

    fn replace_call(&mut self) -> Result<(), Refusal> {
        let Declaration { file: home, block: call, .. } = self.call;
        let mut paragraphs = vec![locals_block(&self.inputs)];
        for file in self.boundary.inner.module.files.iter().filter(|file| !file.is_test()) {
            let text = self.what_remains_of(file)?;
            match file.path.file_name().filter(|_| file.is_override() && !text.is_empty()) {
                Some(name) => self.change.append(self.boundary.outer.module.dir.join(name), text),
                None => paragraphs.push(text),
            }
        }
        paragraphs.push(locals_block(&self.results));
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        let code = paragraphs.join("\n\n");
        // No comment of the call is lost, though it may have no line left to stand by.
        let span = with_comments(home, call.span.clone());
        let comments = comments_in(home, &span).iter().map(|comment| home.source(comment));
        let comments: Vec<_> = comments.filter(|comment| !code.contains(comment)).collect();
        match format!("{}\n\n{code}", comments.join("\n")).trim() {
            "" => self.change.remove(home, span),
            text => self.change.replace(home, span, text),
        }
        Ok(())
    }

    /// A file of the module without its interface and settings, and nothing if that is all it has.
    fn what_remains_of(&mut self, file: &File) -> Result<String, Refusal> {
        let is_left_behind = |block: &&Block| {
            matches!(&*block.keyword, "variable" | "output" | "terraform" | "provider" | "moved")
        };
        if file.body.blocks.iter().all(|block| is_left_behind(&block)) {
            return Ok(String::new());
        }
        for block in file.body.blocks.iter().filter(is_left_behind) {
            self.excerpts.remove(file, with_comments(file, block.span.clone()));
        }
        let text = self.excerpts.text(file, 0..file.text.len())?;
        Ok(text.trim_start_matches(BOM).trim().replace("\r\n", "\n"))
    }

    /// Deletes the module's code, unless something else may need it.
    fn clear_away(&mut self, project: &Project) {
        let (outer, inner) = (&self.boundary.outer.module, &self.boundary.inner.module);
        let (folder, others) = (display_path(&inner.dir), self.boundary.other_callers(project));
        let is_outside = !project.origin().is_under(&inner.dir, &outer.dir);
        let line = if !others.is_empty() {
            format!(
                "Left {folder} in place for {}",
                listed(others.into_iter().map(|caller| project.describe(caller)))
            )
        } else if is_outside {
            format!("Left {folder} in place, since other configurations may call it")
        } else if inner.files.iter().any(File::is_test) || !inner.unreadable.is_empty() {
            format!("Left {folder} in place, since it has tests")
        } else {
            inner.files.iter().for_each(|file| self.change.delete(file));
            format!("Deleted the code in {folder}")
        };
        self.change.done.push(line);
    }
}

/// Refuses what has no equal outside a module.
fn check_fits(call: Declaration<'_>, file: &File, block: &Block) -> Result<(), Refusal> {
    const REPEATABLE: [&str; 11] = [
        "resource",
        "data",
        "ephemeral",
        "module",
        "locals",
        "variable",
        "output",
        "terraform",
        "provider",
        "moved",
        "removed",
    ];
    let precondition =
        block.body.blocks("precondition").next().filter(|_| block.keyword == "output");
    let (message, block) = match precondition {
        Some(condition) => ("the precondition of an output would be lost".to_owned(), condition),
        None if call.repetition().is_some() && !REPEATABLE.contains(&&*block.keyword) => {
            (format!("a {} block cannot repeat, as {} does", block.keyword, call.name), block)
        }
        None => return Ok(()),
    };
    let help = "make it a precondition of a resource first, or delete it";
    Err(Refusal::reason(message).at(file.locate(block.span.clone())).help(help).into())
}

/// Each of the comments around and inside a block or an argument on a line, except those in `value`.
fn comments_of(file: &File, span: &Range<usize>, value: Option<&Range<usize>>) -> String {
    let comments = comments_in(file, &with_comments(file, span.clone())).iter();
    let comments = comments.filter(|comment| value.is_none_or(|v| !v.contains(&comment.start)));
    comments.flat_map(|comment| [file.source(comment), "\n"]).collect()
}

/// An entry of several lines stands apart.
fn locals_block(entries: &[String]) -> String {
    let is_long = |entry: &String| entry.contains('\n');
    let paragraphs = entries.chunk_by(|a, b| !is_long(a) && !is_long(b)).map(|run| run.join("\n"));
    match paragraphs.collect::<Vec<_>>().join("\n\n") {
        body if body.is_empty() => body,
        body => format!("locals {{\n{body}\n}}"),
    }
}

/// The call to inline.
pub(crate) struct Request(pub Path);

impl super::Refactoring for Request {
    fn change<'b>(
        &self,
        project: &Project,
        baselines: &'b [super::Baseline<'b>],
    ) -> Result<SourceChange, Refusal> {
        inline(project, &self.0, baselines)
    }
}
