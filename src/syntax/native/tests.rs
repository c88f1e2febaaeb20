use proptest::prelude::*;

use crate::syntax::expr::{Expr, Form};
use crate::syntax::{File, parse};
use crate::testing::seeded;

fn file(text: &str) -> File {
    File::parse("main.tf".into(), text.to_owned()).unwrap()
}

/// The source of an expression and of all inside it, outermost first.
fn sources<'f>(file: &'f File, expr: &Expr) -> Vec<&'f str> {
    let inner = expr.children().into_iter().flat_map(|child| sources(file, child));
    std::iter::once(file.source(&expr.span)).chain(inner).collect()
}

/// The literal text of a template, with `_` for all else.
fn literal_text(expr: &Expr) -> String {
    match &expr.form {
        Form::Text(text) => text.clone(),
        Form::Template(_) | Form::Conditional(_) | Form::Loop(_) => {
            expr.children().into_iter().map(literal_text).collect()
        }
        _ => "_".to_owned(),
    }
}

#[test]
fn blocks_labels_and_comments_have_their_spans() {
    let text = "\u{feff}# one\r\nresource \"t\\u00e9\" n /* two */ { // three\r\n  서울 = \"# no\"\r\n}\r\nb { c = 1 }";
    let file = file(text);
    let comments: Vec<_> = file.comments.iter().map(|span| file.source(span)).collect();
    assert_eq!(comments, ["# one", "/* two */", "// three"]);
    let [block, short] = &file.body.blocks[..] else { panic!("two blocks") };
    let labels: Vec<_> = block.labels.iter().map(|l| (&**l, file.source(&l.span))).collect();
    assert_eq!(labels, [("té", "\"t\\u00e9\""), ("n", "n")]);
    assert_eq!(file.source(&block.body.span), " // three\r\n  서울 = \"# no\"\r\n");
    assert_eq!(file.source(&block.body.attributes[0].span), "서울 = \"# no\"");
    assert_eq!(file.source(&short.span), "b { c = 1 }");
    assert_eq!(file.source(&short.body.attributes[0].span), "c = 1");
}

#[test]
fn expressions_have_their_spans() {
    let file =
        file("a = -1.50 + x . y[ z ].0 * !b ? f(l...) : { k = \"é${ v }\", (k) : [] } # c\n");
    let value = file.body.value("a").unwrap();
    assert_eq!(
        sources(&file, value)[1..],
        [
            "-1.50 + x . y[ z ].0 * !b",
            "-1.50",
            "x . y[ z ].0 * !b",
            "x . y[ z ].0",
            "z",
            "0",
            "!b",
            "b",
            "f(l...)",
            "l",
            "l",
            "{ k = \"é${ v }\", (k) : [] }",
            "k",
            "\"é${ v }\"",
            "é",
            "v",
            "(k)",
            "k",
            "[]"
        ]
    );
    let reference = parse::expression("x . y[ z ]").unwrap();
    let (_, accesses) = reference.reference().unwrap();
    assert_eq!((&accesses[0].span, &accesses[0].name_span), (&(2..5), &(4..5)));
    assert_eq!(accesses[1].span, 5..10);
}

#[test]
fn what_hcl_edit_refuses_is_read() {
    let same = [
        (
            "{ for k in l :\n k\n + 1 => k ? 1 :\n 2\n ... if\n a\n && b }",
            "{for k in l : k + 1 => k ? 1 : 2... if a && b}",
        ),
        ("[for\r\n k in a\n ? b\n : c : k]", "[for k in a ? b : c : k]"),
        ("{ # note\n for/**/k in a\n.b : k => !\nk }", "{for k in a.b : k => !k}"),
        ("(-\n x)", "-x"),
        ("\"%{ if a\n && b }x%{ endif }\"", "\"%{if a && b}x%{endif}\""),
        ("l.01", "l[1]"),
        ("1.e2", "100"),
        ("1e999", "10e998"),
        ("{ a = [b] == c\n (d) = 1 }", "{ a = [b] == c, (d) = 1 }"),
        ("{ null = 1, true = 2 }", "{ \"null\" = 1, \"true\" = 2 }"),
        ("[1, # lone \r here\n 2]", "[1, 2]"),
    ];
    for (written, plain) in same {
        let file = file(&format!("a = {written}\n"));
        let value = file.body.value("a").unwrap();
        assert!(value.same_as(&parse::expression(plain).unwrap()), "{written}");
        assert_eq!(file.source(&value.span), written);
    }
}

