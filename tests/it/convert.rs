//! `tfmoved convert`, judged by an empty plan.

use crate::support::{NAMES, REPLACING, Root, counted, engines, planned};

#[test]
fn afterwards_removing_the_middle_item_destroys_only_that_item() {
    for engine in engines() {
        let root = Root::applied(engine, &counted(NAMES, REPLACING));
        let without_middle = ["-var=names=[\"c\", \"b\"]"];
        root.write(
            "main.tf",
            root.read("main.tf").replace("  default", "  type    = list(string)\n  default"),
        );
        assert_eq!(planned(&root.plan(&without_middle), "delete").len(), 2);
        root.tfmoved(&["convert", "terraform_data.web"]).exits(0);
        assert_eq!(
            planned(&root.apply().plan(&without_middle), "delete"),
            ["terraform_data.web[\"a\"]"]
        );
    }
}

#[test]
fn the_key_that_is_offered_converts_the_block() {
    let root = Root::applied("terraform", &counted("[{ size = 2 }, { size = 1 }]", REPLACING));
    root.tfmoved(&["convert", "--all"]).exits(2).says("terraform_data.web=item.size");
    root.tfmoved(&["convert", "--all", "--key", "terraform_data.web=item.size"])
        .exits(0)
        .says(r#"web[0] -> terraform_data.web["2"]"#);
}

#[test]
fn untouched_bytes_stay_in_tidy_and_untidy_files() {
    let tidy = counted(NAMES, REPLACING)
        .replace("\n\n  triggers_replace", " # 서울\n\n  triggers_replace");
    let untidy = format!(
        "{tidy}locals   {{\n\ttext = <<-EOT\n\t\\u00e9 %{{ for w in terraform_data.web }}${{ w.id }}%{{ endfor }}\n\tEOT\n}}"
    );
    for original in [tidy, untidy].map(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))) {
        let root = Root::applied("terraform", &original);
        root.tfmoved(&["convert", "--all", "--dry-run"])
            .exits(0)
            .says("+  for_each = { for name in var.names : name => name }");
        assert!(root.read("main.tf") == original && !root.has("moved.tf") && !root.has(".tfmoved"));
        root.tfmoved(&["convert", "--all"]).exits(0);
        let expected = original
            .replace(
                "count = length(var.names)",
                "for_each = { for name in var.names : name => name }",
            )
            .replace("var.names[count.index]", "each.value")
            .replace("in terraform_data.web }${ w.id", "in var.names }${ terraform_data.web[w].id");
        assert_eq!(root.read("main.tf"), expected);
    }
}

#[test]
fn what_cannot_be_done_safely_is_refused_whole() {
    let base = counted(NAMES, REPLACING);
    let ids = "resource \"terraform_data\" \"a\" {}\nlocals {\n  ids = [terraform_data.a.id]\n}\n";
    for (code, reason) in [
        (counted(r#"["a", "b", "a"]"#, REPLACING), "duplicates"),
        (base.replace("  default", "  sensitive = true\n  default"), "sensitive"),
        (base.replace("var.names", "local.ids") + ids, "known only after apply"),
        (base.replace("length(var.names)", "true ? 1 : 0"), "0-or-1 switch"),
        (base.clone() + "output \"o\" {\n  value = [for var in [1] : terraform_data.web[0].id]\n}\n", "main.tf:11"),
        (base.replace("\n\n  triggers", "\n  provisioner \"local-exec\" {\n    when = destroy\n    command = \"echo ${count.index}\"\n  }\n  triggers"), "destroy-time"),
        // Only the proof can know that a file is read back.
        (base.clone() + "output \"o\" {\n  value = filemd5(\"main.tf\")\n}\n", "output.o would change"),
    ] {
        let root = Root::applied("terraform", &code);
        let files = root.files();
        root.tfmoved(&["convert", "terraform_data.web"]).exits(2).says(reason).says("every file is as it was");
        assert!(root.files() == files, "{reason}");
    }
}

#[test]
fn pending_changes_are_told_apart_but_a_pending_shift_is_refused() {
    let root = Root::applied("terraform", &counted(NAMES, "input"));
    root.tfmoved(&["convert", "terraform_data.wbe"])
        .exits(2)
        .says("did you mean terraform_data.web");
    root.write("main.tf", counted(r#"["c", "b"]"#, "input"))
        .tfmoved(&["convert", "--all"])
        .exits(2)
        .says("out of step");
    root.write(
        "main.tf",
        counted(r#"["c", "a", "b", "d"]"#, "input") + "resource \"terraform_data\" \"new\" {}\n",
    );
    root.tfmoved(&["convert", "--all"]).exits(0).says("2 changes pending from before");
    assert_eq!(
        planned(&root.plan(&[]), "create"),
        ["terraform_data.new", "terraform_data.web[\"d\"]"]
    );
}

#[test]
fn a_pending_destroy_is_named_and_not_counted_as_the_rewrites() {
    let old = "resource \"terraform_data\" \"old\" {}\noutput \"gone\" { value = 1 }\n";
    Root::applied("terraform", &(counted(NAMES, "input") + old))
        .write("main.tf", counted(NAMES, "input"))
        .tfmoved(&["convert", "--all"])
        .exits(0)
        .says("terraform_data.old was already going to be DESTROYED")
        .never_says("output.gone")
        .says("3 moved, and the rewrite changes nothing else; 2 changes pending from before");
}

#[test]
fn imports_and_data_sources_follow() {
    let data = "data \"terraform_remote_state\" \"peer\" {\n  count   = length(var.names)\n  backend = \"local\"\n  config  = { path = \"../peer/terraform.tfstate\" }\n  defaults = { id = terraform_data.web[count.index].id }\n}\noutput \"ids\" {\n  value = data.terraform_remote_state.peer[*].outputs.id\n}\n";
    for engine in engines() {
        let root = Root::new(engine);
        root.beside("peer").write("main.tf", "output \"x\" {\n  value = 1\n}\n").apply();
        root.write("main.tf", counted(NAMES, "input") + data).apply();
        root.write("import.tf", "import {\n  to = terraform_data.web[1]\n  id = \"x\"\n}\n");
        root.tfmoved(&["convert", "terraform_data.web"])
            .exits(0)
            .says("data.terraform_remote_state.peer in main.tf");
        assert!(
            root.read("import.tf").contains("to = terraform_data.web[\"a\"]")
                && !root.read("moved.tf").contains("data.terraform_remote")
        );
    }
}

#[test]
fn behind_a_switch_that_is_off_just_the_named_blocks_go() {
    let code = "variable \"on\" {\n  default = true\n}\nresource \"terraform_data\" \"a\" {}\n\
                resource \"terraform_data\" \"b\" {\n  input = [terraform_data.a.id, terraform_data.a]\n}\n";
    for engine in engines() {
        let root = Root::applied(engine, code);
        root.tfmoved(&["convert", "terraform_data.a", "--when", "var.on"])
            .exits(0)
            .says("reads null");
        assert_eq!(planned(&root.plan(&["-var=on=false"]), "delete"), ["terraform_data.a[0]"]);
    }
}
