//! Change Terraform and OpenTofu addresses without destroying anything, and prove it.
//!
//! Most people want the `tfmoved` command. The library is its core for programs that hold a plan
//! already: [`pair`] finds the moves that a plan calls for, and [`verify`] says what applying it
//! would lose. Neither runs an engine or touches a file.
//!
//! ```
//! // What `terraform show -json tfplan` printed after `count` became `for_each`.
//! let json = std::fs::read("testdata/example/plan.json")?;
//! let plan = tfmoved::Plan::from_json(json)?;
//! assert_eq!(tfmoved::verify(&plan)[0].code(), "destroyed");
//!
//! let pairing = tfmoved::pair(&plan);
//! assert!(pairing.unpaired().is_empty());
//! assert_eq!(pairing.moves()[0].to, r#"terraform_data.web["web-c"]"#.parse()?);
//! assert!(pairing.to_hcl().starts_with("moved {\n  from = terraform_data.web[0]\n"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// A module imports only from the groups above it. See `docs/architecture.md`.

// Vocabulary
mod address;
mod diagnostic;
mod edit;
mod error;
mod input;
mod json;
mod location;
mod text;

// Readers
mod plan;
mod snapshot;
mod state;
mod syntax;

// Meaning
mod graph;
mod moves;
mod semantic;
mod values;

// The repository
mod project;

// Decisions
mod emitter;
mod importer;
mod lint;
mod matcher;
mod refactor;
mod verifier;

// Presentation
mod report;

// I/O
mod engine;
mod workdir;

// Use cases
mod api;
mod cli;
mod commands;
mod run;

#[cfg(test)]
mod testing;

pub use crate::address::Address;
pub use crate::api::{Finding, Pairing, pair, verify};
pub use crate::error::Error;
pub use crate::moves::{Evidence, EvidenceKind, Move};
pub use crate::plan::Plan;

/// The `tfmoved` binary. Not part of the library's API.
#[doc(hidden)]
#[must_use]
pub fn main() -> std::process::ExitCode {
    // Deeply nested configurations recurse, and some platforms give the main thread only 1 MiB.
    let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(cli::main);
    thread.map_or_else(
        |_| cli::main(),
        |thread| thread.join().unwrap_or(std::process::ExitCode::FAILURE),
    )
}

/// Gives the fuzz target the readers that are not public.
#[cfg(fuzzing)]
pub fn fuzz_private_readers(bytes: &[u8]) {
    if let Ok(state) = state::State::from_json(bytes.to_vec()) {
        values::Secrets::default().add_state(&state);
        state::write_list(&state);
        snapshot::Recorded::all(&state);
    }
    drop(state::read_list(bytes.to_vec()));
    for name in ["main.tf", "main.tf.json"] {
        if let Ok(file) = syntax::File::parse(name.into(), text::decode(bytes)) {
            let module = semantic::Module::new("".into(), vec![file]);
            lint::check(&[&semantic::Config::new(module, Vec::new())]);
        }
    }
}
