//! `--also`: objects that go from one root module to another.

mod arrivals;
mod pairing;
mod proposals;

use foldhash::HashSet;

pub(super) use self::proposals::{not_importable, search_imports};
use super::deliver::script;
use super::old_code::OldCodeFinder;
use super::other_roots::{Group, Member};
use super::planner::Planner;
use super::script_proof::Route;
use super::session::Session;
use super::solution::Solution;
use super::stand_in::Outputs;
use super::transfers::CrossRootMoves;
use super::workspaces::Workspace;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::emitter::script::Transfer;
use crate::error::{Error, Result};
use crate::importer::ImportRule;
use crate::matcher::{Options, StatedPair};
use crate::moves::{Guesses, MoveSet};
use crate::semantic::Config;
use crate::values::IgnoreRule;
use crate::verifier::{apply_order, departures, is_handed_over};

/// The hints that hold between roots too.
pub(crate) struct Request<'a> {
    pub pairs: &'a [StatedPair],
    pub import_ids: &'a [ImportRule],
    pub ignore: &'a [IgnoreRule],
    pub guesses: Guesses,
    pub route: Route,
}

struct Root<'a> {
    dir: &'a str,
    session: &'a Session<'a>,
    config: Config,
    solution: Solution,
}

impl Root<'_> {
    /// For a sentence.
    fn name(&self) -> &str {
        if self.dir == "." { "this root" } else { self.dir }
    }
}

/// The solution of the group's first root, with what goes to the others or comes from them.
/// `solve_own` gives that of the root by itself.
pub(crate) fn solve(
    group: &Group<'_>,
    request: &Request<'_>,
    solve_own: &dyn Fn() -> Result<Solution>,
) -> Result<Solution> {
    let look = |at: usize| {
        let Member { dir, session, workspace, .. } = &group.members[at];
        let session = session.ok_or_else(|| Error::new("--also needs an engine"))?;
        let config = session.config()?;
        let solution = if at == 0 {
            solve_own()?
        } else {
            look_at(session, &config, workspace.clone(), request)?
        };
        Ok(Root { dir, session, config, solution })
    };
    let mut roots = group.each(|at, _| look(at), |root| Some(root.solution.last_plan()))?;
    let baselines: Vec<_> = roots.iter().map(|root| &root.solution.baseline).collect();
    ImportRule::check_all(request.import_ids, &baselines)?;

    let dirs = roots.iter().map(|root| root.dir.to_owned()).collect();
    let notes = group.first_steps(baselines);
    let mut crossing = CrossRootMoves { dirs, notes, ..CrossRootMoves::default() };
    settle_handed_over(&mut roots, &mut crossing);
    crossing.transfers = transfers(&roots, request)?;
    for at in group.in_reading_order() {
        let arrived = match request.route {
            Route::Blocks => proposals::add(at, &roots, request, &mut crossing)?,
            Route::Script => arrivals::prove(at, &roots, &mut crossing)?,
        };
        // Outputs that come from the objects are known only once those have arrived.
        let known =
            arrived.filter(|plan| Outputs::of(plan) != Outputs::of(roots[at].solution.last_plan()));
        for reader in
            known.map(|plan| group.lend_outputs(at, &plan)).transpose()?.into_iter().flatten()
        {
            roots[reader] = look(reader)?;
        }
    }
    proposals::prove_removals(&roots, &mut crossing)?;
    take_transferred(&mut roots, &crossing);

    for Root { dir, session, config, solution } in &roots[1..] {
        crossing.findings.extend(unfinished(dir, solution));
        crossing.sites.push(script::site(session, config, &solution.workspace));
    }
    if request.route == Route::Script {
        let states: Vec<_> = roots.iter().map(|root| &root.solution.workspace).collect();
        script::rehearse_transfers(roots[0].session, &states, &crossing.transfers)?;
    }
    Ok(Solution { crossing, ..roots.swap_remove(0).solution })
}

/// What goes to another root is no leftover, and what comes from one is not new.
fn take_transferred(roots: &mut [Root<'_>], crossing: &CrossRootMoves) {
    for Transfer { source, destination, moves } in &crossing.transfers {
        let (from, to): (HashSet<_>, HashSet<_>) =
            moves.iter().map(|pair| (&pair.from, &pair.to)).unzip();
        roots[*source].solution.pairing.leftovers.retain(|it| !from.contains(&it.address));
        roots[*destination].solution.pairing.created.retain(|address| !to.contains(address));
    }
    // A root that was looked at again has these as leftovers again.
    settle_handed_over(roots, &mut CrossRootMoves::default());
}

fn look_at(
    session: &Session<'_>,
    config: &Config,
    workspace: Workspace,
    request: &Request<'_>,
) -> Result<Solution> {
    let existing = MoveSet::of(config);
    let (baseline, _) =
        Planner::new(session, config, &existing, &workspace).plan_baseline(&workspace, None)?;
    let options = Options { files: Some(config), ignore: request.ignore, ..Options::default() };
    let finder = OldCodeFinder::of_session(session, config, None)?;
    Solution::unproved(workspace, baseline, &finder, &options, &existing)
}

/// Every source with every destination.
fn directions(roots: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..roots)
        .flat_map(move |from| (0..roots).filter(move |&to| to != from).map(move |to| (from, to)))
}

/// Sets aside the objects whose `removed` and `import` blocks are there already.
fn settle_handed_over(roots: &mut [Root<'_>], crossing: &mut CrossRootMoves) {
    for (source, destination) in directions(roots.len()) {
        let mut found =
            departures(&roots[source].solution.baseline, &roots[destination].solution.baseline);
        found.retain(|&both| is_handed_over(both));
        if let importing @ 1.. = found.iter().filter(|(_, there)| there.importing).count() {
            crossing.notes.push(apply_order(
                roots[source].name(),
                roots[destination].name(),
                importing,
            ));
        }
        let settled: HashSet<_> = found.iter().map(|(left, _)| left.origin().clone()).collect();
        roots[source].solution.pairing.leftovers.retain(|it| !settled.contains(&it.address));
        crossing.handed_over.extend(settled.into_iter().filter(|_| source == 0));
    }
}

fn transfers(roots: &[Root<'_>], request: &Request<'_>) -> Result<Vec<Transfer>> {
    let (_, mut unused) = StatedPair::fitting(request.pairs, &roots[0].solution.baseline);
    let mut transfers = Vec::new();
    for (source, destination) in directions(roots.len()) {
        let ends = [&roots[source], &roots[destination]];
        let Some(joint) = pairing::joint_plan(ends[0], ends[1]) else { continue };
        let (_, unused_here) = StatedPair::fitting(request.pairs, &joint);
        unused.retain(|wildcard| unused_here.iter().any(|it| std::ptr::eq(*it, *wildcard)));
        let moves = pairing::between(&joint, ends, request)?;
        transfers.push(Transfer { source, destination, moves });
    }
    pairing::drop_contested(&mut transfers);
    unused.first().map_or(Ok(transfers), |wildcard| Err(wildcard.fits_nothing()))
}

fn unfinished(dir: &str, solution: &Solution) -> Option<Diagnostic> {
    let open = solution.pairing.leftovers.len() + solution.emission.moves().count();
    (open > 0 || solution.baseline.is_partial()).then(|| {
        let besides = counted(open, "object");
        let message = format!("the plan of {dir} is partial, or destroys {besides} besides");
        Diagnostic::new(Code::OtherRoot, message)
            .help(format!("run `tfmoved generate` in {dir} too"))
    })
}
