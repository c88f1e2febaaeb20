//! What scripts and pipelines give the engine: variables by their names, and files of variables.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Project, Root, Tree, words_in};
use crate::address::Glob;
use crate::diagnostic::Location;
use crate::syntax::{File, display_path};

/// What may stand between a flag and its value, in a shell, in YAML or in a list of arguments.
const BETWEEN: &str = r#"(?:[\s=,"'\\]|- )+"#;

/// A `-var-file` in a script.
pub(crate) struct VarFileFlag {
    pub script: PathBuf,
    /// With `*` for what the script works out.
    pattern: String,
}

impl VarFileFlag {
    /// Whether it names the file, if the script runs the engine in a root.
    pub(crate) fn names_from(&self, project: &Project, root: &Root, file: &Path) -> bool {
        let seen = display_path(&project.origin().seen_from(root.dir(), file));
        !self.pattern.starts_with('*')
            && Glob::new(self.pattern.trim_start_matches("./")).matches(&seen)
    }

    /// Nothing says where a script runs, so the end of the path decides.
    pub(crate) fn may_name(&self, file: &Path) -> bool {
        let end = self.pattern.trim_start_matches(['*', '/']).trim_start_matches("./");
        let end = end.trim_start_matches("../");
        let glob =
            Glob::new(&if end.starts_with('.') { format!("*{end}") } else { format!("*/{end}") });
        !end.is_empty() && glob.matches(&format!("/{}", display_path(file)))
    }
}

impl Project {
    /// Documents only tell of commands, so they are left out.
    fn scripts(&self) -> impl Iterator<Item = File> {
        const OF_DOCUMENTS: [&str; 5] = ["md", "markdown", "rst", "adoc", "txt"];
        let is_script = |path: &PathBuf| {
            path.extension().is_none_or(|own| !OF_DOCUMENTS.iter().any(|it| own == *it))
        };
        let read = |path: PathBuf| Some(File::plain(path.clone(), self.files.text(&path).ok()?));
        self.other_files().filter(is_script).filter_map(read)
    }

    pub(crate) fn var_file_flags(&self) -> Vec<VarFileFlag> {
        static PATTERNS: LazyLock<Option<[Regex; 2]>> = LazyLock::new(|| {
            let computed = r"\$\{\{.*?\}\}|\$\{.*?\}|\$\(.*?\)|\$\w+|\{\{.*?\}\}|\{\w*\}";
            let flag = format!(r#"-var-file{BETWEEN}((?:{computed}|[^\s"',;\\\])])+)"#);
            Some([Regex::new(&flag).ok()?, Regex::new(computed).ok()?])
        });
        let Some([flag, computed]) = &*PATTERNS else { return Vec::new() };
        let mut flags = Vec::new();
        for script in self.scripts().filter(|it| it.text.contains("-var-file")) {
            flags.extend(flag.captures_iter(&script.text).map(|found| VarFileFlag {
                script: script.path.clone(),
                pattern: computed.replace_all(&found[1], "*").into_owned(),
            }));
        }
        flags
    }

    /// The first place in each script that may give a root's variable a value: `TF_VAR_size`,
    /// `-var size=3`, or `size = 3` in what becomes a file of variables.
    pub(crate) fn settings_of(&self, variable: &str) -> Vec<(PathBuf, Location)> {
        let after_flag = Regex::new(&format!("-var{BETWEEN}$")).ok();
        let setting = |script: File| {
            let (text, name) = (&script.text, script.path.file_name()?.to_string_lossy());
            let may_write_variables = name.contains("vars")
                || text.replace("-var-file", "").contains("tfvars") && text.contains('>')
                || text.contains("variables:")
                    && ["terraform", "tofu"].iter().any(|it| text.contains(it));
            let is_given = |&at: &usize| {
                let (before, after) = (&text[..at], &text[at + variable.len()..]);
                let nearby = &before[before.floor_char_boundary(at.saturating_sub(80))..];
                let is_assigned =
                    after.starts_with([' ', '\t']) && after.trim_start().starts_with("= ");
                after_flag.as_ref().is_some_and(|flag| flag.is_match(nearby))
                    || (is_assigned && may_write_variables)
            };
            let is_live = |&at: &usize| {
                let line = text[..at].rsplit('\n').next().unwrap_or_default();
                !line.trim_start().starts_with('#')
            };
            let inherited = format!("TF_VAR_{variable}");
            let places =
                words_in(text, &inherited).chain(words_in(text, variable).filter(is_given));
            let at = places.filter(is_live).min()?;
            // The line may hold a secret.
            let place =
                Location { excerpt: Default::default(), ..script.locate(at..at + variable.len()) };
            Some((script.path.clone(), place))
        };
        self.scripts().filter_map(setting).collect()
    }
}
