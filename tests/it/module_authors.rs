//! What a module's author does: ship blocks inside the module, and check a release.

use crate::support::{ENGINES, Root, Run, blocks, engines, planned};

fn codes(run: &Run, list: &str) -> Vec<String> {
    let report = run.json();
    let entries = report[list].as_array().unwrap().iter();
    entries.map(|entry| entry["code"].as_str().unwrap().to_owned()).collect()
}

fn resource(name: &str, body: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n  {}\n}}\n", body.replace("; ", "\n  "))
}

fn store(resources: &[String]) -> String {
    format!("variable \"names\" {{}}\n{}", resources.concat())
}

fn call(name: &str, source: &str, names: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n  names = {names}\n}}\n")
}

const OWN_VALUE: &str = r#"triggers_replace = join("-", flatten(["disk", var.names]))"#;
const COUNTED: &str = "count = length(var.names); triggers_replace = var.names[count.index]";
const KEYED: &str = "for_each = toset(var.names); triggers_replace = each.key";
const INTO_MODULE: [&str; 5] = ["generate", "--out", "store/moved.tf", "--format", "json"];

#[test]
fn blocks_in_a_module_serve_a_caller_that_generate_never_saw() {
    for engine in engines() {
        let root = Root::new(engine);
        root.write("store/main.tf", store(&[resource("volume", OWN_VALUE)]));
        root.write("main.tf", call("a", "./store", "1") + &call("b", "./store", "2")).apply();
        let other = root.beside("other");
        other.write("main.tf", call("c", "../root/store", "3")).apply();
        root.write("store/main.tf", store(&[resource("disk", OWN_VALUE)]));

        assert_eq!(root.tfmoved(&INTO_MODULE).exits(0).json()["plans"], 2);
        assert_eq!(root.read("store/moved.tf"), blocks(&[("volume", "disk")]));
        assert!(!root.has("moved.tf"));
        for caller in [&root, &other] {
            assert_eq!(planned(&caller.plan(&[]), "delete"), [""; 0]);
        }
    }
}

