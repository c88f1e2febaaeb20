//! Reduces each object's values to the leaves that the other side can be compared with.

use foldhash::{HashMap, HashSet};

use super::ids::ZerosId;
use super::{Id, Mask, MaskId, Object, ObjectKind, Side, Sides};
use crate::matcher::links;
use crate::matcher::long_forms::LongForms;
use crate::plan::Action;
use crate::semantic::eval::Evaluator;
use crate::values::{Leaf, PathId, Paths};

impl Sides<'_> {
    /// New objects come first: they say which old attributes are worth keeping.
    pub(super) fn flatten(&mut self, tracer: &Evaluator<'_>, has_doubtful_targets: bool) {
        let mut long_forms = LongForms::default();
        let mut unknown_by_mask = HashMap::default();
        for id in self.ids(Side::New).collect::<Vec<_>>() {
            let mask = self[id].change.after_unknown();
            let unknown =
                unknown_by_mask.entry(mask.id()).or_insert_with(|| self.flattener.marked(mask));
            let is_open = self.open_kinds.contains(&self[id].kind);
            let hidden = self.hidden_paths(id, tracer, has_doubtful_targets && is_open);
            let defaulted =
                if is_open { self.flatten_new(id, &hidden, &mut long_forms) } else { Vec::new() };
            let mut unknown = [unknown, &hidden[..]].concat();
            unknown.sort_unstable();
            self.objects[id.position()].mask =
                MaskId::at(self.masks.insert_full(Mask { unknown, defaulted }).0);
        }

        let computed = self.computed_attributes();
        let is_comparable = |kind, attribute| !computed.contains(&(kind, attribute));
        for side in [Side::New, Side::Old] {
            let open = self
                .objects
                .iter_mut()
                .filter(|o| o.side == side && self.open_kinds.contains(&o.kind));
            for object in open {
                let (kind, change) = (object.kind, object.change);
                if side == Side::Old {
                    let wanted = |path, _| is_comparable(kind, path);
                    let (mut leaves, scalars) =
                        self.flattener.leaves(change.before(), object.address(), wanted);
                    // Many providers store zero for "not set", so an old zero proves nothing.
                    leaves.retain(|leaf| !leaf.is_zero());
                    long_forms.align(&mut leaves, &scalars, |value| {
                        self.census.holders(kind, value, Side::New) > 0
                    });
                    object.leaves = leaves[..].into();
                } else if change.action != Action::Create {
                    let is_kept = |leaf: &&Leaf| {
                        is_comparable(kind, self.flattener.paths.attribute(leaf.path))
                    };
                    object.leaves = object.leaves.iter().filter(is_kept).copied().collect();
                }
                self.census.count(side, kind, &object.leaves);
            }
        }
    }

    /// Returns the sorted paths of the blocks that it leaves empty.
    fn flatten_new(
        &mut self,
        id: Id,
        hidden: &[PathId],
        long_forms: &mut LongForms,
    ) -> Vec<PathId> {
        let (change, mut defaulted) = (self[id].change, Vec::new());
        let (mut leaves, scalars) =
            self.flattener.leaves(change.after(), &change.address, |path, value| {
                defaulted.extend(
                    (matches!(value.shape(), crate::json::Shape::Array)
                        && value.items().len() == 0)
                        .then_some(path),
                );
                true
            });
        for scalar in &scalars {
            long_forms.note(scalar);
        }
        leaves.retain(|leaf| !self.paths().is_within(leaf.path, hidden));
        let zeros = leaves.extract_if(.., |leaf| leaf.is_zero()).map(|leaf| leaf.path).collect();
        let object = &mut self.objects[id.position()];
        object.zeros = ZerosId::at(self.zeros.insert_full(zeros).0);
        object.leaves = leaves[..].into();
        defaulted.sort_unstable();
        defaulted
    }

    /// For each kind, the attributes that none of its new objects knows before the apply.
    fn computed_attributes(&self) -> HashSet<(ObjectKind, PathId)> {
        let is_arriving = |o: &&Object<'_>| {
            o.side == Side::New && (o.unsettled || o.change.action == Action::Create)
        };
        let mut masks: HashMap<ObjectKind, HashSet<MaskId>> = HashMap::default();
        let mut partly_known = HashSet::default();
        for object in self.objects.iter().filter(is_arriving) {
            masks.entry(object.kind).or_default().insert(object.mask);
            partly_known.extend(
                object.leaves.iter().map(|leaf| (object.kind, self.paths().attribute(leaf.path))),
            );
        }
        let unknown = |mask: &MaskId| &self.masks[mask.position()].unknown;
        let in_all = masks.iter().flat_map(|(&kind, masks)| {
            let first = masks.iter().take(1).flat_map(unknown);
            first
                .filter(|path| masks.iter().all(|mask| unknown(mask).contains(path)))
                .map(move |&path| (kind, path))
        });
        in_all.filter(|attribute| !partly_known.contains(attribute)).collect()
    }

    /// Values of a new object that only mirror whichever object sits at some address for now.
    fn hidden_paths(
        &mut self,
        id: Id,
        tracer: &Evaluator<'_>,
        has_doubtful_targets: bool,
    ) -> Vec<PathId> {
        let Object { change, unsettled, .. } = self[id];
        let mut hidden = Vec::new();
        if unsettled {
            let declared = tracer.declaration(change.address.path());
            change.after().each_member(|name, _| {
                if !declared.map_or(!matches!(name, "id" | "arn"), |declared| declared.sets(name)) {
                    hidden.push(self.flattener.paths.child(Paths::ROOT, name));
                }
            });
        }
        if has_doubtful_targets {
            let sources = links::trace(change, tracer, &mut self.flattener.paths, &|_| true);
            hidden.extend(
                sources.iter().filter(|(_, s)| !s.objects.is_empty()).map(|(path, _)| path),
            );
        }
        hidden.sort_unstable();
        hidden
    }
}
