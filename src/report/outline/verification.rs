//! The page of `verify`.

use foldhash::HashSet;

use super::environments::in_environments;
use super::remarks::Remark;
use super::tally::{FEW, Journey};
use super::{GUESSED, NOT_SAFE, SAFE, UNCONFIRMED, edit, is_guess};
use crate::diagnostic::{Code, Diagnostic};
use crate::report::page::{Align, Page, Tone};
use crate::report::{Judged, Prunable, Standing, Verification};
use crate::verifier::{Fate, ObjectOutcome, Verdict};

pub(super) fn verification(report: &Verification, mut page: Page) -> Page {
    let findings = || gathered(report, |verdict| &verdict.findings);
    let is_safe = findings().next().is_none();
    page.remarks("Problems", Tone::Bad, findings().filter(|(_, f)| !is_guess(f)).map(remark));
    page.remarks(GUESSED, Tone::Caution, findings().filter(|(_, f)| is_guess(f)).map(remark));
    page.tables_to_paste(&report.environments);
    if report.environments.len() > 1 && !page.is_full() {
        side_by_side(report, &mut page);
    } else {
        report.results.iter().for_each(|result| judged(result, name(report, result), &mut page));
    }
    // The order in which to apply is the next step.
    let (orders, notes): (Vec<_>, Vec<_>) = gathered(report, |verdict| &verdict.notes)
        .partition(|(_, note)| is_safe && note.code == Code::ApplyOrder);
    page.note(notes.into_iter().map(remark).chain(report.notes.iter().map(Remark::from)));

    page.verdict = if is_safe {
        SAFE
    } else if findings().all(|(_, finding)| is_guess(finding)) {
        UNCONFIRMED
    } else {
        NOT_SAFE
    };
    page.summary = summary(report);
    page.name_scope(&report.environments);
    if report.results.is_empty() && report.environments.is_empty() {
        page.summary = "the change reaches no environment.".into();
    }
    page.next = if findings().any(|(_, finding)| finding.code == Code::Lost) {
        Some("find out what became of them; the snapshot in .tfmoved/ has the earlier state".into())
    } else if page.verdict == NOT_SAFE {
        Some("do not apply; settle the problems above, then run this again".into())
    } else if !is_safe {
        Some("do not apply; confirm the guesses, then run this again".into())
    } else if let Some((_, order)) = orders.first() {
        Some(format!("{}; then run this once more", order.message))
    } else if report.results.iter().any(|result| awaits_apply(&result.verdict)) {
        let verify = page.command_line.then("verify");
        Some(match &report.engine {
            _ if report.environments.len() > 1 => {
                format!("apply each environment, then run {verify} once more")
            }
            Some(engine) => format!("run `{engine} apply`, then {verify} once more"),
            None => format!("apply, then run {verify} once more"),
        })
    } else {
        report.prunable.filter(|_| count(report, Fate::Moved) > 0).map(|blocks| {
            let prune = page.command_line.then(match blocks {
                Prunable::Moves => "prune",
                Prunable::Imports => "prune --imports",
            });
            format!("the moves are applied; {prune} removes blocks that no workspace needs")
        })
    };
    page
}

/// A script makes its moves at once, and leaves the rest to the apply.
fn awaits_apply(verdict: &Verdict) -> bool {
    verdict.moves_pending || (verdict.changes_pending && verdict.ledger.count(Fate::Moved) > 0)
}

/// The findings or notes of every result, each with its workspace.
fn gathered(
    report: &Verification,
    list: fn(&Verdict) -> &Vec<Diagnostic>,
) -> impl Iterator<Item = (Option<&str>, &Diagnostic)> {
    report.results.iter().flat_map(move |result| {
        list(&result.verdict).iter().map(move |diagnostic| (name(report, result), diagnostic))
    })
}

fn remark<'r>((workspace, diagnostic): (Option<&'r str>, &'r Diagnostic)) -> Remark<'r> {
    Remark { workspace, ..diagnostic.into() }
}

/// The workspace of a result, if there are several.
fn name<'r>(report: &Verification, result: &'r Judged) -> Option<&'r str> {
    let mut names = report.environments.iter().map(|own| own.name.split(':').next());
    let first = names.next();
    let name =
        if names.all(|root| Some(root) == first) { &result.workspace } else { &result.environment };
    name.as_deref().filter(|_| report.results.len().max(report.environments.len()) > 1)
}

fn count(report: &Verification, fate: Fate) -> usize {
    report.results.iter().map(|result| result.verdict.ledger.count(fate)).sum()
}

fn summary(report: &Verification) -> String {
    let ledgers = || report.results.iter().map(|result| &result.verdict.ledger);
    let unknown = match count(report, Fate::Unknown) {
        0 => String::new(),
        count => format!(", {count} unknown"),
    };
    format!(
        "{} before, {} after: {} unchanged, {} moved, {} dropped, {} new{unknown}.{}",
        ledgers().map(|ledger| ledger.before).sum::<usize>(),
        ledgers().map(|ledger| ledger.after).sum::<usize>(),
        count(report, Fate::Unchanged),
        count(report, Fate::Moved),
        count(report, Fate::Dropped),
        ledgers().map(|ledger| ledger.created.len()).sum::<usize>(),
        report.engine.as_ref().map(|engine| format!(" Checked with {engine}.")).unwrap_or_default(),
    )
}

