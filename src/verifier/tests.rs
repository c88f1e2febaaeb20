use serde_json::{Value, json};

use super::*;
use crate::graph::{Doubts, Origins};
use crate::snapshot::{SnapshotDraft, StateStorage};
use crate::testing::{config, deleted, plan};

fn entry(address: &str, actions: &[&str], values: &Value) -> Value {
    json!({ "address": address, "change": { "actions": actions, "before": values, "after": values } })
}

fn kept(address: &str, id: &str) -> Value {
    entry(address, &["no-op"], &json!({ "id": id }))
}

fn moved(from: &str, to: &str, id: &str) -> Value {
    let mut entry = kept(to, id);
    entry["previous_address"] = json!(from);
    entry
}

fn state(serial: u64, objects: &[(&str, Value)]) -> State {
    let resource = |(name, values): &(&str, Value)| {
        let instance = json!({ "attributes": values });
        json!({ "mode": "managed", "type": "t", "name": name, "instances": [instance] })
    };
    let resources: Value = objects.iter().map(resource).collect();
    let json = json!({ "version": 4, "serial": serial, "resources": resources });
    State::from_json(json.to_string().into_bytes()).unwrap()
}

fn snapshot_of(state: &State, automatic: bool, copy: StateStorage) -> Snapshot {
    let (workspace, list) = ("default", String::new());
    let draft = SnapshotDraft { workspace, engine: None, automatic, list, state, copy, code: None };
    let (manifest, files) =
        draft.finish("s".into(), jiff::Timestamp::UNIX_EPOCH, &|_, _| false).unwrap();
    let (_, content) =
        files.into_iter().find(|(name, _)| *name == manifest.objects_file()).unwrap();
    Snapshot::open(manifest, content.into_bytes()).unwrap()
}

/// Each object's id is its name.
fn snapshot(names: &[&str], automatic: bool) -> Snapshot {
    let objects: Vec<_> = names.iter().map(|name| (*name, json!({ "id": name }))).collect();
    snapshot_of(&state(1, &objects), automatic, StateStorage::Clear)
}

fn blocks(moves: &[(&str, &str)]) -> MoveSet {
    let block = |(from, to): &(&str, &str)| format!("moved {{\nfrom = {from}\nto = {to}\n}}\n");
    MoveSet::of(&config(&moves.iter().map(block).collect::<String>()))
}

fn against(snapshot: &Snapshot, entries: &[Value], moves: &[(&str, &str)]) -> Verdict {
    let options = Options { blocks: Some(&blocks(moves)), ..Options::default() };
    let around = Surroundings { snapshot: Some(snapshot), ..Surroundings::default() };
    judge(&plan(entries, &[]), &options, around, &Policy::default())
}

fn allowing(address: &str) -> Policy {
    Policy { allow_destroy: vec![address.parse().unwrap()], ..Policy::default() }
}

fn codes(verdict: &Verdict) -> Vec<&'static str> {
    verdict.findings.iter().map(|finding| finding.code.as_str()).collect()
}

fn fates(verdict: &Verdict) -> Vec<Fate> {
    verdict.ledger.objects.iter().map(|object| object.fate).collect()
}

#[test]
fn an_object_fails_exactly_if_it_is_dropped_without_consent() {
    let id = json!({ "id": "x" });
    let entries = [
        kept("t.a", "a"),
        moved("t.b", "t.z", "b"),
        deleted("t.c", &id),
        entry("t.d", &["delete", "create"], &id),
        entry("t.e", &["forget"], &id),
    ];
    let plan = plan(&entries, &[]);
    for allowed in ["t.none", "t.c", "t.d", "t.e", "*"] {
        let verdict =
            judge(&plan, &Options::default(), Surroundings::default(), &allowing(allowed));
        let objects = verdict.ledger.objects.iter();
        let failing = objects.filter(|object| object.fate == Fate::Dropped && !object.allowed);
        let named = verdict.findings.iter().map(|finding| finding.address.as_ref().unwrap());
        assert!(failing.map(|object| &object.address).eq(named), "{allowed}");
        assert_eq!(
            fates(&verdict),
            [Fate::Unchanged, Fate::Moved, Fate::Dropped, Fate::Dropped, Fate::Dropped]
        );
    }
}

#[test]
fn a_parked_object_goes_by_its_address_in_the_snapshot() {
    let (snapshot, entries) =
        (snapshot(&["a"], false), [deleted("t.parked", &json!({ "id": "a" }))]);
    let help = against(&snapshot, &entries, &[]).findings[0].help.clone().unwrap();
    assert!(help.ends_with("--allow-destroy t.a"), "{help}");
    let around = Surroundings { snapshot: Some(&snapshot), ..Surroundings::default() };
    let verdict = judge(&plan(&entries, &[]), &Options::default(), around, &allowing("t.a"));
    assert_eq!(codes(&verdict), [""; 0]);
}

