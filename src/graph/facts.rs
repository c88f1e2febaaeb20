//! The values of objects, each stored once, in a form that survives what providers do to them.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::ids::{FactId, KindId, ObjectId};
use super::{Graph, Object, Side};
use crate::semantic::eval::PLACEHOLDER;
use crate::values::conventions::SHORTEST_PART;
use crate::values::text::{self, Folded};
use crate::values::{IgnoreRules, PathId, Paths, Role, Scalar, digest};

/// What sort of value a fact is, which limits what it can show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    /// A size, an amount or a switch.
    Amount,
    Text,
    /// An IP address or range.
    Network,
    /// The fixed text around the references in a string.
    Template,
    /// That a value is a reference, or is computed from one, with no text of its own.
    Reference,
}

/// How a value shows in the id of the old object that has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum InId {
    No,
    Part,
    /// The id or ARN ends in it, which makes it the object's name.
    End,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Fact {
    pub sort: Sort,
    pub in_id: InId,
    holders: [u32; 2],
}

impl Fact {
    /// How many objects of a side have it.
    pub(crate) fn holders(self, side: Side) -> usize {
        self.holders[side as usize] as usize
    }

    pub(crate) fn is_on_both_sides(self) -> bool {
        !self.holders.contains(&0)
    }
}

/// A fact of one object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Held {
    pub path: PathId,
    pub fact: FactId,
}

/// The paths of a new object that say nothing about the old one. Both lists are sorted.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Mask {
    pub unknown: Vec<PathId>,
    /// Blocks that are not configured, which a provider may fill with defaults.
    pub defaulted: Vec<PathId>,
}

type FactKey<'p> = (KindId, PathId, Folded<'p>);

#[derive(Default)]
struct Holdings {
    /// Sorted.
    held: Vec<Held>,
    mask: usize,
    /// A digest of its values exactly as they are written, case and order included.
    spelling: u64,
}

/// New objects are added first: they say which old attributes are worth keeping, and in what form.
pub(super) struct Facts<'p> {
    table: IndexMap<FactKey<'p>, Fact, RandomState>,
    objects: Vec<Holdings>,
    masks: IndexSet<Mask, RandomState>,
    /// The short forms and hashes of new values. A form that fits several has no fact.
    other_forms: HashMap<FactKey<'p>, Option<FactId>>,
    hashed_paths: HashSet<(KindId, PathId)>,
    ignore: IgnoreRules<'p>,
}

impl<'p> Facts<'p> {
    pub(super) fn new(objects: usize, ignore: IgnoreRules<'p>) -> Self {
        Self {
            table: IndexMap::default(),
            objects: std::iter::repeat_with(Holdings::default).take(objects).collect(),
            masks: IndexSet::from_iter([Mask::default()]),
            other_forms: HashMap::default(),
            hashed_paths: HashSet::default(),
            ignore,
        }
    }

    pub(super) fn set_mask(&mut self, id: ObjectId, mask: Mask) {
        self.objects[id.position()].mask = self.masks.insert_full(mask).0;
    }

    pub(super) fn add(
        &mut self,
        id: ObjectId,
        object: &Object<'p>,
        mut scalars: Vec<Scalar<'p>>,
        paths: &Paths,
    ) {
        self.ignore.apply(object.address().type_name(), &mut scalars, paths);
        // Many providers store zero for "not set", so a zero proves nothing.
        scalars.retain(|scalar| !scalar.is_zero() || paths.is_in_trigger(scalar.path));
        let spelled = scalars.iter().fold(0, |sum, s| digest((sum, s.path, &s.text)));
        self.objects[id.position()].spelling = spelled;
        let mut held = Vec::with_capacity(scalars.len());
        for Scalar { path, text, .. } in scalars {
            let key = (object.kind, path, Folded(text));
            let known = self.table.get_index_of(&key).map(FactId::at);
            let fact = match object.side {
                Side::New => known.unwrap_or_else(|| self.insert_new(key, paths)),
                Side::Old => {
                    let known = known.or_else(|| self.other_form(&key));
                    let fact = known.unwrap_or_else(|| self.insert(key, paths));
                    self.note_id(fact, object, paths);
                    fact
                }
            };
            held.push(Held { path, fact });
        }
        self.hold(id, object.side, held);
    }

    /// `template` has a [`PLACEHOLDER`] for each reference. A computed value has none.
    pub(super) fn add_template(
        &mut self,
        id: ObjectId,
        object: &Object<'p>,
        path: PathId,
        template: Option<&str>,
    ) {
        let text = template.unwrap_or_default();
        let sort =
            if text.len() > PLACEHOLDER.len_utf8() { Sort::Template } else { Sort::Reference };
        let entry = self.table.entry((object.kind, path, Folded(text.to_owned().into())));
        let fact = FactId::at(entry.index());
        entry.or_insert(Fact { sort, in_id: InId::No, holders: [0; 2] });
        self.hold(id, object.side, vec![Held { path, fact }]);
    }

    fn hold(&mut self, id: ObjectId, side: Side, mut more: Vec<Held>) {
        let held = &mut self.objects[id.position()].held;
        more.sort_unstable();
        more.dedup();
        more.retain(|new| held.binary_search(new).is_err());
        for new in &more {
            self.table[new.fact.position()].holders[side as usize] += 1;
        }
        held.reserve_exact(more.len());
        held.append(&mut more);
        held.sort_unstable();
    }

