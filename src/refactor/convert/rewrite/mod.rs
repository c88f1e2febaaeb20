//! Finds the edits to a module's text: the `count` lines, the uses of `count.index`, and every
//! reference to a converted block.

mod phrases;
mod references;

use std::cell::RefCell;
use std::ops::Range;

use super::Renaming;
use super::family::Family;
use crate::address::{Kind, Name};
use crate::diagnostic::Diagnostic;
use crate::edit::{Edit, splice};
use crate::error::Error;
use crate::refactor::SourceChange;
use crate::semantic::count::Listed;
use crate::semantic::{Module, name_of};
use crate::syntax::expr::{Access, Expr};
use crate::syntax::{Attribute, Block, Body, File};

pub(super) enum Stop {
    /// The number of the group that cannot be converted, and why.
    Refused(usize, Box<Diagnostic>),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Edits = Result<Vec<Edit>, Stop>;

/// A converted block.
#[derive(Clone, Copy)]
struct Member<'a> {
    name: &'a Name,
    family: &'a Family<'a>,
    listed: &'a Listed<'a>,
}

/// Where in the module the rewrite is.
#[derive(Clone)]
struct Site<'a> {
    module: &'a Module,
    members: &'a [Member<'a>],
    notes: &'a RefCell<Vec<Diagnostic>>,
    file: &'a File,
    /// The converted block that this is inside.
    own: Option<Member<'a>>,
    /// Names bound by loops and `dynamic` blocks, innermost last, each with what a use becomes.
    bound: Vec<(&'a str, Option<String>)>,
}

