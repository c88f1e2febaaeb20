use crate::syntax::expr::{Expr, Form};
use crate::syntax::{Body, File};

fn file(name: &str, text: &str) -> File {
    File::parse(name.into(), text.to_owned()).unwrap()
}

fn assert_same(json: &Body, native: &Body) {
    let outline = |body: &Body| {
        let blocks = body.blocks.iter().map(|block| {
            block.labels.iter().fold(block.keyword.clone(), |header, label| header + " " + label)
        });
        (
            body.attributes.iter().map(|a| a.name.clone()).collect::<Vec<_>>(),
            blocks.collect::<Vec<_>>(),
        )
    };
    assert_eq!(outline(json), outline(native));
    for (ours, theirs) in json.attributes.iter().zip(&native.attributes) {
        assert!(ours.value.same_as(&theirs.value), "{ours:?}");
    }
    for (ours, theirs) in json.blocks.iter().zip(&native.blocks) {
        assert_same(&ours.body, &theirs.body);
    }
}

#[test]
fn configuration_has_the_same_shape_in_both_syntaxes() {
    let json = file("main.tf.json", include_str!("../../../testdata/syntax/main.tf.json"));
    let native = file("main.tf", include_str!("../../../testdata/syntax/main.tf"));
    assert_same(&json.body, &native.body);
    assert_eq!(json.comments.len(), 2);
}

#[test]
fn a_test_has_the_same_shape_in_both_syntaxes() {
    let json = r#"{"override_resource": {"target": "t.n", "values": {"id": "1"}},
        "run": {"first": {"command": "plan", "expect_failures": ["var.a"], "variables": {"a": "${run.b.c}"},
        "assert": [{"condition": "${t.n.id == 1}"}]}}}"#;
    let native = "override_resource {\n target = t.n\n values = { id = \"1\" }\n}\n\
        run \"first\" {\n command = plan\n expect_failures = [var.a]\n variables { a = run.b.c }\n\
        assert { condition = t.n.id == 1 }\n}\n";
    assert_same(&file("a.tftest.json", json).body, &file("a.tftest.hcl", native).body);
}

#[test]
fn variable_files_hold_constants() {
    let file =
        file("a.tfvars.json", r#"{"resource": {"a": "${x}"}, "n": 12345678901234567890123}"#);
    assert_eq!(file.body.value("resource").unwrap().children()[1].as_text(), Some("${x}"));
    let Form::Number(number) = &file.body.value("n").unwrap().form else { panic!("a number") };
    assert_eq!(number.digits(), "12345678901234567890123");
}

#[test]
fn spans_lead_through_escapes() {
    let text = "\u{feff}{\"output\": {\"o\\u0031\": {\"depends_on\": [\"t.a[\\\"k\\\"]\"],
        \"value\": \"\\ud83d\\ude00\\n${t.caf\\u00e9[\\\"k\\\"].id}\\ud800${t.b}\"}}}";
    let file = file("main.tf.json", text);
    let block = &file.body.blocks[0];
    assert_eq!((&*block.labels[0], file.source(&block.labels[0].span)), ("o1", r#""o\u0031""#));
    assert_eq!(file.source(&block.body.attributes[0].span), r#""depends_on": ["t.a[\"k\"]"]"#);
    let inner = block.body.expressions().into_iter().flat_map(Expr::children);
    let references: Vec<_> = inner.filter(|expr| expr.root().is_some()).collect();
    let sources: Vec<_> = references.iter().map(|expr| file.source(&expr.span)).collect();
    assert_eq!(sources, [r#"t.a[\"k\"]"#, r#"t.caf\u00e9[\"k\"].id"#, "t.b"]);
    let (_, accesses) = references[1].reference().unwrap();
    assert_eq!(file.source(&accesses[0].name_span), r"caf\u00e9");
}

#[test]
fn an_error_names_its_line() {
    for wrong in [
        r#""a": 1,}}"#,
        r#""a": "${b c}"}}"#,
        &format!(r#""a": {}{}}}}}"#, "[".repeat(500), "]".repeat(500)),
    ] {
        let error =
            File::parse("a.tf.json".into(), format!("{{\"locals\": {{\n{wrong}")).unwrap_err();
        assert!(error.to_string().starts_with("a.tf.json:2: "), "{error}");
    }
}
