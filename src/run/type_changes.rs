//! Changes of type. A `moved` block is tried first; where the provider cannot move the state, the
//! object is forgotten and imported instead. The same refusal meets an object whose provider has a
//! new source, and that is left to a script.

use foldhash::HashSet;

use super::provider_sources::SourceChange;
use super::solution::Solution;
use super::workspaces::Workspace;
use crate::address::{Address, shell_word};
use crate::emitter::{self, Emission, Grouping, Removal};
use crate::engine::{Engine, Message, Planned};
use crate::importer::{IdSearch, ImportRefusal, ImportRule};
use crate::matcher::Leftover;
use crate::moves::{Move, MoveSet};
use crate::plan::Plan;
use crate::semantic::Config;

pub(super) struct TypeChanges<'a> {
    config: &'a Config,
    /// The old and the new types that the engine has refused a `moved` block between.
    refused: HashSet<(String, String)>,
    search: IdSearch<'a>,
    sources: Vec<SourceChange>,
}

fn types(pair: &Move) -> (String, String) {
    (pair.at.type_name().into(), pair.to.type_name().into())
}

impl<'a> TypeChanges<'a> {
    pub(super) fn new(config: &'a Config, workspace: &Workspace) -> Self {
        let sources = workspace.state.iter().flat_map(|it| SourceChange::all(it, config)).collect();
        Self { config, refused: HashSet::default(), search: IdSearch::default(), sources }
    }

    fn new_source(&self, pair: &Move) -> Option<&SourceChange> {
        self.sources.iter().find(|source| !pair.changes_type() && source.concerns(&pair.at))
    }

    fn is_refused_for_source(&self, pair: &Move) -> bool {
        self.new_source(pair).is_some() && self.refused.contains(&types(pair))
    }

    /// An object that has a rule is imported without trying a `moved` block first.
    pub(super) fn with_rules(self, rules: &'a [ImportRule]) -> Self {
        Self { search: IdSearch::new(rules), ..self }
    }

    fn needs_import(&self, pair: &Move) -> bool {
        pair.changes_type()
            && (self.refused.contains(&types(pair)) || self.search.rule_for(pair).is_some())
    }

    /// Puts imports in place of the blocks that cannot work. An object that has no id left to try
    /// becomes a leftover.
    pub(super) fn divert(
        &mut self,
        solution: &mut Solution,
        existing: &MoveSet,
        grouping: Grouping,
    ) {
        if !solution
            .emission
            .moves()
            .any(|it| self.needs_import(it) || self.is_refused_for_source(it))
        {
            return;
        }
        let mut as_blocks = std::mem::take(&mut solution.emission).into_moves();
        let refused = as_blocks.extract_if(.., |pair| self.is_refused_for_source(pair));
        let obstacle = |pair: Move| {
            let finding = self.new_source(&pair)?.obstacle(&pair.from, &pair.to);
            Some((pair, finding))
        };
        let obstacles: Vec<_> = refused.filter_map(obstacle).collect();
        let mut imports = Vec::new();
        for pair in as_blocks.extract_if(.., |pair| self.needs_import(pair)).collect::<Vec<_>>() {
            match self.search.offer(&pair, &solution.baseline) {
                Ok(import) => imports.push(import),
                Err(refusal) => {
                    solution.pairing.leftovers.push(leftover(&pair, &refusal));
                    solution.pairing.created.push(pair.to);
                }
            }
        }
        let input = solution.emit_input(Some(self.config), existing);
        let mut emission = emitter::emit(as_blocks, input, grouping);
        emission.obstacles.extend(obstacles);
        emission.removal = Removal::of(imports.iter().map(|import| &import.pair), input);
        emission.as_blocks.extend(imports.iter().map(|import| import.pair.clone()));
        solution.emission = Emission { imports, ..emission };
    }

    /// Learns from a plan with the blocks of `emission`. Says whether they have to change.
    pub(super) fn review(
        &mut self,
        emission: &Emission,
        baseline: &Plan,
        Planned { plan, errors }: &Planned,
        engine: &Engine<'_>,
    ) -> bool {
        if self.note_refusals(&emission.as_blocks, errors) {
            return true;
        }
        // A plan that stops at a `moved` block says nothing of the imports.
        let is_stopped = errors.iter().any(|it| it.rejects_block() || it.refuses_type_change());
        let errors: Vec<String> =
            errors.iter().map(|it| engine.quote(&it.without_place())).collect();
        !is_stopped && !self.search.review(&emission.imports, baseline, plan.as_ref(), &errors)
    }

    /// Says whether any refusal was new.
    fn note_refusals(&mut self, moves: &[Move], errors: &[Message]) -> bool {
        let tried = moves.iter().filter(|pair| {
            self.new_source(pair).is_some() || (pair.changes_type() && !self.needs_import(pair))
        });
        let tried: HashSet<_> = tried.map(types).collect();
        let known = self.refused.len();
        for error in errors.iter().filter(|error| error.refuses_type_change()) {
            let text = error.to_string();
            let words: HashSet<_> =
                text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
            // An error names the new type, the old one, both or neither. Blame no more than it must.
            let blame = |(old, new): &(String, String)| {
                let named = [old, new].iter().filter(|name| words.contains(name.as_str())).count();
                (named, new != "terraform_data")
            };
            let most = tried.iter().map(blame).max();
            self.refused.extend(tried.iter().filter(|types| Some(blame(types)) == most).cloned());
        }
        self.refused.len() > known
    }
}

/// Whether a type only goes and another of its provider only comes. A saved plan cannot tell if
/// the one has become the other.
pub(crate) fn may_change_type(Solution { pairing, .. }: &Solution) -> bool {
    let going: HashSet<_> = pairing.leftovers.iter().map(|it| it.address.type_name()).collect();
    let coming: HashSet<_> = pairing.created.iter().map(Address::type_name).collect();
    going.difference(&coming).any(|old| {
        coming.difference(&going).any(|new| old.split('_').next() == new.split('_').next())
    })
}

fn leftover(pair: &Move, refusal: &ImportRefusal) -> Leftover {
    let way_out = match refusal {
        _ if refusal.wants_template() => format!(
            "; give the form that its provider documents, with --import-id {}",
            shell_word(&format!("{}={{ATTRIBUTE}}", pair.at.path().without_keys()))
        ),
        ImportRefusal::Replaced(_) => "; make the new block agree with the object".into(),
        ImportRefusal::OldEngine => "; upgrade the engine".into(),
        _ => "; to keep it, keep its old type".into(),
    };
    let reason = format!(
        "it seems to have become {}, but no `moved` block can change that type, and it cannot be imported: \
         {refusal}{way_out}",
        pair.to
    );
    Leftover::new(pair.from.clone(), reason)
}
