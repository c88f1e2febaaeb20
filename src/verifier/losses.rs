//! Words each loss: the object, the block at fault if there is one, and the likely fix.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::VerifyInput;
use super::edits::Edits;
use super::policy::allow;
use super::repeats;
use crate::address::{Address, Key, Path};
use crate::diagnostic::{Code, Diagnostic};
use crate::importer::Heirs;
use crate::moves::{End, Statement, implied_target};
use crate::plan::{Action, Change};

pub(super) const SCRIPT: &str = "`tfmoved generate --script moves.sh` moves each to its place";

pub(super) struct Explainer<'a> {
    input: VerifyInput<'a>,
    /// For each block, an object that stands at its target and did not get there by it.
    occupants: OnceCell<HashMap<usize, &'a Address>>,
    /// The blocks that move nothing though their target is about to be created.
    idle: OnceCell<Vec<&'a Statement>>,
    imported: HashMap<&'a Address, &'a Address>,
    edits: Edits<'a>,
    heirs: Heirs<'a>,
}

impl<'a> Explainer<'a> {
    pub(super) fn new(input: VerifyInput<'a>) -> Self {
        let (occupants, idle) = Default::default();
        let (imported, edits) = (input.plan.imported_and_destroyed(), Edits::of(input.plan));
        Self { input, occupants, idle, imported, edits, heirs: Heirs::new(input.plan, input.files) }
    }

    /// `before` is the object's address in the snapshot.
    pub(super) fn explain(&self, change: &Change, before: Option<&Address>) -> Diagnostic {
        let address = change.origin();
        let may_have_heirs = !change.is_declared();
        if let Some(found) = may_have_heirs.then(|| self.heirs.of(change)).flatten() {
            return repeats::regrouping(change, &found);
        }
        // A script parks an object that is to go. Only its address in the snapshot still means
        // that object after the apply.
        let consent = match before.filter(|before| *before != address) {
            Some(before) => format!("it was {before} before; {}", allow(before)),
            None => allow(address),
        };
        let simple =
            |code, what: &str| Diagnostic::new(code, format!("{address} {what}")).help(&consent);
        let finding = match change.action {
            _ if change.deposed => {
                simple(Code::Destroyed, "has a deposed object, which would be destroyed")
            }
            Action::Delete if self.imported.contains_key(address) => {
                let what = format!(
                    "would be destroyed, though it is imported as {}",
                    self.imported[address]
                );
                let help = if self.imported[address].type_name() == address.type_name() {
                    "it needs a `moved` block, which `tfmoved generate` writes".into()
                } else {
                    format!(
                        "add a `removed` block from {} with `lifecycle {{ destroy = false }}`",
                        change.address.path().without_keys()
                    )
                };
                simple(Code::Destroyed, &what).help(help)
            }
            Action::Forget | Action::ForgetAndCreate => {
                simple(Code::Forgotten, "would be DROPPED from the state, and no longer managed")
                    .help(format!(
                        "no `import` block reads this object; if another root module has it, \
                     add --also DIR; {consent}"
                    ))
            }
            Action::Replace if change.tainted => {
                simple(Code::Replaced, "would be replaced, as it is tainted")
            }
            Action::Replace => {
                let cause = self.edits.because_of(change);
                let after_move =
                    change.previous.as_ref().map(|_| format!("moved to {} and ", change.address));
                simple(
                    Code::Replaced,
                    &format!("would be {}replaced{cause}", after_move.unwrap_or_default()),
                )
                .at(self
                    .input
                    .blocks
                    .last_block(address)
                    .and_then(|block| block.location.clone()))
            }
            _ => self.deletion(change, consent),
        };
        finding.about(address)
    }

