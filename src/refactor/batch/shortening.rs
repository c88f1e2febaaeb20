//! A name that only lived between two steps was in no state, so no block needs to spell it:
//! `a -> interim` and `interim -> b` become `a -> b`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path as FilePath;

use crate::address::Path;
use crate::moves::{End, MoveSet, Statement};
use crate::refactor::{AddressMap, SourceChange};
use crate::semantic::Config;
use crate::syntax::{Block, File};

/// The addresses that the steps so far have brought in.
#[derive(Default)]
pub(super) struct InterimNames(Vec<Path>);

impl InterimNames {
    pub(super) fn learn(&mut self, before: &Config, addresses: &AddressMap) {
        for block in addresses.in_environment(before, None).statements().statements() {
            let to = block.absolute(End::To);
            let undeclared =
                (1..=to.len()).find(|&depth| before.declaration(&to[..depth]).is_none());
            let is_new_key =
                to.key().is_some() && block.from.key().is_some_and(|key| key.index().is_none());
            match undeclared {
                Some(depth) => self.0.push(Path::from(&to[..depth]).with_key(None)),
                None => self.0.extend(is_new_key.then_some(to)),
            }
        }
    }

    /// The edits that lead past the blocks which start at such a name, and how many those are.
    pub(super) fn shorten(&self, config: &Config) -> (SourceChange, usize) {
        let (mut places, mut blocks) = (Vec::new(), MoveSet::default());
        for (scope, module) in
            config.modules().into_iter().filter(|(calls, _)| config.is_local(calls))
        {
            for (file, block) in module.blocks("moved") {
                if let Some(statement) = Statement::read(&scope, file, block) {
                    places.push((file, block));
                    blocks.extend([statement]);
                }
            }
        }
        // A block applies once for each call of its module, and has to be needless in all of them.
        let mut by_place = BTreeMap::<_, Vec<usize>>::new();
        for (position, place) in places.iter().enumerate() {
            by_place.entry(position_of(place)).or_default().push(position);
        }
        let (mut change, mut dropped, mut ends) = (SourceChange::default(), 0, BTreeMap::new());
        for positions in by_place.values() {
            let shortcuts = positions.iter().map(|&position| self.shortcuts(&blocks, position));
            let Some(shortcuts) = shortcuts.collect::<Option<Vec<_>>>() else { continue };
            let (file, block) = places[positions[0]];
            change.remove(file, block.span.clone());
            dropped += 1;
            ends.extend(
                shortcuts
                    .into_iter()
                    .flatten()
                    .map(|(at, to)| (position_of(&places[at]), (at, to))),
            );
        }
        for (at, to) in ends.into_values() {
            let (file, block) = places[at];
            let span: Option<Range<usize>> = block.body.value("to").map(|end| end.span.clone());
            if blocks.statements()[at].from == to {
                change.remove(file, block.span.clone());
                dropped += 1;
            } else if let Some(span) = span {
                change.replace(file, span, to.to_string());
            }
        }
        (change, dropped)
    }

    /// The new `to` of each block that leads into this one. `None` if this one has to stay.
    fn shortcuts(&self, blocks: &MoveSet, position: usize) -> Option<Vec<(usize, Path)>> {
        let last = &blocks.statements()[position];
        let start = last.absolute(End::From);
        self.0.iter().any(|name| name.covers(&start)).then_some(())?;
        let mut shortcuts = Vec::new();
        for (at, earlier) in
            blocks.statements().iter().enumerate().filter(|(at, _)| *at != position)
        {
            let end = earlier.absolute(End::To);
            if blocks.covering(&end, End::From).contains(&position) {
                let goal = last.carry(&end, End::From);
                shortcuts.push((at, goal.strip_prefix(&earlier.scope[..])?.into()));
            } else if end.without_keys().covers(&start)
                && (earlier.is_whole() || end.len() < start.len())
            {
                // Objects come here with a whole resource or module, which keeps its new name.
                return None;
            }
        }
        Some(shortcuts)
    }
}

fn position_of<'m>((file, block): &(&'m File, &'m Block)) -> (&'m FilePath, usize) {
    (&file.path, block.span.start)
}
