//! A failed call as an error: the engine's own words without secrets, and the way out.

use std::fmt::Display;

use super::process::{Output, Stdout};
use super::{Engine, Message, locked, message};
use crate::error::Error;

/// What the engine may say, and what a user of tfmoved can do about it.
const WAYS_OUT: [(&[&str], &str); 9] = [
    (
        &["Saving a generated plan", "Saved plans not allowed"],
        "this backend cannot save a plan; download the run's JSON plan (its json-output) and \
         pass it with --plan",
    ),
    (
        &["Source Provider Address"],
        "if the provider's source has changed, run the engine's `state replace-provider OLD NEW` \
         first; otherwise delete that `moved` block, and run `tfmoved generate`",
    ),
    (&["No value for required variable"], "pass it with --var NAME=VALUE or --var-file FILE"),
    (
        &["but detected no outputs"],
        "apply that dependency, or add \"plan\" to its mock_outputs_allowed_terraform_commands",
    ),
    (
        &["Run variables are currently not supported"],
        "the remote backend takes no --var or --var-file; use a *.auto.tfvars file, or the \
         workspace's variables",
    ),
    (
        &["Insufficient rights to generate a plan"],
        "use the token of a workspace admin, or plan on this machine with \
         TF_FORCE_LOCAL_BACKEND=1, or pass a JSON plan with --plan",
    ),
    (
        &["Required token could not be found", ": unauthorized"],
        "log in with the engine's `login` command, or set TF_TOKEN_<host> to a token that may \
         read the workspace's state",
    ),
    (
        &["for state migration", "Backend configuration changed"],
        "tfmoved never migrates a state; run `init` yourself, or name the backend with --backend",
    ),
    (
        &["does not support resource type \"terraform_data\""],
        "terraform_data, which `convert` also uses, needs Terraform 1.4; with an older one, \
         write the for_each by hand and run `tfmoved generate`",
    ),
];

impl Engine<'_> {
    /// The engine's own words, without secrets.
    pub(crate) fn quote(&self, message: &Message) -> String {
        locked(&self.secrets).redact(&message.to_string())
    }

    pub(crate) fn failure(&self, what: impl Display, messages: &[Message]) -> Error {
        const SHOWN: usize = 3;
        let mut quotes: Vec<String> =
            messages.iter().take(SHOWN).map(|message| self.quote(message)).collect();
        if messages.len() > SHOWN {
            quotes.push(format!("... and {} more", messages.len() - SHOWN));
        }
        let text = quotes.join("\n\n");
        let error = Error::new(format!("`{} {what}` failed:\n\n{text}", self.name));
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        match WAYS_OUT.iter().find(|(phrases, _)| says(phrases)) {
            Some((_, step)) => error.next(*step),
            None if messages.iter().any(Message::rejects_block) => error
                .next("correct that block; if it was applied long ago, `tfmoved prune` removes it"),
            None => error,
        }
    }

    /// The same, from what a call printed on standard error. That may be nothing.
    pub(super) fn failure_of<T: Stdout>(&self, what: impl Display, output: &Output<T>) -> Error {
        let mut errors = message::read(&output.stderr);
        errors.retain(Message::is_error);
        if errors.is_empty() {
            errors.extend(Message::unstructured(&output.stderr));
        }
        if errors.is_empty() {
            let command = format!("`{} {what}`", self.name);
            return Error::new(format!("{command} gave no reason for failing ({})", output.status))
                .next(format!("run {command} by hand to see what happens"));
        }
        self.failure(what, &errors)
    }
}
