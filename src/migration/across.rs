//! `--also`: pairs what one root module deletes with what another creates.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::diagnostic::{Code, Diagnostic, counted};
use crate::emitter::handoff;
use crate::emitter::script::Transfer;
use crate::error::{Error, Result};
use crate::graph::Origins;
use crate::matcher::{self, Lessons, Move, Options, Pin, Reason};
use crate::migration::deliver::{Crossing, OtherRoot};
use crate::migration::history::History;
use crate::migration::planner::Planner;
use crate::migration::session::Session;
use crate::migration::settings::Settings;
use crate::migration::solution::Solution;
use crate::moves::MoveSet;
use crate::plan::Change;
use crate::report::Proposal;
use crate::semantic::Config;
use crate::syntax::display_path;
use crate::values::IgnoreRule;

/// The other root modules, and the hints that hold between roots too.
pub(crate) struct Request<'a> {
    pub also: &'a [PathBuf],
    pub pins: &'a [Pin],
    pub ignore: &'a [IgnoreRule],
}

/// Takes what it pairs out of the leftovers of `own`, the solution of the session's root.
pub(crate) fn find(
    session: &Session<'_>,
    config: &Config,
    own: Option<&mut Solution>,
    request: &Request<'_>,
) -> Result<Option<Crossing>> {
    let Some(own) = own.filter(|_| !request.also.is_empty()) else { return Ok(None) };
    let mut crossing = Crossing::default();
    let mut others = Vec::new();
    for dir in request.also {
        let (solution, config, plans) =
            look_at(session, dir, request).map_err(|error| error.about(dir.display()))?;
        crossing.plans += plans;
        others.push((solution, config));
    }
    let shown = |dir: &PathBuf| {
        display_path(
            if session.workdir.root.join(dir).exists() {
                dir.clone()
            } else {
                session.workdir.locate(dir)
            }
            .as_path(),
        )
    };
    let dirs: Vec<String> =
        std::iter::once(".".to_owned()).chain(request.also.iter().map(shown)).collect();
    let roots: Vec<(&Solution, &Config)> =
        std::iter::once((&*own, config)).chain(others.iter().map(|(s, c)| (s, c))).collect();

    for (source, destination) in
        (0..roots.len()).flat_map(|s| (0..roots.len()).map(move |d| (s, d))).filter(|(s, d)| s != d)
    {
        let moves = between(roots[source], roots[destination], request)?;
        crossing.transfers.push(Transfer { source, destination, moves });
    }
    drop_contested(&mut crossing.transfers);

    for Transfer { source, destination, moves } in &crossing.transfers {
        let plan = &roots[*source].0.view;
        crossing
            .proposals
            .push(Proposal { dir: dirs[*source].clone(), blocks: handoff::removed(moves, plan) });
        crossing.proposals.push(Proposal {
            dir: dirs[*destination].clone(),
            blocks: handoff::imports(moves, plan),
        });
    }
    let mut solutions: Vec<&mut Solution> =
        std::iter::once(own).chain(others.iter_mut().map(|(solution, _)| solution)).collect();
    for Transfer { source, destination, moves } in &crossing.transfers {
        let (from, to): (HashSet<_>, HashSet<_>) =
            moves.iter().map(|pair| (&pair.from, &pair.to)).unzip();
        solutions[*source].pairing.leftovers.retain(|leftover| !from.contains(&leftover.address));
        solutions[*destination].pairing.created.retain(|address| !to.contains(address));
    }
    for ((solution, _), dir) in others.into_iter().zip(&dirs[1..]) {
        let open = solution.pairing.leftovers.len()
            + solution.emission.said.len()
            + solution.emission.unsayable.len();
        if open > 0 || solution.view.is_partial() {
            let message = format!(
                "the plan of {dir} is partial, or destroys {} besides",
                counted(open, "object")
            );
            crossing.findings.push(
                Diagnostic::new(Code::OtherRoot, message)
                    .help(format!("run `tfmoved generate` in {dir} too")),
            );
        }
        crossing.roots.push(OtherRoot { dir: dir.clone(), workspace: solution.workspace });
    }
    Ok(Some(crossing))
}

