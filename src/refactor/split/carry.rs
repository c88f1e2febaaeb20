//! Copies to the other root what it has now, and takes out of the old one what it has no more.

use std::ops::Range;

use super::Edits;
use super::cut::{Cut, Side};
use crate::diagnostic::{Diagnostic, Reason};
use crate::edit::Edit;
use crate::project::LOCK_FILE;
use crate::refactor::Refusal;
use crate::refactor::boundary::{Requirements, check_supported, native_only, paths};
use crate::refactor::text::with_comments;
use crate::semantic::{Definition, FileRead, Module, ProviderName, Subject, Unsupported};
use crate::syntax::make::{self, SourceText, TemplatePart};
use crate::syntax::{Attribute, Block, File, display_path};

pub(super) fn all(cut: &Cut<'_>, edits: &mut Edits) -> Result<(), Refusal> {
    let empty = Module::new(cut.into.clone(), Vec::new());
    let mut carrier =
        Carrier { cut, to: cut.existing.map_or(&empty, |root| &root.view.config.module), edits };
    carrier.keep_paths();
    for file in cut.module.files.iter().filter(|file| file.kind.is_planned()) {
        file.body.blocks.iter().try_for_each(|block| carrier.block(file, block))?;
    }
    carrier.requirements()
}

struct Carrier<'a, 'c> {
    cut: &'a Cut<'c>,
    to: &'a Module,
    edits: &'a mut Edits,
}

impl Carrier<'_, '_> {
    /// The files stay where they are, so paths to them get longer.
    fn keep_paths(&mut self) {
        let (cut, excerpts) = (self.cut, &mut self.edits.excerpts);
        let origin = cut.project.origin();
        let from_there =
            |path: &str| origin.seen_from(&cut.into, &origin.join(cut.old.dir(), path.as_ref()));
        for block in cut.leaving.iter().filter_map(|name| cut.module.declaration(name)) {
            let Some(((file, written), source)) =
                block.body.attribute("source").zip(block.local_source())
            else {
                continue;
            };
            let source = paths::source("".as_ref(), &from_there(source)).unwrap_or_default();
            excerpts
                .edit(file, [Edit::new(written.value.span.clone(), make::string(&source).text())]);
        }
        let way = display_path(&from_there(""));
        for usage in
            cut.usages(Side::New).filter(|it| matches!(it.reference.subject, Subject::Path(_)))
        {
            let (source, folder) = (SourceText::of(usage.file), usage.reference.expr);
            let edit = if let Some((rest, path)) = usage.path_after() {
                let end = if path.ends_with('/') { "/" } else { "" };
                source.characters(rest, &format!("/{}{end}", display_path(&from_there(path))))
            } else {
                let (start, rest) = (source.fragment(folder), format!("/{way}"));
                let new = make::template([TemplatePart::Value(&start), TemplatePart::Text(&rest)]);
                source.replace(folder, usage.scope.ancestors.last().copied(), &new)
            };
            excerpts.edit(usage.file, [edit]);
        }
        for file in cut.module.files.iter().filter(|file| !file.is_json()) {
            let is_relative = |read: &FileRead<'_>| {
                read.start().is_some_and(|(_, text)| !text.starts_with(['/', '~']))
            };
            let starts = FileRead::all_in(&file.body)
                .filter(is_relative)
                .map(|read| read.path.span.start + 1);
            excerpts.edit(file, starts.map(|at| Edit::new(at..at, format!("{way}/"))));
        }
    }

    /// Whether the other root needs a copy. One that it has already, word for word, will do.
    fn goes(
        &self,
        definition: &Definition,
        file: &File,
        span: &Range<usize>,
    ) -> Result<bool, Refusal> {
        let is_joined = matches!(definition, Definition::Output(name) if self.cut.joined.iter().any(|(_, own)| own == name));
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
