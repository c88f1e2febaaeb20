//! In a set, a key is its own value. As a map, it can get another key and keep the value:
//! `toset(["a"])` and `each.key` become `{ a = "a" }` and `each.value`.

use crate::edit::{Edit, splice};
use crate::refactor::SourceChange;
use crate::refactor::target::Target;
use crate::semantic::{Definition, Module, Subject, Usage};
use crate::syntax::File;
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, SourceText};

/// `None` unless the set is written out, in the block itself or in locals that only lead there.
pub(super) fn rewrite(
    Target { module, block }: Target<'_>,
    change: &mut SourceChange,
) -> Option<()> {
    let (home, for_each) = block.body.attribute("for_each")?;
    let (set_file, set) = written(module, home, &for_each.value)?;
    let [list] = set.call("toset")? else { return None };
    let (file, list) = written(module, set_file, list)?;
    let Form::List(items) = &list.form else { return None };
    let entries =
        items.iter().map(|item| Some((item.as_text()?, SourceText::of(file).fragment(item))));
    let entries: Vec<_> = entries.collect::<Option<_>>()?;
    let mut keys = block.usages();
    keys.retain(|usage| usage.reference.subject == Subject::EachKey);
    let has_comment = file.comments.iter().any(|comment| list.span.contains(&comment.start));
    // A provisioner that runs on destroy cannot read `each.value`.
    if [home, set_file, file].iter().any(|it| it.is_json())
        || keys.iter().any(Usage::runs_on_destroy)
    {
        return None;
    }
    let map = if has_comment {
        in_place(file, list, items)?
    } else {
        make::tall_object(entries.iter().map(|(key, value)| (*key, value))).text().to_owned()
    };
    if let Some([local @ Expr { form: Form::Traversal(..), .. }]) = set.call("toset") {
        change.replace(set_file, set.span.clone(), set_file.source(&local.span));
        change.replace(file, list.span.clone(), map);
    } else {
        change.replace(set_file, set.span.clone(), map);
    }
    for usage in keys {
        change.replace(usage.file, usage.reference.label_span(), "value");
    }
    Some(())
}

/// The list with braces, and each item as its own key. Its comments stay where they are.
fn in_place(file: &File, list: &Expr, items: &[Expr]) -> Option<String> {
    let keys = items.iter().map(|item| {
        Edit::new(item.span.start..item.span.start, format!("{} = ", file.source(&item.span)))
    });
    let inside = splice(&file.text, list.span.start + 1..list.span.end - 1, keys.collect()).ok()?;
    Some(format!("{{{inside}}}"))
}

/// The value itself, or that of the local which it names, if nothing else reads that.
fn written<'m>(
    module: &'m Module,
    file: &'m File,
    value: &'m Expr,
) -> Option<(&'m File, &'m Expr)> {
    let Some(name) = value.exactly("local") else { return Some((file, value)) };
    let (file, local) = module.local_in_file(name)?;
    (module.usages(&Definition::Local(name.into())).len() == 1).then_some((file, local))
}