#[test]
fn an_object_that_another_root_takes_over_is_moved() {
    let (snapshot, values) = (snapshot(&["a"], false), json!({ "id": "a" }));
    let forgetting = [entry("t.a", &["forget"], &values)];
    for (here, there, fate, expected) in [
        (&forgetting[..], kept("t.b", "a"), Fate::Moved, &[][..]),
        (&forgetting, kept("t.b", "other"), Fate::Dropped, &["forgotten"]),
        (&[], kept("t.b", "a"), Fate::Moved, &[]),
        (&[], deleted("t.b", &values), Fate::Dropped, &["other-root"]),
    ] {
        let other_roots = &[OtherRoot { dir: "other", plan: &plan(&[there], &[]) }];
        let around =
            Surroundings { snapshot: Some(&snapshot), other_roots, ..Surroundings::default() };
        let verdict = judge(&plan(here, &[]), &Options::default(), around, &Policy::default());
        assert_eq!((fates(&verdict), &codes(&verdict)[..]), (vec![fate], expected));
    }
}

#[test]
fn only_an_automatic_snapshot_excuses_a_replacement() {
    let replaced = [kept("t.a", "new")];
    assert_eq!(codes(&against(&snapshot(&["a"], false), &replaced, &[])), ["lost"]);
    let excused = against(&snapshot(&["a"], true), &replaced, &[]);
    assert!(excused.findings.is_empty() && excused.notes.len() == 1);
    assert_eq!(codes(&against(&snapshot(&["a"], true), &[kept("t.b", "new")], &[])), ["lost"]);
}

#[test]
fn a_new_object_at_a_blocks_target_is_a_loss_unless_the_move_was_seen_applied() {
    let (mut snapshot, moves) = (snapshot(&["a", "b"], true), [("t.a", "t.x"), ("t.b", "t.y")]);
    let (both_new, one_new) =
        ([kept("t.x", "1"), kept("t.y", "2")], [kept("t.x", "1"), kept("t.y", "b")]);
    assert_eq!(codes(&against(&snapshot, &both_new, &moves)), ["lost", "lost"]);
    assert_eq!(codes(&against(&snapshot, &one_new, &moves)), ["lost"]);
    snapshot.read_applied_moves(br#"[["t.a", "t.x"], ["t.b", "t.y"]]"#).unwrap();
    assert_eq!(codes(&against(&snapshot, &both_new, &[])), [""; 0]);
}

#[test]
fn an_object_known_only_by_a_secret_passes_only_while_the_state_is_the_same() {
    let objects = [("a", json!({ "pin": "1234" }))];
    let snapshot = snapshot_of(&state(1, &objects), false, StateStorage::Encrypted(None));
    let plan = plan(&[entry("t.a", &["no-op"], &objects[0].1)], &[]);
    for (serial, fate) in [(1, Fate::Unchanged), (2, Fate::Unknown)] {
        let state = Some(&state(serial, &objects));
        let around = Surroundings { snapshot: Some(&snapshot), state, ..Surroundings::default() };
        let verdict = judge(&plan, &Options::default(), around, &Policy::default());
        assert_eq!((fates(&verdict), verdict.findings.is_empty()), (vec![fate], serial == 1));
    }
}

#[test]
fn missing_old_code_fails_the_moves_that_nothing_else_checks() {
    let doubts = Doubts { gap: Some("this clone is shallow".into()), ..Doubts::default() };
    let origins = Origins { doubts, ..Origins::default() };
    let codes_for = |targets: [&str; 2], is_named: bool, origins| {
        let entries = [0, 1].map(|at| {
            let mut entry = moved(&format!("t.n[{at}]"), targets[at], &format!("id-{at}"));
            for side in ["before", "after"].into_iter().filter(|_| is_named) {
                entry["change"][side]["name"] = json!(["web", "api"][at]);
            }
            entry
        });
        let options = Options { origins, ..Options::default() };
        codes(&judge(&plan(&entries, &[]), &options, Surroundings::default(), &Policy::default()))
    };
    let keys = [r#"t.n["web"]"#, r#"t.n["api"]"#];
    assert_eq!(codes_for(keys, false, Some(&origins)), ["unchecked-move"; 2]);
    assert_eq!(codes_for(keys, false, None), [""; 0]);
    assert_eq!(codes_for(keys, true, Some(&origins)), [""; 0]);
    assert_eq!(codes_for(["t.m[0]", "t.m[1]"], false, Some(&origins)), [""; 0]);
}

#[test]
fn an_empty_state_fails_unless_the_root_is_new() {
    let codes_for = |if_empty| {
        let around = Surroundings { if_empty, ..Surroundings::default() };
        codes(&judge(&plan(&[], &[]), &Options::default(), around, &Policy::default()))
    };
    assert_eq!(
        (codes_for(IfEmpty::default()), codes_for(IfEmpty::Pass)),
        (vec!["no-state"], vec![])
    );
}
