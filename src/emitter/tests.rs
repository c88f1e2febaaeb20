use foldhash::HashMap;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::moves::{Evidence, Reason};
use crate::testing::{config, seeded};

const BLOCK: &str = "moved {\n  from = t.a\n  to   = t.b\n}\n";

#[test]
fn appending_keeps_every_byte_and_the_line_endings() {
    let blocks = [Statement::in_root("t.a".parse().unwrap(), "t.b".parse().unwrap())];
    for (original, expected) in [
        ("# no line break", format!("# no line break\n\n{BLOCK}")),
        ("\u{feff}# é\r\n", format!("\u{feff}# é\r\n\r\n{}", BLOCK.replace('\n', "\r\n"))),
        ("# gap\n\n", format!("# gap\n\n{BLOCK}")),
    ] {
        assert_eq!(
            append(config(original).module.files.first(), &blocks).as_ref(),
            Some(&expected)
        );
        assert_eq!(append(config(&expected).module.files.first(), &blocks), None);
    }
}

#[test]
fn removing_keeps_comments_and_leaves_no_gaps() {
    let config = config(&format!("# first\n\n{BLOCK}\n{BLOCK}\n# second\nlocals {{}}\n\n{BLOCK}"));
    let file = &config.module.files[0];
    let spans: Vec<_> = file.body.blocks("moved").map(|block| block.span.clone()).collect();
    assert_eq!(remove(file, &spans).unwrap(), "# first\n\n# second\nlocals {}\n");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_script_never_moves_onto_an_object(targets in Just((0..8_u64).collect::<Vec<_>>()).prop_shuffle(), moving in 1..6_usize) {
        let address = |index: u64| format!("t.n[{index}]").parse::<Address>().unwrap();
        let instances: Vec<_> = (0..6).map(|index| json!({ "index_key": index })).collect();
        let resource = json!({ "mode": "managed", "type": "t", "name": "n", "instances": instances });
        let state = json!({ "version": 4, "serial": 1, "resources": [resource] });
        let state = State::from_json(state.to_string().into_bytes()).unwrap();
        let to_move = |(from, &to)| Move { from: address(from), at: address(from), to: address(to), evidence: Evidence(Reason::Pinned), guess: None, edits: Box::default() };
        let moves: Vec<Move> = (0..).zip(&targets).take(moving).filter(|(from, to)| from != *to).map(to_move).collect();

        let mut objects: HashMap<Address, Address> = (0..6).map(|index| (address(index), address(index))).collect();
        let (new_item, shifts) = (address(8), script::sequence(&moves, &state, &[&address(8)]));
        let destinations = script::destinations(&shifts);
        for shift in shifts {
            let object = objects.remove(&shift.from).unwrap();
            prop_assert!(objects.insert(shift.to, object).is_none());
        }
        prop_assert!(moves.iter().all(|pair| objects[&pair.to] == pair.from));
        prop_assert!(destinations.iter().all(|(from, to)| objects[to] == *from && *to != new_item));
    }
}
