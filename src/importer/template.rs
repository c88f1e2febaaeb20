//! Import ids that are spelled from the old object's attributes, as in `{project} {role}`.

use std::fmt;
use std::str::FromStr;

use crate::address::{Address, Glob, Path, split_assignment};
use crate::error::{Error, Result};
use crate::json::Node;
use crate::plan::Plan;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Template(Vec<TemplatePart>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum TemplatePart {
    Text(String),
    /// A path with dots, such as `metadata.0.name`.
    Attribute(String),
}

impl Template {
    pub(super) fn joining(attributes: &[&str], separator: &str) -> Self {
        let parts = attributes.iter().flat_map(|&name| {
            [TemplatePart::Text(separator.into()), TemplatePart::Attribute(name.into())]
        });
        parts.skip(1).collect()
    }

    /// The id, or else the attribute that has no value.
    pub(super) fn fill(&self, object: Node<'_>) -> Result<String, &str> {
        self.0.iter().try_fold(String::new(), |id, part| match part {
            TemplatePart::Text(text) => Ok(id + text),
            TemplatePart::Attribute(path) => Ok(id + value_at(object, path).ok_or(path.as_str())?),
        })
    }
}

/// A list of one stands for its item, so that nested blocks need no index.
pub(super) fn value_at<'a>(object: Node<'a>, path: &str) -> Option<&'a str> {
    let sole = |node: Node<'a>| node.item(0).filter(|_| node.items().len() == 1).unwrap_or(node);
    let step = |node: Node<'a>, name: &str| {
        name.parse().ok().and_then(|index| node.item(index)).unwrap_or_else(|| sole(node).get(name))
    };
    sole(path.split('.').fold(object, step)).scalar().filter(|text| !text.is_empty())
}

impl FromIterator<TemplatePart> for Template {
    fn from_iter<I: IntoIterator<Item = TemplatePart>>(parts: I) -> Self {
        Self(parts.into_iter().collect())
    }
}

impl FromStr for Template {
    type Err = Error;

    fn from_str(mut rest: &str) -> Result<Self> {
        let invalid =
            || Error::new("write each attribute as {name}, and a brace itself as {{ or }}");
        let mut parts = Vec::new();
        while let Some(brace) = rest.find(['{', '}']) {
            let (text, tail) = rest.split_at(brace);
            if tail.starts_with("{{") || tail.starts_with("}}") {
                parts.push(TemplatePart::Text(rest[..=brace].into()));
                rest = &tail[2..];
                continue;
            }
            let (path, after) =
                tail.strip_prefix('{').and_then(|tail| tail.split_once('}')).ok_or_else(invalid)?;
            let path = path.trim().replace('[', ".").replace([']', '"'], "");
            if path.is_empty() || path.contains('{') {
                return Err(invalid());
            }
            parts.extend([TemplatePart::Text(text.into()), TemplatePart::Attribute(path)]);
            rest = after;
        }
        parts.push(TemplatePart::Text(rest.into()));
        parts.retain(|part| *part != TemplatePart::Text(String::new()));
        if parts.is_empty() { Err(Error::new("the template is empty")) } else { Ok(Self(parts)) }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            TemplatePart::Text(text) => f.write_str(&text.replace('{', "{{").replace('}', "}}")),
            TemplatePart::Attribute(path) => write!(f, "{{{path}}}"),
        })
    }
}

/// `--import-id ADDRESS=TEMPLATE`. The address is the old one or the new one.
#[derive(Debug, Clone)]
pub(crate) struct ImportRule {
    /// An instance, or a resource or module with all that is in it.
    path: Option<Path>,
    glob: Glob,
    spelling: String,
    pub(super) template: Template,
}

impl ImportRule {
    pub(crate) fn covers(&self, address: &Address) -> bool {
        let steps = address.path();
        let is_inside = |path: &Path| path.covers(steps) || path.covers(&steps.without_keys());
        self.path.as_ref().is_some_and(is_inside) || self.glob.matches(&address.to_string())
    }

    /// Of two rules for one object, the one that says more of its address counts.
    pub(super) fn most_specific<'r>(rules: &'r [Self], ends: &[&Address]) -> Option<&'r Self> {
        let fitting = rules.iter().filter(|rule| ends.iter().any(|end| rule.covers(end)));
        fitting.max_by_key(|rule| (!rule.spelling.contains('*'), rule.spelling.len()))
    }

    /// A mistyped address must not pass in silence.
    pub(crate) fn check_all(rules: &[Self], plans: &[&Plan]) -> Result<()> {
        let is_used = |rule: &&Self| {
            let mut entries = plans.iter().flat_map(|plan| plan.live());
            entries.any(|it| rule.covers(it.origin()) || rule.covers(&it.address))
        };
        match rules.iter().find(|rule| !is_used(rule)) {
            Some(rule) if !plans.iter().any(|plan| plan.is_partial()) => {
                Err(Error::new(format!("--import-id: no plan has anything at {}", rule.spelling))
                    .next("give the old address or the new one; * is the wildcard"))
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for ImportRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (address, template) = split_assignment(text).ok_or_else(|| {
            Error::new("write ADDRESS=TEMPLATE in single quotes, such as 'aws_s3_object.page={bucket}/{key}'")
        })?;
        let address = address.trim();
        Ok(Self {
            path: if address.contains('*') { address.parse().ok() } else { Some(address.parse()?) },
            glob: Glob::new(address),
            spelling: address.into(),
            template: template.parse()?,
        })
    }
}
