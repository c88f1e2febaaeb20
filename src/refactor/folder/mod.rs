//! `mv` of a local module's folder. No address changes, but every relative path into it or out of
//! it does.

mod terragrunt;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Baseline, Refactoring, Refusal, SourceChange};
use crate::diagnostic::{Code, Diagnostic, Reason, counted, listed};
use crate::error::{Error, Result};
use crate::project::{Ignored, Project, Spelling, Tree};
use crate::semantic::{FileRead, Module, Subject, Usage, reads_a_file};
use crate::syntax::expr::{Expr, Form};
use crate::syntax::make::SourceText;
use crate::syntax::{File, display_path};

/// Both are relative to the command's folder.
#[derive(Debug)]
pub(crate) struct Request {
    from: PathBuf,
    to: PathBuf,
}

impl Request {
    /// `None` if neither is written as a folder.
    pub(crate) fn new(from: &str, to: &str) -> Option<Result<Self>> {
        let [from, to] = [from, to].map(|text| text.trim().replace('\\', "/"));
        let is_folder =
            |text: &str| text == "." || text.starts_with("./") || text.starts_with("../");
        match (is_folder(&from), is_folder(&to)) {
            (false, false) => None,
            (true, true) => Some(Ok(Self { from: from.into(), to: to.into() })),
            _ => Some(Err(Error::new(format!("`{from}` cannot become `{to}`"))
                .next("start both folders with ./ or ../"))),
        }
    }
}

impl Refactoring for Request {
    fn change(&self, project: &Project, _: &[Baseline<'_>]) -> Result<SourceChange, Refusal> {
        let origin = project.origin();
        let places = [PathBuf::new(), origin.relative(&origin.top)];
        let has_it = |start: &&PathBuf| {
            project.files().file_names(&origin.join(start, &self.from)).is_some()
        };
        let start = places.iter().find(has_it).unwrap_or(&places[0]);
        let [from, to] = [&self.from, &self.to].map(|end| origin.join(start, end));
        let mut work =
            Move { project, from, to, change: SourceChange::default(), edited: BTreeSet::new() };
        if work.from == work.to {
            return Ok(work.change);
        }
        let paths = project.files().files_under(&work.from, Ignored::Taken);
        let paths: Vec<_> = paths.iter().map(|path| origin.join("".as_ref(), path)).collect();
        work.check(&paths)?;
        for view in project.views() {
            work.follow_code(&view.config.module, project.has_state(view))?;
        }
        project.units().iter().try_for_each(|(dir, unit)| work.follow_unit(dir, unit))?;
        for path in &paths {
            let text = project.files().text(path).map_err(|error| refusal(error.to_string()))?;
            work.change.relocate(path, text, work.moved(path));
        }
        Ok(work.finish(paths.len()))
    }

    fn starts_from_code(&self) -> bool {
        false
    }
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::refusal(Reason::NotEditable, message)
}

struct Move<'p> {
    project: &'p Project,
    from: PathBuf,
    to: PathBuf,
    change: SourceChange,
    /// Several engines and units may read one file.
    edited: BTreeSet<(PathBuf, usize)>,
}

