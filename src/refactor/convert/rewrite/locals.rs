//! The locals that a conversion adds, and those that it leaves without a use.

use std::ops::Range;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::site::ExprSite;
use super::{ModuleEdits, Rewriter};
use crate::refactor::SourceChange;
use crate::refactor::boundary::names::Names;
use crate::refactor::convert::names::stem_of;
use crate::refactor::text::{comments_in, with_comments};
use crate::semantic::{Declaration, Definition, Module, Reference};
use crate::syntax::make::{self, Fragment};
use crate::syntax::{Attribute, Block, File};

pub(super) struct NewLocals<'a> {
    pub module: &'a Module,
    names: Names,
    added: Vec<NewLocal<'a>>,
}

struct NewLocal<'a> {
    name: String,
    /// Its own, and then those of override files.
    values: Vec<(&'a File, Fragment)>,
    /// Whether they are in the terms of the code before the conversion, and have to follow it.
    is_old_code: bool,
    /// It goes above the first block that needs it.
    above: Declaration<'a>,
}

impl NewLocal<'_> {
    fn reference(&self) -> Fragment {
        make::name(Definition::Local(self.name.as_str().into()))
    }
}

/// The names of the locals that some code reads.
fn locals_in(code: &Fragment) -> Vec<String> {
    let tree = code.expr();
    let references = tree.iter().flat_map(Reference::all_in);
    references.filter_map(|found| Some(found.expr.member_of("local")?.0.to_owned())).collect()
}

impl<'a> NewLocals<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        let in_queries = module.query_definitions();
        let in_queries = in_queries.iter().filter_map(|definition| match definition {
            Definition::Local(name) => Some(name.as_str()),
            _ => None,
        });
        Self {
            module,
            names: Names::new(module.local_names().chain(in_queries)),
            added: Vec::new(),
        }
    }

    pub(super) fn stem(&self, block: Declaration<'_>) -> String {
        let repeated = self.module.declarations().filter(|other| other.repetition().is_some());
        stem_of(block.name, repeated.map(|other| &**other.name))
    }

    /// A reference to a local with this value, which is in the terms of the old code.
    pub(super) fn define(
        &mut self,
        above: Declaration<'a>,
        name: &str,
        value: &Fragment,
    ) -> Fragment {
        self.add(above, name, vec![(above.file, value.clone())], true)
    }

    /// The same for a value in the terms of the new code.
    pub(super) fn define_as_it_is(
        &mut self,
        above: Declaration<'a>,
        name: &str,
        value: &Fragment,
    ) -> Fragment {
        self.add(above, name, vec![(above.file, value.clone())], false)
    }

    /// `values` has the local's own first, and then those of override files.
    pub(super) fn define_overridden(
        &mut self,
        above: Declaration<'a>,
        name: &str,
        values: Vec<(&'a File, Fragment)>,
    ) -> Fragment {
        self.add(above, name, values, true)
    }

    fn add(
        &mut self,
        above: Declaration<'a>,
        name: &str,
        values: Vec<(&'a File, Fragment)>,
        is_old_code: bool,
    ) -> Fragment {
        let is_same = |own: &&NewLocal<'_>| {
            matches!((&own.values[..], &values[..]), ([(_, ours)], [(_, theirs)]) if ours == theirs)
                && own.is_old_code == is_old_code
        };
        if let Some(same) = self.added.iter().find(is_same) {
            return same.reference();
        }
        let name = self.names.take(&[name.to_owned(), format!("{name}_in_use")]);
        self.added.push(NewLocal { name, values, is_old_code, above });
        self.added[self.added.len() - 1].reference()
    }

    /// Adds those that the edits need, and removes the old ones that nothing needs any more.
    pub(super) fn write(
        mut self,
        rewriter: &Rewriter<'_>,
        edits: &ModuleEdits<'_>,
        change: &mut SourceChange,
    ) {
        for local in self.added.iter_mut().filter(|local| local.is_old_code) {
            local
                .values
                .iter_mut()
                .for_each(|(_, value)| *value = ExprSite::apart(rewriter, value));
        }
        let mut open: Vec<String> = edits.written.iter().flat_map(locals_in).collect();
        let mut needed = HashSet::default();
        while let Some(name) = open.pop() {
            let local = self.added.iter().find(|local| local.name == name);
            if let Some(local) = local.filter(|_| !needed.contains(&name)) {
                open.extend(local.values.iter().flat_map(|(_, value)| locals_in(value)));
            }
            needed.insert(name);
        }

        let mut lines: IndexMap<*const Block, (Declaration<'_>, String)> = IndexMap::new();
        for local in self.added.iter().filter(|local| needed.contains(&local.name)) {
            let line = |value| make::argument(&local.name, value);
            lines.entry(local.above.block).or_insert((local.above, String::new())).1 +=
                &(line(&local.values[0].1) + "\n");
            for (file, value) in &local.values[1..] {
                change.append(&file.path, make::block("locals", &[], [line(value)]));
            }
        }
        let extended: Vec<_> = lines
            .values()
            .filter_map(|(above, lines)| self.insert(*above, lines, change))
            .collect();
        self.remove_unused(edits, &needed, &extended, change);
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
        edits: &ModuleEdits<'_>,
        needed: &HashSet<String>,
        extended: &[&Block],
        change: &mut SourceChange,
    ) {
        let mut gone: Vec<(&File, Range<usize>)> =
            edits.edits.iter().map(|(file, edit)| (*file, edit.range.clone())).collect();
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
                    && !needed.contains(&local.name)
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
