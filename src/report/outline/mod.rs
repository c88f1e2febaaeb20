//! Puts each report into words.

mod conversion;
mod explanation;
mod migration;
mod snapshots;
mod verification;

use self::explanation::explanation;
use self::migration::{migration, rewrite};
use self::snapshots::snapshots;
use self::verification::verification;
use super::page::{Item, Page, Tone};
use super::{Lint, Pruning, Report};
use crate::diagnostic::{Diagnostic, counted, listed};
use crate::verifier::Update;

pub(super) fn page(report: &Report, full: bool) -> Page {
    match report {
        Report::Snapshot(report) => snapshots(report, Page::new("snapshot", full)),
        Report::Generate(report) => migration(report, Page::new("generate", full)),
        Report::Verify(verified) => {
            verification(verified, report.is_safe(), Page::new("verify", full))
        }
        Report::Explain(report) => explanation(report, Page::new("explain", full)),
        Report::Convert(report) => rewrite(report, Page::new("convert", full)),
        Report::Mv(report) => rewrite(report, Page::new("mv", full)),
        Report::Extract(report) => rewrite(report, Page::new("extract", full)),
        Report::Inline(report) => rewrite(report, Page::new("inline", full)),
        Report::Merge(report) => rewrite(report, Page::new("merge", full)),
        Report::Lint(report) => lint(report, Page::new("lint", full)),
        Report::Prune(report) => pruning(report, Page::new("prune", full)),
    }
}

const SAFE: (&str, Tone) = ("Safe", Tone::Good);
const NOT_SAFE: (&str, Tone) = ("Not safe", Tone::Bad);

fn update(update: &Update) -> String {
    match &update.attributes[..] {
        [] => update.address.to_string(),
        attributes => format!("{} ({})", update.address, listed(attributes)),
    }
}

fn lint(report: &Lint, mut page: Page) -> Page {
    page.list("Findings", Tone::Bad, &report.findings, |finding: &Diagnostic| Item {
        line: format!("{}: {}", finding.code, finding.message),
        ..finding.into()
    });
    page.list("Notes", Tone::Caution, &report.notes, Item::from);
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
    report.files.iter().for_each(|file| page.diff(file));
    page.list("Kept", Tone::Plain, &report.kept, |block| {
        format!("{block}: still needed by {}", block.needed_by.join(", "))
    });
    page.list("Notes", Tone::Caution, &report.notes, Item::from);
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
        Some("run `tfmoved prune`".into())
    } else {
        (!report.kept.is_empty())
            .then(|| "apply in the workspaces that lag, then prune again".into())
    };
    page
}
