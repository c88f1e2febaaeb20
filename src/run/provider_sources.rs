//! A provider whose source has changed, as when it is forked or finds a new owner.
//!
//! An object that keeps its address just follows. Terraform takes a `moved` block for a move
//! between providers, though, and the old provider has to be installed as long as the state names it.

use indexmap::IndexSet;
use serde::Deserialize;

use crate::address::{Address, Kind, shell_word};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::Error;
use crate::semantic::Config;
use crate::state::State;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct SourceChange {
    /// As the state spells it.
    pub from: String,
    /// As the code spells it.
    pub to: String,
    /// The resource types of the state that have the old source.
    types: Vec<String>,
}

#[derive(Deserialize)]
struct Stored {
    resources: Vec<StoredResource>,
}

#[derive(Deserialize)]
struct StoredResource {
    #[serde(rename = "type")]
    type_name: String,
    #[serde(default)]
    provider: String,
}

impl SourceChange {
    /// The sources of the state that the code no longer uses, where one other serves their types.
    pub(crate) fn all(state: &State, config: &Config) -> Vec<Self> {
        let mut used = IndexSet::new();
        for (_, module) in config.modules() {
            for block in module.declarations().filter(|block| block.name.kind != Kind::Module) {
                used.insert((&*block.name.type_name, module.stated_source(&block.provider().0)));
            }
        }
        let stored = serde_json::from_str(state.json()).map(|it: Stored| it.resources);
        let stored = stored.unwrap_or_default();
        let source = |resource: &'_ StoredResource| {
            Some(resource.provider.split_once("provider[\"")?.1.split_once('"')?.0.to_owned())
        };
        let sources: IndexSet<String> = stored.iter().filter_map(source).collect();
        let change = |from: String| {
            let is_from = |to: &str| from == to || from.ends_with(&format!("/{to}"));
            let own = stored.iter().filter(|resource| source(resource).as_ref() == Some(&from));
            let types: Vec<_> = own.map(|resource| resource.type_name.clone()).collect();
            let serving = used.iter().filter(|(name, _)| types.iter().any(|own| own == name));
            let successors: IndexSet<_> = serving.map(|(_, to)| to).collect();
            let to = successors.first().filter(|_| successors.len() == 1)?;
            let is_kept = from.contains("/builtin/") || used.iter().any(|(_, to)| is_from(to));
            (!is_kept).then(|| Self { to: (*to).clone(), from, types })
        };
        sources.into_iter().filter_map(change).collect()
    }

    /// Gives the way out if the engine has failed to install a provider under its old source.
    pub(crate) fn explain(failure: Error, state: Option<&State>, config: &Config) -> Error {
        let (text, mut all) =
            (failure.to_string(), state.into_iter().flat_map(|it| Self::all(it, config)));
        let Some(change) = all.find(|change| text.contains(&change.from)) else { return failure };
        failure.next(format!(
            "the state still names the provider's old source; run the engine's `{}`, then this again",
            change.command()
        ))
    }

    pub(crate) fn concerns(&self, object: &Address) -> bool {
        self.types.iter().any(|own| own == object.type_name())
    }

    /// The words that follow the engine's name.
    fn command(&self) -> String {
        format!("state replace-provider {} {}", shell_word(&self.from), shell_word(&self.to))
    }

    /// Why no block can move an object.
    pub(crate) fn obstacle(&self, from: &Address, to: &Address) -> Diagnostic {
        let message = format!(
            "{from} is now {to}, but the engine refuses that block while the state names the \
             provider's old source"
        );
        let help = format!(
            "add --script moves.sh, or run the engine's `{}` and then this again",
            self.command()
        );
        Diagnostic::new(Code::ProviderSource, message).about(from).help(help)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::config;

    fn commands(stored: &str, stated: &str) -> Vec<String> {
        let resource = json!({"mode": "managed", "type": "db_user", "name": "a", "instances": [],
            "provider": format!("provider[\"{stored}\"].west")});
        let state = json!({"version": 4, "serial": 1, "resources": [resource]});
        let state = State::from_json(state.to_string().into_bytes()).unwrap();
        let code = format!(
            "terraform {{\nrequired_providers {{\ndb = {{ source = \"{stated}\" }}\n}}\n}}\n\
             resource \"db_user\" \"b\" {{}}\n"
        );
        SourceChange::all(&state, &config(&code)).iter().map(SourceChange::command).collect()
    }

    #[test]
    fn a_source_changes_with_its_owner_its_name_or_its_host() {
        for same in ["acme/db", "Acme/DB", "example.com/acme/db"] {
            assert!(commands("example.com/acme/db", same).is_empty(), "{same}");
        }
        for other in ["fork/db", "acme/database", "example.org/acme/db"] {
            let expected = format!("state replace-provider example.com/acme/db {other}");
            assert_eq!(commands("example.com/acme/db", other), [expected]);
        }
    }
}