impl Move<'_> {
    fn is_inside(&self, path: &Path) -> bool {
        self.project.origin().is_under(path, &self.from)
    }

    fn moved(&self, path: &Path) -> PathBuf {
        let origin = self.project.origin();
        if self.is_inside(path) {
            origin.join(&self.to, &origin.seen_from(&self.from, path))
        } else {
            path.to_owned()
        }
    }

    fn check(&self, paths: &[PathBuf]) -> Result<(), Refusal> {
        let (project, origin) = (self.project, self.project.origin());
        let [from, to] = [&self.from, &self.to].map(|dir| origin.name(dir));
        let is_linked = |path: &&PathBuf| project.real(path) != *path || project.is_linked_to(path);
        let reason = if !project
            .views()
            .iter()
            .any(|view| self.is_inside(&view.dir) && project.has_code(&view.dir))
        {
            Diagnostic::refusal(Reason::NotFound, format!("there is no module in {from}"))
        } else if let Some(root) = project.roots().iter().find(|root| self.is_inside(root.dir())) {
            let message =
                format!("{} is a root, and its state may depend on its folder", root.name);
            Diagnostic::refusal(Reason::BadRequest, message).help("only modules move")
        } else if self.is_inside(&self.to)
            || !project.is_editable(&self.to)
            || !project.is_editable(&self.from)
        {
            Diagnostic::refusal(Reason::BadRequest, format!("{from} cannot move to {to}"))
                .help("name two folders of the repository, of which neither holds the other")
        } else if project.files().exists(&self.to)
            || !project.files().files_under(&self.to, Ignored::Taken).is_empty()
        {
            Diagnostic::refusal(Reason::NameTaken, format!("{to} exists already"))
                .help("name the module's new folder itself, not the one that it goes into")
        } else if project.files().real_dir(self.from.clone()) != self.from {
            refusal(format!("{from} is reached through a link")).help("name the folder itself")
        } else if let Some(link) = paths.iter().find(is_linked) {
            refusal(format!("{} is a link, or a link leads to it", origin.name(link))).help(
                "move the folder and mend the links by hand, then run `tfmoved verify --recursive`",
            )
        } else if let Some(file) =
            paths.iter().find(|it| project.is_ignored(it) != project.is_ignored(&self.moved(it)))
        {
            let change = if project.is_ignored(file) { "no longer" } else { "now" };
            refusal(format!("git would {change} ignore {}", origin.name(&self.moved(file))))
                .help("make .gitignore say the same of both folders first")
        } else {
            return Ok(());
        };
        Err(reason.into())
    }

    /// How `path`, which starts at the folder `start`, is spelled after the move, if otherwise.
    fn respelled(&self, start: &Path, path: &str) -> Option<String> {
        let origin = self.project.origin();
        let (start_after, goal) =
            (self.moved(start), self.moved(&origin.join(start, path.as_ref())));
        let new = display_path(&origin.seen_from(&start_after, &goal));
        let end = if path.ends_with('/') && !new.is_empty() { "/" } else { "" };
        (origin.join(&start_after, path.as_ref()) != goal).then(|| new + end)
    }

    /// Replaces the characters of a string, or of a part of a template.
    fn replace(&mut self, file: &File, literal: &Expr, text: &str) {
        if self.edited.insert((file.path.clone(), literal.span.start)) {
            self.change.edit(file, [SourceText::of(file).characters(literal, text)]);
        }
    }

    fn follow_code(&mut self, module: &Module, is_root: bool) -> Result<(), Refusal> {
        for file in &module.files {
            let runs = file.body.blocks("run").flat_map(|run| run.body.blocks("module"));
            for source in
                file.body.blocks("module").chain(runs).filter_map(|it| it.body.value("source"))
            {
                self.follow_source(module, file, source)?;
            }
            for (start, text) in FileRead::all_in(&file.body).filter_map(|read| read.start()) {
                if let Some(new) = self.respelled(&module.dir, text).filter(|_| is_root) {
                    self.replace(file, start, &new);
                }
            }
        }
        for usage in module.all_usages() {
            match usage.reference.subject {
                Subject::Path("module") => self.follow_path(module, &usage),
                Subject::Path(_) if is_root => self.follow_path(module, &usage),
                _ => {}
            }
        }
        self.check_nothing_is_left(module, is_root)?;
        if module.files.iter().any(|file| self.may_hide_path(file)) {
            self.change.depends_on_inputs(module);
        }
        Ok(())
    }

    /// Refuses a path that is put together in another way, as with `format` or `dirname`, and that
    /// leads into the folder or out of it.
    fn check_nothing_is_left(&self, module: &Module, is_root: bool) -> Result<(), Refusal> {
        let is_start = |usage: &Usage<'_>| match usage.reference.subject {
            Subject::Path(name) => (name == "module" || is_root) && usage.path_after().is_none(),
            _ => false,
        };
        for usage in module.all_usages().filter(is_start) {
            let calls = usage.enclosing().map(|(outer, _)| outer);
            let outermost = calls
                .take_while(|it| {
                    matches!(it.form, Form::Call(..) | Form::Template(_) | Form::List(_))
                })
                .last();
            let leads_elsewhere = |expr: &Expr| {
                let up = expr.call("dirname").map(|_| "..");
                let path = up
                    .or(expr.as_text())
                    .map(|it| it.trim_start_matches("%s").trim_start_matches('/'));
                path.is_some_and(|path| self.respelled(&module.dir, path).is_some())
            };
            if outermost.is_some_and(|it| it.descendants().any(leads_elsewhere)) {
                let reason =
                    refusal("this path is computed, and leads into the folder or out of it".into());
                let help = "write it as \"${path.module}/…\" first";
                return Err(reason.at(usage.file.locate(usage.reference.span())).help(help).into());
            }
        }
        Ok(())
    }

    /// A path that cannot be followed has the folder's name from some string. Only a plan can judge it.
    fn may_hide_path(&self, file: &File) -> bool {
        let folder = self.project.origin().absolute(&self.from);
        let calls = file.body.blocks("module").filter_map(|call| call.body.value("source"));
        let sources: Vec<_> = calls.map(|source| source.span.start).collect();
        file.kind.is_planned()
            && file.body.descendants().any(|expr| {
                let text = expr.as_text().filter(|text| text.contains('/') && !text.contains(':'));
                text.is_some_and(|text| {
                    text.split('/').any(|part| !part.is_empty() && folder.ends_with(part))
                }) && !sources.contains(&expr.span.start)
                    && !self.edited.contains(&(file.path.clone(), expr.span.start))
            })
    }

    fn follow_source(
        &mut self,
        module: &Module,
        file: &File,
        source: &Expr,
    ) -> Result<(), Refusal> {
        let Some(text) = source.bare().as_text() else {
            // A computed source that starts as a local one may lead anywhere.
            let start = source.children().first().and_then(|start| start.as_text());
            if start.is_some_and(|start| !start.starts_with('.')) {
                return Ok(());
            }
            let reason = refusal(
                "this source is computed, and may lead into the folder or out of it".into(),
            );
            return Err(reason.at(file.locate(source.span.clone())).into());
        };
        let is_local = text.starts_with("./") || text.starts_with("../");
        if let Some(new) = is_local.then(|| self.respelled(&module.dir, text)).flatten() {
            let new = if new.starts_with("../") {
                new
            } else if new == ".." {
                "../".into()
            } else {
                format!("./{new}")
            };
            self.replace(file, source.bare(), &new);
        }
        Ok(())
    }

    /// `"${path.module}/../db/init.sql"`
    fn follow_path(&mut self, module: &Module, usage: &Usage<'_>) {
        let path = usage.path_after();
        let new = path.and_then(|(rest, path)| Some((rest, self.respelled(&module.dir, path)?)));
        let is_only_read = path.is_some() && usage.enclosing().nth(1).is_some_and(
            |(outer, _)| matches!(&outer.form, Form::Call(function, _) if reads_a_file(function)),
        );
        // The path may be the value of an argument, and only a plan says what comes of that.
        if (new.is_some() || self.is_inside(&module.dir)) && !is_only_read {
            self.change.depends_on_inputs(module);
        }
        if let Some((rest, new)) = new {
            self.replace(usage.file, rest, &format!("/{new}"));
        }
    }

    fn finish(mut self, files: usize) -> SourceChange {
        let (project, origin) = (self.project, self.project.origin());
        let [from, to] = [&self.from, &self.to].map(|dir| origin.name(dir));
        let (files, paths) = (counted(files, "file"), counted(self.edited.len(), "path"));
        self.change
            .done
            .push(format!("{from} is now {to}, with its {files} and {paths} in the code"));
        self.change.outdated.push(Spelling::new(&from, &from));
        let changed: Vec<_> = self.edited.iter().map(|(file, _)| file.clone()).collect();
        let roots = project.roots_reached_by(&changed);
        let message = match &roots[..] {
            [] => format!("a caller outside this repository that names //{from} has to follow"),
            [own] if own.dir() == Path::new("") => {
                "run `init` again in each other checkout".to_owned()
            }
            roots => format!("run `init` again in {}", listed(roots.iter().map(|root| &root.name))),
        };
        self.change.notes.push(Diagnostic::new(Code::InterfaceChanged, message));
        self.change
    }
}
