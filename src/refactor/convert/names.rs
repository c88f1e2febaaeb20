//! Names for the loop variables and locals that a conversion writes.

use crate::address::Name;
use crate::refactor::boundary::names::{self, is_generic, plural};
use crate::syntax::expr::{Access, Expr, Form};
use crate::syntax::make::{self, Fragment};

/// Names that a loop variable must not hide, or that the language keeps.
#[rustfmt::skip]
const RESERVED: [&str; 17] = [
    "var", "local", "each", "count", "path", "data", "module", "self", "terraform", "resource",
    "ephemeral", "for", "in", "if", "true", "false", "null",
];

/// What one item of a list is called: `server` for `var.web_servers`.
pub(super) fn noun_of(list: &Expr) -> String {
    let noun = last_name(list).and_then(|name| name.rsplit(['_', '-']).find_map(singular));
    noun.filter(|noun| !RESERVED.contains(&noun.as_str())).unwrap_or_else(|| "item".into())
}

/// The last word of a reference, also inside a call such as `sort(var.names)`.
pub(super) fn last_name(list: &Expr) -> Option<String> {
    match &list.bare().form {
        Form::Call(_, arguments) => last_name(arguments.first()?),
        Form::Traversal(_, accesses) => {
            accesses.iter().rev().find_map(Access::attribute).map(str::to_owned)
        }
        _ => None,
    }
}

/// `wanted`, or another name if `code` has that one: a loop variable would hide it, or be hidden.
pub(super) fn loop_variable<'c>(
    wanted: &str,
    code: impl IntoIterator<Item = &'c Fragment>,
) -> Fragment {
    fn has(expr: &Expr, name: &str) -> bool {
        expr.root() == Some(name)
            || matches!(&expr.form, Form::Loop(parts) if parts.names().any(|own| own == name))
            || expr.children().into_iter().any(|part| has(part, name))
    }
    let trees: Vec<Expr> = code.into_iter().filter_map(Fragment::expr).collect();
    let numbered = (2..usize::MAX).map(|number| format!("{wanted}{number}"));
    let mut names = std::iter::once(wanted.to_owned()).chain(numbered);
    make::name(names.find(|name| !trees.iter().any(|tree| has(tree, name))).unwrap_or_default())
}

/// What a block is called in the names of locals: by its label alone if that says enough.
pub(super) fn stem_of<'n>(block: &Name, mut others: impl Iterator<Item = &'n Name>) -> String {
    let is_shared = others.any(|other| other.label == block.label && other != block);
    if is_shared || is_generic(&block.label) { names::noun(block) } else { block.label.to_string() }
}

/// `slot_keys` for the keys of `local.slots`.
pub(super) fn keys_name(list: &Expr) -> Option<String> {
    let name = last_name(list)?;
    Some(format!("{}_keys", singular(&name).unwrap_or(name)))
}

/// `gateway_zones` for the zones of the block `gateway`, and `users` for the users of `user`.
pub(super) fn list_name(stem: &str, noun: &str) -> String {
    let nouns = plural(noun);
    match stem.rsplit('_').next() {
        Some(last) if last == nouns => stem.to_owned(),
        Some(last) if last == noun => plural(stem),
        _ => format!("{stem}_{nouns}"),
    }
}

fn singular(plural: &str) -> Option<String> {
    let stem = plural.strip_suffix('s').filter(|stem| stem.starts_with(char::is_alphabetic))?;
    let has_extra_e = ["sse", "xe", "che", "ase"].iter().any(|end| stem.ends_with(end));
    match stem.strip_suffix("ie") {
        Some(stem) => Some(format!("{stem}y")),
        None if has_extra_e && !stem.ends_with("base") => stem.strip_suffix('e').map(str::to_owned),
        None => (!stem.ends_with('s')).then(|| stem.to_owned()),
    }
}
