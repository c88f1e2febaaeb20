//! Copies to the other root what it has now, and takes out of the old one what it has no more.

use std::ops::Range;

use super::Edits;
use super::cut::{Cut, Side};
use crate::diagnostic::{Diagnostic, Reason};
use crate::project::LOCK_FILE;
use crate::refactor::Refusal;
use crate::refactor::boundary::{Requirements, check_supported, native_only};
use crate::refactor::text::with_comments;
use crate::semantic::{Definition, Module, ProviderName, Unsupported};
use crate::syntax::expr::Expr;
use crate::syntax::{Attribute, Block, File};

pub(super) fn all(cut: &Cut<'_>, edits: &mut Edits) -> Result<(), Refusal> {
    let empty = Module::new(cut.into.clone(), Vec::new());
    let mut carrier =
        Carrier { cut, to: cut.existing.map_or(&empty, |root| &root.view.config.module), edits };
    for file in cut.module.files.iter().filter(|file| file.kind.is_planned()) {
        file.body.blocks.iter().try_for_each(|block| carrier.block(file, block))?;
    }
    // The blocks come back, so what once sent them away has to go.
    for (file, block) in carrier.to.blocks("removed") {
        let from = block.body.value("from").and_then(Expr::as_path);
        if from.is_some_and(|from| from.first().is_some_and(|it| cut.leaving.contains(&it.name))) {
            carrier.edits.change.remove(file, with_comments(file, block.span.clone()));
        }
    }
    carrier.requirements()
}

struct Carrier<'a, 'c> {
    cut: &'a Cut<'c>,
    to: &'a Module,
    edits: &'a mut Edits,
}

impl Carrier<'_, '_> {
    /// Whether the other root needs a copy. One that it has already, word for word, will do.
    fn goes(
        &self,
        definition: &Definition,
        file: &File,
        span: &Range<usize>,
    ) -> Result<bool, Refusal> {
        let is_joined = matches!(definition, Definition::Output(name) if self.cut.joined.iter().any(|it| it.output == name));
        if !self.cut.has(Side::New, definition) || is_joined {
            return Ok(false);
        }
        native_only(file, span, &definition.to_string())?;
        if !self.to.defines(definition) {
            return Ok(true);
        }
        let words = |text: &str| text.split_whitespace().collect::<String>();
        let text = words(&self.edits.excerpts.text(file, span.clone())?);
        let is_shared = match definition {
            Definition::Provider(_) => true,
            Definition::Block(name) if self.cut.side_of(name).is_some() => false,
            _ => self.to.files.iter().any(|own| words(&own.text).contains(&text)),
        };
        if is_shared {
            return Ok(false);
        }
        let message = format!(
            "{} has another {definition} already",
            self.cut.project.origin().name(&self.to.dir)
        );
        let reason = Diagnostic::refusal(Reason::NameTaken, message).at(file.locate(span.clone()));
        Err(reason.help("give one of them another name first, with `tfmoved mv`").into())
    }

    fn block(&mut self, file: &File, block: &Block) -> Result<(), Refusal> {
        let (cut, whole) = (self.cut, with_comments(file, block.span.clone()));
        let (goes, stays) = match (block.keyword.as_str(), cut.owner(file, block, "")) {
            ("terraform", _) => (cut.existing.is_none() && self.trim_settings(file, block), true),
            ("locals", _) => {
                self.entries(file, &block.body.attributes, |name| Definition::Local(name.into()))?
            }
            ("import" | "moved", Some(owner)) => {
                (cut.has(Side::New, &owner), cut.has(Side::Old, &owner))
            }
            (_, Some(owner)) => (self.goes(&owner, file, &block.span)?, cut.has(Side::Old, &owner)),
            (_, None) => (false, true),
        };
        if goes {
            check_supported(Unsupported::in_block(file, block), "it cannot go to another root")?;
            native_only(file, &block.span, &format!("this {} block", block.keyword))?;
            let text = self.edits.excerpts.text(file, whole.clone())?;
            self.edits
                .change
                .append(cut.into.join(file.path.file_name().unwrap_or_default()), text);
        }
        if !stays {
            self.edits.change.remove(file, whole);
        }
        Ok(())
    }

    /// Divides locals or values. Says whether any goes, and whether any stays.
    fn entries(
        &mut self,
        file: &File,
        entries: &[Attribute],
        define: fn(&str) -> Definition,
    ) -> Result<(bool, bool), Refusal> {
        let (mut any_goes, mut any_stays) = (false, entries.is_empty());
        for entry in entries {
            let (definition, span) = (define(&entry.name), with_comments(file, entry.span.clone()));
            let goes = self.goes(&definition, file, &entry.span)?;
            let stays = self.cut.has(Side::Old, &definition);
            if !goes {
                self.edits.excerpts.remove(file, span.clone());
            }
            if !stays {
                self.edits.change.remove(file, span);
            }
            (any_goes, any_stays) = (any_goes || goes, any_stays || stays);
        }
        Ok((any_goes, any_stays))
    }

    fn needs_provider(&self, local_name: &str) -> bool {
        let calls = format!("provider::{local_name}::");
        self.cut.providers().any(|name| name.local_name == local_name)
            || self.cut.module.files.iter().any(|file| file.text.contains(&calls))
    }

    /// Leaves out the providers that a new root does not need. Says whether anything is left.
    fn trim_settings(&mut self, file: &File, block: &Block) -> bool {
        let mut left = block.body.attributes.len() + block.body.blocks.len();
        for required in block.body.blocks("required_providers") {
            let (needed, others): (Vec<_>, Vec<_>) =
                required.body.attributes.iter().partition(|it| self.needs_provider(&it.name));
            let spans = if needed.is_empty() {
                vec![&required.span]
            } else {
                others.iter().map(|it| &it.span).collect()
            };
            for span in spans {
                self.edits.excerpts.remove(file, with_comments(file, span.clone()));
            }
            left -= usize::from(needed.is_empty());
        }
        left > 0
    }

    fn requirements(&mut self) -> Result<(), Refusal> {
        let (cut, change) = (self.cut, &mut self.edits.change);
        if cut.existing.is_some() {
            let mut requirements = Requirements::default();
            let is_new = |name: &&ProviderName| {
                cut.module.required_provider(&name.local_name).is_some()
                    && self.to.required_provider(&name.local_name).is_none()
            };
            for name in cut.providers().filter(is_new) {
                requirements.add(&ProviderName { alias: None, ..name.clone() });
            }
            return requirements.declare(cut.module, self.to, change);
        }
        let lock = cut.project.files().current(LOCK_FILE.as_ref()).map_err(Refusal::invalid)?;
        lock.inspect(|text| change.append(cut.into.join(LOCK_FILE), text));
        Ok(())
    }
}
