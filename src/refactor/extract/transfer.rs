//! Takes a selection across a module call, and keeps every reference pointing at the same thing.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use super::interface::{Interface, file_for};
use super::ports::{Port, Ports};
use super::selection::{Moving, Selection};
use crate::address::{Kind, Name};
use crate::diagnostic::{counted, listed};
use crate::edit::Edit;
use crate::project::Project;
use crate::refactor::boundary::addresses::{readdress, span_of_steps};
use crate::refactor::boundary::{Additions, Boundary, Excerpts, path_of, paths, phrase};
use crate::refactor::target::Target;
use crate::refactor::text::with_comments;
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::{Config, Declaration, Definition, Module, Role, Subject, Usage, name_of};
use crate::syntax::{Block, File};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    /// From the caller into the module.
    In,
    Out,
}

pub(super) struct Transfer<'c> {
    project: &'c Project,
    pub boundary: &'c Boundary<'c>,
    pub direction: Direction,
    pub selection: &'c Selection<'c>,
    pub change: SourceChange,
    /// The edits to what moves.
    pub excerpts: Excerpts,
    /// What blocks of the module that is left gain, whether they move or stay.
    pub additions: HashMap<Arc<Name>, Additions>,
    pub interface: Interface,
}

impl<'c> Transfer<'c> {
    pub(super) fn new(
        project: &'c Project,
        boundary: &'c Boundary<'c>,
        direction: Direction,
        selection: &'c Selection<'c>,
    ) -> Self {
        let (change, excerpts, additions) = Default::default();
        let interface = Interface::of(&boundary.inner.module);
        Self { project, boundary, direction, selection, change, excerpts, additions, interface }
    }

    pub(super) fn run(mut self) -> Result<SourceChange, Refusal> {
        let usages = self.selection.module.all_usages();
        let usages =
            usages.filter(|usage| !usage.role.is_address() && usage.role != Role::Provider);
        let usages = self.take_shortcuts(usages.collect())?;
        self.connect(usages)?;
        self.keep_providers()?;
        self.readdress()?;
        self.relabel();
        self.carry()?;
        Ok(self.change)
    }

    /// The module that is left, and the one that is entered.
    pub(super) fn sides(&self) -> (&'c Config, &'c Config) {
        let Boundary { outer, inner, .. } = *self.boundary;
        match self.direction {
            Direction::In => (outer, inner),
            Direction::Out => (inner, outer),
        }
    }

    /// An edit to the module that is left, whether the usage moves or stays.
    pub(super) fn edit(&mut self, usage: &Usage<'_>, edits: Vec<Edit>) {
        if self.selection.carries(usage) {
            self.excerpts.edit(usage.file, edits);
        } else {
            self.change.edit(usage.file, edits);
        }
    }

    /// Gives the references that now cross the call a variable or an output to go through.
    fn connect(&mut self, usages: Vec<Usage<'c>>) -> Result<(), Refusal> {
        let (mut needed, mut offered) = (Ports::default(), Ports::default());
        for usage in usages {
            let renamed = usage.reference.definition().and_then(|own| self.selection.renamed(own));
            match (self.selection.carries(&usage), renamed, &usage.reference.subject) {
                (true, Some(new), _) => self.rename(&usage, &new),
                (true, None, Subject::Path("module")) if let Some(folder) = self.folder(&usage) => {
                    let edit = phrase::substitute(&usage, usage.reference.span(), &folder)?;
                    self.edit(&usage, vec![edit]);
                }
                (true, None, Subject::Definition(_) | Subject::Path("module")) => {
                    needed.add(self.selection.module, usage)?;
                }
                (false, Some(_), _) => offered.add(self.selection.module, usage)?,
                _ => {}
            }
        }
        let (inwards, outwards) = match self.direction {
            Direction::In => (needed, offered),
            Direction::Out => (offered, needed),
        };
        for port in inwards.sorted() {
            let variable = self.variable_for(&port);
            self.redirect(&port, &variable)?;
        }
        for port in outwards.sorted() {
            let output = self.output_for(&port);
            self.redirect(&port, &output)?;
        }
        Ok(())
    }

    pub(super) fn rename(&mut self, usage: &Usage<'_>, new: &Definition) {
        if usage.reference.definition() != Some(new) {
            self.excerpts.edit(usage.file, [Edit::new(usage.reference.span(), new.to_string())]);
        }
    }

    /// What `path.module` becomes, unless a variable brings it.
    fn folder(&self, usage: &Usage<'_>) -> Option<String> {
        let (from, to) = self.sides();
        match self.direction {
            Direction::In => {
                paths::is_at_destruction(usage).then(|| paths::folder(&to.module, &from.module))
            }
            Direction::Out => Some(self.boundary.inner_folder(usage)),
        }
    }

    fn redirect(&mut self, port: &Port<'c>, reference: &str) -> Result<(), Refusal> {
        for usage in &port.usages {
            phrase::check_unshadowed(usage, reference)?;
            self.edit(usage, port.edits(usage, reference));
            // A data source waits for a resource that it names itself, but not for one behind a
            // variable or an output.
            let reader = name_of(usage.owner()).filter(|name| name.kind == Kind::Data);
            if let Some(reader) = reader.filter(|_| port.is_known_early() && !usage.file.is_json())
            {
                let waits_for = &mut self.additions.entry(reader).or_default().dependencies;
                if usage.role == Role::Value && waits_for.iter().all(|entry| entry != reference) {
                    waits_for.push(reference.to_owned());
                }
            }
        }
        Ok(())
    }

