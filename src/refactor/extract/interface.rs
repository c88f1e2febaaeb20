//! The variables and outputs that the inner module gains, and the call that goes with them.

use indexmap::IndexSet;

use super::port_type;
use super::ports::{BlockPart, Port, Ports};
use super::transfer::{Direction, Transfer};
use crate::address::Kind;
use crate::diagnostic::{Diagnostic, Reason, counted};
use crate::refactor::Refusal;
use crate::refactor::additions::Additions;
use crate::refactor::boundary::names::Names;
use crate::refactor::boundary::substitution::{check_replaceable, substitute, tree};
use crate::refactor::boundary::{check_supported, paths};
use crate::refactor::text::{file_for, with_comments};
use crate::semantic::{
    Declaration, Definition, Demands, Marked, Merged, Role, Subject, Usage, name_of,
    reads_the_world,
};
use crate::syntax::display_path;
use crate::syntax::expr::Form;
use crate::syntax::make::{self, Fragment, SourceText};

pub(super) struct Interface {
    variable_names: Names,
    output_names: Names,
    variables: Vec<String>,
    outputs: Vec<String>,
    arguments: Vec<String>,
    /// The `depends_on` of a new call.
    awaited: IndexSet<String>,
    /// The `providers` argument, if the call needs one and has none.
    pub providers: Option<String>,
}

