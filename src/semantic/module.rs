//! The files of one folder: what they define, with overrides merged, and where that is used.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use smol_str::SmolStr;

use super::merged::BlockLocator;
use super::usage::usages_in_attribute;
use super::{
    Declaration, Definition, Merged, ProviderName, Reference, Unreadable, Usage, name_of, usages_in,
};
use crate::address::Name;
use crate::syntax::expr::Expr;
use crate::syntax::{Attribute, Block, Body, File, FileKind};

#[derive(Debug, Default)]
pub(crate) struct Module {
    /// Relative to the folder that the command runs in.
    pub dir: PathBuf,
    /// With its override, test and query files.
    pub files: Vec<File>,
    pub unreadable: Vec<Unreadable>,
    /// Whether Terragrunt may lay these files over a source that is not at hand.
    pub is_overlay: bool,
    declarations: Blocks<Arc<Name>>,
    variables: Blocks<SmolStr>,
    outputs: Blocks<SmolStr>,
    providers: Blocks<ProviderName>,
    locals: IndexMap<SmolStr, (BlockLocator, usize)>,
    users: OnceLock<HashMap<Definition, Vec<UsingBlock>>>,
}

/// Each block by its name, followed by its overrides.
type Blocks<K> = IndexMap<K, Vec<BlockLocator>, foldhash::fast::RandomState>;

/// A top-level block that refers to something, or for `locals` one attribute of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct UsingBlock {
    block: BlockLocator,
    local: Option<usize>,
}

impl Module {
    pub(crate) fn new(dir: PathBuf, files: Vec<File>) -> Self {
        let mut module = Self { dir, ..Self::default() };
        for (file, own) in in_merge_order(&files) {
            for (block, own) in own.body.blocks.iter().enumerate() {
                module.define(own, BlockLocator { file, block, nested: None });
            }
        }
        Self { files, ..module }
    }

    fn define(&mut self, block: &Block, position: BlockLocator) {
        if let Some(name) = name_of(block) {
            self.declarations.entry(name).or_default().push(position);
        }
        match (block.keyword.as_str(), &block.labels[..]) {
            ("variable", [label]) => self.variables.entry(word(label)).or_default().push(position),
            ("output", [label]) => self.outputs.entry(word(label)).or_default().push(position),
            ("provider", [label]) => {
                let alias = block.body.value("alias").and_then(Expr::as_text).map(word);
                let name = ProviderName { local_name: word(label), alias };
                self.providers.entry(name).or_default().push(position);
            }
            ("locals", []) => {
                let locals = block.body.attributes.iter().enumerate();
                self.locals.extend(locals.map(|(at, local)| (word(&local.name), (position, at))));
            }
            ("check", [_]) if position.nested.is_none() => {
                for (at, data) in block.body.blocks.iter().enumerate() {
                    if data.keyword == "data" {
                        self.define(data, BlockLocator { nested: Some(at), ..position });
                    }
                }
            }
            _ => {}
        }
    }

    fn merged<'m>(&'m self, layers: &'m [BlockLocator]) -> Merged<'m> {
        Merged::new(&self.files, layers)
    }

