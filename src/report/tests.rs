use super::*;
use crate::diagnostic::{Code, Diagnostic};

fn rendered(format: Format, findings: usize, message: &str) -> String {
    let findings = (0..findings)
        .map(|n| Diagnostic::new(Code::Destroyed, format!("{n} {message}")).into())
        .collect();
    let mut out = Vec::new();
    let report = Report::Generate(Migration { findings, ..Migration::default() });
    let layout =
        Layout { detail: Detail::Full, command_line: &CommandLine::default(), width: Some(60) };
    report.render(format, layout, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn a_comment_stays_within_the_size_limit_even_in_full() {
    let comment = rendered(Format::Markdown, 20_000, &"long ".repeat(40));
    assert!(comment.len() < 65_536 && comment.contains(" more\n") && comment.contains("**Next:**"));
}

#[test]
fn a_key_cannot_end_its_code_block() {
    let comment = rendered(Format::Markdown, 1, "t.n[\"```` @team <img>\"]");
    assert!(comment.contains("`````text\n0 t.n[\"```` @team <img>\"]\n`````"), "{comment}");
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    assert!(
        rendered(Format::Text, 1, "a\x1b]0;title\x07\u{202e}b")
            .contains(r"a\u{1b}]0;title\u{7}\u{202e}b")
    );
}

#[test]
fn wrapping_never_breaks_a_flag_to_paste() {
    let flag = r#"--allow-destroy 'aws_route53_record.main["www.shop.example A"]'"#;
    assert_eq!(
        wrapped(&format!("if that is intended: {flag}"), 4, "  ", Some(60)),
        format!("if that is intended:\n  {flag}")
    );
}
