//! Accounts for every object that was there before: unchanged, moved, or dropped.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::losses::allow;
use super::{Policy, VerifyInput};
use crate::address::{Address, Path};
use crate::diagnostic::{Code, Diagnostic};
use crate::json::Node;
use crate::moves::MoveSet;
use crate::plan::{Action, Change, Plan};
use crate::snapshot::Recorded;
use crate::state::{Identity, follow};
use crate::values::block_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fate {
    Unchanged,
    Moved,
    /// Destroyed, forgotten or replaced, by the plan or already.
    Dropped,
    /// A partial plan does not say, or a rename cannot be told from a replacement.
    Unknown,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct ObjectOutcome {
    /// The address that the object had before.
    pub address: Address,
    pub fate: Fate,
    /// Where it is moved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Address>,
    /// The folder of the root module that `to` is in, if that is another one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<Box<str>>,
    /// Where the state has a dropped object, if it still does.
    #[serde(skip)]
    pub at: Option<Address>,
    /// Whether it is dropped with the consent of `--allow-destroy`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(default)]
    pub allowed: bool,
}

impl ObjectOutcome {
    pub(super) fn surviving(address: &Address, at: &Address) -> Self {
        let to = Some(at).filter(|at| *at != address).cloned();
        let fate = if to.is_some() { Fate::Moved } else { Fate::Unchanged };
        Self { fate, to, ..Self::dropped(address, false) }
    }

    pub(super) fn dropped(address: &Address, allowed: bool) -> Self {
        Self {
            address: address.clone(),
            fate: Fate::Dropped,
            to: None,
            root: None,
            at: None,
            allowed,
        }
    }
}

/// The instances of one `resource` block.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct ResourceCount {
    pub resource: String,
    pub before: usize,
    pub after: usize,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Ledger {
    /// Managed objects before the refactor. Data sources are not objects.
    pub before: usize,
    /// Managed objects once the plan is applied.
    pub after: usize,
    pub resources: Vec<ResourceCount>,
    /// One entry for each object of "before".
    pub objects: Vec<ObjectOutcome>,
    /// Objects that "before" did not have.
    pub created: Vec<Address>,
}

/// An object of the present state.
struct Present<'p> {
    address: &'p Address,
    values: Node<'p>,
    change: Option<&'p Change>,
}

impl Ledger {
    /// Also returns a finding for each recorded object that is lost already, and the present
    /// addresses of those that the policy allows to go under the address that they had.
    pub(super) fn of(
        case: VerifyInput<'_>,
        recorded: Option<&[Recorded]>,
        policy: &Policy,
    ) -> (Self, Vec<Diagnostic>, HashSet<Address>) {
        let plan = case.plan;
        let planned = plan.live().filter(|change| change.exists());
        let planned =
            planned.map(|c| Present { address: c.origin(), values: c.before(), change: Some(c) });
        let unplanned = plan.unplanned.iter().map(|o| Present {
            address: &o.address,
            values: o.values.node(),
            change: None,
        });
        let present: Vec<Present<'_>> = planned.chain(unplanned).collect();
        let mut consented = HashSet::default();
        let mut account = |address: &Address, object: &Present<'_>| match object.change {
            Some(change) if matches!(change.action, Action::Keep | Action::Update) => {
                ObjectOutcome::surviving(address, &change.address)
            }
            Some(change) if change.action != Action::Unknown => {
                let allowed = [address, change.origin(), &change.address]
                    .into_iter()
                    .any(|at| policy.allows(at));
                consented.extend(allowed.then(|| change.origin().clone()));
                ObjectOutcome {
                    at: Some(change.origin().clone()),
                    ..ObjectOutcome::dropped(address, allowed)
                }
            }
            _ => ObjectOutcome { fate: Fate::Unknown, ..ObjectOutcome::dropped(address, false) },
        };

