use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

fn keyed(raw: &str) -> Address {
    let name = Name::new(Kind::Managed, "t", "n");
    Address::new(&[], Step { name, key: Some(Key::name(raw)) })
}

#[test]
fn keys_are_spelled_as_the_engine_spells_them() {
    for (raw, spelled) in [
        (r#"say "hi" \"#, r#"say \"hi\" \\"#),
        ("a\n\r\tb", r"a\n\r\tb"),
        ("${x} %{y} $${z}", "$${x} %%{y} $$${z}"),
        ("$ $$ % %%", "$ $$ % %%"),
        ("\u{1}\0\u{7f}\u{8}", r"\u0001\u0000\u007f\u0008"),
        ("\u{a0}\u{2028}\u{feff}\u{200d}", r"\u00a0\u2028\ufeff\u200d"),
        ("\u{e0001}", r"\U000e0001"),
        ("é 日本 😀", "é 日本 😀"),
        ("a]b./#* ", "a]b./#* "),
        ("", ""),
    ] {
        let text = format!("t.n[\"{spelled}\"]");
        assert_eq!(keyed(raw).to_string(), text);
        assert_eq!(text.parse::<Address>().unwrap(), keyed(raw));
    }
}

#[test]
fn other_spellings_are_the_same_address() {
    for (other, usual) in [
        ("a.b.0", "a.b[0]"),
        ("a.b[01]", "a.b[1]"),
        ("resource.a.b", "a.b"),
        ("module.m.1.a.b", "module.m[1].a.b"),
        ("a.b[\"e\u{301}\"]", "a.b[\"é\"]"),
        (r#"a.b["\U0001f600\x01\b"]"#, r#"a.b["😀\u0001\u0008"]"#),
    ] {
        assert_eq!(other.parse::<Address>().unwrap().to_string(), usual);
    }
}

#[test]
fn what_the_engine_rejects_is_rejected() {
    for text in
        ["", "a", "a.b[-1]", "a.b[1.5]", "a.b[*]", "a.b[x]", "a.b[\"x]", "a.b.c", "module.m"]
    {
        assert!(text.parse::<Address>().is_err(), "{text}");
    }
}

#[test]
fn addresses_sort_naturally_and_keep_key_types_apart() {
    let sorted = ["a.b", "a.b[2]", "a.b[10]", "a.b[\"2\"]", "a.b[\"n2\"]", "a.b[\"n10\"]"];
    let addresses = sorted.map(|text| text.parse::<Address>().unwrap());
    assert!(addresses.is_sorted_by(|a, b| a < b));
}

#[test]
fn an_existing_address_with_a_star_selects_only_itself() {
    let (star, other) = (keyed("*.example"), keyed("www.example"));
    let pattern: Pattern = star.to_string().parse().unwrap();
    assert!(!pattern.resolve(|known| *known == star).matches(&other));
    assert!(pattern.resolve(|_| false).matches(&other));
    assert!("t.n[*]".parse::<Pattern>().unwrap().matches(&other));
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn every_key_round_trips(raw in r#"([$%{}"\\\]\n]|\PC|\p{Cc}|\p{Cf}){0,12}"#) {
        let address = keyed(&raw);
        prop_assert_eq!(address.to_string().parse::<Address>().unwrap(), address);
    }

    #[test]
    fn whatever_parses_prints_as_itself(text in r#"(module|data|a|é|[.\["\]\\0$u{]){0,14}"#) {
        if let Ok(address) = text.parse::<Address>() {
            prop_assert_eq!(address.to_string().parse::<Address>().unwrap(), address);
        }
    }

    #[test]
    fn key_order_is_total(names in prop::collection::vec("[ab!0-2]{0,4}", 3..12)) {
        let mut keys: Vec<Key> = names.iter().map(|name| Key::name(name)).collect();
        keys.sort();
        for (position, key) in keys.iter().enumerate() {
            prop_assert!(keys[position..].iter().all(|later| key <= later));
        }
    }
}
