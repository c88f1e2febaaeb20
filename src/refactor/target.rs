//! The block that an address on the command line means.

use super::Refusal;
use crate::address::{Name, Path, Step};
use crate::diagnostic::{Diagnostic, Reason};
use crate::project::{OutsideUsage, Project};
use crate::semantic::{Config, Declaration, Definition, Module, Role, Usage};

/// A block that is the user's to edit. It stands for itself in every call of its module.
#[derive(Debug, Clone, Copy)]
pub(super) struct Target<'c> {
    pub module: &'c Module,
    pub block: Declaration<'c>,
}

/// A key on the last step is the caller's to judge.
pub(super) fn find<'c>(config: &'c Config, path: &[Step]) -> Result<Target<'c>, Refusal> {
    let Some((last, calls)) = path.split_last() else {
        return Err(Diagnostic::refusal(Reason::BadRequest, "the address is empty").into());
    };
    let module = module(config, calls)?;
    match module.declaration(&last.name) {
        Some(block) => Ok(Target { module, block }),
        None => Err(unknown(module, calls, &last.name)),
    }
}

/// The module that a path of calls leads to, if each of them is local.
pub(super) fn module<'c>(config: &'c Config, calls: &[Step]) -> Result<&'c Module, Refusal> {
    let Some(last) = calls.last() else { return Ok(&config.module) };
    let call = find(config, calls)?.block;
    let path = Path::from(calls);
    let reason = match config.descend(calls) {
        _ if last.key.is_some() => Diagnostic::refusal(
            Reason::BadRequest,
            format!("the instances of {} share their code", path.without_keys()),
        )
        .help("leave the key out, and the change is made for all of them"),
        _ if call.local_source().is_none() => Diagnostic::refusal(
            Reason::NotEditable,
            format!("{path} is a module from elsewhere, and not yours to edit"),
        )
        .help("make the change where it is kept, then run `tfmoved generate` here"),
        Some(inside) => return Ok(&inside.module),
        None => {
            Diagnostic::refusal(Reason::NotEditable, format!("the files of {path} cannot be read"))
                .help("check its source; `terraform validate` may say more")
        }
    };
    Err(reason.at(call.file.locate(call.block.span.clone())).into())
}

/// Refuses an address for a new block of `module` if something there has its name.
pub(super) fn check_free(project: &Project, module: &Module, path: &Path) -> Result<(), Refusal> {
    let Some(Step { name, .. }) = path.last() else { return Ok(()) };
    let is_removal = |usage: &Usage<'_>| usage.role == Role::Removed;
    let own = module.usages(&Definition::Block(name.clone())).into_iter();
    let outside =
        project.usages_from_outside(&module.dir, name).into_iter().map(|found| found.usage);
    let (message, location) = if let Some(block) = module.declaration(name) {
        (format!("{path} exists already"), block.file.locate(block.block.span.clone()))
    } else if let Some(usage) = own.chain(outside).find(is_removal) {
        let location = usage.file.locate(usage.reference.span());
        (format!("{path} is not free: a removed block names it"), location)
    } else {
        return Ok(());
    };
    Err(Diagnostic::refusal(Reason::NameTaken, message)
        .at(location)
        .help("choose another name")
        .into())
}

fn unknown(module: &Module, calls: &[Step], name: &Name) -> Refusal {
    let spelled = name.to_string();
    let prefix = if calls.is_empty() { String::new() } else { format!("{}.", Path::from(calls)) };
    let known = module.declarations().map(|block| block.name.to_string());
    let nearest = known.map(|known| (strsim::damerau_levenshtein(&known, &spelled), known)).min();
    let help = match nearest.filter(|(distance, _)| *distance <= name.label.len().div_ceil(3)) {
        Some((_, known)) => format!("did you mean {prefix}{known}?"),
        None => "name a resource, data source or module call, such as aws_instance.web".into(),
    };
    Diagnostic::refusal(Reason::NotFound, format!("the configuration has no {prefix}{name}"))
        .help(help)
        .into()
}

impl<'c> Target<'c> {
    /// Wherever the block is named, in its own module or from another. `moved` blocks are left
    /// out: they tell of the past, and a new block goes on from where they end.
    pub(super) fn references(self, project: &'c Project) -> Vec<OutsideUsage<'c>> {
        let own = self.module.usages(&Definition::Block(self.block.name.clone()));
        let own = own.into_iter().map(|usage| OutsideUsage {
            step: 0,
            label_span: usage.reference.label_span(),
            usage,
        });
        let own = own.filter(|found| found.usage.role != Role::Moved);
        own.chain(self.references_from_outside(project)).collect()
    }

    pub(super) fn references_from_outside(self, project: &'c Project) -> Vec<OutsideUsage<'c>> {
        let mut found = project.usages_from_outside(&self.module.dir, self.block.name);
        found.retain(|found| found.usage.role != Role::Moved);
        found
    }
}
