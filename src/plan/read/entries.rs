//! The entries of `resource_changes`, and the `change` that outputs have too.

use super::PlanReader;
use crate::address::Address;
use crate::json::{Node, Precedent, Scan, ScanError, Scanner, ValueId};
use crate::plan::{Action, Change, Diff};

/// The parts of the last `change` of one resource type.
#[derive(Default)]
pub(super) struct Precedents {
    actions: Precedent,
    before: Precedent,
    after: Precedent,
    after_unknown: Precedent,
    before_sensitive: Precedent,
    after_sensitive: Precedent,
    replace_paths: Precedent,
    before_identity: Precedent,
    import: Precedent,
}

impl PlanReader {
    pub(super) fn entry(&mut self, scanner: &mut Scanner<'_>) -> Scan<Change> {
        let (mut address, mut previous, mut change, mut deposed) = (None, None, None, false);
        scanner.object()?;
        while let Some(field) = scanner.member()? {
            match field {
                b"address" => address = self.address(scanner)?,
                b"previous_address" => previous = self.address(scanner)?,
                b"deposed" => deposed = scanner.text()?.is_some_and(|key| !key.is_empty()),
                b"change" => change = Some(self.change(scanner, address.as_ref())?),
                _ => scanner.skip()?,
            }
        }
        let (address, (action, diff)) = address.zip(change).ok_or(ScanError::Unexpected)?;
        let reads_managed = action == Action::Read && address.is_managed();
        Ok(Change {
            previous: previous.filter(|previous| *previous != address),
            address,
            action: if reads_managed { Action::Unknown } else { action },
            deposed,
            tainted: false,
            importing: diff.import != ValueId::NULL,
            diff,
        })
    }

    pub(super) fn change(
        &mut self,
        scanner: &mut Scanner<'_>,
        address: Option<&Address>,
    ) -> Scan<(Action, Diff)> {
        let last = self.last_change.of(address);
        let mut actions = ValueId::NULL;
        let mut diff = Diff::in_document(self.values.document());
        scanner.object()?;
        while let Some(field) = scanner.member()? {
            let (slot, precedent) = match field {
                b"actions" => (&mut actions, &mut last.actions),
                b"before" => (&mut diff.before, &mut last.before),
                b"after" => (&mut diff.after, &mut last.after),
                b"after_unknown" => (&mut diff.after_unknown, &mut last.after_unknown),
                b"before_sensitive" => (&mut diff.before_sensitive, &mut last.before_sensitive),
                b"after_sensitive" => (&mut diff.after_sensitive, &mut last.after_sensitive),
                b"replace_paths" => (&mut diff.replace_paths, &mut last.replace_paths),
                b"before_identity" => (&mut diff.before_identity, &mut last.before_identity),
                b"importing" => (&mut diff.import, &mut last.import),
                _ => {
                    scanner.skip()?;
                    continue;
                }
            };
            *slot = self.values.read_like(precedent, scanner)?;
        }
        if actions == ValueId::NULL {
            return Err(ScanError::Unexpected);
        }
        Ok((action(self.values.node(actions)), diff))
    }
}

fn action(actions: Node<'_>) -> Action {
    let word = |position| actions.item(position).map(|word| word.scalar().unwrap_or_default());
    match [0, 1, 2].map(word) {
        [Some(only), None, _] => match only {
            "no-op" => Action::Keep,
            "create" => Action::Create,
            "update" => Action::Update,
            "delete" => Action::Delete,
            "forget" => Action::Forget,
            "read" | "open" => Action::Read,
            _ => Action::Unknown,
        },
        [Some("create"), Some(other), None] | [Some(other), Some("create"), None] => match other {
            "delete" => Action::Replace,
            "forget" => Action::ForgetAndCreate,
            _ => Action::Unknown,
        },
        _ => Action::Unknown,
    }
}
