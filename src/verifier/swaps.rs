//! Blocks with swapped targets. The counts agree and nothing need be destroyed, yet a name now
//! stands for somebody else's object.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::Case;
use crate::address::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::json::Json;
use crate::plan::{Action, Change};
use crate::semantic::eval::{Evaluator, Value};
use crate::values::{
    Flattener, Leaf, block_of, blocks_in, family_of, handovers, longest_key_in, repointings,
};

fn swap(case: Case<'_>, origin: &Address, message: String, help: String) -> Diagnostic {
    Diagnostic::new(Code::Swapped, message)
        .about(origin)
        .at(case.blocks.last_block(origin).and_then(|b| b.location.clone()))
        .help(help)
}

/// Swaps that show as changes in the plan.
pub(super) fn visible(case: Case<'_>, handles: &dyn Fn(&Change) -> bool) -> Vec<Diagnostic> {
    let mut findings = IndexMap::new();
    let mut explained = HashSet::default();
    for turn in repointings(case.plan).into_iter().filter(|turn| !handles(turn.consumer)) {
        let (consumer, was, now) = (&turn.consumer.address, turn.was.origin(), turn.now.origin());
        let message = format!(
            "{} of {consumer} would turn from {was} to {now}: the targets look swapped",
            turn.attribute
        );
        let help = format!(
            "either {was} belongs at {}, or {} belongs elsewhere",
            turn.now.address,
            turn.consumer.origin()
        );
        findings.entry(now).or_insert_with(|| swap(case, now, message, help));
        explained.insert(consumer);
    }
    let mut moved_blocks = None;
    for handover in handovers(case.plan)
        .into_iter()
        .filter(|h| !handles(h.taker) && !explained.contains(&h.taker.address))
    {
        let (taker, giver, attribute) = (handover.taker, handover.giver, handover.attribute);
        let (own, other) = (taker.origin(), giver.origin());
        if !handover.is_upstream && (taker.previous.is_some() || giver.previous.is_some()) {
            let (origin, message) = if taker.previous.is_some() {
                (
                    own,
                    format!(
                        "{own} is moved to {}, where it would take the {attribute} of {other}",
                        taker.address
                    ),
                )
            } else {
                (
                    other,
                    format!(
                        "{other} is moved to {}, but its {attribute} is wanted at {}",
                        giver.address, taker.address
                    ),
                )
            };
            let help = format!("the targets look swapped: {other} belongs at {}", taker.address);
            findings.entry(origin).or_insert_with(|| swap(case, origin, message, help));
            continue;
        }
        let moved = moved_blocks.get_or_insert_with(|| {
            let mut origins: Vec<_> =
                case.plan.live().filter_map(|c| c.previous.as_ref()).collect();
            // Collected last first, so that each block keeps its first object.
            origins.sort_unstable_by(|a, b| b.cmp(a));
            origins.into_iter().map(|origin| (block_of(origin), origin)).collect::<HashMap<_, _>>()
        });
        let upstream = blocks_in(taker.depends_on())
            .into_iter()
            .filter_map(|block| moved.get(&block).copied());
        if let Some(source) = upstream.min() {
            let message = format!(
                "{own} would take the {attribute} of {other}, \
                 and both are made from objects that move"
            );
            let help = format!("the targets of {} look swapped", source.path().with_key(None));
            findings.entry(own).or_insert_with(|| swap(case, source, message, help).about(own));
        }
    }
    findings.into_values().collect()
}

/// The same among objects that `arrived` by no block since the snapshot, beyond the `known` ones.
pub(super) fn by_state_mv(
    case: Case<'_>,
    arrived: &[(&Address, &Change)],
    known: &[Diagnostic],
) -> Vec<Diagnostic> {
    let is_by_hand = |(origin, change): &&(&Address, &Change)| {
        change.previous.is_none() && case.blocks.route(origin).end != change.address
    };
    let moves: Vec<_> = arrived
        .iter()
        .filter(is_by_hand)
        .map(|&(origin, change)| (origin.clone(), change.address.clone()))
        .collect();
    if moves.is_empty() {
        return Vec::new();
    }
    let mut plan = case.plan.clone();
    plan.spell_out(moves);
    let known: HashSet<_> = known.iter().map(|finding| &finding.address).collect();
    let mut findings = visible(Case { plan: &plan, ..case }, &|_| false);
    findings.retain(|finding| !known.contains(&finding.address));
    for help in findings.iter_mut().filter_map(|finding| finding.help.as_mut()) {
        help.push_str("; if the edit is meant, take a new snapshot");
    }
    findings
}

/// Swaps that `ignore_changes` keeps out of the plan, among objects that `arrived` from elsewhere.
pub(super) fn hidden(case: Case<'_>, arrived: &[(&Address, &Change)]) -> Vec<Diagnostic> {
    let mut families: IndexMap<u64, Vec<(&Address, &Change)>> = IndexMap::new();
    for &(origin, change) in
        arrived.iter().filter(|(_, c)| matches!(c.action, Action::Keep | Action::Update))
    {
        families.entry(family_of(&change.address)).or_default().push((origin, change));
    }
    let tracer = Evaluator::of_plan(case.plan, case.files, &|_| false);
    let mut findings = Vec::new();
    for family in families.values().filter(|family| family.len() > 1) {
        let mut misfits = misconfigured(family, &tracer);
        if misfits.is_empty() {
            misfits = misnamed(family, &tracer);
        }
        for (misfit, home, attribute) in misfits {
            let ((origin, change), home) = (family[misfit], &family[home].1.address);
            let message = format!(
                "{origin} is moved to {}, but its {attribute} is that of {home}",
                change.address
            );
            let help = format!(
                "the targets look swapped, and ignore_changes hides it: {origin} belongs at {home}"
            );
            findings.push(swap(case, origin, message, help));
        }
    }
    findings
}

