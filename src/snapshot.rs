//! A snapshot: what a state held before the refactor. `docs/snapshots.md` gives the format.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::address::{Address, Parser};
use crate::error::{Error, Result};
use crate::json::{Json, Node};
use crate::plan::Plan;
use crate::state::{Identity, ObservedObject, State, StateObject, is_stored_as};
use crate::text::{BOM, decode};

const FORMAT_VERSION: u32 = 3;

pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const CODE: &str = "code.json";
pub(crate) const APPLIED_MOVES: &str = "applied-moves.json";
const LIST: &str = "state-list.txt";
const STATE: &str = "terraform.tfstate";
const ENCRYPTED_STATE: &str = "encrypted.tfstate";
const IDENTITIES: &str = "identities.json";

/// Which state a snapshot is of, and when it was taken.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Manifest {
    pub format_version: u32,
    pub name: String,
    /// In RFC 3339, UTC, with a fixed number of digits, so that it sorts as text.
    pub created_at: String,
    pub workspace: String,
    pub lineage: String,
    pub serial: u64,
    /// Absent if the state came from a file.
    pub engine: Option<String>,
    pub engine_version: Option<String>,
    /// Whether `generate` or `convert` took it unasked.
    pub automatic: bool,
    /// Managed objects, without data sources and deposed objects.
    pub objects: usize,
    /// Whether the state is encrypted, so that no copy in clear was kept.
    pub encrypted: bool,
    /// Of the file that objects are read from: the state, or the identities.
    pub sha256: String,
    /// Of what it keeps of the code. Null if it keeps none, as an automatic one never does.
    #[serde(default)]
    pub code_sha256: Option<String>,
}

impl Manifest {
    /// Reads the version before the body, which a newer version may have changed.
    pub(crate) fn from_json(bytes: impl AsRef<[u8]>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let text = decode(bytes.as_ref());
        let text = text.trim_start_matches(BOM);
        let Versioned { format_version } =
            serde_json::from_str(text).map_err(|_| damaged(MANIFEST))?;
        if format_version > FORMAT_VERSION {
            let cause = format!("it has format version {format_version}, from a newer tfmoved");
            return Err(Error::new(cause).next("upgrade tfmoved"));
        }
        serde_json::from_str(text).map_err(|_| damaged(MANIFEST))
    }

    /// Whether nothing has been applied to `state` since the snapshot.
    pub(crate) fn is_of(&self, state: &State) -> bool {
        (&self.lineage, self.serial) == (&state.lineage, state.serial)
    }

    /// The file that [`Snapshot::open`] needs.
    pub(crate) fn objects_file(&self) -> &'static str {
        if self.encrypted { IDENTITIES } else { STATE }
    }
}

pub(crate) fn damaged(file: &str) -> Error {
    Error::new(format!("its {file} is damaged"))
        .next("restore it, or move its folder out of .tfmoved and take a new snapshot")
}

/// What a snapshot is about to be made of.
pub(crate) struct SnapshotDraft<'a> {
    pub workspace: &'a str,
    pub engine: Option<String>,
    pub automatic: bool,
    /// The output of `state list`.
    pub list: String,
    pub state: &'a State,
    pub copy: StateStorage,
    /// What is kept of the code, as JSON.
    pub code: Option<String>,
}

/// How the state itself is kept.
pub(crate) enum StateStorage {
    Clear,
    /// Not in clear. The encrypted file is kept if the backend is local.
    Encrypted(Option<String>),
}

