//! The page of `snapshot`.

use crate::diagnostic::counted;
use crate::report::Snapshots;
use crate::report::page::{Align, Item, Page, Tone};

pub(super) fn snapshots(report: &Snapshots, mut page: Page) -> Page {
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
                ("name", Align::Left),
                ("taken (UTC)", Align::Left),
                ("workspace", Align::Left),
                ("serial", Align::Right),
                ("objects", Align::Right),
                ("", Align::Left),
            ];
            page.table("Snapshots, newest first", header, rows);
        }
        page.summary = format!("{}.", counted(report.snapshots.len(), "snapshot"));
        page.next = report.snapshots.is_empty().then(|| "take one with `tfmoved snapshot`".into());
        return page;
    }
    page.remarks("Problems", Tone::Bad, &report.findings);
    page.tables_to_paste(&report.environments);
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
    if report.environments.len() > 1 {
        page.summary =
            "Each is in the .tfmoved/ of its root, which is private and which git ignores.".into();
    }
    page.name_scope(&report.environments);
    page.next = Some(format!("change the code, then run {}", page.command_line.then("generate")));
    page
}
