use super::*;
use crate::semantic::eval::Evaluator;
use crate::testing::config;

/// One object for each alias in `used`. `declared` gives aliases and their regions.
fn side(declared: &[(&str, &str)], used: &[&str]) -> Side {
    let block = |(alias, region): &(&str, &str)| {
        let setting =
            if region.is_empty() { String::new() } else { format!("region = \"{region}\"") };
        format!("provider \"t\" {{\nalias = \"{alias}\"\n{setting}\n}}\n")
    };
    let config = config(&declared.iter().map(block).collect::<String>());
    let mut side = Side::new(Configuration::all(&config, &Evaluator::new(&config)));
    for alias in used {
        let provider = ProviderAddress::new(<_>::default(), "hashicorp/t", Some(alias));
        side.add(&object(alias), Some(&provider));
    }
    side
}

fn object(alias: &str) -> Address {
    format!("t.{alias}").parse().unwrap()
}

#[derive(Debug, PartialEq)]
enum Outcome {
    Same,
    Presumed,
    Other,
}

/// How the object of the old alias `a` stands to that of a new alias.
fn outcome(old: &Side, new: &Side, alias: &str) -> Outcome {
    let providers = Providers::new(old, new);
    match providers.applied(&object("a")).zip(providers.planned(&object(alias))) {
        Some((old, new)) if old != new => Outcome::Other,
        _ if providers.doubt(&object("a"), &object(alias)).is_some() => Outcome::Presumed,
        _ => Outcome::Same,
    }
}

#[test]
fn settings_decide_whatever_the_aliases_are_called() {
    let old = side(&[("a", "east"), ("b", "west")], &["a", "b"]);
    for (new, same, other) in [
        ([("a", "east"), ("b", "west")], "a", "b"),
        ([("x", "west"), ("y", "east")], "y", "x"),
        ([("a", "west"), ("b", "east")], "b", "a"),
    ] {
        let new = side(&new, &[same, other]);
        assert_eq!(outcome(&old, &new, same), Outcome::Same);
        assert_eq!(outcome(&old, &new, other), Outcome::Other);
    }
    for alias in ["a", "x"] {
        assert_eq!(outcome(&old, &side(&[(alias, "north")], &[alias]), alias), Outcome::Other);
    }
}

#[test]
fn aliases_with_no_settings_differ_unless_one_replaces_the_other() {
    let (both, renamed) = ([("a", ""), ("b", "")], side(&[("b", "")], &["b"]));
    assert_eq!(outcome(&side(&both, &["a"]), &side(&both, &["b"]), "b"), Outcome::Other);
    assert_eq!(outcome(&side(&[], &["a"]), &side(&both, &["b"]), "b"), Outcome::Other);
    assert_eq!(outcome(&side(&both, &["a"]), &renamed, "b"), Outcome::Other);
    assert_eq!(outcome(&side(&both[..1], &["a"]), &renamed, "b"), Outcome::Same);
}

#[test]
fn an_unrecorded_configuration_is_in_doubt_only_where_there_are_several() {
    let mut old = side(&[], &[]);
    old.add(&object("a"), None);
    for (declared, expected) in [
        (&[("b", "east")][..], Outcome::Same),
        (&[("a", "east"), ("b", "east")], Outcome::Same),
        (&[("a", "east"), ("b", "west")], Outcome::Presumed),
        (&[("a", ""), ("b", "")], Outcome::Presumed),
    ] {
        assert_eq!(outcome(&old, &side(declared, &["b"]), "b"), expected);
        assert_eq!(outcome(&old, &side(declared, &["a"]), "a"), Outcome::Same);
    }
}

#[test]
fn with_no_old_code_a_renamed_alias_is_only_presumed() {
    let new = side(&[("x", "east"), ("y", "west")], &["x", "y"]);
    assert_eq!(outcome(&side(&[], &["a", "y"]), &new, "x"), Outcome::Presumed);
    assert_eq!(outcome(&side(&[], &["a", "y"]), &new, "y"), Outcome::Other);
    assert_eq!(outcome(&side(&[], &["a", "b"]), &new, "x"), Outcome::Presumed);
    let kept = side(&[("a", "east"), ("x", "east")], &["x"]);
    assert_eq!(outcome(&side(&[], &["a"]), &kept, "x"), Outcome::Same);
}
