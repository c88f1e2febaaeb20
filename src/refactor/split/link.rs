//! The references that cross the cut, and those that no longer have to.

use std::sync::Arc;

use super::backend::{Backends, folder_name};
use super::cut::{Cut, Joined, Side};
use super::{Edits, Request};
use crate::address::{Kind, Name};
use crate::diagnostic::counted;
use crate::edit::Edit;
use crate::refactor::Refusal;
use crate::refactor::boundary::names::{Names, joined};
use crate::refactor::extract::{Port, Ports};
use crate::refactor::text::{file_for, with_comments};
use crate::semantic::{Definition, Module, Reference, Role, Schemas, Sensitivity, Usage};
use crate::syntax::File;
use crate::syntax::expr::{Access, Expr, Form};
use crate::syntax::make::{self, For, Fragment, Precedence, SourceText};

const REMOTE_STATE: &str = "terraform_remote_state";

/// The `terraform_remote_state` by which one root reads the other.
pub(crate) struct Link {
    pub reader: Side,
    pub label: String,
    pub values: Vec<Crossing>,
}

/// A new output of the root that is read.
pub(crate) struct Crossing {
    pub output: String,
    /// Its expression, which means the same before the split.
    pub value: Fragment,
    pub block: Arc<Name>,
    pub attribute: Option<String>,
    pub is_sensitive: bool,
}

/// The backends of a new root, and what tells several apart.
type States<'a> = (Option<&'a Backends>, Option<&'a Fragment>);

pub(super) fn connect(
    cut: &Cut<'_>,
    request: &Request,
    states: States<'_>,
    edits: &mut Edits,
) -> Result<Option<Link>, Refusal> {
    let reader =
        [Side::Old, Side::New].into_iter().find(|&side| cut.crossing(side).next().is_some());
    let link = reader.map(|reader| cross(cut, request, (reader, states), edits)).transpose()?;
    join(cut, reader == Some(Side::New), edits)?;
    Ok(link)
}

