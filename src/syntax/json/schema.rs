//! What the language fixes about each body, which JSON does not show.

/// How the strings of an argument are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strings {
    Templates,
    /// As they are, `${` included.
    Constants,
    /// As native syntax, like `"aws_vpc.main"` and `"list(string)"`.
    Expressions,
}

/// What a name in a body stands for.
#[derive(Clone, Copy)]
pub(super) enum SchemaMember {
    /// Each label is one more level of objects.
    Block {
        labels: usize,
        content: Schema,
    },
    Argument(Strings),
}

/// A kind of body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Schema {
    Configuration,
    TestFile,
    /// Arguments with any names, as in `locals`.
    Values,
    /// The same without templates, as in a `backend` block or a `.tfvars.json` file.
    Constants,
    /// What a provider defines: the same, and `dynamic` blocks.
    Provider,
    Resource,
    Lifecycle,
    Provisioner,
    Dynamic,
    Module,
    Variable,
    Output,
    Check,
    /// `moved`, `import` and `removed`.
    Statement,
    Terraform,
    RequiredProviders,
    Cloud,
    Encryption,
    Run,
    /// `mock_provider`, and the blocks that it and `run` share.
    Mock,
}

#[allow(clippy::enum_glob_use, reason = "the matches are tables")]
impl Schema {
    pub(super) fn member(self, name: &str) -> SchemaMember {
        let block =
            self.block(name).map(|(labels, content)| SchemaMember::Block { labels, content });
        block.unwrap_or_else(|| SchemaMember::Argument(self.strings(name)))
    }

    /// Whether a provider may define nested blocks here, which look like objects.
    pub(super) fn is_open(self) -> bool {
        matches!(self, Self::Provider | Self::Resource | Self::Provisioner)
    }

    fn block(self, name: &str) -> Option<(usize, Self)> {
        use Schema::*;
        Some(match (self, name) {
            (Configuration, "resource" | "ephemeral" | "action" | "list") | (Configuration | Check, "data") => {
                (2, Resource)
            }
            (Configuration, "module") => (1, Module),
            (Configuration | TestFile, "variable") => (1, Variable),
            (Configuration, "output") => (1, Output),
            (Configuration | TestFile, "provider") => (1, Provider),
            (Configuration, "check") => (1, Check),
            (Configuration, "moved" | "import" | "removed") => (0, Statement),
            (Configuration, "terraform") => (0, Terraform),
            (Resource | Module | Statement, "lifecycle") | (Lifecycle, "action_trigger") => (0, Lifecycle),
            (Resource | Statement, "provisioner") => (1, Provisioner),
            (Resource | Provider | Provisioner, "dynamic") => (1, Dynamic),
            (Dynamic, "content") => (0, Provider),
            (Terraform, "required_providers") => (0, RequiredProviders),
            (Terraform, "backend" | "provider_meta" | "state_store") => (1, Constants),
            (Terraform, "cloud") | (Cloud, "workspaces") => (0, Cloud),
            (Terraform, "encryption")
            | (Encryption, "state" | "plan" | "fallback" | "remote_state_data_sources") => {
                (0, Encryption)
            }
            (Encryption, "key_provider" | "method") => (2, Values),
            (TestFile, "run") => (1, Run),
            (TestFile, "mock_provider") | (Mock, "mock_resource" | "mock_data") => (1, Mock),
            (TestFile | Run | Mock, "override_resource" | "override_data" | "override_module")
            | (Run, "plan_options") => (0, Mock),
            (Resource | Statement | Provisioner, "connection")
            | (Lifecycle | Output, "precondition")
            | (Lifecycle, "postcondition")
            | (Variable, "validation")
            | (Check | Run, "assert")
            | (Run, "variables" | "module")
            // `locals`, `variables`, and whatever a later engine adds.
            | (Configuration | TestFile, _) => (0, Values),
            _ => return None,
        })
    }

    fn strings(self, name: &str) -> Strings {
        use Schema::*;
        match (self, name) {
            (Resource | Module | Output, "depends_on")
            | (Resource | Statement, "provider")
            | (Module | Run, "providers")
            | (Lifecycle, "ignore_changes" | "replace_triggered_by" | "events" | "actions")
            | (Provisioner, "when" | "on_failure")
            | (Dynamic, "iterator")
            | (Variable | Output, "type")
            | (Statement, "from" | "to")
            | (Terraform, "experiments")
            | (RequiredProviders, "configuration_aliases")
            | (Encryption, "method")
            | (Run, "command" | "expect_failures")
            | (Mock, "target" | "replace" | "mode" | "override_during") => Strings::Expressions,
            (Constants | Variable | Terraform | RequiredProviders | Cloud, _)
            | (Output, "description") => Strings::Constants,
            _ => Strings::Templates,
        }
    }
}
