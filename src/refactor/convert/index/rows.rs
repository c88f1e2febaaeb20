//! The list that has one row for each index of a block, and how it is written.

use std::rc::Rc;

use super::counted::{Count, Overrun};
use super::items::Items;
use super::term::{Guard, Term};
use crate::address::Quoted;
use crate::refactor::boundary::phrase::operand;
use crate::refactor::convert::names::{loop_variable, noun_of};
use crate::refactor::convert::snippet::{Snippet, arm, conjunct, substituted, within};
use crate::syntax::expr::{Expr, Form};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Rows {
    pub layout: Layout,
    /// The lists that the rows are made of. There is at least one.
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Layout {
    /// Each row is an item of one list, at this index.
    Items(Snippet),
    /// Each row has an item of every list. Those of the last list change fastest.
    Product,
    /// The items of one list after those of another, each with the kind that it is.
    Sum,
}

#[derive(Debug, Clone)]
pub(crate) struct Part {
    pub list: Snippet,
    /// What the user knows it as.
    pub name: Rc<str>,
    pub items: Items,
    /// What one item is called.
    pub noun: String,
    /// How many items it gives. In a sum, it can be switched off by itself.
    pub length: Term,
    /// Where in the list the item of a row is, in terms of the row's index.
    pub position: Term,
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        (&self.list, &self.length, &self.position) == (&other.list, &other.length, &other.position)
    }
}

impl Part {
    pub(super) fn new(list: Snippet, items: Items, length: Term) -> Self {
        Self {
            noun: noun_of(&list.text),
            name: list.text.clone(),
            list,
            items,
            length,
            position: Term::Index,
        }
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
    fn guarded(&self, guards: &[Guard]) -> String {
        let list = &*self.list.text;
        let Some(condition) = condition(guards) else { return list.to_owned() };
        // A conditional brings the items of a tuple to one type, which can change them.
        if self.items.have_one_type() {
            return match guards {
                [Guard { condition, holds: false }] => {
                    format!("{} ? [] : {}", arm(&condition.text), arm(list))
                }
                _ => format!("{condition} ? {} : []", arm(list)),
            };
        }
        let is_made_anyway = list.starts_with("local.")
            && (matches!(self.list.meaning.form, Form::List(_) | Form::Loop(_))
                || self.list.meaning.call("flatten").is_some());
        if is_made_anyway {
            let item = loop_variable(&self.noun, &[&condition]);
            return format!("[for {item} in {list} : {item} if {condition}]");
        }
        let i = loop_variable("i", &[list]);
        format!("[for {i} in range({condition} ? length({list}) : 0) : {}[{i}]]", operand(list))
    }
}

fn condition(guards: &[Guard]) -> Option<String> {
    let spelled = |Guard { condition, holds }: &Guard| match (holds, guards.len()) {
        (false, _) => format!("!{}", operand(&condition.text)),
        (true, 1) => arm(&condition.text),
        (true, _) => conjunct(&condition.text),
    };
    // `&&` may work out both sides, and an inner condition can rely on an outer one.
    let may_fail = |guard: &Guard| guard.condition.text.contains(['(', '[']);
    let is_null_test = |outer: &Guard, inner: &[Guard]| {
        !inner.is_empty()
            && outer.condition.meaning.children().iter().any(|side| matches!(side.form, Form::Null))
    };
    match guards {
        [] => None,
        [outer, inner @ ..] if inner.iter().any(may_fail) || is_null_test(outer, inner) => {
            Some(format!("({} ? {} : false)", spelled(outer), condition(inner)?))
        }
        _ => Some(guards.iter().map(spelled).collect::<Vec<_>>().join(" && ")),
    }
}

impl Rows {
    /// What one row is called.
    pub(crate) fn noun(&self) -> &str {
        match self.layout {
            Layout::Items(_) => &self.parts[0].noun,
            Layout::Product if self.parts.len() == 2 => "pair",
            Layout::Product => "combination",
            Layout::Sum => "entry",
        }
    }

    /// The lists, as the user knows them.
    pub(crate) fn lists(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| &*part.name)
    }

    /// The part that each row is an item of, if there is just one.
    pub(crate) fn only_part(&self) -> Option<&Part> {
        matches!(self.layout, Layout::Items(_)).then(|| &self.parts[0])
    }

    /// How to get from a row to the item that it has of one part.
    pub(crate) fn path_to(&self, part: &Part) -> String {
        match self.layout {
            Layout::Items(_) => String::new(),
            Layout::Product => format!(".{}", part.noun),
            Layout::Sum => ".value".into(),
        }
    }

    /// Whether a count runs through all the rows that the lists give, and no further.
    pub(crate) fn are_all_of(&self, count: &Count) -> bool {
        let lengths = self.parts.iter().map(|part| part.length.clone());
        let length = match self.layout {
            Layout::Items(_) if self.parts[0].position != Term::Index => return false,
            Layout::Items(_) | Layout::Product => Term::product(lengths),
            Layout::Sum => Term::sum(lengths),
        };
        *count.core() == length
    }

    /// An expression for the rows of a block, as many as its count for any input.
    pub(crate) fn spelled(&self, count: &Count) -> String {
        if self.are_all_of(count) {
            return self.all(&count.term.unguarded().0);
        }
        match (&self.parts[0].position, &count.term) {
            (Term::Item(positions, _), Term::Length(counted))
                if counted.collection == *positions =>
            {
                let list = operand(&self.parts[0].list.text);
                let i = loop_variable("i", &[&list]);
                format!("[for {i} {} : {list}[{i}]]", within(&positions.text))
            }
            _ => self.first(&count.written.text),
        }
    }

    /// An expression for as many rows as `count` says. It fails if there are not so many.
    pub(crate) fn first(&self, count: &str) -> String {
        let all = operand(&self.all(&[]));
        let index = match &self.layout {
            Layout::Items(index) => &*index.text,
            Layout::Product | Layout::Sum => "count.index",
        };
        let i = loop_variable("i", &[&all, index]);
        let index = substituted(index, |expr: &Expr| {
            expr.is_count_index().then(|| (expr.span.clone(), i.clone()))
        });
        format!("[for {i} in range({count}) : {all}[{index}]]")
    }

    pub(crate) fn all(&self, guards: &[Guard]) -> String {
        let lists: Vec<&str> = self.parts.iter().map(|part| &*part.list.text).collect();
        let variable = |part: &Part| loop_variable(&part.noun, &lists);
        match self.layout {
            Layout::Items(_) => self.parts[0].guarded(guards),
            Layout::Product => {
                let fields = self.parts.iter().map(|p| format!("{} = {}", p.noun, variable(p)));
                let row = format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "));
                let (outer, inner) = (&self.parts[0], &self.parts[1..]);
                let rows = inner.iter().rfold(row, |rows, part| {
                    format!("[for {} {} : {rows}]", variable(part), within(&part.list.text))
                });
                let list = within(&outer.guarded(guards));
                format!("flatten([\nfor {} {list} : {rows}\n])", variable(outer))
            }
            Layout::Sum => {
                let rows = |part: &Part| {
                    let guards = [guards, &part.length.unguarded().0].concat();
                    let (item, kind, list) =
                        (variable(part), Quoted(&part.noun), part.guarded(&guards));
                    format!(
                        "[for {item} {} : {{ kind = {kind}, value = {item} }}],\n",
                        within(&list)
                    )
                };
                format!("concat(\n{})", self.parts.iter().map(rows).collect::<String>())
            }
        }
    }
}