impl SnapshotDraft<'_> {
    /// The manifest, and every file of the snapshot with its content.
    pub(crate) fn finish(
        self,
        name: String,
        now: jiff::Timestamp,
        is_secret: &dyn Fn(&StateObject, &str) -> bool,
    ) -> Result<(Manifest, Vec<(&'static str, String)>)> {
        let unwritable = |_| Error::new("the snapshot cannot be written as JSON");
        let mut files = vec![(LIST, self.list)];
        let encrypted = matches!(self.copy, StateStorage::Encrypted(_));
        let (objects_file, content) = match self.copy {
            StateStorage::Clear => (STATE, format!("{}\n", self.state.json())),
            StateStorage::Encrypted(original) => {
                files.extend(original.map(|text| (ENCRYPTED_STATE, text)));
                let row = |object: &StateObject| {
                    let is_secret = |text: &str| is_secret(object, text);
                    (
                        object.address.clone(),
                        Identity::without_secrets(object.attributes.node(), is_secret),
                    )
                };
                let rows: Vec<_> = self.state.live().map(row).collect();
                (IDENTITIES, serde_json::to_string(&rows).map_err(unwritable)?)
            }
        };
        let manifest = Manifest {
            format_version: FORMAT_VERSION,
            name,
            created_at: format!("{now:.6}"),
            workspace: self.workspace.to_owned(),
            lineage: self.state.lineage.clone(),
            serial: self.state.serial,
            engine: self.engine,
            engine_version: self.state.engine_version.clone(),
            automatic: self.automatic,
            objects: self.state.live().count(),
            encrypted,
            sha256: sha256(content.as_bytes()),
            code_sha256: self.code.as_ref().map(|code| sha256(code.as_bytes())),
        };
        files.extend(self.code.map(|code| (CODE, code)));
        files.push((objects_file, content));
        files.push((MANIFEST, serde_json::to_string_pretty(&manifest).map_err(unwritable)? + "\n"));
        Ok((manifest, files))
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// An object at the address that it had, and what it is recognised by elsewhere.
#[derive(Debug, Clone)]
pub(crate) struct Recorded {
    pub address: Address,
    pub identity: Identity,
    /// Where a later run has seen the object, once its move was applied.
    pub moved_to: Option<Address>,
    /// `null` where the state is encrypted.
    attributes: Json,
    /// The address whose type the attributes have, if an import has read them as another.
    read_as: Option<Address>,
}

impl Recorded {
    pub(crate) fn new(address: &Address, attributes: Json) -> Self {
        Self {
            address: address.clone(),
            identity: Identity::of(attributes.node()),
            attributes,
            read_as: None,
            moved_to: None,
        }
    }

    pub(crate) fn read_as(self, address: &Address) -> Self {
        Self { read_as: Some(address.clone()), ..self }
    }

    pub(crate) fn all(state: &State) -> Vec<Self> {
        state.live().map(|object| Self::new(&object.address, object.attributes.clone())).collect()
    }

    pub(crate) fn attributes(&self) -> Node<'_> {
        self.attributes.node()
    }

    pub(crate) fn observed(&self) -> ObservedObject<'_> {
        ObservedObject::recorded(
            self.read_as.as_ref().unwrap_or(&self.address).type_name(),
            self.attributes.node(),
            &self.identity,
        )
    }
}

#[derive(Debug)]
pub(crate) struct Snapshot {
    pub manifest: Manifest,
    pub objects: Vec<Recorded>,
    /// `null` where the state is encrypted.
    outputs: Json,
}

impl Snapshot {
    /// `content` is that of [`Manifest::objects_file`].
    pub(crate) fn open(manifest: Manifest, content: Vec<u8>) -> Result<Self> {
        if sha256(&content) != manifest.sha256 {
            return Err(damaged(manifest.objects_file()));
        }
        let (objects, outputs) = if manifest.encrypted {
            let rows: Vec<(String, Identity)> =
                serde_json::from_slice(&content).map_err(|_| damaged(IDENTITIES))?;
            let mut parser = Parser::default();
            let record = |(address, identity): (String, Identity)| {
                Ok(Recorded {
                    address: parser.address(&address)?,
                    identity,
                    read_as: None,
                    moved_to: None,
                    attributes: Json::default(),
                })
            };
            (rows.into_iter().map(record).collect::<Result<_>>()?, Json::default())
        } else {
            let state = State::from_json(content)?;
            (Recorded::all(&state), state.outputs)
        };
        Ok(Self { manifest, objects, outputs })
    }

    /// Adds the content of [`APPLIED_MOVES`].
    pub(crate) fn read_applied_moves(&mut self, content: &[u8]) -> Result<()> {
        let moves: Vec<(Address, Address)> =
            serde_json::from_slice(content).map_err(|_| damaged(APPLIED_MOVES))?;
        let mut moves: HashMap<_, _> = moves.into_iter().collect();
        self.objects.iter_mut().for_each(|object| object.moved_to = moves.remove(&object.address));
        Ok(())
    }

    /// Whether a saved plan, which has no serial, starts from the very values of this snapshot.
    pub(crate) fn is_start_of(&self, plan: &Plan) -> bool {
        let stored = plan.live().filter(|change| change.exists());
        let stored: HashMap<_, _> =
            stored.map(|change| (change.origin(), change.before())).collect();
        let is_unchanged = |object: &Recorded| {
            stored.get(&object.address).is_some_and(|&now| is_stored_as(now, object.attributes()))
        };
        let outputs = self.outputs.node();
        stored.len() == self.objects.len()
            && self.objects.iter().all(is_unchanged)
            && plan
                .outputs
                .iter()
                .all(|own| is_stored_as(own.before(), outputs.get(&own.name).get("value")))
    }
}

/// A name becomes a folder, so it must not lead anywhere else.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c);
    if name.starts_with(char::is_alphanumeric) && name.len() <= 100 && name.chars().all(is_allowed)
    {
        return Ok(());
    }
    Err(Error::new(format!("`{name}` cannot be the name of a snapshot")).next(
        "use up to 100 letters, digits, dots, dashes and underscores, and start with a letter",
    ))
}
