//! Which new block each block that is gone has most likely become. That is advice, and no evidence.

use foldhash::{HashMap, HashSet};

use super::Loss;
use crate::address::{Address, Kind, Path, Step};
use crate::semantic::{Config, Declaration};
use crate::values::conventions::MAX_RIVALS;
use crate::values::digest;

pub(super) struct Successors {
    /// By the first lost address of each block.
    found: HashMap<Address, Path>,
    /// How many lost blocks each successor is found for.
    claims: HashMap<Path, usize>,
}

/// The new blocks in and under a module, by each of their [`features`].
type NewBlocks = HashMap<u64, Vec<Path>>;

impl Successors {
    /// `kept` are the blocks of the current version that some earlier address leads to.
    pub(super) fn new<'l>(
        earlier: &Config,
        current: &Config,
        kept: &HashSet<Path>,
        losses: impl Iterator<Item = &'l Loss>,
    ) -> Self {
        let mut by_module = HashMap::<Path, NewBlocks>::default();
        let (mut found, mut claims) = (HashMap::default(), HashMap::<_, usize>::default());
        for loss in losses {
            let calls = Path::from(&loss.at.path()[..loss.step]).without_keys();
            let new = by_module.entry(calls).or_insert_with_key(|calls| {
                new_blocks(current, calls, |path| {
                    !kept.contains(path) && earlier.declaration(path).is_none()
                })
            });
            if let Some(successor) = gone(earlier, loss).and_then(|gone| most_alike(gone, new)) {
                *claims.entry(successor.clone()).or_default() += 1;
                found.insert(loss.from.clone(), successor.clone());
            }
        }
        Self { found, claims }
    }

    pub(super) fn of(&self, loss: &Loss) -> Option<&Path> {
        self.found.get(&loss.from)
    }

    pub(super) fn is_contested(&self, successor: &Path) -> bool {
        self.claims.get(successor).is_some_and(|&claims| claims > 1)
    }
}

fn gone<'c>(earlier: &'c Config, loss: &Loss) -> Option<Declaration<'c>> {
    let depth = (loss.from.path().len() + loss.step).checked_sub(loss.at.path().len())?;
    earlier.declaration(loss.from.path().get(..=depth)?)
}

fn new_blocks(current: &Config, calls: &Path, is_new: impl Fn(&Path) -> bool) -> NewBlocks {
    let mut blocks = NewBlocks::default();
    for (inner, module) in current.descend(calls).map(Config::modules).unwrap_or_default() {
        for block in module.declarations() {
            let step = Step { name: block.name.clone(), key: None };
            let path: Path = calls.iter().chain(&*inner).chain([&step]).cloned().collect();
            if is_new(&path) {
                features(block)
                    .for_each(|(feature, _)| blocks.entry(feature).or_default().push(path.clone()));
            }
        }
    }
    blocks
}

/// What blocks of one type can share, each with its weight: the type, the label, and each argument.
fn features(block: Declaration<'_>) -> impl Iterator<Item = (u64, usize)> {
    let source = block.origin()[0].filter(|_| block.name.kind == Kind::Module);
    let of_type = digest((block.name.kind, &block.name.type_name, source));
    let arguments = block.body.attributes().map(move |(file, own)| {
        let words: String = file.source(&own.value.span).split_whitespace().collect();
        (digest((of_type, &own.name, words)), 2)
    });
    [(of_type, 0), (digest((of_type, &block.name.label)), 1)].into_iter().chain(arguments)
}

/// A feature that very many blocks have singles out none, and is passed over to stay linear.
fn most_alike<'n>(gone: Declaration<'_>, new: &'n NewBlocks) -> Option<&'n Path> {
    let mut scores = HashMap::<&Path, usize>::default();
    for (feature, weight) in features(gone) {
        let sharing = new.get(&feature).filter(|blocks| blocks.len() <= MAX_RIVALS);
        sharing.into_iter().flatten().for_each(|path| *scores.entry(path).or_default() += weight);
    }
    let best = *scores.values().max()?;
    let mut leaders = scores.into_iter().filter(|&(_, score)| score == best);
    leaders.next().filter(|_| leaders.next().is_none()).map(|(path, _)| path)
}
