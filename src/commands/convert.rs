//! `tfmoved convert`.

use crate::address::{Address, Path};
use crate::error::Result;
use crate::matcher;
use crate::plan::Plan;
use crate::refactor::Baseline;
use crate::refactor::convert::{self, Conversion, Options};
use crate::report::{Rewrite, Scoped};
use crate::run::rewrite::Runner;
use crate::run::session::Session;
use crate::run::workspaces::Workspace;
use crate::run::{Destination, Refresh, Settings};
use crate::semantic::Config;
use crate::semantic::eval::{Evaluator, Files, Inputs};
use crate::values::Secrets;

pub(crate) struct Request {
    pub options: Options,
    pub destination: Destination,
}

pub(crate) fn run(settings: &Settings<'_>, request: &Request) -> Result<Rewrite> {
    let Request { options, destination } = request;
    let session = Session::open_for_planning(settings)?;
    let runner = Runner::open(&session)?;
    let files = session.sources()?;
    let project = crate::run::rewrite::project_of(&files, session.engine.dialect()?)?;
    let config = project.config();

    let workspaces = if options.need_values(config) { &runner.workspaces[..] } else { &[] };
    let plans = session.side_by_side(workspaces, |workspace| {
        session.clean_plan(workspace, &[], Refresh::No, "to read the lists")
    })?;
    let baselines =
        workspaces.iter().zip(&plans).map(|(own, plan)| baseline(config, &files, own, plan));
    let Conversion { change, converted, unconverted, refusals } =
        convert::convert(&project, &baselines.collect::<Vec<_>>(), options);

    // Blocks that were asked for by name convert together or not at all.
    if change.is_empty() || !(options.blocks.is_empty() || refusals.is_empty()) {
        return Ok(Rewrite { unconverted, ..runner.refuse(refusals) });
    }
    let mut report = runner.rekey(change, &plans, destination)?;
    if report.changes_files() {
        report.converted = converted;
    }
    report.migration.findings.extend(refusals.into_iter().map(Scoped::from));
    Ok(Rewrite { unconverted, ..report })
}

fn baseline<'a>(
    config: &'a Config,
    files: &'a dyn Files,
    workspace: &Workspace,
    plan: &'a Plan,
) -> Baseline<'a> {
    let mut inputs = Inputs::of_plan(plan);
    if workspace.access.backend.is_none() {
        inputs.set_workspace(&workspace.name);
    }
    let evaluator = Evaluator::of_plan(plan, Some(config), &|_| true)
        .with_inputs(inputs.clone())
        .with_files(files);
    let options = matcher::Options { files: Some(config), ..matcher::Options::default() };
    let shifted =
        matcher::review(plan, &options).shifted.keys().filter_map(repeated_block).collect();
    let declared = plan
        .live()
        .filter(|change| change.is_declared())
        .map(|change| change.address.clone())
        .collect();
    Baseline {
        root: config,
        objects: Vec::new(),
        declared,
        variables: inputs,
        evaluator,
        secrets: Secrets::of(plan),
        shifted,
    }
}

/// The innermost block of an address that has a key.
fn repeated_block(address: &Address) -> Option<Path> {
    let depth = address.path().iter().rposition(|step| step.key.is_some())?;
    Some(Path::from(&address.path()[..=depth]).without_keys())
}
