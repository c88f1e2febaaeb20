//! A plan that no engine made, for an environment whose state cannot be read.

use serde_json::json;

use super::Plan;
use crate::address::Address;
use crate::error::Result;

impl Plan {
    /// From the address of each object before and after. It has no values.
    pub(crate) fn of_addresses<'a>(
        objects: impl Iterator<Item = (Option<&'a Address>, Option<&'a Address>)>,
    ) -> Result<Self> {
        let entry = |(before, after): (Option<&Address>, Option<&Address>)| {
            let action = match (before, after) {
                (Some(_), Some(_)) => "no-op",
                (Some(_), None) => "delete",
                (None, _) => "create",
            };
            let values = |side: Option<&Address>| side.map(|_| json!({}));
            let change =
                json!({ "actions": [action], "before": values(before), "after": values(after) });
            let mut entry = json!({ "address": after.or(before), "change": change });
            if after.is_some() && before.is_some() && before != after {
                entry["previous_address"] = json!(before);
            }
            entry
        };
        let changes: Vec<_> = objects.map(entry).collect();
        let plan = json!({ "format_version": "1.2", "resource_changes": changes, "configuration": { "root_module": {} } });
        Self::from_json(plan.to_string().into_bytes())
    }
}
