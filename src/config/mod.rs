//! The configuration: modules, their blocks and their expressions.

pub(crate) mod count;
pub(crate) mod expr;
mod file;
pub(crate) mod parse;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

pub(crate) use file::{Attribute, Block, Body, File, display_path};

use crate::address::{Key, Kind, Name, Path, Step};
use expr::{Expr, Form};

/// A module, and the modules that it calls as far as they are at hand.
#[derive(Debug, Default)]
pub(crate) struct Config {
    pub module: Module,
    children: IndexMap<Arc<Name>, Arc<Config>>,
}

impl Config {
    pub(crate) fn new(module: Module, children: Vec<(Arc<Name>, Arc<Self>)>) -> Self {
        Self { module, children: children.into_iter().collect() }
    }

    /// The module that a path of calls leads to. Keys do not matter.
    pub(crate) fn descend(&self, calls: &[Step]) -> Option<&Self> {
        calls.iter().try_fold(self, |config, step| config.children.get(&step.name).map(|c| &**c))
    }

    /// The block behind the last step of a path.
    pub(crate) fn declaration(&self, path: &[Step]) -> Option<Declaration<'_>> {
        let (last, calls) = path.split_last()?;
        self.descend(calls)?.module.declaration(&last.name)
    }

    /// Every module with the calls that lead to it, this one first.
    pub(crate) fn modules(&self) -> Vec<(Path, &Module)> {
        let mut modules = vec![(Path::default(), &self.module)];
        for (name, child) in &self.children {
            let call = [Step { name: name.clone(), key: None }];
            let inner = child.modules().into_iter();
            modules.extend(inner.map(|(path, module)| (Path::join(&call, &path), module)));
        }
        modules
    }

    /// Whether a path can exist, going by names and kinds of key. `None` if a module is not at hand.
    pub(crate) fn allows(&self, path: &[Step]) -> Option<bool> {
        let Some((first, rest)) = path.split_first() else { return Some(true) };
        match self.module.declaration(&first.name) {
            Some(declared) if declared.accepts(first.key.as_ref()) => match rest {
                [] => Some(true),
                _ => self.children.get(&first.name)?.allows(rest),
            },
            _ => Some(false),
        }
    }
}

/// The files of one folder.
#[derive(Debug, Default)]
pub(crate) struct Module {
    /// Relative to the folder that the command runs in.
    pub dir: PathBuf,
    pub files: Vec<File>,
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
        let (mut sources, mut seen, mut open) =
            (Vec::new(), foldhash::HashSet::default(), vec![expr]);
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

/// The name that a `resource`, `data`, `ephemeral` or `module` block declares.
pub(crate) fn name_of(block: &Block) -> Option<Arc<Name>> {
    match (block.keyword.as_str(), &block.labels[..]) {
        ("resource", [type_name, label]) => Some(Name::new(Kind::Managed, type_name, label)),
        ("data", [type_name, label]) => Some(Name::new(Kind::Data, type_name, label)),
        ("ephemeral", [type_name, label]) => Some(Name::new(Kind::Ephemeral, type_name, label)),
        ("module", [label]) => Some(Name::module(label)),
        _ => None,
    }
}

/// A block that can have instances.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Declaration<'m> {
    pub name: &'m Arc<Name>,
    pub file: &'m File,
    pub block: &'m Block,
}

impl<'m> Declaration<'m> {
    pub(crate) fn count(self) -> Option<&'m Expr> {
        self.block.body.value("count")
    }

    pub(crate) fn for_each(self) -> Option<&'m Expr> {
        self.block.body.value("for_each")
    }

    pub(crate) fn repetition(self) -> Option<&'m Expr> {
        self.count().or(self.for_each())
    }

    /// Whether its instances have this kind of key.
    pub(crate) fn accepts(self, key: Option<&Key>) -> bool {
        match key {
            None => self.repetition().is_none(),
            Some(Key::Index(_)) => self.count().is_some(),
            Some(Key::Name(_)) => self.for_each().is_some(),
        }
    }

    /// Whether a name inside a block is for the provider or module, and not for the engine.
    pub(crate) fn is_argument(name: &str) -> bool {
        const META: [&str; 8] = [
            "count",
            "for_each",
            "depends_on",
            "provider",
            "providers",
            "lifecycle",
            "provisioner",
            "connection",
        ];
        !META.contains(&name)
    }

    /// Whether the block sets an attribute, as opposed to leaving it to the provider.
    pub(crate) fn sets(self, attribute: &str) -> bool {
        let body = &self.block.body;
        body.attribute(attribute).is_some()
            || body.blocks.iter().any(|block| block.fills() == attribute)
    }

    fn lifecycle(self, setting: &str) -> Option<&'m Expr> {
        self.block.body.blocks("lifecycle").find_map(|block| block.body.value(setting))
    }

    pub(crate) fn prevents_destroy(self) -> bool {
        self.lifecycle("prevent_destroy").is_some_and(|on| !matches!(on.form, Form::Bool(false)))
    }

    /// Whether `ignore_changes` covers a top-level attribute, or a part of it.
    pub(crate) fn ignores_changes_to(self, attribute: &str) -> bool {
        let names = |expr: &Expr| {
            let first_word = expr.as_text().and_then(|text| text.split(['.', '[']).next());
            expr.root().or(first_word).is_some_and(|name| name == attribute || name == "all")
        };
        self.lifecycle("ignore_changes")
            .is_some_and(|list| names(list) || list.children().into_iter().any(names))
    }

    /// The folder of a module call, if it is in the same repository.
    pub(crate) fn local_source(self) -> Option<&'m str> {
        let source = self.block.body.value("source")?.as_text()?;
        let is_local = ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start));
        (self.name.kind == Kind::Module && is_local).then_some(source)
    }
}
