//! `tfmoved convert`.

use crate::address::Path;
use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::migration::rewrite::Runner;
use crate::migration::session::Session;
use crate::migration::workspaces::Workspace;
use crate::migration::{Destination, Refresh, Settings};
use crate::plan::{Action, Plan};
use crate::refactor::convert::{self, Conversion, CustomKey, Selection};
use crate::report::{Rewrite, Scoped};

pub(crate) struct Request {
    /// Empty for `--all`.
    pub blocks: Vec<Path>,
    pub key: Option<CustomKey>,
    pub destination: Destination,
}

pub(crate) fn run(settings: &Settings<'_>, request: &Request) -> Result<Rewrite> {
    let session = Session::open_for_planning(settings)?;
    let runner = Runner::open(&session)?;
    let wanted: Vec<Path> = request.blocks.iter().map(Path::without_keys).collect();
    let selection = convert::select(&runner.config, &wanted)?;
    let is_refused = |refusals: &[Diagnostic]| !wanted.is_empty() && !refusals.is_empty();
    if selection.groups.is_empty() || is_refused(&selection.refusals) {
        return Ok(runner.refuse(selection.refusals));
    }

    let key = request.key.as_ref();
    let probed = probe(&runner, &selection, key)?;
    let Conversion { change, converted, refusals, renamings } =
        convert::decide(&runner.config, &selection, &Vec::from_iter(&probed), key)?;
    if change.is_empty() || is_refused(&refusals) {
        return Ok(runner.refuse(refusals));
    }
    let baselines = runner.workspaces.iter().zip(probed);
    let baselines = baselines.map(|(workspace, plan)| without_probes(&session, workspace, plan));
    let baselines = baselines.collect::<Result<Vec<_>>>()?;

    let mut report = runner.rekey(change, &baselines, &renamings, &request.destination)?;
    if report.changes_files() {
        report.converted = converted;
    }
    report.migration.findings.extend(refusals.into_iter().map(Scoped::from));
    Ok(report)
}

/// The plan of each workspace as things are, with the values of the lists in it.
fn probe(
    runner: &Runner<'_>,
    selection: &Selection<'_>,
    key: Option<&CustomKey>,
) -> Result<Vec<Plan>> {
    let session = runner.session;
    let _files = convert::probes(selection, key)
        .iter()
        .map(|(dir, text)| session.workdir.temporary(&runner.sources.locate(dir), text))
        .collect::<Result<Vec<_>>>()?;
    session.side_by_side(&runner.workspaces, |workspace| {
        session.clean_plan(workspace, &[], Refresh::No, "to read the lists")
    })
}

/// A probe in a module makes data sources that depend on that module wait for the apply. If any
/// waits, the plan is made again without the probes.
fn without_probes(session: &Session<'_>, workspace: &Workspace, mut plan: Plan) -> Result<Plan> {
    let (probes, others): (Vec<_>, Vec<_>) = plan
        .changes
        .iter()
        .cloned()
        .partition(|change| change.address.resource().name.is_temporary());
    if probes.iter().any(|probe| !probe.address.module().is_empty())
        && others.iter().any(|change| change.action == Action::Read)
    {
        return session.clean_plan(workspace, &[], Refresh::No, "to see what is pending");
    }
    plan.set_changes(others);
    Ok(plan)
}
