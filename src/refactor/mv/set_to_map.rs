//! In a set, a key is its own value. As a map, it can get another key and keep the value:
//! `toset(["a"])` and `each.key` become `{ a = "a" }` and `each.value`.

use crate::refactor::SourceChange;
use crate::semantic::{Declaration, Subject};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::{self, SourceText};

/// `None` unless the set is written out in the block itself.
pub(super) fn rewrite(block: Declaration<'_>, change: &mut SourceChange) -> Option<()> {
    let (file, for_each) = block.body.attribute("for_each")?;
    let [Expr { form: Form::List(items), .. }] = for_each.value.call("toset")? else { return None };
    let entries =
        items.iter().map(|item| Some((item.as_text()?, SourceText::of(file).fragment(item))));
    let entries: Vec<_> = entries.collect::<Option<_>>()?;
    let mut keys = block.usages();
    keys.retain(|usage| usage.reference.subject == Subject::EachKey);
    let has_comment =
        file.comments.iter().any(|comment| for_each.value.span.contains(&comment.start));
    // A provisioner that runs on destroy cannot read `each.value`.
    if file.is_json() || has_comment || keys.iter().any(crate::semantic::Usage::runs_on_destroy) {
        return None;
    }
    let map = make::tall_object(entries.iter().map(|(key, value)| (*key, value)));
    change.replace(file, for_each.value.span.clone(), map.text());
    for usage in keys {
        change.replace(usage.file, usage.reference.label_span(), "value");
    }
    Some(())
}
