//! Renames a key of `for_each` where it is written, and in everything that shares it.
//!
//! A key spreads: to the blocks that repeat over the same collection, and to the collections that
//! `each.key` is looked up in. All of those change together, or the plan would not stay the same.

mod spelling;
mod uses;

use foldhash::HashSet;
use indexmap::IndexSet;
use smol_str::SmolStr;

use self::spelling::KeyEdits;
use super::literals::{
    KeySource, KeyedValue, holds_only_keys, is_variable, name_for_keys, passed_on, passes_keys_on,
    sources,
};
use super::set_to_map;
use crate::address::{Key, Path, Quoted, Step};
use crate::diagnostic::{Code, Diagnostic, Reason};
use crate::project::Project;
use crate::refactor::boundary::{check_known, check_supported};
use crate::refactor::target::{self, Target};
use crate::refactor::{Refusal, SourceChange};
use crate::semantic::{
    CollectionKind, Declaration, Definition, Module, Reference, Role, Subject, Usage, name_of,
};
use crate::syntax::File;
use crate::syntax::expr::{Access, By, Expr, Form, Loop};
use crate::syntax::make::{is_identifier, object_key};

/// Each pair has two keys of one block.
pub(super) fn rename(project: &Project, pairs: &[(Path, Path)]) -> Result<SourceChange, Refusal> {
    let keeping_values = || {
        let (mut change, mut seen) = (SourceChange::default(), HashSet::default());
        for (from, _) in pairs {
            let target @ Target { module, block } = target::find(project.config(), from).ok()?;
            if seen.insert((&module.dir, block.name)) {
                set_to_map::rewrite(target, &mut change)?;
            }
        }
        let now = change.preview(project).ok()?;
        let mut renamed = rename_in_place(&now, pairs).ok()?;
        change.addresses = std::mem::take(&mut renamed.addresses);
        change.continue_with(project, &now, renamed).ok()?;
        Some(change)
    };
    rename_in_place(project, pairs).or_else(|refusal| keeping_values().ok_or(refusal))
}

fn rename_in_place(project: &Project, pairs: &[(Path, Path)]) -> Result<SourceChange, Refusal> {
    let mut output = KeyEdits::default();
    for (from, to) in pairs {
        let (Some(Key::Name(old)), Some(Key::Name(new))) = (from.key(), to.key()) else { continue };
        let Target { module, block } = target::find(project.config(), from)?;
        check_written(module, block, from)?;
        let start = KeyedValue::whole(Definition::Block(block.name.clone()));
        let (reached, renamed) = (IndexSet::from([start]), HashSet::default());
        KeyRename { project, module, from, old, new, reached, renamed, output: &mut output }
            .spread()?;
    }
    Ok(output.change)
}

fn check_written(module: &Module, block: Declaration<'_>, from: &Path) -> Result<(), Refusal> {
    let name = from.with_key(None);
    let Some((file, for_each)) = block.body.attribute("for_each") else {
        let reason = Diagnostic::refusal(
            Reason::NotFound,
            format!("{name} has no for_each, and so no such key"),
        );
        return Err(reason.at(block.locate_repetition()).into());
    };
    let sources = sources(module, file, &for_each.value);
    if sources.iter().any(|source| source.key().as_ref() == from.key()) {
        return Ok(());
    }
    let reason = match sources.iter().find(|source| matches!(source, KeySource::Computed(..))) {
        Some(KeySource::Computed(file, expr)) => Diagnostic::refusal(
            Reason::NotEditable,
            format!("the key of {from} is not written out in its module"),
        )
        .at(file.locate(expr.span.clone()))
        .help("change it where this gets its value, then run `tfmoved generate`"),
        _ => Diagnostic::refusal(Reason::NotFound, format!("the configuration has no {from}"))
            .at(block.locate_repetition())
            .help(format!("name one of the keys of {name}")),
    };
    Err(reason.into())
}

struct KeyRename<'c, 'r> {
    project: &'c Project,
    module: &'c Module,
    from: &'r Path,
    old: &'r str,
    new: &'r str,
    /// What has the key, in the order in which it was found.
    reached: IndexSet<KeyedValue>,
    /// Those of them whose sources are done, so that a chain is walked once.
    renamed: HashSet<KeyedValue>,
    output: &'r mut KeyEdits<'c>,
}

