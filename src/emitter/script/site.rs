//! One state that a script changes, and how the script reaches it.

use super::Shift;
use crate::address::shell_word;
use crate::state::State;

pub(crate) struct Site<'a> {
    /// The root module, relative to where the script starts.
    pub dir: String,
    pub workspace: &'a str,
    /// `None` for the one that the folder is initialised with.
    pub backend: Option<SiteBackend>,
    /// The `-var` and `-var-file` flags that may be written down.
    pub variables: Vec<String>,
    /// The names of the variables whose values may not.
    pub withheld: Vec<String>,
    /// `None` for a state that does not exist yet.
    pub state: Option<&'a State>,
    pub shifts: Vec<Shift>,
}

pub(crate) struct SiteBackend {
    /// Unique within the script.
    pub name: String,
    /// For `-backend-config`.
    pub config: String,
}

impl Site<'_> {
    /// A call of one of the script's functions that take a folder and a workspace. The variables
    /// follow `words`.
    pub(super) fn call(&self, function: &str, words: &str) -> String {
        let backend = self.backend.iter().map(|b| format!("on_backend {}", shell_word(&b.name)));
        let place =
            [function.into(), shell_word(&self.dir), shell_word(self.workspace), words.into()];
        let variables = self.variables.iter().map(|flag| shell_word(flag));
        backend.chain(place).chain(variables).collect::<Vec<_>>().join(" ")
    }

    /// The line that initialises its backend, if it has its own.
    pub(super) fn initialisation(&self) -> Option<String> {
        let config = shell_word(&format!("-backend-config={}", self.backend.as_ref()?.config));
        Some(self.call("run", &format!("init -input=false {config}")) + " >/dev/null")
    }

    /// The line that prints how to restore backup `number`, for a shell without our functions.
    pub(super) fn undoing(&self, engine: &str, number: usize) -> String {
        let start = format!(
            "  (cd {} && TF_WORKSPACE={}",
            shell_word(&self.dir),
            shell_word(self.workspace)
        );
        let data_dir = self.backend.iter().map(|backend| {
            format!(r#""TF_DATA_DIR=\"$backups/backend-"{}'"'"#, shell_word(&backend.name))
        });
        let push = [engine.into(), "state push -force".into()].into_iter();
        let push: Vec<String> =
            push.chain(self.variables.iter().map(|flag| shell_word(flag))).collect();
        let end = [shell_word(&push.join(" ")), format!(r#""\"$backups/{number}.tfstate\")""#)];
        let words: Vec<_> = [shell_word(&start)].into_iter().chain(data_dir).chain(end).collect();
        format!("say {}", words.join(" "))
    }
}
