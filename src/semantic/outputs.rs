//! Where a module reads the outputs of one of its calls.

use std::ops::Range;

use super::{Declaration, Definition, Module, Usage};
use crate::syntax::expr::Access;

/// A usage of a module call, other than in an address.
#[derive(Debug, Clone)]
pub(crate) struct OutputRead<'m> {
    pub usage: Usage<'m>,
    /// The output, with the access that names it: `.id` in `module.a[0].id`. `None` if the usage
    /// takes the call or an instance whole, and so may read any output.
    pub output: Option<(&'m str, &'m Access)>,
}

impl OutputRead<'_> {
    pub(crate) fn name(&self) -> Option<&str> {
        self.output.map(|(name, _)| name)
    }

    /// From `module` to the end of the output's name, or of the call's.
    pub(crate) fn span(&self) -> Range<usize> {
        let call = self.usage.reference.span();
        call.start..self.output.map_or(call.end, |(_, access)| access.span.end)
    }
}

impl Module {
    /// Entries of `depends_on` are among them.
    pub(crate) fn output_reads<'m>(&'m self, call: Declaration<'_>) -> Vec<OutputRead<'m>> {
        let read = |usage: Usage<'m>| {
            let access = match usage.reference.rest {
                // A splat also works on a single instance, but takes a map for one element.
                [splat, rest @ ..] if splat.is_splat() && call.for_each().is_none() => {
                    let each = Access::split_splat(usage.reference.rest).map(|(each, _)| each);
                    each.unwrap_or(rest).first()
                }
                [first, ..] if first.is_splat() => None,
                rest => rest.get(usize::from(call.repetition().is_some())),
            };
            OutputRead { output: access.and_then(|by| Some((by.fixed_name()?, by))), usage }
        };
        let usages = self.usages(&Definition::Block(call.name.clone())).into_iter();
        usages.filter(|usage| !usage.role.is_address()).map(read).collect()
    }
}
