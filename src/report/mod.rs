//! One report for each command, and a renderer for each format. Renderers decide nothing.

mod command_line;
mod coverage;
mod diagnostics;
mod markdown;
mod model;
mod outline;
mod page;
mod sarif;
#[cfg(test)]
mod tests;
mod text;

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::command_line::{CommandLine, Flag};
pub(crate) use self::coverage::{Covered, Scope, Scoped, Standing, Summary};
pub(crate) use self::model::*;
pub(crate) use self::text::{printable, wrapped};

/// Raised only for a change that could break a reader. New fields may appear at any time.
const FORMAT_VERSION: &str = "1.0";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Text,
    Json,
    Markdown,
    Sarif,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// What fits a screen.
    Brief,
    /// Everything, however long.
    Full,
}

/// What a report for people depends on, besides the result.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Layout<'a> {
    pub detail: Detail,
    pub command_line: &'a CommandLine,
    /// The columns of the terminal, if the output goes to one.
    pub width: Option<usize>,
}

/// What `--format json` prints. Fields may be added within one major `format_version`.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "tfmoved report")]
struct Published<'r> {
    format_version: &'static str,
    /// True for exit status 0, false for 2.
    safe: bool,
    #[serde(flatten)]
    report: &'r Report,
}

impl Report {
    /// Text has colour codes in it, for the stream to keep or strip.
    pub(crate) fn render(
        &self,
        format: Format,
        layout: Layout<'_>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        match (format, self) {
            (Format::Sarif, Self::Lint(lint)) => json(&sarif::log(lint), out),
            (Format::Json | Format::Sarif, _) => json(
                &Published { format_version: FORMAT_VERSION, safe: self.is_safe(), report: self },
                out,
            ),
            (Format::Text, _) => {
                let mut page = outline::page(self, layout);
                if let Self::Lint(lint) = self {
                    page.sections.clear();
                    diagnostics::render(&lint.findings, layout, out)?;
                }
                text::render(&page, layout.width, out)
            }
            (Format::Markdown, _) => {
                out.write_all(markdown::render(&outline::page(self, layout)).as_bytes())
            }
        }
    }
}

fn json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let mut buffered = io::BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(&mut buffered, value)?;
    writeln!(buffered)?;
    buffered.flush()
}

/// The JSON Schema of `--format json`.
pub(crate) fn schema(out: &mut dyn Write) -> io::Result<()> {
    let generator =
        schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator();
    json(&generator.into_root_schema_for::<Published<'_>>(), out)
}
