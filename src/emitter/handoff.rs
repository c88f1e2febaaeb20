//! `removed` and `import` blocks, which hand an object to another type or another root module.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::spare::SpareNames;
use super::{EmitInput, render};
use crate::address::{Address, Key, Path};
use crate::importer::ImportId;
use crate::moves::{Guess, Guesses, Move, Statement};
use crate::plan::Action;
use crate::syntax::layout;
use crate::syntax::make::{self, Fragment};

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

pub(crate) fn import_block((to, id): (&Address, &ImportId)) -> String {
    let argument = match id {
        ImportId::Text(id) => make::argument("id", &make::string(id)),
        ImportId::Identity(attributes) => {
            make::argument("identity", &identity(attributes, |entries| make::tall_object(entries)))
        }
    };
    import(to, &argument)
}

/// The imports of one state, under the name that it is chosen by.
pub(crate) type StateImports<'a> = (&'a str, Vec<(&'a Address, &'a ImportId)>);

/// Blocks that suit several states, which `selector` tells apart. `None` unless they differ in
/// nothing but the ids. With no selector there has to be just one state.
pub(crate) fn import_blocks(
    states: &[StateImports<'_>],
    selector: Option<&Fragment>,
) -> Option<Vec<String>> {
    let ((_, first), others) = states.split_first()?;
    let names: HashSet<_> = states.iter().map(|(name, _)| name).collect();
    let is_alike =
        |(_, own): &StateImports<'_>| own.iter().map(|it| it.0).eq(first.iter().map(|it| it.0));
    let block = |(position, &import): (usize, &(&Address, &ImportId))| match selector {
        Some(selector) if names.len() == states.len() => {
            let ids: Vec<_> = states.iter().map(|(name, own)| (*name, own[position].1)).collect();
            import_block_by_state(import.0, &ids, selector)
        }
        _ => others.is_empty().then(|| import_block(import)),
    };
    others.iter().all(is_alike).then(|| first.iter().enumerate().map(block).collect())?
}

/// In any other state the block is an error, where a plain id would import somebody else's object.
fn import_block_by_state(
    to: &Address,
    ids: &[(&str, &ImportId)],
    selector: &Fragment,
) -> Option<String> {
    let (mut names, mut rows) = (Vec::new(), String::new());
    for &(state, id) in ids {
        let (name, value) = match id {
            ImportId::Text(id) => ("id", make::string(id)),
            ImportId::Identity(attributes) => {
                ("identity", identity(attributes, |entries| make::object(entries)))
            }
        };
        names.push(name);
        rows += &(make::argument(make::string(state).text(), &value) + "\n");
    }
    names.dedup();
    let [name] = names[..] else { return None };
    let chosen = Fragment::term(format!("{{\n{rows}}}")).index(selector);
    Some(import(to, &make::argument(name, &chosen)))
}

/// The values of an identity are literals already.
fn identity(
    attributes: &[(String, String)],
    object: impl FnOnce(Vec<(&str, &Fragment)>) -> Fragment,
) -> Fragment {
    let values: Vec<_> = attributes.iter().map(|(_, value)| Fragment::term(value)).collect();
    object(attributes.iter().map(|(name, _)| name.as_str()).zip(&values).collect())
}

fn import(to: &Address, id: &str) -> String {
    layout::tidy(&(make::block("import", &[], [format!("to = {to}\n{id}")]) + "\n"))
}
