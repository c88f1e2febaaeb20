//! The page of `verify`.

use super::{NOT_SAFE, SAFE, update};
use crate::diagnostic::Code;
use crate::report::page::{Item, Page, Tone};
use crate::report::{Judged, Verification};
use crate::verifier::{Account, Fate};

pub(super) fn verification(report: &Verification, is_safe: bool, mut page: Page) -> Page {
    for result in &report.results {
        judged(result, report.results.len() > 1, &mut page);
    }
    page.list("Notes", Tone::Caution, &report.notes, Item::from);
    page.sections.sort_by_key(|section| section.tone == Tone::Bad);

    let total = |count: &dyn Fn(&Judged) -> usize| report.results.iter().map(count).sum::<usize>();
    let fate = |fate| total(&|result| result.verdict.ledger.count(fate));
    let unknown = Some(fate(Fate::Unknown))
        .filter(|&count| count > 0)
        .map(|count| format!(", {count} unknown"));
    page.verdict = if is_safe { SAFE } else { NOT_SAFE };
    page.summary = format!(
        "{} before, {} after: {} unchanged, {} moved, {} dropped, {} new{}.{}",
        total(&|result| result.verdict.ledger.before),
        total(&|result| result.verdict.ledger.after),
        fate(Fate::Unchanged),
        fate(Fate::Moved),
        fate(Fate::Dropped),
        total(&|result| result.verdict.ledger.created.len()),
        unknown.unwrap_or_default(),
        report.engine.as_ref().map(|engine| format!(" Checked with {engine}.")).unwrap_or_default(),
    );
    let order = report.results.iter().flat_map(|result| &result.verdict.notes).next();
    let has = |code| {
        report
            .results
            .iter()
            .flat_map(|result| &result.verdict.findings)
            .any(|finding| finding.code == code)
    };
    page.next = if has(Code::Lost) {
        Some("find out what became of them; the snapshot in .tfmoved/ has the earlier state".into())
    } else if !is_safe {
        Some("do not apply; settle the problems above, then run this again".into())
    } else if let Some(order) = order.filter(|note| note.code == Code::ApplyOrder) {
        Some(format!("{}; then run this once more", order.message))
    } else if report.results.iter().any(|result| result.verdict.moves_pending) {
        Some(format!(
            "run `{} apply`, then `tfmoved verify` once more",
            report.engine.as_deref().unwrap_or("terraform")
        ))
    } else {
        (fate(Fate::Moved) > 0).then(|| {
            "the moves are applied; `tfmoved prune` removes blocks that no workspace needs".into()
        })
    };
    page
}

fn judged(result: &Judged, is_one_of_several: bool, page: &mut Page) {
    let (verdict, ledger) = (&result.verdict, &result.verdict.ledger);
    let prefix = result
        .workspace
        .as_ref()
        .filter(|_| is_one_of_several)
        .map(|name| format!("[{name}] "))
        .unwrap_or_default();
    let title = |title: &str| format!("{prefix}{title}");
    if !ledger.resources.is_empty() {
        let before = match (&result.snapshot, &result.workspace) {
            (Some(name), _) => format!("snapshot {name}"),
            (None, Some(_)) => "the current state".into(),
            (None, None) => "the earlier list".into(),
        };
        let mut rows: Vec<_> = ledger.resources.iter().collect();
        rows.sort_by_key(|row| row.before == row.after);
        let rows = rows
            .into_iter()
            .map(|row| [row.before.to_string(), row.after.to_string(), row.resource.clone()]);
        let total = [ledger.before.to_string(), ledger.after.to_string(), "in total".into()];
        page.table(
            title(&format!("Objects, against {before}")),
            [("before", true), ("after", true), ("resource", false)],
            rows,
            Some(total),
        );
    }
    let mut accounts: Vec<&Account> = ledger.objects.iter().collect();
    accounts
        .sort_by_key(|account| (account.fate != Fate::Dropped, account.fate == Fate::Unchanged));
    page.list(
        title("What became of each"),
        Tone::Plain,
        accounts,
        |Account { address, fate, to, root, allowed, .. }| match (fate, to) {
            (_, Some(to)) => match root {
                Some(dir) => format!("{address} moved to {to} in {dir}"),
                None => format!("{address} moved to {to}"),
            },
            (Fate::Dropped, _) => {
                format!("{address} DROPPED{}", if *allowed { ", as allowed" } else { "" })
            }
            (Fate::Unknown, _) => format!("{address} unknown"),
            _ => format!("{address} unchanged"),
        },
    );
    page.list(title("New"), Tone::Plain, &ledger.created, ToString::to_string);
    page.list(title("Edited in place"), Tone::Plain, &verdict.updated, update);
    page.list(title("Outputs that change"), Tone::Plain, &verdict.outputs, String::clone);
    page.list(title("Notes"), Tone::Caution, &verdict.notes, Item::from);
    page.list(title("Problems"), Tone::Bad, &verdict.findings, Item::from);
}
