//! The pages of `generate` and the refactorings.

use std::fmt::Display;

use indexmap::{IndexMap, IndexSet};

use super::{NOT_SAFE, SAFE, update};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::matcher::{Leftover, Move};
use crate::report::page::{Content, Item, Page, Section, Tone};
use crate::report::{Migration, Rewrite, Scoped};
use crate::values::block_of;

pub(super) fn migration(report: &Migration, page: Page) -> Page {
    describe(report, "Edited as well", page)
}

fn describe(report: &Migration, title_of_edits: &str, mut page: Page) -> Page {
    // A script is for reading in an editor; what it does is listed below.
    report
        .files
        .iter()
        .filter(|file| Some(&file.path) != report.script.as_ref())
        .for_each(|file| page.diff(file));
    for proposal in &report.proposals {
        page.verbatim(format!("Proposed for {}", proposal.dir), &proposal.blocks);
    }
    let (guessed, known): (Vec<_>, Vec<_>) = report.moves.iter().partition(|m| m.entry.is_guess());
    moves(&known, &mut page);
    page.list("Guessed", Tone::Caution, guessed, guess);
    page.list(title_of_edits, Tone::Plain, &report.updated, update);
    page.list("New", Tone::Plain, &report.created, ToString::to_string);
    page.list("Destroyed, as allowed", Tone::Caution, &report.allowed, ToString::to_string);
    page.list("Notes", Tone::Caution, &report.notes, Item::from);
    page.list("Not paired, so they would be DESTROYED", Tone::Bad, &report.leftovers, leftover);
    page.list("Problems", Tone::Bad, &report.findings, |scoped| {
        prefixed(scoped, (&scoped.entry).into())
    });

    let counts = &report.summary;
    let updated =
        if counts.updated > 0 { format!(", {} updated", counts.updated) } else { String::new() };

    page.summary = format!(
        "{} moved, {} destroyed, {} created{updated}.{}",
        counts.moved,
        counts.destroyed,
        counts.created,
        basis(report)
    );
    page.verdict = match (report.is_safe(), report.proved) {
        (true, true) => SAFE,
        (true, false) => ("Not proved", Tone::Caution),
        (false, _) if has_only_guesses(report) && report.leftovers.is_empty() => {
            ("Needs confirming", Tone::Caution)
        }
        (false, _) if report.findings.is_empty() && report.leftovers.is_empty() => {
            ("Not safe yet", Tone::Caution)
        }
        (false, _) => NOT_SAFE,
    };
    page.next = Some(next_step(report));
    page
}

fn has_only_guesses(report: &Migration) -> bool {
    let is_guess = |finding: &Scoped<Diagnostic>| finding.entry.code == Code::UnconfirmedGuess;
    !report.findings.is_empty() && report.findings.iter().all(is_guess)
}

fn basis(report: &Migration) -> String {
    let Some(engine) = &report.engine else { return String::new() };
    let is_proof = report.proved && report.blocks > 0 && report.is_safe();
    let verb = if is_proof { "Proved" } else { "Checked" };
    format!(" {verb} with {engine} in {}.", counted(report.plans, "plan"))
}

fn next_step(report: &Migration) -> String {
    let is_preview = report.files.iter().any(|file| !file.written);
    if let Some(script) = report.script.as_ref().filter(|_| !is_preview) {
        return format!("read {script}, run `sh {script}`, then `tfmoved verify`");
    }
    let engine = report.engine.as_deref().unwrap_or("terraform");
    let verify = format!("run `tfmoved verify`, then `{engine} apply`");
    let step = if has_only_guesses(report) && report.leftovers.is_empty() {
        "confirm the guesses, then run `tfmoved verify`"
    } else if !report.findings.is_empty() {
        "settle the problems above, then run this again"
    } else if report.leftovers.iter().any(|leftover| !leftover.entry.candidates.is_empty()) {
        "for one that only moved, add its --pair or use --interactive; \
         for one that is meant to go, add --allow-destroy ADDRESS"
    } else if !report.leftovers.is_empty() {
        "if they are meant to go, add --allow-destroy ADDRESS for each"
    } else if is_preview {
        "run this again without --dry-run"
    } else if report.printed.is_some() {
        "put the blocks in a .tf file, then run `tfmoved verify`"
    } else if report.summary.moved == 0 {
        "nothing needs moving"
    } else if report.files.is_empty() {
        &format!("the blocks are all there; {verify}")
    } else {
        &verify
    };
    step.to_owned()
}

