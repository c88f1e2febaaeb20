//! Places for a state other than a plain local file.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use tiny_http::{Method, Response, Server};

use crate::support::Root;

/// For OpenTofu.
pub const ENCRYPTION: &str = r#"terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = "correct horse battery staple"
      iterations = 200000
      hash_function = "sha256"
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state { method = method.aes_gcm.m }
  }
}
"#;

/// Serves one state until it is dropped.
pub struct HttpBackend {
    server: Arc<Server>,
    writes: Receiver<()>,
}

impl HttpBackend {
    pub fn of(root: &Root) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let (serving, (wrote, writes)) = (server.clone(), channel());
        std::thread::spawn(move || {
            let mut state = Vec::new();
            for mut request in serving.incoming_requests() {
                if *request.method() != Method::Get {
                    wrote.send(()).unwrap();
                }
                if *request.method() == Method::Post {
                    state.clear();
                    request.as_reader().read_to_end(&mut state).unwrap();
                }
                request.respond(Response::from_data(state.clone())).unwrap();
            }
        });
        let setting = |name| format!("    {name} = \"http://{}/\"\n", server.server_addr());
        let settings = ["address", "lock_address", "unlock_address"].map(setting).concat();
        root.write(
            "backend.tf",
            format!("terraform {{\n  backend \"http\" {{\n{settings}  }}\n}}\n"),
        );
        Self { server, writes }
    }

    /// How often it was written or locked since the last call.
    pub fn writes(&self) -> usize {
        self.writes.try_iter().count()
    }
}

impl Drop for HttpBackend {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
