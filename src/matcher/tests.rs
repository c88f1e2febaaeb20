use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::testing::{created, deleted, plan, seeded};

type Moves = BTreeMap<String, String>;

fn moves(plan: &Plan, ignore: &[IgnoreRule]) -> Moves {
    let pairing =
        pair(plan, &Options { ignore, ..Options::default() }, &ProofFeedback::default()).unwrap();
    pairing.moves.iter().map(|pair| (pair.from.to_string(), pair.to.to_string())).collect()
}

/// Whether two old objects each find their partner, across the order of the keys.
fn pairs_crosswise(old: &[Value; 2], new: &[Value; 2], ignore: &[IgnoreRule]) -> bool {
    let changes = [
        deleted("t.n[0]", &old[0]),
        deleted("t.n[1]", &old[1]),
        created("t.n[\"y\"]", &new[0], &[]),
        created("t.n[\"x\"]", &new[1], &[]),
    ];
    let found = moves(&plan(&changes, &[]), ignore);
    assert!(found.values().is_sorted_by(|a, b| a > b), "wrong pair: {found:?}");
    found.len() == 2
}

fn both(make: impl Fn(&str) -> Value) -> [Value; 2] {
    ["one", "two"].map(make)
}

#[test]
fn values_survive_what_providers_do_to_them() {
    type Spelling = fn(&str) -> Value;
    let forms: [(Spelling, Spelling); 9] = [
        (
            |v| json!({ "a": v, "b": "", "c": false, "d": {}, "e": 0 }),
            |v| json!({ "a": v, "b": null }),
        ),
        (
            |v| json!({ "a": v, "block": [{ "kind": "AES256" }] }),
            |v| json!({ "a": v, "block": [] }),
        ),
        (
            |v| json!({ "a": format!(r#"{{"x":["{v}"],"y":1}}"#) }),
            |v| json!({ "a": format!("{{\n \"y\": 1, \"x\": \"{v}\" }}") }),
        ),
        (|v| json!({ "a": ["shared", v] }), |v| json!({ "a": [v, "shared"] })),
        (
            |v| json!({ "a": format!("{v}.example") }),
            |v| json!({ "a": format!("{}.Example.", v.to_uppercase()) }),
        ),
        (|v| json!({ "a": format!("b/{v}") }), |v| json!({ "a": v })),
        (
            |v| json!({ "a": format!("https://cloud.example/projects/p/networks/{v}") }),
            |v| json!({ "a": v }),
        ),
        (|v| json!({ "a": v }), |v| json!({ "a": format!("projects/p/networks/{v}") })),
        (|v| json!({ "a": v, "port": "80" }), |v| json!({ "a": v, "port": 80 })),
    ];
    for (stored, planned) in forms {
        assert!(pairs_crosswise(&both(stored), &both(planned), &[]), "{}", stored("v"));
    }
}

#[test]
fn what_looks_alike_only_loosely_is_still_told_apart() {
    let huge = |digit| {
        serde_json::from_str::<Value>(&format!(r#"{{"a":"[1234567890123456789012{digit}]"}}"#))
            .unwrap()
    };
    for values in [
        [json!({ "a": "b" }), json!({ "a": "B" })],
        [json!({ "a": [1, 2] }), json!({ "a": [2, 1] })],
        [huge(3), huge(4)],
    ] {
        assert!(pairs_crosswise(&values, &values, &[]), "{}", values[0]);
    }
}

#[test]
fn a_singular_value_outweighs_a_tag_but_not_an_identity() {
    let subnet = |v: &str, extra: Value| json!({ "cidr": format!("10.0.{}.0/24", v.as_bytes()[0]), "id": format!("vpc/{v}-a"), "more": extra });
    let tagged = |suffix: &'static str| {
        both(move |v| subnet(v, json!({ "tags": { "Team": format!("{v}{suffix}") } })))
    };
    assert!(pairs_crosswise(&tagged("1"), &tagged("2"), &[]));
    let named = |suffix: &'static str| both(move |v| subnet(v, json!(format!("{v}{suffix}"))));
    assert!(!pairs_crosswise(&named("-a"), &named("-b"), &[]));
}

#[test]
fn ignore_rules_take_tfautomvs_syntax_and_wildcards() {
    let (old, new) =
        (both(|v| json!({ "name": format!("old {v}") })), both(|v| json!({ "name": v })));
    let spaced = both(|v| json!({ "name": format!("o ld{v}") }));
    let nested = |[one, two]: [u16; 2]| {
        both(move |v| json!({ "a": v, "rule": [{ "port": if v == "one" { one } else { two } }] }))
    };
    for (rule, old, new) in [
        ("prefix:t:name:old ", &old, &new),
        ("whitespace:*:n*", &old, &spaced),
        ("everything:t:rule.0.port", &nested([80, 443]), &nested([443, 80])),
        ("everything:t:rule.*.port", &nested([80, 443]), &nested([443, 80])),
    ] {
        assert!(!pairs_crosswise(old, new, &[]), "{rule}");
        assert!(pairs_crosswise(old, new, &[rule.parse().unwrap()]), "{rule}");
    }
    assert!("prefix:t:name".parse::<IgnoreRule>().is_err());
}

#[test]
fn a_deposed_twin_is_no_evidence_and_needs_no_move_of_its_own() {
    let values = json!({ "name": "a" });
    let mut deposed = deleted("t.n[0]", &values);
    deposed["deposed"] = json!("0a1b");
    let plan =
        plan(&[deleted("t.n[0]", &values), deposed, created("t.n[\"a\"]", &values, &[])], &[]);
    assert_eq!(moves(&plan, &[]), Moves::from([("t.n[0]".into(), "t.n[\"a\"]".into())]));
}

/// A resource of a random configuration. The first is named, so that every item has a name.
#[derive(Debug, Clone)]
struct Resource {
    is_named: bool,
    is_renamed: bool,
    /// An earlier resource that it refers to.
    target: Option<prop::sample::Index>,
    /// In the old code, `[i]` was about the item at `i + rotation`.
    rotation: usize,
    type_number: usize,
}

fn resource() -> impl Strategy<Value = Resource> {
    let parts = (
        prop::bool::weighted(0.3),
        any::<bool>(),
        prop::option::weighted(0.7, any::<prop::sample::Index>()),
        0..3_usize,
        0..3_usize,
    );
    parts.prop_map(|(is_named, is_renamed, target, rotation, type_number)| Resource {
        is_named,
        is_renamed,
        target,
        rotation,
        type_number,
    })
}

/// The plan's entries, its configuration and the true moves.
fn refactor(
    resources: &[Resource],
    old_items: &[usize],
    new_items: &[usize],
) -> (Vec<Value>, Vec<Value>, Moves) {
    let (mut changes, mut blocks, mut truth) = (Vec::new(), Vec::new(), Moves::new());
    let name = |at: usize, is_new: bool| {
        format!(
            "type{}.{}{at}",
            resources[at].type_number,
            if is_new && resources[at].is_renamed { "new" } else { "old" }
        )
    };
    for (at, resource) in resources.iter().enumerate() {
        let target = resource.target.filter(|_| at > 0).map(|target| target.index(at));
        let known = |item: usize| json!({ "role": format!("role{at}"), "name": (at == 0 || resource.is_named).then(|| format!("r{at}-key{item}")) });
        for index in 0..old_items.len() {
            let item =
                old_items[(index + target.map_or(0, |_| resource.rotation)) % old_items.len()];
            let mut before = known(item);
            before["id"] = json!(format!("id-{at}-{item}-x"));
            before["link"] = json!(target.map(|target| format!("path/id-{target}-{item}-x")));
            let address = format!("{}[{index}]", name(at, false));
            changes.push(deleted(&address, &before));
            truth.extend(
                new_items
                    .contains(&item)
                    .then(|| (address, format!("{}[\"key{item}\"]", name(at, true)))),
            );
        }
        for &item in new_items {
            changes.push(created(
                &format!("{}[\"key{item}\"]", name(at, true)),
                &known(item),
                target.map(|_| "link").as_slice(),
            ));
        }
        let link = target
            .map(|target| json!({ "link": { "references": [name(target, true), "each.key"] } }));
        blocks.push(json!({ "address": name(at, true), "for_each_expression": { "references": ["var.items"] }, "expressions": link }));
    }
    (changes, blocks, truth)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn random_refactors_get_no_wrong_known_pair_in_any_order(
        resources in prop::collection::vec(resource(), 1..7),
        items in Just((0..9_usize).collect::<Vec<_>>()).prop_shuffle(),
        (size, removed, added) in (2..7_usize, 0..3_usize, 0..3_usize),
        order in prop::collection::vec(any::<u32>(), 100),
    ) {
        let (changes, blocks, truth) = refactor(&resources, &items[..size], &items[removed..size + added]);
        let found = moves(&plan(&changes, &blocks), &[]);
        let pairing = pair(&plan(&changes, &blocks), &Options::default(), &ProofFeedback::default()).unwrap();
        for Move { from, to, .. } in pairing.moves.iter().filter(|pair| !pair.is_guess()) {
            prop_assert_eq!(truth.get(&from.to_string()), Some(&to.to_string()), "{}", from);
        }
        prop_assert_eq!(found.values().collect::<HashSet<_>>().len(), found.len());
        if removed == 0 && added == 0 && resources.iter().all(|resource| resource.rotation == 0) {
            prop_assert_eq!(&found, &truth);
        }

        let mut shuffled: Vec<_> = order.iter().zip(changes).collect();
        shuffled.sort_by_key(|(rank, _)| **rank);
        let shuffled: Vec<_> = shuffled.into_iter().map(|(_, change)| change).collect();
        prop_assert_eq!(moves(&plan(&shuffled, &blocks), &[]), found);
    }
}
