//! Says what a release would lose, and which block would keep it.

use super::successors::Successors;
use super::symbol::is_callers;
use super::{Loss, LossCause};
use crate::address::{Path, Step};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::lint::address::{repetition_of, with_fitting_keys};
use crate::semantic::{Config, Declaration};
use crate::syntax::display_path;
use crate::values::digest;

pub(super) struct Advisor<'a> {
    pub earlier: &'a Config,
    pub current: &'a Config,
    pub base: &'a str,
    pub successors: &'a Successors,
}

impl Advisor<'_> {
    /// One finding for the losses at one block. Its addresses are relative to that block's module.
    pub(super) fn finding(&self, losses: &[Loss]) -> Option<Diagnostic> {
        let first = losses.first()?;
        if self.is_by_inputs(first) {
            return Some(self.finding_at_call(first));
        }
        let (calls, step) = (&first.at.path()[..first.step], &first.at.path()[first.step]);
        let inside = self.current.descend(calls)?;
        let (name, base) = (&step.name, self.base);
        let mut steps: Vec<&Step> = losses.iter().map(|loss| &loss.at.path()[loss.step]).collect();
        steps.dedup();
        let (declared, instance) =
            (inside.module.declaration(name), Path::from(vec![step.clone()]));

        let (what, fix) = match (first.cause, declared) {
            (LossCause::Undeclared, _) | (_, None) => {
                (format!("{name} is gone"), self.fix_for_gone(first, &steps))
            }
            (LossCause::OtherRepetition, Some(block)) => {
                (format!("{name} now {}", repetition_of(block)), fix_for_keys(inside, &steps, step))
            }
            (LossCause::OtherKeys, Some(_)) => {
                (format!("{name} has other keys now"), fix_for_keys(inside, &steps, step))
            }
            (LossCause::Occupied, Some(_)) => (
                format!(
                    "{name} has objects already, and {} cannot move there",
                    first.from.path().without_keys()
                ),
                "give the block that moves another name".into(),
            ),
            (LossCause::CallersKey, Some(_)) => (
                format!("{instance} is there only for callers whose inputs make that key"),
                "spell the key out in the module, or make this a major release".into(),
            ),
            (LossCause::OtherItem, Some(_)) => (
                format!("{instance} stands for another item than its object did"),
                "add new items at the end of a list, and move each index to the key of its own item"
                    .into(),
            ),
            (LossCause::SwitchedOff, Some(_)) => (
                format!("{name} may now be switched off for some callers that had it"),
                "keep it on for the same inputs, or make this a major release".into(),
            ),
        };
        let folder = Some(display_path(&inside.module.dir)).filter(|dir| !dir.is_empty());
        let place = folder.map(|dir| format!("in {dir}, ")).unwrap_or_default();
        let effect = match first.cause {
            LossCause::SwitchedOff | LossCause::CallersKey | LossCause::OtherItem => "can destroy",
            _ => "destroys",
        };
        let message = format!("{place}{what}, so upgrading from {base} {effect} what was there");
        let successor = || self.current.declaration(self.successors.of(first)?);
        let location = declared.or_else(successor).map(Declaration::locate_repetition);
        Some(Diagnostic::new(Code::AddressLost, message).at(location).help(fix))
    }

    fn fix_for_gone(&self, loss: &Loss, steps: &[&Step]) -> String {
        let name = &steps[0].name;
        let removed = format!(
            "add `removed {{ from = {name} }}`, with `destroy = true` or `false` in its lifecycle"
        );
        let inside = self.current.descend(&loss.at.path()[..loss.step]);
        let undecided =
            format!("if it was renamed, add a moved block from {name}; if not, {removed}");
        let Some((inside, successor)) = inside.zip(self.successors.of(loss)) else {
            return undecided;
        };
        let to = Path::from(&successor[loss.step..]);
        let keeps_keys = inside
            .declaration(&to)
            .is_some_and(|block| steps.iter().all(|step| block.accepts(step.key.as_ref())));
        if keeps_keys && self.successors.is_contested(successor) {
            // A target takes one source.
            return undecided;
        }
        let fix = if keeps_keys {
            add_block(name, &with_fitting_keys(inside, &to).with_key(None))
        } else {
            fix_for_keys_at(inside, steps, &to)
        };
        format!("if it became {to}, {fix}; if not, {removed}")
    }

    /// Whether a module's keys have changed though its code has not, and so by its caller's doing.
    fn is_by_inputs(&self, loss: &Loss) -> bool {
        let calls = &loss.at.path()[..loss.step];
        let texts = |version: &'_ Config| {
            version.descend(calls).map(|inside| {
                digest(inside.module.files.iter().map(|file| &file.text).collect::<Vec<_>>())
            })
        };
        matches!(loss.cause, LossCause::OtherKeys | LossCause::OtherItem)
            && !calls.is_empty()
            && texts(self.earlier) == texts(self.current)
    }

    fn finding_at_call(&self, loss: &Loss) -> Diagnostic {
        let (call, block) =
            (&loss.at.path()[..1], Path::from(&loss.at.path()[..=loss.step]).without_keys());
        let message = format!(
            "{} has inputs that give {block} other keys, so upgrading from {} destroys what was there",
            call[0].name, self.base
        );
        Diagnostic::new(Code::AddressLost, message)
            .at(self.current.declaration(call).map(Declaration::locate_repetition))
            .help("add a moved block for each instance that stays, or make this a major release")
    }
}

fn fix_for_keys(module: &Config, lost: &[&Step], block: &Step) -> String {
    fix_for_keys_at(module, lost, &Path::from(vec![block.with_key(None)]))
}

/// The blocks that take the `lost` instances to instances of `to`.
fn fix_for_keys_at(module: &Config, lost: &[&Step], to: &Path) -> String {
    if lost.iter().any(|step| step.key.as_ref().is_some_and(is_callers)) {
        return "its keys depend on each caller's inputs, so no block in the module can move them \
                all: make this a major release, and have callers run `tfmoved generate`"
            .into();
    }
    let addresses: Vec<Path> = lost.iter().map(|&step| vec![step.clone()].into()).collect();
    let target = with_fitting_keys(module, to);
    match &addresses[..] {
        [only] if *only == target => format!("keep {only}, or add a moved block from it"),
        [only] => add_block(only, &target),
        all => format!("{}, and likewise for {}", add_block(&all[0], &target), listed(&all[1..])),
    }
}

fn add_block(from: impl std::fmt::Display, to: &Path) -> String {
    format!("add a moved block with `from = {from}` and `to = {to}`")
}
