//! `removed` and `import` blocks, which hand objects from one root module to another.

use std::fmt::Write;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::render;
use crate::address::{Address, Name, Quoted, Step};
use crate::matcher::Move;
use crate::moves::Statement;
use crate::plan::Plan;
use crate::values::Secrets;

/// For the source root. `removed` takes no keys, so where some instances stay, the others are
/// first moved to a name of their own.
pub(crate) fn removed(moves: &[Move], source: &Plan) -> String {
    let mut by_block: IndexMap<_, Vec<&Move>> = IndexMap::new();
    for pair in moves {
        by_block.entry(pair.at.path().without_keys()).or_default().push(pair);
    }
    let mut totals: HashMap<_, usize> = HashMap::default();
    for change in source.live() {
        *totals.entry(change.address.path().without_keys()).or_default() += 1;
    }
    let mut parts = Vec::new();
    for (block, leaving) in by_block {
        let mut forgotten = block.clone();
        if totals.get(&block) != Some(&leaving.len())
            || source.outline.declaration(&block).is_some()
        {
            let Name { kind, type_name, label } = &*leaving[0].at.resource().name;
            let name = Name::new(*kind, type_name, &format!("{label}_handed_over_{}", parts.len()));
            forgotten = Address::new(&[], Step { name, key: None }).path().clone();
            let aside = |(index, pair): (u64, &&Move)| {
                Statement::in_root(
                    pair.at.path().clone(),
                    forgotten.with_key(Some(crate::address::Key::Index(index))),
                )
            };
            parts.push(render(&(0..).zip(&leaving).map(aside).collect::<Vec<_>>(), "\n"));
        }
        parts.push(format!(
            "removed {{\n  from = {forgotten}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}\n"
        ));
    }
    parts.join("\n")
}

/// For the destination root. The state's id is only the likeliest import id.
pub(crate) fn imports(moves: &[Move], source: &Plan) -> String {
    let secrets = Secrets::of(source);
    let mut text = String::new();
    for pair in moves {
        let id =
            source.change(pair.at.path()).and_then(|change| change.before().get("id").scalar());
        let id = id.filter(|id| !secrets.hides(id)).unwrap_or("FILL IN");
        let gap = if text.is_empty() { "" } else { "\n" };
        let _ = writeln!(text, "{gap}import {{\n  to = {}\n  id = {}\n}}", pair.to, Quoted(id));
    }
    text
}