    pub(crate) fn declaration(&self, name: &Name) -> Option<Declaration<'_>> {
        let (name, layers) = self.declarations.get_key_value(name)?;
        Some(Declaration::new(name, self.merged(layers)))
    }

    /// The resources, data sources and module calls, in the order of the files.
    pub(crate) fn declarations(&self) -> impl Iterator<Item = Declaration<'_>> {
        self.declarations.iter().map(|(name, layers)| Declaration::new(name, self.merged(layers)))
    }

    pub(crate) fn defines(&self, definition: &Definition) -> bool {
        match definition {
            Definition::Block(name) => self.declarations.contains_key(name),
            Definition::Variable(name) => self.variables.contains_key(name),
            Definition::Local(name) => self.locals.contains_key(name),
            Definition::Output(name) => self.outputs.contains_key(name),
            Definition::Provider(name) => self.providers.contains_key(name),
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<Merged<'_>> {
        Some(self.merged(self.variables.get(name)?))
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, Merged<'_>)> {
        self.variables.iter().map(|(name, layers)| (name.as_str(), self.merged(layers)))
    }

    pub(crate) fn is_sensitive(&self, variable: &str) -> bool {
        self.variable(variable).is_some_and(|block| block.is_on("sensitive"))
    }

    pub(crate) fn local(&self, name: &str) -> Option<&Expr> {
        self.local_in_file(name).map(|(_, value)| value)
    }

    pub(crate) fn local_in_file(&self, name: &str) -> Option<(&File, &Expr)> {
        self.local_attribute(name).map(|(file, _, attribute)| (file, &attribute.value))
    }

    /// The attribute that counts, with its `locals` block.
    pub(crate) fn local_attribute(&self, name: &str) -> Option<(&File, &Block, &Attribute)> {
        let &(position, attribute) = self.locals.get(name)?;
        let (file, block) = position.find(&self.files);
        Some((file, block, &block.body.attributes[attribute]))
    }

    pub(crate) fn local_names(&self) -> impl Iterator<Item = &str> {
        self.locals.keys().map(SmolStr::as_str)
    }

    /// The variables and locals of query files. No plan sees them, but their names are taken.
    pub(crate) fn query_definitions(&self) -> Vec<Definition> {
        let mut found = Vec::new();
        for Body { blocks, .. } in
            self.files.iter().filter(|file| file.kind == FileKind::Query).map(|file| &file.body)
        {
            for block in blocks {
                match (block.keyword.as_str(), &block.labels[..]) {
                    ("variable", [label]) => found.push(Definition::Variable(word(label))),
                    ("locals", []) => found.extend(
                        block.body.attributes.iter().map(|own| Definition::Local(word(&own.name))),
                    ),
                    _ => {}
                }
            }
        }
        found
    }

    pub(crate) fn output_block(&self, name: &str) -> Option<Merged<'_>> {
        Some(self.merged(self.outputs.get(name)?))
    }

    pub(crate) fn output(&self, name: &str) -> Option<&Expr> {
        self.output_block(name)?.value("value")
    }

    pub(crate) fn output_names(&self) -> impl Iterator<Item = &str> {
        self.outputs.keys().map(SmolStr::as_str)
    }

    pub(crate) fn providers(&self) -> impl Iterator<Item = (&ProviderName, Merged<'_>)> {
        self.providers.iter().map(|(name, layers)| (name, self.merged(layers)))
    }

    pub(crate) fn provider(&self, name: &ProviderName) -> Option<Merged<'_>> {
        Some(self.merged(self.providers.get(name)?))
    }

    /// The entries of `required_providers`, those of override files last.
    pub(crate) fn required_providers(&self) -> impl Iterator<Item = (&File, &Attribute)> {
        self.settings("required_providers")
            .flat_map(|(file, block)| block.body.attributes.iter().map(move |entry| (file, entry)))
    }

    pub(crate) fn required_provider(&self, local_name: &str) -> Option<(&File, &Attribute)> {
        self.required_providers().filter(|(_, entry)| entry.name == local_name).last()
    }

    /// The top-level blocks with a keyword, each with its file, those of override files last.
    pub(crate) fn blocks<'m>(
        &'m self,
        keyword: &str,
    ) -> impl Iterator<Item = (&'m File, &'m Block)> {
        in_merge_order(&self.files)
            .flat_map(move |(_, file)| file.body.blocks(keyword).map(move |block| (file, block)))
    }

    /// The blocks with a keyword inside `terraform`, such as `backend`.
    pub(crate) fn settings<'m>(
        &'m self,
        keyword: &str,
    ) -> impl Iterator<Item = (&'m File, &'m Block)> {
        self.blocks("terraform")
            .flat_map(move |(file, block)| block.body.blocks(keyword).map(move |own| (file, own)))
    }

    pub(crate) fn has_setting(&self, keyword: &str) -> bool {
        self.settings(keyword).next().is_some()
    }

    /// Whether it says where its state is, as only a root does.
    pub(crate) fn has_own_state(&self) -> bool {
        self.has_setting("backend") || self.has_setting("cloud")
    }

    /// Every reference to a definition, also where an override hides it, and in the module's tests.
    pub(crate) fn usages(&self, definition: &Definition) -> Vec<Usage<'_>> {
        let users = self.users.get_or_init(|| self.index_users());
        let users = users.get(definition).into_iter().flatten();
        let usages = users.flat_map(|&user| self.usages_of(user));
        usages.filter(|usage| usage.reference.definition() == Some(definition)).collect()
    }

    pub(crate) fn all_usages(&self) -> impl Iterator<Item = Usage<'_>> {
        self.users().flat_map(|user| self.usages_of(user))
    }

    fn index_users(&self) -> HashMap<Definition, Vec<UsingBlock>> {
        let mut index = HashMap::<Definition, Vec<UsingBlock>>::default();
        for user in self.users() {
            for usage in self.usages_of(user) {
                let Some(definition) = usage.reference.definition() else { continue };
                let users = index.entry(definition.clone()).or_default();
                users.extend((users.last() != Some(&user)).then_some(user));
            }
        }
        index
    }

    /// Without the `run` blocks that test another module.
    pub(super) fn users(&self) -> impl Iterator<Item = UsingBlock> {
        self.top_blocks().filter(|(_, own)| tested_module(own).is_none()).flat_map(
            |(block, own)| {
                let is_locals = own.keyword == "locals";
                let parts = if is_locals { own.body.attributes.len() } else { 1 };
                (0..parts).map(move |at| UsingBlock { block, local: is_locals.then_some(at) })
            },
        )
    }

    fn top_blocks(&self) -> impl Iterator<Item = (BlockLocator, &Block)> {
        self.files.iter().enumerate().flat_map(|(file, own)| {
            let blocks = own.body.blocks.iter().enumerate();
            blocks.map(move |(block, own)| (BlockLocator { file, block, nested: None }, own))
        })
    }

    pub(super) fn usages_of(&self, user: UsingBlock) -> Vec<Usage<'_>> {
        let (file, block) = user.block.find(&self.files);
        match user.local {
            Some(at) => usages_in_attribute(file, block, &block.body.attributes[at]),
            None => usages_in(file, block),
        }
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

    /// The same where the file does not matter.
    pub(crate) fn follow<'m>(&'m self, expr: &'m Expr) -> &'m Expr {
        let local = expr.exactly("local").and_then(|name| self.local_in_file(name));
        local.map_or(expr.bare(), |(file, value)| self.resolve(file, value).1)
    }

    /// The references of an expression, with those of locals in place of the locals.
    pub(crate) fn sources<'m>(&'m self, expr: &'m Expr) -> Vec<Reference<'m>> {
        let (mut sources, mut seen, mut open) = (Vec::new(), HashSet::default(), vec![expr]);
        while let Some(expr) = open.pop() {
            for reference in Reference::all_in(expr) {
                match reference.definition() {
                    Some(Definition::Local(name)) if let Some(value) = self.local(name) => {
                        open.extend(seen.insert(name.clone()).then_some(value));
                    }
                    _ => sources.push(reference),
                }
            }
        }
        sources
    }
}

fn word(text: &str) -> SmolStr {
    text.into()
}

/// The files that the engine plans with, and their positions. Overrides apply after all others.
fn in_merge_order(files: &[File]) -> impl Iterator<Item = (usize, &File)> {
    let planned = files.iter().enumerate().filter(|(_, file)| file.kind.is_planned());
    let ordinary = planned.clone().filter(|(_, file)| !file.is_override());
    ordinary.chain(planned.filter(|(_, file)| file.is_override()))
}

/// The source of the other module that a test's `run` block is about, if it names one.
pub(crate) fn tested_module(block: &Block) -> Option<&str> {
    let module = block.body.blocks("module").next().filter(|_| block.keyword == "run")?;
    module.body.value("source")?.as_text().filter(|source| !matches!(*source, "." | "./"))
}
