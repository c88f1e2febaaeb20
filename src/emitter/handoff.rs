//! `removed` and `import` blocks, which hand an object to another type or another root module.

use std::fmt::Write;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::spare::SpareNames;
use super::{EmitInput, render};
use crate::address::{Address, Key, Path, Quoted};
use crate::importer::{Import, ImportId};
use crate::moves::{Guess, Guesses, Move, Statement};
use crate::plan::Action;

/// The blocks that drop objects from a state without destroying them.
#[derive(Debug, Default, Clone)]
pub(crate) struct Removal {
    /// `removed` takes a whole resource, so an instance that leaves alone is first moved to a name
    /// of its own. So is a guess, whose comment only a `moved` block can carry.
    pub asides: Vec<Statement>,
    pub removed: Vec<Path>,
}

impl Removal {
    pub(crate) fn of<'m>(moves: impl IntoIterator<Item = &'m Move>, input: EmitInput<'_>) -> Self {
        let is_forgotten = |pair: &&Move| {
            input.plan.change(pair.at.path()).is_some_and(|change| change.action == Action::Forget)
        };
        let mut by_block: IndexMap<Path, Vec<&Move>> = IndexMap::new();
        for pair in moves.into_iter().filter(|pair| pair.is_guess() || !is_forgotten(pair)) {
            by_block.entry(pair.at.path().without_keys()).or_default().push(pair);
        }
        let mut removal = Self::default();
        if by_block.is_empty() {
            return removal;
        }
        let mut entries: HashMap<Path, usize> = HashMap::default();
        for change in input.plan.changes.iter().filter(|change| change.address.is_managed()) {
            *entries.entry(change.address.path().without_keys()).or_default() += 1;
        }
        let mut spare = SpareNames::new(input);
        for (block, leaving) in by_block {
            let is_whole = entries.get(&block) == Some(&leaving.len())
                && input.files.is_some_and(|files| files.declaration(&block).is_none())
                && !leaving.iter().any(|pair| pair.is_guess());
            if is_whole {
                removal.removed.push(block);
            } else {
                removal.set_aside(&leaving, spare.take(&leaving[0].at, "handed_over"));
            }
        }
        removal
    }

    fn set_aside(&mut self, leaving: &[&Move], name: Path) {
        for (index, pair) in (0..).zip(leaving) {
            let spot = name.with_key(Some(Key::Index(index)));
            let explain =
                |guess| Guess::new(&format!("it is imported as {}, and {guess}", pair.to));
            let guess = pair.guess.as_ref().map(explain);
            self.asides
                .push(Statement { guess, ..Statement::in_root(pair.at.path().clone(), spot) });
        }
        self.removed.push(name);
    }

    pub(crate) fn blocks(&self, guesses: Guesses) -> impl Iterator<Item = String> {
        let removed = self.removed.iter().map(|from| {
            format!(
                "removed {{\n  from = {from}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}\n"
            )
        });
        let asides = self.asides.iter().map(move |aside| {
            let guess = aside.guess.clone().filter(|_| guesses == Guesses::Mark);
            render([&Statement { guess, ..aside.clone() }], "\n")
        });
        asides.chain(removed)
    }
}

/// As `terraform fmt` would lay it out.
pub(crate) fn import_block(Import { pair, id }: &Import) -> String {
    let to = &pair.to;
    match id {
        ImportId::Text(id) => format!("import {{\n  to = {to}\n  id = {}\n}}\n", Quoted(id)),
        ImportId::Identity(attributes) => {
            let attributes = aligned(attributes);
            format!("import {{\n  to = {to}\n  identity = {{\n{attributes}  }}\n}}\n")
        }
    }
}

/// One block for several workspaces, each with an id of its own. In any other it is an error,
/// where a plain id would import somebody else's object.
pub(crate) fn import_block_by_workspace(to: &Address, ids: &[(&str, &ImportId)]) -> Option<String> {
    let (mut texts, mut identities) = (Vec::new(), Vec::new());
    for &(workspace, id) in ids {
        let workspace = Quoted(workspace).to_string();
        match id {
            ImportId::Text(id) => texts.push((workspace, Quoted(id).to_string())),
            ImportId::Identity(attributes) => {
                let pairs: Vec<_> = attributes.iter().map(|(k, v)| format!("{k} = {v}")).collect();
                identities.push((workspace, format!("{{ {} }}", pairs.join(", "))));
            }
        }
    }
    let (argument, rows) = match (texts.is_empty(), identities.is_empty()) {
        (false, true) => ("id", aligned(&texts)),
        (true, false) => ("identity", aligned(&identities)),
        _ => return None,
    };
    Some(format!(
        "import {{\n  to = {to}\n  {argument} = {{\n{rows}  }}[terraform.workspace]\n}}\n"
    ))
}

fn aligned(entries: &[(String, String)]) -> String {
    let width = entries.iter().map(|(key, _)| key.chars().count()).max().unwrap_or(0);
    entries.iter().fold(String::new(), |mut lines, (key, value)| {
        let _ = writeln!(lines, "    {key:width$} = {value}");
        lines
    })
}
