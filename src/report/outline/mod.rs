//! Puts each report into words.

mod conversion;
mod environments;
mod explanation;
mod migration;
mod remarks;
mod snapshots;
mod tally;
mod verification;

use self::explanation::explanation;
use self::migration::{migration, rewrite};
use self::remarks::Remark;
use self::snapshots::snapshots;
use self::verification::verification;
use super::page::{Page, Tone};
use super::{Layout, Lint, Pruning, Report};
use crate::diagnostic::{Code, Diagnostic, counted, listed};
use crate::verifier::Update;

pub(super) fn page(report: &Report, layout: Layout<'_>) -> Page {
    let page = |command| Page::new(command, layout.command_line.clone(), layout.detail);
    match report {
        Report::Snapshot(report) => snapshots(report, page("snapshot")),
        Report::Generate(report) => migration(report, page("generate")),
        Report::Verify(report) => verification(report, page("verify")),
        Report::Explain(report) => explanation(report, page("explain")),
        Report::Refactoring(report) => rewrite(report, page(report.command)),
        Report::Envs(report) => environments::inventory(report, page("envs")),
        Report::Lint(report) => lint(report, page("lint")),
        Report::Prune(report) => pruning(report, page("prune")),
    }
}

const SAFE: (&str, Tone) = ("Safe", Tone::Good);
const NOT_SAFE: (&str, Tone) = ("Not safe", Tone::Bad);
const UNCONFIRMED: (&str, Tone) = ("Needs confirming", Tone::Caution);
const GUESSED: &str = "GUESSED, so check each";

fn is_guess(finding: &Diagnostic) -> bool {
    finding.code == Code::UnconfirmedGuess
}

fn edit(Update { address, paths, .. }: &Update) -> Remark<'_> {
    let message = match &paths[..] {
        [] => address.to_string(),
        paths => format!("{address} ({})", listed(paths)),
    };
    Remark { address: Some(address), message, ..Remark::default() }
}

fn lint(report: &Lint, mut page: Page) -> Page {
    let findings = report.findings.iter().map(|finding| Remark {
        message: format!("{}: {}", finding.code, finding.message),
        ..finding.into()
    });
    page.remarks("Findings", Tone::Bad, findings);
    page.note(&report.notes);
    page.verdict =
        if report.findings.is_empty() { ("Clean", Tone::Good) } else { ("Found", Tone::Bad) };
    page.summary = format!(
        "{} in {}.",
        counted(report.findings.len(), "problem"),
        counted(report.files, "file")
    );
    page.next = (!report.findings.is_empty())
        .then(|| "fix them, or put `# tfmoved:ignore RULE` above a line that is meant".into());
    page
}

fn pruning(report: &Pruning, mut page: Page) -> Page {
    if !report.findings.is_empty() {
        page.remarks("Problems", Tone::Bad, &report.findings);
        page.tables_to_paste(&report.environments);
        (page.verdict, page.summary) =
            (("Not pruned", Tone::Bad), "every file is as it was.".into());
        return page;
    }
    page.files(&report.files, |_| true);
    page.list("Kept", Tone::Plain, &report.kept, |block| {
        format!(
            "{block}: still needed by {}",
            if block.needed_by.len() > 4 {
                listed(&block.needed_by)
            } else {
                block.needed_by.join(", ")
            }
        )
    });
    page.note(&report.notes);
    let is_preview = report.files.iter().any(|file| !file.written);
    page.verdict = if is_preview { ("Not pruned", Tone::Caution) } else { ("Done", Tone::Good) };
    page.summary = format!(
        "{} {}, {} kept. Read {} with {}: {}.",
        counted(report.removed.len(), "applied block"),
        if is_preview { "to remove" } else { "removed" },
        report.kept.len(),
        counted(report.workspaces.len(), "workspace"),
        report.engine,
        listed(&report.workspaces),
    );
    page.next = if is_preview {
        let flag = if report.is_check { "--check" } else { "--dry-run" };
        Some(format!("run this again without {flag}"))
    } else {
        (!report.kept.is_empty())
            .then(|| "apply in the workspaces that lag, then prune again".into())
    };
    page
}
