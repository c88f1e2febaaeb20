use serde_json::{Value, json};

use super::*;
use crate::diagnostic::Code;
use crate::graph::old_code::{Applied, OldArguments, OldCode};
use crate::importer::{AdoptionSearch, ImportId, Sought};
use crate::matcher::Options;
use crate::semantic::eval::Evaluator;
use crate::testing::{config, created, deleted, plan};
use crate::verifier::{Policy, Surroundings, judge};

/// From moto. Inline settings, rules, routes and policies have become resources, an attachment has
/// been split, and two memberships have been merged.
fn recorded() -> Plan {
    let json = include_bytes!("../../../testdata/upgrades/inline-and-attachments.plan.json");
    Plan::from_json(json.to_vec()).unwrap()
}

fn entry<'p>(plan: &'p Plan, address: &str) -> &'p Change {
    plan.live().find(|change| change.address.to_string() == address).unwrap()
}

fn kept(address: &str, values: &Value) -> Value {
    let change = json!({"actions": ["no-op"], "before": values, "after": values});
    json!({"address": address, "change": change})
}

fn imported(address: &str, values: &Value) -> Value {
    let mut entry = kept(address, values);
    entry["change"]["importing"] = json!({"id": "any"});
    entry
}

fn forgotten(address: &str, values: &Value) -> Value {
    json!({"address": address, "change": {"actions": ["forget"], "before": values}})
}

fn found(plan: &Plan, files: Option<&Config>, old: &OldArguments) -> Vec<String> {
    let line = |part: &Part<'_>| format!("{} {}", part.new.address, part.attribute);
    parts(plan, files, old).iter().map(line).collect()
}

fn codes(changes: &[Value]) -> Vec<Code> {
    let (plan, policy) = (plan(changes, &[]), Policy::default());
    let verdict = judge(&plan, &Options::default(), Surroundings::default(), &policy);
    verdict.findings.iter().map(|finding| finding.code).collect()
}

#[test]
fn what_was_inline_is_found_and_what_is_new_is_not() {
    assert_eq!(
        found(&recorded(), None, &OldArguments::default()),
        [
            "aws_iam_role_policy.logs inline_policy",
            "aws_route.out route",
            "aws_s3_bucket_cors_configuration.site cors_rule",
            "aws_s3_bucket_server_side_encryption_configuration.site server_side_encryption_configuration",
            "aws_s3_bucket_versioning.site versioning",
            "aws_s3_bucket_website_configuration.site website",
            "aws_security_group_rule.ssh ingress",
            "aws_vpc_security_group_egress_rule.all egress",
            "aws_vpc_security_group_ingress_rule.https ingress",
        ]
    );
}

#[test]
fn a_rule_that_differs_in_anything_but_its_description_is_new() {
    let inline =
        json!({"from_port": 80, "to_port": 443, "protocol": "tcp", "cidrs": ["n/8", "m/8"]});
    let group = json!({"id": "g-1", "ingress": [inline], "egress": []});
    let is_part = |type_name: &str, edits: Value, unknown: &[&str]| {
        let mut rule = json!({"group_id": "g-1", "from_port": 80, "to_port": 443, "cidr": "n/8"});
        rule.as_object_mut().unwrap().extend(edits.as_object().unwrap().clone());
        let changes =
            [kept("x_group.a", &group), created(&format!("{type_name}.a"), &rule, unknown)];
        let code = format!(
            "resource \"{type_name}\" \"a\" {{\n{}}}\n",
            rule.as_object()
                .unwrap()
                .keys()
                .map(|name| name.clone() + " = 1\n")
                .collect::<String>()
        );
        !found(&plan(&changes, &[]), Some(&config(&code)), &OldArguments::default()).is_empty()
    };
    assert!(is_part("x_ingress_rule", json!({"description": "new words"}), &[]));
    assert!(is_part("x_rule", json!({"type": "ingress"}), &[]));
    assert!(!is_part("x_rule", json!({"type": "egress"}), &[]));
    assert!(!is_part("x_egress_rule", json!({}), &[]));
    assert!(!is_part("x_ingress_rule", json!({"from_port": 443}), &[]));
    assert!(!is_part("x_ingress_rule", json!({"cidr": "other/8"}), &[]));
    assert!(!is_part("x_ingress_rule", json!({"cidr": null, "peer_id": "g-1"}), &[]));
    assert!(!is_part("x_ingress_rule", json!({"cidr": null}), &["cidr"]));
    assert!(!is_part("x_ingress_rule", json!({"group_id": "g-2", "peer_group_id": "g-1"}), &[]));
}

#[test]
fn the_old_code_tells_a_setting_from_a_default() {
    let bucket = json!({"id": "b", "encryption": [{"algorithm": "AES256"}]});
    let new = json!({"bucket": "b", "rule": [{"algorithm": "AES256"}]});
    let plan =
        plan(&[kept("x_bucket.a", &bucket), created("x_bucket_encryption.a", &new, &[])], &[]);
    let is_part = |old_code: &str| {
        let (old, applied) = (config(old_code), Applied::of_plan(&plan));
        let fit =
            OldCode::read(&old, &Evaluator::new(&old), &applied).fit(&applied, &<_>::default());
        !found(&plan, None, &fit.arguments).is_empty()
    };
    assert!(is_part("resource \"x_bucket\" \"a\" {\nencryption {}\n}"));
    assert!(!is_part("resource \"x_bucket\" \"a\" {}"));
    // Code that has the new resource already is not the old code.
    assert!(is_part("resource \"x_bucket\" \"a\" {}\nresource \"x_bucket_encryption\" \"a\" {}"));
}

