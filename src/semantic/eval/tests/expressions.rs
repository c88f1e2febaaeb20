//! Random expressions: each form below, with its `@` holes filled by samples or by other forms.

pub(super) const VARIABLES: &str = r#"
variable "strings" {
  type    = list(string)
  default = ["b", 1, true, "b"]
}
variable "numbers" {
  type    = list(number)
  default = [10, "9", 2.5]
}
variable "no_strings" {
  type    = list(string)
  default = []
}
variable "no_list" {
  type    = list(string)
  default = null
}
variable "no_string" {
  type    = string
  default = null
}
variable "set" {
  type    = set(number)
  default = [10, 9, "10"]
}
variable "any" {
  type    = list(any)
  default = [{ a = 1 }, { a = "x" }]
}
variable "tags" {
  type    = map(string)
  default = { b = 2, a = "x" }
}
variable "rules" {
  type = set(object({
    name  = string
    port  = optional(number, 80)
    extra = optional(object({ on = optional(bool, true), note = optional(string) }), {})
  }))
  default = [{ name = "web", port = null, other = 1 }, { name = "db", port = "5432", extra = { on = "false" } }]
}
variable "pair" {
  type    = tuple([string, list(number)])
  default = [1, ["2"]]
}
"#;

pub(super) const FILES: [(&str, &str); 2] = [
    ("names.txt", "ann\nbo\n"),
    ("greeting.tpl", "%{ for key, item in items ~}\n${key}=${item}\n%{ endfor ~}"),
];

/// By the letter of the hole that they fill.
#[rustfmt::skip]
const SAMPLES: [(char, &[&str]); 11] = [
    ('S', &[
        r#""""#, r#""a""#, r#""b""#, r#""Web-01 east_x""#, r#"" a,b,,c\n""#, r#""10""#, r#""007""#, r#""1.50""#,
        r#""true""#, r#""e\u0301ß""#, r#""<a&\"b\">""#, r#""a/b/c.txt""#, r#""-""#, "var.no_string",
    ]),
    ('N', &["0", "1", "2", "3", "-1", "-7", "10", "2.5", "0.1", "1e3", "123456789012", "9007199254740993"]),
    ('I', &["0", "1", "1", "2", "3", "8", "-1"]),
    ('B', &["true", "false"]),
    ('L', &[
        "[]", r#"["a"]"#, r#"["b", "a", "b"]"#, r#"["a", "", null]"#, "[3, 1, 10]", r#"[1, "a", true]"#,
        r#"[["a"], [], ["b", ["c"]]]"#, "[true, false]", "[{ a = 2 }, { a = 10 }, { a = 2 }]",
        r#"[{ a = 1 }, { b = "x" }]"#, r#"[["b", 1], ["a", 2]]"#, "var.strings", "var.numbers", "var.no_strings",
        "var.no_list", "var.set", "var.any", "var.rules", "var.pair",
    ]),
    ('M', &[
        "{}", r#"{ a = "x" }"#, r#"{ b = 1, a = "x" }"#, "{ a = 1, b = 2 }", "{ a = null }",
        r#"{ b = ["x", "y"], a = ["x"] }"#, "{ a = { a = true } }", "var.tags",
    ]),
    ('R', &[
        r#""10.0.0.0/16""#, r#""10.1.2.3/22""#, r#""192.168.0.0/30""#, r#""fd00:1:0:a::/56""#, r#""10.0.0.0""#,
    ]),
    ('P', &[
        "[a-z]+", r"\\d*", "(a)|(b)", "(?P<x>.)(?P<y>,)?", r"^\\s|\\s$", "(?i)web", r"[^\\w]", "[[:upper:]]", "",
    ]),
    ('F', &[
        "%s", "%v", "%d", "%03d", "%5s|", "%-4v|", "%q", "%t", "%x", "%04x", "%02s", "100%%%s", "%[1]s%[1]v", "none",
    ]),
    ('Y', &[
        "a", "no", "Y", "~", "010", "1.50", "-3", "1_000", "0x1f", "2001-01-02", "10.0.0.1", "10.0.0.0/8", "'no'",
        "[a, 1, {b: off}]", "&x [1]", r"|\n  x\n  y\n", r">-\n  x\n  y", "1:30", "1.2.3", "5g", "nULL", ".inf",
        r"\n- a\n- b: 1\n  b: 2", r"&x {a: 1, b: 1}\nc:\n  <<: *x\n  b: 2", r"{1: a, yes: b}",
    ]),
    ('C', &[
        r"a,b\n1,2\n", r"a,b\r\n1,\r\n\r\n3,4", r#"a\n\"x,\"\"y\"\"\n z\""#, "a", r"a,b\n1", r#"a\nx\"y"#, r"a, b\n 1,2 ",
    ]),
];

