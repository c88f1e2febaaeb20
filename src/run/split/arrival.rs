//! With the code of both roots on disk: the imports or the script, and the plans that prove them.

use std::ffi::OsString;

use super::{Pair, judge};
use crate::diagnostic::{Code, Diagnostic, Reason};
use crate::edit::FileChange;
use crate::emitter::script::Transfer;
use crate::emitter::{import_block, import_block_by_workspace};
use crate::engine::{Planned, Refresh, StateAccess, flag, split_flag};
use crate::error::Result;
use crate::importer::{Import, ImportRule};
use crate::moves::{Guesses, MoveSet};
use crate::plan::Plan;
use crate::project::{DEFAULT_WORKSPACE, Root, StateName};
use crate::refactor::Refusal;
use crate::refactor::split::{Side, Split};
use crate::run::across::{not_importable, search_imports};
use crate::run::deliver::{Destination, script};
use crate::run::environments::OpenRoot;
use crate::run::planner::Planner;
use crate::run::script_proof::ScriptMoves;
use crate::run::session::Session;
use crate::run::workspaces::Workspace;
use crate::semantic::Config;
use crate::syntax::{display_path, make};
use crate::workdir::Temporary;

#[derive(Default)]
pub(super) struct Arrivals {
    /// The imports or the script, and the lock file.
    pub files: Vec<FileChange>,
    pub script: Option<String>,
    /// What a person has to do, although the change stands.
    pub findings: Vec<Diagnostic>,
    /// Those of a new root.
    pub plans: usize,
}

