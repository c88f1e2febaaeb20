//! Renames a key of `for_each` where it is written, and in everything that shares it.
//!
//! A key spreads: to the blocks that repeat over the same collection, and to the collections that
//! `each.key` is looked up in. All of those change together, or the plan would not stay the same.

use std::ops::Range;
use std::path::Path as FilePath;

use foldhash::HashSet;
use indexmap::IndexSet;

use super::literals::{
    Keyed, Source, fixed, holds_only_keys, is_variable, keeps_keys, name_for_keys, sources,
};
use crate::address::{Key, Path, Quoted, Step};
use crate::diagnostic::{Code, Diagnostic};
use crate::project::Project;
use crate::refactor::target::{self, Target};
use crate::refactor::text::{is_identifier, object_key};
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::{Declaration, Definition, Module, Reference, Role, Subject, Usage, name_of};
use crate::syntax::File;
use crate::syntax::expr::{Access, BinaryOperator, By, Expr, Form, Loop};

const BY_HAND: &str = "edit the code, then run `tfmoved generate`";

/// Each pair has two keys of one block.
pub(super) fn rename(project: &Project, pairs: &[(Path, Path)]) -> Result<SourceChange, Refusal> {
    let mut output = Output::default();
    for (from, to) in pairs {
        let (Some(Key::Name(old)), Some(Key::Name(new))) = (from.key(), to.key()) else { continue };
        let Target { module, block } = target::find(project.config(), from)?;
        check_written(module, block, from)?;
        let start = Keyed::whole(Definition::Block(block.name.clone()));
        let reached = IndexSet::from([start]);
        Renaming { project, module, from, old, new, reached, output: &mut output }.spread()?;
    }
    Ok(output.change)
}

fn check_written(module: &Module, block: Declaration<'_>, from: &Path) -> Result<(), Refusal> {
    let name = from.with_key(None);
    let Some((file, for_each)) = block.body.attribute("for_each") else {
        let reason = Refusal::reason(format!("{name} has no for_each, and so no such key"));
        return Err(reason.at(block.locate_repetition()).into());
    };
    let sources = sources(module, file, &for_each.value);
    if sources.iter().any(|source| source.key().as_ref() == from.key()) {
        return Ok(());
    }
    let reason = match sources.iter().find(|source| matches!(source, Source::Computed(..))) {
        Some(Source::Computed(file, expr)) => {
            Refusal::reason(format!("the key of {from} is not written out in its module"))
                .at(file.locate(expr.span.clone()))
                .help("change it where this gets its value, then run `tfmoved generate`")
        }
        _ => Refusal::reason(format!("the configuration has no {from}"))
            .at(block.locate_repetition())
            .help(format!("name one of the keys of {name}")),
    };
    Err(reason.into())
}

