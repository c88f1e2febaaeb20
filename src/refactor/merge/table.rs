//! What differs, as objects with the same fields: one for each sibling, or for each nested block.

use super::comments::LineComments;

/// The longest object that goes on one line.
const LINE: usize = 72;

pub(super) struct FieldTable<'c> {
    /// How the body reads the current object, such as `each.value`.
    reader: String,
    /// The arguments of the body, whose names a part of one should leave to them.
    reserved: Vec<&'c str>,
    fields: Vec<(String, Vec<FieldValue<'c>>)>,
}

#[derive(Default)]
pub(super) struct FieldValue<'c> {
    pub text: String,
    pub remarks: LineComments<'c>,
}

impl<'c> FieldTable<'c> {
    pub(super) fn new(reader: String, reserved: Vec<&'c str>) -> Self {
        Self { reader, reserved, fields: Vec::new() }
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.fields.iter().map(|(name, _)| name.clone()).collect()
    }

    /// Adds a field with a cell for each object, and gives the expression that reads it. `names`
    /// lead to it from the body, and as few of them as tell it apart make its name.
    pub(super) fn add(&mut self, names: &[&str], cells: Vec<FieldValue<'c>>) -> String {
        let is_repeat = |own: &[FieldValue<'_>]| {
            own.iter().zip(&cells).all(|(a, b)| a.text == b.text && b.remarks.spans.is_empty())
        };
        let word = names.last().map(|last| field_name(&[last]));
        let twin = self.fields.iter().find(|(own, it)| Some(own) == word.as_ref() && is_repeat(it));
        if let Some((name, _)) = twin {
            return format!("{}.{name}", self.reader);
        }
        let is_free = |name: &String| {
            self.fields.iter().all(|(own, _)| own != name)
                && (names.len() == 1 || !self.reserved.contains(&name.as_str()))
        };
        let qualified = (0..names.len()).rev().map(|start| field_name(&names[start..]));
        let numbered = (2..usize::MAX).map(|number| format!("{}_{number}", field_name(names)));
        let name = qualified.chain(numbered).find(is_free).unwrap_or_default();
        let reader = format!("{}.{name}", self.reader);
        self.fields.push((name, cells));
        reader
    }

    /// The text of each of `count` objects. Either all are on one line, or none is.
    pub(super) fn objects(&self, count: usize) -> Vec<String> {
        if self.fields.is_empty() {
            return vec!["{}".into(); count];
        }
        let entries = |at: usize| {
            let cells = self.fields.iter().map(move |(name, cells)| (name, &cells[at]));
            cells.map(|(name, cell)| (format!("{name} = {}", cell.text), &cell.remarks))
        };
        let short = |at| {
            let plain =
                entries(at).map(|(entry, remarks)| remarks.spans.is_empty().then_some(entry));
            let line = format!("{{ {} }}", plain.collect::<Option<Vec<_>>>()?.join(", "));
            (line.len() <= LINE && !line.contains('\n')).then_some(line)
        };
        let long = |at| {
            let lines = entries(at).map(|(entry, remarks)| remarks.around(&entry));
            format!("{{\n{}}}", lines.collect::<String>())
        };
        let short: Option<_> = (0..count).map(short).collect();
        short.unwrap_or_else(|| (0..count).map(long).collect())
    }
}

/// In lower case with underscores, whatever the keys of a map look like.
fn field_name(names: &[&str]) -> String {
    let mut name = String::new();
    let mut previous = '_';
    for c in names.join("_").chars() {
        let starts_word = c.is_uppercase() && previous.is_lowercase();
        if (starts_word || !c.is_alphanumeric()) && !name.is_empty() && !name.ends_with('_') {
            name.push('_');
        }
        name.extend(c.to_lowercase().filter(|c| c.is_alphanumeric()));
        previous = c;
    }
    let name = name.trim_end_matches('_');
    // As the first key of an object, `for` would start a loop.
    let is_usable = name.starts_with(char::is_alphabetic) && name != "for";
    if is_usable { name.to_owned() } else { format!("value_{name}") }
}
