//! Says what a release would lose, and which block would keep it.

use foldhash::HashSet;

use super::instances::is_callers;
use super::{Loss, LossCause};
use crate::address::{Kind, Path, Step};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::lint::address::{repetition_of, with_fitting_keys};
use crate::semantic::{Config, Declaration};
use crate::syntax::display_path;

pub(super) struct Advisor<'a> {
    pub earlier: &'a Config,
    pub current: &'a Config,
    /// The blocks of the current version that some earlier address leads to.
    pub kept: &'a HashSet<Path>,
    pub base: &'a str,
    /// The first loss at each block.
    pub lost_blocks: &'a [&'a Loss],
}

impl Advisor<'_> {
    /// One finding for the losses at one block. Its addresses are relative to that block's module.
    pub(super) fn finding(&self, losses: &[Loss]) -> Option<Diagnostic> {
        let first = losses.first()?;
        let (calls, step) = (&first.at.path()[..first.step], &first.at.path()[first.step]);
        let inside = self.current.descend(calls)?;
        let (name, base) = (&step.name, self.base);
        let mut steps: Vec<&Step> = losses.iter().map(|loss| &loss.at.path()[loss.step]).collect();
        steps.dedup();
        let declared = inside.module.declaration(name);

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
        };
        let folder = Some(display_path(&inside.module.dir)).filter(|dir| !dir.is_empty());
        let place = folder.map(|dir| format!("in {dir}, ")).unwrap_or_default();
        let message = format!("{place}{what}, so upgrading from {base} destroys what was there");
        let successor = || self.current.declaration(&self.successor(first)?);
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
        let Some((inside, successor)) = inside.zip(self.successor(loss)) else { return undecided };
        let to = Path::from(&successor[loss.step..]);
        let keeps_keys = inside
            .declaration(&to)
            .is_some_and(|block| steps.iter().all(|step| block.accepts(step.key.as_ref())));
        let successors = self.lost_blocks.iter().filter_map(|other| self.successor(other));
        if keeps_keys && successors.filter(|other| *other == successor).count() > 1 {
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

    /// The new block of the same type that is most like the lost one, if one is most like it.
    fn successor(&self, loss: &Loss) -> Option<Path> {
        let calls = Path::from(&loss.at.path()[..loss.step]).without_keys();
        let depth = (loss.from.path().len() + loss.step).checked_sub(loss.at.path().len())?;
        let gone = self.earlier.declaration(loss.from.path().get(..=depth)?)?;
        let mut candidates = Vec::new();
        for (inner, module) in self.current.descend(&calls)?.modules() {
            for block in module.declarations().filter(|&block| is_same_type(block, gone)) {
                let step = Step { name: block.name.clone(), key: None };
                let path: Path = calls.iter().chain(&*inner).chain([&step]).cloned().collect();
                if !self.kept.contains(&path) && self.earlier.declaration(&path).is_none() {
                    candidates.push((likeness(block, gone), path));
                }
            }
        }
        candidates.sort();
        let (best, path) = candidates.pop()?;
        candidates.last().is_none_or(|(second, _)| *second < best).then_some(path)
    }
}

fn is_same_type(a: Declaration<'_>, b: Declaration<'_>) -> bool {
    let source = |call: Declaration<'_>| call.body.value("source")?.as_text().map(str::to_owned);
    (a.name.kind, &a.name.type_name) == (b.name.kind, &b.name.type_name)
        && (a.name.kind != Kind::Module || source(a) == source(b))
}

/// How many arguments are written alike, and then whether the names are.
fn likeness(a: Declaration<'_>, b: Declaration<'_>) -> (usize, bool) {
    let attributes = a.body.attributes().map(|(_, attribute)| attribute);
    let alike =
        attributes.filter(|own| b.body.value(&own.name).is_some_and(|v| v.same_as(&own.value)));
    (alike.count(), a.name == b.name)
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