#[test]
fn any_key_may_be_repeated_any_number_of_times() {
    for key in ["a", "\"*\"", "\"\"", "1", "(var.k)", "\"${k}\"", "a ? b : c"] {
        let file = file(&format!("a = {{\n{}}}\n", format!("{key} = 1\n").repeat(100)));
        let Form::Object(items) = &file.body.value("a").unwrap().form else { panic!("{key}") };
        assert_eq!(items.len(), 100);
        assert!(items.iter().all(|(written, _)| file.source(&written.span) == key), "{key}");
    }
}

#[test]
fn literal_text_says_what_the_engine_reads() {
    let cases = [
        ("<<EOT\nEOTX\nEOT is not the end\n\\n\"\n  EOT  ", "EOTX\nEOT is not the end\n\\n\"\n"),
        ("<<EOT\nEOT", ""),
        ("<<EOT\r\n${a}EOT\r\nEOT", "_EOT\r\n"),
        ("<<-EOT\n    a\n\n      ${b}\n    EOT", "a\n\n  _\n"),
        ("<<-EOT\n  a\n${b}\nEOT", "  a\n_\n"),
        ("<<-EOT\n\t%{ if c }\n\t\tb\n\t%{ endif }\nEOT", "_\n\tb\n\n"),
        ("<<EOT\n%{ for x in l ~}\n  a\n%{ endfor ~}\nEOT", "_  a\n"),
        ("<<A\n${<<B\nA\nB\n}\nA", "A\n\n"),
        (r#""a ${~ b ~} c""#, "a_c"),
        (r#""%{ if c }\"\n%{ endif }""#, "_\"\n"),
        (r#""$${a} $$${b} %%{c} $ % \U0001F600""#, "${a} $${b} %{c} $ % 😀"),
    ];
    for (written, expected) in cases {
        let file = file(&format!("a = {written}\nb = <<EOT\nlater\nEOT\n"));
        let value = file.body.value("a").unwrap();
        assert_eq!(literal_text(value), expected, "{written}");
        assert_eq!(file.source(&value.span), written.trim_end());
        assert_eq!(file.body.value("b").unwrap().as_text(), Some("later\n"));
    }
}

#[test]
fn only_a_lone_interpolation_passes_its_value_through() {
    let passes = |text| !matches!(parse::expression(text).unwrap().bare().form, Form::Template(_));
    assert!(passes(r#""${[for x in l : x]}""#));
    assert!(!passes(r#""%{ for x in l }${x}%{ endfor }""#));
    assert!(!passes(r#""%{ if c }${x}%{ endif }""#));
    assert!(!passes(r#"" ${~ x}""#));
}

#[test]
fn an_error_names_its_line() {
    let wrong = [
        "b = ",
        "b = \"open",
        "b = \"\\q\"",
        "b = <<EOT\nnever closed",
        "/* never closed",
        "b = { c }",
        "b = (1]",
        "b = \"${\"",
        "a = 2",
        "}",
    ];
    for line in wrong {
        let error =
            File::parse("main.tf".into(), format!("a = {{ k = 1 }}\n{line}\n")).unwrap_err();
        assert!(error.to_string().starts_with("main.tf:2: "), "{line}: {error}");
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_text_panics(
        pieces in prop::collection::vec(prop::sample::select(&[
            "a", "é", "=", "{", "}", "[", "]", "(", ")", "\"", "${", "%{", "~", "$", "\\", "\n",
            "\r", " ", ",", ":", "?", ".", "1", "-", "<<E\n", "E\n", "for ", "#", "/*", "*/",
        ][..]), 0..14),
    ) {
        let text = pieces.concat();
        for expr in [parse::expression(&text), parse::template(&text)].into_iter().flatten() {
            prop_assert!(text.get(expr.span).is_some());
        }
        let _ = File::parse("main.tf".into(), format!("a = {text}"));
        let _ = File::parse("main.tf".into(), text);
    }
}
