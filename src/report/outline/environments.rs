//! A line for each environment, and the scope of a verdict.

use crate::diagnostic::{counted, listed};
use crate::report::page::{Align, Page, Tone};
use crate::report::{Covered, Inventory, Standing, Summary};

pub(super) fn inventory(report: &Inventory, mut page: Page) -> Page {
    let rows = report.environments.iter().map(|own| {
        let files = own.var_files.as_ref().map_or("not known".into(), |files| files.join(", "));
        [own.name.clone(), own.backend.clone().unwrap_or_default(), files]
    });
    if !report.environments.is_empty() {
        let header = ["name", "backend", "variables"].map(|name| (name, Align::Left));
        page.whole_table("Environments", header, rows.collect());
    }
    page.note(&report.notes);
    page.summary = format!("{}.", counted(report.environments.len(), "environment"));
    let is_unknown = report.environments.iter().any(|own| own.var_files.is_none());
    page.next =
        is_unknown.then(|| "name the variable files that are not known in tfmoved.toml".into());
    page
}

impl Page {
    /// The tables to paste for those that are in the way.
    pub(super) fn tables_to_paste(&mut self, environments: &[Covered]) {
        let tables: Vec<_> = environments.iter().filter_map(|own| own.toml.as_deref()).collect();
        if !tables.is_empty() {
            let env = "# env = { AWS_PROFILE = \"...\", TF_VAR_name = \"...\" }";
            self.verbatim(
                "For tfmoved.toml, at the top of the repository".into(),
                &(tables.join("\n") + env),
            );
        }
    }

    /// Adds a line for each, if there are several. `result` may say more than its standing does.
    pub(super) fn environments(
        &mut self,
        environments: &[Covered],
        result: impl Fn(&Covered) -> Option<String>,
    ) {
        if environments.len() < 2 {
            return;
        }
        let width = environments.iter().map(|own| own.name.chars().count()).max().unwrap_or(0);
        let line = |own: &Covered| {
            format!("{:width$}  {}", own.name, result(own).unwrap_or_else(|| standing(own)))
        };
        self.whole_lines("Environments", Tone::Plain, environments.iter().map(line).collect());
    }

    /// Ends the summary with the environments that it is true of.
    pub(super) fn name_scope(&mut self, environments: &[Covered]) {
        let standing_as = |wanted: &[Standing]| -> Vec<_> {
            environments
                .iter()
                .filter(|own| wanted.contains(&own.standing))
                .map(|own| &*own.name)
                .collect()
        };
        let covered =
            standing_as(&[Standing::Planned, Standing::Read, Standing::Served, Standing::Empty]);
        let mut sentences = Vec::new();
        match &covered[..] {
            [] | ["."] => {}
            names if names.len() > 4 => {
                sentences.push(format!("This covers {} environments.", names.len()));
            }
            names => sentences.push(format!("This covers {}.", listed(names))),
        }
        if let skipped @ [_, ..] = &standing_as(&[Standing::Skipped])[..] {
            sentences.push(format!("Skipped, and so not proved: {}.", listed(skipped)));
        }
        for sentence in sentences {
            self.summary = format!("{} {sentence}", self.summary);
        }
    }
}

pub(super) fn counts(summary: Summary, guessed: usize) -> String {
    let Summary { moved, destroyed, created, updated } = summary;
    let guessed = if guessed > 0 { format!(" ({guessed} guessed)") } else { String::new() };
    let updated = if updated > 0 { format!(", {updated} updated") } else { String::new() };
    format!("{moved} moved{guessed}, {destroyed} destroyed, {created} created{updated}")
}

fn standing(environment: &Covered) -> String {
    match (environment.standing, environment.summary.map(|summary| counts(summary, 0))) {
        (Standing::Skipped, Some(counts)) => {
            format!("skipped, so not proved; by its code, {counts}")
        }
        (Standing::Skipped, None) => "skipped".into(),
        (Standing::Planned | Standing::Read, Some(counts)) => counts,
        (Standing::Planned, None) => "planned".into(),
        (Standing::Read, None) => "read".into(),
        (Standing::Unread, _) => "not read in a dry run".into(),
        (Standing::Served, _) => "needs no plan: the blocks suit any input".into(),
        (Standing::Empty, _) => "has no objects".into(),
        (Standing::Blocked, _) => "IN THE WAY: see above".into(),
    }
}

/// A line that names the environments which it is true of, if a run covers several.
pub(super) fn in_environments<'r>(
    names: impl IntoIterator<Item = &'r str>,
    line: String,
) -> String {
    match &Vec::from_iter(names)[..] {
        [] => line,
        names if names.len() > 4 => format!("[{}] {line}", listed(names)),
        names => format!("[{}] {line}", names.join(", ")),
    }
}
