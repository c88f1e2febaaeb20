//! The files of one folder, with their blocks indexed by name.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::{Declaration, name_of};
use crate::address::Name;
use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Block, Body, File};

#[derive(Debug, Default)]
pub(crate) struct Module {
    /// Relative to the folder that the command runs in.
    pub dir: PathBuf,
    pub files: Vec<File>,
    /// Whether Terragrunt may lay these files over a source that is not at hand.
    pub is_overlay: bool,
    declarations: IndexMap<Arc<Name>, Position>,
    variables: HashMap<String, Position>,
    locals: HashMap<String, (Position, usize)>,
    outputs: IndexMap<String, Position>,
}

/// A file of a module, and a block of that file.
type Position = (usize, usize);

impl Module {
    pub(crate) fn new(dir: PathBuf, files: Vec<File>) -> Self {
        let mut module = Self { dir, ..Self::default() };
        for (in_module, file) in files.iter().enumerate().filter(|(_, file)| !file.is_override()) {
            for (in_file, block) in file.body.blocks.iter().enumerate() {
                module.index(block, (in_module, in_file));
            }
        }
        Self { files, ..module }
    }

    fn index(&mut self, block: &Block, position: Position) {
        if let Some(name) = name_of(block) {
            self.declarations.insert(name, position);
        }
        match (block.keyword.as_str(), &block.labels[..]) {
            ("variable", [label]) => drop(self.variables.insert(label.clone(), position)),
            ("output", [label]) => drop(self.outputs.insert(label.clone(), position)),
            ("locals", []) => {
                let locals = block.body.attributes.iter().enumerate();
                self.locals.extend(locals.map(|(at, local)| (local.name.clone(), (position, at))));
            }
            _ => {}
        }
    }

    fn at(&self, (file, block): Position) -> (&File, &Block) {
        (&self.files[file], &self.files[file].body.blocks[block])
    }

    pub(crate) fn declaration(&self, name: &Name) -> Option<Declaration<'_>> {
        let (name, &position) = self.declarations.get_key_value(name)?;
        let (file, block) = self.at(position);
        Some(Declaration { name, file, block })
    }

    /// The resources, data sources and module calls, in the order of the files.
    pub(crate) fn declarations(&self) -> impl Iterator<Item = Declaration<'_>> {
        self.declarations.keys().filter_map(|name| self.declaration(name))
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&Body> {
        Some(&self.at(*self.variables.get(name)?).1.body)
    }

    pub(crate) fn is_sensitive(&self, variable: &str) -> bool {
        let flag = self.variable(variable).and_then(|body| body.value("sensitive"));
        flag.is_some_and(|flag| !matches!(flag.form, Form::Bool(false)))
    }

    pub(crate) fn local(&self, name: &str) -> Option<&Expr> {
        self.local_in_file(name).map(|(_, value)| value)
    }

    pub(crate) fn local_in_file(&self, name: &str) -> Option<(&File, &Expr)> {
        let &(position, attribute) = self.locals.get(name)?;
        let (file, block) = self.at(position);
        Some((file, &block.body.attributes[attribute].value))
    }

    pub(crate) fn output(&self, name: &str) -> Option<&Expr> {
        self.at(*self.outputs.get(name)?).1.body.value("value")
    }

    pub(crate) fn output_names(&self) -> impl Iterator<Item = &str> {
        self.outputs.keys().map(String::as_str)
    }

    /// The top-level blocks with a keyword, each with its file.
    pub(crate) fn blocks<'m>(
        &'m self,
        keyword: &str,
    ) -> impl Iterator<Item = (&'m File, &'m Block)> {
        self.files.iter().flat_map(move |file| file.body.blocks(keyword).map(move |b| (file, b)))
    }

    /// Follows `local.x` to what it stands for, through any number of locals.
    pub(crate) fn resolve<'m>(&'m self, file: &'m File, expr: &'m Expr) -> (&'m File, &'m Expr) {
        let mut found = (file, expr.bare());
        // Locals that refer to each other in a circle are the engine's to report.
        for _ in 0..self.locals.len() {
            match found.1.exactly("local").and_then(|name| self.local_in_file(name)) {
                Some((file, value)) => found = (file, value.bare()),
                None => break,
            }
        }
        found
    }

    /// The references of an expression, with those of locals in place of the locals.
    pub(crate) fn sources<'m>(&'m self, expr: &'m Expr) -> Vec<&'m Expr> {
        let (mut sources, mut seen, mut open) = (Vec::new(), HashSet::default(), vec![expr]);
        while let Some(expr) = open.pop() {
            for reference in expr.references() {
                match reference
                    .member_of("local")
                    .and_then(|(name, _)| Some((name, self.local(name)?)))
                {
                    Some((name, value)) => open.extend(seen.insert(name).then_some(value)),
                    None => sources.push(reference),
                }
            }
        }
        sources
    }

    /// Whether the `terraform` block has a nested block, such as `encryption`.
    pub(crate) fn has_setting(&self, keyword: &str) -> bool {
        self.blocks("terraform").any(|(_, block)| block.body.blocks(keyword).next().is_some())
    }
}