/// `root` is the other root as the change leaves it, and `lock` its copy of the lock file.
pub(super) fn prove(
    (old, existing): (&OpenRoot<'_>, Option<&OpenRoot<'_>>),
    (root, lock): (&Root, Option<FileChange>),
    split: &Split,
    pairs: &[Pair<'_>],
    (rules, destination): (&[ImportRule], &Destination),
) -> Result<Result<Arrivals, Refusal>> {
    let (repository, mut arrivals) = (old.session.repository, Arrivals::default());
    let settings = repository.settings.for_root(root, &repository.workdir, false);
    let opened = existing
        .is_none()
        .then(|| Session::open(repository, root.clone(), settings))
        .transpose()?;
    let Some(session) = opened.as_ref().or(existing.map(|root| &root.session)) else {
        return Ok(Ok(arrivals));
    };
    // The session removes it again, as it does all that `init` leaves.
    repository.apply(lock.as_slice())?;
    let workspaces: Vec<_> =
        pairs.iter().map(|pair| workspace_for(pair, root, split, session)).collect();
    let _local_backend = match existing {
        Some(_) => None,
        None => match check_unused(session, &workspaces, &mut arrivals)? {
            Ok(guard) => guard,
            Err(refusal) => return Ok(Err(refusal)),
        },
    };

    let (mut reasons, mut imports) = (Vec::new(), Vec::new());
    for (pair, workspace) in pairs.iter().zip(&workspaces) {
        let reader = |side| if side == Side::Old { &old.session } else { session };
        let _outputs = split
            .link
            .as_ref()
            .map(|link| pair.values.lend(reader(link.reader), link))
            .transpose()?;
        let Planned { plan, errors } =
            old.session.plan(pair.old, &[], Refresh::No, "to prove the split")?;
        reasons.extend(old.session.findings(&errors));
        let departure = plan.filter(|_| errors.is_empty());
        reasons.extend(departure.iter().flat_map(|plan| {
            judge::departure(pair.old.title(), [&pair.before, plan], &pair.moves)
        }));
        if !reasons.is_empty() {
            return Ok(Err(Refusal(reasons)));
        }
        let arrived = match destination.script {
            Some(_) => by_script(session, workspace, pair)?,
            None => by_import(session, workspace, pair, split, rules, &mut imports)?,
        };
        let before = pair.new.as_ref().map(|(_, plan)| plan);
        reasons = arrived.map_or_else(
            |reasons| reasons,
            |plan| judge::arrival(workspace.title(), [&pair.before, &plan], before, &pair.moves),
        );
        if !reasons.is_empty() {
            return Ok(Err(Refusal(reasons)));
        }
    }

    if destination.script.is_some() {
        let config = session.config()?;
        let (mut sites, mut transfers) = (Vec::new(), Vec::new());
        for (pair, workspace) in pairs.iter().zip(&workspaces) {
            transfers.push(Transfer {
                source: sites.len(),
                destination: sites.len() + 1,
                moves: pair.moves.clone(),
            });
            sites.push(script::site(&old.session, &old.config, old.dir(), pair.old));
            sites.push(script::site(session, &config, root.dir(), workspace));
        }
        arrivals.files.extend(script::file(
            repository,
            destination,
            sites,
            &transfers,
            Guesses::Mark,
        )?);
        arrivals.script = destination.script.as_deref().map(display_path);
    } else {
        let Some(blocks) = import_blocks(&workspaces, &imports) else {
            let message =
                "the workspaces have different objects, so no `import` block suits them all";
            let reason = Diagnostic::new(Code::WorkspacesDisagree, message);
            return Ok(Err(reason.help("add --script moves.sh").into()));
        };
        let names = (1..).map(|number| {
            if number == 1 { "imports.tf".into() } else { format!("imports_{number}.tf") }
        });
        let mut free = names
            .map(|name| root.dir().join(name))
            .filter(|path| !repository.workdir.root.join(path).exists());
        arrivals.files.extend(free.next().filter(|_| !blocks.is_empty()).map(|path| FileChange {
            path,
            before: None,
            after: Some(blocks),
        }));
    }
    if let Some(FileChange { path, .. }) = lock {
        let after = repository.workdir.current(&path)?;
        arrivals.files.extend(after.is_some().then_some(FileChange { path, before: None, after }));
    }
    arrivals.plans = opened.map_or(0, |session| session.engine.plans_made());
    Ok(Ok(arrivals))
}

/// The namesake of an old workspace, with the inputs of that one if it has none yet.
fn workspace_for(pair: &Pair<'_>, root: &Root, split: &Split, session: &Session<'_>) -> Workspace {
    let (repository, name) = (session.repository, pair.old.engine_name());
    let is_declared = |text: &str| {
        text.split('=').next().is_some_and(|name| root.view.config.module.variable(name).is_some())
    };
    let copy_of = |file: &str| {
        let mut copies = split
            .var_files
            .iter()
            .filter(|[own, _]| repository.workdir.is_same_path(own, file.as_ref()));
        copies.next().map(|[_, copy]| flag("var-file", repository.project.origin().absolute(copy)))
    };
    let carried =
        pair.old.access.variables.iter().filter_map(|word: &OsString| {
            match split_flag(word.to_str()?)? {
                ("var", Some(text)) => is_declared(text).then(|| word.clone()),
                (_, file) => copy_of(file?),
            }
        });
    let mut workspace = if let Some((own, _)) = &pair.new {
        (*own).clone()
    } else {
        let state = StateName::new(None, name);
        let environment = root.environment(&state, std::slice::from_ref(&state));
        let (label, env) = (Some(environment.name.clone()), pair.old.access.env.clone());
        let access =
            StateAccess { workspace: Some(name.into()), label, env, ..StateAccess::default() };
        Workspace {
            name: name.into(),
            state: None,
            access,
            environment: Some(environment),
            is_chosen: false,
        }
    };
    workspace.access.variables.splice(0..0, carried);
    workspace
}

/// A new root must not get a state that has objects. Where reading one would write it, the plans
/// get a local backend, for as long as the result lives.
fn check_unused(
    session: &Session<'_>,
    workspaces: &[Workspace],
    arrivals: &mut Arrivals,
) -> Result<Result<Option<Temporary>, Refusal>> {
    let (root, kind) =
        (&session.root, session.workdir.backend_type().unwrap_or_else(|| "local".into()));
    let (has_objects, is_known, local) = match (kind.as_str(), workspaces) {
        ("s3" | "consul" | "http", [only]) if only.engine_name() == DEFAULT_WORKSPACE => {
            (session.engine.state(&only.access)?.is_some(), true, None)
        }
        _ => {
            let place =
                |name: &str| make::string(&session.scratch.path().join(name).to_string_lossy());
            let settings = [
                make::argument("path", &place("new.tfstate")),
                make::argument("workspace_dir", &place("new")),
            ];
            let backend =
                make::block("terraform", &[], [make::block("backend", &["local"], settings)]);
            (
                !root.local_states.is_empty(),
                kind == "local",
                Some(session.workdir.temporary_override(&backend)?),
            )
        }
    };
    if has_objects {
        let message = format!("the state that {} would get exists already", root.name);
        return Ok(Err(Diagnostic::refusal(Reason::NameTaken, message)
            .help("give it another with --backend-config")
            .into()));
    }
    if !is_known {
        let message = format!(
            "nothing shows that the state of {} is unused, since reading it on this backend would write one",
            root.name
        );
        let help = "run `init` there, and check that `state list` is empty in each workspace";
        arrivals.findings.push(Diagnostic::new(Code::OtherState, message).help(help));
    }
    Ok(Ok(local))
}

type Arrived = Result<Plan, Vec<Diagnostic>>;

fn clean(session: &Session<'_>, Planned { plan, errors }: Planned) -> Arrived {
    plan.filter(|_| errors.is_empty()).ok_or_else(|| session.findings(&errors))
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
        return Ok(Err(not_importable(&found.refused)));
    }
    all.push(found.imports);
    Ok(clean(session, found.proof.map_or_else(|| plan_with(&[]), Ok)?))
}

fn by_script(session: &Session<'_>, workspace: &Workspace, pair: &Pair<'_>) -> Result<Arrived> {
    if pair.new.is_none() {
        // A copy of a state needs the record that `init` makes of the backend.
        session.engine.state(&workspace.access)?;
    }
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
            Err(obstacle) => Err(vec![Diagnostic { help: None, ..obstacle.note() }]),
        },
    )
}

/// `None` if the workspaces differ in more than the ids.
fn import_blocks(workspaces: &[Workspace], imports: &[Vec<Import>]) -> Option<String> {
    let first = imports.first()?;
    let is_alike =
        |own: &Vec<Import>| own.iter().map(|it| &it.pair.to).eq(first.iter().map(|it| &it.pair.to));
    let block = |(position, import): (usize, &Import)| match workspaces {
        [only] if only.engine_name() == DEFAULT_WORKSPACE => Some(import_block(import.block())),
        _ => {
            let ids = workspaces
                .iter()
                .zip(imports)
                .map(|(own, all)| (own.engine_name(), &all[position].id));
            import_block_by_workspace(&import.pair.to, &ids.collect::<Vec<_>>())
        }
    };
    imports.iter().all(is_alike).then_some(())?;
    Some(first.iter().enumerate().map(block).collect::<Option<Vec<_>>>()?.join("\n"))
}