#[test]
fn a_move_that_depends_on_the_callers_inputs_stays_in_the_root() {
    let root = Root::new(ENGINES[0]);
    root.write("store/main.tf", store(&[resource("volume", OWN_VALUE), resource("log", COUNTED)]));
    root.write("main.tf", call("a", "./store", r#"["x", "y"]"#)).apply();
    root.write("store/main.tf", store(&[resource("disk", OWN_VALUE), resource("log", KEYED)]));

    let run = root.tfmoved(&INTO_MODULE).exits(0);
    assert!(codes(&run, "notes").contains(&"stays-in-root".into()), "{}", run.stdout);
    assert_eq!(root.read("store/moved.tf"), blocks(&[("volume", "disk")]));
    assert!(root.read("moved.tf").contains("module.a.terraform_data.log[\"y\"]"));
    assert_eq!(planned(&root.plan(&[]), "delete"), [""; 0]);
}

#[test]
fn verify_suggests_addresses_that_fit_the_module_of_the_block() {
    let root = Root::new(ENGINES[0]);
    root.write("store/main.tf", store(&[resource("volume", OWN_VALUE)]));
    root.write("main.tf", call("a", "./store", "1") + &call("b", "./store", "2")).apply();
    root.write("store/main.tf", store(&[resource("disk", OWN_VALUE)]));

    root.write("store/moved.tf", blocks(&[("volume", "dsik")]));
    root.tfmoved(&["verify"]).exits(2).says("`to = terraform_data.disk`");
    root.write("store/moved.tf", blocks(&[("volmue", "disk")]));
    root.tfmoved(&["verify"]).exits(2).says("`from = terraform_data.volume`");
}

fn tag(root: &Root, name: &str) {
    let commit = "git -c user.name=ci -c user.email=ci@example.com commit -qm version";
    root.run("sh", &["-c", &format!("git init -q && git add -A && {commit} && git tag {name}")])
        .exits(0);
}

#[test]
fn a_release_is_checked_module_by_module_and_each_loss_is_named_once() {
    let root = Root::new("no-engine-is-needed");
    root.write("main.tf", call("a", "./modules/store", "1"));
    root.write("modules/store/main.tf", store(&[resource("volume", OWN_VALUE)]));
    root.write("modules/legacy/main.tf", store(&[resource("tape", OWN_VALUE)]));
    tag(&root, "v1");
    root.write("modules/store/main.tf", store(&[resource("disk", OWN_VALUE)]));
    root.write("modules/new/main.tf", store(&[resource("queue", COUNTED)]));
    std::fs::remove_dir_all(root.dir.join("modules/legacy")).unwrap();

    let check = || root.tfmoved(&["lint", "--base", "v1", "--recursive", "--format", "json"]);
    let run = check().exits(2);
    assert_eq!(codes(&run, "findings"), ["address-lost"]);
    assert_eq!(codes(&run, "notes"), ["not-compared"]);
    root.write("modules/store/moved.tf", blocks(&[("volume", "disk")]));
    check().exits(0);
    root.tfmoved(&["lint", "--base", "v2"]).exits(1).says("neither a folder nor a git commit");
}

#[test]
fn a_loss_that_is_meant_can_be_accepted_with_a_comment() {
    let root = Root::new("no-engine-is-needed");
    root.beside("v1").write("main.tf", store(&[resource("log", COUNTED)]));
    root.write("main.tf", store(&[resource("log", KEYED)]));
    root.tfmoved(&["lint", "--base", "../v1"]).exits(2);
    let accepted = format!("# tfmoved:ignore address-lost\n{}", resource("log", KEYED));
    root.write("main.tf", store(&[accepted])).tfmoved(&["lint", "--base", "../v1"]).exits(0);
}

#[test]
fn what_git_cannot_list_is_no_pass_and_a_submodule_is_compared() {
    let (root, git) = (Root::new("no-engine-is-needed"), "git -c protocol.file.allow=always");
    let library = root.beside("library");
    tag(library.write("main.tf", resource("volume", "")), "v1");
    root.run(
        "sh",
        &["-c", &format!("git init -q && {git} submodule -q add {} store", library.dir.display())],
    )
    .exits(0);
    tag(root.write("main.tf", "module \"store\" {\n  source = \"./store\"\n}\n"), "v1");
    root.tfmoved(&["lint", "--base=v1"]).exits(0);
    root.write("store/main.tf", resource("disk", ""));
    root.tfmoved(&["lint", "--base=v1"]).exits(2).says("terraform_data.volume is gone");
    root.tfmoved(&["lint", "--base=v1", "--recursive"])
        .exits(2)
        .says("terraform_data.volume is gone");

    tag(library.write("main.tf", resource("disk", "")), "v2");
    let clone = format!(
        "git config uploadpack.allowFilter true && {git} clone -q --filter=tree:0 file://$PWD ../treeless"
    );
    library.run("sh", &["-c", &clone]).exits(0);
    for flags in [&[][..], &["--recursive"]] {
        root.beside("treeless")
            .tfmoved(&[&["lint", "--base=v1"], flags].concat())
            .exits(1)
            .says("if this clone is partial");
    }
}

#[test]
fn a_release_check_lists_the_folders_that_a_fileset_goes_through() {
    let top = Root::new("terraform");
    let module = top.beside("root/store");
    let block = |name: &str, dir: &str| {
        format!(
            "resource \"terraform_data\" \"{name}\" {{\n  for_each = fileset(\"${{path.module}}{dir}\", \"**/*.json\")\n}}\n"
        )
    };
    module.write("main.tf", block("own", "") + &block("beside", "/../data"));
    top.write("store/p/q/a.json", "1").write("data/q/a.json", "1").commit();
    top.write("store/p/q/more.json", "1");
    module.tfmoved(&["lint", "--base", "HEAD"]).exits(0);
    top.run("rm", &["store/p/q/a.json", "data/q/a.json"]).exits(0);
    let report = module.tfmoved(&["lint", "--base", "HEAD"]);
    report.exits(2).says("own has other keys").says("beside has other keys");
}
