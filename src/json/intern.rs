//! Stores each distinct value once. The objects of a plan repeat their names, their masks and
//! most of their values.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::tables::{Tables, ValueKind};
use super::{
    Document, Json, MAX_DEPTH, Node, Precedent, Scan, ScanError, Scanner, Token, ValueId, too_large,
};

#[derive(Default)]
pub(crate) struct Interner {
    document: Document,
    rows: InternedRows,
    /// The names and the values of the arrays and objects that are being read.
    names: Vec<ValueId>,
    values: Vec<ValueId>,
}

impl Json {
    /// Parses a string such as `"{\"a\":1}"`. `None` unless the string holds an array or object.
    pub(crate) fn embedded_in(text: &str) -> Option<Self> {
        let text = Some(text.trim_start()).filter(|text| text.starts_with(['{', '[']))?.trim_end();
        let (mut scanner, mut values) = (Scanner::of_text(text), Interner::default());
        let id = values.read(&mut scanner).ok().filter(|_| scanner.is_at_end())?;
        Some(values.finish().keep(id))
    }
}

impl Interner {
    /// Where the values will be, once [`Self::finish`] has put them there.
    pub(crate) fn document(&self) -> &Document {
        &self.document
    }

    pub(crate) fn finish(self) -> Document {
        self.document.fill(self.rows.tables);
        self.document
    }

    /// A value that has been read already.
    pub(crate) fn node(&self, id: ValueId) -> Node<'_> {
        Node::new(&self.rows.tables, id)
    }

    /// Reads the scanner's next value.
    pub(crate) fn read(&mut self, scanner: &mut Scanner<'_>) -> Scan<ValueId> {
        self.value(scanner, 0, None)
    }

    /// The same, and faster if the value is much like the last one that was read with `precedent`.
    pub(crate) fn read_like(
        &mut self,
        precedent: &mut Precedent,
        scanner: &mut Scanner<'_>,
    ) -> Scan<ValueId> {
        self.unnamed(scanner, 0, Some(precedent))
    }

    fn unnamed(
        &mut self,
        scanner: &mut Scanner<'_>,
        depth: usize,
        precedent: Option<&mut Precedent>,
    ) -> Scan<ValueId> {
        let member = Precedent::repeated_or(precedent, scanner, |scanner, precedent| {
            Ok((ValueId::NULL, self.value(scanner, depth, precedent)?))
        });
        member.map(|(_, value)| value)
    }

    #[inline]
    fn value(
        &mut self,
        scanner: &mut Scanner<'_>,
        depth: usize,
        precedent: Option<&mut Precedent>,
    ) -> Scan<ValueId> {
        match scanner.token()? {
            Token::Null => scanner.skip().map(|()| ValueId::NULL),
            Token::False => scanner.skip().map(|()| ValueId::FALSE),
            Token::True => scanner.skip().map(|()| ValueId::TRUE),
            Token::Number => self.rows.text(ValueKind::Number, scanner.number()?),
            Token::Text => self.rows.text(ValueKind::Text, scanner.text()?.unwrap_or_default()),
            Token::Array | Token::Object if depth == MAX_DEPTH => Err(ScanError::TooDeep),
            Token::Array => self.array(scanner, depth + 1, precedent.map(Precedent::of_item)),
            Token::Object => self.object(scanner, depth + 1, precedent),
        }
    }

    fn array(
        &mut self,
        scanner: &mut Scanner<'_>,
        depth: usize,
        mut last_item: Option<&mut Precedent>,
    ) -> Scan<ValueId> {
        let start = self.values.len();
        scanner.array()?;
        while scanner.has_item()? {
            let item = self.unnamed(scanner, depth, last_item.as_deref_mut())?;
            self.values.push(item);
        }
        self.close(ValueKind::Array, start)
    }

    fn object(
        &mut self,
        scanner: &mut Scanner<'_>,
        depth: usize,
        mut precedent: Option<&mut Precedent>,
    ) -> Scan<ValueId> {
        let (first_name, start) = (self.names.len(), self.values.len());
        self.values.push(ValueId::NULL);
        scanner.object()?;
        while scanner.has_member()? {
            let position = self.names.len() - first_name;
            let last = precedent.as_deref_mut().map(|object| object.of_member(position));
            let (name, value) = Precedent::repeated_or(last, scanner, |scanner, last| {
                let name = self.rows.text(ValueKind::Text, scanner.name()?)?;
                Ok((name, self.value(scanner, depth, last)?))
            })?;
            self.names.push(name);
            self.values.push(value);
        }
        self.values[start] =
            if let Ok(known) = self.rows.find_parts(ValueKind::Layout, &self.names[first_name..]) {
                known
            } else {
                self.sort_members(first_name, start + 1);
                self.rows.parts(ValueKind::Layout, &self.names[first_name..])?
            };
        self.names.truncate(first_name);
        self.close(ValueKind::Object, start)
    }

    /// Puts the members of the innermost object in order. Of two with one name, the last counts.
    fn sort_members(&mut self, first_name: usize, first_value: usize) {
        let members = self.names.drain(first_name..).zip(self.values.drain(first_value..));
        let mut members: Vec<_> = members.rev().collect();
        members.sort_by_key(|&(name, _)| self.rows.tables.bytes(name));
        members.dedup_by_key(|&mut (name, _)| name);
        self.names.extend(members.iter().map(|&(name, _)| name));
        self.values.extend(members.iter().map(|&(_, value)| value));
    }

    fn close(&mut self, kind: ValueKind, start: usize) -> Scan<ValueId> {
        let id = self.rows.parts(kind, &self.values[start..]);
        self.values.truncate(start);
        id
    }

    /// Takes in a value of another document.
    pub(crate) fn copy(&mut self, node: Node<'_>) -> Scan<ValueId> {
        match node.id().kind() {
            ValueKind::Null | ValueKind::Boolean => Ok(node.id()),
            kind @ (ValueKind::Number | ValueKind::Text) => {
                self.rows.text(kind, node.scalar().unwrap_or_default().as_bytes())
            }
            kind @ (ValueKind::Array | ValueKind::Object | ValueKind::Layout) => {
                let start = self.values.len();
                for part in node.parts() {
                    let part = self.copy(part)?;
                    self.values.push(part);
                }
                self.close(kind, start)
            }
        }
    }
}

