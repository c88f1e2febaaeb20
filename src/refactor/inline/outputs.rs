//! Whatever read an output of the call reads its value instead.

use indexmap::IndexMap;

use super::edits::InlineEdits;
use super::repetition::{MetaArgument, Repetition};
use super::translation::{NewBlockNames, Translation};
use crate::address::{Kind, Name, Step};
use crate::diagnostic::{Diagnostic, Reason};
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::substitution::{
    ValueAtUsages, check_replaceable, replace_entry, substitute,
};
use crate::refactor::boundary::{Boundary, holds_objects};
use crate::refactor::text::comments_of;
use crate::semantic::{
    Declaration, Demands, Merged, OutputRead, Reference, Role, Usage, Validation, name_of,
};
use crate::syntax::expr::{Access, By};
use crate::syntax::make::{self, Fragment};

/// A `depends_on` names no more blocks than this in the place of the call.
const MAX_ENTRIES: usize = 6;

/// The usages of the call.
pub(super) struct OutputReaders<'c> {
    by_output: IndexMap<&'c str, Vec<Usage<'c>>>,
    /// The locals that are named already, since the call itself reads them.
    early_locals: IndexMap<&'c str, String>,
    /// The local that stands for the call as a whole, if anything reads that.
    whole: Option<String>,
    /// The local that stands for all of its blocks in `depends_on`, with its value.
    ready: Option<(String, Fragment)>,
    /// How many accesses lead from the call to an output.
    depth: usize,
}

impl<'c> OutputReaders<'c> {
    /// Also rewrites all that need not wait for the module's code, since the call may be among them.
    pub(super) fn find(
        boundary: &Boundary<'c>,
        call: Declaration<'c>,
        repetition: Option<&Repetition>,
        names: &NewBlockNames,
        edits: &mut InlineEdits<'_>,
    ) -> Result<Self, Refusal> {
        let (outer, inner) = (&boundary.outer.module, &boundary.inner.module);
        let depth = 1 + usize::from(call.repetition().is_some());
        let (by_output, early_locals, whole, ready) = Default::default();
        let mut readers = Self { by_output, early_locals, whole, ready, depth };
        // A call that is switched off is null, and code may count on that.
        let may_be_null = repetition.is_some_and(|own| own.by == MetaArgument::Enabled);
        for OutputRead { usage, output } in outer.output_reads(call) {
            let is_direct = |access: &Access| {
                usage.reference.rest.get(depth - 1).is_some_and(|own| own.span == access.span)
            };
            let output =
                output.filter(|(name, access)| is_direct(access) && inner.output(name).is_some());
            match output.filter(|_| !may_be_null || usage.role == Role::DependsOn) {
                Some((name, _)) => readers.by_output.entry(name).or_default().push(usage),
                None if usage.role == Role::DependsOn => {
                    readers.wait_for_blocks(boundary, &usage, names, edits);
                }
                None => {
                    let name =
                        readers.whole.get_or_insert_with(|| edits.definitions.name_local(""));
                    edits.edit_reader(&usage, [substitute(&usage, 0, &local(name))?]);
                }
            }
        }
        for (output, usages) in &readers.by_output {
            if usages.iter().any(|usage| edits.is_in_call(usage)) {
                let name = edits.definitions.name_local(output);
                readers.point_at(usages, &local(&name), "", edits)?;
                readers.early_locals.insert(output, name);
            }
        }
        Ok(readers)
    }

    /// `depends_on = [module.x]`. A read waits for all that is behind a module or a local, but
    /// only for the resources themselves if it names those.
    fn wait_for_blocks(
        &mut self,
        boundary: &Boundary<'_>,
        usage: &Usage<'_>,
        names: &NewBlockNames,
        edits: &mut InlineEdits<'_>,
    ) {
        let may_read = matches!(&*usage.owner().keyword, "data" | "module");
        let counts = |name: &Name| holds_objects(name) || (may_read && name.kind == Kind::Data);
        let blocks = boundary.inner.module.declarations().filter(|block| counts(block.name));
        let mut entries: Vec<_> = blocks.map(|block| names[block.name].to_string()).collect();
        if (may_read && !entries.is_empty()) || entries.len() > MAX_ENTRIES {
            let list = make::list(&entries.iter().map(make::name).collect::<Vec<_>>());
            let name = self
                .ready
                .take_if(|(_, old)| old.text().len() <= list.text().len())
                .map(|(name, _)| name);
            let (name, _) = self.ready.get_or_insert_with(|| {
                (name.unwrap_or_else(|| edits.definitions.name_local("ready")), list)
            });
            entries = vec![local(name).text().to_owned()];
        }
        edits.edit_reader(usage, [replace_entry(usage, &entries)]);
    }

    pub(super) fn redirect(
        &self,
        translation: &Translation<'_>,
        demands: &Demands<'_>,
        edits: &mut InlineEdits<'_>,
    ) -> Result<(), Refusal> {
        let inner = &translation.boundary.inner.module;
        let for_each_instance = |value: Fragment| match translation.repetition {
            Some(repetition) => repetition.for_each_instance(&value),
            None => value,
        };
        check_constants(translation.boundary)?;
        for (name, usages) in &self.by_output {
            let Some(output) = inner.output_block(name) else { continue };
            let (value, comments) = (value_of(name, output, demands, edits)?, comments_on(output));
            if let Some(local) = self.early_locals.get(name) {
                edits.definitions.define_local(&comments, local, &for_each_instance(value));
            } else if !comments.is_empty()
                || !self.put_in_place(translation, output, &value, usages, edits)?
            {
                let local = edits.definitions.local(name, &comments, &for_each_instance(value));
                self.point_at(usages, &local, "", edits)?;
            }
        }
        if let Some(local) = &self.whole {
            let mut entries = String::new();
            for (name, output) in
                inner.output_names().filter_map(|name| Some((name, inner.output_block(name)?)))
            {
                let entry = make::argument(
                    &make::object_key(name),
                    &value_of(name, output, demands, edits)?,
                );
                entries.extend([&*comments_on(output), &entry, "\n"]);
            }
            edits.definitions.define_local(
                "",
                local,
                &for_each_instance(Fragment::term(format!("{{\n{entries}}}"))),
            );
        }
        if let Some((local, blocks)) = &self.ready {
            edits.definitions.define_local("# For depends_on.\n", local, blocks);
        }
        Ok(())
    }

