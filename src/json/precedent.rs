//! Most members of an object are spelled just as in the object before it. Comparing their text is
//! several times faster than reading them again.

use super::{Scan, Scanner, Token, ValueId};

/// Later members share one precedent, as the entries of a large map should.
const MAX_MEMBERS: usize = 256;
/// A longer text would mostly be copied in vain.
const MAX_TEXT: usize = 4 << 10;

/// A member's name, or `null` for any other value, and the value.
pub(super) type MemberIds = (ValueId, ValueId);

/// What was read last at one place in the input, such as the `before` of each entry.
#[derive(Default)]
pub(crate) struct Precedent {
    /// The member's source text and the next byte, which shows where a number ends.
    text: Vec<u8>,
    member: MemberIds,
    members: Vec<Self>,
    item: Option<Box<Self>>,
}

impl Precedent {
    /// Passes what comes next if it repeats the precedent, and otherwise leaves it to `read`.
    #[inline]
    pub(super) fn repeated_or<'r>(
        precedent: Option<&mut Self>,
        scanner: &mut Scanner<'r>,
        read: impl FnOnce(&mut Scanner<'r>, Option<&mut Self>) -> Scan<MemberIds>,
    ) -> Scan<MemberIds> {
        let Some(precedent) = precedent else { return read(scanner, None) };
        if !precedent.text.is_empty() && scanner.continues_with(&precedent.text) {
            scanner.advance(precedent.text.len() - 1);
        } else {
            let start = scanner.offset();
            precedent.text.clear();
            precedent.member = read(scanner, Some(precedent))?;
            let text = scanner.text_from(start).filter(|text| text.len() <= MAX_TEXT);
            precedent.text.extend_from_slice(text.unwrap_or_default());
        }
        Ok(precedent.member)
    }

    fn skip(&mut self, scanner: &mut Scanner<'_>) -> Scan<()> {
        let rest = |scanner: &mut Scanner<'_>, part: Option<&mut Self>| {
            part.map_or(Ok(()), |part| part.skip(scanner)).map(|()| MemberIds::default())
        };
        match scanner.token()? {
            Token::Array => {
                scanner.array()?;
                while scanner.has_item()? {
                    Self::repeated_or(Some(self.of_item()), scanner, rest)?;
                }
            }
            Token::Object => {
                scanner.object()?;
                let mut position = 0;
                while scanner.has_member()? {
                    Self::repeated_or(Some(self.of_member(position)), scanner, |scanner, part| {
                        scanner.name()?;
                        rest(scanner, part)
                    })?;
                    position += 1;
                }
            }
            _ => scanner.skip()?,
        }
        Ok(())
    }

    #[inline]
    pub(super) fn of_member(&mut self, position: usize) -> &mut Self {
        let position = position.min(MAX_MEMBERS);
        if position >= self.members.len() {
            self.members.resize_with(position + 1, Self::default);
        }
        &mut self.members[position]
    }

    pub(super) fn of_item(&mut self) -> &mut Self {
        self.item.get_or_insert_default()
    }
}

/// Skips values that are much alike, or have many parts that are.
#[derive(Default)]
pub(crate) struct Skipper(Precedent);

impl Skipper {
    /// Like [`Scanner::skip`].
    pub(crate) fn skip(&mut self, scanner: &mut Scanner<'_>) -> Scan<()> {
        self.0.skip(scanner)
    }
}
