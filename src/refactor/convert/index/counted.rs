//! A counted block: how many instances it has, and what it reads by their index.

use std::sync::Arc;

use crate::address::Name;
use crate::semantic::{
    Count, Declaration, Indexing, Module, ModuleText, Reference, Snippet, Term, Usage, free_names,
};
use crate::syntax::Attribute;
use crate::syntax::expr::{Access, Expr, Form};

#[derive(Clone)]
pub(crate) struct Counted<'m> {
    pub block: Declaration<'m>,
    pub count: Count,
    pub reads: Vec<Read<'m>>,
}

/// One read whose index is made from `count.index`.
#[derive(Debug, Clone)]
pub(crate) struct Read<'m> {
    /// The argument that it stands in.
    pub argument: &'m Attribute,
    pub of: ReadCollection,
    /// That of the collection, when it is not switched off.
    pub length: Term,
    pub index: Term,
    pub written_index: Snippet,
    pub overrun: Overrun,
    pub need: Need,
    /// What it takes from the item, and how much that is needed.
    pub field: Option<(String, Need)>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ReadCollection {
    List(Snippet),
    /// The instances of a counted block, or one attribute of each.
    Instances(Arc<Name>),
}

/// What a read does with an index past the end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overrun {
    Fails,
    /// As `element` does.
    WrapsAround,
}

/// Whether the block can do without a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Always,
    /// It is read under a condition.
    Sometimes,
    /// It is read with a default.
    Never,
}

impl<'m> Counted<'m> {
    pub(crate) fn of(module: &'m Module, block: Declaration<'m>) -> Option<Self> {
        let (count, mut reads) = (Count::of(module, block)?, Vec::new());
        for indexing in block.indexed_by_count() {
            let source = ModuleText::of_file(module, indexing.usage.file);
            let outer = outer_indexing(&indexing);
            reads.extend(
                [Some(indexing), outer].iter().flatten().filter_map(|i| read(source, i, &count)),
            );
        }
        Some(Self { block, count, reads })
    }

    /// The counted blocks that it takes its length from, or reads at its own index.
    pub(crate) fn leaders(&self) -> impl Iterator<Item = &Arc<Name>> {
        let read = self.reads.iter().filter_map(|read| match &read.of {
            ReadCollection::Instances(name) if read.index.is_own_index() => Some(name),
            _ => None,
        });
        self.count.leaders.iter().chain(read)
    }

    pub(crate) fn follows(&self, other: &Self) -> bool {
        self.leaders().any(|leader| leader == other.block.name)
    }

    /// The counted blocks that it reads by any index that is made from its own.
    pub(crate) fn indexed_blocks(&self) -> impl Iterator<Item = &Arc<Name>> {
        self.reads.iter().filter_map(|read| match &read.of {
            ReadCollection::Instances(name) => Some(name),
            ReadCollection::List(_) => None,
        })
    }

    /// Whether it takes the length of a list, or reads it by index.
    pub(crate) fn has_to_do_with(&self, list: &Snippet) -> bool {
        self.list_reads().any(|(read, _)| read == list)
            || self.count.term.measured().iter().any(|measured| measured.collection == *list)
    }

    /// Its reads of lists, each with the list.
    pub(crate) fn list_reads(&self) -> impl Iterator<Item = (&Snippet, &Read<'m>)> {
        self.reads.iter().filter_map(|read| match &read.of {
            ReadCollection::List(list) => Some((list, read)),
            ReadCollection::Instances(_) => None,
        })
    }
}

/// The read around another, as in `var.zones[local.positions[count.index]]`.
fn outer_indexing<'m>(inner: &Indexing<'m>) -> Option<Indexing<'m>> {
    let mut usage = inner.usage.clone();
    let depth = usage.scope.ancestors.iter().position(|outer| std::ptr::eq(*outer, inner.read))?;
    usage.scope.ancestors.truncate(depth);
    usage.reference.expr = inner.read;
    Indexing::around(usage)
}