fn cross(
    cut: &Cut<'_>,
    request: &Request,
    (reader, (new, selector)): (Side, States<'_>),
    edits: &mut Edits,
) -> Result<Link, Refusal> {
    let empty = Module::new(cut.into.clone(), Vec::new());
    let other = cut.existing.map_or(&empty, |root| &root.view.config.module);
    let (own, read) = if reader == Side::Old { (cut.module, other) } else { (other, cut.module) };
    let label = if let Some((_, data)) = cut.existing_link(reader) {
        data.name.label.to_string()
    } else {
        let states = [cut.module, other]
            .into_iter()
            .flat_map(Module::declarations)
            .filter(|it| &*it.name.type_name == REMOTE_STATE);
        let label = Names::new(states.map(|it| &*it.name.label))
            .take(&[joined(&folder_name(cut.project, &read.dir).replace('.', "_"), "")]);
        let backend = match (reader, new) {
            (Side::Old, Some(new)) => new.clone(),
            _ => Backends::of(
                cut.project,
                cut.existing.filter(|_| reader == Side::Old).unwrap_or(cut.old),
                request,
            ),
        };
        let [kind, config] =
            backend.arguments(cut.project, &own.dir, (request.has_workspaces, selector))?;
        let workspace =
            if request.has_workspaces { "\nworkspace = terraform.workspace" } else { "" };
        let block = make::block("data", &[REMOTE_STATE, &label], [kind + workspace, config]);
        edits.change.append(own.dir.join("remote_state.tf"), block);
        label
    };

    let (data, mut ports) = (Name::new(Kind::Data, REMOTE_STATE, &label), Ports::default());
    cut.crossing(reader)
        .try_for_each(|usage| ports.add(cut.module, &Schemas::default(), usage.clone()))?;
    let (mut names, mut values) =
        (Names::new(cut.module.output_names().chain(other.output_names())), Vec::new());
    for port in ports.sorted() {
        let (mut text, mut is_sensitive) = (make::name(&data), false);
        if let Some(crossing) = crossing(cut, request, &port, &mut names) {
            let description = make::string(&port.description(cut.module, port.definition.as_ref()));
            let lines = [
                make::argument("description", &description),
                make::argument("value", &crossing.value),
            ];
            let lines =
                lines.into_iter().chain(crossing.is_sensitive.then(|| "sensitive = true".into()));
            let block =
                make::block("output", &[&crossing.output], [lines.collect::<Vec<_>>().join("\n")]);
            edits.change.append(file_for(read, "output", "outputs.tf"), block);
            text = text.attribute("outputs").attribute(&crossing.output);
            // A state leaves out the outputs that are null.
            if let Some(null) = request.null.get(&crossing.output) {
                text = make::call("try", [&text, null]);
            }
            is_sensitive = crossing.is_sensitive;
            values.push(crossing);
        }
        for usage in &port.usages {
            let text =
                if is_sensitive { marked(&text, &port, usage) } else { text.clone() }.to_string();
            match reader {
                Side::Old => edits.change.edit(usage.file, port.edits(usage, &text)),
                Side::New => edits.excerpts.edit(usage.file, port.edits(usage, &text)),
            }
        }
    }
    let [own, read] = [own, read].map(|module| cut.project.origin().name(&module.dir));
    let count = counted(values.len(), "output");
    edits
        .change
        .done
        .push(format!("{own} reads {count} of {read}, and so needs access to that state"));
    Ok(Link { reader, label, values })
}

/// An output arrives without its mark. `count` and `for_each` take only the instances of a block
/// with one, and not the collection.
fn marked(value: &Fragment, port: &Port<'_>, usage: &Usage<'_>) -> Fragment {
    let instance = make::call("sensitive", [&make::name("instance")]);
    match port.block.filter(|_| usage.is_in_repetition()) {
        Some(block) if block.for_each().is_some() => {
            For::new("key, instance", value).object(&make::name("key"), &instance)
        }
        Some(block) if block.count().is_some() => For::new("instance", value).list(&instance),
        _ => make::call("sensitive", [value]),
    }
}

/// `None` for `depends_on`, which can name the state itself.
fn crossing(
    cut: &Cut<'_>,
    request: &Request,
    port: &Port<'_>,
    names: &mut Names,
) -> Option<Crossing> {
    let block = port.block.filter(|_| !port.is_for_order())?.name.clone();
    let (output, value) =
        (names.take(&port.names(port.definition.as_ref())), port.value(port.definition.as_ref()));
    let is_marked =
        |value: Expr| cut.project.config().sensitivity(&[], &value) == Sensitivity::Sensitive;
    let is_sensitive = request.sensitive.contains(&output) || value.expr().is_some_and(is_marked);
    Some(Crossing {
        output,
        value,
        block,
        attribute: port.attribute().map(str::to_owned),
        is_sensitive,
    })
}

/// What the root that exists read through the state becomes a plain reference again.
fn join(cut: &Cut<'_>, has_crossing: bool, edits: &mut Edits) -> Result<(), Refusal> {
    for joined in &cut.joined {
        let Some((file, value)) = value_of(cut.module, joined) else { continue };
        edits
            .change
            .edit(joined.usage.file, [in_place_of(joined, &edits.excerpts.value(file, value)?)]);
    }
    for joined in &cut.arriving {
        let Some((file, value)) =
            cut.existing.and_then(|it| value_of(&it.view.config.module, joined))
        else {
            continue;
        };
        edits
            .excerpts
            .edit(joined.usage.file, [in_place_of(joined, &SourceText::of(file).fragment(value))]);
    }
    if let Some((module, data)) = cut.existing_link(Side::New)
        && !(cut.keeps_reading() || has_crossing)
    {
        let blocks: Vec<_> = cut.leaving.iter().map(ToString::to_string).collect();
        let usages = module.usages(&Definition::Block(data.name.clone())).into_iter();
        for usage in usages.filter(|usage| usage.role == Role::DependsOn) {
            edits.change.replace(usage.file, usage.reference.expr.span.clone(), blocks.join(", "));
        }
        data.body.layers().for_each(|(file, block)| {
            edits.change.remove(file, with_comments(file, block.span.clone()));
        });
    }
    Ok(())
}

fn value_of<'m>(module: &'m Module, joined: &Joined<'_>) -> Option<(&'m File, &'m Expr)> {
    let (file, attribute) = module.output_block(joined.output)?.attribute("value")?;
    Some((file, &attribute.value))
}

/// For `data.terraform_remote_state.a.outputs.b`, and whatever is taken from it.
fn in_place_of(Joined { usage, at, .. }: &Joined<'_>, value: &Fragment) -> Edit {
    let (source, whole) = (SourceText::of(usage.file), usage.reference.expr);
    let up_to = |access: &Access| whole.span.start..access.span.end;
    match &usage.reference.rest[*at..] {
        [_, key, ..]
            if let Some(one) =
                key.as_index().and_then(|key| of_one(value, &source.fragment(key))) =>
        {
            Edit::new(up_to(key), one.text())
        }
        [name, _, ..] => Edit::new(up_to(name), value.at(Precedence::Term).text()),
        _ => source.replace(whole, usage.scope.ancestors.last().copied(), value),
    }
}

/// `a.b[KEY].id`, for a value that has the `id` of each instance of `a.b`.
fn of_one(value: &Fragment, key: &Fragment) -> Option<Fragment> {
    let (expr, source) = (value.expr()?, SourceText::native(value.text()));
    let (block, attribute) = match &expr.form {
        Form::Loop(parts) if parts.filter.is_none() && !parts.groups => {
            let keeps_keys = matches!(&parts.new_key.as_ref()?.form, Form::Variable(key) if Some(key) == parts.key_name.as_ref());
            (
                source.fragment(&parts.collection),
                parts.body.exactly(&parts.value_name).filter(|_| keeps_keys)?,
            )
        }
        _ => {
            let (list, [each]) = expr.without_splat() else { return None };
            Reference::whole_block(&list)?;
            (source.fragment(&list), each.attribute()?)
        }
    };
    Some(block.index(key).attribute(attribute))
}
