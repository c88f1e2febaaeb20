use foldhash::HashSet;
use proptest::prelude::*;

use super::*;
use crate::state::{State, read_list};
use crate::testing::seeded;

const PLAN: &str = include_str!("../../testdata/example/plan.json");
const STATE: &str = include_str!("../../testdata/example/before.tfstate");

fn entries(bytes: Vec<u8>) -> Vec<(Address, Action)> {
    let plan = Plan::from_json(bytes).unwrap();
    plan.changes.iter().map(|change| (change.address.clone(), change.action)).collect()
}

#[test]
fn actions_of_newer_engines_are_never_harmless() {
    for (actions, expected) in [
        (r#"["create","forget"]"#, Action::ForgetAndCreate),
        (r#"["forget","create"]"#, Action::ForgetAndCreate),
        (r#"["create","delete"]"#, Action::Replace),
        (r#"["evaporate"]"#, Action::Unknown),
        (r#"["read"]"#, Action::Unknown),
        ("[]", Action::Unknown),
    ] {
        let entry = format!(r#"{{"address":"a.b","change":{{"actions":{actions}}}}}"#);
        let json = format!(r#"{{"format_version":"1.9","resource_changes":[{entry}]}}"#);
        assert_eq!(entries(json.into_bytes())[0].1, expected, "{actions}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn log_lines_and_encodings_change_nothing(
        before in r#"((\PC|\{|"){0,30}\r?\n){0,3}"#,
        after in r#"(\n(\PC|\{|"){0,30}){0,3}"#,
        is_utf16: bool,
    ) {
        let text = format!("\u{feff}{before}{PLAN}{after}");
        let bytes = if is_utf16 { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into_bytes() };
        prop_assert_eq!(entries(bytes), entries(PLAN.into()));
    }

    #[test]
    fn a_cut_off_file_is_never_read_as_whole(share in 0..1000_usize) {
        let cut = |text: &str| text.trim_end().as_bytes()[..text.trim_end().len() * share / 1000].to_vec();
        prop_assert!(Plan::from_json(cut(PLAN)).is_err());
        prop_assert!(State::from_json(cut(STATE)).is_err());
        prop_assert!(read_list(cut(STATE)).unwrap_or_default().is_empty());
    }

    #[test]
    fn a_damaged_plan_is_refused_or_paired_one_to_one(edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4)) {
        let mut bytes = PLAN.as_bytes().to_vec();
        for (position, byte) in edits {
            *position.get_mut(&mut bytes) = byte;
        }
        if let Ok(plan) = Plan::from_json(bytes) {
            let pairing = crate::pair(&plan);
            let targets: HashSet<_> = pairing.moves().iter().map(|pair| &pair.to).collect();
            prop_assert_eq!(targets.len(), pairing.moves().len());
            prop_assert!(!crate::verify(&plan).is_empty());
        }
    }
}
