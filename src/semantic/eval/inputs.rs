//! What comes from outside the code: the root module's variables, the workspace, and files.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::error::{Error, Result};
use crate::json::Json;
use crate::plan::Plan;
use crate::syntax::expr::Expr;
use crate::syntax::{File, FileKind};

/// The files that `file` and `templatefile` read.
pub(crate) trait Files {
    /// `path` is relative to the root module, or absolute. `None` if the file is not at hand.
    fn read(&self, path: &Path) -> Option<Vec<u8>>;
}

/// The values of the root module's variables. One that is added later wins.
#[derive(Debug, Clone, Default)]
pub(crate) struct Inputs {
    given: HashMap<String, Given>,
    others: Others,
    pub(super) workspace: Option<String>,
    /// Whether `path.module` and `path.root` are unknown, as in a module that is taken for a root.
    pub(super) hides_paths: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Given {
    /// Left as it is until it is read, since a value takes many times the memory.
    Json(Json),
    Expression(Expr),
    /// A string or an expression, whichever the variable's type asks for.
    Text(String),
    Unknown,
}

/// What the variables are that were given nothing.
#[derive(Debug, Clone, Copy, Default)]
enum Others {
    #[default]
    Defaults,
    Unknown,
}

impl Inputs {
    /// For a module as any caller may use it, so that defaults say nothing.
    pub(crate) fn unknown() -> Self {
        Self { others: Others::Unknown, ..Self::default() }
    }

    pub(crate) fn rename(&mut self, old: &str, new: &str) {
        let value = self.given.remove(old);
        self.given.extend(value.map(|value| (new.to_owned(), value)));
    }

    /// Adds a `*.tfvars` or `*.tfvars.json` file.
    pub(crate) fn add_file(&mut self, path: PathBuf, text: &str) -> Result<()> {
        if path.extension().is_some_and(|extension| extension == "json") {
            let values = Json::embedded_in(text.trim_start_matches(crate::text::BOM));
            let values = values.ok_or_else(|| {
                Error::new("cannot read the variables: this is not a JSON object")
                    .about(path.display())
                    .next("fix the syntax there")
            })?;
            values.node().each_member(|name, value| self.add_json(name, values.part(value)));
        } else {
            for attribute in
                File::parse_as(FileKind::Variables, path, text.to_owned())?.body.attributes
            {
                self.given.insert(attribute.name, Given::Expression(attribute.value));
            }
        }
        Ok(())
    }

    /// Adds what `-var` or a `TF_VAR_` environment variable holds.
    pub(crate) fn add_text(&mut self, name: &str, text: &str) {
        self.given.insert(name.to_owned(), Given::Text(text.to_owned()));
    }

    /// Adds what a `variables` block of a test gives.
    pub(crate) fn add_expression(&mut self, name: &str, value: &Expr) {
        self.given.insert(name.to_owned(), Given::Expression(value.clone()));
    }

    /// The variables that a plan was made with.
    pub(crate) fn of_plan(plan: &Plan) -> Self {
        let mut inputs = Self::default();
        for (name, given) in plan.variables.node().members() {
            inputs.add_json(name, plan.variables.part(given.get("value")));
        }
        inputs
    }

    pub(crate) fn add_json(&mut self, name: &str, value: Json) {
        self.given.insert(name.to_owned(), Given::Json(value));
    }

    /// Adds a variable that was set, though it is not known to what.
    pub(crate) fn add_unknown(&mut self, name: &str) {
        self.given.insert(name.to_owned(), Given::Unknown);
    }

    /// Adds the variables of `later`.
    pub(crate) fn extend(&mut self, later: Self) {
        self.given.extend(later.given);
    }

    /// Adds those variables of `earlier` that have no value yet.
    pub(crate) fn add_missing(&mut self, earlier: Self) {
        let later = std::mem::replace(&mut self.given, earlier.given);
        self.given.extend(later);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    /// The variables that were given something.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.given.keys().map(String::as_str)
    }

    pub(crate) fn hide_paths(&mut self) {
        self.hides_paths = true;
    }

    pub(crate) fn set_workspace(&mut self, name: &str) {
        self.workspace = Some(name.to_owned());
    }

    /// `None` if the default applies.
    pub(super) fn get(&self, name: &str) -> Option<&Given> {
        match self.others {
            Others::Defaults => self.given.get(name),
            Others::Unknown => self.given.get(name).or(Some(&Given::Unknown)),
        }
    }
}
