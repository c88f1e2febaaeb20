use std::sync::Arc;

use super::*;
use crate::address::{Name, Path};
use crate::syntax::{File, parse};

fn module(dir: &str, files: &[(&str, &str)]) -> Module {
    let read = |(name, text): &(&str, &str)| File::parse(name.into(), text.replace("; ", "\n"));
    Module::new(dir.into(), files.iter().map(read).collect::<Result<_, _>>().unwrap())
}

fn calling(dir: &str, text: &str, children: Vec<(&str, Config)>) -> Config {
    let children = children.into_iter().map(|(name, child)| (Name::module(name), Arc::new(child)));
    Config::new(module(dir, &[("main.tf", text)]), children.collect())
}

fn path(text: &str) -> Path {
    text.parse().unwrap()
}

fn block(text: &str) -> Definition {
    Definition::Block(path(text)[0].name.clone())
}

/// The text of each usage, up to the end of its name, and its role.
fn usages<'m>(module: &'m Module, definition: &Definition) -> Vec<(&'m str, Role)> {
    let usages = module.usages(definition).into_iter();
    usages.map(|usage| (usage.file.source(&usage.reference.span()), usage.role)).collect()
}

#[test]
fn references_skip_loop_names_and_include_template_collections() {
    let text = r#""%{ for var in a.b }${var.x}%{ endfor }${[for k, v in c.d : v.y][local.f]}""#;
    let expr = parse::expression(text).unwrap();
    let found = Reference::all_in(&expr);
    let names: Vec<_> = found.iter().map(|r| r.definition().unwrap().to_string()).collect();
    assert_eq!(names, ["a.b", "c.d", "local.f"]);
}

#[test]
fn a_usage_knows_what_it_is_for() {
    let text = r#"resource "t" "user" {; a = "${t.n[0].id} t.n"; depends_on = [t.n]
        lifecycle {; ignore_changes = [t.n]; replace_triggered_by = [t.n[0].id]; }; }
        import {; to = t.n[var.key]; id = "t.n"; }; moved {; from = t.old; to = resource.t.n; }"#;
    let module = module("", &[("main.tf", text)]);
    let expected = [
        ("t.n", Role::Value),
        ("t.n", Role::DependsOn),
        ("t.n", Role::ReplaceTriggeredBy),
        ("t.n", Role::ImportTarget),
        ("resource.t.n", Role::Moved),
    ];
    assert_eq!(usages(&module, &block("t.n")), expected);
    assert_eq!(usages(&module, &Definition::Variable("key".into())), [("var.key", Role::Value)]);
}

#[test]
fn loops_and_dynamic_blocks_hide_a_name_only_inside() {
    let text = r#"resource "u" "user" {; a = [for t in t.n : t.n]
        dynamic "t" {; for_each = t.n; labels = [t.n]; content {; b = t.n; }; }
        dynamic "t" {; for_each = []; iterator = other; content {; c = t.n; }; }; }"#;
    let module = module("", &[("main.tf", text)]);
    let found = module.usages(&block("t.n"));
    let attributes: Vec<_> = found.iter().map(|usage| usage.attribute.name.as_str()).collect();
    assert_eq!(attributes, ["a", "for_each", "c"]);
}

#[test]
fn a_provider_is_no_resource_and_a_nested_block_declares_nothing() {
    let text = r#"resource "t" "n" {; provider = aws.west; resource "x" "y" {; provider = aws.west; }; }
        module "m" {; providers = { aws.west = aws.west }; }"#;
    let module = module("", &[("main.tf", text)]);
    let west = ProviderName { local_name: "aws".into(), alias: Some("west".into()) };
    assert_eq!(usages(&module, &Definition::Provider(west)), [("aws.west", Role::Provider); 2]);
    assert_eq!(usages(&module, &block("aws.west")), [("aws.west", Role::Value)]);
    assert_eq!(module.declarations().count(), 2);
}

#[test]
fn a_data_source_in_a_check_is_declared() {
    let text = r#"check "c" {; data "http" "up" {; depends_on = [t.n]; }
        assert {; condition = data.http.up.ok; }; }"#;
    let module = module("", &[("main.tf", text)]);
    assert!(module.declaration(&path("data.http.up")[0].name).is_some());
    assert_eq!(usages(&module, &block("data.http.up")), [("data.http.up", Role::Value)]);
    assert_eq!(usages(&module, &block("t.n")), [("t.n", Role::DependsOn)]);
}

