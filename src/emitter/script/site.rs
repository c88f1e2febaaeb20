//! One state that a script changes, and how the script reaches it.

use std::collections::BTreeMap;

use super::Shift;
use crate::address::shell_word;

pub(crate) struct Site {
    /// The root module, relative to where the script starts.
    pub dir: String,
    pub workspace: String,
    /// `None` for the one that the folder is initialised with.
    pub backend: Option<SiteBackend>,
    /// The `-var` and `-var-file` flags that may be written down.
    pub variables: Vec<String>,
    /// The names of the variables whose values may not.
    pub withheld: Vec<String>,
    /// The words of the user's engine command there.
    pub engine: Vec<String>,
    /// The program that edits state files, which is never a wrapper.
    pub rehearser: String,
    /// Whether nothing is initialised there yet.
    pub needs_init: bool,
    /// What `tfmoved.toml` sets for the engine.
    pub env: BTreeMap<String, String>,
    /// Its lineage and serial. `None` for a state that does not exist yet.
    pub state: Option<(String, u64)>,
    /// Whether `state pull` decrypts the state, so that its output must not be kept.
    pub is_encrypted: bool,
    pub shifts: Vec<Shift>,
    /// The old and the new source of each provider that has changed it.
    pub sources: Vec<(String, String)>,
}

pub(crate) struct SiteBackend {
    /// Unique within the script.
    pub name: String,
    /// For `-backend-config`.
    pub config: String,
}

impl Site {
    /// A call of one of the script's functions that take a folder and a workspace. The variables
    /// follow `words`.
    pub(super) fn call(&self, function: &str, words: &str) -> String {
        let backend = self.backend.iter().map(|b| format!("on_backend {}", shell_word(&b.name)));
        let place =
            [function.into(), shell_word(&self.dir), shell_word(&self.workspace), words.into()];
        let variables = self.variables.iter().map(|flag| shell_word(flag));
        backend.chain(place).chain(variables).collect::<Vec<_>>().join(" ")
    }

    /// The engine, with its environment.
    pub(super) fn command(&self) -> String {
        let env = self.env.iter().map(|(name, value)| format!("{name}={value}"));
        let env = (!self.env.is_empty()).then(|| "env".to_owned()).into_iter().chain(env);
        env.chain(self.engine.iter().cloned())
            .map(|word| shell_word(&word))
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub(super) fn initialisation(&self) -> Option<String> {
        let config =
            self.backend.iter().map(|own| shell_word(&format!("-backend-config={}", own.config)));
        let words: Vec<_> = ["init -input=false".to_owned()].into_iter().chain(config).collect();
        self.needs_init.then(|| self.call("run", &words.join(" ")) + " >/dev/null")
    }

    /// The line that prints how to restore backup `number`.
    pub(super) fn pushing_backup(&self, number: usize) -> String {
        self.printing("state push -force", &format!(r#""\"$backups/{number}.tfstate\")""#))
    }

    /// The lines that print the opposite of each `state mv`, last first.
    pub(super) fn moving_back(&self) -> impl Iterator<Item = String> {
        self.shifts.iter().rev().map(|Shift { from, to, .. }| {
            let ends = format!("{} {})", to.shell_word(), from.shell_word());
            self.printing("state mv", &shell_word(&ends))
        })
    }

    /// A line that prints a command for a shell without our functions. `end` is a shell word for
    /// its last arguments and its closing parenthesis.
    fn printing(&self, subcommand: &str, end: &str) -> String {
        let start = format!(
            "  (cd {} && TF_WORKSPACE={}",
            shell_word(&self.dir),
            shell_word(&self.workspace)
        );
        let data_dir = self.backend.iter().map(|backend| {
            format!(r#""TF_DATA_DIR=\"$backups/backend-"{}'"'"#, shell_word(&backend.name))
        });
        let command = [self.command(), subcommand.into()].into_iter();
        let command: Vec<_> =
            command.chain(self.variables.iter().map(|flag| shell_word(flag))).collect();
        let end = [shell_word(&command.join(" ")), end.to_owned()];
        let words: Vec<_> = [shell_word(&start)].into_iter().chain(data_dir).chain(end).collect();
        format!("say {}", words.join(" "))
    }
}
