//! Chooses for each move the outermost block that says exactly what is meant.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::spare::SpareNames;
use super::{EmitInput, Grouping, implied_move};
use crate::address::{Address, Key, Path, Step};
use crate::moves::{Move, Statement};
use crate::semantic::Config;
use crate::values::digest;

/// The start of an address: one instance, or with `whole` every instance of that block.
#[derive(Clone, Copy)]
struct Span<'a> {
    steps: &'a [Step],
    whole: bool,
}

impl<'a> Span<'a> {
    fn all_of(address: &'a Address) -> impl Iterator<Item = Self> {
        let steps = address.path();
        let starts = (1..=steps.len())
            .flat_map(|end| [true, false].map(|whole| Self { steps: &steps[..end], whole }));
        // The last would be the address itself, which is no group.
        starts.take(2 * steps.len() - 1)
    }

    fn key(self) -> u64 {
        let last = self.steps.split_last();
        digest(last.map(|(last, outer)| (outer, &last.name, (!self.whole).then_some(&last.key))))
    }

    fn path(self) -> Path {
        let path = Path::from(self.steps);
        if self.whole { path.with_key(None) } else { path }
    }
}

/// The groups that could carry an object from `at` to `to`, outermost first.
fn candidates<'m>(at: &'m Address, to: &'m Address) -> impl Iterator<Item = (Span<'m>, Span<'m>)> {
    Span::all_of(at).filter_map(move |source| {
        let steps = to.path().strip_suffix(&at.path()[source.steps.len()..])?;
        let keys = (&source.steps.last()?.key, &steps.last()?.key);
        let fits = if source.whole { keys.0 == keys.1 } else { keys != (&None, &None) };
        fits.then_some((source, Span { steps, whole: source.whole }))
    })
}

#[derive(Default)]
struct MoveGroup {
    objects: u32,
    /// How many objects `target` is right for.
    agreeing: u32,
    guesses: u32,
    target: u64,
    is_declared: bool,
    holds_data: bool,
}

pub(super) fn blocks(moves: &[Move], input: EmitInput<'_>, grouping: Grouping) -> Vec<Statement> {
    let groups = census(moves, input);
    let outline = OnceCell::new();
    let config = input.files.unwrap_or_else(|| outline.get_or_init(|| Config::of_plan(input.plan)));
    let is_exact = |(source, target): &(Span<'_>, Span<'_>)| {
        let is_vacant = |span: &Span<'_>| {
            groups.get(&span.key()).is_none_or(|g| g.objects == 0 && !g.holds_data)
        };
        let is_in_files = || {
            let (outer, key) = (
                &source.steps[..source.steps.len() - 1],
                source.steps.last().and_then(|s| s.key.as_ref()),
            );
            let declared =
                config.declaration(source.steps).filter(|_| config.allows(outer) != Some(false));
            declared.is_some_and(|block| source.whole || (key.is_none() && block.accepts(None)))
        };
        groups.get(&source.key()).is_some_and(|group| {
            // Each guess needs its own block. A guessed module instance is one guess for all its objects.
            let hides_guess = group.guesses > 0 && (source.whole || group.guesses < group.objects);
            group.agreeing == group.objects
                && group.target == target.key()
                && !group.is_declared
                && !hides_guess
        }) && is_vacant(target)
            && !is_in_files()
    };

    let mut sources: HashMap<Path, Vec<&Move>> = HashMap::default();
    for pair in moves.iter().filter(|pair| pair.changes_type()) {
        sources.entry(pair.at.path().with_key(None)).or_default().push(pair);
    }
    let keys = |(source, target): &(Span<'_>, Span<'_>)| (source.key(), target.key());
    let mut written = HashSet::default();
    let mut blocks = Vec::with_capacity(moves.len());
    let mut spare = None;
    for pair in moves {
        let start = start_of(pair, input);
        let group = candidates(&pair.at, &pair.to)
            .filter(|_| grouping == Grouping::Fewest && *start == pair.at)
            .find(|group| written.contains(&keys(group)) || is_exact(group));
        if let Some((source, target)) = group {
            blocks.extend(
                written
                    .insert(keys(&(source, target)))
                    .then(|| block(source.path(), target.path(), pair)),
            );
        } else if let Some(siblings) = changing_type_with(pair, &sources) {
            blocks.extend(type_first(pair, siblings, &groups).unwrap_or_else(|| {
                by_own_resource(pair, spare.get_or_insert_with(|| SpareNames::new(input)))
            }));
        } else {
            blocks.push(block(start.path().clone(), pair.to.path().clone(), pair));
        }
    }
    blocks
}

fn block(from: Path, to: Path, pair: &Move) -> Statement {
    Statement { guess: pair.guess.clone(), ..Statement::in_root(from, to) }
}

