//! Whatever read an output of the call reads its value instead.

use indexmap::IndexMap;

use super::{Inlining, comments_of};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::{holds_objects, phrase, typing};
use crate::semantic::{Definition, Merged, Reference, Role, Usage};
use crate::syntax::expr::{Access, By};

/// The usages of the call.
#[derive(Default)]
pub(super) struct Readers<'c> {
    outputs: IndexMap<&'c str, Output<'c>>,
    /// The local that stands for the call as a whole, if anything reads that.
    whole: Option<String>,
}

struct Output<'c> {
    block: Merged<'c>,
    usages: Vec<Usage<'c>>,
    /// The local that holds it. With none, its value is written at each usage.
    local: Option<String>,
}

impl Readers<'_> {
    pub(super) fn need(&self, output: &str) -> bool {
        self.whole.is_some() || self.outputs.contains_key(output)
    }
}

impl<'c> Inlining<'c> {
    /// Also rewrites all that need not wait for the module's code, since the call may be among them.
    pub(super) fn find_readers(&mut self) -> Result<Readers<'c>, Refusal> {
        let (outer, inner) = (&self.boundary.outer.module, &self.boundary.inner.module);
        let mut readers = Readers::default();
        let usages = outer.usages(&Definition::Block(self.call.name.clone()));
        for usage in usages.into_iter().filter(|usage| !usage.role.is_address()) {
            let output =
                self.output_read(&usage).and_then(|name| Some((name, inner.output_block(name)?)));
            if let Some((name, block)) = output {
                let output = Output { block, usages: Vec::new(), local: None };
                readers.outputs.entry(name).or_insert(output).usages.push(usage);
            } else if usage.role == Role::DependsOn {
                let blocks = inner.declarations().filter(|block| holds_objects(block.name));
                let blocks: Vec<_> =
                    blocks.map(|block| self.blocks[block.name].to_string()).collect();
                self.edit_reader(&usage, vec![phrase::replace_entry(&usage, &blocks)]);
            } else {
                let whole =
                    format!("local.{}", readers.whole.get_or_insert_with(|| self.name_local("")));
                phrase::check_unshadowed(&usage, &whole)?;
                self.edit_reader(&usage, vec![Edit::new(usage.reference.span(), whole)]);
            }
        }
        for (name, output) in &mut readers.outputs {
            if !self.reads_well_in_place(output) {
                let local = format!("local.{}", output.local.insert(self.name_local(name)));
                self.redirect(&output.usages, &local, "")?;
            }
        }
        Ok(readers)
    }

    /// The one output that a usage reads, of one instance or of each.
    fn output_read(&self, usage: &Usage<'c>) -> Option<&'c str> {
        let fits = match usage.reference.rest.first()?.by {
            By::Attribute(_) => self.repetition.is_none(),
            By::Index(_) => self.repetition.is_some(),
            By::Splat | By::LegacySplat => self.call.count().is_some(),
        };
        usage.reference.attribute().filter(|_| fits)
    }

    fn reads_well_in_place(&self, Output { block, usages, .. }: &Output<'_>) -> bool {
        let Some((file, value)) = block.attribute("value") else { return false };
        let is_outside = |usage: &Usage<'_>| !std::ptr::eq(usage.top, self.call.block);
        if !usages.iter().all(is_outside)
            || block.value("depends_on").is_some()
            || !comments_on(*block).is_empty()
        {
            return false;
        }
        if self.repetition.is_some() {
            let is_legacy = |u: &Usage<'_>| matches!(u.reference.rest[0].by, By::LegacySplat);
            return self.part_of_block(*block).is_some() && !usages.iter().any(is_legacy);
        }
        let is_all_there_is = |usage: &Usage<'_>| {
            usage.scope.ancestors.is_empty()
                && usage.reference.rest.len() == 1
                && !usage.file.is_json()
        };
        let is_name =
            value.value.reference().is_some() && !file.source(&value.value.span).contains('\n');
        is_name && !self.needs_mark(*block)
            || matches!(&usages[..], [only] if is_all_there_is(only))
    }

    /// For an output such as `aws_vpc.this.id`: the new name of the block, and what follows it.
    fn part_of_block(&self, output: Merged<'_>) -> Option<(String, String)> {
        let (file, attribute) = output.attribute("value").filter(|_| !self.needs_mark(output))?;
        let found = Reference::of(&attribute.value)?;
        let name = found.block().filter(|name| !self.instance_lists.contains_key(*name))?;
        let rest = file.source(&(found.span().end..found.expr.span.end)).to_owned();
        let is_plain = found.rest.iter().all(|access| access.attribute().is_some());
        Some((self.blocks.get(name).filter(|_| is_plain)?.to_string(), rest))
    }

    fn needs_mark(&self, output: Merged<'_>) -> bool {
        let is_marked = |value| typing::is_sensitive(&self.boundary.inner.module, value);
        typing::is_on(output.value("sensitive")) && !output.value("value").is_some_and(is_marked)
    }

    pub(super) fn replace_outputs(&mut self, readers: &Readers<'c>) -> Result<(), Refusal> {
        for output in readers.outputs.values() {
            let value = self.value_of(output.block)?;
            match (&output.local, self.part_of_block(output.block)) {
                (Some(name), _) => self.add_result(&comments_on(output.block), name, &value),
                (None, Some((block, rest))) if self.repetition.is_some() => {
                    self.redirect(&output.usages, &block, &rest)?;
                }
                (None, _) => self.redirect(&output.usages, &value, "")?,
            }
        }
        if let Some(name) = &readers.whole {
            let (module, mut entries) = (&self.boundary.inner.module, Vec::new());
            for (name, block) in
                module.output_names().filter_map(|n| Some((n, module.output_block(n)?)))
            {
                entries.push(format!("{}{name} = {}\n", comments_on(block), self.value_of(block)?));
            }
            self.add_result("", name, &format!("{{\n{}}}", entries.concat()));
        }
        Ok(())
    }

    fn add_result(&mut self, comments: &str, name: &str, value: &str) {
        let each = self.repetition.as_ref().map(|repetition| repetition.for_each_instance(value));
        self.results.push(format!("{comments}{name} = {}", each.as_deref().unwrap_or(value)));
    }

    fn value_of(&self, output: Merged<'_>) -> Result<String, Refusal> {
        let text = |name| {
            let text = output
                .attribute(name)
                .map(|(file, own)| self.excerpts.text(file, own.value.span.clone()));
            text.transpose()
        };
        let mut value = text("value")?.unwrap_or_else(|| "null".to_owned());
        if self.needs_mark(output) {
            value = phrase::call("sensitive", &value);
        }
        // A local has no `depends_on`, but it waits for all that it names.
        Ok(match text("depends_on")? {
            Some(list) => format!("{{\nvalue = {value}\nwaits_for = {list}\n}}.value"),
            None => value,
        })
    }

    /// Makes usages of one output read `value`. If the call repeats, that has an element for each
    /// instance, and `rest` leads from the element to the output.
    fn redirect(&mut self, usages: &[Usage<'_>], value: &str, rest: &str) -> Result<(), Refusal> {
        for usage in usages {
            let (name, accesses) = (usage.reference.span(), usage.reference.rest);
            let is_repeated = self.repetition.is_some();
            let output = accesses[usize::from(is_repeated)].span.clone();
            let is_all = rest.is_empty()
                && Access::split_splat(accesses).is_some_and(|(each, _)| each.len() == 1);
            let edits = if is_repeated && !is_all && usage.role == Role::Value {
                phrase::check_unshadowed(usage, value)?;
                vec![Edit::new(name, value), Edit::new(output, rest)]
            } else {
                vec![phrase::substitute(usage, name.start..output.end, value)?]
            };
            self.edit_reader(usage, edits);
        }
        Ok(())
    }

    fn edit_reader(&mut self, usage: &Usage<'_>, edits: Vec<Edit>) {
        if std::ptr::eq(usage.top, self.call.block) {
            self.excerpts.edit(usage.file, edits);
        } else {
            self.change.edit(usage.file, edits);
        }
    }
}

fn comments_on(output: Merged<'_>) -> String {
    let (file, block) = output.base();
    comments_of(file, &block.span, output.value("value").map(|value| &value.span))
}
