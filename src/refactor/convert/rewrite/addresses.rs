//! Places where only an address may stand, so that a key cannot be looked up.

use super::site::Site;
use super::{Edits, Obstacle, Rewritten};
use crate::address::{Key, Kind, Path, Step};
use crate::edit::Edit;
use crate::refactor::Baseline;
use crate::refactor::convert::decide::{Decision, Keyed};
use crate::refactor::convert::index::Overrun;
use crate::semantic::eval::{Evaluator, Inputs};
use crate::semantic::{Config, Role, Usage};
use crate::syntax::parse;

/// The entries of one `depends_on` or `replace_triggered_by`.
pub(super) fn in_lifecycle(site: &Site<'_>, usages: &[&Usage<'_>]) -> Rewritten<Vec<Edit>> {
    let mut edits = Vec::new();
    for usage in usages.iter().filter(|usage| usage.role != Role::Value) {
        let (Some(access), Some(index)) = (usage.reference.rest.first(), usage.reference.key())
        else {
            continue;
        };
        let obstacle =
            |block| Obstacle::new(block, usage, "only a fixed key or each.key may stand here");
        let Some((target, rest)) = site.target(usage.reference.expr) else {
            match site.own.filter(|_| site.has_own_index(index)) {
                Some(own) => return Err(obstacle(own.target.keyed)),
                None => continue,
            }
        };
        let key = match index.as_index() {
            // A dependency on one instance has always been one on the whole block.
            _ if usage.role == Role::DependsOn && rest.len() == 1 => Some(String::new()),
            Some(at) => everywhere(target.keyed, at).map(ToString::to_string),
            None => {
                let key = site.key_at(target, index, Overrun::Fails).ok();
                key.filter(|key| key == "each.key").map(|key| format!("[{key}]"))
            }
        };
        edits.push(Edit::new(access.span.clone(), key.ok_or_else(|| obstacle(target.keyed))?));
    }
    Ok(edits)
}

/// The key at an index, if it is the same wherever the module is used.
fn everywhere<'k>(block: &'k Keyed<'_>, index: u64) -> Option<&'k Key> {
    let index = usize::try_from(index).ok()?;
    let mut keys = block.today.iter().filter_map(|today| today.keys.get(index));
    keys.next().filter(|first| keys.all(|key| key == *first))
}

/// The targets of a module's `import` blocks and tests, which may reach into other modules.
pub(super) fn fixed<'a>(
    decisions: &[Decision<'_>],
    here: &Decision<'_>,
    usages: &[Usage<'a>],
    baselines: &[Baseline<'_>],
) -> Rewritten<Edits<'a>> {
    let config = here.module.config;
    let mut edits = Vec::new();
    for usage in
        usages.iter().filter(|usage| matches!(usage.role, Role::ImportTarget | Role::TestTarget))
    {
        let Some(path) = usage.reference.expr.as_path() else {
            computed(decisions, config, usage)?;
            continue;
        };
        let is_root = here.module.calls[0].is_empty();
        let inputs =
            baselines.first().filter(|_| is_root).map(|baseline| baseline.variables.clone());
        let for_test =
            Evaluator::new(config).with_inputs(test_inputs(inputs.unwrap_or_default(), usage));
        let step = |(depth, step): (usize, &Step)| {
            let index = step.key.as_ref().and_then(Key::index);
            let Some((keyed, index)) = converted(decisions, config, &path[..=depth]).zip(index)
            else {
                return Ok(step.clone());
            };
            let key = match usage.role {
                Role::TestTarget => key_in_test(&for_test, &path[..depth], keyed, index),
                _ => key_today(keyed, &Path::join(&path[..depth], &[step.with_key(None)]), index),
            };
            let reason = "this names one of its instances, whose key could not be worked out";
            Ok(step.with_key(Some(key.ok_or_else(|| Obstacle::new(keyed, usage, reason))?)))
        };
        let renamed = path.iter().enumerate().map(step).collect::<Rewritten<Path>>()?;
        if renamed != path {
            edits.push((
                usage.file,
                Edit::new(usage.reference.expr.span.clone(), renamed.to_string()),
            ));
        }
    }
    Ok(edits)
}

/// An address with a computed index is rewritten like a value, unless it is in another module.
fn computed(decisions: &[Decision<'_>], config: &Config, usage: &Usage<'_>) -> Rewritten<()> {
    let steps: Vec<Step> =
        usage.reference.steps().into_iter().map(|(name, _)| Step { name, key: None }).collect();
    let is_through_call = |end: usize| {
        end == 1
            && steps[0].name.kind == Kind::Module
            && usage.reference.key().is_some_and(|key| key.as_key().is_some())
    };
    let mut beyond = (1..=steps.len()).filter(|&end| end > 1 || is_through_call(end));
    match beyond.find_map(|end| converted(decisions, config, &steps[..end])) {
        Some(keyed) => Err(Obstacle::new(
            keyed,
            usage,
            "this reaches it from another module, by a computed index",
        )),
        None => Ok(()),
    }
}

/// The block behind the last step of an address, if it converts.
fn converted<'d, 'c>(
    decisions: &'d [Decision<'c>],
    config: &Config,
    path: &[Step],
) -> Option<&'d Keyed<'c>> {
    let (last, calls) = path.split_last()?;
    let dir = &config.descend(calls)?.module.dir;
    let decision = decisions.iter().find(|decision| decision.module.config.module.dir == *dir)?;
    decision.keyed.iter().find(|keyed| *keyed.counted.block.name == last.name)
}

/// Where workspaces differ, the proof fails and says so.
fn key_today(keyed: &Keyed<'_>, block: &Path, index: u64) -> Option<Key> {
    let today = keyed.today.iter().find(|today| today.block == *block)?;
    today.keys.get(usize::try_from(index).ok()?).cloned()
}

fn key_in_test(
    evaluator: &Evaluator<'_>,
    module: &[Step],
    keyed: &Keyed<'_>,
    index: u64,
) -> Option<Key> {
    let row = format!("{}[{index}]", keyed.rows.first(&(index + 1).to_string()));
    Some(Key::name(&evaluator.evaluate(&parse::expression(&keyed.key.of(&row))?, module).text()?))
}

/// A test has variables of its own: those of its file, and over them those of its run.
fn test_inputs(mut inputs: Inputs, usage: &Usage<'_>) -> Inputs {
    let blocks = usage.file.body.blocks("variables").chain(usage.top.body.blocks("variables"));
    for variable in blocks.flat_map(|block| &block.body.attributes) {
        inputs.add_expression(&variable.name, &variable.value);
    }
    inputs
}
