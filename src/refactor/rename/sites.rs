//! The places that spell the old name.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use crate::diagnostic::{Diagnostic, Reason};
use crate::refactor::boundary::check_known;
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::{Definition, Module, ProviderName, Usage};
use crate::syntax::expr::Expr;
use crate::syntax::{Block, File};

pub(super) struct Sites<'n> {
    old: &'n str,
    new: &'n str,
    edits: SourceChange,
    /// By file and position, since the engines and the units that share a file each find them.
    found: BTreeMap<(PathBuf, usize), Option<Diagnostic>>,
}

impl<'n> Sites<'n> {
    pub(super) fn new(old: &'n str, new: &'n str) -> Self {
        Self { old, new, edits: SourceChange::default(), found: BTreeMap::new() }
    }

    /// The name is the last word of `span`, with or without quotes.
    pub(super) fn add(&mut self, file: &File, span: &Range<usize>) {
        let start = file.source(span).rfind(self.old).map(|at| span.start + at);
        self.found.entry((file.path.clone(), start.unwrap_or(span.start))).or_insert_with(|| {
            let Some(start) = start else {
                let message = format!("{} is written with escapes here", self.old);
                let reason = Diagnostic::refusal(Reason::NotEditable, message);
                return Some(reason.at(file.locate(span.clone())).help("write it plainly"));
            };
            self.edits.replace(file, start..start + self.old.len(), self.new);
            None
        });
    }

    pub(super) fn add_usage(&mut self, usage: &Usage<'_>) -> Result<(), Refusal> {
        check_known(usage)?;
        self.add(usage.file, &usage.reference.span());
        Ok(())
    }

    pub(super) fn add_declarations(&mut self, module: &Module, definition: &Definition) {
        for (file, span) in declarations(module, definition) {
            self.add(file, span);
        }
    }

    /// The entries of that name in an object that is written out.
    pub(super) fn add_keys(&mut self, file: &File, object: &Expr) {
        for key in keys(object).filter(|key| key.as_text() == Some(self.old)).collect::<Vec<_>>() {
            self.add(file, &key.span);
        }
    }

    pub(super) fn has(&self, file: &File, at: usize) -> bool {
        self.found.contains_key(&(file.path.clone(), at))
    }

    /// Says how many there are.
    pub(super) fn into_edits(self, change: &mut SourceChange) -> Result<usize, Refusal> {
        let count = self.found.len();
        let reasons: Vec<_> = self.found.into_values().flatten().collect();
        change.take_edits(self.edits);
        if reasons.is_empty() { Ok(count) } else { Err(Refusal(reasons)) }
    }
}

pub(super) fn keys(object: &Expr) -> impl Iterator<Item = &Expr> {
    object.entries().iter().map(|(key, _)| key.bare())
}

/// An alias may be declared by `configuration_aliases` alone.
pub(super) fn is_declared(module: &Module, definition: &Definition) -> bool {
    !declarations(module, definition).is_empty()
}

/// Those in override files too.
fn declarations<'m>(
    module: &'m Module,
    definition: &Definition,
) -> Vec<(&'m File, &'m Range<usize>)> {
    let files = module.files.iter().filter(|file| file.kind.is_planned());
    let blocks = files.flat_map(|file| file.body.blocks.iter().map(move |block| (file, block)));
    let spans =
        |(file, block)| declared_in(block, definition).into_iter().map(move |span| (file, span));
    blocks.flat_map(spans).collect()
}

/// Where a top-level block of a module or a test gives something its name.
pub(super) fn declared_in<'b>(block: &'b Block, definition: &Definition) -> Vec<&'b Range<usize>> {
    let has_label = |name: &str| block.labels.first().filter(|label| label.text == name);
    match (definition, block.keyword.as_str()) {
        (Definition::Variable(name), "variable") | (Definition::Output(name), "output") => {
            Vec::from_iter(has_label(name).map(|label| &label.span))
        }
        (Definition::Local(name), "locals") | (Definition::Variable(name), "variables") => {
            Vec::from_iter(block.body.attribute(name).map(|own| &own.name_span))
        }
        (Definition::Provider(name), "provider" | "mock_provider") => {
            let is_it = |alias: &&Expr| {
                has_label(&name.local_name).is_some() && alias.as_text() == name.alias.as_deref()
            };
            Vec::from_iter(block.body.value("alias").filter(is_it).map(|alias| &alias.span))
        }
        (Definition::Provider(name), "terraform") => {
            let entries =
                block.body.blocks("required_providers").flat_map(|all| &all.body.attributes);
            let settings = entries.flat_map(|entry| entry.value.entries());
            let lists = settings.filter(|(key, _)| key.as_text() == Some("configuration_aliases"));
            let aliases = lists.flat_map(|(_, list)| list.bare().children());
            aliases.filter(|alias| is_provider(alias, name)).map(|alias| &alias.span).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn is_provider(expr: &Expr, name: &ProviderName) -> bool {
    ProviderName::of(expr).is_some_and(|(own, _)| own == *name)
}
