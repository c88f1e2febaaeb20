//! The values of variables and outputs, for code that no longer reads them through the call, and
//! the locals and variables that a module gains to hold them.

use super::conversion::Converter;
use super::literal::untyped;
use super::names::{Names, joined};
use super::substitution::tree;
use super::{Boundary, Requirements, native_only};
use crate::diagnostic::{Diagnostic, Reason, listed};
use crate::refactor::text::file_for;
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::eval::{Evaluator, Type};
use crate::semantic::{Definition, Demand, Marked, Merged, Module, Reference, type_of};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, Fragment, SourceText};

/// A conversion that makes a line longer than this, or adds more lines, is not worth reading.
const MAX_WIDTH: usize = 140;
const MAX_NEW_LINES: usize = 24;

pub(crate) struct NewDefinitions<'c> {
    boundary: &'c Boundary<'c>,
    local_names: Names,
    variable_names: Names,
    locals: Vec<String>,
    /// Each with the name of the inner module's variable.
    variables: Vec<(String, String)>,
    /// What the function `convert` is called for.
    converted: Vec<Definition>,
}

impl<'c> NewDefinitions<'c> {
    /// `module` is the one that gains them, on either side of the call.
    pub(crate) fn new(boundary: &'c Boundary<'c>, module: &Module) -> Self {
        let mut locals: Vec<_> = module.local_names().map(str::to_owned).collect();
        let mut variables: Vec<_> = module.variables().map(|(name, _)| name.to_owned()).collect();
        for definition in module.query_definitions() {
            match definition {
                Definition::Local(name) => locals.push(name.into()),
                Definition::Variable(name) => variables.push(name.into()),
                _ => {}
            }
        }
        let local_names = Names::new(locals.iter().map(String::as_str));
        let variable_names = Names::of_variables(variables.iter().map(String::as_str));
        let (locals, variables, converted) = Default::default();
        Self { boundary, local_names, variable_names, locals, variables, converted }
    }

    /// For a local that crosses the call: its own name if that is free.
    pub(crate) fn rename_local(&mut self, own: &str) -> String {
        self.local_names.take(&[own.to_owned(), joined(&self.boundary.name.label, own)])
    }

    /// A name for a new local, after the call and a part of it.
    pub(crate) fn name_local(&mut self, part: &str) -> String {
        self.local_names.take(&[joined(&self.boundary.name.label, part)])
    }

    pub(crate) fn define_local(&mut self, comments: &str, name: &str, value: &Fragment) {
        self.locals.push(format!("{comments}{}", make::argument(name, value)));
    }

    /// Names and defines a local, and gives the reference to it.
    pub(crate) fn local(&mut self, part: &str, comments: &str, value: &Fragment) -> Fragment {
        let name = self.name_local(part);
        self.define_local(comments, &name, value);
        make::name("local").attribute(&name)
    }

    /// The block of the locals that were defined since the last call, or nothing.
    pub(crate) fn take_locals(&mut self) -> String {
        locals_block(&std::mem::take(&mut self.locals))
    }

    /// What a variable of the inner module is worth in the outer one. `given` is its argument.
    ///
    /// A constant stays a variable if it `must_hide` from `validate`, or no literal has its type.
    pub(crate) fn variable(
        &mut self,
        name: &str,
        given: Option<Fragment>,
        demand: Demand,
        must_hide: bool,
    ) -> Result<Fragment, Refusal> {
        let boundary = self.boundary;
        let own = Definition::Variable(name.into());
        let missing = || {
            boundary.refusal(Reason::NotFound, format!("{} has no value for {own}", boundary.name))
        };
        let variable = boundary.inner.module.variable(name).ok_or_else(missing)?;
        for (file, block) in variable.layers() {
            native_only(file, &block.span, &own.to_string())?;
        }
        let default = setting(variable, "default");
        let is_null = |given: &Fragment| given.text() == "null" && !variable.is_nullable();
        let value =
            given.filter(|given| !is_null(given)).or(default.clone()).ok_or_else(missing)?;
        let fallback = default.filter(|default| !variable.is_nullable() && *default != value);
        let expr = tree(&value)?;
        let written = self.written_out(variable, &value, fallback.as_ref(), demand);
        let converted = match written.filter(|_| !must_hide) {
            Some(converted) => converted,
            None if let Some(default) = as_default(&value, &expr) => {
                return Ok(self.keep_variable(name, variable, &default, &expr));
            }
            None if must_hide => return Err(self.rejected(&own)),
            None => self.by_function(own, variable, &value, fallback.as_ref())?,
        };
        let sensitivity = boundary.outer.marked(&[], Some(&boundary.name), &expr);
        Ok(marked(variable, converted, sensitivity))
    }

    /// What an output is worth. `value` is its expression, as the outer module spells that.
    pub(crate) fn output(
        &mut self,
        name: &str,
        value: Fragment,
        demand: Demand,
    ) -> Result<Fragment, Refusal> {
        let inner = self.boundary.inner;
        let Some((output, expr)) = inner.module.output_block(name).zip(inner.module.output(name))
        else {
            return Ok(value);
        };
        let stays =
            output.declared_type().is_none_or(|ty| ty.preserves(&type_of(inner, None, expr)));
        let converted = match self.written_out(output, &value, None, demand) {
            _ if stays => value,
            Some(converted) => converted,
            None => self.by_function(Definition::Output(name.into()), output, &value, None)?,
        };
        Ok(marked(output, converted, self.boundary.outer.marked(&self.boundary.path(), None, expr)))
    }

