//! Lint findings as a compiler shows them.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Detail, Layout, printable, wrapped};
use crate::diagnostic::Diagnostic;

const MAX_SHOWN: usize = 50;

pub(super) fn render(
    findings: &[Diagnostic],
    layout: Layout<'_>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let renderer = Renderer::styled().term_width(layout.width.unwrap_or(200));
    let shown = match layout.detail {
        Detail::Full => findings.len(),
        Detail::Brief => findings.len().min(MAX_SHOWN),
    };
    for finding in &findings[..shown] {
        let heading = format!("warning[{}]: ", finding.code).len();
        let message = wrapped(&finding.message, heading, &" ".repeat(heading), layout.width);
        // The renderer indents the later lines itself.
        let message = message.lines().map(str::trim_start).collect::<Vec<_>>().join("\n");
        let mut group =
            Group::with_title(Level::WARNING.primary_title(message).id(finding.code.as_str()));
        if let Some(location) = &finding.location {
            let (line, span) = &location.excerpt;
            let snippet =
                Snippet::source(line).line_start(location.line).path(printable(&location.file));
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(span.clone())));
        }
        if let Some(help) = &finding.help {
            group = group.element(Level::HELP.message(wrapped(
                help,
                0,
                "",
                layout.width.map(|width| width.saturating_sub(14)),
            )));
        }
        writeln!(out, "{}\n", renderer.render(&[group]))?;
    }
    if shown < findings.len() {
        writeln!(out, "... and {} more; --full shows everything\n", findings.len() - shown)?;
    }
    Ok(())
}
