//! The variables and outputs of the inner module, and the call that goes with them.

use std::path::PathBuf;

use super::ports::Port;
use super::transfer::{Direction, Transfer};
use crate::address::Quoted;
use crate::diagnostic::counted;
use crate::refactor::boundary::names::Names;
use crate::refactor::boundary::typing::{self, Types};
use crate::refactor::boundary::{Additions, paths, phrase};
use crate::refactor::text::with_comments;
use crate::semantic::{Declaration, Definition, Merged, Module};
use crate::syntax::display_path;

/// What the module and its call gain.
pub(super) struct Interface {
    variable_names: Names,
    output_names: Names,
    variables: Vec<String>,
    outputs: Vec<String>,
    arguments: Vec<String>,
    /// The `providers` argument, if the call needs one and has none.
    pub providers: Option<String>,
}

impl Interface {
    pub(super) fn of(module: &Module) -> Self {
        Self {
            variable_names: Names::of_variables(module.variables().map(|(name, _)| name)),
            output_names: Names::new(module.output_names()),
            variables: Vec::new(),
            outputs: Vec::new(),
            arguments: Vec::new(),
            providers: None,
        }
    }
}

/// The file in which a module keeps a kind of block: the usual one if it exists or the module has
/// no such block, or else the first that has one.
pub(super) fn file_for(module: &Module, keyword: &str, usual: &str) -> PathBuf {
    let usual = module.dir.join(usual);
    let holder = module.blocks(keyword).find(|(file, _)| !file.is_json() && !file.is_override());
    match holder {
        Some((file, _)) if module.files.iter().all(|file| file.path != usual) => file.path.clone(),
        _ => usual,
    }
}

