//! What the name of a file says: who reads it, and as what.

use std::path::Path;

/// What the engine does with a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    Configuration,
    /// Its blocks are merged into those of the other files.
    Override,
    /// Read by `terraform test` alone: a test, or the mock data of one.
    Test,
    /// Read by `terraform query` alone. It shares the names of the root module.
    Query,
    /// Values for the root module's variables.
    Variables,
}

impl FileKind {
    /// A name that the engine does not know counts as configuration.
    pub(crate) fn of(path: &Path) -> Self {
        match split(&path.file_name().unwrap_or_default().to_string_lossy()) {
            (_, "tftest" | "tofutest" | "tfmock", _) => Self::Test,
            (_, "tfquery", _) => Self::Query,
            (_, "tfvars", _) => Self::Variables,
            (stem, ..) if stem == "override" || stem.ends_with("_override") => Self::Override,
            _ => Self::Configuration,
        }
    }

    /// Whether its blocks are a part of the module that the engine plans.
    pub(crate) fn is_planned(self) -> bool {
        matches!(self, Self::Configuration | Self::Override)
    }
}

/// Whose rules say which files count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dialect {
    Terraform,
    /// `.tofu` files count too, and hide `.tf` files of the same name.
    OpenTofu,
}

impl Dialect {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Terraform => Self::OpenTofu,
            Self::OpenTofu => Self::Terraform,
        }
    }

    pub(crate) fn is_for_opentofu_alone(path: &Path) -> bool {
        matches!(
            split(&path.file_name().unwrap_or_default().to_string_lossy()),
            (_, "tofu" | "tofutest", _)
        )
    }

    /// The least that reads a configuration or override file. `None` for any other file.
    pub(crate) fn needed_by(path: &Path) -> Option<Self> {
        match split(path.file_name()?.to_str()?) {
            (stem, ..) if stem.is_empty() || stem.starts_with('.') => None,
            (_, "tf", "" | ".json") => Some(Self::Terraform),
            (_, "tofu", "" | ".json") => Some(Self::OpenTofu),
            _ => None,
        }
    }

    /// The configuration, override, test and query files among those of one folder, sorted.
    pub(crate) fn select(self, mut names: Vec<String>) -> Vec<String> {
        names.sort();
        let is_read = |name: &&String| match split(name) {
            _ if name.starts_with('.') => false,
            (stem, extension @ "tf", end @ ("" | ".json"))
            | (stem, extension @ "tftest", end @ (".hcl" | ".json")) => {
                let twin = format!("{stem}.{}{end}", extension.replacen("tf", "tofu", 1));
                self == Self::Terraform || names.binary_search(&twin).is_err()
            }
            (_, "tofu", "" | ".json") | (_, "tofutest", ".hcl" | ".json") => self == Self::OpenTofu,
            (_, "tfmock" | "tfquery", ".hcl" | ".json") => true,
            _ => false,
        };
        names.iter().filter(is_read).cloned().collect()
    }
}

/// `a.tftest.hcl` is `a`, `tftest` and `.hcl`; `main.tf` is `main`, `tf` and nothing.
fn split(name: &str) -> (&str, &str, &str) {
    let rest = name.strip_suffix(".json").or(name.strip_suffix(".hcl")).unwrap_or(name);
    let (stem, extension) = rest.rsplit_once('.').unwrap_or((rest, ""));
    (stem, extension, &name[rest.len()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_a_file_gives_its_kind() {
        let kinds = [
            (FileKind::Configuration, ["main.tofu", "override.old.tf", "a.tftest.tf"]),
            (FileKind::Override, ["override.tf", "a.b_override.tf", "x_override.tofu.json"]),
            (FileKind::Test, ["tests/a.tftest.hcl", "a.tofutest.json", "override.tftest.hcl"]),
            (FileKind::Query, ["a.tfquery.hcl", "a.tfquery.json", "override.tfquery.hcl"]),
            (FileKind::Variables, ["terraform.tfvars", "a.auto.tfvars.json", "override.tfvars"]),
        ];
        for (kind, names) in kinds {
            assert_eq!(names.map(|name| FileKind::of(name.as_ref())), [kind; 3]);
        }
    }

    #[test]
    fn tofu_files_hide_their_twins_from_opentofu_alone() {
        let all = "a.tofu a.tf a.tf.json t.tftest.hcl t.tofutest.hcl .b.tf c.TF d.tf.hcl e.tfvars";
        let read = |dialect: Dialect| dialect.select(all.split(' ').map(Into::into).collect());
        assert_eq!(read(Dialect::Terraform), ["a.tf", "a.tf.json", "t.tftest.hcl"]);
        assert_eq!(read(Dialect::OpenTofu), ["a.tf.json", "a.tofu", "t.tofutest.hcl"]);
    }
}
