//! `path.module` and a local `source` mean another folder in another module.

use std::path::Path;

use super::Boundary;
use crate::diagnostic::{Diagnostic, Reason};
use crate::edit::Edit;
use crate::project::Caller;
use crate::refactor::Refusal;
use crate::semantic::{Declaration, Definition, Module, Usage, reads_a_file, source_dir};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, Fragment, TemplatePart};
use crate::syntax::{File, display_path};

/// The way from one folder to another, as a `source` spells it.
pub(crate) fn source(from: &Path, to: &Path) -> Option<String> {
    let way = display_path(&pathdiff::diff_paths(to, from)?);
    Some(match way.as_str() {
        ".." => "../".to_owned(),
        _ if way.starts_with("../") => way,
        _ => format!("./{way}"),
    })
}

/// The `source` of a call that moves to another module, if it has to change.
pub(crate) fn rebased<'c>(
    call: Declaration<'c>,
    from: &Module,
    to: &Module,
) -> Option<(&'c File, Edit)> {
    let source = source(&to.dir, &source_dir(&from.dir, call.local_source()?))?;
    let (file, attribute) = call.body.attribute("source")?;
    Some((file, Edit::new(attribute.value.span.clone(), make::string(&source).text())))
}

fn way(from: &Module, to: &Module) -> String {
    let way = source(&from.dir, &to.dir).unwrap_or_default();
    way.trim_start_matches("./").trim_end_matches('/').to_owned()
}

/// The folder of `there`, for code in `here`. It is the same folder, but another string.
pub(crate) fn folder(here: &Module, there: &Module) -> Fragment {
    let rest = format!("/{}", way(here, there));
    make::template([TemplatePart::Value(&make::name("path.module")), TemplatePart::Text(&rest)])
}

/// Whether a path is only used to open files, so that its spelling does not matter.
fn is_only_opened(module: &Module, usage: &Usage<'_>, depth: usize) -> bool {
    // Locals can refer to each other in a circle.
    const MAX_DEPTH: usize = 8;
    let opens = |(around, part): (&Expr, &Expr)| match &around.form {
        Form::Call(function, arguments)
            if arguments.first().is_some_and(|a| a.span == part.span) =>
        {
            reads_a_file(function) || function == "abspath"
        }
        _ => false,
    };
    let through_local = || {
        let usages = module.usages(&Definition::Local(usage.attribute.name.as_str().into()));
        usages.iter().all(|usage| is_only_opened(module, usage, depth + 1))
    };
    // What a provisioner says is not stored.
    usage.enclosing().any(opens)
        || usage.nested.first().is_some_and(|block| block.keyword == "provisioner")
        || usage.runs_on_destroy()
        || (usage.top.keyword == "locals" && depth < MAX_DEPTH && through_local())
}

impl Boundary<'_> {
    /// What the inner module's `path.module` was, for code that is now in the outer one.
    ///
    /// The engine says `app` where `"${path.module}/app"` gives `./app`, and `modules/b` where
    /// `"${path.module}/../b"` gives `modules/a/../b`. A provider may store either.
    pub(crate) fn inner_folder(&self, usage: &Usage<'_>) -> Result<Fragment, Refusal> {
        let (outer, inner) = (&self.outer.module, &self.inner.module);
        let callers = self.project.callers(&outer.dir);
        let is_called = callers.iter().any(|caller| matches!(caller, Caller::Call { .. }));
        let is_below = !way(outer, inner).starts_with("..");
        if is_only_opened(inner, usage, 0) || (is_below && !self.calls.is_empty()) {
            Ok(folder(outer, inner))
        } else if !is_called {
            Ok(make::string(&way(outer, inner)))
        } else if is_below {
            Ok(make::call("trimprefix", [&folder(outer, inner), &make::string("./")]))
        } else {
            let message = "this path would be spelled differently, and a provider may store it";
            let location = usage.file.locate(usage.reference.span());
            let help = "pass the folder to the module in a variable first";
            Err(Diagnostic::refusal(Reason::NoEquivalent, message).at(location).help(help).into())
        }
    }
}
