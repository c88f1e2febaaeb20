//! A list that has grown or shrunk may have done so at its front. Objects that hold nothing of their
//! item, such as passwords, then keep their indexes and change their owners with no sign in the plan.

use foldhash::{HashMap, HashSet};

use crate::address::{Address, Path};
use crate::graph::Origins;
use crate::plan::{Action, Plan};
use crate::semantic::{Config, Count, Subject};

/// The blocks that gain or lose an instance, in their module instances.
pub(crate) fn resized_blocks(plan: &Plan) -> HashSet<Path> {
    let resized = plan.live().filter(|it| matches!(it.action, Action::Create | Action::Delete));
    resized.filter_map(|it| it.origin().repeated_block()).collect()
}

/// The first object of each such list that only the old code could vouch for, and why that does not.
pub(super) fn unchecked(plan: &Plan, config: &Config, origins: &Origins) -> Vec<(Address, String)> {
    let is_nameless = |block: &Path| {
        let module = &config.descend(block.split_last()?.1)?.module;
        let declared = config.declaration(block)?;
        let is_over_a_list = !Count::of(module, declared)?.core().measured().is_empty();
        let reads_item =
            declared.usages().iter().any(|it| it.reference.subject == Subject::CountIndex);
        Some(is_over_a_list && !reads_item)
    };
    let doubted = |block: Path| {
        let doubt = origins.doubt(&block).filter(|_| is_nameless(&block) == Some(true))?;
        Some((block, doubt))
    };
    let mut doubts: HashMap<_, _> = resized_blocks(plan).into_iter().filter_map(doubted).collect();
    let staying = plan.live().filter(|it| it.is_kept() && it.previous.is_none());
    let first = |at: &Address| Some((at.clone(), doubts.remove(&at.repeated_block()?)?.to_owned()));
    staying.map(|it| &it.address).filter_map(first).collect()
}
