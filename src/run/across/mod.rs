//! `--also`: objects that go from one root module to another.

mod arrivals;
mod pairing;
mod proposals;

use std::path::PathBuf;

use foldhash::HashSet;

pub(super) use self::proposals::{not_importable, search_imports};
use super::deliver::{CrossRootMoves, OtherRoot};
use super::old_code::OldCodeFinder;
use super::other_roots::OtherSettings;
use super::planner::Planner;
use super::script_proof::Route;
use super::session::Session;
use super::solution::Solution;
use super::workspaces::Workspace;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::emitter::script::Transfer;
use crate::error::Result;
use crate::importer::ImportRule;
use crate::matcher::{Options, StatedPair};
use crate::moves::{Guesses, MoveSet};
use crate::semantic::Config;
use crate::values::IgnoreRule;
use crate::verifier::{apply_order, departures, is_handed_over};

/// The other root modules, and the hints that hold between roots too.
pub(crate) struct Request<'a> {
    pub also: &'a [PathBuf],
    pub pairs: &'a [StatedPair],
    pub import_ids: &'a [ImportRule],
    pub ignore: &'a [IgnoreRule],
    pub guesses: Guesses,
    pub route: Route,
}

struct Root<'a> {
    dir: &'a str,
    session: &'a Session<'a>,
    config: &'a Config,
    solution: &'a mut Solution,
}

impl Root<'_> {
    /// For a sentence.
    fn name(&self) -> &str {
        if self.dir == "." { "this root" } else { self.dir }
    }
}

/// Takes what it pairs out of the leftovers of `own`, the solution of the session's root.
pub(crate) fn find(
    session: &Session<'_>,
    config: &Config,
    own: Option<&mut Solution>,
    request: &Request<'_>,
) -> Result<Option<CrossRootMoves>> {
    let Some(own) = own.filter(|_| !request.also.is_empty()) else { return Ok(None) };
    let settings = request.also.iter().map(|dir| OtherSettings::of(session.repository, dir));
    let settings = settings.collect::<Result<Vec<_>>>()?;
    let mut others = Vec::new();
    for other in &settings {
        let opened = other.open().and_then(|(session, workspace)| {
            let (config, solution) = look_at(&session, workspace, request)?;
            Ok((&other.dir, session, config, solution))
        });
        others.push(opened.map_err(|error| error.about(&other.dir))?);
    }
    let mut roots = vec![Root { dir: ".", session, config, solution: own }];
    for (dir, session, config, solution) in &mut others {
        roots.push(Root { dir, session, config, solution });
    }

    let baselines: Vec<_> = roots.iter().map(|root| &root.solution.baseline).collect();
    ImportRule::check_all(request.import_ids, &baselines)?;

    let mut crossing = CrossRootMoves::default();
    settle_handed_over(&mut roots, &mut crossing);
    crossing.transfers = transfers(&roots, request)?;
    match request.route {
        Route::Blocks => proposals::add(&roots, request, &mut crossing)?,
        Route::Script => arrivals::prove(&roots, &mut crossing)?,
    }
    for Transfer { source, destination, moves } in &crossing.transfers {
        let (from, to): (HashSet<_>, HashSet<_>) =
            moves.iter().map(|pair| (&pair.from, &pair.to)).unzip();
        roots[*source].solution.pairing.leftovers.retain(|it| !from.contains(&it.address));
        roots[*destination].solution.pairing.created.retain(|address| !to.contains(address));
    }
    for (dir, session, _, solution) in others {
        crossing.plans += session.engine.plans_made();
        crossing.findings.extend(unfinished(dir, &solution));
        crossing.roots.push(OtherRoot { dir: dir.clone(), workspace: solution.workspace });
    }
    Ok(Some(crossing))
}

fn look_at(
    session: &Session<'_>,
    workspace: Workspace,
    request: &Request<'_>,
) -> Result<(Config, Solution)> {
    let config = session.config()?;
    let existing = MoveSet::of(&config);
    let (baseline, _) =
        Planner::new(session, &config, &existing, &workspace).plan_baseline(&workspace, None)?;
    let options = Options { files: Some(&config), ignore: request.ignore, ..Options::default() };
    let finder = OldCodeFinder::of_session(session, &config, None)?;
    let solution = Solution::unproved(workspace, baseline, &finder, &options, &existing)?;
    Ok((config, solution))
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
