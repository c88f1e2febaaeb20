//! `count` over a list: removing one item hands each later object to its neighbour.

use crate::address::Kind;
use crate::diagnostic::{Code, Diagnostic};
use crate::refactor::convert::counted_over_lists;
use crate::semantic::{CollectionKind, Count, Declaration, Module, Term};
use crate::syntax::display_path;

pub(super) fn check(module: &Module) -> Vec<Diagnostic> {
    let has_objects =
        |block: &Declaration<'_>| matches!(block.name.kind, Kind::Managed | Kind::Module);
    let finding = |block: Declaration<'_>| {
        let message =
            format!("{} is counted over a list: removing one item shifts all after it", block.name);
        Diagnostic::new(Code::CountOverList, message)
            .at(block.locate_repetition())
            .help(how_to_convert(module, block))
    };
    counted_over_lists(module).into_iter().filter(has_objects).map(finding).collect()
}

pub(super) fn how_to_convert(module: &Module, block: Declaration<'_>) -> String {
    let counts_map = Count::of(module, block).is_some_and(|count| matches!(count.core(), Term::Length(list) if module.collection_kind(&list.collection.meaning) == Some(CollectionKind::Map)));
    match display_path(&module.dir) {
        _ if counts_map => "use for_each over it, then run `tfmoved generate`".into(),
        dir if dir.is_empty() => format!("run `tfmoved convert {}`", block.name),
        dir => format!(
            "run `tfmoved convert {}` in {dir}, or `tfmoved convert --all` in the root that calls it",
            block.name
        ),
    }
}
