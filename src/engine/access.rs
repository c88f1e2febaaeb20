//! Which state a call is about, and the flags that the user's shell holds for the engine.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// How the engine gets at one state. The default is the one that the user's own commands reach.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct StateAccess {
    /// `None` leaves the choice to the engine.
    pub workspace: Option<String>,
    /// `None` for the one that the folder is initialised with.
    pub backend: Option<Backend>,
    /// `-var=` and `-var-file=` flags, of which the last counts most.
    pub variables: Vec<OsString>,
    /// What the user's shell adds to `init`, as far as it is meant for this state.
    pub init_flags: Vec<String>,
    /// For the engine's process.
    pub env: BTreeMap<String, String>,
    /// The name of the environment, for progress, if a run has several.
    pub label: Option<String>,
    /// What plans read in place of the backend's state.
    pub copy: Option<StateCopy>,
}

/// A state in a private file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct StateCopy {
    pub file: PathBuf,
    /// Takes the place of `.terraform`, unless that has the local backend already.
    pub data_dir: Option<PathBuf>,
}

/// A backend chosen with `-backend-config`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Backend {
    /// A file, or `KEY=VALUE`.
    pub config: OsString,
    /// Takes the place of `.terraform`, which stays with the user's own backend.
    pub data_dir: PathBuf,
}

/// The variables whose words the engine adds to a plan, in its order: the last counts most.
pub(crate) const PLAN_FLAG_VARIABLES: [&str; 2] = ["TF_CLI_ARGS_plan", "TF_CLI_ARGS"];

/// The user's flags for `init`, each as one word, without those that would let it write a state.
pub(crate) fn inherited_init_flags() -> Vec<String> {
    let (mut words, mut flags) = (inherited_flags("TF_CLI_ARGS_init").into_iter(), Vec::new());
    while let Some(word) = words.next() {
        match split_flag(&word) {
            Some(("force-copy" | "migrate-state", _)) => {}
            Some(("backend-config", None)) => {
                flags.extend(words.next().map(|config| format!("{word}={config}")));
            }
            _ => flags.push(word),
        }
    }
    flags
}

/// The file or the setting that a `-backend-config` flag gives.
pub(crate) fn backend_config(flag: &str) -> Option<&str> {
    split_flag(flag).filter(|(name, _)| *name == "backend-config")?.1
}

/// The words of a variable such as `TF_CLI_ARGS`.
pub(crate) fn inherited_flags(variable: &str) -> Vec<String> {
    let text = env::var(variable).unwrap_or_default();
    shlex::split(&text).unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect())
}

/// The name of a flag, and its value if the same word has one.
pub(crate) fn split_flag(word: &str) -> Option<(&str, Option<&str>)> {
    let flag = word.strip_prefix('-')?.trim_start_matches('-');
    Some(flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value))))
}

/// The flags that set variables, each as one word, and all other words.
pub(crate) fn split_variables(
    words: impl IntoIterator<Item = OsString>,
) -> (Vec<OsString>, Vec<OsString>) {
    let (mut words, mut variables, mut others) = (words.into_iter(), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        match split_flag(&word.to_string_lossy()) {
            Some(("var" | "var-file", Some(_))) => variables.push(word),
            Some((name @ ("var" | "var-file"), None)) => {
                variables.push(flag(name, words.next().unwrap_or_default()));
            }
            _ => others.push(word),
        }
    }
    (variables, others)
}

/// `-NAME=VALUE`.
pub(crate) fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut word = OsString::from(format!("-{name}="));
    word.push(value);
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_found_in_every_spelling() {
        let words = ["-var", "a=1", "--var-file=x", "-parallelism=2", "-var-file", "y", "-vary"];
        let (variables, others) = split_variables(words.map(OsString::from));
        assert_eq!(variables, ["-var=a=1", "--var-file=x", "-var-file=y"]);
        assert_eq!(others, ["-parallelism=2", "-vary"]);
    }
}