    fn insert(&mut self, key: FactKey<'p>, paths: &Paths) -> FactId {
        let (role, text) = (paths.role(key.1), &*key.2.0);
        let sort = match role {
            _ if role != Role::Size && text::is_network(text) => Sort::Network,
            Role::Name | Role::Trigger | Role::Number => Sort::Text,
            _ if role == Role::Size || text::is_amount(text) => Sort::Amount,
            _ => Sort::Text,
        };
        FactId::at(self.table.insert_full(key, Fact { sort, in_id: InId::No, holders: [0; 2] }).0)
    }

    fn insert_new(&mut self, key: FactKey<'p>, paths: &Paths) -> FactId {
        let (kind, path) = (key.0, key.1);
        let short_forms: Vec<String> = text::short_forms(&key.2.0).map(str::to_owned).collect();
        let fact = self.insert(key, paths);
        for form in short_forms {
            self.add_form((kind, path, Folded(form.into())), fact);
        }
        fact
    }

    fn add_form(&mut self, form: FactKey<'p>, fact: FactId) {
        self.other_forms.entry(form).or_insert(Some(fact)).take_if(|known| *known != fact);
    }

    /// The new value that an old one is the long form, the short form or the hash of.
    fn other_form(&mut self, key @ &(kind, path, ref old): &FactKey<'p>) -> Option<FactId> {
        if text::is_hash(&old.0) && self.hashed_paths.insert((kind, path)) {
            let facts = self.table.iter().enumerate();
            let hashes: Vec<_> = facts
                .filter(|(_, (key, fact))| {
                    (key.0, key.1) == (kind, path) && fact.holders(Side::New) > 0
                })
                .flat_map(|(at, (key, _))| {
                    text::hashes(&key.2.0).map(|hash| (hash, FactId::at(at)))
                })
                .collect();
            for (hash, fact) in hashes {
                self.add_form((kind, path, Folded(hash.into())), fact);
            }
        }
        let shorter = text::short_forms(&old.0).filter_map(|form| {
            let (at, _, fact) = self.table.get_full(&(kind, path, Folded(form.into())))?;
            (fact.holders(Side::New) > 0).then(|| FactId::at(at))
        });
        shorter.last().or_else(|| *self.other_forms.get(key)?)
    }

    fn note_id(&mut self, fact: FactId, holder: &Object<'_>, paths: &Paths) {
        let Some(((_, path, Folded(value)), fact)) = self.table.get_index_mut(fact.position())
        else {
            return;
        };
        let may_be_part = fact.sort != Sort::Amount && value.len() >= SHORTEST_PART;
        if fact.holders(Side::Old) > 0 || !may_be_part || paths.is_label(*path) {
            return;
        }
        let [id, arn] =
            ["id", "arn"].map(|name| holder.change.before().get(name).scalar().unwrap_or_default());
        let ends = |whole: &str| {
            let head = whole.strip_suffix(&**value);
            head.is_some_and(|head| text::stands_apart(whole, head.len(), whole.len()))
        };
        if ends(id) || ends(arn) {
            fact.in_id = InId::End;
        } else if text::has_word(id, value) {
            fact.in_id = InId::Part;
        }
    }

    /// For each kind, the attributes that none of its new objects knows anything of.
    pub(super) fn computed(
        &self,
        objects: &[Object<'_>],
        paths: &Paths,
    ) -> HashSet<(KindId, PathId)> {
        let mut masks: HashMap<KindId, HashSet<usize>> = HashMap::default();
        for (object, holdings) in
            objects.iter().zip(&self.objects).filter(|(o, _)| o.side == Side::New)
        {
            masks.entry(object.kind).or_default().insert(holdings.mask);
        }
        let mut computed = HashSet::default();
        for (kind, masks) in masks {
            let unknown = |mask: &usize| &self.masks[*mask].unknown;
            let in_all = |path: &&PathId| masks.iter().all(|mask| unknown(mask).contains(path));
            let in_first = masks.iter().take(1).flat_map(unknown);
            computed.extend(in_first.filter(in_all).map(|&path| (kind, path)));
        }
        for ((kind, path, _), fact) in &self.table {
            if !matches!(fact.sort, Sort::Template | Sort::Reference) {
                computed.remove(&(*kind, paths.attribute(*path)));
            }
        }
        computed
    }

    pub(super) fn len(&self) -> usize {
        self.table.len()
    }

    pub(super) fn mask(&self, id: ObjectId) -> &Mask {
        &self.masks[self.objects[id.position()].mask]
    }
}

impl Graph<'_> {
    /// Sorted by path.
    pub(crate) fn held(&self, id: ObjectId) -> &[Held] {
        &self.facts.objects[id.position()].held
    }

    pub(crate) fn fact(&self, fact: FactId) -> Fact {
        self.facts.table[fact.position()]
    }

    /// It may be a secret.
    pub(crate) fn text(&self, fact: FactId) -> &str {
        self.facts.table.get_index(fact.position()).map_or("", |((.., text), _)| &text.0)
    }

    pub(crate) fn mask(&self, id: ObjectId) -> &Mask {
        self.facts.mask(id)
    }

    /// Equal for objects whose values are written exactly alike.
    pub(crate) fn spelling(&self, id: ObjectId) -> u64 {
        self.facts.objects[id.position()].spelling
    }
}
