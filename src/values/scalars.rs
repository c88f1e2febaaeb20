//! Takes a value apart into its strings, numbers and booleans, also inside JSON text.

use std::borrow::Cow;

use super::{PathId, Paths};
use crate::json::{Json, MAX_DEPTH, Node, Shape};

/// A string, number or boolean, as text. Null and empty values have none.
#[derive(Clone)]
pub(crate) struct Scalar<'a> {
    pub path: PathId,
    pub text: Cow<'a, str>,
    pub is_string: bool,
}

impl Scalar<'_> {
    /// `false` and `0`, which many providers store for an argument that is not set.
    pub(crate) fn is_zero(&self) -> bool {
        !self.is_string && matches!(&*self.text, "false" | "0")
    }

    pub(crate) fn into_owned(self) -> Scalar<'static> {
        Scalar { path: self.path, text: self.text.into_owned().into(), is_string: self.is_string }
    }
}

impl Paths {
    /// The scalars in the top-level attributes of an object that are `wanted`.
    pub(crate) fn scalars<'a>(
        &mut self,
        object: Node<'a>,
        mut wanted: impl FnMut(PathId) -> bool,
    ) -> Vec<Scalar<'a>> {
        let mut scalars = Vec::with_capacity(object.members().len());
        for (name, value) in object.members().filter(|(_, value)| !value.is_null()) {
            let path = self.child(Self::ROOT, name);
            if wanted(path) {
                self.walk(value, path, 0, &mut scalars);
            }
        }
        scalars
    }

    /// The scalars of a value that stands at `path`.
    pub(crate) fn scalars_at<'a>(&mut self, value: Node<'a>, path: PathId) -> Vec<Scalar<'a>> {
        let mut scalars = Vec::new();
        self.walk(value, path, 0, &mut scalars);
        scalars
    }

    /// The sorted paths at which a mask, such as `after_unknown`, is `true`.
    pub(crate) fn marked(&mut self, mask: Node<'_>) -> Vec<PathId> {
        let marks = self.scalars(mask, |_| true).into_iter().filter(|mark| mark.text == "true");
        let mut paths: Vec<_> = marks.map(|mark| mark.path).collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    fn walk<'a>(&mut self, node: Node<'a>, path: PathId, depth: usize, out: &mut Vec<Scalar<'a>>) {
        match node.shape() {
            Shape::Null => {}
            Shape::Text("") if !self.is_in_trigger(path) => {}
            Shape::Literal(text) => out.push(Scalar { path, text: text.into(), is_string: false }),
            Shape::Text(text) => match Json::embedded_in(text).filter(|_| depth < MAX_DEPTH) {
                Some(json) => self.walk_embedded(json.node(), path, depth + 1, out),
                None => out.push(Scalar { path, text: text.into(), is_string: true }),
            },
            Shape::Array => node.items().for_each(|item| self.walk(item, path, depth + 1, out)),
            Shape::Object => {
                for (name, member) in node.members() {
                    let path = self.child(path, name);
                    self.walk(member, path, depth + 1, out);
                }
            }
        }
    }

    fn walk_embedded(
        &mut self,
        json: Node<'_>,
        path: PathId,
        depth: usize,
        out: &mut Vec<Scalar<'_>>,
    ) {
        let mut parts = Vec::new();
        self.walk(json, path, depth, &mut parts);
        for part in parts {
            if let Some(outermost) = self.ancestry(part.path).take_while(|&at| at != path).last() {
                self.mark_embedded(outermost);
            }
            out.push(part.into_owned());
        }
    }
}
