//! Reads a plan made with the candidate blocks. Values that were unknown are known in it, so it
//! confirms a pair, refutes it, or names the right partner.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Move;
use crate::address::Address;
use crate::diagnostic::listed;
use crate::json::Node;
use crate::plan::{Action, Change, Plan};
use crate::values::{Handover, block_of, blocks_in, handovers, repointings};

/// What the proof's plans have taught so far.
#[derive(Default)]
pub(crate) struct Lessons {
    /// A new object, its attribute, and the new object that it turned out to refer to.
    pub(super) revealed: HashSet<(Address, Arc<str>, Address)>,
    pub(super) echoes: Vec<Echo>,
    /// Guesses that nothing spoke against in a round that corrected others.
    pub(super) held: HashMap<Address, Address>,
    /// Targets of guesses that later entries of the plan were computed from.
    pub(super) guessed: HashSet<Address>,
    /// Pairs that did not hold. With no target, nothing may be guessed for the object again.
    refuted: HashSet<(Address, Option<Address>)>,
    reasons: HashMap<Address, String>,
}

/// The configuration at `taker` computed a value that the object from `giver` has.
pub(super) struct Echo {
    pub giver: Address,
    pub taker: Address,
    pub attribute: Arc<str>,
    /// Which old object stood at each new address in that plan.
    pub occupants: Rc<HashMap<Address, Address>>,
}

impl Lessons {
    pub(super) fn has_refuted(&self, from: &Address) -> bool {
        self.reasons.contains_key(from)
    }

    pub(super) fn refutes(&self, from: &Address, to: &Address, is_guess: bool) -> bool {
        self.has_refuted(from)
            && (self.refuted.contains(&(from.clone(), Some(to.clone())))
                || (is_guess && self.refuted.contains(&(from.clone(), None))))
    }

    pub(super) fn refutation(&self, from: &Address) -> &str {
        self.reasons.get(from).map_or("", String::as_str)
    }

    /// Withdraws a pair for good.
    pub(crate) fn refute(&mut self, pair: &Move, reason: String) {
        self.refuted.insert((pair.from.clone(), Some(pair.to.clone())));
        self.refuted.insert((pair.from.clone(), None));
        self.reasons.insert(pair.from.clone(), reason);
    }

    /// Learns from the plan made with `tried`, and adds what is new in it to `view`, the plan as
    /// it would be with no new block. Says whether pairing again could give another answer.
    pub(crate) fn review(&mut self, view: &mut Plan, tried: &[Move], proof: &Plan) -> bool {
        let suspects = self.learn_from_swaps(view, tried, proof);
        let refuted_before = self.refuted.len();
        if suspects.is_empty() && !self.doubt_guesses(view, tried, proof) {
            for pair in tried {
                if let Some(reason) = objection(view, proof, pair) {
                    self.refute(pair, reason);
                }
            }
        }
        let is_sound = suspects.is_empty() && self.refuted.len() == refuted_before;
        let grew = self.absorb(view, tried, proof, is_sound);
        grew || !is_sound
    }