/// Variables and plan arguments are for the first root alone: another would reject them.
fn look_at(
    first: &Session<'_>,
    dir: &Path,
    request: &Request<'_>,
) -> Result<(Solution, Config, usize)> {
    let dir = first.workdir.locate(dir);
    if std::fs::canonicalize(&dir).ok() == std::fs::canonicalize(&first.workdir.root).ok() {
        return Err(Error::new("this is the root module itself").next("give --also another one"));
    }
    let mut settings = Settings {
        dir,
        var_files: Vec::new(),
        vars: Vec::new(),
        plan_arguments: Vec::new(),
        ..first.settings.clone()
    };
    settings.workspaces.iter_mut().for_each(|choice| choice.var_file = None);
    // The first root's file would lead to the first root's state.
    let mut configs = settings.workspaces.iter().filter_map(|own| own.backend_config.as_ref());
    if let Some(config) =
        configs.find(|c| Path::new(c).is_absolute() || !settings.dir.join(c).is_file())
    {
        return Err(Error::new(format!("this root module has no {config} of its own"))
            .next("with --also, give --backend a relative path that each root has"));
    }
    let session = Session::open_for_planning(&settings)?;
    let workspace = session.workspaces()?.0.swap_remove(0);
    let config = session.config()?;
    let existing = MoveSet::of(&config);
    let (view, _) =
        Planner::new(&session, &config, &existing, &workspace).look(&workspace, None)?;
    let options = Options { files: Some(&config), ignore: request.ignore, ..Options::default() };
    let history = History::of_session(&session, &config, None)?;
    let solution = Solution::unproved(workspace, view, &history, &options, &existing)?;
    Ok((solution, config, session.engine.plans_made()))
}

fn between(
    (source, source_files): (&Solution, &Config),
    (destination, files): (&Solution, &Config),
    request: &Request<'_>,
) -> Result<Vec<Move>> {
    let leaving: HashSet<_> =
        source.pairing.leftovers.iter().map(|leftover| &leftover.address).collect();
    let arriving: HashSet<_> = destination.pairing.created.iter().collect();
    if leaving.is_empty() || arriving.is_empty() {
        return Ok(Vec::new());
    }
    let deleted = source
        .view
        .live()
        .filter(|change| !change.is_declared() && leaving.contains(change.origin()));
    let is_kept = |change: &&Change| {
        !change.is_live()
            || arriving.contains(&change.address)
            || (change.exists() && change.is_declared())
    };
    let mut joint = destination.view.clone();
    joint.outputs.clear();
    joint.outputs_as_changes.clear();
    joint.set_changes(
        deleted.chain(destination.view.changes.iter().filter(is_kept)).cloned().collect(),
    );
    let pins = request
        .pins
        .iter()
        .filter(|pin| pin.is_within(files) && !pin.is_within(source_files))
        .cloned()
        .collect();
    // An alias says nothing outside its own root module, but an item does.
    let origins = Origins {
        old_items: source.past.origins.old_items.clone(),
        files: destination.past.origins.files.clone(),
        ..Origins::default()
    };
    let options = Options {
        files: Some(files),
        origins: Some(&origins),
        pins,
        ignore: request.ignore,
        ..Options::default()
    };
    let mut moves = matcher::pair(&joint, &options, &Lessons::default())?.moves;
    // Look-alikes in two roots need not be the same objects, and no plan will check.
    let is_founded = |pair: &Move| {
        !matches!(pair.evidence.0, Reason::Interchangeable(_))
            || pair.at.resource().name == pair.to.resource().name
    };
    moves.retain(|pair| {
        leaving.contains(&pair.from)
            && arriving.contains(&pair.to)
            && is_founded(pair)
            && !pair.changes_type()
    });
    Ok(moves)
}

/// An object that fits two roots, or an address that two roots could fill, is left alone.
fn drop_contested(transfers: &mut Vec<Transfer>) {
    let mut claims: HashMap<_, u32> = HashMap::default();
    let ends = |transfer: &Transfer, pair: &Move| {
        [(transfer.source, false, pair.from.clone()), (transfer.destination, true, pair.to.clone())]
    };
    for end in transfers
        .iter()
        .flat_map(|transfer| transfer.moves.iter().flat_map(move |pair| ends(transfer, pair)))
    {
        *claims.entry(end).or_default() += 1;
    }
    for transfer in transfers.iter_mut() {
        let mut moves = std::mem::take(&mut transfer.moves);
        moves.retain(|pair| ends(transfer, pair).iter().all(|end| claims[end] == 1));
        transfer.moves = moves;
    }
    transfers.retain(|transfer| !transfer.moves.is_empty());
}
