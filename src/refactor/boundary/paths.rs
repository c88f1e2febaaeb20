//! `path.module` and a local `source` mean another folder in another module.

use std::path::Path;

use super::Boundary;
use crate::address::Quoted;
use crate::edit::Edit;
use crate::semantic::{Declaration, Module, Usage, source_dir};
use crate::syntax::expr::Form;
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
    Some((file, Edit::new(attribute.value.span.clone(), Quoted(&source).to_string())))
}

/// The folder of `there`, for code in `here`. It is the same folder, but another string.
pub(crate) fn folder(here: &Module, there: &Module) -> String {
    let way = source(&here.dir, &there.dir).unwrap_or_default();
    let way = Quoted(way.trim_start_matches("./").trim_end_matches('/')).to_string();
    format!("\"${{path.module}}/{}", &way[1..])
}

/// A provisioner that runs at destruction may name no variable. What it says is not stored.
pub(crate) fn is_at_destruction(usage: &Usage<'_>) -> bool {
    let mut provisioners = usage.owner().body.blocks("provisioner");
    let is_inside = |keyword| usage.nested.first().is_some_and(|block| block.keyword == keyword);
    (is_inside("provisioner") || is_inside("connection"))
        && provisioners
            .any(|block| block.body.value("when").is_some_and(|w| w.root() == Some("destroy")))
}

impl Boundary<'_> {
    /// What the inner module's `path.module` was, for code that is now in the outer one.
    pub(crate) fn inner_folder(&self, usage: &Usage<'_>) -> String {
        let (outer, inner) = (&self.outer.module, &self.inner.module);
        let only_opens = |function: &str| {
            function.starts_with("file") || matches!(function, "templatefile" | "abspath")
        };
        let is_only_opened = usage.enclosing().any(|(around, part)| {
            matches!(&around.form, Form::Call(function, arguments)
                if only_opens(function) && arguments.first().is_some_and(|a| a.span == part.span))
        });
        // The engine says `app` where `${path.module}/app` gives `./app`, and a provider may store it.
        let is_spelled_alike = outer.dir != Path::new("") && inner.dir.starts_with(&outer.dir);
        if is_only_opened || is_spelled_alike || is_at_destruction(usage) {
            folder(outer, inner)
        } else {
            Quoted(&display_path(&inner.dir)).to_string()
        }
    }
}
