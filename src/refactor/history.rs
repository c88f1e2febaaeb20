//! The `moved` blocks that a module has already, which a new one has to fit in with.

use std::ops::Range;

use super::Refusal;
use crate::address::Path;
use crate::diagnostic::{Diagnostic, Reason};
use crate::moves::{End, MoveSet, Statement};
use crate::semantic::Module;

#[derive(Debug, Default)]
pub(super) struct OlderMoves {
    blocks: MoveSet,
    /// The `from` and `to` of each block.
    written: Vec<[AddressSpan; 2]>,
}

/// Where one address of a block stands.
#[derive(Debug, Clone)]
pub(super) struct AddressSpan {
    /// Among the files of the module.
    pub file: usize,
    pub span: Range<usize>,
}

impl OlderMoves {
    pub(super) fn of(module: &Module) -> Self {
        let mut history = Self::default();
        for (at, file) in module.files.iter().enumerate() {
            for block in file.body.blocks("moved") {
                let end = |name| {
                    Some(AddressSpan { file: at, span: block.body.value(name)?.span.clone() })
                };
                if let Some(statement) = Statement::read(&Path::default(), file, block)
                    && let Some(ends) = end("from").zip(end("to"))
                {
                    history.blocks.extend([statement]);
                    history.written.push(ends.into());
                }
            }
        }
        history
    }

    /// The engine rejects a block that moves from a declared address. So when an object returns
    /// to an earlier one, the block that left it becomes the new block, and the one before that
    /// skips it. These are the addresses to rewrite: none, if no block leaves the new address.
    pub(super) fn edits_for_return(
        &self,
        new: &Statement,
    ) -> Result<Vec<(AddressSpan, Path)>, Refusal> {
        let older = self.blocks.statements();
        let ending_at = |path: &Path, end| self.blocks.ending_at(path, new.is_whole(), end);
        let leaving = |path: &Path| ending_at(path, End::From).first().copied();
        let Some(first) = leaving(&new.to).filter(|&at| older[at].from == new.to) else {
            return Ok(Vec::new());
        };
        let chain = std::iter::successors(Some(first), |&at| leaving(&older[at].to));
        let later_names: Vec<_> = chain.take(older.len()).map(|at| &older[at].to).collect();
        // Refuse if another block moves one instance of a later name, as in `t.b[0] -> t.b[1]`.
        // After the chain is reversed, an old state would skip that block.
        let moves_a_part = |block: &Statement| {
            let is_part = |name: &&Path| name.covers(&block.from) && **name != block.from;
            later_names.iter().any(is_part)
        };
        let left = &older[first];
        if !later_names.contains(&&new.from) || older.iter().any(moves_a_part) {
            let message = format!("{} is not free: an older block moves it to {}", new.to, left.to);
            let help = "choose another name, or take two steps: once every state has been through \
                        that move, `tfmoved prune` frees the name";
            return Err(Diagnostic::refusal(Reason::NameTaken, message)
                .at(left.location.clone())
                .help(help)
                .into());
        }
        let [from, to] = self.written[first].clone();
        let earlier = ending_at(&new.to, End::To).into_iter();
        let skips = earlier.map(|at| (self.written[at][1].clone(), left.to.clone()));
        Ok([(from, new.from.clone()), (to, new.to.clone())].into_iter().chain(skips).collect())
    }
}

#[cfg(test)]
mod tests {
    use crate::refactor::testing::Files;
    use crate::refactor::{Refusal, SourceChange};

    fn blocks_after(older: &[(&str, &str)], from: &str, to: &str) -> Result<Vec<String>, Refusal> {
        let block = |(from, to): &(&str, &str)| format!("moved {{\nfrom = {from}\nto = {to}\n}}\n");
        let after = Files::main(&older.iter().map(block).collect::<String>()).after(|project| {
            let mut change = SourceChange::default();
            change.moved(&project.config().module, from.parse().unwrap(), to.parse().unwrap())?;
            Ok(change)
        });
        Ok(after?.moved())
    }

    #[test]
    fn a_new_block_goes_on_from_the_older_ones() {
        let blocks = blocks_after(&[("t.a", "t.b")], "t.b", "t.c").unwrap();
        assert_eq!(blocks, ["t.a -> t.b", "t.b -> t.c"]);
    }

    #[test]
    fn a_return_to_an_earlier_name_turns_the_chain() {
        assert_eq!(blocks_after(&[("t.a", "t.b")], "t.b", "t.a").unwrap(), ["t.b -> t.a"]);
        let blocks = blocks_after(&[("t.a", "t.b"), ("t.b", "t.c"), ("t.c", "t.d")], "t.d", "t.b");
        assert_eq!(blocks.unwrap(), ["t.a -> t.c", "t.d -> t.b", "t.c -> t.d"]);
    }

    #[test]
    fn a_name_that_another_object_left_is_refused() {
        assert!(blocks_after(&[("t.a", "t.b")], "t.c", "t.a").is_err());
        assert!(blocks_after(&[("t.a", "t.b"), ("t.b[0]", "t.b[1]")], "t.b", "t.a").is_err());
    }

    #[test]
    fn a_block_in_json_is_turned_too() {
        let text = r#"{"moved": [{"from": "t.a[\"x\"]", "to": "t.a[\"y\"]"}]}"#;
        let after = Files::new(&[("main.tf.json", text)]).after(|project| {
            let mut change = SourceChange::default();
            let [x, y] = [r#"t.a["x"]"#, r#"t.a["y"]"#].map(|path| path.parse().unwrap());
            change.moved(&project.config().module, y, x).map(|()| change)
        });
        assert_eq!(after.unwrap().moved(), [r#"t.a["y"] -> t.a["x"]"#]);
    }
}
