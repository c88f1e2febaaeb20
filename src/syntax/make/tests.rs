use super::*;
use crate::edit::Edit;
use crate::syntax::expr::Expr;
use crate::syntax::{File, parse};

fn parsed(text: &str) -> Fragment {
    Fragment::parse(text).unwrap()
}

/// `code` with `new` in the place of the variable `x`.
fn substituted(code: &str, new: &str) -> String {
    let (source, expr) = (SourceText::native(code), parse::expression(code).unwrap());
    let mut rewrite = |part: &Expr| {
        let (_, rest) = part.reference().filter(|(root, _)| *root == "x")?;
        Some(source.accessed(&parsed(new), rest, &mut |_| None))
    };
    source.rewritten(&expr, &mut rewrite).text().to_owned()
}

#[test]
fn parentheses_stand_only_where_they_are_needed() {
    for (code, new, wanted) in [
        ("x * 3", "1 + 1", "(1 + 1) * 3"),
        ("x + 3", "1 - 1", "1 - 1 + 3"),
        ("3 - x", "1 - 1", "3 - (1 - 1)"),
        ("x && a", "b == \"||\"", "b == \"||\" && a"),
        ("!x", "a || b", "!(a || b)"),
        ("x[0]", "a[*].id", "(a[*].id)[0]"),
        ("f(x)", "a ? b : c", "f(a ? b : c)"),
        ("x ? 1 : 2", "a ? b : c", "(a ? b : c) ? 1 : 2"),
        ("[for i in x : i if x]", "a ? b : c", "[for i in(a ? b : c) : i if a ? b : c]"),
        ("f(x, 1)", "<<A\nb\nA", "f(<<A\nb\nA\n, 1)"),
        ("x", "a &&\nb", "(a &&\nb)"),
    ] {
        assert_eq!(substituted(code, new), wanted);
    }
}

#[test]
fn every_substitution_parses_to_the_tree_that_was_meant() {
    let operators = ["||", "&&", "==", "<", "+", "-", "*", "%"];
    let binary = |left: &str, right: &str| operators.map(|op| format!("{left} {op} {right}"));
    let others = ["a ? b : c", "!a", "-1", "a[*].b", "a.*.b", "<<A\nb\nA", "{ a = 1 }"];
    let places = ["x ? p : q", "p ? q : x", "!x", "[x, p]", "{ (x) = x, p = q }", "\"p${x}\""];
    for new in binary("a", "b").iter().map(String::as_str).chain(others) {
        for code in [binary("x", "p"), binary("p", "x")].concat().iter().map(|x| &**x).chain(places)
        {
            let meant = parse::expression(&code.replace('x', &format!("({new}\n)"))).unwrap();
            let got = substituted(code, new);
            assert!(parse::expression(&got).unwrap().same_as(&meant), "{new} in {code}: {got}");
        }
    }
}

#[test]
fn a_string_joins_the_template_around_it() {
    assert_eq!(substituted(r#""${x}-db""#, r#""shop""#), r#""shop-db""#);
    assert_eq!(substituted(r#""${x}-db""#, r#""${a}-${b}""#), r#""${a}-${b}-db""#);
    assert_eq!(substituted(r#""${x}{""#, r#""$""#), r#""${"$"}{""#);
    assert_eq!(substituted(r#""${x}${n}""#, r#""""#), r#""${""}${n}""#);
}

#[test]
fn builders_follow_the_same_rule() {
    let (sum, choice) = (parsed("a + b"), parsed("a ? b : c"));
    assert_eq!(binary(&sum, BinaryOperator::Mul, &sum).text(), "(a + b) * (a + b)");
    assert_eq!(conditional(&not(&sum), &choice, &null()).text(), "!(a + b) ? (a ? b : c) : null");
    assert_eq!(
        name("a").splat(&["b"]).index(&sum).attribute("c d").text(),
        r#"(a[*].b)[a + b]["c d"]"#
    );
    let rows = For::new("k, v", &choice).filter(&sum).object(&name("k"), &object([("for", &sum)]));
    assert_eq!(rows.text(), r#"{ for k, v in(a ? b : c) : k => { "for" = a + b } if a + b }"#);
    assert_eq!(
        template([TemplatePart::Text("\"$"), TemplatePart::Value(&sum)]).text(),
        r#""\"${"$"}${a + b}""#
    );
    assert_eq!(Fragment::parse("a +"), None);
}

fn json(value: &str) -> File {
    File::parse("main.tf.json".into(), format!(r#"{{"locals": {{"a": {value}}}}}"#)).unwrap()
}

#[test]
fn json_is_read_as_native_syntax() {
    for (value, wanted) in [
        (r#""say \"\u00e9\"""#, r#""say \"é\"""#),
        (r#""${f(\"a\")}""#, r#"f("a")"#),
        (r#""\"${b[\"c\"]}""#, r#""\"${b["c"]}""#),
        (r#""%{ if b }\"%{ endif }""#, r#""%{if b}\"%{else}%{endif}""#),
        (r#"[1, {"a b": "${c}"}]"#, "[\n1,\n{\n\"a b\" = c\n},\n]"),
    ] {
        let file = json(value);
        let value = file.body.blocks[0].body.value("a").unwrap();
        assert_eq!(SourceText::of(&file).fragment(value).text(), wanted);
    }
}

#[test]
fn an_edit_is_escaped_only_inside_a_json_string() {
    let file = json(r#""\"${b}""#);
    let local = &file.body.blocks[0].body.attributes[0];
    let mut edits = Edits::default();
    let inside = local.value.children()[1].span.clone();
    edits.push(SourceText::of(&file), Edit::new(inside, r#"c["d"]"#));
    edits.push(SourceText::of(&file), Edit::new(local.name_span.clone(), r#""z""#));
    assert_eq!(edits.apply(&file.text, "\n").unwrap(), r#"{"locals": {"z": "\"${c[\"d\"]}"}}"#);
}
