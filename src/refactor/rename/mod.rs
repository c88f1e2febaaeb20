//! `mv` of a variable, a local, an output or a provider alias. No object moves, but the name is
//! also spelled where no reference shows it: in callers, variable files, tests and Terragrunt.

mod output;
mod provider;
mod sites;
mod test_files;
#[cfg(test)]
mod tests;
mod variable;

use std::path::Path as FilePath;

use self::sites::Sites;
use super::{Baseline, Refactoring, Refusal, SourceChange, target};
use crate::address::Path;
use crate::diagnostic::{Code, Diagnostic, Reason, counted};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::semantic::{Definition, Module, ProviderName};
use crate::syntax::make::is_identifier;

#[derive(Debug)]
pub(crate) struct Request {
    /// Those that lead to the module.
    calls: Path,
    from: Definition,
    to: Definition,
}

impl Request {
    /// `None` if neither names a variable, a local, an output or a provider alias.
    pub(crate) fn new(from: &str, to: &str) -> Option<Result<Self>> {
        let ((calls, old), (new_calls, new)) = match (parse(from), parse(to)) {
            (None, None) => return None,
            (Some(from), Some(to)) => (from, to),
            _ => return Some(Err(mismatch(from, to))),
        };
        let is_a_rename = calls == new_calls && with_name(&old, name_of(&new)) == new;
        let request = Self { calls, from: old, to: new };
        Some(is_a_rename.then_some(request).ok_or_else(|| mismatch(from, to)))
    }
}

fn mismatch(from: &str, to: &str) -> Error {
    Error::new(format!("`{from}` cannot become `{to}`"))
        .next("change only the last word, to a plain name, as in `tfmoved mv var.size var.nodes`")
}

/// Such as `module.db.var.size`.
fn parse(text: &str) -> Option<(Path, Definition)> {
    let words: Vec<_> = text.trim().split('.').collect();
    let depth = words.chunks_exact(2).take_while(|pair| pair[0] == "module").count();
    let (calls, own) = words.split_at(2 * depth);
    let definition = match *own {
        ["var", name] => Definition::Variable(name.into()),
        ["local", name] => Definition::Local(name.into()),
        ["output", name] => Definition::Output(name.into()),
        ["provider", provider, alias] => {
            let (local_name, alias) = (provider.into(), Some(alias.into()));
            Definition::Provider(ProviderName { local_name, alias })
        }
        _ => return None,
    };
    let calls = if calls.is_empty() { Path::default() } else { calls.join(".").parse().ok()? };
    is_identifier(name_of(&definition)).then_some((calls, definition))
}

/// The word that a rename changes.
fn name_of(definition: &Definition) -> &str {
    match definition {
        Definition::Variable(name) | Definition::Local(name) | Definition::Output(name) => name,
        Definition::Provider(provider) => provider.alias.as_deref().unwrap_or_default(),
        Definition::Block(name) => &name.label,
    }
}

fn with_name(definition: &Definition, name: &str) -> Definition {
    match definition {
        Definition::Variable(_) => Definition::Variable(name.into()),
        Definition::Local(_) => Definition::Local(name.into()),
        Definition::Output(_) => Definition::Output(name.into()),
        Definition::Provider(provider) => {
            Definition::Provider(ProviderName { alias: Some(name.into()), ..provider.clone() })
        }
        Definition::Block(_) => definition.clone(),
    }
}

impl Refactoring for Request {
    fn change(&self, project: &Project, _: &[Baseline<'_>]) -> Result<SourceChange, Refusal> {
        let module = target::module(project.config(), &self.calls)?;
        let rename = Rename { project, dir: &module.dir, from: &self.from, to: &self.to };
        self.check(rename, module)?;
        let mut change = SourceChange::default();
        if self.from == self.to {
            return Ok(change);
        }
        let mut sites = Sites::new(name_of(&self.from), name_of(&self.to));
        for own in rename.readings() {
            sites.add_declarations(own, &self.from);
            let usages = own.usages(&self.from).into_iter();
            usages.filter(|it| !it.file.is_test()).try_for_each(|it| sites.add_usage(&it))?;
        }
        test_files::add(rename, &mut sites)?;
        match &self.from {
            Definition::Variable(_) => variable::add(rename, &mut sites, &mut change)?,
            Definition::Output(_) => output::add(rename, &mut sites, &mut change)?,
            Definition::Provider(name) => provider::add(rename, name, &mut sites),
            Definition::Local(_) | Definition::Block(_) => {}
        }
        let renamed = change.addresses.renamed.entry(module.dir.clone()).or_default();
        renamed.push((self.from.clone(), rename.new_name().into()));
        let places = counted(sites.into_edits(&mut change)?, "place");
        change.done.push(format!(
            "{} is now {}, in {places}",
            self.spell(&self.from),
            self.spell(&self.to)
        ));
        if !matches!(self.from, Definition::Local(_)) && rename.roots().is_empty() {
            let message = "this changes the module's interface, so a caller outside this repository has to follow";
            change.notes.push(Diagnostic::new(Code::InterfaceChanged, message));
        }
        Ok(change)
    }
}

impl Request {
    fn spell(&self, definition: &Definition) -> String {
        let calls = if self.calls.is_empty() { String::new() } else { format!("{}.", self.calls) };
        let kind = if matches!(definition, Definition::Provider(_)) { "provider." } else { "" };
        format!("{calls}{kind}{definition}")
    }

    fn check(&self, rename: Rename<'_>, module: &Module) -> Result<(), Refusal> {
        if !sites::is_declared(module, &self.from) {
            let message = format!("the configuration has no {}", self.spell(&self.from));
            return Err(Diagnostic::refusal(Reason::NotFound, message).into());
        }
        let is_taken = |own: &Module| {
            sites::is_declared(own, &self.to) || own.query_definitions().contains(&self.to)
        };
        if self.from != self.to && rename.readings().any(is_taken) {
            let message = format!("{} exists already", self.spell(&self.to));
            return Err(Diagnostic::refusal(Reason::NameTaken, message).help(OTHER_NAME).into());
        }
        Ok(())
    }
}

const OTHER_NAME: &str = "choose another name";

/// A new name for something of the module in `dir`.
#[derive(Clone, Copy)]
struct Rename<'p> {
    project: &'p Project,
    dir: &'p FilePath,
    from: &'p Definition,
    to: &'p Definition,
}

impl<'p> Rename<'p> {
    fn old_name(self) -> &'p str {
        name_of(self.from)
    }

    fn new_name(self) -> &'p str {
        name_of(self.to)
    }

    /// The module as each engine reads it, and with the files of each Terragrunt unit.
    fn readings(self) -> impl Iterator<Item = &'p Module> {
        let modules = self.project.views().iter().map(|view| &view.config.module);
        modules.filter(move |module| module.dir == self.dir)
    }

    /// Those whose root module it is.
    fn roots(self) -> Vec<&'p crate::project::Root> {
        self.project.roots().iter().filter(|root| root.view.config.module.dir == self.dir).collect()
    }
}