    fn written_out(
        &self,
        declared: Merged<'_>,
        value: &Fragment,
        default: Option<&Fragment>,
        demand: Demand,
    ) -> Option<Fragment> {
        let ty = declared.declared_type().unwrap_or(Type::Any);
        let converted = Converter { boundary: self.boundary, demand }.value(value, &ty, default)?;
        let width = |code: &Fragment| code.text().lines().map(|line| line.trim().len()).max();
        let height = |code: &Fragment| code.text().lines().count();
        let is_readable = width(&converted) <= width(value).max(Some(MAX_WIDTH))
            && height(&converted) <= height(value) + MAX_NEW_LINES;
        is_readable.then_some(converted)
    }

    /// The last resort, which ties the code to a newer engine. Only a root's author may choose that.
    fn by_function(
        &mut self,
        own: Definition,
        declared: Merged<'_>,
        value: &Fragment,
        default: Option<&Fragment>,
    ) -> Result<Fragment, Refusal> {
        let Boundary { project, outer, name, .. } = self.boundary;
        let converter = Converter { boundary: self.boundary, demand: Demand::Exact };
        let is_allowed = project.facts().has_convert
            && project.callers(&outer.module.dir).is_empty()
            && !converter.is_partly_sensitive(&tree(value)?);
        let parts = converter.either(value, default).zip(setting(declared, "type"));
        if let Some((value, ty)) = parts.filter(|_| is_allowed) {
            self.converted.push(own);
            return Ok(make::call("convert", [&value, &ty]));
        }
        let message = format!(
            "what {name} does to the value of {own} cannot be written out both exactly and readably"
        );
        let (file, block) = declared.base();
        let help = "give the value the same type and default where it is declared first";
        Err(Diagnostic::refusal(Reason::HardToRead, message)
            .at(file.locate(block.span.clone()))
            .help(help)
            .into())
    }

    fn rejected(&self, own: &Definition) -> Refusal {
        let message = format!(
            "`validate` would reject the constant that {own} stands for, even in a block that is off"
        );
        let help = "give the call that constant itself, or a variable";
        self.boundary.refusal(Reason::InvalidResult, message).help(help).into()
    }

    fn keep_variable(
        &mut self,
        name: &str,
        variable: Merged<'_>,
        default: &Fragment,
        given: &Expr,
    ) -> Fragment {
        let new = self.variable_names.take(&[joined(&self.boundary.name.label, name)]);
        let copied = |name| Some(make::argument(name, &setting(variable, name)?));
        let is_marked = self.boundary.outer.marked(&[], None, given) != Marked::Nowhere;
        let lines = [
            copied("description"),
            copied("type"),
            Some(make::argument("default", default)),
            (is_marked || variable.is_on("sensitive")).then(|| "sensitive = true".to_owned()),
            copied("ephemeral"),
        ];
        let body = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
        self.variables.push((format!("var.{new}"), make::block("variable", &[&new], [body])));
        make::name("var").attribute(&new)
    }

    /// Writes the variables, and says what they and the conversions need.
    pub(crate) fn finish(self, requirements: &mut Requirements, change: &mut SourceChange) {
        let (names, blocks): (Vec<_>, Vec<_>) = self.variables.into_iter().unzip();
        if !names.is_empty() {
            change.append(
                file_for(&self.boundary.outer.module, "variable", "variables.tf"),
                blocks.join("\n\n"),
            );
            change.done.push(format!(
                "Kept {} with the value as a default, since a literal would not do the same",
                listed(names)
            ));
        }
        if !self.converted.is_empty() {
            requirements.add_engine(">= 1.15");
            change.done.push(format!(
                "Required Terraform 1.15, whose convert() does what the type of {} did",
                listed(self.converted)
            ));
        }
    }
}

fn setting(block: Merged<'_>, name: &str) -> Option<Fragment> {
    block.attribute(name).map(|(file, own)| SourceText::of(file).fragment(&own.value))
}

fn marked(declared: Merged<'_>, value: Fragment, sensitivity: Marked) -> Fragment {
    let needs_mark = declared.is_on("sensitive") && sensitivity != Marked::Wholly;
    if needs_mark { make::call("sensitive", [&value]) } else { value }
}

/// A constant as the `default` of a variable, which may call no function.
fn as_default(value: &Fragment, expr: &Expr) -> Option<Fragment> {
    fn has_call(expr: &Expr) -> bool {
        matches!(expr.form, Form::Call(..)) || expr.children().into_iter().any(has_call)
    }
    let known =
        untyped(&Evaluator::constant(expr)).filter(|_| Reference::all_in(expr).is_empty())?;
    Some(if has_call(expr) { known } else { value.clone() })
}

/// An entry of several lines stands apart.
fn locals_block(entries: &[String]) -> String {
    let is_long = |entry: &String| entry.contains('\n');
    let paragraphs = entries.chunk_by(|a, b| !is_long(a) && !is_long(b)).map(|run| run.join("\n"));
    if entries.is_empty() { String::new() } else { make::block("locals", &[], paragraphs) }
}
