//! The word lists and thresholds by which attribute values are compared, each with its reason.
//!
//! There is no table of resource types: these conventions hold across providers. The attributes
//! that identify an object across states are in `state::identity`.

/// Arguments that exist only to force a replacement, so another value means another object.
pub(crate) const TRIGGERS: [&str; 3] = ["triggers", "triggers_replace", "keepers"];

/// Free text about an object, which is edited without making it another one.
pub(crate) const LABELS: [&str; 8] = [
    "tags",
    "tags_all",
    "labels",
    "effective_labels",
    "terraform_labels",
    "annotations",
    "description",
    "comment",
];

/// Settings of a provider that a resource may also have for itself, and then overrides.
pub(crate) const OWN_PLACES: [&str; 2] = ["region", "project"];

/// The attributes by which a resource names the object that it belongs to.
pub(crate) const HANDLES: [&str; 5] = ["id", "arn", "self_link", "url", "name"];

/// Last words of attributes that say how big an object is. Objects are resized all the time, so
/// one size on both sides is a coincidence until something else agrees.
pub(crate) const SIZES: [&str; 12] = [
    "size", "sizes", "type", "class", "tier", "sku", "flavor", "plan", "shape", "cpu", "memory",
    "version",
];

/// Values that are sizes under any name.
pub(crate) const SIZE_WORDS: [&str; 8] =
    ["nano", "micro", "tiny", "small", "medium", "large", "xlarge", "huge"];

/// The longest unit after the digits of a quantity, as in `100GiB`.
pub(crate) const LONGEST_UNIT: usize = 3;

/// Last words of attributes whose number says which object it is. Any other number is a size.
pub(crate) const NUMBERED: [&str; 6] = ["port", "priority", "number", "id", "vlan", "asn"];

/// The fields of a collection's item that name it. The empty one is an item that is one value.
pub(crate) const ITEM_NAMES: [&str; 4] = ["", "name", "id", "key"];

/// How the long forms of a name start, besides URLs and Google's `b/name`.
pub(crate) const LONG_FORMS: [&str; 3] = ["arn:", "projects/", "/subscriptions/"];

/// The one change of type that the engines make themselves, so that it needs no proof.
pub(crate) const BUILT_IN_TYPE_CHANGE: (&str, &str) = ("null_resource", "terraform_data");

/// A shorter value turns up inside an id, or a longer string, by chance.
pub(crate) const SHORTEST_PART: usize = 3;

/// From this length on, an id counts inside a string even with letters or digits around it.
pub(crate) const SHORTEST_DISTINCTIVE: usize = 6;

/// A text that is shorter than this may be a setting that is the same for any object. A longer one
/// that is made from an object, and does not show it, is taken for an encoding of that object.
pub(crate) const SHORTEST_ENCODING: usize = 16;

/// A longer text is a document, not a name, and is not searched for keys.
pub(crate) const LONGEST_NAME: usize = 128;

/// Objects that share a clue are compared each with each. With more of them than this on a side,
/// the clue says too little to be worth it.
pub(crate) const MAX_RIVALS: usize = 32;

/// How many clues may be combined to single a pair out. Three cover a product of lists in a module.
pub(crate) const MAX_COMBINED: usize = 3;

/// How many possible partners of an unpaired object are shown.
pub(crate) const MAX_CANDIDATES: usize = 3;
