//! Flattens an object into hashed leaves that survive what providers do to values.

use std::borrow::Cow;

use foldhash::HashMap;

use super::{IgnoreRule, PathId, Paths, digest};
use crate::address::{Address, Key};
use crate::json::{Json, MAX_DEPTH, Node, Shape};

/// A string, number or boolean of an object, as text. Null and empty values have none.
pub(crate) struct Scalar<'a> {
    pub path: PathId,
    pub text: Cow<'a, str>,
    pub is_string: bool,
    /// A digest of the list positions on the way to it.
    position: u64,
}

impl Scalar<'_> {
    /// `false` and `0`, which many providers store for an argument that is not set.
    pub(crate) fn is_zero(&self) -> bool {
        !self.is_string && matches!(&*self.text, "false" | "0")
    }
}

/// A scalar, hashed once.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Leaf {
    /// The path and the value, whatever its case, trailing dot or list position.
    pub value: u64,
    pub path: PathId,
    /// Tells apart leaves of one `value` that are not written exactly alike.
    pub spelling: u16,
    traits: u8,
}

impl Leaf {
    const ZERO: u8 = 1;
    const STRING: u8 = 1 << 1;
    const SPELLS_KEY: u8 = 1 << 2;
    const IN_ID: u8 = 1 << 3;
    const ENDS_ID: u8 = 1 << 4;
    const NETWORK: u8 = 1 << 5;

    pub(crate) fn is_zero(self) -> bool {
        self.traits & Self::ZERO != 0
    }

    pub(crate) fn is_string(self) -> bool {
        self.traits & Self::STRING != 0
    }

    /// Whether the value holds the innermost key of its object's address.
    pub(crate) fn spells_key(self) -> bool {
        self.traits & Self::SPELLS_KEY != 0
    }

    /// Whether the object's id is built from this value.
    pub(crate) fn is_in_id(self) -> bool {
        self.traits & (Self::IN_ID | Self::ENDS_ID) != 0
    }

    /// Whether the id or ARN ends in this value, which makes it the object's name.
    pub(crate) fn ends_id(self) -> bool {
        self.traits & Self::ENDS_ID != 0
    }

    /// Whether it is an IP address or range.
    pub(crate) fn is_network(self) -> bool {
        self.traits & Self::NETWORK != 0
    }
}

#[derive(Default)]
pub(crate) struct Flattener<'r> {
    pub paths: Paths,
    rules: &'r [IgnoreRule],
    /// The rules that apply, by type and path.
    applicable: HashMap<(u64, PathId), Vec<&'r IgnoreRule>>,
}

#[derive(Clone, Copy)]
struct Place {
    path: PathId,
    position: u64,
    embedded: bool,
    depth: usize,
}

impl<'r> Flattener<'r> {
    pub(crate) fn new(rules: &'r [IgnoreRule]) -> Self {
        Self { rules, ..Self::default() }
    }

    /// The scalars in the top-level attributes that are `wanted`.
    pub(crate) fn scalars<'a>(
        &mut self,
        object: Node<'a>,
        mut wanted: impl FnMut(PathId, Node<'a>) -> bool,
    ) -> Vec<Scalar<'a>> {
        let mut scalars = Vec::with_capacity(32);
        object.each_member(|name, value| {
            if !value.is_null() {
                let path = self.paths.child(Paths::ROOT, name);
                if wanted(path, value) {
                    self.add_scalars(value, path, &mut scalars);
                }
            }
        });
        scalars
    }

    pub(crate) fn add_scalars<'a>(
        &mut self,
        node: Node<'a>,
        path: PathId,
        out: &mut Vec<Scalar<'a>>,
    ) {
        self.walk(node, Place { path, position: 0, embedded: false, depth: 0 }, out);
    }

    fn walk<'a>(&mut self, node: Node<'a>, place: Place, out: &mut Vec<Scalar<'a>>) {
        let Place { path, position, embedded, depth } = place;
        let inner = Place { depth: depth + 1, ..place };
        match node.shape() {
            Shape::Null => {}
            Shape::Literal(text) => {
                out.push(Scalar { path, text: text.into(), is_string: false, position });
            }
            Shape::Text(text) => match Json::embedded_in(text).filter(|_| depth < MAX_DEPTH) {
                Some(json) => {
                    let mut parts = Vec::new();
                    self.walk(json.node(), Place { embedded: true, ..inner }, &mut parts);
                    let own =
                        |part: Scalar<'_>| Scalar { text: part.text.into_owned().into(), ..part };
                    out.extend(parts.into_iter().map(own));
                }
                None if text.is_empty() => {}
                None => out.push(Scalar { path, text: text.into(), is_string: true, position }),
            },
            Shape::Array => {
                let mut index = 0_u32;
                node.each_item(|item| {
                    let position =
                        if index == 0 { position } else { digest((position, depth, index)) };
                    self.walk(item, Place { position, ..inner }, out);
                    index += 1;
                });
            }
            Shape::Object => node.each_member(|name, member| {
                let path = self.paths.child_within(path, name, embedded);
                self.walk(member, Place { path, ..inner }, out);
            }),
        }
    }

    /// The sorted paths at which a mask, such as `after_unknown`, is `true`.
    pub(crate) fn marked(&mut self, mask: Node<'_>) -> Vec<PathId> {
        let scalars = self.scalars(mask, |_, value| value.marks_anything());
        let mut paths: Vec<_> =
            scalars.iter().filter(|s| s.text == "true").map(|s| s.path).collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// The leaves of the `wanted` attributes of an object, sorted by path and value.
    pub(crate) fn leaves<'a>(
        &mut self,
        object: Node<'a>,
        address: &Address,
        mut wanted: impl FnMut(PathId, Node<'a>) -> bool,
    ) -> (Vec<Leaf>, Vec<Scalar<'a>>) {
        let [id, arn] = ["id", "arn"].map(|name| self.paths.child(Paths::ROOT, name));
        let mut own = Own { key: address.innermost_key(), id: "".into(), arn: "".into() };
        let mut scalars = self.scalars(object, |path, value| {
            if path == id || path == arn {
                *(if path == id { &mut own.id } else { &mut own.arn }) =
                    value.scalar().unwrap_or_default().into();
            }
            wanted(path, value)
        });
        if !self.rules.is_empty() {
            self.apply_rules(address.type_name(), &mut scalars);
        }
        let is_own_id = |scalar: &Scalar<'_>| scalar.path == id || scalar.path == arn;
        let mut leaves: Vec<Leaf> = scalars
            .iter()
            .map(|scalar| own.leaf(scalar, !is_own_id(scalar) && !self.paths.is_label(scalar.path)))
            .collect();
        leaves.sort_unstable_by_key(|leaf| (leaf.path, leaf.value));
        (leaves, scalars)
    }

    fn apply_rules(&mut self, type_name: &str, scalars: &mut Vec<Scalar<'_>>) {
        let Self { paths, rules, applicable } = self;
        for scalar in scalars.iter_mut() {
            let rules = applicable.entry((digest(type_name), scalar.path)).or_insert_with(|| {
                let path = paths.spell(scalar.path);
                rules.iter().filter(|rule| rule.applies_to(type_name, &path)).collect()
            });
            for rule in rules {
                scalar.text = rule.apply(&scalar.text).into();
            }
        }
        scalars.retain(|scalar| !scalar.text.is_empty());
    }
}

