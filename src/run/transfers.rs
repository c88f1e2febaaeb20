//! The objects of one workspace that go from one root module to another.

use super::script_proof::Obstacle;
use crate::address::Address;
use crate::diagnostic::Diagnostic;
use crate::emitter::script::{Site, Transfer};
use crate::importer::Import;

/// Root 0 is the command's own, and the others follow.
#[derive(Default)]
pub(crate) struct CrossRootMoves {
    /// As reports spell them.
    pub dirs: Vec<String>,
    /// How a script reaches the states of the other roots.
    pub sites: Vec<Site>,
    pub transfers: Vec<Transfer>,
    pub handovers: Vec<Handover>,
    /// Objects of root 0 whose `removed` and `import` blocks are there already.
    pub handed_over: Vec<Address>,
    pub findings: Vec<Diagnostic>,
    pub notes: Vec<Diagnostic>,
    /// What kept a plan from proving a script's moves between them.
    pub obstacle: Option<Obstacle>,
}

/// The blocks for a transfer, which plans have proved.
pub(crate) struct Handover {
    /// The source and the destination.
    pub roots: [usize; 2],
    pub removal: Vec<String>,
    pub imports: Vec<Import>,
    /// The name of the workspace that imports.
    pub workspace: String,
}
