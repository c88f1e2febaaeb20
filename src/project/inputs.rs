//! The values of an environment's variables, as far as files give them.

use super::settings_files::is_automatic;
use super::{Environment, Project, Tree, Unit};
use crate::edit::{Edit, FileChange, splice};
use crate::error::Result;
use crate::semantic::Reference;
use crate::semantic::eval::Inputs;
use crate::syntax::expr::Form;
use crate::syntax::{File, FileKind};

impl Project {
    pub(crate) fn inputs(&self, environment: &Environment) -> Result<Inputs> {
        let dir = &environment.dir;
        let unit = Unit::read(&self.listing, &self.files, dir);
        let mut inputs = match (&unit, environment.var_files.known()) {
            (Some(unit), _) => of_unit(unit),
            (None, Some(_)) => Inputs::default(),
            (None, None) => Inputs::unknown(),
        };
        for (name, value) in &environment.env {
            name.strip_prefix("TF_VAR_").into_iter().for_each(|name| inputs.add_text(name, value));
        }
        let mut automatic = self.files.file_names(dir).unwrap_or_default();
        automatic.retain(|name| is_automatic(name.as_ref()));
        automatic.sort_by_key(|name| (name.contains(".auto."), name.clone()));
        let own = environment.var_files.known().unwrap_or_default().iter();
        let own = own.map(|file| self.origin().join(dir, file));
        for path in automatic.iter().map(|name| dir.join(name)).chain(own) {
            inputs.add_file(path.clone(), &self.files.text(&path)?)?;
        }
        inputs.set_workspace(&environment.state.workspace);
        Ok(inputs)
    }

    /// A change as a diff may show it: in a file of variables, without the sensitive values.
    pub(crate) fn without_secrets(&self, change: FileChange) -> FileChange {
        if FileKind::of(&change.path) != FileKind::Variables {
            return change;
        }
        let [before, after] = [change.before, change.after].map(|text| {
            text.map(|text| File::parse_as(FileKind::Variables, change.path.clone(), text).ok())
        });
        let is_secret =
            |name: &str| self.views().iter().any(|it| it.config.module.is_sensitive(name));
        // By their text, since the change may rename their variable.
        let files = [&before, &after].into_iter().flatten().flatten();
        let entries = files.flat_map(|file| file.body.attributes.iter().map(move |it| (file, it)));
        let secrets = entries.filter(|(_, it)| is_secret(&it.name));
        let secrets: Vec<_> = secrets.map(|(file, it)| file.source(&it.value.span)).collect();
        let masked = |file: &File| {
            let values = file.body.attributes.iter().map(|it| it.value.span.clone());
            let hidden = values.filter(|span| secrets.contains(&file.source(span)));
            let edits: Vec<_> = hidden.map(|span| Edit::new(span, "(sensitive)")).collect();
            splice(&file.text, 0..file.text.len(), edits).ok()
        };
        let [before, after] = [&before, &after]
            .map(|file| Some(file.as_ref()?.as_ref().and_then(masked).unwrap_or_default()));
        FileChange { before, after, ..change }
    }
}

/// The constants among its `inputs`. A file that it includes may set any other variable.
fn of_unit(unit: &Unit) -> Inputs {
    let Some(file) = &unit.file else { return Inputs::unknown() };
    let entries = match file.body.value("inputs").map(|inputs| &inputs.bare().form) {
        Some(Form::Object(entries)) => &entries[..],
        Some(_) => return Inputs::unknown(),
        None => &[],
    };
    let mut inputs = if unit.reads.len() == 1 { Inputs::default() } else { Inputs::unknown() };
    // A deep merge adds an included list to this one.
    let is_merged =
        file.body.blocks("include").any(|block| block.body.value("merge_strategy").is_some());
    for (name, value) in entries.iter().filter_map(|(name, value)| Some((name.as_text()?, value))) {
        if is_merged || !Reference::all_in(value).is_empty() {
            inputs.add_unknown(name);
        } else {
            inputs.add_expression(name, value);
        }
    }
    inputs
}
