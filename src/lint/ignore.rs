//! Comments that accept a finding.

use crate::diagnostic::Diagnostic;
use crate::semantic::Config;
use crate::syntax::{File, display_path};

pub(super) fn is_ignored(config: &Config, finding: &Diagnostic) -> bool {
    !ignoring(config, finding).is_empty()
}

/// `# tfmoved:ignore RULE` on the line, among the comments right above it, or above its block.
pub(super) fn ignoring<'c>(config: &'c Config, finding: &Diagnostic) -> Vec<&'c str> {
    let Some(at) = &finding.location else { return Vec::new() };
    let is_named = |file: &&File| display_path(&file.path) == at.file;
    let in_children =
        || config.modules().into_iter().flat_map(|(_, child)| &child.files).find(is_named);
    let Some(file) = config.module.files.iter().find(is_named).or_else(in_children) else {
        return Vec::new();
    };
    if !file.text.contains("tfmoved") {
        return Vec::new();
    }
    let starts =
        file.body.blocks.partition_point(|block| file.locate(block.span.clone()).line <= at.line);
    let header =
        starts.checked_sub(1).map(|block| file.locate(file.body.blocks[block].span.clone()).line);
    [Some(at.line), header]
        .into_iter()
        .flatten()
        .flat_map(|line| comments_at(file, line))
        .filter(|text| ignores(text, finding.code.as_str()))
        .collect()
}

fn comments_at(file: &File, line: usize) -> impl Iterator<Item = &str> {
    let is_comment = |text: &&str| {
        ["#", "//", "/*"]
            .iter()
            .any(|mark| text.trim_start_matches(['\u{feff}', ' ', '\t']).starts_with(mark))
    };
    std::iter::once(file.line(line))
        .chain((1..line).rev().map(|above| file.line(above)).take_while(is_comment))
}

/// With no rule named, the comment covers all of them.
fn ignores(line: &str, rule: &str) -> bool {
    let Some((_, rest)) = line.split_once("tfmoved") else { return false };
    let Some(rest) = rest.trim_start_matches([':', '-', ' ']).strip_prefix("ignore") else {
        return false;
    };
    let words = rest.split(|c: char| !c.is_alphanumeric() && c != '-');
    let mut named = words
        .filter(|word| !word.is_empty())
        .take_while(|word| word.trim_matches('-').contains('-'))
        .peekable();
    named.peek().is_none() || named.any(|word| word == rule)
}