/// Adds the edits to a module, and notes on what still depends on the order.
pub(super) fn module(
    module: &Module,
    families: &[Family<'_>],
    renamings: &[Renaming],
    change: &mut SourceChange,
) -> Result<(), Stop> {
    let here = families.iter().filter(|family| family.group.module.dir == module.dir);
    let members: Vec<Member<'_>> = here
        .flat_map(|family| {
            family.group.members.iter().map(move |(block, listed)| Member {
                name: block.name,
                family,
                listed,
            })
        })
        .collect();
    let notes = RefCell::default();
    for file in &module.files {
        let site =
            Site { module, members: &members, notes: &notes, file, own: None, bound: Vec::new() };
        for block in &file.body.blocks {
            for edit in site.top_level(block, renamings)? {
                change.replace(file, edit.range, edit.text);
            }
        }
    }
    change.notes.extend(notes.into_inner());
    Ok(())
}

impl<'a> Site<'a> {
    fn member(&self, name: &Name) -> Option<Member<'a>> {
        self.members.iter().copied().find(|member| member.name == name)
    }

    fn is_bound(&self, name: &str) -> bool {
        self.bound.iter().any(|(bound, _)| *bound == name)
    }

    /// The converted block that a reference starts with, and the accesses after its name.
    fn target<'e>(&self, expr: &'e Expr) -> Option<(Member<'a>, &'e [Access])> {
        let (name, rest) = expr
            .declared_name()
            .filter(|_| !expr.root().is_some_and(|root| self.is_bound(root)))?;
        Some((self.member(&name)?, rest))
    }

    fn refuse(&self, member: Member<'_>, span: &Range<usize>, reason: &str) -> Stop {
        let refusal = member.family.group.refuse(reason).at(self.file.locate(span.clone()));
        Stop::Refused(
            member.family.group.number,
            Box::new(
                refusal
                    .help("change that expression, or convert by hand and run `tfmoved generate`"),
            ),
        )
    }

    fn top_level(&self, block: &'a Block, renamings: &[Renaming]) -> Edits {
        let own = name_of(block).and_then(|name| self.member(&name));
        if self.file.is_json() || self.file.is_override() {
            let references = block.body.expressions().into_iter().flat_map(Expr::references);
            let mut involved = own
                .into_iter()
                .chain(references.filter_map(|reference| Some(self.target(reference)?.0)));
            return involved.next().map_or(Ok(Vec::new()), |member| {
                Err(self.refuse(
                    member,
                    &block.span,
                    "a JSON or override file uses it, and those are not rewritten",
                ))
            });
        }
        match block.keyword.as_str() {
            // Their addresses are history, which the new blocks continue.
            "moved" | "removed" => Ok(Vec::new()),
            "import" => self.import(block, renamings),
            _ => Self { own, ..self.clone() }.body(&block.body, &block.keyword),
        }
    }

    fn import(&self, block: &'a Block, renamings: &[Renaming]) -> Edits {
        let mut edits = self.body(&block.body, "import")?;
        let Some((to, path)) = block.body.value("to").and_then(|to| Some((to, to.as_path()?)))
        else {
            return Ok(edits);
        };
        edits.retain(|edit| !to.span.contains(&edit.range.start));
        // Where workspaces differ, the proof fails and says so.
        let renamed = renamings
            .first()
            .map(|renaming| renaming.apply(&path))
            .filter(|renamed| *renamed != path);
        edits.extend(renamed.map(|renamed| Edit::new(to.span.clone(), renamed.to_string())));
        Ok(edits)
    }

    fn body(&self, body: &'a Body, keyword: &str) -> Edits {
        let mut edits = Vec::new();
        for attribute in &body.attributes {
            edits.extend(self.attribute(attribute, keyword)?);
        }
        for block in &body.blocks {
            let runs_on_destroy = block.body.value("when").and_then(Expr::root) == Some("destroy");
            let index = block
                .body
                .expressions()
                .into_iter()
                .flat_map(Expr::references)
                .find(|r| r.is_count_index());
            if let Some((own, index)) = self.own.zip(index).filter(|_| runs_on_destroy) {
                return Err(self.refuse(
                    own,
                    &index.span,
                    "a destroy-time provisioner uses count.index, and may not read the list",
                ));
            }
            let mut inside = self.clone();
            inside.bound.extend(block.iterator().map(|name| (name, None)));
            let collection = block.body.value("for_each").filter(|_| block.iterator().is_some());
            edits.extend(
                collection
                    .map(|collection| self.expr(collection))
                    .transpose()?
                    .into_iter()
                    .flatten(),
            );
            edits.extend(inside.body(&block.body, &block.keyword)?);
        }
        Ok(edits)
    }

    fn attribute(
        &self,
        Attribute { name, name_span, value, .. }: &'a Attribute,
        keyword: &str,
    ) -> Edits {
        let is_top_level =
            matches!(keyword, "resource" | "data" | "ephemeral" | "module" | "output");
        match (name.as_str(), self.own) {
            ("count", Some(own)) if is_top_level => {
                let collection = self.phrases(own, &value.span)?.for_each();
                Ok(vec![
                    Edit::new(name_span.clone(), "for_each"),
                    Edit::new(value.span.clone(), collection),
                ])
            }
            // It was rewritten outside the scope of its own iterator.
            ("for_each" | "iterator", _) if keyword == "dynamic" => Ok(Vec::new()),
            ("depends_on", _) if is_top_level => self.static_references(value, true),
            ("replace_triggered_by", _) if keyword == "lifecycle" => {
                self.static_references(value, false)
            }
            _ => self.expr(value),
        }
    }

    /// Lists of bare addresses, where no expression may stand.
    fn static_references(&self, list: &Expr, is_dependency: bool) -> Edits {
        let mut edits = Vec::new();
        for reference in list.children() {
            let target = self.target(reference);
            let accesses = reference.reference().map_or(&[][..], |(_, accesses)| accesses);
            let Some((access, index)) =
                accesses.iter().find_map(|access| Some((access, access.as_index()?)))
            else {
                continue;
            };
            let key = match (target, self.own) {
                (Some((member, _)), _) if self.is_own_index(index, member) => {
                    Some("[each.key]".to_owned())
                }
                // A dependency on one instance has always been one on the whole block.
                (Some((member, rest)), _)
                    if is_dependency && rest.len() == 1 && member.name.kind != Kind::Module =>
                {
                    Some(String::new())
                }
                (Some((member, _)), _) => index
                    .as_index()
                    .and_then(|at| member.family.key_at(at))
                    .map(ToString::to_string),
                (None, Some(_)) if index.references().iter().any(|r| r.is_count_index()) => None,
                (None, _) => continue,
            };
            match (key, target.map(|(member, _)| member).or(self.own)) {
                (Some(key), _) => edits.push(Edit::new(access.span.clone(), key)),
                (None, Some(member)) => {
                    return Err(self.refuse(
                        member,
                        &reference.span,
                        "only a fixed key or each.key may stand here",
                    ));
                }
                (None, None) => {}
            }
        }
        Ok(edits)
    }

    /// Whether an index is the `count.index` of a block with the same keys as `member`.
    fn is_own_index(&self, index: &Expr, member: Member<'_>) -> bool {
        index.is_count_index()
            && !self.is_bound("count")
            && self.own.is_some_and(|own| own.family.group.number == member.family.group.number)
    }

    /// The rewritten text of an expression of this file.
    fn text(&self, expr: &'a Expr) -> Result<String, Stop> {
        Ok(splice(&self.file.text, expr.span.clone(), self.expr(expr)?)?)
    }
}
