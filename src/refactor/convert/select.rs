//! Which blocks convert: those asked for, and those that follow them by index.

use foldhash::HashSet;

use crate::address::{Kind, Path};
use crate::diagnostic::{Code, Diagnostic, listed};
use crate::error::{Error, Result};
use crate::semantic::count::{Count, Listed, Source};
use crate::semantic::{Config, Declaration, Module};

/// The blocks of one module that convert over one list, and so get the same keys.
pub(crate) struct Group<'c> {
    pub number: usize,
    pub module: &'c Module,
    pub members: Vec<(Declaration<'c>, Listed<'c>)>,
}

impl<'c> Group<'c> {
    pub(super) fn list(&self) -> Source<'c> {
        self.members[0].1.list
    }

    pub(super) fn refuse(&self, reason: &str) -> Diagnostic {
        let (first, _) = self.members[0];
        let names = listed(self.members.iter().map(|(block, _)| block.name));
        refusal(first, &format!("{names} cannot be converted: {reason}"))
    }
}

fn refusal(block: Declaration<'_>, message: &str) -> Diagnostic {
    let span = block.repetition().map_or(&block.block.span, |count| &count.span);
    Diagnostic::new(Code::Refused, message).at(block.file.locate(span.clone()))
}

#[derive(Default)]
pub(crate) struct Selection<'c> {
    pub groups: Vec<Group<'c>>,
    pub refusals: Vec<Diagnostic>,
}

/// With no `wanted` blocks, every resource and module call that is counted over a list.
pub(crate) fn select<'c>(config: &'c Config, wanted: &[Path]) -> Result<Selection<'c>> {
    let is_local = |calls: &[crate::address::Step]| {
        (1..=calls.len()).all(|end| {
            config.declaration(&calls[..end]).is_some_and(|call| call.local_source().is_some())
        })
    };
    let mut selection = Selection::default();
    let mut asked = HashSet::default();
    for path in wanted {
        let calls = &path[..path.len().saturating_sub(1)];
        let (Some(block), Some(inside)) = (config.declaration(path), config.descend(calls)) else {
            return Err(Error::new(format!("the configuration has no {path}")).next(
                "name a resource or module call, such as aws_instance.web; \
                 `tfmoved lint` lists those to convert",
            ));
        };
        let reason = match inside.module.count_of(block) {
            _ if !is_local(calls) => {
                "it is inside a module from elsewhere, which is not yours to edit"
            }
            None if block.for_each().is_some() => continue,
            None => "it has no count",
            Some(Count::Switch(_)) => "its count is a 0-or-1 switch, which is a good use of count",
            Some(Count::Other) => {
                "its count is not the length of one list, so there is nothing to make keys from"
            }
            Some(Count::List(_)) => {
                asked.insert((&inside.module.dir, block.name));
                continue;
            }
        };
        selection.refusals.push(refusal(block, &format!("{path} is not converted: {reason}")));
    }

    let mut seen = HashSet::default();
    for (calls, module) in config.modules() {
        if is_local(&calls) && seen.insert(&module.dir) {
            let is_wanted = |block: Declaration<'_>| match wanted {
                [] => matches!(block.name.kind, Kind::Managed | Kind::Module),
                _ => asked.contains(&(&module.dir, block.name)),
            };
            for members in
                over_each_list(module).into_iter().map(|members| with_followers(members, is_wanted))
            {
                let number = selection.groups.len();
                selection.groups.extend((!members.is_empty()).then_some(Group {
                    number,
                    module,
                    members,
                }));
            }
        }
    }
    Ok(selection)
}

type Members<'c> = Vec<(Declaration<'c>, Listed<'c>)>;

fn over_each_list(module: &Module) -> Vec<Members<'_>> {
    let mut groups: Vec<Members<'_>> = Vec::new();
    for block in module.declarations() {
        if let Some(Count::List(listed)) = module.count_of(block) {
            match groups.iter_mut().find(|group| module.is_same_list(group[0].1.list, listed.list))
            {
                Some(group) => group.push((block, listed)),
                None => groups.push(vec![(block, listed)]),
            }
        }
    }
    groups
}

fn with_followers<'c>(
    mut rest: Members<'c>,
    is_wanted: impl Fn(Declaration<'_>) -> bool,
) -> Members<'c> {
    let mut chosen: Members<'c> = rest.extract_if(.., |(block, _)| is_wanted(*block)).collect();
    let mut next = 0;
    while let Some(&(leader, _)) = chosen.get(next) {
        let follows = |(block, listed): &mut (Declaration<'_>, Listed<'_>)| {
            listed.leader.as_ref() == Some(leader.name)
                || (block.uses_count_index() && block.refers_to(leader.name))
                // A data source has no object to move, and left behind it would need the index.
                || (block.name.kind == Kind::Data && leader.refers_to(block.name))
        };
        chosen.extend(rest.extract_if(.., follows));
        next += 1;
    }
    chosen
}