fn read<'m>(source: ModuleText<'_>, indexing: &Indexing<'m>, count: &Count) -> Option<Read<'m>> {
    let whole = indexing.collection();
    let is_bound = |inner: &&Expr| inner.root().is_some_and(|r| indexing.usage.scope.binds(r));
    if free_names(&whole).iter().any(|inner| is_bound(inner) || inner.is_count_index()) {
        return None;
    }
    let (list, each) = whole.bare().without_splat();
    let of = counted_block(source, &list)
        .map_or_else(|| ReadCollection::List(source.snippet(&list)), ReadCollection::Instances);
    let is_call = matches!(indexing.read.form, Form::Call(..));
    let (around, is_caught) = (around(&indexing.usage, indexing.read), indexing.usage.is_caught());
    let unless_caught = |need| if is_caught { Need::Never } else { need };
    let after = indexing.read.traversal().1.get(indexing.accesses.len() + 1..).unwrap_or_default();
    let field = match each.first().or(after.first()) {
        Some(access) => field_name(access).map(|name| (name, need_of_field(&around))),
        None => field_taken_outside(&around),
    };
    Some(Read {
        argument: indexing.usage.attribute,
        of,
        length: length(source, &list, count),
        index: Term::of(source, indexing.index),
        written_index: source.snippet(indexing.index),
        overrun: if is_call { Overrun::WrapsAround } else { Overrun::Fails },
        need: unless_caught(need(&around)),
        field: field.map(|(name, need)| (name, unless_caught(need))),
    })
}

/// That of a `concat` is the sum of its parts, which is how a count beside it is written.
fn length(source: ModuleText<'_>, list: &Expr, count: &Count) -> Term {
    let (inside, value) = source.follow(list);
    let parts = value.call("concat").unwrap_or_default();
    let sum = Term::sum(parts.iter().map(|part| Term::length_of(inside, part)));
    if !parts.is_empty() && sum == *count.core() {
        sum
    } else {
        Term::length_of(source, list).core(&[]).clone()
    }
}

/// The block whose instances a list holds, also through a local or a splat.
fn counted_block(source: ModuleText<'_>, list: &Expr) -> Option<Arc<Name>> {
    let name = Reference::whole_block(&source.follow(list).1.without_splat().0)?;
    source.module.declaration(&name)?.count().map(|_| name)
}

/// An expression, and its part that holds what was read.
type Layer<'m> = (&'m Expr, &'m Expr);

/// The layers around a read, innermost first.
fn around<'m>(usage: &Usage<'m>, read: &Expr) -> Vec<Layer<'m>> {
    let layers = usage.enclosing().skip_while(|(_, part)| !std::ptr::eq(*part, read));
    layers.filter(|(outer, _)| !matches!(outer.form, Form::Parenthesized(_))).collect()
}

/// The name in `.name`, `["name"]` or `[0]`.
pub(crate) fn field_name(access: &Access) -> Option<String> {
    access.attribute().map(str::to_owned).or_else(|| Some(access.as_index()?.as_key()?.text()))
}

/// For `lookup(READ, "name")` and `element(…).name`.
fn field_taken_outside(around: &[Layer<'_>]) -> Option<(String, Need)> {
    let (&(outer, part), further) = around.split_first()?;
    match (&outer.form, outer.call("lookup")) {
        (_, Some([map, name, default @ ..])) if std::ptr::eq(map, part) => {
            let need = if default.is_empty() { need_of_field(further) } else { Need::Never };
            Some((name.as_text()?.to_owned(), need))
        }
        (Form::Traversal(base, accesses), _) if std::ptr::eq(base.as_ref(), part) => {
            Some((field_name(accesses.first()?)?, need_of_field(further)))
        }
        _ => None,
    }
}

/// A field that is compared with null, or has a stand-in for null, may be left out too.
fn need_of_field(around: &[Layer<'_>]) -> Need {
    let allows_null = |(outer, part): &Layer<'_>| match (&outer.form, outer.call("coalesce")) {
        (Form::Binary(_, sides), _) => sides.iter().any(|side| matches!(side.form, Form::Null)),
        (_, Some([.., last])) => !std::ptr::eq(last, *part),
        _ => false,
    };
    if around.first().is_some_and(allows_null) { Need::Never } else { need(around) }
}

fn need(around: &[Layer<'_>]) -> Need {
    let is_arm = |(outer, part): &Layer<'_>| matches!(&outer.form, Form::Conditional(parts) if !std::ptr::eq(&raw const parts[0], *part));
    if around.iter().any(is_arm) { Need::Sometimes } else { Need::Always }
}
