use super::Request;
use crate::diagnostic::Reason;
use crate::project::Setting;
use crate::refactor::Refusal;
use crate::refactor::testing::Files;

fn request(blocks: &[&str], into: &str) -> Request {
    let blocks = blocks.iter().map(|block| block.parse().unwrap()).collect();
    Request { blocks, into: into.into(), ..Request::default() }
}

/// The command runs in `app`, and paths are from there.
fn split(files: &[(&str, &str)], blocks: &[&str]) -> Result<Files, Refusal> {
    Files::new(files).applied_in("app", request(blocks, "../network"))
}

#[track_caller]
fn reason(result: Result<Files, Refusal>) -> Reason {
    result.unwrap_err().0[0].reason.unwrap()
}

fn backend(block: &str) -> String {
    format!("terraform {{\n  {block}\n}}\n")
}

const SETTINGS: &str = r#"terraform {
  required_version = ">= 1.7"

  required_providers {
    aws    = { source = "hashicorp/aws" }
    random = { source = "hashicorp/random" }
  }

  backend "s3" {
    bucket = "app-states"
    key    = "shop/app/terraform.tfstate"
  }
}

provider "aws" {
  region = var.region
}

provider "aws" {
  alias = "other"
}

variable "region" {}
"#;

const MAIN: &str = r#"variable "zones" {}

variable "image" {}

locals {
  name = "shop"
  # Of the network.
  cidr = "10.0.0.0/16"
}

data "aws_region" "current" {}

# The network.
module "vpc" {
  source = "./vpc"
  cidr   = local.cidr
}

resource "aws_subnet" "this" {
  for_each = var.zones

  vpc_id = module.vpc.vpc_id
  tags   = { Name = local.name, Region = data.aws_region.current.name, Note = file("${path.module}/note") }
}

resource "aws_instance" "web" {
  ami        = var.image
  subnet_id  = aws_subnet.this["a"].id
  tags       = { Name = local.name }
  depends_on = [module.vpc]
}

moved {
  from = aws_subnet.old
  to   = aws_subnet.this
}

output "vpc" {
  value = module.vpc.vpc_id
}
"#;

