//! The pages of `generate` and the refactorings.

use super::environments::counts;
use super::remarks::Remark;
use super::tally::Journey;
use super::{GUESSED, NOT_SAFE, SAFE, UNCONFIRMED, edit, is_guess};
use crate::address::shell_word;
use crate::diagnostic::{Code, counted};
use crate::matcher::Leftover;
use crate::moves::{Guess, Move};
use crate::report::page::{Page, Tone};
use crate::report::{Covered, Migration, Rewrite, Scoped, Standing};

pub(super) fn migration(report: &Migration, mut page: Page) -> Page {
    if report.environments.iter().any(|own| own.standing == Standing::Blocked) {
        return unchanged(report, page);
    }
    open_points(report, &mut page);
    outcome(report, "Edited as well", &mut page);
    page.note(&report.notes);
    page.name_scope(&report.environments);
    page
}

/// What needs a person.
fn open_points(report: &Migration, page: &mut Page) {
    let (guesses, problems): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|finding| is_guess(&finding.entry));
    let leftovers = report.leftovers.iter().map(leftover);
    page.remarks("Not paired, so they would be DESTROYED", Tone::Bad, leftovers);
    page.remarks("Problems", Tone::Bad, problems);
    let title = if guesses.is_empty() { "Guessed, and accepted" } else { GUESSED };
    // The finding that has no block yet only sums up the guessed moves.
    let marked = guesses.into_iter().filter(|finding| finding.entry.location.is_some());
    let remarks = report.moves.iter().filter_map(guess).chain(marked.map(Remark::from));
    page.remarks(title, Tone::Caution, remarks);
    for proposal in &report.proposals {
        page.verbatim(format!("Proposed for {}", proposal.dir), &proposal.blocks);
    }
}

fn outcome(report: &Migration, title_of_edits: &str, page: &mut Page) {
    let known = report.moves.iter().filter(|pair| !pair.entry.is_guess());
    page.objects("Destroyed, as allowed", Tone::Caution, &report.allowed);
    page.journeys("Paired", known.map(journey));
    page.remarks(title_of_edits, Tone::Plain, report.updated.iter().map(edit));
    page.objects("New", Tone::Plain, &report.created);
    page.environments(&report.environments, |_| None);
    // A script is for reading in an editor, and what it does is listed.
    page.files(&report.files, |file| Some(&file.path) != report.script.as_ref());

    let guessed = report.moves.iter().filter(|pair| pair.entry.is_guess()).count();
    page.summary = format!("{}.{}", counts(report.summary, guessed), basis(report));
    page.verdict = match (report.is_safe(), report.proved) {
        (true, true) => SAFE,
        (true, false) => ("Not proved", Tone::Caution),
        (false, _) if has_problems(report) || !report.leftovers.is_empty() => NOT_SAFE,
        (false, _) if report.findings.is_empty() => ("Not safe yet", Tone::Caution),
        (false, _) => UNCONFIRMED,
    };
    page.next = Some(next_step(report, page));
}

/// Whether something other than a guess was found.
fn has_problems(report: &Migration) -> bool {
    !report.findings.iter().all(|finding| is_guess(&finding.entry))
}

fn basis(report: &Migration) -> String {
    let Some(engine) = &report.engine else { return String::new() };
    let has_moves = report.blocks > 0 || report.script.is_some();
    let is_proof =
        report.proved && has_moves && report.findings.is_empty() && report.leftovers.is_empty();
    let verb = if is_proof { "Proved" } else { "Checked" };
    format!(" {verb} with {engine} in {}.", counted(report.plans, "plan"))
}

fn next_step(report: &Migration, page: &Page) -> String {
    let run = &page.command_line;
    let is_many = report.environments.len() > 1
        || (report.engine.is_none()
            && report.plans == 0
            && report.environments.iter().any(|own| own.standing == Standing::Served));
    let verify = if is_many { run.then_for_all("verify") } else { run.then("verify") };
    let other_root = report
        .moves
        .iter()
        .find_map(|pair| pair.roots.as_ref())
        .filter(|_| page.command == "split");
    let verify = other_root
        .map_or(verify, |roots| run.then(&format!("verify --also {}", shell_word(&roots[1]))));
    let is_preview = report.files.iter().any(|file| !file.written);
    let has = |code| report.findings.iter().any(|finding| finding.entry.code == code);
    let script = report.script.as_ref().filter(|_| !is_preview);
    let script = script.map(|script| format!("read {script}, run `sh {script}`, then {verify}"));
    let open = if has(Code::PartialPlan) && run.has("--plan") {
        Some("run this without --plan, which also gets past prevent_destroy".into())
    } else if has_problems(report) {
        Some("settle the problems above, then run this again".into())
    } else if !report.leftovers.is_empty() {
        Some(about_leftovers(&report.leftovers))
    } else {
        has(Code::UnconfirmedGuess).then(|| about_guesses(report))
    };
    match (open, script) {
        (Some(open), Some(script)) => format!("{open}; after that, {script}"),
        (Some(step), None) | (None, Some(step)) => step,
        _ if is_preview => "run this again without --dry-run".into(),
        _ if report.engine.is_none()
            && report.environments.is_empty()
            && page.command != "generate" =>
        {
            "no state here reads this code; run `tfmoved verify` in each root that calls it".into()
        }
        _ if other_root.is_some() => format!("apply in the order above, then run {verify}"),
        _ if report.summary.moved == 0 && report.files.is_empty() => "nothing needs moving".into(),
        _ if report.printed.is_some() => format!("put the blocks in a .tf file, then run {verify}"),
        _ => {
            let lead = if report.files.is_empty() { "the blocks are all there; " } else { "" };
            let apply = match &report.engine {
                _ if is_many => "apply each environment".to_owned(),
                Some(engine) => format!("`{engine} apply`"),
                None => "apply".to_owned(),
            };
            format!("{lead}run {verify}, then {apply}")
        }
    }
}

