//! A module call seen from both sides, and what has to change in code that crosses it.

pub(super) mod addresses;
mod conversion;
mod definitions;
mod excerpts;
pub(super) mod literal;
pub(super) mod names;
pub(super) mod paths;
pub(super) mod providers;
mod requirements;
pub(super) mod substitution;

use std::ops::Range;
use std::sync::Arc;

pub(super) use self::definitions::NewDefinitions;
pub(super) use self::excerpts::Excerpts;
pub(super) use self::requirements::Requirements;
use super::{Refusal, target};
use crate::address::{Kind, Name, Path, Step};
use crate::diagnostic::{Diagnostic, Reason};
use crate::project::{Caller, Project};
use crate::semantic::eval::Type;
use crate::semantic::{Config, Declaration, Marked, Unsupported, Usage, type_of};
use crate::syntax::{Attribute, File};

#[derive(Clone)]
pub(super) struct Boundary<'c> {
    pub project: &'c Project,
    /// The calls that lead to the outer module.
    pub calls: Path,
    /// The module that has the call.
    pub outer: &'c Config,
    /// The module that is called. It has no files if it is new.
    pub inner: &'c Config,
    pub name: Arc<Name>,
    /// `None` if the call is still to be written.
    pub call: Option<Declaration<'c>>,
}

impl<'c> Boundary<'c> {
    /// The call at the end of a path, whose module is the user's to edit.
    pub(super) fn find(
        project: &'c Project,
        path: &[Step],
    ) -> Result<(Self, Declaration<'c>), Refusal> {
        let config = project.config();
        let call = target::find(config, path)?.block;
        let no_call = || {
            Diagnostic::refusal(Reason::BadRequest, format!("{} is not a module call", call.name))
                .help("name one, such as module.network")
        };
        if call.name.kind != Kind::Module {
            return Err(no_call().into());
        }
        target::module(config, path)?;
        let calls = Path::from(&path[..path.len() - 1]);
        let (outer, inner) =
            config.descend(&calls).zip(config.descend(path)).ok_or_else(no_call)?;
        if let Some((file, block)) = call.body.layers().nth(1) {
            let message = format!("an override file changes {}", call.name);
            let reason = Diagnostic::refusal(Reason::Overridden, message)
                .at(file.locate(block.span.clone()));
            return Err(reason.help("merge the override into the call first").into());
        }
        native_only(call.file, &call.block.span, &call.name.to_string())?;
        let unsupported = outer.unsupported_in(call).or_else(|| inner.module.unsupported().next());
        check_supported(unsupported, &format!("no code can cross {}", call.name))?;
        Ok((Self { project, calls, outer, inner, name: call.name.clone(), call: Some(call) }, call))
    }

    /// What the call says, by the name of a variable or of a meta-argument.
    pub(super) fn argument(&self, name: &str) -> Option<(&'c File, &'c Attribute)> {
        self.call?.body.attribute(name)
    }

    /// The entries of the call's `depends_on`.
    pub(super) fn dependencies(&self) -> Vec<String> {
        let Some((file, list)) = self.argument("depends_on") else { return Vec::new() };
        list.value.children().iter().map(|entry| file.source(&entry.span).to_owned()).collect()
    }

    /// Whether a variable has exactly the value of its argument, whatever uses it.
    pub(super) fn passes_unchanged(&self, name: &str) -> bool {
        let Some((variable, (_, given))) =
            self.inner.module.variable(name).zip(self.argument(name))
        else {
            return false;
        };
        let is_kept = |ty: Type| ty.preserves(&type_of(self.outer, Some(&self.name), &given.value));
        let is_marked = || self.outer.marked(&[], None, &given.value) == Marked::Wholly;
        variable.declared_type().is_none_or(is_kept)
            && (variable.is_nullable() || !self.outer.may_be_null(&[], &given.value))
            && (!variable.is_on("sensitive") || is_marked())
            && variable.is_on("ephemeral") == self.outer.is_ephemeral(&given.value)
    }

    /// The way from the outer module to the inner one.
    pub(super) fn path(&self) -> Path {
        path_of(&self.name)
    }

    /// The address of a block of the inner module, as the outer one spells it.
    pub(super) fn inside(&self, name: &Arc<Name>) -> Path {
        Path::join(&self.path(), &path_of(name))
    }

    /// Whatever else runs the inner module, anywhere in the repository.
    pub(super) fn other_callers(&self) -> Vec<Caller<'c>> {
        let mut callers = self.project.callers(&self.inner.module.dir);
        callers.retain(|caller| {
            !matches!(caller, Caller::Call { module, call }
                if *call.name == self.name && module.dir == self.outer.module.dir)
        });
        callers
    }

    /// A refusal that points at the call.
    pub(super) fn refusal(&self, reason: Reason, message: String) -> Diagnostic {
        let location = self.call.map(|call| call.file.locate(call.block.span.clone()));
        Diagnostic::refusal(reason, message).at(location)
    }
}

pub(super) fn path_of(name: &Arc<Name>) -> Path {
    vec![Step { name: name.clone(), key: None }].into()
}

/// Whether objects stand behind a block, which a `depends_on` on its module waits for.
pub(super) fn holds_objects(name: &Name) -> bool {
    matches!(name.kind, Kind::Managed | Kind::Module)
}

/// References in JSON can follow a block, but blocks are only written in the native syntax.
pub(super) fn native_only(file: &File, span: &Range<usize>, what: &str) -> Result<(), Refusal> {
    if !file.is_json() {
        return Ok(());
    }
    let reason = Diagnostic::refusal(Reason::WrittenInJson, format!("{what} is written in JSON"));
    let help = "write it in a .tf file first, or change the program that makes it";
    Err(reason.at(file.locate(span.clone())).help(help).into())
}

pub(super) fn check_supported(
    found: Option<Unsupported<'_>>,
    outcome: &str,
) -> Result<(), Refusal> {
    found.map_or(Ok(()), |found| Err(found.refusal(outcome).into()))
}

/// In a block that the model does not know in full, a reference may mean something else.
pub(super) fn check_known(usage: &Usage<'_>) -> Result<(), Refusal> {
    let Some(found) = usage.unsupported() else { return Ok(()) };
    let name = usage.file.source(&usage.reference.span());
    Err(found.refusal(&format!("a reference to {name} cannot be changed")).into())
}

/// A call that moves has to be given another `source`, if that is a relative path.
pub(super) fn check_fixed_source(block: Declaration<'_>) -> Result<(), Refusal> {
    let mut settings =
        ["source", "version"].into_iter().filter_map(|name| block.body.attribute(name));
    let computed =
        settings.find(|(_, own)| block.name.kind == Kind::Module && own.value.as_text().is_none());
    let Some((file, setting)) = computed else { return Ok(()) };
    let message = format!(
        "the {} of {} is computed, and may differ in another module",
        setting.name, block.name
    );
    Err(Diagnostic::refusal(Reason::NoEquivalent, message)
        .at(file.locate(setting.span.clone()))
        .into())
}