impl Interface {
    /// Gives the references that now cross the call a variable or an output to go through.
    pub(super) fn connect<'c>(
        transfer: &mut Transfer<'c>,
        usages: Vec<Usage<'c>>,
    ) -> Result<Self, Refusal> {
        let (selection, inner) = (transfer.selection, &transfer.boundary.inner.module);
        let variable_names = Names::of_variables(inner.variables().map(|(name, _)| name));
        let (variables, outputs, arguments, awaited, providers) = Default::default();
        let output_names = Names::new(inner.output_names());
        let mut interface = Self {
            variable_names,
            output_names,
            variables,
            outputs,
            arguments,
            awaited,
            providers,
        };
        let (mut needed, mut offered) = (Ports::default(), Ports::default());
        let schemas = &transfer.boundary.project.facts().schemas;
        for usage in usages {
            let renamed = usage.reference.definition().and_then(|own| selection.renamed(own));
            match (selection.carries(&usage), renamed, &usage.reference.subject) {
                (true, Some(new), _) => transfer.rename(&usage, &new),
                (true, None, Subject::Path("module"))
                    if let Some(folder) = folder(transfer, &usage)? =>
                {
                    transfer.edit(&usage, [substitute(&usage, 0, &folder)?]);
                }
                (true, None, _) if usage.role == Role::DependsOn && call_can_wait(transfer) => {
                    interface
                        .awaited
                        .insert(usage.file.source(&usage.reference.expr.span).to_owned());
                    transfer.excerpts.remove(usage.file, usage.attribute.span.clone());
                }
                (true, None, Subject::Definition(_) | Subject::Path("module")) => {
                    needed.add(selection.module, schemas, usage)?;
                }
                (false, Some(_), _) => offered.add(selection.module, schemas, usage)?,
                _ => {}
            }
        }
        let (inwards, outwards) = match transfer.direction {
            Direction::In => (needed, offered),
            Direction::Out => (offered, needed),
        };
        let demands = Demands::new(transfer.sides().0);
        for port in inwards.sorted() {
            let variable = interface.variable_for(transfer, &port, &demands)?;
            interface.redirect(transfer, &port, &variable)?;
        }
        for port in outwards.sorted() {
            let output = interface.output_for(transfer, &port)?;
            interface.redirect(transfer, &port, &output)?;
        }
        Ok(interface)
    }

    fn redirect<'c>(
        &mut self,
        transfer: &mut Transfer<'c>,
        port: &Port<'c>,
        reference: &Fragment,
    ) -> Result<(), Refusal> {
        for usage in &port.usages {
            check_replaceable(usage, reference)?;
            transfer.edit(usage, port.edits(usage, reference.text()));
            // A data source waits for a resource that it names itself, but not for one behind a
            // variable or an output.
            let resource = usage
                .reference
                .block()
                .filter(|name| name.kind == Kind::Managed && usage.role == Role::Value);
            let reader = name_of(usage.top).filter(|name| reads_the_world(name));
            let Some((resource, reader)) = resource.zip(reader) else { continue };
            if call_can_wait(transfer) && transfer.selection.carries(usage) {
                self.awaited.insert(resource.to_string());
            } else {
                let awaited = &mut transfer.additions.entry(reader).or_default().dependencies;
                awaited.extend(
                    (!awaited.iter().any(|entry| entry == reference.text()))
                        .then(|| reference.text().to_owned()),
                );
            }
        }
        Ok(())
    }

    /// The reference by which the inner module reads a port.
    fn variable_for(
        &mut self,
        transfer: &Transfer<'_>,
        port: &Port<'_>,
        demands: &Demands<'_>,
    ) -> Result<Fragment, Refusal> {
        let (boundary, from) = (transfer.boundary, transfer.sides().0);
        let behind = name_behind(transfer, port);
        let value = port.value(behind.as_ref());
        let is_given = |name: &&str| {
            let given = boundary.argument(name).map(|(file, own)| file.source(&own.value.span));
            given == Some(value.text()) && boundary.passes_unchanged(name)
        };
        if let Some(name) = boundary.inner.module.variables().map(|(name, _)| name).find(is_given) {
            return Ok(make::name("var").attribute(name));
        }
        let mut wishes = port.names(behind.as_ref());
        for wish in wishes.iter_mut().filter(|_| port.is_for_order()) {
            wish.insert_str(0, "wait_for_");
        }
        let name = self.variable_names.take(&wishes);
        let model = match &port.definition {
            Some(Definition::Variable(own)) => from.module.variable(own),
            _ => None,
        };
        check_supported(
            model.and_then(Merged::unsupported),
            &format!("{value} cannot be passed on"),
        )?;
        let inferred =
            || port_type::constraint(port, from, &boundary.project.facts().schemas, demands);
        let ty = setting(model, "type").or_else(inferred).unwrap_or_else(|| make::name("any"));
        let mut lines = vec![make::argument("type", &ty)];
        lines.extend(setting(model, "const").map(|flag| make::argument("const", &flag)));
        self.variables.push(block(
            transfer,
            ("variable", &name),
            port,
            setting(model, "description"),
            lines,
        )?);
        self.arguments.push(make::argument(&name, &value));
        Ok(make::name("var").attribute(&name))
    }

    /// The reference by which the outer module reads a port.
    fn output_for(
        &mut self,
        transfer: &Transfer<'_>,
        port: &Port<'_>,
    ) -> Result<Fragment, Refusal> {
        let (call, module) = (make::name(&transfer.boundary.name), &transfer.boundary.inner.module);
        if port.is_for_order()
            && transfer.boundary.call.is_none()
            && transfer.selection.blocks.len() == 1
        {
            return Ok(call);
        }
        let behind = name_behind(transfer, port);
        let value = port.value(behind.as_ref());
        let gives_it = |name: &&str| {
            let output = module.output_block(name).filter(|output| is_plain(*output));
            setting(output, "value").is_some_and(|given| given == value)
        };
        if let Some(name) = module.output_names().find(gives_it) {
            return Ok(call.attribute(name));
        }
        let mut wishes = port.names(behind.as_ref());
        for wish in wishes.iter_mut().filter(|_| port.is_for_order()) {
            wish.push_str("_ready");
        }
        let name = self.output_names.take(&wishes);
        self.outputs.push(block(
            transfer,
            ("output", &name),
            port,
            None,
            vec![make::argument("value", &value)],
        )?);
        Ok(call.attribute(&name))
    }

    /// Writes the variables, the outputs and the call. A new call takes the place of `first`.
    pub(super) fn write(self, transfer: &mut Transfer<'_>, first: Option<Declaration<'_>>) {
        let (boundary, change) = (transfer.boundary, &mut transfer.change);
        let Self { variables, outputs, arguments, awaited, providers, .. } = self;
        let module = &boundary.inner.module;
        for (keyword, blocks) in [("variable", &variables), ("output", &outputs)] {
            if !blocks.is_empty() {
                change.append(
                    file_for(module, keyword, &format!("{keyword}s.tf")),
                    blocks.join("\n\n"),
                );
            }
        }
        let mut paragraphs = Vec::from_iter(providers);
        paragraphs.extend((!arguments.is_empty()).then(|| arguments.join("\n")));
        if let Some(call) = boundary.call {
            let additions = Additions { last: paragraphs, ..Additions::default() };
            change.edit(call.file, additions.edits(call.file, call.block));
        } else if let Some(Declaration { file, block, .. }) = first {
            let source = paths::source(&boundary.outer.module.dir, &module.dir).unwrap_or_default();
            paragraphs.insert(0, make::argument("source", &make::string(&source)));
            let awaited: Vec<_> = awaited.iter().map(make::name).collect();
            paragraphs.extend(
                (!awaited.is_empty()).then(|| make::argument("depends_on", &make::list(&awaited))),
            );
            change.replace(
                file,
                with_comments(file, block.span.clone()),
                make::block("module", &[&boundary.name.label], paragraphs),
            );
        }
        if variables.len() + outputs.len() > 0 {
            let (variables, outputs) =
                (counted(variables.len(), "variable"), counted(outputs.len(), "output"));
            change
                .done
                .push(format!("Gave {} {variables} and {outputs}", display_path(&module.dir)));
        }
    }
}