    fn deletion(&self, change: &Change, consent: String) -> Diagnostic {
        let (blocks, address) = (self.input.blocks, change.origin());
        let dropped = |code, cause: String| {
            Diagnostic::new(code, format!("{address} would be DROPPED: {cause}"))
        };
        let likely = self.input.review.likely.get(address);

        if let Some(&at) = blocks.route(&change.address).via.first() {
            let block = &blocks.statements()[at];
            let finding = if let Some(occupant) = self.occupant(at) {
                let help = "the engine skips such a move; correct the target, \
                            or `state rm` the occupant if it is a duplicate";
                dropped(Code::OccupiedTarget, format!("its target is occupied by {occupant}"))
                    .help(help)
            } else {
                let cause = format!("the plan does not carry out its move to {}", block.to);
                dropped(Code::Destroyed, cause)
                    .help("if the plan is older than the block, make it again")
            };
            return finding.at(block.location.clone());
        }
        if change.previous.is_some() && implied_target(address).as_ref() != Some(&change.address) {
            let suggestion = likely.cloned().or_else(|| self.nearest_create(&change.address));
            let block = blocks.last_block(address);
            let correction = |to: Address| match block
                .and_then(|block| block.corrected(End::To, &change.address, &to))
            {
                Some(to) => format!("did you mean `to = {to}`?"),
                None => format!("it probably belongs at {to}"),
            };
            let cause = format!("it is moved to {}, which is not declared", change.address);
            return dropped(Code::UndeclaredTarget, cause)
                .at(block.and_then(|block| block.location.clone()))
                .help(suggestion.map_or(consent, correction));
        }
        let implied = implied_target(address).filter(|to| self.is_created(to));
        if let Some((to, block)) =
            implied.and_then(|to| Some((to, blocks.naming_resource_of(address)?)))
        {
            return dropped(
                Code::ImpliedMoveOff,
                "a block names its resource, which switches the implied move off".into(),
            )
            .at(block.location.clone())
            .help(format!("add a block from {address} to {to}"));
        }
        if let Some((block, from)) = self.mistyped_source(address, likely) {
            return dropped(
                Code::UnknownSource,
                format!("a block moves {}, which is not in the state", block.from),
            )
            .at(block.location.clone())
            .help(format!("did you mean `from = {from}`?"));
        }
        dropped(Code::Destroyed, "no block moves it".into()).help(match likely {
            Some(to) if !self.is_created(to) => {
                format!("it belongs at {to}, which is taken; {SCRIPT}")
            }
            Some(to) => format!("it belongs at {to}; `tfmoved generate` writes the block"),
            None => consent,
        })
    }

    fn is_created(&self, address: &Address) -> bool {
        self.input.plan.change(address.path()).is_some_and(|change| change.action == Action::Create)
    }

    fn occupant(&self, block: usize) -> Option<&'a Address> {
        let occupants = self.occupants.get_or_init(|| {
            let plan = self.input.plan;
            let residents =
                plan.live().filter(|c| c.exists() && c.previous.is_none()).map(|c| &c.address);
            let mut occupants = HashMap::default();
            for address in residents.chain(plan.data.iter().map(|read| &read.address)) {
                for at in self.input.blocks.covering(address.path(), End::To) {
                    occupants.entry(at).or_insert(address);
                }
            }
            occupants
        });
        occupants.get(&block).copied()
    }

    /// A block that moves nothing, and the source that it was probably meant to have.
    fn mistyped_source(
        &self,
        address: &Address,
        likely: Option<&Address>,
    ) -> Option<(&'a Statement, Path)> {
        // Each spelling is compared with each, which is fine for typing mistakes.
        const MAX_COMPARED: usize = 50;
        let blocks = self.input.blocks;
        let idle = self.idle.get_or_init(|| {
            let (mut idle, plan) = (IndexSet::new(), self.input.plan);
            let created = plan.live().filter(|change| change.action == Action::Create);
            idle.extend(created.flat_map(|change| blocks.covering(change.address.path(), End::To)));
            let used: HashSet<_> =
                plan.live().flat_map(|change| blocks.route(change.origin()).via).collect();
            idle.into_iter()
                .filter(|at| !used.contains(at))
                .map(|at| &blocks.statements()[at])
                .take(MAX_COMPARED)
                .collect()
        });
        let with_source =
            |&block: &&'a Statement| Some((block, block.source_for(address, likely)?));
        if let Some(to) = likely {
            return idle.iter().find(|block| block.reaches(End::To, to)).and_then(with_source);
        }
        let distance = |(block, meant): &(&Statement, Path)| {
            strsim::damerau_levenshtein(&block.from.to_string(), &meant.to_string())
        };
        idle.iter().filter_map(with_source).min_by_key(distance).filter(|best| distance(best) <= 3)
    }

    /// By spelling, which may rank a suggestion though it is never evidence.
    fn nearest_create(&self, target: &Address) -> Option<Address> {
        const MAX_COMPARED: usize = 200;
        let with_index = target.path().with_key(Some(Key::Index(0))).into_address();
        with_index.filter(|address| self.is_created(address)).or_else(|| {
            let spelled = target.to_string();
            let first_entries = self.input.plan.live().take(50 * MAX_COMPARED);
            let created = first_entries.filter(|c| {
                c.action == Action::Create && c.address.type_name() == target.type_name()
            });
            let distance = |change: &&Change| {
                strsim::damerau_levenshtein(&change.address.to_string(), &spelled)
            };
            created.take(MAX_COMPARED).min_by_key(distance).map(|change| change.address.clone())
        })
    }
}