/// A member, the member at whose address it belongs, and the attribute that says so.
type Misfit = (usize, usize, String);

/// Members that hold what the configuration of a sibling, and only that, asks for.
fn misconfigured(family: &[(&Address, &Change)], tracer: &Evaluator<'_>) -> Vec<Misfit> {
    let Some(declared) = tracer.declaration_in_files(family[0].1.address.path()) else {
        return Vec::new();
    };
    let mut flattener = Flattener::default();
    let mut wanted_by: HashMap<u64, Option<usize>> = HashMap::default();
    for (member, (_, change)) in family.iter().enumerate() {
        let arguments =
            tracer.arguments(change.address.path(), &|name| declared.ignores_changes_to(name));
        let known = arguments.iter().map(|(name, value)| (name.to_string(), value.known_json()));
        let json = serde_json::Value::Object(known.collect()).to_string();
        let json = Json::embedded_in(&json).unwrap_or_default();
        let (leaves, _) = flattener.leaves(json.node(), &change.address, |_, _| true);
        for leaf in leaves.iter().filter(|leaf| leaf.is_string()) {
            wanted_by.entry(leaf.value).or_insert(Some(member)).take_if(|other| *other != member);
        }
    }
    if wanted_by.is_empty() {
        return Vec::new();
    }
    let held: Vec<Vec<Leaf>> = family
        .iter()
        .map(|(_, c)| flattener.leaves(c.after(), &c.address, |_, _| true).0)
        .collect();
    let home_of = |leaf: &Leaf| *wanted_by.get(&leaf.value)?;
    let is_at_home = |member: usize| held[member].iter().any(|leaf| home_of(leaf) == Some(member));
    let misfit = |member: usize| {
        let (home, leaf) = held[member]
            .iter()
            .find_map(|leaf| Some((home_of(leaf).filter(|&home| !is_at_home(home))?, leaf)))?;
        Some((member, home, flattener.paths.attribute_name(leaf.path).to_string()))
    };
    (0..family.len()).filter(|&member| !is_at_home(member)).filter_map(misfit).collect()
}

/// Members whose values spell a sibling's key and not their own, if that sibling is a misfit too.
fn misnamed(family: &[(&Address, &Change)], tracer: &Evaluator<'_>) -> Vec<Misfit> {
    let path = family[0].1.address.path();
    let may_be_ignored = |attribute: &str| match tracer.declaration_in_files(path) {
        Some(declared) => declared.ignores_changes_to(attribute),
        None => tracer.declaration(path).is_none_or(|declared| declared.sets(attribute)),
    };
    let mut flattener = Flattener::default();
    let mut nameless = HashMap::default();
    let mut suspects = Vec::new();
    for (member, (_, change)) in family.iter().enumerate() {
        let Some(key) = change.address.innermost_key().and_then(|key| key.as_name()) else {
            continue;
        };
        let mut names_itself = false;
        let mut is_suspect = false;
        change.after().each_member(|name, _| is_suspect = is_suspect || may_be_ignored(name));
        if is_suspect {
            let (leaves, _) = flattener.leaves(change.after(), &change.address, |_, _| true);
            names_itself = leaves.iter().any(|leaf| {
                leaf.spells_key() && may_be_ignored(flattener.paths.attribute_name(leaf.path))
            });
        }
        if is_suspect && !names_itself && key.contains(char::is_alphabetic) {
            nameless.insert(key, member);
            suspects.push(member);
        }
    }
    let mut misfits: Vec<Misfit> = Vec::new();
    for member in suspects {
        let change = family[member].1;
        let scalars = flattener.scalars(change.after(), |_, _| true);
        misfits.extend(scalars.iter().find_map(|scalar| {
            let home = longest_key_in(&scalar.text, &nameless).filter(|&home| home != member)?;
            let attribute = flattener.paths.attribute_name(scalar.path);
            // A value may name a peer on purpose, and then the configuration says so.
            let intended = tracer.arguments(change.address.path(), &|name| *name == **attribute);
            let says_so = |(_, value): &(_, Value)| {
                value.known_json().to_string().contains(
                    family[home]
                        .1
                        .address
                        .innermost_key()
                        .and_then(|key| key.as_name())
                        .unwrap_or_default(),
                )
            };
            (may_be_ignored(attribute) && !intended.iter().any(says_so))
                .then(|| (member, home, attribute.to_string()))
        }));
    }
    let homes: HashSet<usize> = misfits.iter().map(|(_, home, _)| *home).collect();
    let members: HashSet<usize> = misfits.iter().map(|(member, ..)| *member).collect();
    // In a swap each has a home of its own, whose present occupant is misplaced too.
    if homes.len() == misfits.len() && homes.is_subset(&members) { misfits } else { Vec::new() }
}