    /// Lets `import` blocks and tests follow.
    fn readdress(&mut self) -> Result<(), Refusal> {
        for moving in self.selection.blocks.values() {
            let (from, to) = match self.direction {
                Direction::In => (path_of(moving.block.name), self.boundary.inside(&moving.name)),
                Direction::Out => (self.boundary.inside(moving.block.name), path_of(&moving.name)),
            };
            let target = Target { module: self.selection.module, block: moving.block };
            for found in target.references(self.project) {
                let (usage, end) = (&found.usage, found.step + 1);
                let start = end.checked_sub(from.len()).filter(|_| usage.role.is_address());
                let span = start.and_then(|start| span_of_steps(&usage.reference, start..end));
                let is_own = self.selection.module.files.iter().any(|f| f.path == usage.file.path);
                if usage.role.is_address() || !is_own {
                    readdress(&mut self.change, usage, span, &to.to_string())?;
                }
            }
        }
        Ok(())
    }

    /// The names and sources that are written in what moves.
    fn relabel(&mut self) {
        let (from, to) = self.sides();
        for Moving { block, name } in self.selection.blocks.values() {
            self.excerpts.relabel(*block, name);
            if let Some((file, edit)) = paths::rebased(*block, &from.module, &to.module) {
                self.excerpts.edit(file, [edit]);
            }
        }
        for (old, new) in &self.selection.locals {
            if let Some((file, _, local)) = from.module.local_attribute(old) {
                self.excerpts.edit(file, [Edit::new(local.name_span.clone(), new)]);
            }
        }
    }

    /// Cuts the text out, and writes it and the call.
    fn carry(&mut self) -> Result<(), Refusal> {
        let (from, to) = self.sides();
        self.add_to_blocks(&from.module);
        // A new call takes the place of the first block.
        let blocks = self.selection.blocks.values().map(|moving| moving.block);
        let first = blocks.min_by_key(|block| (&block.file.path, block.block.span.start));
        let first = first.filter(|_| self.boundary.call.is_none());
        for file in from.module.files.iter().filter(|file| !file.is_test()) {
            for block in &file.body.blocks {
                let Some((text, spans)) = self.cut(file, block)? else { continue };
                self.change.append(self.destination(&to.module, file), text);
                if !first.is_some_and(|first| std::ptr::eq(first.block, block)) {
                    for span in spans {
                        self.change.remove(file, span);
                    }
                }
            }
        }
        if !self.selection.locals.is_empty() {
            let locals = self.selection.locals.keys().map(|name| format!("local.{name}"));
            let count = counted(locals.len(), "local");
            self.change.done.push(format!("Took {count} along: {}", listed(locals)));
        }
        self.write_interface(first);
        Ok(())
    }

    fn add_to_blocks(&mut self, module: &Module) {
        for (name, additions) in std::mem::take(&mut self.additions) {
            let Some(Declaration { file, block, .. }) = module.declaration(&name) else { continue };
            let edits = additions.edits(file, block);
            if self.selection.blocks.contains_key(&name) {
                self.excerpts.edit(file, edits);
            } else {
                self.change.edit(file, edits);
            }
        }
    }

    /// What moves of a top-level block: its new text, and the spans that it leaves.
    fn cut(&mut self, file: &File, block: &Block) -> Result<Option<Cut>, Refusal> {
        let whole = with_comments(file, block.span.clone());
        let locals = block.body.attributes.iter().filter(|_| block.keyword == "locals");
        let (going, staying): (Vec<_>, Vec<_>) = locals
            .map(|local| (&*local.name, with_comments(file, local.span.clone())))
            .partition(|(name, _)| self.selection.locals.contains_key(name));
        let is_selected =
            name_of(block).is_some_and(|name| self.selection.blocks.contains_key(&name));
        if is_selected || !going.is_empty() && staying.is_empty() {
            return Ok(Some((self.excerpts.text(file, whole.clone())?, vec![whole])));
        }
        let mut text = String::new();
        for (_, span) in &going {
            let above = &file.text[file.text[..span.start].trim_end().len()..span.start];
            let starts_paragraph = !text.is_empty() && above.matches('\n').count() > 1;
            text += if starts_paragraph { "\n\n" } else { "\n" };
            text += &self.excerpts.text(file, span.clone())?;
        }
        let spans: Vec<_> = going.into_iter().map(|(_, span)| span).collect();
        Ok((!spans.is_empty()).then(|| (format!("locals {{{text}\n}}"), spans)))
    }

    /// An override stays one. All else goes to `main.tf`, or next to the call.
    fn destination(&self, to: &Module, file: &File) -> PathBuf {
        match (self.direction, self.boundary.call) {
            _ if file.is_override() => to.dir.join(file.path.file_name().unwrap_or_default()),
            (Direction::Out, Some(call)) => call.file.path.clone(),
            _ => file_for(to, "resource", "main.tf"),
        }
    }
}

type Cut = (String, Vec<Range<usize>>);