    /// Refutes the bare guesses that something else is computed from, if that now comes out
    /// differently. A hash or an encoding shows no id to follow. Says whether there were any.
    fn doubt_guesses(&mut self, view: &Plan, tried: &[Move], proof: &Plan) -> bool {
        let guesses: Vec<&Move> =
            tried.iter().filter(|pair| pair.evidence.is_bare_guess()).collect();
        let mut users = HashMap::default();
        for change in proof.live().filter(|change| {
            !guesses.is_empty() && matches!(change.action, Action::Update | Action::Replace)
        }) {
            let text = |values: Node<'_>, name: &str| {
                let mut bytes = Vec::new();
                add_bytes(values.get(name), &mut bytes);
                bytes.sort_unstable();
                bytes
            };
            // The same ids in another order are what `values(...)` does to a list.
            let is_reordered =
                |name: &String| text(change.before(), name) == text(change.after(), name);
            let surprises = surprises(view, change);
            if !surprises.is_empty() {
                let user = (!surprises.iter().all(is_reordered), &change.address);
                let earlier = view.change(change.origin().path()).unwrap_or(change);
                for list in [change.depends_on(), earlier.depends_on()] {
                    for block in blocks_in(list) {
                        let known = users.entry(block).or_insert(user);
                        *known = user.max(*known);
                    }
                }
            }
        }
        let before = self.refuted.len();
        for pair in guesses {
            let user =
                [&pair.from, &pair.to].iter().find_map(|address| users.get(&block_of(address)));
            let Some((_, user)) = user
                .filter(|(is_new_content, _)| *is_new_content || pair.to.keys().next().is_none())
            else {
                continue;
            };
            self.refuted.insert((pair.from.clone(), Some(pair.to.clone())));
            self.reasons.insert(
                pair.from.clone(),
                format!("it looks like others, and the guess that was tried changes {user}"),
            );
        }
        self.refuted.len() > before
    }

    /// Returns the objects that a mix-up involves.
    fn learn_from_swaps<'p>(
        &mut self,
        view: &Plan,
        tried: &[Move],
        proof: &'p Plan,
    ) -> Vec<&'p Change> {
        let mut suspects = Vec::new();
        let mut explained = HashSet::default();
        for turn in repointings(proof) {
            self.revealed.insert((
                turn.consumer.address.clone(),
                turn.attribute,
                turn.now.address.clone(),
            ));
            explained.insert(&turn.consumer.address);
            suspects.extend([turn.consumer, turn.was, turn.now]);
        }
        let mut handovers = new_handovers(view, proof);
        handovers.retain(|handover| !explained.contains(&handover.taker.address));
        let occupants: Rc<HashMap<_, _>> = Rc::new(if handovers.is_empty() {
            HashMap::default()
        } else {
            tried.iter().map(|pair| (pair.to.clone(), pair.from.clone())).collect()
        });
        let mut corrections = Vec::new();
        for handover in handovers {
            let (giver, taker) = (handover.giver.origin().clone(), handover.taker.address.clone());
            corrections.push((giver.clone(), taker.clone()));
            self.echoes.push(Echo {
                giver,
                taker,
                attribute: handover.attribute,
                occupants: occupants.clone(),
            });
            suspects.extend([handover.taker, handover.giver]);
        }
        if !suspects.is_empty() {
            let involved: HashSet<&Address> =
                suspects.iter().map(|change| change.origin()).collect();
            let guesses = || tried.iter().filter(|pair| pair.evidence.is_guess());
            let spared = guesses().filter(|pair| !involved.contains(&pair.from));
            self.held = spared.map(|pair| (pair.from.clone(), pair.to.clone())).collect();
            self.held.extend(corrections);
        }
        suspects
    }

    /// For when pairing again changes nothing: withdraws the pairs that the plan never reached,
    /// and those that could be the cause of a mix-up. Says whether there were any.
    pub(crate) fn withdraw_unproved(&mut self, view: &Plan, tried: &[Move], proof: &Plan) -> bool {
        let repointed =
            repointings(proof).into_iter().flat_map(|turn| [turn.consumer, turn.was, turn.now]);
        let handed = new_handovers(view, proof)
            .into_iter()
            .flat_map(|handover| [handover.taker, handover.giver]);
        let suspects: Vec<&Change> = repointed.chain(handed).collect();
        let involved: HashSet<&Address> = suspects.iter().map(|change| change.origin()).collect();
        let upstream: HashSet<_> =
            suspects.iter().flat_map(|c| blocks_in(c.depends_on())).collect();
        let is_suspect = |pair: &&Move| {
            (involved.contains(&pair.from) && !pair.evidence.is_certain())
                || (pair.evidence.is_guess() && upstream.contains(&block_of(&pair.from)))
        };
        let withdrawn: Vec<&Move> = tried.iter().filter(is_suspect).collect();
        for pair in &withdrawn {
            self.refute(pair, "the proof's plan showed a mix-up, and not the right partner".into());
        }
        let is_unreached =
            |pair: &&Move| proof.change(pair.to.path()).is_none() && pair.evidence.is_guess();
        let unreached: Vec<&Move> = tried.iter().filter(is_unreached).collect();
        for pair in &unreached {
            self.refute(pair, "the proof's plan failed before it reached this guess".into());
        }
        !(withdrawn.is_empty() && unreached.is_empty())
    }

    /// Takes over the entries that `view` lacks, and creates that are better known now.
    fn absorb(&mut self, view: &mut Plan, tried: &[Move], proof: &Plan, is_sound: bool) -> bool {
        let mut changes = view.changes.clone();
        let key = |change: &Change| (change.exists(), change.deposed, change.origin().clone());
        let positions: HashMap<_, _> =
            changes.iter().enumerate().map(|(at, change)| (key(change), at)).collect();
        let has_leftovers = proof.live().any(|change| change.action == Action::Delete);
        let mut grew = false;
        for change in &proof.changes {
            match positions.get(&key(change)) {
                None if change.previous.is_some() && change.action == Action::Create => {}
                None => {
                    changes.push(change.clone());
                    grew = true;
                }
                Some(&at) if change.action == Action::Create && is_sound && has_leftovers => {
                    if !changes[at].after_unknown().same_as(change.after_unknown()) {
                        changes[at] = change.clone();
                        grew = true;
                    }
                }
                Some(_) => {}
            }
        }
        if grew {
            view.set_changes(changes);
            let guesses = tried.iter().filter(|pair| pair.evidence.is_guess());
            self.guessed.extend(guesses.map(|pair| pair.to.clone()));
        }
        grew
    }
}