#[test]
fn overrides_replace_attributes_and_block_types_and_merge_lifecycle() {
    let base = r#"resource "t" "n" {; a = 1; b = 1; rule {}; rule {}; other {}
        lifecycle {; prevent_destroy = true; ignore_changes = [a]; }; }
        locals {; l = 1; }; variable "v" {; default = 1; sensitive = true; }"#;
    let first = r#"resource "t" "n" {; b = 2; count = 2; dynamic "rule" {; for_each = []; }
        lifecycle {; ignore_changes = [b]; }; }; locals {; l = 2; }; variable "v" {; default = 2; }"#;
    let last = r#"resource "t" "n" {; b = 3; lifecycle {; ignore_changes = []; }; }"#;
    let module = module("", &[("a_override.tf", first), ("main.tf", base), ("override.tf", last)]);

    let declared = module.declarations().next().unwrap();
    assert_eq!(declared.file.path.to_str(), Some("main.tf"));
    let attributes = declared.body.attributes();
    let values: Vec<_> = attributes.map(|(_, a)| (&*a.name, a.value.as_index().unwrap())).collect();
    assert_eq!(values, [("a", 1), ("count", 2), ("b", 3)]);
    let nested = declared.body.nested().map(|(_, block)| block.keyword.as_str());
    assert_eq!(nested.filter(|k| *k != "lifecycle").collect::<Vec<_>>(), ["other", "dynamic"]);
    assert!(declared.prevents_destroy());
    assert!(declared.ignores_changes_to("b") && !declared.ignores_changes_to("a"));
    assert_eq!(declared.locate_repetition().file, "a_override.tf");
    assert_eq!(module.local("l").unwrap().as_index(), Some(2));
    assert_eq!(module.variable("v").unwrap().value("default").unwrap().as_index(), Some(2));
    assert!(module.is_sensitive("v"));
}

#[test]
fn providers_are_followed_through_calls() {
    let inner = r#"resource "aws_x" "plain" {}; resource "aws_x" "far" {; provider = aws.far; }
        resource "aws_x" "renamed" {; provider = cloud; }; resource "own_x" "n" {}
        provider "own" {; url = "u"; }; provider "aws" {; alias = "far"; }
        terraform {; required_providers {; cloud = { source = "hashicorp/aws" }; }; }"#;
    let root = r#"provider "aws" {; region = "a"; }; provider "aws" {; alias = "west"; region = "b"; }
        module "inherits" {}; module "passes" {; providers = { aws = aws.west, aws.far = aws }; }"#;
    let child = || calling("inner", inner, Vec::new());
    let config = calling("", root, vec![("inherits", child()), ("passes", child())]);
    let managing = |resource| {
        config.provider_of(&path(resource)).map(|found| format!("{} {}", found.module, found.name))
    };
    assert_eq!(managing("module.inherits.aws_x.plain").unwrap(), " aws");
    assert_eq!(managing("module.inherits.aws_x.renamed").unwrap(), " aws");
    assert_eq!(managing("module.inherits.aws_x.far"), None);
    assert_eq!(managing("module.inherits.own_x.n").unwrap(), "module.inherits own");
    assert_eq!(managing("module.passes[0].aws_x.plain").unwrap(), " aws.west");
    assert_eq!(managing("module.passes.aws_x.far").unwrap(), " aws");
}

#[test]
fn reads_by_count_index_are_found_in_any_form() {
    let text = r#"resource "t" "n" {; count = var.n; a = var.a.items[count.index].name
        b = element(concat(var.b, var.c), count.index % 2); c = "n-${count.index}"
        d = var.d[var.e[count.index]]; }"#;
    let module = module("", &[("main.tf", text)]);
    let reads = module.declarations().next().unwrap().indexed_by_count();
    let lists: Vec<_> = reads.iter().map(|r| r.usage.file.source(&r.collection().span)).collect();
    assert_eq!(lists, ["var.a.items", "concat(var.b, var.c)", "var.e"]);
}

