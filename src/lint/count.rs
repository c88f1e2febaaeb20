//! `count` over a list: removing one item hands each later object to its neighbour.

use std::sync::Arc;

use foldhash::HashSet;

use crate::address::{Kind, Name};
use crate::diagnostic::{Code, Diagnostic};
use crate::semantic::{CollectionKind, Count, Declaration, Indexing, Module, Reference, Term};
use crate::syntax::display_path;
use crate::syntax::expr::Form;

pub(super) fn check(module: &Module) -> Vec<Diagnostic> {
    let over_lists = over_lists(module);
    let is_flagged = |block: &Declaration<'_>| {
        matches!(block.name.kind, Kind::Managed | Kind::Module) && over_lists.contains(block.name)
    };
    let finding = |block: Declaration<'_>| {
        let message =
            format!("{} is counted over a list: removing one item shifts all after it", block.name);
        Diagnostic::new(Code::CountOverList, message)
            .at(block.locate_repetition())
            .help(how_to_convert(module, block))
    };
    module.declarations().filter(is_flagged).map(finding).collect()
}

/// The blocks whose indexes stand for the items of a list, their own or another block's.
fn over_lists(module: &Module) -> HashSet<&Arc<Name>> {
    let (mut found, mut follows) = (HashSet::default(), Vec::new());
    let counts_list = |block| {
        Count::of(module, block).is_some_and(|count| matches!(count.core(), Term::Length(_)))
    };
    for block in module.declarations().filter(|&block| may_have_several(module, block)) {
        if counts_list(block) && block.uses_count_index() {
            found.insert(block.name);
        }
        for read in block.indexed_by_count().iter().filter(|read| reads_list(module, read)) {
            let Some(leaders) = counted_blocks(module, read) else {
                found.insert(block.name);
                continue;
            };
            // Look-alikes get their identity from the block that reads them.
            found.extend(leaders.iter().filter(|&&leader| counts_list(leader)).map(|l| l.name));
            follows.extend(leaders.into_iter().map(|leader| (block.name, leader.name)));
        }
    }
    while let Some(at) = follows.iter().position(|(_, leader)| found.contains(leader)) {
        found.insert(follows.swap_remove(at).0);
    }
    found
}

fn may_have_several(module: &Module, block: Declaration<'_>) -> bool {
    block.count().is_some() && !module.is_switch(block)
}

fn reads_list(module: &Module, read: &Indexing<'_>) -> bool {
    !matches!(read.index.bare().form, Form::Template(_))
        && module.collection_kind(&read.collection()) != Some(CollectionKind::Map)
}

/// The counted blocks that a collection is made of, unless it draws on anything else.
fn counted_blocks<'m>(module: &'m Module, read: &Indexing<'_>) -> Option<Vec<Declaration<'m>>> {
    let collection = read.collection();
    let counted = |source: &Reference<'_>| {
        let block = module.declaration(source.block()?)?;
        (block.count().is_some() && source.key().is_none()).then_some(block)
    };
    let blocks = module.sources(&collection).iter().map(counted).collect::<Option<Vec<_>>>();
    blocks.filter(|blocks| !blocks.is_empty())
}

fn how_to_convert(module: &Module, block: Declaration<'_>) -> String {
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