/// Usually a new block continues the chain of existing ones. But it would switch an implied move
/// off, and the blocks of a module instance that the object leaves would run after it.
fn start_of<'m>(pair: &'m Move, input: EmitInput<'_>) -> &'m Address {
    if pair.at == pair.from {
        return &pair.at;
    }
    let is_implied = input
        .plan
        .change(pair.at.path())
        .is_some_and(|c| implied_move(c, input.existing).is_some());
    let via = input.existing.route(&pair.from).via;
    let is_by_child =
        !via.is_empty() && via.iter().all(|&at| !input.existing.statements()[at].scope.is_empty());
    if is_implied || (is_by_child && pair.at.module() != pair.to.module()) {
        &pair.from
    } else {
        &pair.at
    }
}

/// Terraform cannot change the type of several instances of one resource with a block each. These
/// are the instances, if `pair` is one of them.
fn changing_type_with<'s, 'm>(
    pair: &Move,
    sources: &'s HashMap<Path, Vec<&'m Move>>,
) -> Option<&'s [&'m Move]> {
    let source = pair.changes_type().then(|| pair.at.path().with_key(None))?;
    sources.get(&source).map(Vec::as_slice).filter(|siblings| siblings.len() > 1)
}

/// Makes the instance a resource of its own, and changes the type of that.
fn by_own_resource(pair: &Move, spare: &mut SpareNames) -> [Statement; 2] {
    let suffix = match pair.at.key() {
        Some(Key::Index(index)) => index.to_string(),
        Some(Key::Name(name)) => name.to_string(),
        None => String::new(),
    };
    let stop = spare.take(&pair.at, &suffix);
    [
        block(pair.at.path().clone(), stop.clone(), pair),
        Statement::in_root(stop, pair.to.path().clone()),
    ]
}

/// Changes the type of the whole resource, and then the keys.
fn type_first(
    pair: &Move,
    siblings: &[&Move],
    groups: &HashMap<u64, MoveGroup>,
) -> Option<[Statement; 2]> {
    let (source, target) = (pair.at.path().with_key(None), pair.to.path().with_key(None));
    let is_vacant = groups
        .get(&Span { steps: &target, whole: true }.key())
        .is_none_or(|group| group.objects == 0);
    let changes_key_kind = pair.at.key()?.index().is_some() != pair.to.key()?.index().is_some();
    let goes_one_way = [siblings.first()?, siblings.last()?]
        .iter()
        .all(|other| other.to.path().with_key(None) == target);
    let stop = target.with_key(pair.at.key().cloned());
    (is_vacant && changes_key_kind && goes_one_way)
        .then(|| [Statement::in_root(source, target), block(stop, pair.to.path().clone(), pair)])
}

fn census(moves: &[Move], input: EmitInput<'_>) -> HashMap<u64, MoveGroup> {
    let mut groups: HashMap<u64, MoveGroup> = HashMap::default();
    let (keyed, keyless): (Vec<_>, Vec<_>) = moves.iter().partition(|m| m.at.key().is_some());
    for pair in keyed.into_iter().chain(keyless) {
        for (source, target) in candidates(&pair.at, &pair.to) {
            // With no keyed sibling, a group of the resource says no more than its own block.
            let is_itself = pair.at.key().is_none() && source.steps.len() == pair.at.path().len();
            if is_itself && !groups.contains_key(&source.key()) {
                continue;
            }
            let group = groups
                .entry(source.key())
                .or_insert(MoveGroup { target: target.key(), ..MoveGroup::default() });
            group.agreeing += u32::from(group.target == target.key());
            group.guesses += u32::from(pair.is_guess());
            groups.entry(target.key()).or_default();
        }
        if pair.changes_type() {
            groups.entry(Span { steps: pair.to.path(), whole: true }.key()).or_default();
        }
    }
    let mut mark = |address: &Address, change: &dyn Fn(&mut MoveGroup)| {
        Span::all_of(address)
            .for_each(|span| groups.get_mut(&span.key()).into_iter().for_each(change));
    };
    for change in &input.plan.changes {
        let is_only_deposed =
            || input.plan.change(change.address.path()).is_none_or(|current| !current.exists());
        let counts = change.address.is_managed()
            && change.exists()
            && (!change.deposed || is_only_deposed());
        mark(&change.address, &|group| {
            group.objects += u32::from(counts);
            group.is_declared |= change.is_declared();
        });
    }
    for object in &input.plan.unplanned {
        mark(&object.address, &|group| group.objects += 1);
    }
    for object in input
        .state
        .iter()
        .flat_map(|state| &state.objects)
        .filter(|object| !object.address.is_managed())
    {
        mark(&object.address, &|group| group.holds_data = true);
    }
    groups
}
