//! Nothing is lost or leaked.

use std::collections::BTreeMap;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{
    ENGINES, NAMES, REPLACING, RIGHT, Root, Run, blocks, counted, keyed, refactored,
};

/// Starts a command whose engine stops at the plan with the candidate blocks, and waits for that.
/// The engine goes on when the file `go` appears, and notes an interrupt in `told`.
fn stalled(root: &Root, arguments: &[&str]) -> Child {
    let engine = root.wrapper(
        r#"if [ "$1" = plan ] && grep -qs '^moved' ./*.tf; then
  trap 'echo once >>../told; exit 1' INT
  touch ../stalled
  tries=0
  until [ -e ../go ] || [ $((tries += 1)) -gt 1200 ]; do sleep 0.05; done
  [ ! -e ../killed ] || exit 1
fi"#,
    );
    let mut command = root.command("tfmoved", &[arguments, &["--engine", &engine]].concat());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !root.has("../stalled") {
        assert!(child.try_wait().unwrap().is_none(), "it ended before its proof");
        std::thread::sleep(Duration::from_millis(20));
    }
    child
}

fn signal(child: Child, signal: Signal) -> Run {
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

fn temp_files(root: &Root) -> usize {
    std::fs::read_dir(root.temp_dir()).unwrap().count()
}

#[test]
fn an_interrupt_reaches_the_engine_once_and_leaves_nothing() {
    for (how, arguments) in [
        (Signal::INT, &["generate"][..]),
        (Signal::TERM, &["generate"]),
        (Signal::TERM, &["convert", "--all"]),
    ] {
        let root = if arguments[0] == "convert" {
            Root::applied("terraform", &counted(NAMES, REPLACING))
        } else {
            refactored("terraform")
        };
        let files = root.files();
        signal(stalled(&root, arguments), how).exits(1).says("interrupted");
        assert_eq!((root.read("../told"), temp_files(&root)), ("once\n".into(), 0));
        assert!(root.files() == files);
    }
}

#[test]
fn after_a_kill_the_next_run_cleans_up_and_counts_no_leftover() {
    let root = refactored("terraform");
    let files = root.files();
    signal(stalled(&root, &["generate"]), Signal::KILL);
    root.write("../killed", "").write("../go", "");
    assert!(root.files() != files && temp_files(&root) == 1);
    root.plan(&[]);
    root.tfmoved(&["verify", "--plan", "plan.json"]).exits(2).says("interrupted run left behind");
    root.tfmoved(&["verify"]).exits(2).says("no block moves it");
    assert!(root.files().keys().all(|name| !name.contains("tfmoved")) && temp_files(&root) == 0);
}

#[test]
fn after_a_kill_the_next_run_takes_an_unproved_rewrite_back() {
    let root = Root::applied("terraform", &counted(NAMES, REPLACING));
    let files = root.files();
    signal(stalled(&root, &["convert", "--all"]), Signal::KILL);
    root.write("../killed", "").write("../go", "");
    assert!(root.read("main.tf").contains("for_each"));
    root.tfmoved(&["verify"]).exits(0).says("is now taken back");
    assert!(root.files() == files);
}

/// A rename that stops at its proof, and the files as they were.
fn renaming() -> (Root, Child, BTreeMap<String, Vec<u8>>) {
    let root = Root::applied("terraform", &counted(NAMES, REPLACING));
    let files = root.files();
    let child = stalled(&root, &["mv", "terraform_data.web", "terraform_data.site"]);
    (root, child, files)
}

/// Without the hidden links by which a run that is under way could take its change back.
fn own_files(root: &Root) -> BTreeMap<String, Vec<u8>> {
    root.files().into_iter().filter(|(name, _)| !name.starts_with(".tfmoved")).collect()
}

fn resume(root: &Root, child: Child) -> Run {
    root.write("../go", "");
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_killed_change_stays_once_the_state_or_a_file_has_moved_on() {
    for is_applied in [true, false] {
        let (root, child, _) = renaming();
        signal(child, Signal::KILL);
        root.write("../killed", "").write("../go", "");
        if is_applied {
            root.apply();
        } else {
            root.write("more.tf", "output \"site\" {\n  value = terraform_data.site\n}\n");
        }
        let files = own_files(&root);
        root.tfmoved(&["verify"]).exits(0).says("not taken back").says("main.tf and moved.tf");
        assert!(root.files() == files);
        assert!(root.read(".tfmoved/.git/unfinished.kept.json").contains(r#"\"web\""#));
        root.tfmoved(&["verify"]).exits(0).never_says("killed");
    }
}

#[test]
fn an_edit_during_the_proof_outlives_the_undo() {
    let (root, child, _) = renaming();
    root.write("main.tf", format!("# mine\n{}", root.read("main.tf")));
    resume(&root, child).exits(1).says("was taken back");
    assert_eq!(root.read("main.tf"), format!("# mine\n{}", counted(NAMES, REPLACING)));
    assert!(!root.has("moved.tf"));
}

#[test]
fn an_edit_to_the_same_lines_leaves_the_change_whole() {
    let (root, child, _) = renaming();
    root.write("main.tf", root.read("main.tf").replace("\"site\" {", "\"site\" { # mine"));
    let files = own_files(&root);
    resume(&root, child).exits(1).says("not taken back").never_says("as it was");
    assert!(root.files() == files && root.has("moved.tf"));
}

#[test]
fn an_apply_during_the_proof_is_never_undone() {
    let (root, child, _) = renaming();
    root.apply();
    let files = own_files(&root);
    signal(child, Signal::TERM).exits(1).says("not taken back");
    assert!(root.files() == files);
}

#[cfg(target_os = "linux")]
#[test]
fn an_undo_needs_no_disk_space() {
    use rustix::process::{Resource, Rlimit, prlimit};

    let (root, child, files) = renaming();
    // From here on, a write of even one byte would end the process.
    let nothing = Rlimit { current: Some(0), maximum: Some(0) };
    prlimit(Some(Pid::from_child(&child)), Resource::Fsize, nothing).unwrap();
    signal(child, Signal::TERM).exits(1).says("was taken back");
    assert!(root.files() == files && !root.has(".tfmoved/.git/unfinished.json"));
}

#[test]
fn a_file_keeps_its_owner_and_its_hard_links() {
    use std::os::unix::fs::{MetadataExt, chown};

    let root = Root::applied("terraform", &counted(NAMES, REPLACING));
    root.write("out.tf", "output \"web\" {\n  value = length(terraform_data.web)\n}\n");
    std::fs::hard_link(root.dir.join("out.tf"), root.dir.join("../twin.tf")).unwrap();
    // Only the superuser can give a file away. For anyone else, the owner is their own.
    let main = root.dir.join("main.tf");
    if rustix::process::geteuid().is_root() {
        chown(&main, Some(65534), Some(65533)).unwrap();
    }
    let owner = || main.metadata().map(|file| (file.uid(), file.gid())).unwrap();
    let before = owner();
    root.tfmoved(&["mv", "terraform_data.web", "terraform_data.site"]).exits(0);
    assert_eq!(owner(), before);
    assert!(root.read("../twin.tf").contains("terraform_data.site"));
}

#[test]
fn a_second_run_is_turned_away_and_an_edit_meanwhile_is_kept() {
    for file in ["moved.tf", "main.tf"] {
        let root = refactored("terraform");
        let first = stalled(&root, &["generate"]);
        root.tfmoved(&["generate"]).exits(1).says("another tfmoved is running");
        let scratch = std::fs::read_dir(root.temp_dir()).unwrap().next().unwrap().unwrap();
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&scratch.metadata().unwrap()) & 0o777,
            0o700
        );

        let edited = if file == "main.tf" { root.read(file) } else { String::new() } + "# mine\n";
        root.write(file, &edited).write("../go", "");
        Run::from(first.wait_with_output().unwrap())
            .exits(1)
            .says("changed while tfmoved was running");
        assert_eq!((root.read(file), root.has("moved.tf")), (edited, file == "moved.tf"));
    }
}

#[test]
fn a_write_that_fails_leaves_the_file_whole() {
    let root = refactored("terraform");
    root.plan(&[]);
    root.write("moved.tf", "# mine\n".repeat(2000));
    let files = root.files();
    // A limit on file size stands in for a full disk.
    root.run("sh", &["-c", "trap '' XFSZ; ulimit -f 8; exec tfmoved generate --plan plan.json"])
        .exits(1)
        .says("cannot write moved.tf");
    root.tfmoved(&["generate", "--plan", "plan.json", "--out", "missing/moved.tf"])
        .exits(1)
        .says("cannot write");
    root.run("chmod", &["a-w", "moved.tf"]).exits(0);
    root.tfmoved(&["generate", "--plan", "plan.json"]).exits(1).says("permission");
    assert!(root.files() == files);
}

#[test]
fn a_read_only_folder_is_an_error_that_changes_nothing() {
    use std::os::unix::process::CommandExt;

    let root = refactored("terraform");
    root.plan(&[]);
    // Another user must be able to reach the binary, since permissions do not bind the superuser.
    root.run(
        "sh",
        &[
            "-c",
            "cp \"$(command -v tfmoved)\" ../tfmoved && chmod a+rx .. ../tfmoved && chmod a-w .",
        ],
    )
    .exits(0);
    let mut command = root.command("sh", &["-c", "../tfmoved verify --plan plan.json; echo \"verify $?\"; ../tfmoved generate --plan plan.json"]);
    if rustix::process::geteuid().is_root() {
        command.uid(65534);
    }
    Run::from(command.output().unwrap()).exits(1).says("verify 2").says("cannot write moved.tf");
    assert!(!root.has("moved.tf"));
    root.run("chmod", &["u+w", "."]).exits(0);
}

#[test]
fn a_linked_file_stays_a_link_with_its_mode() {
    let root = refactored("terraform");
    root.write("../shared.tf", "")
        .run("sh", &["-c", "chmod 640 ../shared.tf && ln -s ../shared.tf moved.tf"])
        .exits(0);
    root.tfmoved(&["generate"]).exits(0);
    assert_eq!(root.read("../shared.tf"), blocks(&RIGHT));
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&root.dir.join("moved.tf").metadata().unwrap())
            & 0o777,
        0o640
    );
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    let root = refactored("terraform");
    for format in ["text", "json", "markdown"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run: Run = root
            .command("tfmoved", &["verify", "--format", format])
            .stdout(writer)
            .output()
            .unwrap()
            .into();
        run.exits(2).never_says("Error");
    }
}

