//! Real providers, from the mirror that `.ci/providers` fills, and moto in place of AWS.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use crate::support::{Root, project};

impl Root {
    /// Like [`Root::new`], with the `aws`, `null` and `random` providers at hand.
    pub fn with_providers(engine: &'static str) -> Self {
        let mirror = project("target/engines/plugins");
        assert!(mirror.exists(), "providers are missing; .ci/test installs them");
        let mut root = Self::new(engine);
        let settings = format!(
            "disable_checkpoint = true\nprovider_installation {{\n  filesystem_mirror {{ path = {:?} }}\n}}\n",
            mirror.to_str().unwrap()
        );
        root.write("../providers.tfrc", settings);
        let path = root.dir.with_file_name("providers.tfrc");
        root.env.push(("TF_CLI_CONFIG_FILE", path.to_str().unwrap().into()));
        root
    }
}

const AWS: &str = r#"provider "aws" {
  region                      = "us-east-1"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  s3_use_path_style           = true
}
"#;

/// A private server and the AWS provider that talks to it, which stop when this is dropped.
pub struct Moto(Vec<Child>);

impl Moto {
    /// Starts it on a free port, and points the AWS provider of `root` at it.
    pub fn serve(root: &mut Root) -> Self {
        let mut command = root.command("moto_server", &["-H", "127.0.0.1", "-p", "0"]);
        let mut moto =
            Self(vec![command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()]);
        let mut log =
            BufReader::new(moto.0[0].stderr.take().unwrap()).lines().map_while(Result::ok);
        let port = log.find_map(|line| {
            let (_, rest) = line.split_once("127.0.0.1:")?;
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u16>().ok()
        });
        // It logs each request, and would stall on a full pipe.
        std::thread::spawn(move || log.for_each(drop));
        root.env.extend([
            ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", port.unwrap())),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("AWS_ACCESS_KEY_ID", "test".into()),
            ("AWS_SECRET_ACCESS_KEY", "test".into()),
        ]);
        root.write("provider.tf", AWS);
        moto.attach_provider(root);
        moto
    }

    /// The provider takes seconds to start and to be checksummed, so one process serves every call.
    fn attach_provider(&mut self, root: &mut Root) {
        let only_entry =
            |folder: PathBuf| folder.read_dir().unwrap().next().unwrap().unwrap().path();
        let versions = project("target/engines/plugins/registry.terraform.io/hashicorp/aws");
        let binary = only_entry(only_entry(only_entry(versions)));
        let mut command = root.command(binary.to_str().unwrap(), &["-debug"]);
        let mut provider = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines =
            BufReader::new(provider.stdout.take().unwrap()).lines().map_while(Result::ok);
        self.0.push(provider);
        let address = lines.find_map(|line| Some(line.split('\'').nth(1)?.to_owned()));
        std::thread::spawn(move || lines.for_each(drop));
        root.env.push(("TF_REATTACH_PROVIDERS", address.unwrap()));
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        for process in &mut self.0 {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}