impl Leaf {
    /// The leaf of a string that is in no JSON.
    pub(crate) fn of_text(path: PathId, text: &str, address: &Address) -> Self {
        let own = Own { key: address.innermost_key(), id: "".into(), arn: "".into() };
        own.leaf(&Scalar { path, text: text.into(), is_string: true, position: 0 }, false)
    }

    /// The `value` that this text would have at a path.
    pub(crate) fn value_of(path: PathId, text: &str) -> u64 {
        let trimmed = text.trim();
        let trimmed = trimmed.strip_suffix('.').unwrap_or(trimmed);
        if trimmed.bytes().any(|byte| byte.is_ascii_uppercase()) {
            digest((path, trimmed.to_ascii_lowercase().as_str()))
        } else {
            digest((path, trimmed))
        }
    }
}

/// What an object's leaves are held against.
struct Own<'a> {
    key: Option<&'a Key>,
    id: Cow<'a, str>,
    arn: Cow<'a, str>,
}

impl Own<'_> {
    fn leaf(&self, scalar: &Scalar<'_>, may_be_in_id: bool) -> Leaf {
        let text = &*scalar.text;
        let may_be_in_id = may_be_in_id && scalar.is_string && text.len() >= 3;
        let ends = |whole: &str| {
            whole.strip_suffix(text).is_some_and(|head| !head.ends_with(is_word_character))
        };
        let traits = [
            (Leaf::ZERO, scalar.is_zero()),
            (Leaf::STRING, scalar.is_string),
            (Leaf::SPELLS_KEY, self.key.is_some_and(|key| spells(text, key))),
            (Leaf::IN_ID, may_be_in_id && has_word(&self.id, text)),
            (Leaf::ENDS_ID, may_be_in_id && (ends(&self.id) || ends(&self.arn))),
            (Leaf::NETWORK, is_network(text)),
        ];
        let [low, high, ..] = digest((text, scalar.position)).to_le_bytes();
        Leaf {
            value: Leaf::value_of(scalar.path, text),
            path: scalar.path,
            spelling: u16::from_le_bytes([low, high]),
            traits: traits.iter().filter(|(_, holds)| *holds).map(|(bit, _)| bit).sum(),
        }
    }
}

/// Whether a value holds a key as a word. An index may be counted from one, or padded.
fn spells(text: &str, key: &Key) -> bool {
    match key {
        Key::Name(name) => has_word(text, name),
        Key::Index(index) => text
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse::<u64>().ok())
            .any(|number| matches!(number.checked_sub(*index), Some(0 | 1))),
    }
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric()
}

fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && word.len() <= text.len()
        && text.contains(word)
        && text.match_indices(word).any(|(at, _)| {
            !text[..at].ends_with(is_word_character)
                && !text[at + word.len()..].starts_with(is_word_character)
        })
}

fn is_network(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_hexdigit())
        && text
            .split('/')
            .next()
            .and_then(|host| host.parse().ok())
            .is_some_and(|host: std::net::IpAddr| !host.is_unspecified())
}
