//! `tfmoved snapshot`, and the store.

use crate::backends::ENCRYPTION;
use crate::support::{ENGINES, NAMES, REPLACING, Root, counted, project, refactored};

#[test]
fn it_keeps_the_list_verbatim_and_a_private_copy() {
    for engine in ENGINES {
        let root = Root::new(engine);
        let keys = r#"toset(["n10", "n2", "a \"b\"", "é\u00a0"])"#;
        root.write("m/main.tf", "resource \"terraform_data\" \"x\" {\n  count = 11\n}\n");
        root.write("main.tf", format!("module \"m\" {{\n  source = \"./m\"\n  count = 2\n}}\nresource \"terraform_data\" \"z\" {{\n  for_each = {keys}\n}}\n")).apply();
        root.tfmoved(&["snapshot", "--name", "first"]).exits(0).says("26 objects");
        root.tfmoved(&[
            "snapshot",
            "--name",
            "file",
            "--state",
            "terraform.tfstate",
            "--engine",
            "none",
        ])
        .exits(0);
        for name in ["first", "file"] {
            assert_eq!(
                root.read(&format!(".tfmoved/.git/snapshots/{name}/state-list.txt")),
                root.tf(&["state", "list"])
            );
        }
        assert_eq!(root.read(".tfmoved/.gitignore"), "*\n");
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            let copy = root.dir.join(".tfmoved/.git/snapshots/first/terraform.tfstate");
            assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
        root.tfmoved(&["snapshot", "--name", "first"]).exits(1).says("never overwritten");
        root.tfmoved(&["snapshot", "--name", "../up"]).exits(1);
        let listed = root.tfmoved(&["snapshot", "--list", "--format", "json"]).json();
        assert_eq!(listed["snapshots"][0]["engine"], engine);
        assert_eq!(listed["snapshots"][1]["workspace"], "default");
    }
}

#[test]
fn no_state_and_no_init_are_errors_with_a_next_step() {
    for engine in ENGINES {
        let root = Root::new(engine);
        root.write("main.tf", counted(NAMES, REPLACING))
            .tfmoved(&["snapshot"])
            .exits(1)
            .says("there is no state");
        root.write("backend.tf", "terraform {\n  backend \"local\" {}\n}\n")
            .tfmoved(&["snapshot"])
            .exits(1)
            .says("init` in this folder");
        assert!(!root.has(".tfmoved") && !root.has(".terraform"));
    }
}

#[test]
fn an_encrypted_state_is_not_copied_in_clear_and_still_verifies() {
    let root = Root::new("tofu");
    root.write("encryption.tf", ENCRYPTION)
        .write("main.tf", "resource \"terraform_data\" \"a\" {\n  input = \"hunter22\"\n}\n")
        .apply();
    root.tfmoved(&["snapshot", "--name", "sealed"]).exits(0).says("no copy in clear");
    for entry in std::fs::read_dir(root.dir.join(".tfmoved/.git/snapshots/sealed")).unwrap() {
        assert!(!std::fs::read_to_string(entry.unwrap().path()).unwrap().contains("hunter22"));
    }
    root.tfmoved(&["verify"]).exits(0);
    root.tf(&["apply", "-auto-approve", "-replace=terraform_data.a"]);
    root.tfmoved(&["verify"]).exits(2).says("not the same object");
    root.tfmoved(&["snapshot", "--name", "open", "--decrypt"]).exits(0);
    assert!(root.read(".tfmoved/.git/snapshots/open/terraform.tfstate").contains("hunter22"));
}

#[test]
fn the_snapshot_of_an_encrypted_state_has_no_digest_of_a_secret() {
    let root = Root::new("tofu");
    let main = r#"variable "pins" {
  default   = ["483920", "771234"]
  sensitive = true
}
locals { codes = ["905512", "660218"] }
resource "terraform_data" "door" {
  count = 2
  input = [var.pins[count.index], sensitive(local.codes[count.index])]
}
"#;
    root.write("encryption.tf", ENCRYPTION).write("main.tf", main).apply();
    root.tfmoved(&["snapshot", "--name", "sealed"]).exits(0);
    let kept = ["code.json", "identities.json"]
        .map(|file| root.read(&format!(".tfmoved/.git/snapshots/sealed/{file}")));
    for secret in ["483920", "905512"] {
        let digest = hex::encode(&<sha2::Sha256 as sha2::Digest>::digest(secret)[..6]);
        let number = u64::from_str_radix(&digest, 16).unwrap().to_string();
        assert!(!kept.concat().contains(&digest) && !kept.concat().contains(&number), "{secret}");
    }
}

#[test]
fn a_snapshot_of_an_earlier_release_is_moved_out_of_reach_of_a_clean_up() {
    let root = refactored("terraform");
    root.tfmoved(&["snapshot", "--name", "s"]).exits(0);
    std::fs::rename(root.dir.join(".tfmoved/.git"), root.dir.join(".tfmoved/.terraform")).unwrap();
    root.tfmoved(&["verify"]).exits(2).says("snapshot s");
    std::fs::remove_dir_all(root.dir.join(".tfmoved/.terraform")).unwrap();
    root.apply().tfmoved(&["verify"]).exits(2).says("is DROPPED");
}

#[test]
fn an_ordinary_replacement_after_a_refactor_is_no_loss() {
    let root = refactored("terraform");
    root.tfmoved(&["generate"]).exits(0);
    root.apply().tfmoved(&["prune"]).exits(0);
    root.tf(&["apply", "-auto-approve", r#"-replace=terraform_data.web["a"]"#]);
    root.tfmoved(&["verify"]).exits(0).says("replaced since the automatic snapshot");
}

#[test]
fn a_damaged_or_newer_snapshot_is_never_passed_over() {
    let root = refactored("terraform");
    root.tfmoved(&["snapshot", "--name", "s"]).exits(0);
    let (state, manifest) =
        (".tfmoved/.git/snapshots/s/terraform.tfstate", ".tfmoved/.git/snapshots/s/manifest.json");
    root.write(state, root.read(state).replace("\"web\"", "\"wab\""))
        .tfmoved(&["verify"])
        .exits(1)
        .says("damaged");
    root.write(manifest, "{\"format_version\": 4}")
        .tfmoved(&["verify"])
        .exits(1)
        .says("newer tfmoved");
}

/// These folders are as format version 1 wrote them, and must open in every later release.
#[test]
fn stored_snapshots_of_every_format_version_open_whole() {
    for name in ["v1", "v1-encrypted"] {
        let root = Root::new("no-engine-is-needed");
        for entry in std::fs::read_dir(project(&format!("testdata/snapshots/{name}")))
            .unwrap()
            .map(Result::unwrap)
        {
            root.write(
                &format!(".tfmoved/snapshots/{name}/{}", entry.file_name().display()),
                std::fs::read(entry.path()).unwrap(),
            );
        }
        let plan = project("testdata/example/plan.json");
        let report =
            root.tfmoved(&["verify", "--plan", plan.to_str().unwrap(), "--format", "json"]).json();
        let result = &report["results"][0];
        assert_eq!((&result["snapshot"], &result["before"]), (&name.into(), &3.into()));
        let findings = result["findings"].as_array().unwrap().iter();
        assert_eq!(findings.map(|finding| &finding["code"]).collect::<Vec<_>>(), ["destroyed"; 3]);
    }
}
