//! The configuration that a plan describes.

use std::sync::Arc;

use super::{Config, Module};
use crate::plan::{Outline, Plan};
use crate::syntax::File;

impl Config {
    /// It has the blocks and what their arguments refer to, but no locals and no `lifecycle`.
    pub(crate) fn of_plan(plan: &Plan) -> Self {
        Self::of_outline(plan.outline())
    }

    fn of_outline(Outline { blocks, children }: Outline) -> Self {
        let children =
            children.into_iter().map(|(name, child)| (name, Arc::new(Self::of_outline(child))));
        Self::new(Module::new("".into(), vec![File::synthetic(blocks)]), children.collect())
    }
}