impl<'c> KeyRename<'c, '_> {
    fn spread(&mut self) -> Result<(), Refusal> {
        let mut next = 0;
        while let Some(keyed) = self.reached.get_index(next).cloned() {
            next += 1;
            let Some((file, value)) = keyed.value(self.module) else { continue };
            if !self.rename_in(file, value)? {
                continue;
            }
            self.renamed.insert(keyed.clone());
            for usage in self.module.usages(&keyed.definition) {
                self.follow(&keyed, &usage)?;
            }
            if let Definition::Block(name) = &keyed.definition
                && let Some(block) = self.module.declaration(name)
            {
                self.rekey(block, holds_only_keys(self.module, value))?;
            }
        }
        Ok(())
    }

    /// Renames the key in a collection, and says whether it had it.
    fn rename_in(&mut self, file: &'c File, collection: &'c Expr) -> Result<bool, Refusal> {
        let named =
            Reference::of(collection.bare()).and_then(|it| KeyedValue::named(&it, it.rest.len()));
        if named.is_some_and(|keyed| self.renamed.contains(&keyed)) {
            return Ok(true);
        }
        let sources = sources(self.module, file, collection);
        if !sources.iter().any(|source| source.key() == Some(Key::name(self.old))) {
            return Ok(false);
        }
        for source in sources {
            match source {
                KeySource::Entry(file, key) if self.is_old(file, key)? => {
                    let is_quoted = file.source(&key.span).starts_with('"');
                    let text = if is_quoted { self.quoted() } else { object_key(self.new) };
                    self.write(file, &key.span, &text);
                }
                KeySource::Item(file, item) => self.rename_literal(file, item)?,
                KeySource::Entry(..) => {}
                KeySource::Named(keyed) => drop(self.reached.insert(keyed)),
                KeySource::Loop(file, parts) => self.rename_in_loop(file, parts)?,
                KeySource::Computed(file, expr) => self.warn_of_more_keys(file, expr),
            }
        }
        Ok(true)
    }

    /// One place where something that has the key is used. Whatever could tell the two keys apart
    /// is refused, since the plan shows only what today's inputs reach.
    fn follow(&mut self, keyed: &KeyedValue, usage: &Usage<'c>) -> Result<(), Refusal> {
        let (reference, depth) = (&usage.reference, keyed.members.len());
        let is_another = |(access, member): (&Access, &SmolStr)| {
            access.fixed_name().is_some_and(|name| name != member)
        };
        if usage.role == Role::Moved || reference.rest.iter().zip(&keyed.members).any(is_another) {
            return Ok(());
        }
        check_known(usage)?;
        match reference.rest.get(depth) {
            _ if KeyedValue::named(reference, depth).is_none() && usage.role == Role::Value => {
                return Err(self.shown_at(usage));
            }
            Some(access) => return self.rename_access(usage, access),
            None if usage.role != Role::Value => return Ok(()),
            None => {}
        }
        // Outwards, for as long as the value still has the key.
        let mut around = usage.enclosing();
        while let Some((parent, own)) = around.next() {
            let is_own = |expr: &Expr| std::ptr::eq(expr, own);
            match (&parent.form, lookup(parent)) {
                (Form::Parenthesized(_), _) => {}
                (Form::Template(parts), _) if parts.len() == 1 => {}
                (Form::Conditional(parts), _) if !is_own(&parts[0]) => {}
                (Form::List(_), _)
                    if around
                        .clone()
                        .next()
                        .is_some_and(|(outer, _)| outer.call("flatten").is_some()) => {}
                (Form::Call(..), _) if passed_on(parent).iter().any(is_own) => {}
                (_, Some([collection, key, ..])) if is_own(collection) => {
                    return self.rename_index(usage, key);
                }
                (Form::Traversal(base, accesses), _)
                    if is_own(base) && !holds_only_keys(self.module, own) =>
                {
                    return self.rename_access(usage, &accesses[0]);
                }
                (Form::Loop(parts), _) if is_own(&parts.collection) => {
                    self.rename_in_loop(usage.file, parts)?;
                    if !passes_keys_on(self.module, parts) {
                        let is_written_order = self.module.collection_kind(own)
                            == Some(CollectionKind::List)
                            && own.call("keys").is_none();
                        let is_list =
                            (parts.new_key.is_none() || parts.groups) && !is_written_order;
                        return if is_list {
                            self.check_order(keyed, usage, around.next())
                        } else {
                            Ok(())
                        };
                    }
                }
                (Form::Call(function, _), _) if function == "length" => return Ok(()),
                (Form::Call(function, _), _) if function == "values" => {
                    return self.check_order(keyed, usage, around.next());
                }
                _ => return Err(self.shown_at(usage)),
            }
        }
        let heir = match usage.top.keyword.as_str() {
            "locals" => Some(Definition::Local(usage.attribute.name.as_str().into())),
            _ => name_of(usage.top).filter(|_| usage.is_in_repetition()).map(Definition::Block),
        };
        self.reached.insert(KeyedValue::whole(heir.ok_or_else(|| self.shown_at(usage))?));
        Ok(())
    }

    /// A list of the values is in the order of their keys. `around` is what takes that list.
    fn check_order(
        &self,
        keyed: &KeyedValue,
        usage: &Usage<'_>,
        around: Option<(&Expr, &Expr)>,
    ) -> Result<(), Refusal> {
        const IGNORE_ORDER: [&str; 9] =
            ["toset", "sort", "length", "sum", "max", "min", "alltrue", "anytrue", "contains"];
        let ignores_order = around
            .is_some_and(|(outer, _)| IGNORE_ORDER.iter().any(|name| outer.call(name).is_some()));
        let all = keyed
            .value(self.module)
            .map(|(file, value)| sources(self.module, file, value))
            .unwrap_or_default();
        let is_passed = |source: &KeySource<'_>| match (source, source.key()) {
            (KeySource::Computed(..), _) => true,
            (_, key) => key
                .map(|key| key.text())
                .is_some_and(|key| key != self.old && (*key < *self.old) != (*key < *self.new)),
        };
        if !ignores_order && all.iter().any(is_passed) {
            return Err(self.refuse(
                usage.file,
                usage.reference.expr,
                "the new key may sort elsewhere, which would reorder this list",
            ));
        }
        Ok(())
    }

    fn shown_at(&self, usage: &Usage<'_>) -> Refusal {
        self.refuse(
            usage.file,
            usage.reference.expr,
            "this hands the keys on, to code that could still ask for the old one",
        )
    }

    /// A loop over something that has the key. Its result may have the key in turn.
    fn rename_in_loop(&mut self, file: &'c File, parts: &'c Loop) -> Result<(), Refusal> {
        let Some(name) = name_for_keys(self.module, parts) else { return Ok(()) };
        let result_key = parts.new_key.as_ref().unwrap_or(&parts.body);
        let passes_on = |part: &Expr| std::ptr::eq(part, result_key) && is_variable(part, name);
        let mut others = parts.inside().filter(|part| !passes_on(part));
        others.try_for_each(|part| self.rename_around_variable(file, name, None, part))
    }

    fn rename_access(&mut self, usage: &Usage<'c>, access: &'c Access) -> Result<(), Refusal> {
        match &access.by {
            By::Index(index) => return self.rename_index(usage, index),
            By::Attribute(_) if access.fixed_name() != Some(self.old) => {}
            By::Attribute(_) if is_identifier(self.new) => {
                self.write(usage.file, &access.name_span, self.new);
            }
            By::Attribute(_) => {
                self.write(usage.file, &access.span, &format!("[{}]", self.quoted()));
            }
            By::Splat | By::LegacySplat => return Err(self.shown_at(usage)),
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
                    .extend(name_of(usage.owner()).map(Definition::Block).map(KeyedValue::whole));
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
        let is_computed = |source: &KeySource<'_>| matches!(source, KeySource::Computed(..));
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
        check_supported(block.body.unsupported(), &format!("{} cannot be renamed", self.from))?;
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
        let reason = Diagnostic::refusal(
            Reason::KeyInUse,
            format!("{} cannot be renamed: {why}", self.from),
        );
        reason.at(file.locate(expr.span.clone())).into()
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