/// An index shift that was there before the blocks is not their doing.
fn new_handovers<'p>(view: &Plan, proof: &'p Plan) -> Vec<Handover<'p>> {
    let mut found = handovers(proof);
    if !found.is_empty() {
        let earlier: HashSet<_> =
            handovers(view).iter().map(|handover| &handover.taker.address).collect();
        found.retain(|handover| {
            handover.taker.previous.is_some() || !earlier.contains(&handover.taker.address)
        });
    }
    found
}

/// The attributes that were unknown without the blocks, and with them turn out to change.
fn surprises(view: &Plan, change: &Change) -> Vec<String> {
    let is_unknown =
        |change: &Change, name: &str| change.after_unknown().get(name).marks_anything();
    let first = view.change(change.address.path());
    let mut edited = change.edited();
    edited.retain(|name| {
        first.is_some_and(|first| is_unknown(first, name)) && !is_unknown(change, name)
    });
    edited
}

/// Why the plan speaks against a pair, if it does.
fn objection(view: &Plan, proof: &Plan, pair: &Move) -> Option<String> {
    let Some(after) = proof.change(pair.to.path()).filter(|change| *change.origin() == pair.from)
    else {
        return (!proof.is_partial()).then(|| "the engine did not carry out its move".into());
    };
    if pair.evidence.is_certain() || !matches!(after.action, Action::Update | Action::Replace) {
        return None;
    }
    let surprises = surprises(view, after);
    let is_own =
        |name: &String| pair.edits.iter().any(|edit| edit.is_own && *edit.attribute == **name);
    let mut decisive = after.replaced_by();
    decisive.retain(|name| {
        let stays_unknown = after.after_unknown().get(name).marks_anything();
        is_own(name) || surprises.contains(name) || (stays_unknown && pair.evidence.is_bare_guess())
    });
    let is_renamed = block_of(&pair.at) != block_of(&pair.to);
    if decisive.is_empty() && is_renamed && pair.evidence.kind() != super::EvidenceKind::Reference {
        decisive = surprises;
    }
    (!decisive.is_empty()).then(|| format!("the proof's plan showed another {}", listed(decisive)))
}

fn add_bytes(value: Node<'_>, bytes: &mut Vec<u8>) {
    bytes.extend(value.scalar().unwrap_or_default().bytes());
    value.each_child(|child| add_bytes(child, bytes));
}