/// What is the same in several environments once, and a line for each.
fn side_by_side(report: &Verification, page: &mut Page) {
    let objects = || {
        report.results.iter().flat_map(|result| {
            result.verdict.ledger.objects.iter().map(move |object| (name(report, result), object))
        })
    };
    let allowed = objects().filter(|(_, object)| object.fate == Fate::Dropped && object.allowed);
    let remark = |(workspace, object): (_, &ObjectOutcome)| Remark {
        workspace,
        message: object.address.to_string(),
        ..Remark::default()
    };
    page.remarks("DROPPED, as allowed", Tone::Caution, allowed.map(remark));
    page.journeys("Moves", objects().filter_map(|(workspace, object)| journey(workspace, object)));
    page.environments(&report.environments, |environment| {
        let result =
            report.results.iter().find(|own| own.environment.as_ref() == Some(&environment.name));
        let Verdict { ledger, findings, .. } =
            &result.filter(|_| environment.standing == Standing::Planned)?.verdict;
        let [moved, dropped] = [Fate::Moved, Fate::Dropped].map(|fate| ledger.count(fate));
        let verdict = if findings.is_empty() { "safe" } else { "NOT SAFE" };
        Some(format!(
            "{verdict}: {} before, {moved} moved, {dropped} dropped, {} new",
            ledger.before,
            ledger.created.len()
        ))
    });
}

fn journey<'r>(workspace: Option<&'r str>, object: &'r ObjectOutcome) -> Option<Journey<'r>> {
    let (from, to, roots) = (&object.address, object.to.as_ref()?, [None, object.root.as_deref()]);
    Some(Journey { workspace, from, to, roots, link: "moved to", evidence: None })
}

fn judged(result: &Judged, workspace: Option<&str>, page: &mut Page) {
    let (verdict, ledger) = (&result.verdict, &result.verdict.ledger);
    let title = |title: &str| in_environments(workspace, title.into());
    let baseline = match (&result.snapshot, &result.workspace) {
        (Some(name), _) => format!("snapshot {name}"),
        (None, Some(_)) => "the current state".into(),
        (None, None) => "the earlier list".into(),
    };
    let against = title(&format!("Objects, against {baseline}"));
    let accounts = |fate| ledger.objects.iter().filter(move |account| account.fate == fate);
    // An object with a finding has been named already.
    let named: HashSet<_> = verdict.findings.iter().filter_map(|f| f.address.as_ref()).collect();
    let is_named =
        |own: &ObjectOutcome| own.at.iter().chain([&own.address]).any(|at| named.contains(at));
    let (allowed, dropped): (Vec<_>, Vec<_>) = accounts(Fate::Dropped)
        .filter(|account| page.is_full() || account.allowed || !is_named(account))
        .partition(|account| account.allowed);
    page.objects(title("DROPPED"), Tone::Bad, dropped.iter().map(|account| &account.address));
    let allowed = allowed.iter().map(|account| &account.address);
    page.objects(title("DROPPED, as allowed"), Tone::Caution, allowed);
    page.objects(title("Unknown"), Tone::Caution, accounts(Fate::Unknown).map(|a| &a.address));

    counts(result, against, page);
    let moved = ledger.objects.iter().filter_map(|object| journey(None, object));
    page.journeys(&title("Moves"), moved);
    page.objects(title("New"), Tone::Plain, &ledger.created);
    page.remarks(title("Edited in place"), Tone::Plain, verdict.updated.iter().map(edit));
    page.list(title("Outputs that change"), Tone::Plain, &verdict.outputs, String::clone);
    if page.is_full() {
        page.objects(
            title("Unchanged"),
            Tone::Plain,
            accounts(Fate::Unchanged).map(|a| &a.address),
        );
    }
}

/// A long table would repeat the lists below it, so then only its total is shown.
fn counts(result: &Judged, title: String, page: &mut Page) {
    let ledger = &result.verdict.ledger;
    let row = |before: usize, after: usize, name: &str| {
        [before.to_string(), after.to_string(), name.into()]
    };
    let mut resources: Vec<_> = ledger.resources.iter().collect();
    resources.sort_by_key(|count| count.before == count.after);
    let mut rows: Vec<_> = match resources.len() {
        0 => return,
        count if count > FEW && !page.is_full() => Vec::new(),
        _ => resources.iter().map(|own| row(own.before, own.after, &own.resource)).collect(),
    };
    if rows.len() != 1 {
        rows.push(row(ledger.before, ledger.after, "in total"));
    }
    page.table(
        title,
        [("before", Align::Right), ("after", Align::Right), ("resource", Align::Left)],
        rows,
    );
}
