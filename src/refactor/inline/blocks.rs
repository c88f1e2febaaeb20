//! What each block takes over from the call, and what it is called next to the caller's own.

use std::sync::Arc;

use foldhash::HashMap;

use super::Inlining;
use crate::address::{Name, Path};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::names::{Names, is_generic, joined};
use crate::refactor::boundary::{Additions, Boundary, paths};
use crate::semantic::{Declaration, Module};
use crate::syntax::Block;

/// A block keeps its label if that is free, and otherwise takes the call's with it.
pub(super) fn new_names(boundary: &Boundary<'_>) -> HashMap<Arc<Name>, Arc<Name>> {
    let (call, inner) = (&boundary.name.label, &boundary.inner.module);
    let mut taken = names_in_use(&boundary.outer.module, &boundary.name);
    let (clashing, free): (Vec<_>, Vec<_>) =
        inner.declarations().map(|block| block.name).partition(|name| taken.contains(name));
    let mut names: HashMap<_, _> = free.iter().map(|&name| (name.clone(), name.clone())).collect();
    taken.extend(free.into_iter().cloned());
    for old in clashing {
        let siblings =
            taken.iter().filter(|n| (n.kind, &n.type_name) == (old.kind, &old.type_name));
        let short = is_generic(&old.label).then(|| call.to_string());
        let wishes: Vec<_> = short.into_iter().chain([joined(call, &old.label)]).collect();
        let label = Names::new(siblings.map(|name| &*name.label)).take(&wishes);
        let new = Name::new(old.kind, &old.type_name, &label);
        taken.push(new.clone());
        names.insert(old.clone(), new);
    }
    names
}

/// The names that are declared, or that an older block moves or removes. One that went into the
/// call may come back.
fn names_in_use(module: &Module, call: &Arc<Name>) -> Vec<Arc<Name>> {
    let end = |block: &Block, end| block.body.value(end)?.as_path();
    let starts_at_call = |path: Path| path.first().is_some_and(|step| step.name == *call);
    let older = module.blocks("moved").chain(module.blocks("removed")).map(|(_, block)| block);
    let vacated = older.filter(|block| !end(block, "to").is_some_and(starts_at_call));
    let vacated = vacated.filter_map(|block| Some(end(block, "from")?.first()?.name.clone()));
    module.declarations().map(|block| block.name.clone()).chain(vacated).collect()
}

impl Inlining<'_> {
    pub(super) fn rewrite_blocks(&mut self) -> Result<(), Refusal> {
        let (outer, inner) = (&self.boundary.outer.module, &self.boundary.inner.module);
        for block in inner.declarations() {
            self.excerpts.relabel(block, &self.blocks[block.name]);
            if let Some((file, edit)) = paths::rebased(block, inner, outer) {
                self.excerpts.edit(file, [edit]);
            }
            let mut additions =
                Additions { dependencies: self.boundary.dependencies(), ..Additions::default() };
            self.repeat(block, &mut additions)?;
            self.boundary.repoint_outwards(block, &mut self.excerpts, &mut additions)?;
            self.add_preconditions(block, &mut additions)?;
            self.excerpts.edit(block.file, additions.edits(block.file, block.block));
        }
        for (file, removed) in inner.blocks("removed") {
            let start = removed.body.value("from").map(|from| from.span.start);
            self.excerpts
                .edit(file, start.map(|at| Edit::new(at..at, format!("{}.", self.call.name))));
        }
        Ok(())
    }

    fn repeat(&mut self, block: Declaration<'_>, additions: &mut Additions) -> Result<(), Refusal> {
        let Some(repetition) = &self.repetition else { return Ok(()) };
        let own = block.body.attribute("count").or(block.body.attribute("for_each"));
        let Some(((file, own), list)) = own.zip(self.instance_lists.get(block.name)) else {
            additions.first.push(repetition.argument());
            return Ok(());
        };
        let over = self.excerpts.text(file, own.value.span.clone())?;
        self.inputs.push(format!("{list} = {}", repetition.instance_list(block, &over)));
        let for_each = format!("for_each = {}", repetition.over_list(block, list));
        self.excerpts.overwrite(file, Edit::new(own.span.clone(), for_each));
        Ok(())
    }

    fn add_preconditions(
        &mut self,
        block: Declaration<'_>,
        additions: &mut Additions,
    ) -> Result<(), Refusal> {
        let preconditions = self.preconditions_of(block)?;
        match block.block.body.blocks("lifecycle").next() {
            _ if preconditions.is_empty() => {}
            Some(lifecycle) => {
                let additions = Additions { last: preconditions, ..Additions::default() };
                self.excerpts.edit(block.file, additions.edits(block.file, lifecycle));
            }
            None => {
                additions.last.push(format!("lifecycle {{\n{}\n}}", preconditions.join("\n\n")));
            }
        }
        Ok(())
    }
}
