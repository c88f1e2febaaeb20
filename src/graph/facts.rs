//! The values of objects, each stored once, in a form that survives what providers do to them.

use std::borrow::Cow;
use std::ops::Range;
use std::ptr;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::ids::{FactId, KindId, ObjectId, narrow};
use super::{Graph, Object, Side};
use crate::semantic::eval::PLACEHOLDER;
use crate::values::conventions::SHORTEST_PART;
use crate::values::text::{self, FoldedText};
use crate::values::{AttributeRole, IgnoreRules, PathId, Paths, Scalar, digest};

/// Room that is set aside for each object. What stays unused costs no memory, while a list that
/// outgrows its room leaves a gap.
const USUAL_VALUES: usize = 24;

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

impl Sort {
    fn of(text: &str, role: AttributeRole) -> Self {
        match role {
            _ if role != AttributeRole::Size && text::is_network(text) => Self::Network,
            AttributeRole::Name | AttributeRole::Trigger | AttributeRole::Number => Self::Text,
            _ if role == AttributeRole::Size || text::is_amount(text) => Self::Amount,
            _ => Self::Text,
        }
    }
}

/// How a value shows in the id of its old object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum InId {
    No,
    Part,
    /// The id or ARN ends in the value, which is therefore the object's name.
    End,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Fact {
    pub sort: Sort,
    pub in_id: InId,
    holders: [u32; 2],
}

impl Fact {
    fn new(sort: Sort) -> Self {
        Self { sort, in_id: InId::No, holders: [0; 2] }
    }

    /// How many objects of a side have this value.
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

type FactKey<'p> = (KindId, PathId, FoldedText<'p>);

/// The value that was last seen at a path of a kind. The next object mostly has the very same.
#[derive(Clone, Copy)]
struct Latest<'p> {
    text: &'p str,
    fact: FactId,
    spelling: u64,
}

#[derive(Clone, Default)]
struct Holdings {
    /// A sorted run of [`Facts::held`].
    held: Range<u32>,
    mask: u32,
    /// A digest of the object's values exactly as they are written, case and order included.
    spelling: u64,
}

/// New objects are added first: they say which old attributes are worth keeping, and in what form.
pub(super) struct Facts<'p> {
    keys: IndexSet<FactKey<'p>, RandomState>,
    /// In the order of `keys`, and apart from them since they are read far more often.
    all: Vec<Fact>,
    latest: HashMap<(KindId, PathId), Latest<'p>>,
    objects: Vec<Holdings>,
    held: Vec<Held>,
    templates: Vec<(ObjectId, Held)>,
    masks: IndexSet<Mask, RandomState>,
    /// The short forms and hashes of new values. A form that fits several has no fact.
    other_forms: HashMap<FactKey<'p>, Option<FactId>>,
    hashed_paths: HashSet<(KindId, PathId)>,
    ignore: IgnoreRules<'p>,
}

impl<'p> Facts<'p> {
    pub(super) fn new(objects: usize, ignore: IgnoreRules<'p>) -> Self {
        Self {
            keys: IndexSet::with_capacity_and_hasher(objects, RandomState::default()),
            all: Vec::with_capacity(objects),
            latest: HashMap::default(),
            objects: vec![Holdings::default(); objects],
            held: Vec::with_capacity(USUAL_VALUES * objects),
            templates: Vec::new(),
            masks: IndexSet::from_iter([Mask::default()]),
            other_forms: HashMap::default(),
            hashed_paths: HashSet::default(),
            ignore,
        }
    }

    pub(super) fn set_mask(&mut self, id: ObjectId, mask: Mask) {
        self.objects[id.position()].mask = narrow(self.masks.insert_full(mask).0);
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
        let (mut held, mut spelled) = (Vec::with_capacity(scalars.len()), 0);
        for Scalar { path, text, .. } in scalars {
            let (fact, spelling) = self.recall(object, path, text, paths);
            if object.side == Side::Old {
                self.note_id(fact, object, paths);
            }
            spelled = digest((spelled, path, spelling));
            held.push(Held { path, fact });
        }
        self.objects[id.position()].spelling = spelled;
        self.hold(id, object.side, held);
    }

    /// The fact that a text is, and a digest of its exact spelling.
    fn recall(
        &mut self,
        &Object { kind, side, .. }: &Object<'_>,
        path: PathId,
        text: Cow<'p, str>,
        paths: &Paths,
    ) -> (FactId, u64) {
        // A plan stores equal texts once.
        let is_same = |latest: &&Latest<'_>| ptr::eq(latest.text, text.as_ref());
        if let Some(latest) = self.latest.get(&(kind, path)).filter(is_same) {
            return (latest.fact, latest.spelling);
        }
        let spelling = digest(&text);
        let borrowed = if let Cow::Borrowed(text) = text { Some(text) } else { None };
        let key = (kind, path, FoldedText(text));
        let fact = match side {
            Side::New => self.insert_new(key, paths),
            Side::Old => {
                let known = self.keys.get_index_of(&key).map(FactId::at);
                known.or_else(|| self.other_form(&key)).unwrap_or_else(|| self.insert(key, paths))
            }
        };
        self.latest.extend(borrowed.map(|text| ((kind, path), Latest { text, fact, spelling })));
        (fact, spelling)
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
        let (at, is_new) =
            self.keys.insert_full((object.kind, path, FoldedText(text.to_owned().into())));
        self.all.extend(is_new.then(|| Fact::new(sort)));
        self.templates.push((id, Held { path, fact: FactId::at(at) }));
    }

