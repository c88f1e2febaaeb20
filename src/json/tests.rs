use std::io::Read;

use proptest::prelude::*;
use serde_json::Value;

use super::*;
use crate::testing::seeded;

fn to_value(node: Node<'_>) -> Value {
    match node.shape() {
        Shape::Null => Value::Null,
        Shape::Literal(text) => serde_json::from_str(text).unwrap(),
        Shape::Text(text) => text.into(),
        Shape::Array => node.items().map(to_value).collect(),
        Shape::Object => node.members().map(|(name, value)| (name, to_value(value))).collect(),
    }
}

fn parse(text: &str) -> Json {
    Json::embedded_in(text).unwrap()
}

fn values() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-800..800_i32).prop_map(|eighths| Value::from(f64::from(eighths) / 8.0)),
        r#"(.|["\\\n\x01]){0,20}"#.prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 40, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((".{0,3}", inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn equal_values_have_one_id_however_they_are_written() {
    let json = parse(r#"[{"a": [1, "é"], "b": null}, {"b": 2, "b" : null, "a": [1, "\u00e9"]}]"#);
    assert_eq!(json.node().item(0).unwrap().id(), json.node().item(1).unwrap().id());
}

#[test]
fn values_of_different_kinds_differ() {
    let json = parse(r#"[1, "1", true, "true", null, "", [], {}, ["a"], {"a": null}, false]"#);
    let ids: foldhash::HashSet<_> = json.node().items().map(Node::id).collect();
    assert_eq!(ids.len(), 11);
}

#[test]
fn numbers_keep_every_digit() {
    let json = parse("[1e999, -12345678901234567890123.5]");
    let numbers: Vec<_> = json.node().items().filter_map(Node::scalar).collect();
    assert_eq!(numbers, ["1e999", "-12345678901234567890123.5"]);
}

#[test]
fn surrogates_are_paired_or_replaced() {
    let json = parse(r#"["\ud83d\ude00\ud83d\u0041\ude00"]"#);
    assert_eq!(json.node().item(0).unwrap().scalar(), Some("😀\u{fffd}A\u{fffd}"));
}

#[test]
fn only_a_real_true_is_a_mark() {
    assert!(parse(r#"{"a": [false, {"b": true}]}"#).node().marks_anything());
    assert!(!parse(r#"{"true": ["true", false]}"#).node().marks_anything());
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_value_reads_the_same_wherever_the_window_ends(value in values(), end in 0..60_u64) {
        let text = format!("{value:#}");
        let mut source = std::io::repeat(b' ').take((64 << 10) - end).chain(text.as_bytes());
        let mut interner = Interner::default();
        let id = interner.read(&mut Scanner::new(&mut source)).unwrap();
        prop_assert_eq!(to_value(interner.finish().node(id)), value);
    }

    #[test]
    fn a_precedent_changes_no_result(
        value in values(),
        position: prop::sample::Index,
        byte in prop::sample::select(&b" \"\\,:[]{}07-.e"[..]),
    ) {
        let original = format!("[{value}] ");
        let mut edited = original.clone().into_bytes();
        *position.get_mut(&mut edited) = byte;
        let (mut interner, mut precedent) = (Interner::default(), Precedent::default());
        let mut skipper = Skipper::default();
        for text in [&*original, &String::from_utf8_lossy(&edited), &original, &original] {
            let (mut plain, mut helped) = (Scanner::of_text(text), Scanner::of_text(text));
            let expected = interner.read(&mut plain).ok();
            prop_assert_eq!(interner.read_like(&mut precedent, &mut helped).ok(), expected);
            prop_assert_eq!(helped.offset(), plain.offset());
            prop_assert_eq!(skipper.skip(&mut Scanner::of_text(text)).is_ok(), expected.is_some());
        }
    }

    #[test]
    fn a_copy_is_the_same_as_its_original_and_no_other(a in values(), b in values()) {
        let json = parse(&format!("[{a}, {b}]"));
        let mut interner = Interner::default();
        let id = interner.copy(json.node().item(0).unwrap()).unwrap();
        let copy = interner.finish().keep(id);
        prop_assert!(copy.node().same_as(json.node().item(0).unwrap()));
        prop_assert_eq!(copy.node().same_as(json.node().item(1).unwrap()), a == b);
    }

    #[test]
    fn damage_is_refused_exactly_where_serde_refuses_it(
        value in values(),
        position: prop::sample::Index,
        byte in prop::sample::select(&b" \n\"\\,:[]{}0-.eutn"[..]),
    ) {
        let mut bytes = format!("[{value}]").into_bytes();
        *position.get_mut(&mut bytes) = byte;
        let text = String::from_utf8_lossy(&bytes);
        let mut scanner = Scanner::of_text(&text);
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        prop_assert_eq!(scanner.skip().is_ok() && scanner.is_at_end(), is_json);
    }
}
