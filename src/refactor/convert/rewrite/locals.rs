//! The locals that a conversion adds, and those that it leaves without a use.

use std::ops::Range;

use indexmap::IndexMap;

use super::site::Site;
use super::{Edits, Rewriter};
use crate::refactor::SourceChange;
use crate::refactor::boundary::names::Names;
use crate::refactor::convert::names::{mentions, stem_of};
use crate::refactor::text::{comments_in, with_comments};
use crate::semantic::{Declaration, Definition, Module};
use crate::syntax::{Attribute, Block, File};

pub(super) struct Locals<'a> {
    pub module: &'a Module,
    names: Names,
    added: Vec<Local<'a>>,
}

struct Local<'a> {
    name: String,
    value: String,
    /// It goes above the first block that needs it.
    above: Declaration<'a>,
    /// Its values in override files.
    overrides: Vec<(&'a File, String)>,
}

impl Local<'_> {
    fn reference(&self) -> String {
        format!("local.{}", self.name)
    }
}

impl<'a> Locals<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        Self { module, names: Names::new(module.local_names()), added: Vec::new() }
    }

    pub(super) fn stem(&self, block: Declaration<'_>) -> String {
        let counted = self.module.declarations().filter(|other| other.count().is_some());
        stem_of(block.name, counted.map(|other| &**other.name))
    }

    /// A reference to a local with this value, which is written before the conversion's edits.
    pub(super) fn define(&mut self, above: Declaration<'a>, name: &str, value: &str) -> String {
        let same = self.added.iter().find(|own| own.value == value && own.overrides.is_empty());
        match same.map(Local::reference) {
            Some(reference) => reference,
            None => self.define_overridden(above, name, vec![(above.file, value.to_owned())]),
        }
    }

    /// `values` has the local's own first, and then those of override files.
    pub(super) fn define_overridden(
        &mut self,
        above: Declaration<'a>,
        name: &str,
        mut values: Vec<(&'a File, String)>,
    ) -> String {
        let name = self.names.take(&[name.to_owned(), format!("{name}_in_use")]);
        let (_, value) = values.remove(0);
        let local = Local { name, value, above, overrides: values };
        let reference = local.reference();
        self.added.push(local);
        reference
    }

    /// Adds those that the edits need, and removes the old ones that nothing needs any more.
    pub(super) fn write(
        mut self,
        rewriter: &Rewriter<'_>,
        edits: &Edits<'_>,
        change: &mut SourceChange,
    ) {
        for local in &mut self.added {
            for value in
                local.overrides.iter_mut().map(|(_, value)| value).chain([&mut local.value])
            {
                *value = Site::apart(rewriter, value);
            }
        }
        let mut written: Vec<&str> = edits.iter().map(|(_, edit)| edit.text.as_str()).collect();
        let mut is_needed = vec![false; self.added.len()];
        while let Some(at) = (0..self.added.len()).find(|&at| {
            !is_needed[at] && written.iter().any(|text| mentions(text, &self.added[at].reference()))
        }) {
            is_needed[at] = true;
            written.push(&self.added[at].value);
            written.extend(self.added[at].overrides.iter().map(|(_, value)| value.as_str()));
        }

        let mut lines: IndexMap<*const Block, (Declaration<'_>, String)> = IndexMap::new();
        for (local, _) in self.added.iter().zip(is_needed).filter(|(_, is_needed)| *is_needed) {
            let line = |value: &str| format!("{} = {value}\n", local.name);
            lines.entry(local.above.block).or_insert((local.above, String::new())).1 +=
                &line(&local.value);
            for (file, value) in &local.overrides {
                change.append(&file.path, format!("locals {{\n{}}}", line(value)));
            }
        }
        let extended: Vec<_> = lines
            .values()
            .filter_map(|(above, lines)| self.insert(*above, lines, change))
            .collect();
        self.remove_unused(edits, &written, &extended, change);
    }

    /// Gives the `locals` block that the lines were added to, if there was one right above.
    fn insert(
        &self,
        above: Declaration<'a>,
        lines: &str,
        change: &mut SourceChange,
    ) -> Option<&'a Block> {
        let file = above.file;
        if file.is_json() {
            change.append(self.module.dir.join("locals.tf"), format!("locals {{\n{lines}}}"));
            return None;
        }
        let before = file
            .body
            .blocks
            .iter()
            .take_while(|block| block.span.end <= above.block.span.start)
            .last();
        let last_line = |block: &Block| {
            file.source(&block.span).rfind('\n').map(|at| block.span.start + at + 1)
        };
        if let Some((block, at)) =
            before.filter(|block| block.keyword == "locals").and_then(|b| Some((b, last_line(b)?)))
        {
            change.replace(file, at..at, lines);
            return Some(block);
        }
        let at = with_comments(file, above.block.span.clone()).start;
        change.replace(file, at..at, format!("locals {{\n{lines}}}\n\n"));
        None
    }

    /// A local with a comment stays, since the comment may be about more than the local.
    fn remove_unused(
        &self,
        edits: &Edits<'_>,
        written: &[&str],
        extended: &[&Block],
        change: &mut SourceChange,
    ) {
        let mut gone: Vec<(&File, Range<usize>)> =
            edits.iter().map(|(file, edit)| (*file, edit.range.clone())).collect();
        let mut unused: Vec<(&File, &Block, &Attribute)> = Vec::new();
        loop {
            let is_gone = |file: &File, at: usize| {
                gone.iter().any(|(own, span)| own.path == file.path && span.contains(&at))
            };
            let is_unused = |&(file, _, local): &(&File, &Block, &Attribute)| {
                let usages = self.module.usages(&Definition::Local(local.name.as_str().into()));
                !file.is_json()
                    && !file.is_override()
                    && !is_gone(file, local.span.start)
                    && !usages.is_empty()
                    && usages
                        .iter()
                        .all(|usage| is_gone(usage.file, usage.reference.expr.span.start))
                    && !written.iter().any(|text| mentions(text, &format!("local.{}", local.name)))
                    && comments_in(file, &with_comments(file, local.span.clone())).is_empty()
            };
            let mut locals =
                self.module.local_names().filter_map(|name| self.module.local_attribute(name));
            let Some(next @ (file, _, local)) = locals.find(is_unused) else { break };
            gone.push((file, local.span.clone()));
            unused.push(next);
        }
        for &(file, block, local) in &unused {
            let is_in_block =
                |(_, own, _): &&(&File, &Block, &Attribute)| std::ptr::eq(*own, block);
            let is_emptied = unused.iter().filter(is_in_block).count()
                == block.body.attributes.len()
                && !extended.iter().any(|own| std::ptr::eq(*own, block))
                && comments_in(file, &block.span).is_empty();
            change.remove(file, if is_emptied { block.span.clone() } else { local.span.clone() });
        }
    }
}
