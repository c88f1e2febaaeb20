//! The reports. Their fields and doc comments are the published JSON schema.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::coverage::{Covered, Scoped, Summary};
use crate::address::Address;
use crate::diagnostic::{Diagnostic, Location};
use crate::edit::FileChange;
use crate::matcher::{Explanation, Leftover, PairingOutcome};
use crate::moves::Move;
use crate::refactor::counts::{Converted, Unconverted};
use crate::semantic::Module;
use crate::snapshot::Manifest;
use crate::syntax::display_path;
use crate::verifier::{Update, Verdict};

#[derive(Serialize, JsonSchema)]
#[serde(tag = "command", rename_all = "snake_case")]
pub(crate) enum Report {
    Snapshot(Snapshots),
    Generate(Migration),
    Verify(Verification),
    Explain(Explained),
    Lint(Lint),
    Prune(Pruning),
    Envs(Inventory),
    #[serde(untagged)]
    Refactoring(Rewrite),
}

impl Report {
    /// Whether nothing needs a person.
    pub(crate) fn is_safe(&self) -> bool {
        match self {
            Self::Envs(_) => true,
            Self::Snapshot(snapshots) => snapshots.findings.is_empty(),
            Self::Generate(migration) => migration.is_safe(),
            Self::Refactoring(rewrite) => rewrite.migration.is_safe(),
            Self::Verify(verification) => {
                verification.results.iter().all(|result| result.verdict.findings.is_empty())
            }
            Self::Explain(Explained { explanation, guess, .. }) => {
                guess.is_none() && !matches!(explanation.outcome, PairingOutcome::Deleted { .. })
            }
            Self::Lint(lint) => lint.findings.is_empty(),
            Self::Prune(pruning) => {
                pruning.findings.is_empty() && (!pruning.is_check || pruning.removed.is_empty())
            }
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Inventory {
    pub environments: Vec<Listed>,
    /// They name the roots whose workspaces could not be listed.
    pub notes: Vec<Diagnostic>,
}

/// One state, with the inputs that it is planned with.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Listed {
    pub name: String,
    /// From the top of the repository.
    pub dir: String,
    /// Null for the default one, unless the root has others.
    pub workspace: Option<String>,
    /// What `init -backend-config` is given, from `dir`.
    pub backend: Option<String>,
    /// From `dir`. Null if they are not known.
    pub var_files: Option<Vec<String>>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Snapshots {
    /// Whether these were just taken, rather than listed.
    pub taken: bool,
    #[expect(clippy::struct_field_names, reason = "its name in the JSON report")]
    pub snapshots: Vec<Manifest>,
    /// The environments whose states could not be read.
    pub findings: Vec<Diagnostic>,
    /// Those that the run answers for.
    pub environments: Vec<Covered>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ChangedFile {
    pub path: String,
    /// False in a dry run or a check.
    pub written: bool,
    #[serde(skip)]
    pub change: FileChange,
}

impl ChangedFile {
    pub(crate) fn new(change: FileChange, written: bool) -> Self {
        Self { path: display_path(&change.path), written, change }
    }
}

/// Blocks for a person to check and add to a root module.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Proposal {
    pub dir: String,
    pub blocks: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Migration {
    /// Null when working from saved plans.
    pub engine: Option<String>,
    /// How many plans the engine made.
    pub plans: usize,
    /// Whether the engine planned with the new blocks.
    pub proved: bool,
    pub summary: Summary,
    /// One entry for each instance that this run moves, however the blocks group them.
    pub moves: Vec<Scoped<Move>>,
    /// How many blocks say those moves.
    pub blocks: usize,
    pub leftovers: Vec<Scoped<Leftover>>,
    /// Unpaired objects that `--allow-destroy` covers.
    pub allowed: Vec<Address>,
    pub created: Vec<Address>,
    pub updated: Vec<Update>,
    pub findings: Vec<Scoped<Diagnostic>>,
    /// Worth knowing, and no reason to stop.
    pub notes: Vec<Diagnostic>,
    pub files: Vec<ChangedFile>,
    /// The script that has to be run before the next apply.
    pub script: Option<String>,
    pub proposals: Vec<Proposal>,
    /// Those that the run answers for.
    pub environments: Vec<Covered>,
    /// The blocks, for `--out -`.
    #[serde(skip)]
    pub printed: Option<String>,
}

impl Migration {
    /// The report on two roots.
    pub(crate) fn joined(mut self, other: Self) -> Self {
        self.plans += other.plans;
        self.proved |= other.proved;
        self.summary += other.summary;
        self.blocks += other.blocks;
        self.moves.extend(other.moves);
        self.leftovers.extend(other.leftovers);
        self.allowed.extend(other.allowed);
        self.created.extend(other.created);
        self.updated.extend(other.updated);
        self.findings.extend(other.findings);
        self.notes.extend(other.notes);
        self.proposals.extend(other.proposals);
        self.environments.extend(other.environments);
        Self {
            script: self.script.or(other.script),
            printed: self.printed.or(other.printed),
            ..self
        }
    }

    pub(crate) fn is_safe(&self) -> bool {
        self.findings.is_empty() && self.leftovers.is_empty() && self.script.is_none()
    }
}

/// The result of a refactoring.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Rewrite {
    /// Such as `convert` or `mv`.
    pub command: &'static str,
    /// What was done to the code, in words. Empty if no file changes.
    pub done: Vec<String>,
    /// The blocks that `convert` gave a `for_each`. Empty if no file changes.
    pub converted: Vec<Converted>,
    /// The blocks whose `count` is right as it is. One that `convert` refuses is among the findings.
    pub unconverted: Vec<Unconverted>,
    /// How many changes the plan had before the refactoring.
    pub pending: usize,
    #[serde(flatten)]
    pub migration: Migration,
}

impl Rewrite {
    pub(crate) fn changes_files(&self) -> bool {
        !self.migration.files.is_empty()
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Explained {
    #[serde(flatten)]
    pub explanation: Explanation,
    /// Why its pair is only a guess, if it is.
    pub guess: Option<String>,
    pub notes: Vec<Diagnostic>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Verification {
    pub engine: Option<String>,
    /// How many plans the engine made.
    pub plans: usize,
    /// One for each workspace or saved plan.
    pub results: Vec<Judged>,
    pub notes: Vec<Diagnostic>,
    /// Those that the run answers for.
    pub environments: Vec<Covered>,
    #[serde(skip)]
    pub prunable: Option<Prunable>,
}

/// The blocks of a root module that can go once they are applied.
#[derive(Clone, Copy)]
pub(crate) enum Prunable {
    Moves,
    /// `import` or `removed` blocks, with or without `moved` ones.
    Imports,
}

impl Prunable {
    pub(crate) fn of(root: &Module) -> Option<Self> {
        let has = |keyword| root.blocks(keyword).next().is_some();
        if has("import") || has("removed") {
            Some(Self::Imports)
        } else {
            has("moved").then_some(Self::Moves)
        }
    }
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Judged {
    /// Null when comparing lists.
    pub workspace: Option<String>,
    /// Its name in the repository. Null for a saved plan or a list.
    pub environment: Option<String>,
    /// The snapshot that served as "before". If null, the current state did.
    pub snapshot: Option<String>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Lint {
    /// How many files were checked.
    pub files: usize,
    pub findings: Vec<Diagnostic>,
    pub notes: Vec<Diagnostic>,
    #[serde(skip)]
    pub anchor: Anchor,
}

/// Where a run stands in its repository.
#[derive(Default)]
pub(crate) struct Anchor {
    /// The folder that locations are relative to, from the top of the repository.
    pub dir: PathBuf,
    /// The file that a finding with no location is put in.
    pub file: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Pruning {
    pub engine: String,
    /// Those whose states were read.
    pub workspaces: Vec<String>,
    pub removed: Vec<Block>,
    pub kept: Vec<Block>,
    pub files: Vec<ChangedFile>,
    pub notes: Vec<Diagnostic>,
    /// The environments whose states could not be read. With any, no block is removed.
    pub findings: Vec<Diagnostic>,
    /// Those that the run answers for.
    pub environments: Vec<Covered>,
    #[serde(skip)]
    pub is_check: bool,
}

#[derive(
    Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::EnumString, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum BlockKind {
    Moved,
    Removed,
    Import,
}

/// A `moved` block of the root module, or with `--imports` a `removed` or `import` block.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Block {
    pub kind: BlockKind,
    /// Absent for an `import` block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Absent for a `removed` block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    pub location: Option<Location>,
    /// The workspaces that have not applied it.
    pub needed_by: Vec<String>,
}

impl std::fmt::Display for Block {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [from, to] = [&self.from, &self.to].map(|end| end.as_deref().unwrap_or_default());
        match self.kind {
            BlockKind::Moved => write!(f, "{from} -> {to}"),
            BlockKind::Removed => write!(f, "removal of {from}"),
            BlockKind::Import => write!(f, "import to {to}"),
        }
    }
}
