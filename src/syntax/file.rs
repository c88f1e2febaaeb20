//! One configuration file: its text, and its blocks.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::expr::Expr;
use super::{json, parse};
use crate::diagnostic::Location;
use crate::error::{Error, Result};
use crate::text::BOM;

#[derive(Debug)]
pub(crate) struct File {
    /// Relative to the folder that the command runs in.
    pub path: PathBuf,
    pub text: String,
    pub body: Body,
    line_starts: Vec<usize>,
}

impl File {
    pub(crate) fn parse(path: PathBuf, text: String) -> Result<Self> {
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        let mut file = Self { path, text, body: Body::default(), line_starts };
        let parsed = if file.is_json() { json::body(&file.text) } else { parse::hcl(&file.text) };
        file.body = parsed.map_err(|(problem, offset)| {
            Error::new(format!("cannot read the configuration: {problem}"))
                .about(file.locate(offset..offset))
                .next("fix the syntax there; `terraform validate` may say more")
        })?;
        Ok(file)
    }

    /// Blocks that stand in no file.
    pub(crate) fn synthetic(blocks: Vec<Block>) -> Self {
        let body = Body { attributes: Vec::new(), blocks };
        Self { path: PathBuf::new(), text: String::new(), body, line_starts: vec![0] }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "json")
    }

    pub(crate) fn is_test(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        name.contains(".tftest.") || name.contains(".tofutest.")
    }

    /// Whether the engine merges the file's blocks into those of other files.
    pub(crate) fn is_override(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.trim_end_matches(".json").rsplit_once('.').map_or("", |(stem, _)| stem);
        stem == "override" || stem.ends_with("_override")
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

#[derive(Debug, Default)]
pub(crate) struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

impl Body {
    pub(crate) fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub(crate) fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    pub(crate) fn blocks<'b>(&'b self, keyword: &str) -> impl Iterator<Item = &'b Block> {
        self.blocks.iter().filter(move |block| block.keyword == keyword)
    }

    /// The values of all attributes, also those of nested blocks.
    pub(crate) fn expressions(&self) -> Vec<&Expr> {
        let nested = self.blocks.iter().flat_map(|block| block.body.expressions());
        self.attributes.iter().map(|attribute| &attribute.value).chain(nested).collect()
    }
}

#[derive(Debug)]
pub(crate) struct Attribute {
    pub name: String,
    pub name_span: Range<usize>,
    pub value: Expr,
}

#[derive(Debug)]
pub(crate) struct Block {
    pub keyword: String,
    pub labels: Vec<String>,
    pub span: Range<usize>,
    pub body: Body,
}

impl Block {
    pub(crate) fn synthetic(keyword: &str, labels: &[&str], body: Body) -> Self {
        let labels = labels.iter().map(|&label| label.to_owned()).collect();
        Self { keyword: keyword.to_owned(), labels, span: 0..0, body }
    }

    /// The attribute that a nested block fills: its keyword, or the label of a `dynamic` block.
    pub(crate) fn fills(&self) -> &str {
        self.labels.first().filter(|_| self.keyword == "dynamic").unwrap_or(&self.keyword)
    }

    /// The name that a `dynamic` block binds inside its content.
    pub(crate) fn iterator(&self) -> Option<&str> {
        let named = self.body.value("iterator").and_then(Expr::root);
        (self.keyword == "dynamic").then(|| named.unwrap_or(self.fills()))
    }
}