/// By the letter of what they give. `@A` is a hole for anything, and `@A` forms give anything.
#[rustfmt::skip]
const FORMS: [(char, &[&str]); 6] = [
    ('S', &[
        r#""${@S}-${@N}""#, r#""%{ if @B }${@N}%{ else }x %{~ endif }""#, r#""%{ for x in @L }${x},%{ endfor }""#,
        "lower(@S)", "upper(@S)", "title(@S)", "strrev(@S)", "trimspace(@S)", "chomp(@S)", "trim(@S, @S)",
        "trimprefix(@S, @S)", "trimsuffix(@S, @S)", "substr(@S, @I, @I)", "replace(@S, @S, @S)",
        r#"replace(@S, "/@P/", "<$1>")"#, "basename(@S)", "dirname(@S)", "join(@S, @L)", "join(@S, @L, @L)",
        r#"format("@F", @S)"#, r#"format("@F", @N)"#, r#"format("@F", @A)"#, r#"format("%s-%v", [@S, @N]...)"#,
        "tostring(@A)", "jsonencode(@A)", "base64encode(@S)", "base64decode(base64encode(@S))", "md5(@S)",
        "sha1(@S)", "sha256(@S)", "sha512(@S)", "base64sha256(@S)", "cidrsubnet(@R, @I, @I)", "cidrhost(@R, @N)",
        r#"file("${path.module}/names.txt")"#, r#"filebase64("names.txt")"#, r#"filemd5("names.txt")"#,
        r#"templatefile("greeting.tpl", { items = @L })"#,
    ]),
    ('N', &[
        "(@N + @N)", "(@N - @N)", "(@N * @N)", "(@N / @N)", "(@N % @N)", "(-(@N))", "floor(@N / @N)", "ceil(@N / @N)",
        "floor(@N)", "ceil(@N)", "abs(@N)", "signum(@N)", "max(@N, @N)", "min(@L...)", "pow(@I, @I)", "sum(@L)",
        "parseint(@S, 16)", "tonumber(@S)", "length(@A)", "index(concat(@L, [\"b\"]), \"b\")", "index([@A, 1], 1)",
    ]),
    ('B', &[
        "(@A == @A)", "(@L != @L)", "(@M == @M)", "(@N < @N)", "(@N >= @N)", "(@B && @B)", "(@B || @B)", "(!@B)",
        "tobool(@S)", "can(@A)", "contains(@L, @S)", "contains(@L, @A)", "alltrue(@L)", "anytrue(@L)",
        "startswith(@S, @S)", "endswith(@S, @S)", "strcontains(@S, @S)", r#"fileexists("names.txt")"#,
    ]),
    ('L', &[
        "[@A, @A]", "(@B ? @L : @L)", "(@B ? @L : [])", "[for k, v in @L : [k, v]]", "[for v in @M : v if @B]",
        "(@A)[*]", "(@L)[*].a", "(@L).*.a", "tolist(@L)", "toset(@L)", "concat(@L, @L)", "flatten(@L)", "compact(@L)",
        "distinct(@L)", "sort(@L)", "reverse(@L)", "slice(@L, @I, @I)", "chunklist(@L, @I)", "coalescelist(@L, @L)",
        r#"matchkeys([1, 2], [@S, "a"], [@S, "a"])"#, "keys(@M)", "values(@M)", "range(@I)", "range(@I, @I)",
        "range(@I, @N, @I)", "split(@S, @S)", r#"regexall("@P", @S)"#, r#"formatlist("%s-%v", @L, @A)"#,
        "setunion(@L, @L)", "setintersection(@L, @L)", "setsubtract(@L, @L)", "setproduct(@L, @L)",
        "cidrsubnets(@R, @I, @I, @I)", r#"csvdecode("@C")"#,
    ]),
    ('M', &[
        "{ (@S) = @A, a = @A }", "(@B ? @M : @M)", "{ for v in @L : v => 1 }", "{ for k, v in @L : v => k... }",
        "tomap(@M)", "merge(@M, @M)", "merge(@M, null)", "merge(@L...)", "zipmap(@L, @L)", "zipmap(keys(@M), [@A])",
        r#"transpose({ b = @L, a = ["a"] })"#, r#"yamldecode("k: @Y")"#,
    ]),
    ('A', &[
        "(@B ? @A : @A)", "(@B ? @N : @S)", "(@B ? null : @A)", "(@L)[@I]", "(@M)[@S]", "(@M).a", "try(@A, @A)",
        "element(@L, @N)", "lookup(@M, @S, @A)", r#"lookup(@M, "a")"#, "one(@L)", "coalesce(@A, @A)",
        "coalesce(@S, @N)", "nonsensitive(sensitive(@A))", "jsondecode(jsonencode(@A))", "jsondecode(@S)",
        r#"regex("@P", @S)"#, r#""${@A}""#,
    ]),
];

const ROUNDS: usize = 40;

/// Each expression, with the form that it was made from.
pub(super) fn generate(seed: u64) -> Vec<(&'static str, String)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let forms = FORMS.iter().flat_map(|(_, forms)| forms.iter().copied());
    let rounds = forms.flat_map(|form| (0..ROUNDS).map(move |round| (form, round % 3)));
    rounds.map(|(form, depth)| (form, fill(form, depth, &mut random))).collect()
}

fn fill(form: &str, depth: usize, random: &mut fastrand::Rng) -> String {
    let mut parts = form.split('@');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (hole, rest) = part.split_at(1);
        text += &pick(hole.chars().next().unwrap(), depth, random);
        text += rest;
    }
    text
}

fn pick(hole: char, depth: usize, random: &mut fastrand::Rng) -> String {
    let table = |table: &[(char, &'static [&'static str])], kind: char| {
        table.iter().find(|(letter, _)| *letter == kind).map(|(_, entries)| *entries)
    };
    // Now and then a hole gets the wrong type, to compare conversions and errors too.
    let is_any = hole == 'A' || (table(&FORMS, hole).is_some() && random.u8(..12) == 0);
    let kind =
        if is_any { random.choice("SNBLMA".chars().collect::<Vec<_>>()).unwrap() } else { hole };
    match table(&FORMS, kind).filter(|_| depth > 0 && random.bool()) {
        Some(forms) => fill(random.choice(forms).unwrap(), depth - 1, random),
        None => {
            table(&SAMPLES, kind).and_then(|all| random.choice(all)).unwrap_or(&"null").to_string()
        }
    }
}
