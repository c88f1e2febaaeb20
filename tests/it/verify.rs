//! `tfmoved verify` must never say safe when it is not, and must not cry wolf.

use serde_json::json;

use crate::support::{
    ENGINES, NAMES, REPLACING, RIGHT, Root, blocks, counted, engines, keyed, refactored,
};

const SWAPPED: [(&str, &str); 3] =
    [("web[0]", "web[\"a\"]"), ("web[1]", "web[\"c\"]"), ("web[2]", "web[\"b\"]")];

/// Through the engine and from a saved plan alike.
#[track_caller]
fn fails(root: &Root, texts: &[&str]) {
    root.plan(&[]);
    for arguments in [&["verify"][..], &["verify", "--plan", "plan.json"]] {
        texts.iter().fold(root.tfmoved(arguments).exits(2), |run, text| run.says(text));
    }
}

#[test]
fn nineteen_of_twenty_fails_before_and_after_the_apply() {
    for engine in engines() {
        let names =
            json!((0..20).map(|n| format!("s{}", n * 7 % 20)).collect::<Vec<_>>()).to_string();
        let root = Root::applied(engine, &counted(&names, REPLACING));
        root.write("before.txt", root.tf(&["state", "list"]))
            .write("main.tf", keyed(&names, REPLACING));
        root.tfmoved(&["generate"]).exits(0);
        let all = root.read("moved.tf");
        assert!(all.find("web[2]") < all.find("web[10]"));
        root.write("moved.tf", &all[..all.rfind("moved {").unwrap()]);
        fails(
            &root,
            &[
                "terraform_data.web[19] would be DROPPED",
                "it belongs at terraform_data.web[\"s13\"]",
                "20 before, 20 after",
            ],
        );

        root.apply().write("after.txt", root.tf(&["state", "list"]));
        fails(&root, &["terraform_data.web[19] is DROPPED", "20 before, 20 after"]);
        let lists =
            ["verify", "--before", "before.txt", "--after", "after.txt", "--engine", "none"];
        root.tfmoved(&lists).exits(2).says("terraform_data.web[19] is DROPPED");

        // Neither the missing block, added too late, nor another run of generate hides the loss.
        root.write("moved.tf", all).tfmoved(&["generate"]).exits(0).says("no longer in the state");
        fails(&root, &["not the same object"]);
        root.tfmoved(&lists).exits(0).says("would go unseen");
        root.tfmoved(&["verify", "--allow-destroy", "terraform_data.web[19]"]).exits(0);
        root.tfmoved(&["snapshot"]).exits(0);
        root.tfmoved(&["verify"]).exits(0);
    }
}

#[test]
fn mistyped_blocks_are_pointed_at() {
    for engine in ENGINES {
        let root = refactored(engine);
        root.write("moved.tf", blocks(&[RIGHT[0], ("web[1]", "web[\"aa\"]"), RIGHT[2]]));
        fails(&root, &["moved.tf:6", "did you mean `to = terraform_data.web[\"a\"]`"]);
        root.write("moved.tf", blocks(&[RIGHT[0], RIGHT[1], ("wbe[2]", "web[\"b\"]")]));
        fails(&root, &["moved.tf:11", "did you mean `from = terraform_data.web[2]`"]);
        root.write("moved.tf", blocks(&[RIGHT[0], ("web[1]", "web[\"c\"]")]));
        root.tfmoved(&["verify"]).exits(2).says("Ambiguous move statements").says("moved.tf:");
    }
}

#[test]
fn a_target_without_its_index_and_an_occupied_one_fail() {
    let resource =
        |name, body| format!("resource \"terraform_data\" \"{name}\" {{\n  {body}\n}}\n");
    for engine in engines() {
        let root = Root::applied(engine, &(resource("a", "") + &resource("taken", "")));
        root.write(
            "main.tf",
            resource("b", "count = 1") + &resource("taken", "") + &blocks(&[("a", "b")]),
        );
        fails(&root, &["main.tf:7", "did you mean `to = terraform_data.b[0]`"]);
        root.write("main.tf", resource("taken", "") + &blocks(&[("a", "taken")]));
        fails(&root, &["main.tf:4", "occupied by terraform_data.taken"]);
        root.write(
            "main.tf",
            resource("a", "count = 1") + &resource("taken", "") + &blocks(&[("old", "a")]),
        );
        fails(&root, &["switches the implied move off"]);
    }
}

