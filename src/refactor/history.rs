//! The `moved` blocks that a module has already, which a new one has to fit in with.

use std::ops::Range;

use foldhash::HashMap;

use super::Refusal;
use crate::address::Path;
use crate::diagnostic::Location;
use crate::semantic::Module;
use crate::syntax::expr::Expr;

#[derive(Debug)]
pub(super) struct History {
    /// By their `from`.
    blocks: HashMap<Path, Older>,
}

#[derive(Debug)]
struct Older {
    to: Path,
    written: [Written; 2],
    location: Location,
}

/// Where one address of a block stands.
#[derive(Debug, Clone)]
pub(super) struct Written {
    /// Among the files of the module.
    pub file: usize,
    pub span: Range<usize>,
}

impl History {
    pub(super) fn of(module: &Module) -> Self {
        let files = module.files.iter().enumerate().filter(|(_, file)| !file.is_test());
        let blocks = files.flat_map(|(at, file)| {
            file.body.blocks("moved").filter_map(move |block| {
                let (from, to) = (block.body.value("from")?, block.body.value("to")?);
                let written = |end: &Expr| Written { file: at, span: end.span.clone() };
                let location = file.locate(block.span.clone());
                let older = Older { to: to.as_path()?, written: [from, to].map(written), location };
                Some((from.as_path()?, older))
            })
        });
        Self { blocks: blocks.collect() }
    }

    /// The engine rejects a block that moves from a declared address. So when an object returns
    /// to an earlier one, the block that left it becomes the new block, and the one before that
    /// skips it. These are the addresses to rewrite, or `None` if no block leaves `to`.
    pub(super) fn edits_for_return(
        &self,
        from: &Path,
        to: &Path,
    ) -> Result<Option<Vec<(Written, Path)>>, Refusal> {
        let Some(left) = self.blocks.get(to) else { return Ok(None) };
        let chain = std::iter::successors(Some(left), |block| self.blocks.get(&block.to));
        if !chain.take(self.blocks.len()).any(|block| block.to == *from) {
            let message = format!("{to} is not free: an older block moves it to {}", left.to);
            let help = "choose another name, or remove that block with `tfmoved prune` once \
                        every state has been through it";
            return Err(Refusal::reason(message).at(left.location.clone()).help(help).into());
        }
        let mut edits: Vec<_> =
            left.written.iter().cloned().zip([from.clone(), to.clone()]).collect();
        let earlier = self.blocks.values().filter(|block| block.to == *to);
        edits.extend(earlier.map(|block| (block.written[1].clone(), left.to.clone())));
        Ok(Some(edits))
    }
}

#[cfg(test)]
mod tests {
    use crate::refactor::testing::Files;
    use crate::refactor::{Refusal, SourceChange};

    fn blocks_after(older: &[(&str, &str)], from: &str, to: &str) -> Result<Vec<String>, Refusal> {
        let block = |(from, to): &(&str, &str)| format!("moved {{\nfrom = {from}\nto = {to}\n}}\n");
        let after = Files::main(&older.iter().map(block).collect::<String>()).after(|config| {
            let mut change = SourceChange::default();
            change.moved(&config.module, from.parse().unwrap(), to.parse().unwrap())?;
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
    }

    #[test]
    fn a_block_in_json_is_turned_too() {
        let text = r#"{"moved": [{"from": "t.a[\"x\"]", "to": "t.a[\"y\"]"}]}"#;
        let after = Files::new(&[("main.tf.json", text)]).after(|config| {
            let mut change = SourceChange::default();
            let [x, y] = [r#"t.a["x"]"#, r#"t.a["y"]"#].map(|path| path.parse().unwrap());
            change.moved(&config.module, y, x).map(|()| change)
        });
        assert_eq!(after.unwrap().moved(), [r#"t.a["y"] -> t.a["x"]"#]);
    }
}
