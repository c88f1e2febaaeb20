//! The `source` of a Terragrunt unit, when a folder that it copies moves.

use std::path::{Component, Path};

use super::{Move, refusal};
use crate::project::Unit;
use crate::refactor::Refusal;
use crate::syntax::expr::{Expr, Form};
use crate::syntax::{File, display_path};

impl Move<'_> {
    pub(super) fn follow_unit(&mut self, dir: &Path, unit: &Unit) -> Result<(), Refusal> {
        let Some(source) = unit.local_source() else { return Ok(()) };
        let files = unit.files(self.project.files());
        let written = files.iter().find_map(|file| {
            Some((file, file.body.blocks("terraform").find_map(|it| it.body.value("source"))?))
        });
        let Some((file, value)) = written else { return Ok(()) };
        if !self.is_inside(source) {
            return self.check_still_copied(dir, source, file, value);
        }
        let rewritten = |(file, value): (_, _)| self.rewritten_source(file, value, source);
        // `source = include.common.locals.source`
        let locals = files
            .iter()
            .flat_map(|file| file.body.blocks("locals").map(move |block| (file, block)));
        let locals = locals.flat_map(|(file, block)| {
            block.body.attributes.iter().map(move |it| (file, &it.value))
        });
        let Some((file, end, new)) = [(file, value)].into_iter().chain(locals).find_map(rewritten)
        else {
            let reason = refusal("this source is computed, so it cannot follow the folder".into());
            return Err(reason
                .at(file.locate(value.span.clone()))
                .help("write the folder's name out")
                .into());
        };
        self.replace(file, end, &new);
        Ok(())
    }

    /// A unit reaches only the modules in the folder before the `//` of its source.
    fn check_still_copied(
        &mut self,
        dir: &Path,
        source: &Path,
        file: &File,
        value: &Expr,
    ) -> Result<(), Refusal> {
        let (origin, modules) =
            (self.project.origin(), self.project.view(dir).map(|it| it.config.modules()));
        let Some((_, called)) =
            modules.into_iter().flatten().find(|(_, it)| self.is_inside(&it.dir))
        else {
            return Ok(());
        };
        let written = file.source(&value.span).trim_end_matches(['"', '/']);
        let Some((_, inside)) = written.rsplit_once("//") else {
            self.change.depends_on_inputs(called);
            return Ok(());
        };
        let source = origin.absolute(source);
        let copied = source.ancestors().nth(inside.split('/').count());
        if copied.is_some_and(|copied| origin.absolute(&self.to).starts_with(copied)) {
            return Ok(());
        }
        let reason =
            refusal(format!("Terragrunt would not copy {} for this unit", origin.name(&self.to)));
        Err(reason
            .at(file.locate(value.span.clone()))
            .help("move the `//` of this source up first")
            .into())
    }

    fn rewritten_source<'f>(
        &self,
        file: &'f File,
        value: &'f Expr,
        source: &Path,
    ) -> Option<(&'f File, &'f Expr, String)> {
        let end = if let Form::Template(parts) = &value.form { parts.last()? } else { value };
        Some((
            file,
            end,
            self.unit_source(end.as_text().filter(|text| text.contains('/'))?, source)?,
        ))
    }

    /// The new end of a unit's source, from an `end` such as `/modules//db`. Terragrunt copies the
    /// folder before `//`, so that has to go on holding all that it held.
    fn unit_source(&self, end: &str, source: &Path) -> Option<String> {
        let origin = self.project.origin();
        let names = end.trim_start_matches(['.', '/']);
        let is_name = |part: Component<'_>| matches!(part, Component::Normal(_));
        let (source, goal) = (origin.absolute(source), origin.absolute(&self.moved(source)));
        let above = |names: &str| source.ancestors().nth(Path::new(names).components().count());
        (source.ends_with(names)
            && !names.is_empty()
            && Path::new(names).components().all(is_name))
        .then_some(())?;
        let way = |from: &Path, to: &Path| Some(display_path(&pathdiff::diff_paths(to, from)?));
        let (start, lead) = (above(names)?, &end[..end.len() - names.len()]);
        let Some((_, inside)) = names.split_once("//") else {
            return Some(format!("{lead}{}", way(start, &goal)?));
        };
        let copied = above(inside)?.ancestors().find(|dir| goal.starts_with(dir))?;
        let outside = format!("{lead}{}", way(start, copied)?);
        Some(format!("{}//{}", outside.trim_end_matches('/'), way(copied, &goal)?))
    }
}