    /// Says whether the value could stand at each usage.
    fn put_in_place(
        &self,
        translation: &Translation<'_>,
        output: Merged<'_>,
        value: &Fragment,
        usages: &[Usage<'_>],
        edits: &mut InlineEdits<'_>,
    ) -> Result<bool, Refusal> {
        let Boundary { outer, inner, .. } = translation.boundary;
        let Some((file, written)) = output.attribute("value") else { return Ok(false) };
        let is_as_written = edits.excerpts.value(file, &written.value)? == *value;
        let may_fail = inner.module.may_fail(&written.value) || output.value("type").is_some();
        let readers = usages.iter().map(|usage| (usage, self.depth)).collect();
        if !(ValueAtUsages { value, may_fail, module: &outer.module, usages: readers })
            .fits_in_place()
        {
            return Ok(false);
        }
        let Some(repetition) = translation.repetition else {
            return self.point_at(usages, value, "", edits).map(|()| true);
        };
        // `module.x["a"].id` can be `aws_vpc.this["a"].id`.
        let is_legacy = |usage: &Usage<'_>| matches!(usage.reference.rest[0].by, By::LegacySplat);
        let part = Reference::of(&written.value).filter(|found| {
            is_as_written
                && repetition.by != MetaArgument::Enabled
                && found.rest.iter().all(|access| access.attribute().is_some())
                && !usages.iter().any(is_legacy)
        });
        let block = part
            .as_ref()
            .and_then(Reference::block)
            .filter(|name| repetition.list_of(name).is_none());
        let Some((part, block)) =
            part.as_ref().zip(block.and_then(|name| translation.blocks.get(name)))
        else {
            return Ok(false);
        };
        self.point_at(
            usages,
            &make::name(block),
            file.source(&(part.span().end..part.expr.span.end)),
            edits,
        )?;
        Ok(true)
    }

    /// Makes usages of one output read `value`. If the call repeats, that has an element for each
    /// instance, and `rest` leads from the element to the output.
    fn point_at(
        &self,
        usages: &[Usage<'_>],
        value: &Fragment,
        rest: &str,
        edits: &mut InlineEdits<'_>,
    ) -> Result<(), Refusal> {
        for usage in usages {
            let accesses = usage.reference.rest;
            let is_all = rest.is_empty()
                && Access::split_splat(accesses).is_some_and(|(each, _)| each.len() == 1);
            if self.depth == 1 || is_all || usage.role != Role::Value {
                edits.edit_reader(usage, [substitute(usage, self.depth, value)?]);
            } else {
                check_replaceable(usage, value)?;
                edits.edit_reader(
                    usage,
                    [
                        Edit::new(usage.reference.span(), value.text()),
                        Edit::new(accesses[1].span.clone(), rest),
                    ],
                );
            }
        }
        Ok(())
    }
}

fn local(name: &str) -> Fragment {
    make::name("local").attribute(name)
}

/// Refuses an output whose constant makes code in the caller fail, though that may be switched off.
fn check_constants(boundary: &Boundary<'_>) -> Result<(), Refusal> {
    let (outer, validation) = (&boundary.outer.module, Validation::of(boundary.outer));
    let reads = boundary.call.filter(|call| call.repetition().or(call.enabled()).is_none());
    for read in reads.into_iter().flat_map(|call| outer.output_reads(call)) {
        let OutputRead { usage, .. } = &read;
        let owner = name_of(usage.owner()).map(|name| Step { name, key: None });
        let failing = validation.failing_part(&[], owner.as_ref(), &usage.attribute.value);
        if failing.is_some_and(|part| part.span.contains(&usage.reference.expr.span.start)) {
            let message = format!(
                "`validate` would reject the constant that {} stands for",
                usage.file.source(&read.span())
            );
            return Err(Diagnostic::refusal(Reason::InvalidResult, message)
                .at(usage.file.locate(read.span()))
                .into());
        }
    }
    Ok(())
}

fn value_of(
    name: &str,
    output: Merged<'_>,
    demands: &Demands<'_>,
    edits: &mut InlineEdits<'_>,
) -> Result<Fragment, Refusal> {
    let setting = |name| {
        output.attribute(name).map(|(file, own)| edits.excerpts.value(file, &own.value)).transpose()
    };
    let (value, awaited) = (setting("value")?.unwrap_or_else(make::null), setting("depends_on")?);
    let value = edits.definitions.output(name, value, demands.of_output(name))?;
    // A local has no `depends_on`, but it waits for all that it names.
    Ok(match awaited {
        Some(list) => {
            make::tall_object([("value", &value), ("waits_for", &list)]).attribute("value")
        }
        None => value,
    })
}

fn comments_on(output: Merged<'_>) -> String {
    let (file, block) = output.base();
    comments_of(file, &block.span, output.value("value").map(|value| &value.span))
}