/// A place can be reached in several ways, and from several pairs, and is edited once.
#[derive(Default)]
struct Output<'c> {
    change: SourceChange,
    edited: HashSet<(&'c FilePath, usize)>,
    moved: HashSet<(&'c FilePath, Step)>,
}

struct Renaming<'c, 'r> {
    project: &'c Project,
    module: &'c Module,
    from: &'r Path,
    old: &'r str,
    new: &'r str,
    /// What has the key, in the order in which it was found.
    reached: IndexSet<Keyed>,
    output: &'r mut Output<'c>,
}

impl<'c> Renaming<'c, '_> {
    fn spread(&mut self) -> Result<(), Refusal> {
        let mut next = 0;
        while let Some(keyed) = self.reached.get_index(next).cloned() {
            next += 1;
            let Some((file, value)) = keyed.value(self.module) else { continue };
            if !self.rename_in(file, value)? {
                continue;
            }
            for usage in self.module.usages(&keyed.definition) {
                self.follow(&keyed, &usage)?;
            }
            if let Definition::Block(name) = &keyed.definition
                && let Some(block) = self.module.declaration(name)
            {
                self.rekey(block, holds_only_keys(self.module, file, value))?;
            }
        }
        Ok(())
    }

    /// Renames the key in a collection, and says whether it had it.
    fn rename_in(&mut self, file: &'c File, collection: &'c Expr) -> Result<bool, Refusal> {
        let sources = sources(self.module, file, collection);
        if !sources.iter().any(|source| source.key() == Some(Key::name(self.old))) {
            return Ok(false);
        }
        for source in sources {
            match source {
                Source::Entry(file, key) if self.is_old(file, key)? => {
                    let is_quoted = file.source(&key.span).starts_with('"');
                    let text = if is_quoted { self.quoted() } else { object_key(self.new) };
                    self.write(file, &key.span, &text);
                }
                Source::Item(file, item) => self.rename_literal(file, item)?,
                Source::Entry(..) => {}
                Source::Named(keyed) => drop(self.reached.insert(keyed)),
                Source::Loop(file, parts) => self.rename_in_loop(file, parts)?,
                Source::Computed(file, expr) => self.warn_of_more_keys(file, expr),
            }
        }
        Ok(true)
    }

    /// One place where something that has the key is used.
    fn follow(&mut self, keyed: &Keyed, usage: &Usage<'c>) -> Result<(), Refusal> {
        let (reference, depth) = (&usage.reference, keyed.members.len());
        if usage.role == Role::Moved || Keyed::named(reference, depth).as_ref() != Some(keyed) {
            return Ok(());
        }
        if let Some(access) = reference.rest.get(depth) {
            return self.rename_access(usage, access);
        }
        let heir = match usage.top.keyword.as_str() {
            "locals" => Some(Definition::Local(usage.attribute.name.as_str().into())),
            _ => name_of(usage.top).filter(|_| usage.is_in_repetition()).map(Definition::Block),
        };
        let sources = || sources(self.module, usage.file, &usage.attribute.value);
        let is_it = |source: &Source<'_>| matches!(source, Source::Named(it) if it == keyed);
        if let Some(heir) = heir.filter(|_| sources().iter().any(is_it)) {
            self.reached.insert(Keyed::whole(heir));
        }
        let Some((parent, own)) = usage.enclosing().find(|(around, _)| !keeps_keys(around)) else {
            return Ok(());
        };
        match (&parent.form, lookup(parent)) {
            (_, Some([collection, key, ..])) if std::ptr::eq(collection, own) => {
                self.rename_index(usage, key)
            }
            (Form::Loop(parts), _) if std::ptr::eq(&raw const parts.collection, own) => {
                self.rename_in_loop(usage.file, parts)
            }
            // What else can see the keys shows in the plan.
            _ => Ok(()),
        }
    }

    /// A loop over something that has the key. Its result may have the key in turn.
    fn rename_in_loop(&mut self, file: &'c File, parts: &'c Loop) -> Result<(), Refusal> {
        let Some(name) = name_for_keys(self.module, file, parts) else { return Ok(()) };
        let result_key = parts.new_key.as_ref().unwrap_or(&parts.body);
        let passes_on = |part: &Expr| std::ptr::eq(part, result_key) && is_variable(part, name);
        let mut others = parts.inside().filter(|part| !passes_on(part));
        others.try_for_each(|part| self.rename_around_variable(file, name, None, part))
    }

    fn rename_access(&mut self, usage: &Usage<'c>, access: &'c Access) -> Result<(), Refusal> {
        match &access.by {
            By::Index(index) => return self.rename_index(usage, index),
            By::Attribute(_) if fixed(access) != Some(self.old) => {}
            By::Attribute(_) if is_identifier(self.new) => {
                self.write(usage.file, &access.name_span, self.new);
            }
            By::Attribute(_) => {
                self.write(usage.file, &access.span, &format!("[{}]", self.quoted()));
            }
            By::Splat | By::LegacySplat => {}
        }
        Ok(())
    }

    /// What picks one entry of something that has the key.
    fn rename_index(&mut self, usage: &Usage<'c>, index: &'c Expr) -> Result<(), Refusal> {
        let (file, index) = (usage.file, index.bare());
        let collection = match (&index.form, Reference::of(index).map(|it| it.subject)) {
            (Form::Text(_), _) => return self.rename_literal(file, index),
            (Form::Number(_), _) => return Ok(()),
            (Form::Conditional(parts), _) => {
                return parts[1..].iter().try_for_each(|branch| self.rename_index(usage, branch));
            }
            (_, Some(Subject::EachKey | Subject::EachValue)) if is_each(index) => {
                self.reached
                    .extend(name_of(usage.owner()).map(Definition::Block).map(Keyed::whole));
                usage.owner().body.value("for_each")
            }
            (Form::Variable(name), _) => {
                usage.enclosing().find_map(|(around, _)| match &around.form {
                    Form::Loop(parts) if parts.names().any(|own| own == name) => {
                        Some(&parts.collection)
                    }
                    _ => None,
                })
            }
            _ => None,
        };
        let is_computed = |source: &Source<'_>| matches!(source, Source::Computed(..));
        match collection {
            Some(keys)
                if self.rename_in(file, keys)?
                    || !sources(self.module, file, keys).iter().any(is_computed) =>
            {
                Ok(())
            }
            _ => Err(self.refuse(file, index, "this could still ask for the old key")),
        }
    }

    /// A block whose instance gets the new key.
    fn rekey(&mut self, block: Declaration<'c>, is_over_set: bool) -> Result<(), Refusal> {
        let is_key = |usage: &&Usage<'_>| match usage.reference.subject {
            Subject::EachKey => true,
            Subject::EachValue => is_over_set,
            _ => false,
        };
        for usage in block.usages().iter().filter(is_key) {
            if usage.attribute.name != "error_message" {
                let parent = usage.enclosing().next().map(|(parent, _)| parent);
                self.rename_around(usage.file, parent, usage.reference.expr)?;
            }
        }
        let target = Target { module: self.module, block };
        for found in target.references_from_outside(self.project) {
            let accesses = found.usage.reference.expr.reference().into_iter().flat_map(|it| it.1);
            let mut after = accesses.skip_while(|access| access.name_span != found.label_span);
            if let Some(index) = after.nth(1).and_then(Access::as_index) {
                self.rename_literal(found.usage.file, index.bare())?;
            }
        }
        let [from, to] = [self.old, self.new]
            .map(|key| Step { name: block.name.clone(), key: Some(Key::name(key)) });
        if self.output.moved.insert((&self.module.dir, from.clone())) {
            let [old, new] = [&from, &to]
                .map(|step| Path::join(super::calls(self.from), std::slice::from_ref(step)));
            self.output.change.done.push(format!("{old} is now {new}"));
            self.output.change.moved(self.module, vec![from].into(), vec![to].into())?;
        }
        Ok(())
    }

    fn rename_around_variable(
        &mut self,
        file: &'c File,
        name: &str,
        parent: Option<&'c Expr>,
        expr: &'c Expr,
    ) -> Result<(), Refusal> {
        match &expr.form {
            Form::Variable(own) if own == name => self.rename_around(file, parent, expr),
            Form::Loop(inner) if inner.names().any(|own| own == name) => {
                self.rename_around_variable(file, name, Some(expr), &inner.collection)
            }
            _ => (expr.children().into_iter())
                .try_for_each(|child| self.rename_around_variable(file, name, Some(expr), child)),
        }
    }

    /// `key` evaluates to the key. It may be compared or looked up, but not become a value.
    fn rename_around(
        &mut self,
        file: &'c File,
        parent: Option<&'c Expr>,
        key: &'c Expr,
    ) -> Result<(), Refusal> {
        let is_key = |expr: &Expr| std::ptr::eq(expr, key);
        let collection = match parent.map(|parent| (parent, &parent.form)) {
            Some((_, Form::Binary(BinaryOperator::Eq | BinaryOperator::NotEq, sides))) => {
                sides.iter().find(|side| !is_key(side))
            }
            Some((parent, Form::Call(..))) => {
                lookup(parent).filter(|arguments| is_key(&arguments[1])).map(|it| &it[0])
            }
            Some((parent, Form::Traversal(_, accesses))) => {
                let at = accesses.iter().position(|access| access.as_index().is_some_and(is_key));
                let keyed = Reference::of(parent).zip(at).and_then(|(reference, at)| {
                    Keyed::named(&reference, at.checked_sub(accesses.len() - reference.rest.len())?)
                });
                let Some((file, value)) = keyed.as_ref().and_then(|it| it.value(self.module))
                else {
                    return Err(self.refuse(file, parent, "the key is looked up in this as well"));
                };
                self.reached.extend(keyed);
                return self.rename_in_written(file, value);
            }
            _ => None,
        };
        match collection {
            Some(collection) => self.rename_in_written(file, collection),
            None => {
                Err(self.refuse(file, key, "the key is also used as a value, which would change"))
            }
        }
    }

    /// A collection that the key is held against, and so has to be known in full.
    fn rename_in_written(&mut self, file: &'c File, collection: &'c Expr) -> Result<(), Refusal> {
        for source in sources(self.module, file, collection) {
            match source {
                Source::Computed(file, expr) => {
                    return Err(self.refuse(file, expr, "this could still hold the old key"));
                }
                Source::Entry(file, key) | Source::Item(file, key) => drop(self.is_old(file, key)?),
                Source::Named(_) | Source::Loop(..) => {}
            }
        }
        self.rename_in(file, collection).map(drop)
    }

    fn rename_literal(&mut self, file: &'c File, literal: &Expr) -> Result<(), Refusal> {
        if self.is_old(file, literal)? {
            self.write(file, &literal.span, &self.quoted());
        }
        Ok(())
    }

    /// Refuses the new key, which would take on a second meaning.
    fn is_old(&self, file: &File, literal: &Expr) -> Result<bool, Refusal> {
        let key = literal.as_text().map(Key::name);
        if key == Some(Key::name(self.new)) {
            let to = self.from.with_key(key);
            let reason = Refusal::reason(format!("the key of {to} is in use already"));
            return Err(reason.at(file.locate(literal.span.clone())).help("choose another").into());
        }
        Ok(key == Some(Key::name(self.old)))
    }

    fn quoted(&self) -> String {
        Quoted(self.new).to_string()
    }

    fn write(&mut self, file: &'c File, span: &Range<usize>, native: &str) {
        if !self.output.edited.insert((&file.path, span.start)) {
            return;
        }
        // In JSON, a literal is either a string of its own or a part of one.
        let text = if file.is_json() && file.source(span).starts_with('"') {
            let template = self.new.replace("${", "$${").replace("%{", "%%{");
            serde_json::Value::from(template).to_string()
        } else {
            native.to_owned()
        };
        self.output.change.replace(file, span.clone(), text);
    }

    fn warn_of_more_keys(&mut self, file: &File, expr: &Expr) {
        let (old, location) = (Quoted(self.old), file.locate(expr.span.clone()));
        let notes = &mut self.output.change.notes;
        if !notes.iter().any(|note| note.location.as_deref() == Some(&location)) {
            let message =
                format!("this adds keys of its own, and a {old} among them is not renamed");
            notes.push(Diagnostic::new(Code::ComputedKeys, message).at(location));
        }
    }

    fn refuse(&self, file: &File, expr: &Expr, why: &str) -> Refusal {
        let reason = Refusal::reason(format!("{} cannot be renamed: {why}", self.from));
        reason.at(file.locate(expr.span.clone())).help(BY_HAND).into()
    }
}

/// The arguments of a call that looks its second up in its first.
fn lookup(call: &Expr) -> Option<&[Expr]> {
    call.call("lookup").or(call.call("contains")).filter(|arguments| arguments.len() >= 2)
}

/// Whether it is `each.key` or `each.value`, and no part of that.
fn is_each(expr: &Expr) -> bool {
    expr.exactly("each").is_some()
}
