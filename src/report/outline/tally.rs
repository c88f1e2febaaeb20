//! Long lists of objects and moves, as one line for each resource or module.

use indexmap::{IndexMap, IndexSet};

use super::environments::in_environments;
use crate::address::{Address, Path};
use crate::diagnostic::counted;
use crate::moves::Evidence;
use crate::report::page::{Item, MAX_ITEMS, Page, Tone};
use crate::values::block_of;

/// So many are listed one by one, since their keys say more than their number.
pub(super) const FEW: usize = 8;

/// The addresses if they are few, and else each resource with its count.
pub(super) fn tallied(addresses: &[&Address]) -> Vec<String> {
    if addresses.len() <= FEW {
        return addresses.iter().map(ToString::to_string).collect();
    }
    let mut resources = IndexMap::new();
    for &address in addresses {
        resources.entry(block_of(address)).or_insert((address, 0)).1 += 1;
    }
    let line = |(first, count): (&Address, usize)| match count {
        1 => first.to_string(),
        _ => format!("{} ({count} objects)", first.path().without_keys()),
    };
    resources.into_values().map(line).collect()
}

/// An object that goes from one address to another.
#[derive(Clone, Copy)]
pub(super) struct Journey<'r> {
    pub workspace: Option<&'r str>,
    pub from: &'r Address,
    pub to: &'r Address,
    /// The root modules at the two ends, if it leaves its own.
    pub roots: [Option<&'r str>; 2],
    /// The words between the two ends.
    pub link: &'static str,
    pub evidence: Option<&'r Evidence>,
}

/// How much one line covers.
#[derive(Clone, Copy)]
enum Unit {
    /// Or a module, for the objects that only came along with it.
    Resource,
    /// Objects in the root module are still counted by resource.
    Module,
}

impl Journey<'_> {
    pub(super) fn ends(&self) -> String {
        self.between(self.from.path(), self.to.path())
    }

    fn between(&self, from: &Path, to: &Path) -> String {
        let end = |path: &Path, root: Option<&str>| {
            let name = if path.is_empty() { "the root module".into() } else { path.to_string() };
            root.into_iter().fold(name, |name, root| format!("{name} in {root}"))
        };
        match [end(from, self.roots[0]), end(to, self.roots[1])] {
            [from, to] if from == to => from,
            [from, to] => format!("{from} {} {to}", self.link),
        }
    }

    /// The resources or modules, without keys, that it is counted under.
    fn heading(&self, unit: Unit) -> [Path; 2] {
        let (from, to) = (self.from.path(), self.to.path());
        let kept = from.iter().rev().zip(to.iter().rev()).take_while(|(a, b)| a == b).count();
        let is_in_module = from.len() > 1 || to.len() > 1;
        let unnamed = match unit {
            Unit::Module if is_in_module => kept.max(1),
            _ => kept,
        };
        [from, to].map(|path| Path::from(&path[..path.len() - unnamed]).without_keys())
    }
}

impl Page {
    /// Adds a list of objects, unless it is empty.
    pub(super) fn objects<'r>(
        &mut self,
        title: impl Into<String>,
        tone: Tone,
        addresses: impl IntoIterator<Item = &'r Address>,
    ) {
        if self.is_full() {
            self.list(title, tone, addresses, ToString::to_string);
        } else {
            self.list(title, tone, tallied(&Vec::from_iter(addresses)), |line| line);
        }
    }

    /// Adds a list of moves, unless it is empty.
    pub(super) fn journeys<'r>(&mut self, title: &str, all: impl Iterator<Item = Journey<'r>>) {
        let journeys = &all.collect::<Vec<_>>();
        let mut distinct: IndexMap<_, Vec<_>> = IndexMap::new();
        for journey in journeys {
            let Journey { from, to, roots, link, .. } = journey;
            distinct.entry((from, to, roots, link)).or_default().push(journey);
            if distinct.len() > FEW && !self.is_full() {
                break;
            }
        }
        if distinct.len() <= FEW || self.is_full() {
            return self
                .list(title, Tone::Plain, distinct.values(), |same| item(same[0].ends(), same));
        }
        let mut groups = grouped(journeys, Unit::Resource);
        if groups.len() > MAX_ITEMS {
            groups = grouped(journeys, Unit::Module);
        }
        let hint = if groups.len() < journeys.len() { " (--full lists each)" } else { "" };
        self.list(format!("{title}{hint}"), Tone::Plain, groups, |([from, to], members)| {
            let (first, count) = (members[0], members.len());
            let line = match count {
                1 => first.ends(),
                _ => format!("{}: {}", first.between(&from, &to), counted(count, "object")),
            };
            item(line, &members)
        });
    }
}

fn item(line: String, journeys: &[&Journey<'_>]) -> Item {
    let environments: IndexSet<_> = journeys.iter().filter_map(|own| own.workspace).collect();
    let paste = evidence(journeys).map(|evidence| format!("({evidence})"));
    Item { line: in_environments(environments, line), paste, below: Vec::new() }
}

fn grouped<'j, 'r>(
    journeys: &'j [Journey<'r>],
    unit: Unit,
) -> Vec<([Path; 2], Vec<&'j Journey<'r>>)> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for journey in journeys {
        let key = (journey.roots, journey.heading(unit));
        groups.entry(key).or_default().push(journey);
    }
    groups.into_iter().map(|((_, heading), members)| (heading, members)).collect()
}

/// The evidence itself if all have the same, and else its kinds.
fn evidence(journeys: &[&Journey<'_>]) -> Option<String> {
    let mut all = journeys.iter().filter_map(|journey| journey.evidence);
    let kinds: IndexSet<_> = all.clone().map(Evidence::kind).collect();
    let first = all.next()?;
    Some(if all.all(|other| other == first) {
        first.to_string()
    } else {
        kinds.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    })
}
