//! The flags of the run, so that advice fits it.

/// A flag that the user typed.
#[derive(Debug, Clone)]
pub(crate) struct Flag {
    /// With its dashes.
    pub name: String,
    /// As it would be typed again, or `None` if its value may be a secret.
    pub words: Option<String>,
    /// The commands that need it too, to see the same code, state and plan.
    pub carries_to: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct CommandLine {
    pub flags: Vec<Flag>,
}

impl CommandLine {
    pub(super) fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name == name)
    }

    /// The same for a run that has covered other environments than it was asked about.
    pub(super) fn then_for_all(&self, command: &str) -> String {
        if self.has("--recursive") || self.has("--workspace") || self.has("--backend") {
            return self.then(command);
        }
        let is_for_all = |flag: &&Flag| {
            !["-C", "--var", "--var-file", "--pair", "--pairs"].contains(&&*flag.name)
        };
        let flags = self.flags.iter().filter(is_for_all).cloned().collect();
        Self { flags }.then(&format!("{command} --recursive --changed"))
            + " at the top of the repository"
    }

    /// Another command for the same set-up, in backticks. It may have flags of its own.
    pub(super) fn then(&self, command: &str) -> String {
        let mut line = format!("`tfmoved {command}");
        let name = command.split_once(' ').map_or(command, |(name, _)| name);
        let mut withheld = Vec::new();
        for flag in self.flags.iter().filter(|flag| flag.carries_to.iter().any(|to| to == name)) {
            match &flag.words {
                Some(words) => line.extend([" ", words]),
                None => withheld.push(&*flag.name),
            }
        }
        match &withheld[..] {
            [] => line + "`",
            names => format!("{line}` with the same {}", names.join(" and ")),
        }
    }
}
