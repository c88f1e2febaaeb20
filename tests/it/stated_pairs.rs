//! `--pair` with `*`, and `--pairs`.

use crate::support::{Moves, Root, moves_in};

/// Blocks whose instances nothing tells apart.
fn twins(labels: &[&str], keys: &str) -> String {
    let block = |label| {
        format!("resource \"terraform_data\" \"{label}\" {{\n  for_each = toset({keys})\n}}\n")
    };
    labels.iter().map(block).collect()
}

fn moves(root: &Root, arguments: &[&str]) -> Moves {
    let arguments = [&["generate", "--dry-run", "--format", "json"], arguments].concat();
    moves_in(&root.tfmoved(&arguments).exits(0).json()["moves"], "from", "to")
}

fn target<'m>(moves: &'m Moves, from: &str) -> &'m str {
    moves[&format!("terraform_data.{from}")].trim_start_matches("terraform_data.")
}

#[test]
fn a_star_is_the_same_text_on_both_sides_and_an_exact_pair_wins() {
    let root = Root::applied("terraform", &twins(&["old"], r#"["a", "b", "c"]"#));
    root.write("main.tf", twins(&["new"], r#"["eu-a", "eu-b", "other"]"#));
    let wildcard = r#"terraform_data.old["*"]=terraform_data.new["eu-*"]"#;
    let exact = r#"terraform_data.old["b"]=terraform_data.new["other"]"#;
    let rest = r#"terraform_data.old["c"]=terraform_data.new["eu-b"]"#;
    let moves = moves(&root, &["--pair", wildcard, "--pair", exact, "--pair", rest]);
    assert_eq!(target(&moves, r#"old["a"]"#), r#"new["eu-a"]"#);
    assert_eq!(target(&moves, r#"old["b"]"#), r#"new["other"]"#);

    root.tfmoved(&["generate", "--pair", &wildcard.replace("eu-", "us-")]).exits(1).says("us-*");
    root.tfmoved(&["generate", "--pair", "terraform_data.o*=terraform_data.new"]).exits(1);
}

#[test]
fn a_key_that_holds_a_star_means_itself() {
    let keys = r#"["*.example.com", "www.example.com"]"#;
    let root = Root::applied("terraform", &twins(&["old"], keys));
    root.write("main.tf", twins(&["left", "right"], keys)).write(
        "pairs.txt",
        "# the wildcard certificate goes left\r\n\r\n\
         terraform_data.old[\"*.example.com\"]=terraform_data.left[\"*.example.com\"]\r\n\
         terraform_data.old[\"www.*\"] = terraform_data.right[\"www.*\"]\r\n",
    );
    let moves = moves(&root, &["--pairs", "pairs.txt"]);
    assert_eq!(target(&moves, r#"old["*.example.com"]"#), r#"left["*.example.com"]"#);
    assert_eq!(target(&moves, r#"old["www.example.com"]"#), r#"right["www.example.com"]"#);
    root.tfmoved(&["generate", "--pairs", "pairs.txt"]).says("`tfmoved verify --pairs pairs.txt`");
    root.tfmoved(&["verify", "--pairs", "pairs.txt"]).exits(0);

    root.write("pairs.txt", "\npassword = hunter22\n");
    let run = root.tfmoved(&["generate", "--pairs", "pairs.txt"]);
    run.exits(1).says("line 2").never_says("hunter22");
}

#[test]
fn a_pair_that_the_engine_refuses_is_not_advised_again() {
    let root = Root::with_providers("terraform");
    let code = |kind: &str| format!("resource \"{kind}\" \"token\" {{\n  length = 3\n}}\n");
    root.write("main.tf", code("random_pet")).apply().write("main.tf", code("random_password"));
    let pair = "random_pet.token=random_password.token";
    root.tfmoved(&["generate", "--pair", pair]).exits(2).never_says("--pair");
}