#[test]
fn swapped_targets_fail_however_they_show() {
    let ignoring = |code: String| {
        code.replace("\n\n  input", "\n  lifecycle {\n    ignore_changes = [input]\n  }\n  input")
    };
    let computed = |code: String| {
        code.replace(
            "input = ",
            "input = { c = \"10.0.1.0\", a = \"10.0.2.0\", b = \"10.0.3.0\" }[",
        )
        .replace("key\n", "key]\n")
        .replace("index]\n", "index]]\n")
    };
    for engine in engines() {
        for (before, after) in [
            (counted(NAMES, REPLACING), keyed(NAMES, REPLACING)),
            (counted(NAMES, "input"), keyed(NAMES, "input")),
            (counted(NAMES, "input"), ignoring(keyed(NAMES, "input"))),
            (computed(counted(NAMES, "input")), computed(ignoring(keyed(NAMES, "input")))),
        ] {
            let root = Root::applied(engine, &before);
            root.write("main.tf", after).write("moved.tf", blocks(&SWAPPED));
            fails(
                &root,
                &["look swapped", "moved.tf:1", "it belongs at terraform_data.web[\"c\"]"],
            );
            root.write("moved.tf", blocks(&RIGHT)).tfmoved(&["verify"]).exits(0);
        }
    }
}

#[test]
fn a_hidden_swap_shows_in_a_plan_without_its_files_and_after_the_apply() {
    let root = Root::applied("terraform", &counted(NAMES, "input"));
    root.tfmoved(&["snapshot"]).exits(0);
    let after = keyed(NAMES, "input")
        .replace("\n\n  input", "\n  lifecycle {\n    ignore_changes = all\n  }\n  input");
    root.write("main.tf", after).write("moved.tf", blocks(&SWAPPED)).plan(&[]);
    root.beside("empty")
        .tfmoved(&["verify", "--plan", "../root/plan.json"])
        .exits(2)
        .says("look swapped");
    root.apply().tfmoved(&["verify"]).exits(2).says("look swapped");
}

#[test]
fn swapped_twins_show_in_what_uses_them() {
    for engine in engines() {
        for wrap in ["tostring", "sha256"] {
            let code = |repetition: &str, key: &str| {
                let users = format!(
                    "resource \"terraform_data\" \"user\" {{\n  for_each = toset({NAMES})\n  input = {wrap}(terraform_data.web[{key}].id)\n}}\n"
                );
                format!("resource \"terraform_data\" \"web\" {{\n  {repetition}\n}}\n{users}")
            };
            let root =
                Root::applied(engine, &code("count = 3", &format!("index({NAMES}, each.key)")));
            root.write("main.tf", code(&format!("for_each = toset({NAMES})"), "each.key"))
                .write("moved.tf", blocks(&SWAPPED));
            fails(&root, &["look swapped", "moved.tf:1"]);
            root.write("moved.tf", blocks(&RIGHT)).tfmoved(&["verify", "--strict"]).exits(0);
        }
    }
}

#[test]
fn swapped_twins_show_in_an_output_map() {
    let code = |repetition: &str, value: &str| {
        format!(
            "resource \"terraform_data\" \"web\" {{\n  {repetition}\n}}\noutput \"ids\" {{\n  value = {value}\n}}\n"
        )
    };
    let root = Root::applied(
        "terraform",
        &code("count = 3", &format!("zipmap({NAMES}, terraform_data.web[*].id)")),
    );
    root.write(
        "main.tf",
        code(
            &format!("for_each = toset({NAMES})"),
            "{ for k, w in terraform_data.web : k => w.id }",
        ),
    );
    fails(root.write("moved.tf", blocks(&SWAPPED)), &["output ids", "look swapped"]);
}

#[test]
fn order_in_one_text_counts_only_where_words_give_each_place_a_role() {
    let code = |repetition: &str, list: &str, entry: &str| {
        format!(
            "resource \"terraform_data\" \"web\" {{\n  {repetition}\n}}\n\
             resource \"terraform_data\" \"file\" {{\n  \
             input = \"# hosts\\n%{{for i, k in {list}}}{entry}\\n%{{endfor}}\"\n}}\n"
        )
    };
    let over_set = format!("for_each = toset({NAMES})");
    for (entry, has_roles) in [("${k}=ID", true), ("ID ${k}", true), ("server ID;", false)] {
        let [by_index, by_key] = ["i", "k"]
            .map(|key| entry.replace("ID", &format!("${{terraform_data.web[{key}].id}}")));
        let root = Root::applied("terraform", &code("count = 3", NAMES, &by_index));
        root.write("main.tf", code(&over_set, &format!("sort({NAMES})"), &by_key));
        root.write("moved.tf", blocks(&RIGHT))
            .tfmoved(&["verify"])
            .exits(0)
            .says("Edited in place");
        if has_roles {
            root.write("main.tf", code(&over_set, NAMES, &by_key));
            fails(root.write("moved.tf", blocks(&SWAPPED)), &["look swapped", "moved.tf:1"]);
        }
    }
}

