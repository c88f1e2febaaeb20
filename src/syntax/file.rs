//! One configuration file: its text, and its blocks.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{Block, Body, FileKind, Problem, json, native};
use crate::diagnostic::Location;
use crate::error::{Error, Result};
use crate::text::BOM;

#[derive(Debug)]
pub(crate) struct File {
    /// Relative to the folder that the command runs in.
    pub path: PathBuf,
    pub kind: FileKind,
    pub text: String,
    pub body: Body,
    /// In order, each without its line ending. In JSON, the `"//"` members.
    pub comments: Vec<Range<usize>>,
    line_starts: Vec<usize>,
}

impl File {
    pub(crate) fn parse(path: PathBuf, text: String) -> Result<Self> {
        Self::parse_as(FileKind::of(&path), path, text)
    }

    /// For a file that may have any name, as that of `-var-file` may.
    pub(crate) fn parse_as(kind: FileKind, path: PathBuf, text: String) -> Result<Self> {
        if crate::text::is_utf16(&text) {
            let error = Error::new("the file is in UTF-16, which the engine does not read");
            return Err(error.about(path.display()).next("save it as UTF-8"));
        }
        let mut file = Self { kind, ..Self::plain(path, text) };
        let parsed =
            if file.is_json() { json::file(&file.text, kind) } else { native::file(&file.text) };
        (file.body, file.comments) = parsed.map_err(|Problem { message, offset }| {
            Error::new(format!("cannot read the configuration: {message}"))
                .at(file.locate(offset..offset))
                .next("fix the syntax there; `terraform validate` may say more")
        })?;
        Ok(file)
    }

    /// Any text, in which places can be named.
    pub(crate) fn plain(path: PathBuf, text: String) -> Self {
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Self { path, text, line_starts, ..Self::synthetic(Vec::new()) }
    }

    /// Blocks that stand in no file.
    pub(crate) fn synthetic(blocks: Vec<Block>) -> Self {
        Self {
            path: PathBuf::new(),
            kind: FileKind::Configuration,
            text: String::new(),
            body: Body { blocks, ..Body::default() },
            comments: Vec::new(),
            line_starts: vec![0],
        }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "json")
    }

    pub(crate) fn is_test(&self) -> bool {
        self.kind == FileKind::Test
    }

    pub(crate) fn is_override(&self) -> bool {
        self.kind == FileKind::Override
    }

    pub(crate) fn source(&self, span: &Range<usize>) -> &str {
        self.text.get(span.clone()).unwrap_or_default()
    }

    /// The text of a line, counted from 1, without its ending.
    pub(crate) fn line(&self, number: usize) -> &str {
        let start = number.checked_sub(1).and_then(|at| self.line_starts.get(at));
        start.and_then(|&start| self.text[start..].lines().next()).unwrap_or_default()
    }

    pub(crate) fn locate(&self, span: Range<usize>) -> Location {
        // One line can be a whole JSON file.
        const LONGEST_EXCERPT: usize = 400;
        let line = self.line_starts.partition_point(|&start| start <= span.start);
        let has_mark = line == 1 && self.text.starts_with(BOM);
        let start = self.line_starts[line - 1] + if has_mark { BOM.len_utf8() } else { 0 };
        let rest = &self.text[start..];
        let text = rest[..rest.floor_char_boundary(LONGEST_EXCERPT)].lines().next().unwrap_or("");
        let within = |offset: usize| text.floor_char_boundary(offset.saturating_sub(start));
        Location {
            file: display_path(&self.path),
            line,
            column: text[..within(span.start)].chars().count() + 1,
            excerpt: (text.to_owned(), within(span.start)..within(span.end.max(span.start))),
        }
    }
}

/// A path as reports show it, the same on every platform.
pub(crate) fn display_path(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
