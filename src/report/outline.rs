//! Puts each report into words.

use indexmap::{IndexMap, IndexSet};

use super::page::{Item, Page, Tone};
use super::{Judged, Lint, Migration, Pruning, Report, Rewrite, Scoped, Snapshots, Verification};
use crate::diagnostic::{Diagnostic, counted, listed};
use crate::matcher::{Couple, Explanation, Leftover, Move, Outcome};
use crate::values::block_of;
use crate::verifier::{Account, Fate, Update};

pub(super) fn page(report: &Report, full: bool) -> Page {
    match report {
        Report::Snapshot(report) => snapshots(report, Page::new("snapshot", full)),
        Report::Generate(report) => migration(report, Page::new("generate", full)),
        Report::Verify(verified) => {
            verification(verified, report.is_safe(), Page::new("verify", full))
        }
        Report::Explain(report) => explanation(report, Page::new("explain", full)),
        Report::Convert(report) => rewrite(report, Page::new("convert", full)),
        Report::Lint(report) => lint(report, Page::new("lint", full)),
        Report::Prune(report) => pruning(report, Page::new("prune", full)),
    }
}

const SAFE: (&str, Tone) = ("Safe", Tone::Good);
const NOT_SAFE: (&str, Tone) = ("Not safe", Tone::Bad);

fn snapshots(report: &Snapshots, mut page: Page) -> Page {
    if !report.taken {
        let rows = report.snapshots.iter().rev().map(|m| {
            let time = m.created_at.get(..16).unwrap_or_default().replace('T', " ");
            [
                m.name.clone(),
                time,
                m.workspace.clone(),
                m.serial.to_string(),
                m.objects.to_string(),
                if m.automatic { "automatic" } else { "" }.into(),
            ]
        });
        if !report.snapshots.is_empty() {
            let header = [
                ("name", false),
                ("taken (UTC)", false),
                ("workspace", false),
                ("serial", true),
                ("objects", true),
                ("", false),
            ];
            page.table("Snapshots, newest first", header, rows, None);
        }
        page.summary = format!("{}.", counted(report.snapshots.len(), "snapshot"));
        page.next = report.snapshots.is_empty().then(|| "take one with `tfmoved snapshot`".into());
        return page;
    }
    page.list("Took a snapshot", Tone::Plain, &report.snapshots, |m| {
        let source =
            m.engine.as_ref().map_or("from a file".into(), |engine| format!("read with {engine}"));
        let line = format!(
            "{}: {} in workspace {}, serial {}, {source}",
            m.name,
            counted(m.objects, "object"),
            m.workspace,
            m.serial
        );
        let encrypted = m.encrypted.then(|| {
            "the state is encrypted, so no copy in clear was kept; --decrypt keeps one".to_owned()
        });
        Item { line, paste: None, below: encrypted.into_iter().collect() }
    });
    page.summary = "It is in .tfmoved/, which is private and which git ignores.".into();
    page.next = Some("change the code, then run `tfmoved generate`".into());
    page
}

fn prefixed<T>(scoped: &Scoped<T>, mut item: Item) -> Item {
    if let Some(workspace) = &scoped.workspace {
        item.line = format!("[{workspace}] {}", item.line);
    }
    item
}

fn update(update: &Update) -> String {
    match &update.attributes[..] {
        [] => update.address.to_string(),
        attributes => format!("{} ({})", update.address, listed(attributes)),
    }
}