#[test]
fn a_swap_made_with_state_mv_fails_against_the_snapshot() {
    for engine in engines() {
        let root = Root::applied(engine, &counted(NAMES, "input"));
        root.tfmoved(&["snapshot"]).exits(0);
        root.write("main.tf", keyed(NAMES, "input"));
        for (from, to) in SWAPPED {
            let [from, to] = [from, to].map(|name| format!("terraform_data.{name}"));
            root.tf(&["state", "mv", &from, &to]);
        }
        fails(&root, &["it belongs at terraform_data.web[\"c\"]"]);
    }
}

#[test]
fn an_index_shift_fails_even_in_place() {
    let root = Root::applied("terraform", &counted(NAMES, "input"));
    root.write("main.tf", counted(r#"["b", "c", "a"]"#, "input"));
    fails(&root, &["web[0] would be rewritten with the values of terraform_data.web[2]"]);
    root.tfmoved(&["verify", "--allow-destroy", "terraform_data.web[*]"]).exits(0);
    root.write("main.tf", counted(r#"["c", "b"]"#, "input"));
    fails(&root, &["it belongs at terraform_data.web[1], which is taken"]);
    root.tfmoved(&["verify", "--allow-destroy", "terraform_data.web[2]"]).exits(2);
    root.write("main.tf", counted(r#"["c", "x", "b"]"#, "input")).tfmoved(&["verify"]).exits(0);
}

#[test]
fn objects_that_keep_their_own_names_may_trade_sizes() {
    let code = |repetition: &str, name: &str, size: &str| {
        format!(
            "resource \"terraform_data\" \"web\" {{\n  {repetition}\n  \
             triggers_replace = {name}\n  input = {size}\n}}\n"
        )
    };
    let before =
        |name: &str| code("count = 3", name, r#"["large", "small", "medium"][count.index]"#);
    let sizes = r#"{ c = "small", a = "large", b = "medium" }[each.key]"#;
    let after = |name: &str| code(&format!("for_each = toset({NAMES})"), name, sizes);

    let root = Root::applied("terraform", &before(&format!("{NAMES}[count.index]")));
    root.write("main.tf", after("each.key")).tfmoved(&["generate"]).exits(0).says("3 moved");
    root.tfmoved(&["verify"]).exits(0).says("Edited in place");

    // A name that they all have says nothing of who is who.
    let root = Root::applied("terraform", &before("\"a-b-c\""));
    root.write("main.tf", after("\"a-b-c\"")).write("moved.tf", blocks(&RIGHT));
    fails(&root, &["look swapped"]);
}

#[test]
fn users_that_keep_their_names_put_the_blame_on_what_they_use() {
    let code = |repetition: &str, name: &str, key: &str| {
        format!(
            "resource \"terraform_data\" \"web\" {{\n  {repetition}\n}}\n\
             resource \"terraform_data\" \"user\" {{\n  {repetition}\n  \
             triggers_replace = {name}\n  input = sha256(terraform_data.web[{key}].id)\n}}\n"
        )
    };
    let root = Root::applied(
        "terraform",
        &code("count = 3", &format!("{NAMES}[count.index]"), "count.index"),
    );
    root.write("main.tf", code(&format!("for_each = toset({NAMES})"), "each.key", "each.key"))
        .write("moved.tf", blocks(&SWAPPED) + &blocks(&RIGHT).replace("web", "user"));
    root.tfmoved(&["verify"])
        .exits(2)
        .says(r#"it belongs at terraform_data.web["c"]"#)
        .never_says("belongs at terraform_data.user");
}

#[test]
fn edits_creates_and_outputs_pass_unless_strict() {
    let root = refactored("terraform");
    let edited = keyed(NAMES, REPLACING).replace(
        "\n\n  triggers",
        "\n  input = { rank = index(sort(var.names), each.key) }\n  triggers",
    );
    root.write("moved.tf", blocks(&RIGHT));
    for (code, heading) in [
        (edited, "Edited in place"),
        (keyed(r#"["c", "a", "b", "d"]"#, REPLACING), "New"),
        (keyed(NAMES, REPLACING) + "output \"o\" {\n  value = 1\n}\n", "Outputs that change"),
    ] {
        root.write("main.tf", code).tfmoved(&["verify"]).exits(0).says(heading);
        root.tfmoved(&["verify", "--strict", "--format", "json"]).exits(2).json();
    }
}

#[test]
fn only_what_a_pattern_covers_may_go() {
    let root = Root::applied("terraform", &keyed(r#"["*", "a?", "ab"]"#, REPLACING));
    root.write("main.tf", keyed("[]", REPLACING));
    root.tfmoved(&[
        "verify",
        "--allow-destroy",
        "terraform_data.web[\"*\"]",
        "--allow-destroy",
        "terraform_data.web[\"a?\"]",
    ])
    .exits(2)
    .says("web[\"ab\"] would be DROPPED");
    root.tfmoved(&["verify", "--allow-destroy", "terraform_data.web[*]"])
        .exits(0)
        .says("as allowed");
    root.write(
        "main.tf",
        "removed {\n  from = terraform_data.web\n  lifecycle {\n    destroy = false\n  }\n}\n",
    );
    fails(&root, &["no longer managed"]);
}

#[test]
fn partial_plans_and_other_states_never_pass() {
    for engine in ENGINES {
        let mut root = Root::applied(
            engine,
            &(counted(NAMES, REPLACING) + "resource \"terraform_data\" \"other\" {}\n"),
        );
        for flag in ["-target=terraform_data.other", "-refresh-only"] {
            root.plan(&[flag]);
            root.tfmoved(&["verify", "--plan", "plan.json"]).exits(2).says("partial");
            root.tfmoved(&["verify", "--", flag]).exits(1).says("proves nothing");
        }
        for (name, value) in [
            ("TF_CLI_ARGS_plan", "-target terraform_data.other"),
            ("TF_CLI_ARGS", "--destroy"),
            ("TF_WORKSPACE", "typo"),
        ] {
            root.env = vec![(name, value.into())];
            root.tfmoved(&["verify"]).exits(1);
        }
        assert!(!root.has("terraform.tfstate.d"));
        root.env = vec![
            ("TF_CLI_ARGS", "-input=false".into()),
            ("TF_CLI_ARGS_state_list", "nothing.here".into()),
        ];
        root.tfmoved(&["snapshot", "--name", "first"]).exits(0).says("4 objects");
        root.env.clear();

        root.write("guard.tf", "resource \"terraform_data\" \"guard\" {\n  lifecycle {\n    precondition {\n      condition = terraform_data.other.id == \"\"\n      error_message = \"no\"\n    }\n  }\n}\n");
        root.tfmoved(&["verify"]).exits(2).says("failed part way");
        root.write("guard.tf", "").tf(&["workspace", "new", "staging"]);
        root.plan(&[]);
        root.beside("empty")
            .tfmoved(&["verify", "--plan", "../root/plan.json"])
            .exits(2)
            .says("empty state");
        root.apply().tfmoved(&["verify"]).exits(1).says("none of workspace staging");
        root.tfmoved(&["verify", "--snapshot", "first"]).exits(2).says("is of workspace default");
        root.write("terraform.tfstate", root.read("terraform.tfstate.d/staging/terraform.tfstate"));
        root.tfmoved(&["verify", "--workspace", "default"]).exits(2).says("lineage differs");
    }
}

/// No engine at hand can be made to plan these.
#[test]
fn unknown_actions_deposed_and_vanished_objects_fail() {
    let root = Root::new("no-engine-is-needed");
    let entry = |actions, more: serde_json::Value| {
        let mut entry = json!({ "address": "t.n", "change": { "actions": [actions], "before": { "id": "1" } } });
        entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        entry
    };
    let kept = json!({ "address": "t.kept", "change": { "actions": ["no-op"], "before": {} } });
    for (changes, drift, text) in [
        (json!([entry("transmute", json!({}))]), json!([]), "does not know"),
        (json!([kept, entry("delete", json!({ "deposed": "ab" }))]), json!([]), "deposed"),
        (
            json!([kept, entry("create", json!({}))]),
            json!([entry("delete", json!({}))]),
            "deleted outside",
        ),
    ] {
        root.write("plan.json", json!({ "format_version": "1.2", "resource_changes": changes, "resource_drift": drift }).to_string());
        root.tfmoved(&["verify", "--plan", "plan.json"]).exits(2).says(text);
    }
}

#[test]
fn the_cause_of_a_replacement_is_named_as_deep_as_it_lies() {
    let code = |zone: &str| {
        format!(
            "resource \"terraform_data\" \"db\" {{\n  \
             triggers_replace = {{ name = \"shop\", place = {{ zone = \"{zone}\" }} }}\n}}\n"
        )
    };
    let root = Root::applied("terraform", &code("a"));
    let run = root.write("main.tf", code("b")).tfmoved(&["verify"]).exits(2);
    run.says("replaced, because of triggers_replace.place.zone");
}