/// The tables, and an index of their rows by content.
#[derive(Default)]
struct InternedRows {
    tables: Tables,
    index: HashTable<(Digest, ValueId)>,
    hasher: RandomState,
}

/// Kept beside each id, so that the index grows without looking at the rows again.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Digest(u32);

impl Digest {
    /// The table takes its position from the low bits, and a tag from the high ones.
    fn spread(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}

impl InternedRows {
    /// The id of a row, or else the digest to add it under.
    #[inline]
    fn find(
        &self,
        kind: ValueKind,
        content: impl Hash,
        is_it: impl Fn(ValueId) -> bool,
    ) -> Result<ValueId, Digest> {
        let digest = Digest((self.hasher.hash_one(content) >> 32) as u32);
        let is_match =
            |&(own, id): &(Digest, ValueId)| own == digest && id.kind() == kind && is_it(id);
        let found = self.index.find(digest.spread(), is_match);
        found.map(|&(_, id)| id).ok_or(digest)
    }

    fn add(&mut self, digest: Digest, id: Option<ValueId>) -> Scan<ValueId> {
        let id = id.ok_or_else(too_large)?;
        self.index.insert_unique(digest.spread(), (digest, id), |(digest, _)| digest.spread());
        Ok(id)
    }

    #[inline]
    fn text(&mut self, kind: ValueKind, bytes: &[u8]) -> Scan<ValueId> {
        self.find(kind, bytes, |id| self.tables.bytes(id) == bytes)
            .or_else(|digest| self.add_text(kind, bytes, digest))
    }

    fn add_text(&mut self, kind: ValueKind, bytes: &[u8], digest: Digest) -> Scan<ValueId> {
        match str::from_utf8(bytes) {
            Ok(text) => {
                let id = self.tables.add_text(kind, text);
                self.add(digest, id)
            }
            Err(_) => self.text(kind, String::from_utf8_lossy(bytes).as_bytes()),
        }
    }

    fn find_parts(&self, kind: ValueKind, parts: &[ValueId]) -> Result<ValueId, Digest> {
        self.find(kind, parts, |id| self.tables.parts(id) == parts)
    }

    fn parts(&mut self, kind: ValueKind, parts: &[ValueId]) -> Scan<ValueId> {
        self.find_parts(kind, parts).or_else(|digest| {
            let id = self.tables.add_parts(kind, parts);
            self.add(digest, id)
        })
    }
}
