//! The `removed` and `import` blocks for two roots, each proved by a plan of its root.

use foldhash::HashSet;
use indexmap::IndexMap;

use super::{Request, Root};
use crate::address::shell_word;
use crate::diagnostic::{Code, Diagnostic, counted, listed};
use crate::emitter::{Removal, import_block};
use crate::engine::{Engine, Planned};
use crate::error::Result;
use crate::importer::{Feature, IdSearch, Import, ImportRefusal, ImportRule};
use crate::moves::{Move, MoveSet};
use crate::plan::{Action, Change, Plan};
use crate::run::planner::Planner;
use crate::run::transfers::{CrossRootMoves, Handover};
use crate::verifier::apply_order;

const SCRIPT: &str = "add --script moves.sh, which moves the state itself and needs no import";

/// Seeks the imports of the root at `number`, and gives its plan with them.
pub(super) fn add(
    number: usize,
    roots: &[Root<'_>],
    request: &Request<'_>,
    crossing: &mut CrossRootMoves,
) -> Result<Option<Plan>> {
    let (destination, mut earlier, mut arrived) = (&roots[number], Vec::new(), None);
    for transfer in crossing.transfers.iter().filter(|own| own.destination == number) {
        let source = &roots[transfer.source];
        let (baseline, engine) = (&source.solution.baseline, &destination.session.engine);
        let plan_with = |blocks: &[String]| destination.plan_with(&[&earlier, blocks].concat());
        let FoundImports { imports, refused, proof } =
            search_imports(&transfer.moves, baseline, request.import_ids, engine, &plan_with)?;
        crossing.findings.extend(not_importable(&refused));
        let Some(proof) = proof else { continue };
        arrived = proof.plan;
        earlier.extend(imports.iter().map(Import::block).map(import_block));
        let existing = MoveSet::of(&source.config);
        let input = source.solution.emit_input(Some(&source.config), &existing);
        let removal = Removal::of(imports.iter().map(|import| &import.pair), input);
        crossing.handovers.push(Handover {
            roots: [transfer.source, number],
            removal: removal.blocks(request.guesses).collect(),
            imports,
            workspace: destination.solution.workspace.engine_name().to_owned(),
        });
    }
    Ok(arrived)
}

/// Keeps the handovers whose source forgets the objects, and asks for their blocks.
pub(super) fn prove_removals(roots: &[Root<'_>], crossing: &mut CrossRootMoves) -> Result<()> {
    for handover in std::mem::take(&mut crossing.handovers) {
        let ([source, destination], imports) =
            (handover.roots.map(|at| &roots[at]), &handover.imports);
        if let Some(finding) = prove_removal(&handover.removal, imports, source)? {
            crossing.findings.push(finding);
            continue;
        }
        let Some(feature) = Feature::needed_by(imports.iter().map(|it| &it.id)) else { continue };
        crossing.notes.push(apply_order(source.name(), destination.name(), imports.len()));
        let objects = counted(imports.len(), "object");
        let message = format!(
            "{objects} would be destroyed in {} and created in {}",
            source.name(),
            destination.name()
        );
        let help = format!(
            "add the proposed blocks, which plans have proved and which need {feature}; or {SCRIPT}"
        );
        crossing.findings.push(Diagnostic::new(Code::BetweenRoots, message).help(help));
        crossing.handovers.push(handover);
    }
    Ok(())
}

impl Root<'_> {
    /// Its plan with the blocks that it needs for itself, and with `more`.
    fn plan_with(&self, more: &[String]) -> Result<Planned> {
        let (workspace, emission) = (&self.solution.workspace, &self.solution.emission);
        let handoff: Vec<_> = emission.handoff().chain(more.iter().cloned()).collect();
        Planner::new(self.session, &self.config, &MoveSet::of(&self.config), workspace)
            .try_blocks(workspace, &emission.blocks, &handoff)
            .map_err(|error| error.about(self.dir))
    }
}

type Refused<'m> = Vec<(&'m Move, ImportRefusal)>;

pub(in crate::run) struct FoundImports<'m> {
    pub imports: Vec<Import>,
    pub refused: Refused<'m>,
    /// The plan with all of the imports, if there are any.
    pub proof: Option<Planned>,
}

/// `baseline` has the objects. Each plan uses up an id or proves them all, so this ends.
pub(in crate::run) fn search_imports<'m>(
    moves: &'m [Move],
    baseline: &Plan,
    rules: &[ImportRule],
    engine: &Engine<'_>,
    plan_with: &dyn Fn(&[String]) -> Result<Planned>,
) -> Result<FoundImports<'m>> {
    let mut search = IdSearch::new(rules);
    loop {
        let (mut imports, mut refused) = (Vec::new(), Vec::new());
        for pair in moves {
            match search.offer(pair, baseline) {
                Ok(import) => imports.push(import),
                Err(refusal) => refused.push((pair, refusal)),
            }
        }
        if imports.is_empty() {
            return Ok(FoundImports { imports, refused, proof: None });
        }
        let planned =
            plan_with(&imports.iter().map(Import::block).map(import_block).collect::<Vec<_>>())?;
        let errors = planned.errors.iter().map(|error| engine.quote(&error.without_place()));
        if search.review(&imports, baseline, planned.plan.as_ref(), &errors.collect::<Vec<_>>()) {
            return Ok(FoundImports { imports, refused, proof: Some(planned) });
        }
    }
}

/// A finding, unless the source forgets every object with these blocks.
fn prove_removal(
    blocks: &[String],
    imports: &[Import],
    source: &Root<'_>,
) -> Result<Option<Diagnostic>> {
    if blocks.is_empty() {
        return Ok(None);
    }
    let Planned { plan, errors } = source.plan_with(blocks)?;
    let entries = plan.iter().flat_map(Plan::live);
    let forgotten: HashSet<_> =
        entries.filter(|it| it.action == Action::Forget).map(Change::origin).collect();
    let kept = imports.iter().find(|import| !forgotten.contains(&import.pair.from));
    Ok(kept.map(|Import { pair, .. }| {
        let cause = errors.first().map(|error| format!(": {}", source.session.engine.quote(error)));
        let message = format!(
            "a `removed` block does not make {} forget {}{}",
            source.name(),
            pair.from,
            cause.unwrap_or_default()
        );
        Diagnostic::new(Code::NotImportable, message).about(&pair.from).help(SCRIPT)
    }))
}

/// One finding for the instances of a block that are refused for one reason.
pub(in crate::run) fn not_importable(refused: &Refused<'_>) -> Vec<Diagnostic> {
    let mut groups: IndexMap<_, Vec<&Move>> = IndexMap::new();
    for (pair, refusal) in refused {
        groups.entry((pair.at.path().without_keys(), refusal)).or_default().push(pair);
    }
    let finding = |((block, refusal), pairs): ((_, &ImportRefusal), Vec<&Move>)| {
        let addresses = listed(pairs.iter().map(|pair| &pair.from));
        let template = shell_word(&format!("{block}={{ATTRIBUTE}}"));
        let help = match (pairs[0].changes_type(), refusal.wants_template()) {
            (false, false) => SCRIPT.to_owned(),
            (false, true) => format!("{SCRIPT}; or give its form with --import-id {template}"),
            (true, false) => format!("keep the old type, and {SCRIPT}"),
            (true, true) => format!("give the form of its id with --import-id {template}"),
        };
        Diagnostic::new(Code::NotImportable, format!("{addresses} cannot be imported: {refusal}"))
            .about(&pairs[0].from)
            .help(help)
    };
    groups.into_iter().map(finding).collect()
}
