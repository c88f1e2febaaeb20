//! With the code of both roots on disk: the imports or the script, and the plans that prove them.

use std::path::Path;

use super::{Pair, judge};
use crate::diagnostic::{Code, Diagnostic, Reason};
use crate::edit::FileChange;
use crate::emitter::import_blocks;
use crate::emitter::script::Transfer;
use crate::engine::{Planned, Refresh, flag};
use crate::error::Result;
use crate::importer::{Import, ImportRule};
use crate::moves::{Guesses, MoveSet};
use crate::plan::Plan;
use crate::project::{DEFAULT_WORKSPACE, Root};
use crate::refactor::Refusal;
use crate::refactor::split::{Side, Split};
use crate::run::across::{not_importable, search_imports};
use crate::run::deliver::{ADD_SCRIPT, Destination, script};
use crate::run::environments::OpenRoot;
use crate::run::other_roots::carried;
use crate::run::planner::Planner;
use crate::run::script_proof::ScriptMoves;
use crate::run::session::Session;
use crate::run::stand_in::Outputs;
use crate::run::workspaces::Workspace;
use crate::semantic::Config;
use crate::syntax::{display_path, make};

#[derive(Default)]
pub(super) struct Arrivals {
    /// The imports or the script.
    pub files: Vec<FileChange>,
    pub script: Option<String>,
    /// What a person has to do, although the change stands.
    pub findings: Vec<Diagnostic>,
    /// Those of a new root.
    pub plans: usize,
}