#[test]
fn a_split_and_a_merge_have_heirs() {
    let plan = recorded();
    let heirs = |old| {
        let found = Heirs::new(&plan, None).of(entry(&plan, old)).unwrap();
        assert!(found.uncovered.is_empty());
        found.created().map(|heir| heir.address.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(
        heirs("aws_iam_policy_attachment.read"),
        [
            "aws_iam_role_policy_attachment.read",
            r#"aws_iam_user_policy_attachment.read["first"]"#,
            r#"aws_iam_user_policy_attachment.read["second"]"#,
        ]
    );
    assert_eq!(
        heirs(r#"aws_iam_user_group_membership.m["ops"]"#),
        ["aws_iam_user_group_membership.all"]
    );
}

#[test]
fn an_object_may_be_forgotten_only_if_all_of_it_is_imported() {
    let old = json!({"id": "all", "policy": "p", "users": ["a", "b"]});
    let link = |user| json!({"id": format!("{user}/p"), "policy": "p", "user": user});
    let [a, b] = ["a", "b"].map(|user| imported(&format!("x_link.{user}"), &link(user)));
    let gone = forgotten("x_links.all", &old);
    let anew = created("x_link.b", &json!({"policy": "p", "user": "b"}), &[]);
    assert_eq!(codes(&[gone.clone(), a.clone(), b.clone()]), []);
    assert_eq!(codes(&[gone.clone(), a.clone()]), [Code::Forgotten]);
    assert_eq!(codes(&[gone, a.clone(), anew]), [Code::NeedsImport]);
    assert_eq!(codes(&[deleted("x_links.all", &old), a, b]), [Code::Destroyed]);
}

#[test]
fn neither_a_look_alike_nor_a_user_of_an_object_is_its_heir() {
    let has_heirs = |old: Value, new_type: &str, new: Value| {
        let changes = [deleted("x_old.a", &old), created(&format!("{new_type}.b"), &new, &[])];
        let plan = plan(&changes, &[]);
        Heirs::new(&plan, None).of(entry(&plan, "x_old.a")).is_some()
    };
    let old = || json!({"id": "i", "policy": "p", "users": ["a"], "region": "east"});
    assert!(has_heirs(old(), "x_new", json!({"policy": "p", "user": "a"})));
    assert!(!has_heirs(old(), "x_new", json!({"policy": "q", "user": "a"})));
    assert!(!has_heirs(old(), "x_new", json!({"policy": "p", "role": "a"})));
    assert!(!has_heirs(old(), "x_new", json!({"policy": "p", "user": "a", "region": "west"})));
    assert!(!has_heirs(old(), "x_new", json!({"old_id": "i", "user": "a"})));
    assert!(!has_heirs(old(), "x_old", json!({"policy": "p", "users": ["a"]})));
}

/// The ids that are offered for a recorded resource while each plan fails with `error`.
fn ids_tried(address: &str, anchor: &str, error: &str) -> Vec<String> {
    let (plan, mut search, mut ids) = (recorded(), AdoptionSearch::default(), Vec::new());
    let new = entry(&plan, address).clone();
    search.seek(Sought {
        holder: new.clone(),
        new,
        anchor: anchor.into(),
        content: <_>::default(),
    });
    while let Some((_, Ok(adoption))) = search.offers(&plan).pop() {
        let ImportId::Text(id) = &adoption.id else { unreachable!() };
        ids.push(id.clone());
        assert!(!search.review(&[adoption], None, &[error.to_owned()]));
    }
    ids
}

#[test]
fn the_holder_is_tried_first_and_then_the_form_that_the_provider_asks_for() {
    let second = |address, anchor, error| {
        let ids = ids_tried(address, anchor, error);
        ids[1].replace(&ids[0], "HOLDER")
    };
    let rule = "expected SECURITYGROUPID_TYPE_PROTOCOL_FROMPORT_TOPORT_SOURCE[_SOURCE]*: too few";
    assert_eq!(
        second("aws_security_group_rule.ssh", "security_group_id", rule),
        "HOLDER_ingress_tcp_22_22_10.1.0.0/16"
    );
    assert_eq!(
        second("aws_route.out", "route_table_id", "expected ROUTETABLEID_DESTINATION"),
        "HOLDER_0.0.0.0/0"
    );
    assert_eq!(
        second("aws_iam_role_policy.logs", "role", "of the form <role name>:<policy name>"),
        "HOLDER:logs"
    );
    assert_eq!(
        second("aws_iam_user_group_membership.all", "user", "<user-name>/<group-name1>/..."),
        "HOLDER/dev/ops"
    );
}

#[test]
fn an_import_is_proved_only_if_it_reads_what_was_inline() {
    let source = recorded();
    let is_proved = |status: &str| {
        let parts = parts(&source, None, &OldArguments::default());
        let part = parts.into_iter().find(|part| part.attribute == "versioning").unwrap();
        let (new, holder) = (part.new.clone(), part.holder.clone());
        let mut search = AdoptionSearch::default();
        search.seek(Sought { new, holder, anchor: part.link.into(), content: part.shared });
        let adoption = search.offers(&source).pop().unwrap().1.unwrap();
        let read =
            imported(&adoption.to.to_string(), &json!({"configuration": [{"status": status}]}));
        search.review(&[adoption], Some(&plan(&[read], &[])), &[])
    };
    assert!(is_proved("Enabled"));
    assert!(!is_proved("Suspended"));
}
