//! Writes the new key where the old one is spelled out.

use std::ops::Range;
use std::path::Path;

use foldhash::HashSet;

use super::KeyRename;
use crate::address::{Key, Quoted, Step};
use crate::diagnostic::{Diagnostic, Reason};
use crate::refactor::{Refusal, SourceChange};
use crate::syntax::File;
use crate::syntax::expr::Expr;

/// A place can be reached in several ways, and from several pairs, and is edited once.
#[derive(Default)]
pub(super) struct KeyEdits<'c> {
    pub change: SourceChange,
    edited: HashSet<(&'c Path, usize)>,
    pub moved: HashSet<(&'c Path, Step)>,
}

impl<'c> KeyRename<'c, '_> {
    pub(super) fn rename_literal(&mut self, file: &'c File, literal: &Expr) -> Result<(), Refusal> {
        if self.is_old(file, literal)? {
            self.write(file, &literal.span, &self.quoted());
        }
        Ok(())
    }

    /// Refuses the new key, which would take on a second meaning.
    pub(super) fn is_old(&self, file: &File, literal: &Expr) -> Result<bool, Refusal> {
        let key = literal.as_text().map(Key::name);
        if key == Some(Key::name(self.new)) {
            let to = self.from.with_key(key);
            let reason = Diagnostic::refusal(
                Reason::NameTaken,
                format!("the key of {to} is in use already"),
            );
            return Err(reason.at(file.locate(literal.span.clone())).help("choose another").into());
        }
        Ok(key == Some(Key::name(self.old)))
    }

    pub(super) fn quoted(&self) -> String {
        Quoted(self.new).to_string()
    }

    pub(super) fn write(&mut self, file: &'c File, span: &Range<usize>, native: &str) {
        if !self.output.edited.insert((&file.path, span.start)) {
            return;
        }
        // In JSON, a literal is either a string of its own or a part of one.
        let text = if file.is_json() && file.source(span).starts_with('"') {
            let template = self.new.replace("${", "$${").replace("%{", "%%{");
            serde_json::Value::from(template).to_string()
        } else {
            native.to_owned()
        };
        self.output.change.replace(file, span.clone(), text);
    }
}