pub(super) fn rewrite(report: &Rewrite, mut page: Page) -> Page {
    let migration = &report.migration;
    if !report.changes_files() {
        super::conversion::counts(report, &mut page);
        return unchanged(migration, page);
    }
    let mut page = describe(migration, "Edits that were pending", page);
    let is_diff = |section: &Section| matches!(section.content, Content::Diff(_));
    let rest = page.sections.split_off(page.sections.iter().take_while(|s| is_diff(s)).count());
    super::conversion::counts(report, &mut page);
    page.list("Changed", Tone::Plain, &report.done, String::clone);
    page.sections.extend(rest);

    if migration.plans == 0 {
        let (files, blocks) = (migration.files.len(), migration.blocks);
        page.summary = format!(
            "{} would change, with {}.",
            counted(files, "file"),
            counted(blocks, "moved block")
        );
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
    page
}

fn unchanged(report: &Migration, mut page: Page) -> Page {
    let (title, no_work) = match page.command {
        "convert" => ("Not converted", "no count over a list is left to convert."),
        _ => ("Not done", "the code is like that already."),
    };
    page.list(title, Tone::Bad, &report.findings, |scoped| Item::from(&scoped.entry));
    (page.verdict, page.summary) = if report.findings.is_empty() {
        (("Nothing to do", Tone::Good), no_work.into())
    } else {
        (("Refused", Tone::Bad), "every file is as it was.".into())
    };
    page
}

fn ends(scoped: &Scoped<Move>, from: &dyn Display, to: &dyn Display) -> String {
    match scoped.roots.as_deref() {
        Some([source, destination]) => format!("{from} in {source} -> {to} in {destination}"),
        None => format!("{from} -> {to}"),
    }
}

fn guess(scoped: &Scoped<Move>) -> Item {
    let Move { from, to, guess, .. } = &scoped.entry;
    let reason = guess.as_ref().map(|guess| format!("({guess})"));
    prefixed(scoped, Item { line: ends(scoped, from, to), paste: reason, below: Vec::new() })
}

fn moves(moves: &[&Scoped<Move>], page: &mut Page) {
    const FEW: usize = 8;
    if moves.len() <= FEW || page.is_full() {
        return page.list("Paired", Tone::Plain, moves, |scoped| {
            let Move { from, to, evidence, .. } = &scoped.entry;
            prefixed(
                scoped,
                Item {
                    line: ends(scoped, from, to),
                    paste: Some(format!("({evidence})")),
                    below: Vec::new(),
                },
            )
        });
    }
    let mut groups: IndexMap<_, (&Scoped<Move>, usize, IndexSet<_>)> = IndexMap::new();
    for &scoped in moves {
        let key = (&scoped.workspace, block_of(&scoped.entry.from), block_of(&scoped.entry.to));
        let group = groups.entry(key).or_insert((scoped, 0, IndexSet::new()));
        group.1 += 1;
        group.2.insert(scoped.entry.evidence.kind());
    }
    page.list(
        "Paired (--full lists each)",
        Tone::Plain,
        groups.values(),
        |(first, count, kinds)| {
            let [from, to] =
                [&first.entry.from, &first.entry.to].map(|address| address.path().without_keys());
            let name = if from == to && first.roots.is_none() {
                from.to_string()
            } else {
                ends(first, &from, &to)
            };
            let kinds = kinds.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            prefixed(first, format!("{name}: {count} ({kinds})").into())
        },
    );
}

fn leftover(scoped: &Scoped<Leftover>) -> Item {
    let Leftover { address, reason, .. } = &scoped.entry;
    prefixed(
        scoped,
        Item {
            line: format!("{address}: {reason}"),
            paste: scoped.entry.pin().map(|pin| pin.flag()),
            below: Vec::new(),
        },
    )
}

fn prefixed<T>(scoped: &Scoped<T>, mut item: Item) -> Item {
    if let Some(workspace) = &scoped.workspace {
        item.line = format!("[{workspace}] {}", item.line);
    }
    item
}
