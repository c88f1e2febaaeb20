//! Real providers, from the mirror that `.ci/providers` fills, and moto in place of AWS.

use std::io::{BufRead, BufReader};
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

/// A private server, which stops when this is dropped.
pub struct Moto(Child);

impl Moto {
    /// Starts it on a free port, and points the AWS provider of `root` at it.
    pub fn serve(root: &mut Root) -> Self {
        let mut command = root.command("moto_server", &["-H", "127.0.0.1", "-p", "0"]);
        let mut moto = Self(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
        let mut log = BufReader::new(moto.0.stderr.take().unwrap()).lines().map_while(Result::ok);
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
        moto
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