impl Transfer<'_> {
    /// What the definition behind a port is called afterwards.
    fn name_behind(&self, port: &Port<'_>) -> Option<Definition> {
        let old = port.definition.as_ref()?;
        Some(self.selection.renamed(old).unwrap_or_else(|| old.clone()))
    }

    /// The reference by which the inner module reads a port.
    pub(super) fn variable_for(&mut self, port: &Port<'_>) -> String {
        let behind = self.name_behind(port);
        let value = port.value(behind.as_ref());
        if let Some(name) = self.variable_given(&value) {
            return format!("var.{name}");
        }
        let mut wishes = port.names(behind.as_ref());
        for wish in wishes.iter_mut().filter(|_| port.is_for_order()) {
            wish.insert_str(0, "wait_for_");
        }
        let name = self.interface.variable_names.take(&wishes);
        let from = self.sides().0;
        let model = match &port.definition {
            Some(Definition::Variable(own)) => from.module.variable(own),
            _ => None,
        };
        let inferred = || port.constraint(&Types::new(from, &self.boundary.name));
        let ty = setting(model, "type").or_else(|| inferred().filter(|_| model.is_none()));
        let mut lines = vec![format!("type = {}", ty.as_deref().unwrap_or("any"))];
        lines.extend(setting(model, "const").map(|flag| format!("const = {flag}")));
        let block = self.block("variable", &name, port, setting(model, "description"), lines);
        self.interface.variables.push(block);
        self.interface.arguments.push(format!("{name} = {value}"));
        format!("var.{name}")
    }

    /// A variable that the call gives this value already, and that leaves it as it is.
    fn variable_given(&self, value: &str) -> Option<&str> {
        let mut names = self.boundary.inner.module.variables().map(|(name, _)| name);
        names.find(|name| {
            let given =
                self.boundary.argument(name).map(|(file, own)| file.source(&own.value.span));
            given == Some(value) && self.boundary.passes_unchanged(name, value)
        })
    }

    /// The reference by which the outer module reads a port.
    pub(super) fn output_for(&mut self, port: &Port<'_>) -> String {
        let (call, module) = (&self.boundary.name, &self.boundary.inner.module);
        let is_all = self.boundary.call.is_none() && self.selection.blocks.len() == 1;
        if port.is_for_order() && is_all {
            return call.to_string();
        }
        let behind = self.name_behind(port);
        let value = port.value(behind.as_ref());
        let gives_it = |name: &&str| {
            let output = module.output_block(name).filter(|output| is_plain(*output));
            setting(output, "value").is_some_and(|given| given == value)
        };
        if let Some(name) = module.output_names().find(gives_it) {
            return format!("{call}.{name}");
        }
        let mut wishes = port.names(behind.as_ref());
        for wish in wishes.iter_mut().filter(|_| port.is_for_order()) {
            wish.push_str("_ready");
        }
        let name = self.interface.output_names.take(&wishes);
        let block = self.block("output", &name, port, None, vec![format!("value = {value}")]);
        self.interface.outputs.push(block);
        format!("{call}.{name}")
    }

    fn block(
        &self,
        keyword: &str,
        name: &str,
        port: &Port<'_>,
        description: Option<String>,
        mut lines: Vec<String>,
    ) -> String {
        let made = || port.description(self.name_behind(port).as_ref());
        if let Some(description) = description.or_else(|| Some(Quoted(&made()?).to_string())) {
            lines.insert(0, format!("description = {description}"));
        }
        let (module, value) = (self.selection.module, port.value(port.definition.as_ref()));
        if port.is_sensitive(module) {
            lines.push("sensitive = true".to_owned());
        }
        if phrase::read(&value).is_some_and(|value| typing::is_ephemeral(module, &value)) {
            lines.push("ephemeral = true".to_owned());
        }
        format!("{keyword} \"{name}\" {{\n{}\n}}", lines.join("\n"))
    }

    /// Writes the variables, the outputs and the call. A new call takes the place of `first`.
    pub(super) fn write_interface(&mut self, first: Option<Declaration<'_>>) {
        let (boundary, folder) = (self.boundary, display_path(&self.boundary.inner.module.dir));
        let Interface { variables, outputs, arguments, providers, .. } = &self.interface;
        let module = &boundary.inner.module;
        for (keyword, blocks) in [("variable", variables), ("output", outputs)] {
            let path = file_for(module, keyword, &format!("{keyword}s.tf"));
            if !blocks.is_empty() {
                self.change.append(path, blocks.join("\n\n"));
            } else if boundary.call.is_none() {
                self.change.append(path, format!("# The module's {keyword}s go here."));
            }
        }
        let mut paragraphs = Vec::from_iter(providers.clone());
        paragraphs.extend((!arguments.is_empty()).then(|| arguments.join("\n")));
        if let Some(call) = boundary.call {
            let additions = Additions { last: paragraphs, ..Additions::default() };
            self.change.edit(call.file, additions.edits(call.file, call.block));
        } else if let Some(Declaration { file, block, .. }) = first {
            let source = paths::source(&boundary.outer.module.dir, &module.dir).unwrap_or_default();
            paragraphs.insert(0, format!("source = {}", Quoted(&source)));
            let call =
                format!("module \"{}\" {{\n{}\n}}", boundary.name.label, paragraphs.join("\n\n"));
            self.change.replace(file, with_comments(file, block.span.clone()), call);
        }
        if self.direction == Direction::In || variables.len() + outputs.len() > 0 {
            let (variables, outputs) =
                (counted(variables.len(), "variable"), counted(outputs.len(), "output"));
            self.change.done.push(format!("Gave {folder} {variables} and {outputs}"));
        }
    }
}

fn setting(block: Option<Merged<'_>>, name: &str) -> Option<String> {
    block?.attribute(name).map(|(file, attribute)| phrase::native(file, &attribute.value))
}

/// Whether an output is its value and nothing more.
pub(super) fn is_plain(output: Merged<'_>) -> bool {
    let says_no_more = |name: &str| matches!(name, "value" | "description");
    !output.is_overridden()
        && !output.base().0.is_json()
        && output.nested().next().is_none()
        && output.attributes().all(|(_, attribute)| says_no_more(&attribute.name))
}
