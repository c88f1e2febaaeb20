//! A split is right if each object is as it was, in one root or the other.

use foldhash::HashSet;

use crate::diagnostic::{Code, Diagnostic, listed};
use crate::matcher::Options;
use crate::moves::Move;
use crate::plan::{Action, Change, OutputChange, Plan};
use crate::run::refactoring::effect;
use crate::run::workspaces::Workspace;
use crate::semantic::Module;
use crate::verifier::{self, Edits, IfEmpty, OtherRoot, Policy, Surroundings};

pub(super) fn pending(workspace: &Workspace, plan: &Plan) -> Option<Diagnostic> {
    let is_pending =
        |it: &&Change| it.action != Action::Keep || it.importing || *it.origin() != it.address;
    let pending: Vec<_> = plan
        .changes
        .iter()
        .filter(|it| it.address.is_managed())
        .filter(is_pending)
        .map(|it| &it.address)
        .collect();
    (!pending.is_empty() || plan.is_partial()).then(|| {
        let message = format!("{} has changes pending, to {}", workspace.title(), listed(pending));
        Diagnostic::new(Code::Pending, message).help("apply them, then run this again")
    })
}

/// Until that is applied, the root may read a state that does not exist.
pub(super) fn unapplied_removal(workspace: &Workspace, root: &Module) -> Option<Diagnostic> {
    let mut gone =
        root.blocks("removed").filter_map(|(_, block)| block.body.value("from")?.as_path());
    let state = workspace.state.as_ref()?;
    let pending =
        gone.find(|from| state.live().any(|it| from.covers(&it.address.path().without_keys())))?;
    let message =
        format!("{} has not applied the `removed` block for {pending}", workspace.title());
    Some(Diagnostic::new(Code::Pending, message).help("apply what is pending, then run this again"))
}

fn finding(root: &str, change: &Change, effect: &str) -> Diagnostic {
    let message = format!("after the split, in {root}, {} {effect}", change.address);
    Diagnostic::new(Code::NotProved, message).about(&change.address)
}

/// The old root forgets what leaves, and does nothing else.
pub(super) fn departure(
    root: &str,
    [before, after]: [&Plan; 2],
    moves: &[Move],
) -> Vec<Diagnostic> {
    let leaving: HashSet<_> = moves.iter().map(|pair| &pair.from).collect();
    let is_meant = |change: &Change| {
        change.action
            == if leaving.contains(&change.address) { Action::Forget } else { Action::Keep }
    };
    let objects = after
        .live()
        .filter(|change| !is_meant(change))
        .map(|it| finding(root, it, &effect(it, &Edits::of(after))));
    objects.chain(outputs(root, before, after)).collect()
}

/// The other root has each object, and wants for it what the old code did. An import may leave an
/// argument out, so its plan can have an update that only restores it.
pub(super) fn arrival(
    root: &str,
    [old, after]: [&Plan; 2],
    before: Option<&Plan>,
    moves: &[Move],
) -> Vec<Diagnostic> {
    let leaving: HashSet<_> = moves.iter().map(|pair| &pair.to).collect();
    let differs = |change: &Change| {
        let was = old.change(change.address.path()).filter(|_| leaving.contains(&change.address));
        match (change.action, was) {
            (Action::Keep, _) => None,
            (Action::Update, Some(was)) => {
                let mut names: Vec<_> = change.before().differing_members(change.after()).collect();
                names.retain(|name| {
                    !change.after_unknown().get(name).marks_anything()
                        && !was.after().get(name).same_as(change.after().get(name))
                });
                (!names.is_empty()).then(|| {
                    finding(
                        root,
                        change,
                        &format!(
                            "would get another {}, as if a variable or a provider differed there",
                            listed(names)
                        ),
                    )
                })
            }
            _ => Some(finding(root, change, &effect(change, &Edits::of(after)))),
        }
    };
    let missing = moves.iter().filter(|pair| after.change(pair.to.path()).is_none()).map(|pair| {
        Diagnostic::new(
            Code::NotProved,
            format!("after the split, {root} would not have {}", pair.to),
        )
        .about(&pair.to)
    });
    let outputs = before.into_iter().flat_map(|before| outputs(root, before, after));
    after.live().filter_map(differs).chain(missing).chain(outputs).collect()
}

/// What `verify --also` is going to say of the two plans.
pub(super) fn verdict([old, new]: [&Plan; 2], dir: &str) -> Vec<Diagnostic> {
    let other_roots = &[OtherRoot { dir, plan: new }];
    let around = Surroundings { other_roots, if_empty: IfEmpty::Pass, ..Surroundings::default() };
    verifier::judge(old, &Options::default(), around, &Policy::default()).findings
}

/// Those that a root keeps have to keep their values.
fn outputs(root: &str, before: &Plan, after: &Plan) -> Vec<Diagnostic> {
    let differs = |was: &&OutputChange| {
        let is =
            after.outputs.iter().find(|own| own.name == was.name && own.action != Action::Delete);
        is.is_some_and(|is| {
            !is.after_unknown().marks_anything() && !is.after().same_as(was.after())
        })
    };
    let changed = before.outputs.iter().filter(differs);
    changed
        .map(|was| {
            Diagnostic::new(
                Code::NotProved,
                format!("after the split, output.{} would change in {root}", was.name),
            )
        })
        .collect()
}