    /// Gives each object its templates, all at once, since that takes writing its run again.
    pub(super) fn hold_templates(&mut self, objects: &[Object<'_>]) {
        let mut templates = std::mem::take(&mut self.templates);
        templates.sort_unstable();
        for own in templates.chunk_by(|a, b| a.0 == b.0) {
            let id = own[0].0;
            self.hold(id, objects[id.position()].side, own.iter().map(|(_, held)| *held).collect());
        }
    }

    fn hold(&mut self, id: ObjectId, side: Side, mut more: Vec<Held>) {
        more.sort_unstable();
        more.dedup();
        more.retain(|new| self.held(id).binary_search(new).is_err());
        for new in &more {
            self.all[new.fact.position()].holders[side as usize] += 1;
        }
        more.extend_from_slice(self.held(id));
        more.sort_unstable();
        // Twins share a run.
        if !self.held.ends_with(&more) {
            self.held.extend_from_slice(&more);
        }
        let end = self.held.len();
        self.objects[id.position()].held = narrow(end - more.len())..narrow(end);
    }

    fn held(&self, id: ObjectId) -> &[Held] {
        let Range { start, end } = self.objects[id.position()].held;
        &self.held[start as usize..end as usize]
    }

    fn insert(&mut self, key: FactKey<'p>, paths: &Paths) -> FactId {
        let (at, is_new) = self.keys.insert_full(key);
        if is_new {
            let (_, path, FoldedText(text)) = &self.keys[at];
            self.all.push(Fact::new(Sort::of(text, paths.role(*path))));
        }
        FactId::at(at)
    }

    fn insert_new(&mut self, key: FactKey<'p>, paths: &Paths) -> FactId {
        let known = self.all.len();
        let fact = self.insert(key, paths);
        if let Some(&(kind, path, FoldedText(ref text))) = self.keys.get_index(known) {
            let short_forms: Vec<String> = text::short_forms(text).map(str::to_owned).collect();
            for form in short_forms {
                self.add_form((kind, path, FoldedText(form.into())), fact);
            }
        }
        fact
    }

    fn add_form(&mut self, form: FactKey<'p>, fact: FactId) {
        self.other_forms.entry(form).or_insert(Some(fact)).take_if(|known| *known != fact);
    }

    /// The new value of which an old value is the long form, the short form or the hash.
    fn other_form(&mut self, key @ &(kind, path, ref old): &FactKey<'p>) -> Option<FactId> {
        if text::is_hash(&old.0) && self.hashed_paths.insert((kind, path)) {
            let facts = self.keys.iter().zip(&self.all).enumerate();
            let hashes: Vec<_> = facts
                .filter(|(_, (key, fact))| {
                    (key.0, key.1) == (kind, path) && fact.holders(Side::New) > 0
                })
                .flat_map(|(at, (key, _))| {
                    text::hashes(&key.2.0).map(|hash| (hash, FactId::at(at)))
                })
                .collect();
            for (hash, fact) in hashes {
                self.add_form((kind, path, FoldedText(hash.into())), fact);
            }
        }
        let shorter = text::short_forms(&old.0).filter_map(|form| {
            let at = self.keys.get_index_of(&(kind, path, FoldedText(form.into())))?;
            (self.all[at].holders(Side::New) > 0).then(|| FactId::at(at))
        });
        shorter.last().or_else(|| *self.other_forms.get(key)?)
    }

    fn note_id(&mut self, fact: FactId, holder: &Object<'_>, paths: &Paths) {
        let (key, fact) = (&self.keys[fact.position()], &mut self.all[fact.position()]);
        if fact.holders(Side::Old) > 0 || fact.sort == Sort::Amount {
            return;
        }
        let (_, path, FoldedText(value)) = key;
        if value.len() < SHORTEST_PART || paths.is_label(*path) {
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
        let mut masks: HashMap<KindId, HashSet<u32>> = HashMap::default();
        for (object, holdings) in
            objects.iter().zip(&self.objects).filter(|(o, _)| o.side == Side::New)
        {
            masks.entry(object.kind).or_default().insert(holdings.mask);
        }
        let mut computed = HashSet::default();
        for (kind, masks) in masks {
            let unknown = |mask: &u32| &self.masks[*mask as usize].unknown;
            let in_all = |path: &&PathId| masks.iter().all(|mask| unknown(mask).contains(path));
            let in_first = masks.iter().take(1).flat_map(unknown);
            computed.extend(in_first.filter(in_all).map(|&path| (kind, path)));
        }
        for ((kind, path, _), fact) in self.keys.iter().zip(&self.all) {
            if !matches!(fact.sort, Sort::Template | Sort::Reference) {
                computed.remove(&(*kind, paths.attribute(*path)));
            }
        }
        computed
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn mask(&self, id: ObjectId) -> &Mask {
        &self.masks[self.objects[id.position()].mask as usize]
    }
}

impl Graph<'_> {
    /// Sorted by path.
    pub(crate) fn held(&self, id: ObjectId) -> &[Held] {
        self.facts.held(id)
    }

    pub(crate) fn fact(&self, fact: FactId) -> Fact {
        self.facts.all[fact.position()]
    }

    /// The text may be a secret.
    pub(crate) fn text(&self, fact: FactId) -> &str {
        &self.facts.keys[fact.position()].2.0
    }

    pub(crate) fn mask(&self, id: ObjectId) -> &Mask {
        self.facts.mask(id)
    }

    /// Equal for objects whose values are written exactly alike.
    pub(crate) fn spelling(&self, id: ObjectId) -> u64 {
        self.facts.objects[id.position()].spelling
    }
}