fn about_leftovers(leftovers: &[Scoped<Leftover>]) -> String {
    let for_moved = if leftovers.iter().any(|leftover| leftover.entry.pin().is_some()) {
        "add its --pair"
    } else if leftovers.iter().any(|leftover| !leftover.entry.candidates.is_empty()) {
        "`tfmoved explain ADDRESS` shows what stands in the way"
    } else {
        return "if they are meant to go, add --allow-destroy ADDRESS for each".into();
    };
    format!(
        "for one that only moved, {for_moved}; \
         for one that is meant to go, add --allow-destroy ADDRESS"
    )
}

fn about_guesses(report: &Migration) -> String {
    let flags = "with --pair, --interactive or --accept-guesses";
    if report.files.iter().all(|file| file.written) && report.printed.is_none() {
        format!(
            "check each guess, and confirm it by deleting its `{}` comment, or {flags}",
            Guess::MARKER
        )
    } else {
        format!("check each guess, and confirm it {flags}")
    }
}

pub(super) fn rewrite(report: &Rewrite, mut page: Page) -> Page {
    let migration = &report.migration;
    if !report.changes_files() {
        super::conversion::counts(report, &mut page);
        return unchanged(migration, page);
    }
    open_points(migration, &mut page);
    super::conversion::counts(report, &mut page);
    page.list("Changed", Tone::Plain, &report.done, String::clone);
    outcome(migration, "Edits that were pending", &mut page);
    // The summary counts the pending changes.
    page.note(migration.notes.iter().filter(|note| note.code != Code::Pending));

    if migration.plans == 0 {
        let (files, blocks) = (migration.files.len(), migration.blocks);
        let is_written = migration.files.iter().all(|file| file.written);
        let verb = if is_written { "changed" } else { "would change" };
        page.summary =
            format!("{} {verb}, with {}.", counted(files, "file"), counted(blocks, "moved block"));
        let is_served = |own: &Covered| own.standing == Standing::Served;
        if is_written
            && migration.is_safe()
            && !migration.environments.is_empty()
            && migration.environments.iter().all(is_served)
        {
            page.verdict = SAFE;
            page.summary += " They suit any input, so no plan was needed.";
        }
    } else if report.pending > 0 {
        page.summary = format!(
            "{} moved, and the rewrite changes nothing else; {} pending from before.{}",
            migration.summary.moved,
            counted(report.pending, "change"),
            basis(migration)
        );
    }
    if migration.findings.iter().any(|finding| finding.entry.code == Code::Refused) {
        page.verdict = ("Partly done", Tone::Caution);
    }
    page.name_scope(&migration.environments);
    page
}

fn unchanged(report: &Migration, mut page: Page) -> Page {
    let (title, no_work) = match page.command {
        "convert" => ("Not converted", "no block is left to convert."),
        _ => ("Not done", "the code is like that already."),
    };
    page.remarks(title, Tone::Bad, &report.findings);
    page.tables_to_paste(&report.environments);
    page.note(&report.notes);
    (page.verdict, page.summary) = if report.findings.is_empty() {
        (("Nothing to do", Tone::Good), no_work.into())
    } else {
        (("Refused", Tone::Bad), "every file is as it was.".into())
    };
    page
}

fn journey(scoped: &Scoped<Move>) -> Journey<'_> {
    let Move { from, to, evidence, .. } = &scoped.entry;
    let roots = [0, 1].map(|end| scoped.roots.as_ref().map(|roots| &*roots[end]));
    Journey {
        workspace: scoped.scope.label(),
        from,
        to,
        roots,
        link: "->",
        evidence: Some(evidence),
    }
}

/// Each guess has to be checked, so none is folded into another.
fn guess(scoped: &Scoped<Move>) -> Option<Remark<'_>> {
    Some(Remark {
        help: Some(scoped.entry.guess.as_ref()?.to_string()),
        workspace: scoped.scope.label(),
        message: journey(scoped).ends(),
        ..Remark::default()
    })
}

fn leftover(scoped: &Scoped<Leftover>) -> Remark<'_> {
    let Leftover { address, reason, .. } = &scoped.entry;
    Remark {
        workspace: scoped.scope.label(),
        address: Some(address),
        message: format!("{address}: {reason}"),
        paste: scoped.entry.pin().map(|pin| pin.flag()),
        ..Remark::default()
    }
}