#[test]
fn no_output_shows_a_secret_or_a_copy_of_one() {
    let secrets = "variable \"secrets\" {\n  sensitive = true\n  default = { c = { s3cr3t-key = \"s3cr3t<c>\" }, a = { k = \"s3cr3t-a\" }, b = { k = \"s3cr3t-b\" }, d = { k = \"s3cr3t-d\" } }\n}\n";
    let copy = "resource \"terraform_data\" \"copy\" {\n  input = values(terraform_data.web)[0].output\n}\n";
    let failing = "output \"o\" {\n  value = 1\n  precondition {\n    condition = var.names == []\n    error_message = \"saw ${jsonencode(nonsensitive(var.secrets.c[\"s3cr3t-key\"]))}\"\n  }\n}\n";
    for engine in ENGINES {
        let root = Root::applied(
            engine,
            &(counted(NAMES, "input")
                .replace("var.names[count.index]", "var.secrets[var.names[count.index]]")
                + secrets),
        );
        let after = keyed(r#"["d", "a", "b"]"#, "input")
            .replace("each.key", "var.secrets[each.key]")
            + secrets
            + copy;
        root.write("main.tf", &after).plan(&[]);
        for format in ["text", "json", "markdown"] {
            for command in [
                &["generate", "--dry-run"][..],
                &["verify"],
                &["explain", "terraform_data.web[0]"],
                &["lint"],
            ] {
                let flags = ["--plan", "plan.json", "--format", format, "--full"];
                let run = root.tfmoved(&[command, &flags].concat()).never_says("s3cr3t");
                assert!(matches!(run.code, 0 | 2) && !run.stdout.is_empty(), "{}", run.output());
            }
        }
        root.write("main.tf", after + failing);
        root.tfmoved(&["verify"]).exits(2).says("saw \"(sensitive)\"").never_says("s3cr3t");
        root.write("wrong.json", r#"{"format_version": "1.2", "resource_changes": "s3cr3t"}"#);
        root.tfmoved(&["verify", "--plan", "wrong.json"]).exits(1).never_says("s3cr3t");
    }
}