        let mut findings = Vec::new();
        let objects = match recorded {
            None => {
                let vanished = plan
                    .vanished
                    .iter()
                    .map(|address| ObjectOutcome::dropped(address, policy.allows(address)));
                present
                    .iter()
                    .map(|object| account(object.address, object))
                    .chain(vanished)
                    .collect()
            }
            Some(recorded) => {
                let now: Vec<Recorded> = present
                    .iter()
                    .map(|object| {
                        let planned =
                            object.change.map_or(object.address, |change| &change.address);
                        Recorded::new(object.address, plan.keep(object.values)).read_as(planned)
                    })
                    .collect();
                let values: HashMap<&Address, Node<'_>> =
                    present.iter().map(|object| (object.address, object.values)).collect();
                let vanished: HashSet<&Address> = plan.vanished.iter().collect();
                let mut lose = |address: &Address| {
                    let expected = case.blocks.route(address).end;
                    let allowed = policy.allows(address) || policy.allows(&expected);
                    let is_reported = vanished.contains(address) || vanished.contains(&expected);
                    let impostor =
                        [&expected, address].into_iter().find(|at| values.contains_key(at));
                    let renamed =
                        impostor.filter(|at| !allowed && Identity::is_only_name(values[at]));
                    if let Some(at) = renamed {
                        findings.push(renamed_or_lost(address, at));
                        return ObjectOutcome {
                            fate: Fate::Unknown,
                            ..ObjectOutcome::dropped(address, false)
                        };
                    }
                    findings.extend((!allowed && !is_reported).then(|| lost(address, impostor)));
                    ObjectOutcome::dropped(address, allowed)
                };
                let found = recorded.iter().zip(locate(recorded, &now, case.blocks));
                found
                    .map(|(object, at)| {
                        at.map_or_else(
                            || lose(&object.address),
                            |at| account(&object.address, &present[at]),
                        )
                    })
                    .collect()
            }
        };
        let after = plan.live().filter(|change| change.is_declared()).map(|change| &change.address);
        (
            Self::new(objects, after.chain(plan.unplanned.iter().map(|object| &object.address))),
            findings,
            consented,
        )
    }

    pub(super) fn new<'a>(
        mut objects: Vec<ObjectOutcome>,
        after: impl Iterator<Item = &'a Address>,
    ) -> Self {
        objects.sort_by(|a, b| a.address.cmp(&b.address));
        let mut counts: HashMap<_, (&Address, [usize; 2])> = HashMap::default();
        let surviving = objects.iter().filter(|account| account.fate != Fate::Dropped);
        let surviving: HashSet<&Address> =
            surviving.map(|account| account.to.as_ref().unwrap_or(&account.address)).collect();
        let after: Vec<&Address> = after.collect();
        let sides = objects
            .iter()
            .map(|account| (0, &account.address))
            .chain(after.iter().map(|&address| (1, address)));
        for (side, address) in sides {
            counts.entry(block_of(address)).or_insert((address, [0; 2])).1[side] += 1;
        }
        let counts: BTreeMap<Path, _> =
            counts.into_values().map(|(address, n)| (address.path().without_keys(), n)).collect();
        let mut created: Vec<Address> = after
            .iter()
            .filter(|address| !surviving.contains(*address))
            .map(|&a| a.clone())
            .collect();
        created.sort();
        let resources = counts.into_iter().map(|(block, [before, after])| ResourceCount {
            resource: block.to_string(),
            before,
            after,
        });
        Self {
            before: objects.len(),
            after: after.len(),
            resources: resources.collect(),
            created,
            objects,
        }
    }

    /// A script parks an object that is to go. Only the address that the snapshot has for it still
    /// means that object after the apply.
    pub(super) fn advise_by_recorded_address(&self, findings: &mut [Diagnostic]) {
        let dropped = self.objects.iter().filter_map(|own| Some((own.at.as_ref()?, &own.address)));
        let recorded: HashMap<_, _> = dropped.filter(|(at, was)| at != was).collect();
        for Diagnostic { address, help, .. } in findings {
            if let (Some(at), Some(help)) = (address, help)
                && let Some(was) = recorded.get(at)
            {
                *help = help.replace(&allow(at), &format!("it was {was} before; {}", allow(was)));
            }
        }
    }

    pub(crate) fn count(&self, fate: Fate) -> usize {
        self.objects.iter().filter(|account| account.fate == fate).count()
    }

    /// The objects that have or get another address, each with its entry.
    pub(super) fn arrivals<'a>(&'a self, plan: &'a Plan) -> Vec<(&'a Address, &'a Change)> {
        self.objects
            .iter()
            .filter_map(|account| {
                Some((&account.address, plan.change(account.to.as_ref()?.path())?))
            })
            .collect()
    }
}