#[test]
fn json_files_give_the_same_blocks() {
    let text = r#"{"resource": {"t": {"n": {"count": "${length(var.l)}", "lifecycle": {"prevent_destroy": true}}}},
        "moved": [{"from": "t.o[\"$${x}\"]", "to": "t.n[0]"}]}"#;
    let module = module("", &[("a.tf.json", text)]);
    let declared = module.declarations().next().unwrap();
    assert!(declared.prevents_destroy());
    assert_eq!(module.usages(&Definition::Variable("l".into())).len(), 1);
    let (_, moved) = module.blocks("moved").next().unwrap();
    assert_eq!(moved.body.value("from").unwrap().as_path(), Some(path(r#"t.o["$${x}"]"#)));
}

fn unsupported(text: &str) -> Vec<String> {
    module("", &[("main.tf", text)]).unsupported().map(|found| found.to_string()).collect()
}

#[test]
fn what_a_later_engine_adds_is_named() {
    for (text, name) in [
        (r#"policy "p" {}"#, "block type `policy`"),
        (r#"variable "v" {; transform = 1; }"#, "`transform` means in `variable`"),
        (r#"output "o" {; value = 1; filter {}; }"#, "`filter` means in `output`"),
        (
            r#"resource "t" "n" {; lifecycle {; paused = true; }; }"#,
            "`paused` means in `lifecycle`",
        ),
        (r#"module "m" {; lifecycle {; prevent_destroy = true; }; }"#, "`prevent_destroy`"),
        (r#"module "m" {; retry {}; }"#, "`retry` means in `module`"),
        (r#"resource "t" "n" {; _ {; count = 1; }; }"#, "`_` means in `resource`"),
        (r"moved {; from = t.a; to = t.b; for_each = []; }", "`for_each` means in `moved`"),
    ] {
        let [only] = &unsupported(text)[..] else { panic!("not one in {text}") };
        assert!(only.contains(name), "{only}");
    }
    let known = r#"resource "t" "n" {; anything {; lifecycle {; own = 1; }; }; data {; own = 1; }
        lifecycle {; enabled = true; action_trigger {; events = []; actions = []; }; }; }
        output "o" {; value = 1; type = number; }; action "t" "n" {; config {; own = 1; }; }"#;
    assert_eq!(unsupported(known), [""; 0]);
}

#[test]
fn an_argument_that_is_for_no_variable_is_a_meta_argument() {
    let found = |argument: &str| {
        let root = format!("module \"m\" {{; source = \"./m\"; {argument} = 1; }}");
        let config = calling("", &root, vec![("m", calling("m", "variable \"a\" {}", vec![]))]);
        config.unsupported_in(config.module.declarations().next().unwrap()).is_some()
    };
    assert_eq!(["a", "count", "when"].map(found), [false, false, true]);
}

#[test]
fn actions_and_query_files_use_the_module_s_names() {
    let main = r#"resource "t" "n" {; lifecycle {; action_trigger {; actions = [action.t.n]; }; }; }
        action "t" "n" {; config {; id = t.n.id; }; }"#;
    let query = r"locals {; wanted = t.n.id; }";
    let module = module("", &[("a.tfquery.hcl", query), ("main.tf", main)]);
    assert_eq!(usages(&module, &block("action.t.n")), [("action.t.n", Role::ActionTrigger)]);
    assert_eq!(usages(&module, &block("t.n")), [("t.n", Role::Value); 2]);
    assert!(module.local("wanted").is_none());
    assert_eq!(module.query_definitions(), [Definition::Local("wanted".into())]);
}

#[test]
fn a_usage_knows_when_it_runs_and_whether_it_may_fail() {
    let text = r#"resource "t" "n" {; a = try(var.a, var.b); b = can(var.c)
        connection {; host = var.d; }; provisioner "p" {; a = var.e; }
        provisioner "p" {; when = destroy; a = var.f; }; }"#;
    let module = module("", &[("main.tf", text)]);
    let those = |test: fn(&_) -> bool| -> Vec<_> {
        let usages = module.all_usages().filter(test);
        usages.map(|usage| usage.file.source(&usage.reference.label_span())).collect()
    };
    assert_eq!(those(Usage::is_in_try), ["a", "b", "c"]);
    assert_eq!(those(Usage::is_caught), ["a", "c"]);
    assert_eq!(those(Usage::runs_on_destroy), ["d", "f"]);
}

#[test]
fn the_outputs_that_are_read_are_found_behind_any_key() {
    let read = |repetition: &str, reference: &str| {
        let text = format!("module \"m\" {{; {repetition}; }}; locals {{; a = {reference}; }}");
        let module = module("", &[("main.tf", &text)]);
        let reads = module.output_reads(module.declarations().next().unwrap());
        reads[0].name().map(str::to_owned)
    };
    for (repetition, reference, output) in [
        ("", "module.m.id.x", Some("id")),
        ("", r#"module.m["id"]"#, Some("id")),
        ("", "module.m[*].id", Some("id")),
        ("", "module.m", None),
        ("count = 2", "module.m.*.id", Some("id")),
        ("count = 2", "module.m.*[0]", None),
        ("count = 2", "module.m[0]", None),
        ("for_each = {}", "module.m.key.id", Some("id")),
        ("for_each = {}", "module.m[*].key", None),
    ] {
        assert_eq!(read(repetition, reference).as_deref(), output, "{reference}");
    }
}

#[test]
fn the_kind_of_a_collection_is_read_from_the_code() {
    use CollectionKind::{List, Map, Set};
    let text = r#"variable "o" {; type = object({ s = set(string), l = list(map(string)) }); }
        variable "any" {; default = []; }; locals {; k = keys(var.any); }"#;
    let module = module("", &[("main.tf", text)]);
    for (text, kind) in [
        ("var.o.s", Some(Set)),
        ("var.o.l[0]", Some(Map)),
        ("var.o.l[*].x", Some(List)),
        ("var.any", None),
        ("var.any ? var.o.s : []", Some(Set)),
        ("var.any ? var.o.s : var.o.l", None),
        ("try(local.k, [1])", Some(List)),
        ("nonsensitive(merge(var.any))", Some(Map)),
    ] {
        assert_eq!(module.collection_kind(&parse::expression(text).unwrap()), kind, "{text}");
    }
}

#[test]
fn a_mark_is_found_at_the_end_of_a_long_chain_of_locals() {
    let chain: Vec<_> = (1..=5000).map(|n| format!("l{n} = local.l{}; ", n - 1)).collect();
    let chain = chain.concat();
    let text = format!(
        "variable \"v\" {{; sensitive = true; }}; locals {{; l0 = {{ a = var.v, b = 1 }}; {chain} }}"
    );
    let config = calling("", &text, Vec::new());
    let of = |text| config.sensitivity(&[], &parse::expression(text).unwrap());
    assert_eq!(
        ["local.l5000.a", "local.l5000.b"].map(of),
        [Sensitivity::Sensitive, Sensitivity::Unmarked]
    );
}
