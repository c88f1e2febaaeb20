//! The list that has one row for each index of a block, and how it is written.

use super::counted::Overrun;
use super::items::ListItems;
use crate::refactor::convert::names::{loop_variable, noun_of};
use crate::semantic::{Count, Guard, Snippet, Term, free_names};
use crate::syntax::expr::{BinaryOperator, Expr, Form};
use crate::syntax::make::{self, For, Fragment};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Rows {
    pub layout: RowLayout,
    /// The lists that the rows are made of. There is at least one.
    pub lists: Vec<RowList>,
    /// Whether a list is sensitive as a whole. A loop over it is too, which `for_each` rejects.
    pub is_sensitive: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum RowLayout {
    /// Each row is an item of one list, at this index.
    Items(Snippet),
    /// Each row has an item of every list. Those of the last list change fastest.
    Product,
    /// The items of one list after those of another, each with the kind that it is.
    Sum,
}

#[derive(Debug, Clone)]
pub(crate) struct RowList {
    pub list: Snippet,
    /// What the user knows it as.
    pub name: Snippet,
    pub items: ListItems,
    /// What one item is called.
    pub noun: String,
    /// How many items it gives. In a sum, it can be switched off by itself.
    pub length: Term,
    /// Where in the list the item of a row is, in terms of the row's index.
    pub position: Term,
}

impl PartialEq for RowList {
    fn eq(&self, other: &Self) -> bool {
        (&self.list, &self.length, &self.position) == (&other.list, &other.length, &other.position)
    }
}

impl RowList {
    pub(super) fn new(list: Snippet, items: ListItems, length: Term) -> Self {
        let (noun, name) = (noun_of(&list.written), list.clone());
        Self { list, name, items, noun, length, position: Term::Index }
    }

    /// Whether it stands for a number in a product, so that each item is its own position.
    pub(crate) fn is_range(&self) -> bool {
        !matches!(self.length.core(&[]), Term::Length(_))
            && self.list.meaning.call("range").is_some()
    }

    /// Whether a read of a collection as long as this one finds the position of the row.
    pub(crate) fn is_at(&self, index: &Term, overrun: Overrun) -> bool {
        let wrapped = |term: &Term| term.clone().modulo(self.length.core(&[]).clone());
        match overrun {
            Overrun::Fails => *index == self.position || *index == wrapped(&self.position),
            Overrun::WrapsAround => wrapped(index) == wrapped(&self.position),
        }
    }

    /// The list, or an empty one unless the guards hold. It is not looked at then, and may be null.
    fn guarded(&self, guards: &[Guard]) -> Fragment {
        let (list, empty) = (&self.list.code, make::list([]));
        let Some(condition) = condition(guards) else { return list.clone() };
        // A conditional brings the items of a tuple to one type, which can change them.
        if self.items.have_one_type() {
            return match guards {
                [Guard { condition, holds: false }] => {
                    make::conditional(&condition.code, &empty, list)
                }
                _ => make::conditional(&condition, list, &empty),
            };
        }
        let is_made_anyway = self.list.written.exactly("local").is_some()
            && (matches!(self.list.meaning.form, Form::List(_) | Form::Loop(_))
                || self.list.meaning.call("flatten").is_some());
        if is_made_anyway {
            let item = loop_variable(&self.noun, [&condition]);
            return For::new(item.text(), list).filter(&condition).list(&item);
        }
        let i = loop_variable("i", [list]);
        let length = make::conditional(&condition, &make::call("length", [list]), &make::name(0));
        For::new(i.text(), &make::call("range", [&length])).list(&list.index(&i))
    }
}

fn condition(guards: &[Guard]) -> Option<Fragment> {
    fn may_fail(expr: &Expr) -> bool {
        matches!(expr.form, Form::Call(..) | Form::Loop(_))
            || expr.traversal().1.iter().any(|access| access.attribute().is_none())
            || expr.children().into_iter().any(may_fail)
    }
    let (Guard { condition: outer, holds }, inner) = guards.split_first()?;
    let first = if *holds { outer.code.clone() } else { make::not(&outer.code) };
    let Some(rest) = condition(inner) else { return Some(first) };
    // `&&` may work out both sides, and an inner condition can rely on an outer one: in
    // `var.on ? (var.settings.enabled ? n : 0) : 0`, the settings may be null while it is off.
    let is_null_test = outer.meaning.children().iter().any(|side| matches!(side.form, Form::Null));
    let is_plain = |guard: &Guard| {
        let written = &guard.condition.written;
        !may_fail(written) && free_names(written).iter().all(|name| name.traversal().1.len() < 2)
    };
    Some(if is_null_test || !inner.iter().all(is_plain) {
        make::conditional(&first, &rest, &make::name(false))
    } else {
        let each = |Guard { condition, holds }: &Guard| {
            if *holds { condition.code.clone() } else { make::not(&condition.code) }
        };
        inner.iter().fold(first, |all, next| make::binary(&all, BinaryOperator::And, &each(next)))
    })
}

impl Rows {
    /// One row for each item of a list.
    pub(super) fn of_items(list: RowList) -> Self {
        let index = Snippet::new(make::name("count.index"));
        Self { layout: RowLayout::Items(index), lists: vec![list], is_sensitive: false }
    }

    /// What one row is called.
    pub(crate) fn noun(&self) -> &str {
        match self.layout {
            RowLayout::Items(_) => &self.lists[0].noun,
            RowLayout::Product if self.lists.len() == 2 => "pair",
            RowLayout::Product => "combination",
            RowLayout::Sum => "entry",
        }
    }

    /// The lists, as the user knows them.
    pub(crate) fn names(&self) -> impl Iterator<Item = &Snippet> {
        self.lists.iter().map(|list| &list.name)
    }

    /// The list that each row is an item of, if there is just one.
    pub(crate) fn only_list(&self) -> Option<&RowList> {
        matches!(self.layout, RowLayout::Items(_)).then(|| &self.lists[0])
    }

    /// The item that a row has of one list.
    pub(crate) fn item_of(&self, row: &Fragment, list: &RowList) -> Fragment {
        match self.layout {
            RowLayout::Items(_) => row.clone(),
            RowLayout::Product => row.attribute(&list.noun),
            RowLayout::Sum => row.attribute("value"),
        }
    }

    /// Whether a count runs through all the rows that the lists give, and no further.
    pub(crate) fn are_all_of(&self, count: &Count) -> bool {
        let lengths = self.lists.iter().map(|list| list.length.clone());
        let length = match self.layout {
            RowLayout::Items(_) if self.lists[0].position != Term::Index => return false,
            RowLayout::Items(_) | RowLayout::Product => Term::product(lengths),
            RowLayout::Sum => Term::sum(lengths),
        };
        *count.core() == length
    }

    /// An expression for the rows of a block, as many as its count for any input.
    pub(crate) fn counted_by(&self, count: &Count) -> Fragment {
        match (&self.lists[0].position, &count.term) {
            _ if self.is_sensitive => self.by_index(count),
            _ if self.are_all_of(count) => self.all(&count.term.unguarded().0),
            (Term::Item(positions, _), Term::Length(counted))
                if counted.collection == *positions =>
            {
                let list = &self.lists[0].list.code;
                let i = loop_variable("i", [list]);
                For::new(i.text(), &positions.code).list(&list.index(&i))
            }
            _ => self.by_index(count),
        }
    }

    /// The same, with the count as it is written. Only the rows keep the marks of a sensitive list.
    pub(crate) fn by_index(&self, count: &Count) -> Fragment {
        let count = &count.written.code;
        self.first(&if self.is_sensitive {
            make::call("nonsensitive", [count])
        } else {
            count.clone()
        })
    }

    /// An expression for as many rows as `count` says. It fails if there are not so many.
    pub(crate) fn first(&self, count: &Fragment) -> Fragment {
        let all = self.all(&[]);
        let index = match &self.layout {
            RowLayout::Items(index) => index.code.clone(),
            RowLayout::Product | RowLayout::Sum => make::name("count.index"),
        };
        let i = loop_variable("i", [&all, &index]);
        let index = Snippet::substituted(&index, &["count", "index"], &i);
        For::new(i.text(), &make::call("range", [count])).list(&all.index(&index))
    }

    pub(crate) fn all(&self, guards: &[Guard]) -> Fragment {
        let codes = || self.lists.iter().map(|own| &own.list.code);
        let variable = |list: &RowList| loop_variable(&list.noun, codes());
        match self.layout {
            RowLayout::Items(_) => self.lists[0].guarded(guards),
            RowLayout::Product => {
                let variables: Vec<_> = self.lists.iter().map(variable).collect();
                let row = make::object(self.lists.iter().map(|list| &*list.noun).zip(&variables));
                let loops = self.lists.iter().zip(&variables).enumerate();
                let nested = loops.rfold(row, |rows, (at, (list, item))| match at {
                    0 => For::new(item.text(), &list.guarded(guards)).list(&rows),
                    _ => For::new(item.text(), &list.list.code).list_in_line(&rows),
                });
                make::call("flatten", [&nested])
            }
            RowLayout::Sum => {
                let rows = |list: &RowList| {
                    let guards = [guards, &list.length.unguarded().0].concat();
                    let (item, kind) = (variable(list), make::string(&list.noun));
                    let row = make::object([("kind", &kind), ("value", &item)]);
                    format!(
                        "{},\n",
                        For::new(item.text(), &list.guarded(&guards)).list_in_line(&row)
                    )
                };
                Fragment::term(format!(
                    "concat(\n{})",
                    self.lists.iter().map(rows).collect::<String>()
                ))
            }
        }
    }
}