fn moves(moves: &[Scoped<Move>], page: &mut Page) {
    const FEW: usize = 8;
    let ends = |scoped: &Scoped<Move>, from: &dyn std::fmt::Display, to: &dyn std::fmt::Display| {
        match scoped.roots.as_deref() {
            Some([source, destination]) => format!("{from} in {source} -> {to} in {destination}"),
            None => format!("{from} -> {to}"),
        }
    };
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
    for scoped in moves {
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

fn migration(report: &Migration, mut page: Page) -> Page {
    // A script is for reading in an editor; what it does is listed below.
    report
        .files
        .iter()
        .filter(|file| Some(&file.path) != report.script.as_ref())
        .for_each(|file| page.diff(file));
    for proposal in &report.proposals {
        page.verbatim(format!("Proposed for {}", proposal.dir), &proposal.blocks);
    }
    moves(&report.moves, &mut page);
    page.list("Edited as well", Tone::Plain, &report.updated, update);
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
    let basis = match &report.engine {
        Some(engine) if report.proved && report.blocks > 0 && report.is_safe() => {
            format!(" Proved with {engine} in {}.", counted(report.plans, "plan"))
        }
        Some(engine) => format!(" Checked with {engine} in {}.", counted(report.plans, "plan")),
        None => String::new(),
    };
    page.summary = format!(
        "{} moved, {} destroyed, {} created{updated}.{basis}",
        counts.moved, counts.destroyed, counts.created
    );
    let is_preview = report.files.iter().any(|file| !file.written);
    let apply = format!("`{} apply`", report.engine.as_deref().unwrap_or("terraform"));
    page.verdict = match (report.is_safe(), report.proved) {
        (true, true) => SAFE,
        (true, false) => ("Not proved", Tone::Caution),
        (false, _) if report.findings.is_empty() && report.leftovers.is_empty() => {
            ("Not safe yet", Tone::Caution)
        }
        (false, _) => NOT_SAFE,
    };
    page.next = Some(match &report.script {
        Some(script) if !is_preview => format!("read {script}, run `sh {script}`, then `tfmoved verify`"),
        _ if !report.findings.is_empty() => "settle the problems above, then run this again".into(),
        _ if report.leftovers.iter().any(|leftover| !leftover.entry.candidates.is_empty()) => {
            "for one that only moved, add its --pair or use --interactive; for one that is meant to go, add --allow-destroy ADDRESS".into()
        }
        _ if !report.leftovers.is_empty() => "if they are meant to go, add --allow-destroy ADDRESS for each".into(),
        _ if is_preview => "run this again without --dry-run".into(),
        _ if report.printed.is_some() => "put the blocks in a .tf file, then run `tfmoved verify`".into(),
        _ if counts.moved == 0 => "nothing needs moving".into(),
        _ if report.files.is_empty() => format!("the blocks are all there; run `tfmoved verify`, then {apply}"),
        _ => format!("run `tfmoved verify`, then {apply}"),
    });
    page
}

fn rewrite(report: &Rewrite, mut page: Page) -> Page {
    if !report.converted.is_empty() {
        page = migration(&report.migration, page);
        let after_diffs = page
            .sections
            .iter()
            .take_while(|section| matches!(section.content, super::page::Content::Diff(_)))
            .count();
        page.list("Converted", Tone::Plain, &report.converted, |block| {
            format!("{} in {}, keyed by {}", block.block, block.file, block.key)
        });
        page.sections[after_diffs..].rotate_right(1);
        if report.migration.findings.iter().any(|finding| finding.entry.code == "refused") {
            page.verdict = ("Partly done", Tone::Caution);
        }
        return page;
    }
    page.list("Not converted", Tone::Bad, &report.migration.findings, |scoped| {
        Item::from(&scoped.entry)
    });
    (page.verdict, page.summary) = if report.migration.findings.is_empty() {
        (("Nothing to do", Tone::Good), "no count over a list is left to convert.".into())
    } else {
        (("Refused", Tone::Bad), "every file is as it was.".into())
    };
    page
}

fn verification(report: &Verification, is_safe: bool, mut page: Page) -> Page {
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
    let has = |code| {
        report
            .results
            .iter()
            .flat_map(|result| &result.verdict.findings)
            .any(|finding| finding.code == code)
    };
    page.next = if has("lost") {
        Some("find out what became of them; docs/snapshots.md tells how to restore a state".into())
    } else if !is_safe {
        Some("do not apply; settle the problems above, then run this again".into())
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
        |Account { address, fate, to, allowed }| match (fate, to) {
            (_, Some(to)) => format!("{address} moved to {to}"),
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
    page.list(title("Problems"), Tone::Bad, &verdict.findings, Item::from);
}

fn explanation(Explanation { address, outcome }: &Explanation, mut page: Page) -> Page {
    let comparison = |couple: &Couple| match &couple.differing[..] {
        [] => format!("{} the same, and none differs", counted(couple.agreeing, "known value")),
        paths => format!(
            "{} the same; differs in {}",
            counted(couple.agreeing, "known value"),
            paths.join(", ")
        ),
    };
    let mut nearest = |candidates: &[Couple]| {
        page.list("Nearest candidates", Tone::Plain, candidates, |couple| {
            let other = if couple.from == *address { &couple.to } else { &couple.from };
            Item { line: other.to_string(), paste: None, below: vec![comparison(couple)] }
        });
        candidates.first().map(|best| {
            format!(
                "if the first is the same object, add {}",
                crate::matcher::Pin::new(&best.from, &best.to).flag()
            )
        })
    };
    let (verdict, summary, next) = match outcome {
        Outcome::Settled { from, to } if from == to => {
            (("Stays", Tone::Good), format!("{address} keeps its address."), None)
        }
        Outcome::Settled { from, to } => (
            ("Moved", Tone::Good),
            format!("{from} goes to {to} already, with no new block."),
            None,
        ),
        Outcome::Deleted { reason, candidates } => (
            ("Not paired", Tone::Bad),
            format!("{address} would be destroyed: {reason}."),
            nearest(candidates),
        ),
        Outcome::Created { candidates } => (
            ("Not paired", Tone::Caution),
            format!("{address} would be created."),
            nearest(candidates),
        ),
        Outcome::Paired { evidence, pair } => {
            page.list(
                format!("Evidence: {}", evidence.kind()),
                Tone::Plain,
                [evidence.to_string(), comparison(pair)],
                |line| line,
            );
            (("Paired", Tone::Good), format!("{} -> {}", pair.from, pair.to), None)
        }
    };
    (page.verdict, page.summary, page.next) = (verdict, summary, next);
    page
}

fn lint(report: &Lint, mut page: Page) -> Page {
    page.list("Findings", Tone::Bad, &report.findings, |finding: &Diagnostic| Item {
        line: format!("{}: {}", finding.code, finding.message),
        ..finding.into()
    });
    page.verdict =
        if report.findings.is_empty() { ("Clean", Tone::Good) } else { ("Found", Tone::Bad) };
    page.summary = format!(
        "{} in {}.",
        counted(report.findings.len(), "problem"),
        counted(report.files, "file")
    );
    page.next = (!report.findings.is_empty())
        .then(|| "fix them, or put `# tfmoved:ignore RULE` above a line that is meant".into());
    page
}

fn pruning(report: &Pruning, mut page: Page) -> Page {
    report.files.iter().for_each(|file| page.diff(file));
    page.list("Kept", Tone::Plain, &report.kept, |block| {
        format!("{} -> {}: still needed by {}", block.from, block.to, block.needed_by.join(", "))
    });
    page.list("Notes", Tone::Caution, &report.notes, Item::from);
    let is_preview = report.files.iter().any(|file| !file.written);
    page.verdict = if is_preview { ("Not pruned", Tone::Caution) } else { ("Done", Tone::Good) };
    page.summary = format!(
        "{} {}, {} kept. Read {} with {}: {}.",
        counted(report.removed.len(), "applied block"),
        if is_preview { "to remove" } else { "removed" },
        report.kept.len(),
        counted(report.workspaces.len(), "workspace"),
        report.engine,
        listed(&report.workspaces),
    );
    page.next = if is_preview {
        Some("run `tfmoved prune`".into())
    } else {
        (!report.kept.is_empty())
            .then(|| "apply in the workspaces that lag, then prune again".into())
    };
    page
}
