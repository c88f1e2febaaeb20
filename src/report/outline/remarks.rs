//! Says a thing once, however many objects, places or workspaces it is true of.

use indexmap::{IndexMap, IndexSet};

use super::environments::in_environments;
use super::tally::{FEW, tallied};
use crate::address::Address;
use crate::diagnostic::{Diagnostic, Location, listed};
use crate::report::Scoped;
use crate::report::page::{Item, Page, Section, Tone};

/// Two remarks that are alike are easier to read in full.
const FEWEST_FOLDED: usize = 3;

/// One thing to say.
#[derive(Default)]
pub(super) struct Remark<'r> {
    pub workspace: Option<&'r str>,
    /// The object that it is about. Without one, it is folded only with exact copies.
    pub address: Option<&'r Address>,
    pub location: Option<&'r Location>,
    pub message: String,
    /// A flag to paste, which is this remark's alone.
    pub paste: Option<String>,
    pub help: Option<String>,
}

impl<'r> From<&'r Diagnostic> for Remark<'r> {
    fn from(diagnostic: &'r Diagnostic) -> Self {
        Self {
            address: diagnostic.address.as_ref(),
            location: diagnostic.location.as_deref(),
            message: diagnostic.message.clone(),
            help: diagnostic.help.clone(),
            ..Self::default()
        }
    }
}

impl<'r> From<&'r Scoped<Diagnostic>> for Remark<'r> {
    fn from(scoped: &'r Scoped<Diagnostic>) -> Self {
        Self { workspace: scoped.scope.label(), ..Self::from(&scoped.entry) }
    }
}

/// A remark, with all that it stands for.
struct Folded<'r> {
    first: Remark<'r>,
    workspaces: IndexSet<&'r str>,
    places: IndexSet<String>,
    /// The objects of which the same is true.
    others: Vec<&'r Address>,
}

impl Page {
    /// Adds a list of remarks, unless it is empty.
    pub(super) fn remarks<'r>(
        &mut self,
        title: impl Into<String>,
        tone: Tone,
        remarks: impl IntoIterator<Item = impl Into<Remark<'r>>>,
    ) {
        let (items, omitted) = self.folded(remarks, tone);
        self.add(Section::of_items(title, tone, items, omitted));
    }

    /// What is worth knowing and needs nobody goes with the verdict.
    pub(super) fn note<'r>(&mut self, notes: impl IntoIterator<Item = impl Into<Remark<'r>>>) {
        let (items, omitted) = self.folded(notes, Tone::Note);
        self.notes = Section::of_items("Notes", Tone::Note, items, omitted);
    }

    fn folded<'r>(
        &self,
        remarks: impl IntoIterator<Item = impl Into<Remark<'r>>>,
        tone: Tone,
    ) -> (Vec<Item>, usize) {
        let distinct = without_copies(remarks.into_iter().map(Into::into));
        let folded = if self.is_full() { distinct } else { without_look_alikes(distinct) };
        let (shown, omitted) = self.cut_list(folded);
        (with_shared_help(shown, tone == Tone::Bad && !self.is_full()), omitted)
    }
}

fn without_copies<'r>(remarks: impl Iterator<Item = Remark<'r>>) -> Vec<Folded<'r>> {
    let mut distinct = IndexMap::new();
    for remark in remarks {
        let (workspace, location) = (remark.workspace, remark.location);
        let words = (remark.message.clone(), remark.paste.clone(), remark.help.clone());
        let folded = distinct.entry((words, remark.address)).or_insert_with(|| Folded {
            first: remark,
            workspaces: IndexSet::new(),
            places: IndexSet::new(),
            others: Vec::new(),
        });
        folded.workspaces.extend(workspace);
        folded.places.extend(location.map(ToString::to_string));
    }
    distinct.into_values().collect()
}

/// Remarks that differ only in the object that they are about become the first of them.
fn without_look_alikes(remarks: Vec<Folded<'_>>) -> Vec<Folded<'_>> {
    let mut groups: IndexMap<_, Vec<Folded<'_>>> = IndexMap::new();
    for (position, folded) in remarks.into_iter().enumerate() {
        let Remark { address, message, paste, help, .. } = &folded.first;
        let likeness = address.map(|address| {
            let gists = [message, help.as_ref().unwrap_or(message)].map(|text| gist(text, address));
            let scope =
                (Vec::from_iter(folded.workspaces.clone()), Vec::from_iter(folded.places.clone()));
            (gists, paste.clone(), scope)
        });
        groups.entry(likeness.ok_or(position)).or_default().push(folded);
    }
    for group in groups.values_mut().filter(|group| group.len() >= FEWEST_FOLDED) {
        group[0].others = group.split_off(1).iter().filter_map(|own| own.first.address).collect();
    }
    groups.into_values().flatten().collect()
}

/// A text without keys, and without the names of the object's modules and resource.
fn gist(text: &str, address: &Address) -> String {
    let mut gist = String::with_capacity(text.len());
    let (mut characters, mut in_key, mut in_quotes) = (text.chars(), false, false);
    while let Some(character) = characters.next() {
        match character {
            '\\' if in_quotes => drop(characters.next()),
            '"' if in_key => in_quotes = !in_quotes,
            '[' if !in_quotes => in_key = true,
            ']' if in_key && !in_quotes => in_key = false,
            _ if in_key => {}
            _ => gist.push(character),
        }
    }
    let modules = address.module().iter().map(|step| format!("{}.", step.name));
    let names = modules.chain([address.resource().name.to_string()]);
    names.fold(gist, |gist, name| gist.replace(&name, ""))
}

/// Remarks with the same help stand together, and only the last of them keeps it. If it `may_cut`, a
/// few places in the code stand for many that need the same.
fn with_shared_help(remarks: Vec<Folded<'_>>, may_cut: bool) -> Vec<Item> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for (position, mut folded) in remarks.into_iter().enumerate() {
        groups.entry(folded.first.help.take().ok_or(position)).or_default().push(folded);
    }
    for (help, group) in &mut groups {
        let (Ok(help), count @ 1..) = (help, group.len()) else { continue };
        if may_cut && count > FEW && group.iter().all(|own| !own.places.is_empty()) {
            group.truncate(FEWEST_FOLDED);
        }
        let shown = group.len();
        let lead = match count - shown {
            0 if shown == 1 => String::new(),
            0 => format!("for each of these {shown}: "),
            more => format!("for each of these {shown}, and {more} more that --full lists: "),
        };
        group[shown - 1].first.help = Some(format!("{lead}{help}"));
    }
    groups.into_values().flatten().map(Folded::into_item).collect()
}

impl Folded<'_> {
    fn into_item(self) -> Item {
        let mut below = Vec::new();
        if !self.places.is_empty() {
            below.push(format!("at {}", listed(&self.places)));
        }
        below.extend(self.first.help);
        if !self.others.is_empty() {
            let mut names = tallied(&self.others);
            let unnamed = names.split_off(names.len().min(FEW)).len();
            names.extend((unnamed > 0).then(|| format!("and {unnamed} other resources")));
            below.push(format!("likewise: {}", names.join(", ")));
        }
        let line = in_environments(self.workspaces, self.first.message);
        Item { line, paste: self.first.paste, below }
    }
}