pub(super) fn prove(
    (old, existing): (&OpenRoot<'_>, Option<&OpenRoot<'_>>),
    split: &Split,
    pairs: &[Pair<'_>],
    (rules, destination): (&[ImportRule], &Destination),
) -> Result<Result<Arrivals, Refusal>> {
    let (repository, mut arrivals) = (old.session.repository, Arrivals::default());
    // As any later run is going to find it.
    let (origin, dialect) = (repository.project.origin(), repository.project.subject().dialect);
    let project = repository.workdir.project(origin.clone(), dialect)?;
    let root = &project.root(&project.view_of(&split.into));
    let mut opened;
    let session = if let Some(existing) = existing {
        &existing.session
    } else {
        let settings = repository.settings.for_root(root, &repository.workdir, false);
        opened = Session::open(repository, root.clone(), settings)?;
        opened.leave_lock_file();
        &opened
    };

    let (mut workspaces, mut imports) = (Vec::new(), Vec::new());
    for pair in pairs {
        let workspace = match workspace_for(pair, (session, root), split, &mut arrivals.findings)? {
            Ok(workspace) => with_backend_name(&workspace, session, split),
            Err(refusal) => return Ok(Err(refusal)),
        };
        let own = with_backend_name(pair.old, &old.session, split);
        let label = |side| split.link.as_ref().filter(|it| it.reader == side).map(|it| &it.label);
        if let Some(label) = label(Side::Old) {
            let outputs = pair.outputs_with(pair.new.as_ref().map(|(_, plan)| plan));
            old.session.stand_ins.lend(&own.name, label, &outputs)?;
        }
        let departure =
            clean(&old.session, old.session.plan(&own, &[], Refresh::No, "to prove the split")?);
        let departure = match checked(departure, |plan| {
            judge::departure(own.title(), [&pair.before, plan], &pair.moves)
        }) {
            Ok(plan) => plan,
            Err(reasons) => return Ok(Err(Refusal(reasons))),
        };
        if let Some(label) = label(Side::New).or(split.kept_link.as_ref()) {
            session.stand_ins.lend(&workspace.name, label, &pair.outputs_with(Some(&departure)))?;
        }
        let arrived = match destination.script {
            Some(_) => by_script(session, &workspace, pair)?,
            None => by_import(session, &workspace, pair, split, rules, &mut imports)?,
        };
        let before = pair.new.as_ref().map(|(_, plan)| plan);
        let arrived = checked(arrived, |plan| {
            judge::arrival(workspace.title(), [&pair.before, plan], before, &pair.moves)
        });
        if let Err(reasons) =
            checked(arrived, |plan| judge::verdict([&departure, plan], &root.name))
        {
            return Ok(Err(Refusal(reasons)));
        }
        workspaces.push([own, workspace]);
    }

    if destination.script.is_some() {
        let (mut sites, mut transfers, config) = (Vec::new(), Vec::new(), &root.view.config);
        for (pair, [own, other]) in pairs.iter().zip(&workspaces) {
            transfers.push(
                Transfer { source: 0, destination: 1, moves: pair.moves.clone() }
                    .counted_from(sites.len()),
            );
            sites.extend([
                script::site(&old.session, &old.config, own),
                script::site(session, config, other),
            ]);
        }
        arrivals.files.extend(script::file(
            repository,
            destination,
            sites,
            &transfers,
            Guesses::Mark,
        )?);
        arrivals.script = destination.script.as_deref().map(display_path);
    } else if let Some(blocks) = imports_for_all(pairs, &imports, split) {
        let name =
            |number| if number == 1 { "imports.tf".into() } else { format!("imports_{number}.tf") };
        let mut free = (1..)
            .map(|number| root.dir().join(name(number)))
            .filter(|path| !origin.absolute(path).exists());
        let file = |path| FileChange { path, before: None, after: Some(blocks.join("\n")) };
        arrivals.files.extend(free.next().filter(|_| !blocks.is_empty()).map(file));
    } else {
        let message =
            "the environments have different objects, so no `import` block suits them all";
        return Ok(Err(Diagnostic::new(Code::WorkspacesDisagree, message).help(ADD_SCRIPT).into()));
    }
    arrivals.findings.dedup_by(|a, b| a.message == b.message);
    arrivals.plans = if existing.is_some() { 0 } else { session.engine.plans_made() };
    Ok(Ok(arrivals))
}

/// The namesake of an old workspace. One that the other root lacks must not get a state that has
/// objects, and `findings` gets a word if that cannot be told.
fn workspace_for(
    pair: &Pair<'_>,
    (session, root): (&Session<'_>, &Root),
    split: &Split,
    findings: &mut Vec<Diagnostic>,
) -> Result<Result<Workspace, Refusal>> {
    const READ_WITHOUT_WRITING: [&str; 4] = ["local", "s3", "consul", "http"];
    let (workdir, origin) = (&session.repository.workdir, session.repository.project.origin());
    let copy_of = |file: &Path| {
        let found = split.var_files.iter().find(|it| workdir.is_same_path(&it.original, file));
        found.map(|it| origin.absolute(&it.copy))
    };
    let given = carried(pair.old, &root.view.config.module, &copy_of);
    if let Some((own, _)) = pair.new {
        let mut workspace = own.clone();
        workspace.access.variables.splice(0..0, given);
        return Ok(Ok(workspace));
    }
    let Some(mut workspace) = session.namesake(&pair.old.state_name(), given) else {
        let message =
            format!("{} would have no backend that goes with {}", root.name, pair.old.title());
        let help = "give each backend a file in the root, or a table in tfmoved.toml";
        return Ok(Err(Diagnostic::refusal(Reason::BadRequest, message).help(help).into()));
    };
    let can_read =
        session.workdir.backend_type().is_none_or(|it| READ_WITHOUT_WRITING.contains(&&*it));
    if !(can_read && session.read_namesake(&mut workspace)?) {
        session.start_empty(&workspace)?;
    }
    if workspace.state.as_ref().is_some_and(|state| !state.objects.is_empty()) {
        let message = format!("the state that {} would get exists already", workspace.title());
        let help = "give it another with --backend-config";
        return Ok(Err(Diagnostic::refusal(Reason::NameTaken, message).help(help).into()));
    }
    if !can_read {
        let message = format!(
            "nothing shows that the state of {} is unused, since reading it on this backend would write one",
            root.name
        );
        let help = "run `init` there, and check that `state list` is empty in each workspace";
        findings.push(Diagnostic::new(Code::OtherState, message).help(help));
    }
    Ok(Ok(workspace))
}

/// With the file that names its backend, which may be new.
fn with_backend_name(workspace: &Workspace, session: &Session<'_>, split: &Split) -> Workspace {
    let (mut workspace, origin) = (workspace.clone(), session.repository.project.origin());
    let key = (session.root.dir().to_owned(), workspace.state_name().label());
    let file = split.backend_variable.as_ref().and_then(|variable| variable.files.get(&key));
    workspace
        .access
        .variables
        .splice(0..0, file.map(|file| flag("var-file", origin.absolute(file))));
    workspace
}

impl Pair<'_> {
    /// The outputs of a plan, with the values that cross. A state leaves out those that are null.
    fn outputs_with(&self, plan: Option<&Plan>) -> Outputs {
        let crossing = self.values.clone().into_iter().filter(|(_, it)| !it["value"].is_null());
        Outputs(Some(plan.into_iter().flat_map(Outputs::known_in).chain(crossing).collect()))
    }
}

fn checked(plan: Arrived, findings: impl FnOnce(&Plan) -> Vec<Diagnostic>) -> Arrived {
    let plan = plan?;
    let findings = findings(&plan);
    if findings.is_empty() { Ok(plan) } else { Err(findings) }
}

type Arrived = Result<Plan, Vec<Diagnostic>>;

fn clean(session: &Session<'_>, Planned { plan, errors }: Planned) -> Arrived {
    plan.filter(|_| errors.is_empty()).ok_or_else(|| {
        let findings = session.findings(&errors).into_iter();
        findings.map(|it| it.in_workspace(Some(&session.root.name))).collect()
    })
}

fn by_import(
    session: &Session<'_>,
    workspace: &Workspace,
    pair: &Pair<'_>,
    split: &Split,
    rules: &[ImportRule],
    all: &mut Vec<Vec<Import>>,
) -> Result<Arrived> {
    let plan_with = |blocks: &[String]| {
        let _file = session.workdir.temporary("".as_ref(), &blocks.join("\n"))?;
        session.plan(workspace, &[], Refresh::No, "to prove the imports")
    };
    let mut moves = pair.moves.clone();
    moves.retain(|it| !split.imported.contains(&it.to.path()[0].name));
    let found = search_imports(&moves, &pair.before, rules, &session.engine, &plan_with)?;
    if !found.refused.is_empty() {
        // Code that cannot be planned at all is no fault of an import.
        return Ok(clean(session, plan_with(&[])?).and(Err(not_importable(&found.refused))));
    }
    all.push(found.imports);
    Ok(clean(session, found.proof.map_or_else(|| plan_with(&[]), Ok)?))
}

fn by_script(session: &Session<'_>, workspace: &Workspace, pair: &Pair<'_>) -> Result<Arrived> {
    let ends = pair.moves.iter().map(|it| (it.from.clone(), it.to.clone())).collect();
    let script =
        ScriptMoves { arrivals: vec![(pair.old.require_state()?, ends)], ..ScriptMoves::default() };
    let (config, blocks) = (Config::default(), MoveSet::default());
    let unread = Workspace { state: None, ..workspace.clone() };
    Ok(
        match Planner::new(session, &config, &blocks, &unread).try_script(
            workspace,
            &script,
            &[],
            &[],
        )? {
            Ok(planned) => clean(session, planned),
            Err(obstacle) => {
                let as_is = session.plan(workspace, &[], Refresh::No, "to see why")?;
                clean(session, as_is).and(Err(vec![Diagnostic { help: None, ..obstacle.note() }]))
            }
        },
    )
}

/// `None` if the environments differ in more than the ids.
fn imports_for_all(
    pairs: &[Pair<'_>],
    imports: &[Vec<Import>],
    split: &Split,
) -> Option<Vec<String>> {
    let states: Vec<_> = pairs.iter().map(|pair| pair.old.state_name()).collect();
    let selector = match (&split.backend_variable, &states[..]) {
        (Some(variable), _) => Some(variable.reference()),
        (None, [only]) if only.workspace == DEFAULT_WORKSPACE => None,
        (None, _) => Some(make::name("terraform.workspace")),
    };
    let names = states.iter().map(|state| {
        state
            .backend
            .as_ref()
            .filter(|_| split.backend_variable.is_some())
            .map_or(&*state.workspace, |it| &it.name)
    });
    let blocks = imports.iter().map(|own| own.iter().map(Import::block).collect());
    import_blocks(&names.zip(blocks).collect::<Vec<_>>(), selector.as_ref())
}