/// Whether a new call holds only a data source or another call. Its `depends_on` then puts reads
/// off exactly as the block's did, where one on a variable would do so for more.
fn call_can_wait(transfer: &Transfer<'_>) -> bool {
    let mut blocks = transfer.selection.blocks.values();
    let is_reader = |kind| matches!(kind, Kind::Data | Kind::Module);
    transfer.boundary.call.is_none()
        && blocks.len() == 1
        && blocks.all(|moving| is_reader(moving.name.kind) && !moving.block.body.is_overridden())
}

/// What `path.module` becomes, unless a variable brings it.
fn folder(transfer: &Transfer<'_>, usage: &Usage<'_>) -> Result<Option<Fragment>, Refusal> {
    let (from, to) = transfer.sides();
    match transfer.direction {
        Direction::In => {
            Ok(usage.runs_on_destroy().then(|| paths::folder(&to.module, &from.module)))
        }
        Direction::Out => transfer.boundary.inner_folder(usage).map(Some),
    }
}

/// What the definition behind a port is called afterwards.
fn name_behind(transfer: &Transfer<'_>, port: &Port<'_>) -> Option<Definition> {
    let old = port.definition.as_ref()?;
    Some(transfer.selection.renamed(old).unwrap_or_else(|| old.clone()))
}

/// A variable or an output, with the marks that all of its value has.
fn block(
    transfer: &Transfer<'_>,
    (keyword, name): (&str, &str),
    port: &Port<'_>,
    description: Option<Fragment>,
    mut lines: Vec<String>,
) -> Result<String, Refusal> {
    let from = transfer.sides().0;
    let made =
        || make::string(&port.description(&from.module, name_behind(transfer, port).as_ref()));
    lines.insert(0, make::argument("description", &description.unwrap_or_else(made)));
    let old = port.value(port.definition.as_ref());
    let value = tree(&old)?;
    let sensitivity = transfer.boundary.outer.marked(&transfer.origin(), None, &value);
    let attribute =
        port.block.zip(port.attribute()).filter(|_| !matches!(port.part, BlockPart::OfEach(_)));
    let schemas = &transfer.boundary.project.facts().schemas;
    if sensitivity == Marked::Wholly
        || attribute.is_some_and(|(block, name)| schemas.is_sensitive(block.name, name))
    {
        lines.push("sensitive = true".to_owned());
    }
    if from.is_ephemeral(&value) {
        let is_one_value =
            matches!(from.module.follow(&value).form, Form::Traversal(..) | Form::Template(_));
        let reader = port.usages.iter().find(|usage| {
            !is_one_value && usage.reference.block().is_none() && !usage.reference.rest.is_empty()
        });
        if let Some(usage) = reader {
            let message = format!(
                "only a part of {old} is ephemeral, and a {keyword} would make all of it so"
            );
            let reason = Diagnostic::refusal(Reason::NoEquivalent, message)
                .at(usage.file.locate(usage.reference.expr.span.clone()));
            return Err(reason.help("give the ephemeral part a local of its own first").into());
        }
        lines.push("ephemeral = true".to_owned());
    }
    Ok(make::block(keyword, &[name], [lines.join("\n")]))
}

fn setting(block: Option<Merged<'_>>, name: &str) -> Option<Fragment> {
    block?.attribute(name).map(|(file, attribute)| SourceText::of(file).fragment(&attribute.value))
}

/// Whether an output is its value and nothing more.
pub(super) fn is_plain(output: Merged<'_>) -> bool {
    let says_no_more = |name: &str| matches!(name, "value" | "description");
    !output.is_overridden()
        && !output.base().0.is_json()
        && output.nested().next().is_none()
        && output.attributes().all(|(_, attribute)| says_no_more(&attribute.name))
}
