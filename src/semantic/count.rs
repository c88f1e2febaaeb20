//! What a `count` is used for: a list, a switch, or a plain number.

use super::{Declaration, Module};
use crate::syntax::File;
use crate::syntax::expr::{Access, Expr, Form};

/// An expression and the file that it stands in.
pub(crate) type Source<'m> = (&'m File, &'m Expr);

#[derive(Debug, Clone)]
pub(crate) enum Count<'m> {
    List(Listed<'m>),
    /// One instance if all the guards hold, else none.
    Switch(Vec<Guard<'m>>),
    Other,
}

/// One instance for each item of a list if all the guards hold, else none.
#[derive(Debug, Clone)]
pub(crate) struct Listed<'m> {
    pub list: Source<'m>,
    pub guards: Vec<Guard<'m>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Guard<'m> {
    pub condition: Source<'m>,
    /// The value of the condition for which there are instances.
    pub holds: bool,
}

impl Module {
    /// `None` for a block with no `count`.
    pub(crate) fn count_of<'m>(&'m self, block: Declaration<'m>) -> Option<Count<'m>> {
        // Counts that take each other's length in a circle are the engine's to report.
        const MAX_HOPS: usize = 64;
        Some(self.classify(counted(block)?, MAX_HOPS))
    }

    fn classify<'m>(&'m self, (file, count): Source<'m>, hops: usize) -> Count<'m> {
        let Some(hops) = hops.checked_sub(1) else { return Count::Other };
        let (file, count) = self.resolve(file, count);
        if let Some([list]) = count.call("length") {
            return self.length_of((file, list), hops);
        }
        let Form::Conditional(parts) = &count.form else { return Count::Other };
        let [condition, then, otherwise] = &**parts;
        let (inner, holds) = match (then.as_index(), otherwise.as_index()) {
            (_, Some(0)) => (then, true),
            (Some(0), _) => (otherwise, false),
            _ => return Count::Other,
        };
        let mut count = if inner.as_index() == Some(1) {
            Count::Switch(Vec::new())
        } else {
            self.classify((file, inner), hops)
        };
        if let Count::Switch(guards) | Count::List(Listed { guards, .. }) = &mut count {
            guards.insert(0, Guard { condition: (file, condition), holds });
        }
        count
    }

    fn length_of<'m>(&'m self, list: Source<'m>, hops: usize) -> Count<'m> {
        let covers_all = |rest: &[Access]| {
            rest.is_empty() || Access::split_splat(rest).is_some_and(|(_, after)| after.is_empty())
        };
        let named =
            self.resolve(list.0, list.1).1.declared_name().filter(|(_, rest)| covers_all(rest));
        let Some(leader) = named.and_then(|(name, _)| self.declaration(&name)) else {
            return Count::List(Listed { list, guards: Vec::new() });
        };
        counted(leader).map_or(Count::Other, |count| self.classify(count, hops))
    }
}

fn counted(block: Declaration<'_>) -> Option<Source<'_>> {
    block.body.attribute("count").map(|(file, count)| (file, &count.value))
}
