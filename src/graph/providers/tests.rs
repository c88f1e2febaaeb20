use super::*;
use crate::semantic::eval::Evaluator;
use crate::testing::config;

/// One object for each alias in `used`. `declared` gives aliases and their regions.
fn side(declared: &[(&str, &str)], used: &[&str]) -> ProviderUsage {
    let block = |(alias, region): &(&str, &str)| {
        let setting =
            if region.is_empty() { String::new() } else { format!("region = \"{region}\"") };
        format!("provider \"t\" {{\nalias = \"{alias}\"\n{setting}\n}}\n")
    };
    let config = config(&declared.iter().map(block).collect::<String>());
    let mut side = ProviderUsage::new(Configuration::all(&config, &Evaluator::new(&config)));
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
enum Standing {
    Same,
    Presumed,
    Other,
}

/// How the object of the old alias `a` stands to that of a new alias.
fn outcome(old: &ProviderUsage, new: &ProviderUsage, alias: &str) -> Standing {
    let providers = Providers::new(old, new);
    match providers.applied(&object("a")).zip(providers.planned(&object(alias))) {
        Some((old, new)) if old != new => Standing::Other,
        _ if providers.doubt(&object("a"), &object(alias)).is_some() => Standing::Presumed,
        _ => Standing::Same,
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
        assert_eq!(outcome(&old, &new, same), Standing::Same);
        assert_eq!(outcome(&old, &new, other), Standing::Other);
    }
    for alias in ["a", "x"] {
        assert_eq!(outcome(&old, &side(&[(alias, "north")], &[alias]), alias), Standing::Other);
    }
}

#[test]
fn aliases_with_no_settings_differ_unless_one_replaces_the_other() {
    let (both, renamed) = ([("a", ""), ("b", "")], side(&[("b", "")], &["b"]));
    assert_eq!(outcome(&side(&both, &["a"]), &side(&both, &["b"]), "b"), Standing::Other);
    assert_eq!(outcome(&side(&[], &["a"]), &side(&both, &["b"]), "b"), Standing::Other);
    assert_eq!(outcome(&side(&both, &["a"]), &renamed, "b"), Standing::Other);
    assert_eq!(outcome(&side(&both[..1], &["a"]), &renamed, "b"), Standing::Same);
}

#[test]
fn an_unrecorded_configuration_is_in_doubt_only_where_there_are_several() {
    let mut old = side(&[], &[]);
    old.add(&object("a"), None);
    for (declared, expected) in [
        (&[("b", "east")][..], Standing::Same),
        (&[("a", "east"), ("b", "east")], Standing::Same),
        (&[("a", "east"), ("b", "west")], Standing::Presumed),
        (&[("a", ""), ("b", "")], Standing::Presumed),
    ] {
        assert_eq!(outcome(&old, &side(declared, &["b"]), "b"), expected);
        assert_eq!(outcome(&old, &side(declared, &["a"]), "a"), Standing::Same);
    }
}

#[test]
fn with_no_old_code_a_renamed_alias_is_only_presumed() {
    let new = side(&[("x", "east"), ("y", "west")], &["x", "y"]);
    assert_eq!(outcome(&side(&[], &["a", "y"]), &new, "x"), Standing::Presumed);
    assert_eq!(outcome(&side(&[], &["a", "y"]), &new, "y"), Standing::Other);
    assert_eq!(outcome(&side(&[], &["a", "b"]), &new, "x"), Standing::Presumed);
    let kept = side(&[("a", "east"), ("x", "east")], &["x"]);
    assert_eq!(outcome(&side(&[], &["a"]), &kept, "x"), Standing::Same);
}

/// The same side, with the object of `alias` in a region of its own.
fn located(mut side: ProviderUsage, alias: &str, region: &str) -> ProviderUsage {
    let values = crate::json::Json::embedded_in(&format!(r#"{{"region":"{region}"}}"#)).unwrap();
    side.locate(&object(alias), values.node());
    side
}

#[test]
fn an_objects_own_region_goes_on_top_of_its_providers() {
    let both = [("a", "west"), ("b", "east")];
    let old = || located(side(&both, &["a"]), "a", "west");
    let new = |region| located(side(&both[1..], &["b"]), "b", region);
    assert_eq!(outcome(&old(), &new("west"), "b"), Standing::Same);
    for region in ["east", "north"] {
        assert_eq!(outcome(&old(), &new(region), "b"), Standing::Other);
    }
    let own = located(side(&[("a", "east")], &["a"]), "a", "west");
    assert_eq!(
        outcome(&own, &side(&[("a", "east"), ("x", "west")], &["a", "x"]), "x"),
        Standing::Same
    );
}

#[test]
fn an_own_region_does_not_reach_another_account() {
    let code = config("provider \"t\" {\nalias = \"a\"\nregion = \"west\"\naccount_id = \"2\"\n}");
    let configurations = Configuration::all(&code, &Evaluator::new(&code));
    let old = ProviderUsage { configurations, ..located(side(&[], &["a"]), "a", "west") };
    let new = || located(side(&[("b", "east")], &["b"]), "b", "west");
    assert_eq!(outcome(&old, &new(), "b"), Standing::Other);
    let unknown = located(side(&[], &["a", "b"]), "a", "west");
    assert_eq!(outcome(&unknown, &new(), "b"), Standing::Presumed);
}

#[test]
fn a_provider_with_a_new_source_keeps_its_places() {
    let both = [("a", "east"), ("b", "west")];
    let mut new = side(&both, &[]);
    new.configurations.iter_mut().for_each(|own| own.address.source = "fork/t".into());
    for alias in ["a", "b"] {
        new.add(&object(alias), Some(&ProviderAddress::new(<_>::default(), "fork/t", Some(alias))));
    }
    let old = side(&both, &["a", "b"]);
    assert_eq!(outcome(&old, &new, "a"), Standing::Same);
    assert_eq!(outcome(&old, &new, "b"), Standing::Other);
}