const SHOP: [(&str, &str); 5] = [
    ("settings.tf", SETTINGS),
    ("main.tf", MAIN),
    ("vpc/main.tf", "variable \"cidr\" {}\n\noutput \"vpc_id\" {\n  value = var.cidr\n}\n"),
    ("app.tfvars", "region = \"eu\"\nzones  = [\"a\"] # so far\nimage  = \"v1\"\n"),
    ("a.auto.tfvars.json", r#"{"zones": [], "image": ""}"#),
];

#[test]
fn a_new_root_gets_what_its_blocks_need_and_nothing_else() {
    split(&SHOP, &["module.vpc", "aws_subnet.*"]).unwrap().assert_snapshot("split_into_a_new_root");
}

#[test]
fn a_new_root_may_be_the_one_that_reads() {
    split(&SHOP, &["aws_instance.web"]).unwrap().assert_snapshot("split_that_reads_the_old_root");
}

#[test]
fn moving_every_block_back_gives_plain_references_again() {
    let apart = split(&SHOP, &["module.vpc", "aws_subnet.this"]).unwrap();
    let from_there =
        apart.0.iter().filter(|(path, _)| !path.ends_with("removed.tf")).map(|(path, text)| {
            let own = path.strip_prefix("../network").map(Into::into);
            (own.unwrap_or_else(|_| std::path::Path::new("../app").join(path)), text.clone())
        });
    let back = request(&["module.vpc", "aws_subnet.this"], "../app");
    let joined = Files(from_there.collect()).applied_in("network", back).unwrap();
    let main = joined.text("../app/main.tf");
    for code in
        ["= aws_subnet.this[\"a\"].id\n", "value = module.vpc.vpc_id\n", "source = \"./vpc\""]
    {
        assert!(main.contains(code), "{code} in {joined}");
    }
    assert!(!joined.to_string().contains("terraform_remote_state"), "{joined}");
}

#[test]
fn a_new_root_never_gets_a_state_that_is_taken() {
    let block = ("main.tf", "resource \"t\" \"a\" {}\n");
    for (old, new) in [
        ("backend \"gcs\" { prefix = \"shop-app\" }", "\"shop-network\""),
        ("backend \"local\" { path = \"../states/app.tfstate\" }", "\"../states/network.tfstate\""),
        ("backend \"local\" { path = \"state/own.tfstate\" }", "\"state/own.tfstate\""),
        ("cloud {\n    workspaces { name = \"app\" }\n  }", "\"network\""),
    ] {
        let after = split(&[block, ("backend.tf", &backend(old))], &["t.a"]).unwrap();
        assert!(after.text("../network/backend.tf").contains(new), "{after}");
    }
    let shared = backend("backend \"s3\" {\n    key = \"apps\"\n  }");
    for old in [&shared, &backend("backend \"s3\" {}")] {
        assert_eq!(reason(split(&[block, ("backend.tf", old)], &["t.a"])), Reason::NameTaken);
    }
    let own = Request {
        backend_config: vec![("key".into(), "own".into())],
        ..request(&["t.a"], "../network")
    };
    let after = Files::new(&[block, ("backend.tf", &shared)]).applied_in("app", own).unwrap();
    assert!(after.text("../network/backend.tf").contains("key = \"own\""), "{after}");
}

#[test]
fn references_cross_in_one_direction() {
    let chain = "resource \"t\" \"a\" {}\nlocals {\n  a = t.a.id\n}\n\
                 resource \"t\" \"b\" {\n  x = local.a\n}\nresource \"t\" \"c\" {\n  x = t.b.id\n}\n";
    assert_eq!(reason(split(&[("main.tf", chain)], &["t.b"])), Reason::Cycle);
    assert!(split(&[("main.tf", chain)], &["t.b", "t.c"]).is_ok());
}

#[test]
fn a_secret_is_marked_again_where_it_arrives() {
    let code = "resource \"random_password\" \"db\" {}\nresource \"t\" \"a\" {\n  x = random_password.db.result\n}\n";
    let after = split(&[("main.tf", code)], &["random_password.db"]).unwrap();
    assert!(
        after.text("main.tf").contains("sensitive(data.terraform_remote_state.network.outputs.")
    );
    assert!(after.text("../network/outputs.tf").contains("sensitive   = true"), "{after}");
}

const TWO: &str = "variable \"size\" {}\nresource \"t\" \"a\" {\n  size = var.size\n}\n\
                   resource \"t\" \"b\" {\n  x = t.a.id\n}\n";

#[test]
fn each_backend_gets_a_namesake_and_no_credential_is_copied() {
    let file = |name: &str| format!("key = \"{name}/app.tfstate\"\nsecret_key = \"hunter22\"\n");
    let manifest = "[[environment]]\ndir = \"app\"\nbackend = \"prod.tfbackend\"\n\
                    var_files = [\"../common.tfvars\", \"prod.tfvars\"]\nenv = { AWS_PROFILE = \"live\" }\n\n\
                    [[environment]]\ndir = \"app\"\nbackend = \"dev.tfbackend\"\n";
    let files = [
        ("main.tf", TWO),
        ("backend.tf", &backend("backend \"s3\" {\n    bucket = \"states\"\n  }")),
        ("dev.tfbackend", &file("dev")),
        ("prod.tfbackend", &file("prod")),
        ("dev.tfvars", "size = 1\n"),
        ("prod.tfvars", "size = 2\n"),
        ("../common.tfvars", "size = 3\n"),
        ("../tfmoved.toml", manifest),
    ];
    split(&files, &["t.a"]).unwrap().assert_snapshot("split_with_several_backends");
}

#[test]
fn what_only_init_was_told_is_written_out_but_for_its_credentials() {
    let record = [
        ("bucket", "states"),
        ("key", "app.tfstate"),
        ("token", "hunter22"),
        ("endpoint", "https://me:hunter22@host"),
    ];
    let record = record.map(|(name, value)| (name.to_owned(), Setting::of(value)));
    let request = Request {
        initialised: [("".into(), record.into())].into(),
        ..request(&["t.a"], "../network")
    };
    let files = Files::new(&[("main.tf", TWO), ("backend.tf", &backend("backend \"s3\" {}"))]);
    let after = files.applied_in("app", request).unwrap();
    for file in ["../network/backend.tf", "remote_state.tf"] {
        assert!(
            ["\"states\"", "\"network.tfstate\""].iter().all(|it| after.text(file).contains(it)),
            "{after}"
        );
    }
    assert!(!after.to_string().contains("hunter22"), "{after}");
}
