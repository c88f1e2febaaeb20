use super::*;
use crate::address::Key;
use crate::syntax::expr::Expr;
use crate::syntax::{File, parse};
use crate::testing::config;

#[test]
fn spans_fit_the_original_despite_a_mark_and_redefined_keys() {
    let config = config(
        "\u{feff}locals {\r\n  서울 = { a = 1, \"b\" = 2, a = 3, \"b\" = 4 }\r\n  next = x.y[0] + 1\r\n}\r\n",
    );
    let (file, value) = config.module.local_in_file("서울").unwrap();
    let keys: Vec<_> = value.children().into_iter().filter_map(Expr::as_text).collect();
    assert_eq!(keys, ["a", "b", "a", "b"]);
    let next = config.module.local("next").unwrap();
    assert_eq!(file.source(&next.span), "x.y[0] + 1");
    assert_eq!(
        (file.locate(next.span.clone()).line, file.locate(next.span.clone()).column),
        (3, 10)
    );
}

#[test]
fn references_skip_loop_names_and_include_template_collections() {
    let expr = parse::expression(
        r#""%{ for var in a.b }${var.x}%{ endfor }${[for k, v in c.d : v.y][e.f]}""#,
    )
    .unwrap();
    let roots: Vec<_> = expr.references().into_iter().filter_map(Expr::root).collect();
    assert_eq!(roots, ["a", "c", "e"]);
}

#[test]
fn json_files_give_the_same_blocks() {
    let text = r#"{"resource": {"t": {"n": {"count": "${length(var.l)}", "lifecycle": {"prevent_destroy": true}}}},
        "moved": [{"from": "t.o[\"$${x}\"]", "to": "t.n[0]"}]}"#;
    let module =
        Module::new("".into(), vec![File::parse("a.tf.json".into(), text.into()).unwrap()]);
    let block = module.declarations().next().unwrap();
    assert!(
        block.prevents_destroy() && matches!(module.count_of(block), Some(count::Count::List(_)))
    );
    let (_, moved) = module.blocks("moved").next().unwrap();
    assert_eq!(
        moved.body.value("from").unwrap().as_path().unwrap().key(),
        Some(&Key::name("${x}"))
    );
}

#[test]
fn a_syntax_error_names_its_line() {
    let error = File::parse("main.tf".into(), "locals {\n  a = \n}\n".into()).unwrap_err();
    assert!(error.to_string().starts_with("main.tf:2: "), "{error}");
}

#[test]
fn only_the_last_part_of_a_name_makes_an_override_file() {
    let is_override = |name: &str| {
        let text = if name.contains(".json") { "{}" } else { "" };
        File::parse(name.into(), text.to_owned()).unwrap().is_override()
    };
    assert!(
        ["override.tf", "a.test_override.tf", "x_override.tofu.json"].map(is_override) == [true; 3]
    );
    assert!(
        ["override.old.tf", "overrides.tf", "x_override.b.tf.json"].map(is_override) == [false; 3]
    );
}