fn lost(address: &Address, impostor: Option<&Address>) -> Diagnostic {
    let message = match impostor {
        Some(at) => format!("{address} is DROPPED: what is at {at} now is not the same object"),
        None => format!("{address} is DROPPED: the state no longer has this object"),
    };
    Diagnostic::new(Code::Lost, message).about(address).help(format!(
        "if another root module has it, add --also DIR; {}, or take a new snapshot",
        allow(address)
    ))
}

fn renamed_or_lost(address: &Address, at: &Address) -> Diagnostic {
    let message = format!(
        "what is at {at} has another name than {address} had, and nothing shows whether it was \
         renamed in place or made anew"
    );
    Diagnostic::new(Code::Lost, message)
        .about(address)
        .help("if it was renamed, take a new snapshot")
}

/// Where each recorded object is among the present ones, by its identity.
fn locate(recorded: &[Recorded], present: &[Recorded], blocks: &MoveSet) -> Vec<Option<usize>> {
    let by_address: HashMap<&Address, usize> =
        present.iter().enumerate().map(|(at, o)| (&o.address, at)).collect();
    let mut claimed = vec![false; present.len()];
    // Ids can repeat, so the expected addresses come first.
    let mut found: Vec<Option<usize>> = recorded
        .iter()
        .map(|object| {
            let fits = |address: &Address| {
                by_address
                    .get(address)
                    .copied()
                    .filter(|&at| !claimed[at] && object.identity.matches(&present[at].identity))
            };
            let at = fits(&object.address).or_else(|| fits(&blocks.route(&object.address).end))?;
            claimed[at] = true;
            Some(at)
        })
        .collect();
    let mut by_handle: HashMap<_, Vec<usize>> = HashMap::default();
    for (at, object) in present.iter().enumerate().rev().filter(|(at, _)| !claimed[*at]) {
        by_handle
            .entry((object.address.type_name(), object.identity.handle()))
            .or_default()
            .push(at);
    }
    for (object, found) in recorded.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
        let handle = (object.address.type_name(), object.identity.handle());
        let Some(alike) = by_handle.get_mut(&handle).filter(|_| handle.1.is_some()) else {
            continue;
        };
        *found = alike
            .iter()
            .rposition(|&at| object.identity.matches(&present[at].identity))
            .map(|position| alike.remove(position));
    }
    locate_imported(recorded, present, &mut found);
    found
}

/// Looks for the rest among the objects that are left, which an import may have given another type.
fn locate_imported(recorded: &[Recorded], present: &[Recorded], found: &mut [Option<usize>]) {
    let (open, sought): (Vec<_>, Vec<_>) = (0..found.len())
        .filter(|&at| found[at].is_none())
        .map(|at| (at, recorded[at].observed()))
        .unzip();
    if open.is_empty() {
        return;
    }
    let claimed: HashSet<usize> = found.iter().copied().flatten().collect();
    let free = (0..present.len()).filter(|at| !claimed.contains(at));
    let (free, objects): (Vec<_>, Vec<_>) = free.map(|at| (at, present[at].observed())).unzip();
    for (at, position) in open.into_iter().zip(follow(&sought, &objects)) {
        found[at] = position.map(|position| free[position]);
    }
}

/// The recorded objects that a later state no longer has.
pub(crate) fn missing<'r>(
    recorded: &'r [Recorded],
    present: &[Recorded],
    blocks: &MoveSet,
) -> Vec<&'r Address> {
    let found = recorded.iter().zip(locate(recorded, present, blocks));
    found.filter(|(_, at)| at.is_none()).map(|(object, _)| &object.address).collect()
}
