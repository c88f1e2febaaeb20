use serde_json::{Value, json};

use super::template::Template;
use super::*;
use crate::json::Json;
use crate::matcher::{self, Options, ProofFeedback, Proving};
use crate::plan::Plan;
use crate::testing::{created, deleted, plan};

fn filled(template: &str, object: &Value) -> Result<String, String> {
    let object = Json::embedded_in(&object.to_string()).unwrap();
    template.parse::<Template>().unwrap().fill(object.node()).map_err(str::to_owned)
}

#[test]
fn a_template_reads_attributes_at_any_depth() {
    let object = json!({"role": "r", "port": 80, "metadata": [{"name": "n"}], "tags": {"a": "b"}});
    assert_eq!(filled("{role} {port}", &object).unwrap(), "r 80");
    assert_eq!(filled("{metadata.name}/{metadata[0].name}", &object).unwrap(), "n/n");
    assert_eq!(filled(r#"{{{tags["a"]}}}"#, &object).unwrap(), "{b}");
    assert_eq!(filled("{role}/{member}", &object).unwrap_err(), "member");
    for faulty in ["", "{", "a}", "{}", "{a{b}"] {
        assert!(faulty.parse::<Template>().is_err(), "{faulty}");
    }
}

/// A plan that deletes `object` at `old.a`, and the move of it to `new.a`.
fn change_of_type(mut object: Value) -> (Plan, Move) {
    object["change"]["actions"] = json!(["delete"]);
    let view = plan(&[object, created("new.a", &json!({}), &[])], &[]);
    let pins = vec!["old.a=new.a".parse().unwrap()];
    let options = Options { pins, proving: Proving::Yes, ..Options::default() };
    let pair = matcher::pair(&view, &options, &ProofFeedback::default()).unwrap().moves.remove(0);
    (view, pair)
}

/// Every id that is offered while each plan fails with `error`, and the refusal that ends it.
fn ids_tried(object: Value, error: &str) -> (Vec<ImportId>, ImportRefusal) {
    let (view, pair) = change_of_type(object);
    let (mut search, mut ids) = (IdSearch::default(), Vec::new());
    loop {
        match search.offer(&pair, &view) {
            Ok(import) => {
                ids.push(import.id.clone());
                assert!(!search.review(&[import], &view, None, &[error.to_owned()]));
            }
            Err(refusal) => return (ids, refusal),
        }
    }
}

fn text(id: &str) -> ImportId {
    ImportId::Text(id.into())
}

#[test]
fn the_identity_comes_first_and_then_what_the_provider_asks_for() {
    let mut object = deleted("old.a", &json!({"id": "i", "zone": "z", "user_name": "u"}));
    object["change"]["before_identity"] = json!({"zone": "z", "account": null});
    let (ids, refusal) = ids_tried(object, "expected ZONE|USER");
    let identity = ImportId::Identity(vec![("zone".into(), r#""z""#.into())]);
    assert_eq!(ids, [identity, text("i"), text("z|u")]);
    assert!(refusal.wants_template());
}

#[test]
fn neither_a_placeholder_nor_a_secret_is_offered() {
    let mut object = deleted("old.a", &json!({"id": "none", "result": "hunter22"}));
    object["change"]["before_sensitive"] = json!({"result": true});
    assert_eq!(ids_tried(object.clone(), ""), (Vec::new(), ImportRefusal::NoId));
    object["change"]["before"]["id"] = json!("user:hunter22");
    assert_eq!(ids_tried(object, ""), (Vec::new(), ImportRefusal::Secret));
}

#[test]
fn a_type_without_import_costs_one_plan() {
    let object = deleted("old.a", &json!({"id": "i", "name": "n"}));
    let tried = ids_tried(object, "resource new doesn't support import");
    assert_eq!(tried, (vec![text("i")], ImportRefusal::Unsupported));
}

#[test]
fn only_the_same_object_unreplaced_is_proof() {
    let object = json!({"id": "i", "arn": "arn:i", "size": 3});
    let after = |read: &Value, actions: Value| {
        let (view, pair) = change_of_type(deleted("old.a", &object));
        let change = json!({"actions": actions, "before": read, "importing": {"id": "i"}});
        let proof = plan(&[json!({"address": "new.a", "change": change})], &[]);
        let mut search = IdSearch::default();
        let import = search.offer(&pair, &view).unwrap();
        let is_proved = search.review(&[import], &view, Some(&proof), &[]);
        (is_proved, search.offer(&pair, &view).map(|import| import.id))
    };
    assert_eq!(after(&object, json!(["update"])), (true, Ok(text("i"))));
    let namesake = json!({"id": "i", "arn": "arn:j", "size": 3});
    assert_eq!(after(&namesake, json!(["no-op"])), (false, Ok(text("arn:i"))));
    let replaced = Err(ImportRefusal::Replaced(Vec::new()));
    assert_eq!(after(&object, json!(["delete", "create"])), (false, replaced));
}
