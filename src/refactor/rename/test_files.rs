//! Tests. A file has one set of variables and providers, whichever module each `run` is about.

use std::path::PathBuf;

use super::sites::{Sites, declared_in, is_declared};
use super::{OTHER_NAME, Rename, provider};
use crate::diagnostic::{Diagnostic, Reason};
use crate::refactor::Refusal;
use crate::semantic::{Definition, Module, tested_module, usages_in};
use crate::syntax::{Block, File};

pub(super) fn add(rename: Rename<'_>, sites: &mut Sites<'_>) -> Result<(), Refusal> {
    for module in rename.project.views().iter().map(|view| &view.config.module) {
        for file in module.files.iter().filter(|file| file.is_test()) {
            let test = Test { rename, module, file };
            let runs_it = file.body.blocks("run").any(|run| test.runs_it(run));
            if runs_it || (module.dir == rename.dir && file.body.blocks("run").next().is_none()) {
                test.add(sites)?;
            }
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Test<'p> {
    rename: Rename<'p>,
    module: &'p Module,
    file: &'p File,
}

impl Test<'_> {
    /// `None` for a module from elsewhere.
    fn dir_of(self, run: &Block) -> Option<PathBuf> {
        match tested_module(run) {
            None => Some(self.module.dir.clone()),
            Some(source) => {
                source.starts_with('.').then(|| self.rename.project.source_dir(self.module, source))
            }
        }
    }

    fn runs_it(self, run: &Block) -> bool {
        self.dir_of(run).is_some_and(|dir| dir == self.rename.dir)
    }

    /// Whether a `run` of another module may mean something of that module by a name.
    fn has_its_own(self, run: &Block, definition: &Definition) -> bool {
        let view = self.dir_of(run).and_then(|dir| self.rename.project.view(&dir));
        run.keyword == "run"
            && !self.runs_it(run)
            && view.is_none_or(|view| is_declared(&view.config.module, definition))
    }

    fn add(self, sites: &mut Sites<'_>) -> Result<(), Refusal> {
        let (Rename { from, .. }, file) = (self.rename, self.file);
        self.check_shared()?;
        for block in &file.body.blocks {
            // The providers of a file are the same in every run, unlike what they are passed as.
            let is_of_the_file = matches!(from, Definition::Provider(_));
            if self.has_its_own(block, from) && !is_of_the_file {
                continue;
            }
            declared(block, from).for_each(|span| sites.add(file, span));
            let usages = usages_in(file, block).into_iter();
            let mut usages = usages.filter(|usage| usage.reference.definition() == Some(from));
            usages.try_for_each(|usage| sites.add_usage(&usage))?;
            if let (Definition::Provider(name), true) = (from, self.runs_it(block)) {
                provider::add_given(file, block, name, sites);
            }
        }
        if let Definition::Output(name) = from {
            self.add_reads_of_runs(name, sites);
        }
        Ok(())
    }

    /// Refuses where one value of the file would have to go by two names, or two by one.
    fn check_shared(self) -> Result<(), Refusal> {
        let (Rename { from, to, .. }, file) = (self.rename, self.file);
        let blocks = || file.body.blocks.iter();
        let for_all = |definition| blocks().find_map(|it| declared_in(it, definition).pop());
        let is_wanted_elsewhere = |definition| blocks().any(|it| self.has_its_own(it, definition));
        let mut ours = blocks().filter(|block| !self.has_its_own(block, to));
        let reason = match (for_all(from), ours.find_map(|block| declared(block, to).next())) {
            (_, Some(span)) => {
                Diagnostic::refusal(Reason::NameTaken, format!("a test has its own {to}"))
                    .at(file.locate(span.clone()))
                    .help(OTHER_NAME)
            }
            (Some(span), _) if is_wanted_elsewhere(from) || is_wanted_elsewhere(to) => {
                let message = format!("a test gives {from} to another module too");
                Diagnostic::refusal(Reason::SharedModule, message)
                    .at(file.locate(span.clone()))
                    .help("give it to each `run` by itself, or split the file")
            }
            _ => return Ok(()),
        };
        Err(reason.into())
    }

    /// `run.setup.old`, in any later block.
    fn add_reads_of_runs(self, output: &str, sites: &mut Sites<'_>) {
        let runs = self.file.body.blocks("run").filter(|run| self.runs_it(run));
        let labels: Vec<&str> = runs.filter_map(|run| Some(&**run.labels.first()?)).collect();
        for expr in self.file.body.descendants() {
            if let Some((label, [read, ..])) = expr.member_of("run")
                && labels.contains(&label)
                && read.fixed_name() == Some(output)
            {
                sites.add(self.file, &read.span);
            }
        }
    }
}

/// In a block of a test, or in the `variables` of a `run`.
fn declared<'b>(
    block: &'b Block,
    definition: &Definition,
) -> impl Iterator<Item = &'b std::ops::Range<usize>> {
    let blocks = std::iter::once(block).chain(block.body.blocks("variables"));
    blocks.flat_map(|block| declared_in(block, definition))
}
