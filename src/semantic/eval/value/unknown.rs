//! What can still be said of an unknown value: where it comes from, and when it will be known.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use super::Value;
use super::types::Type;
use crate::address::{Address, Name};

/// Stands for an unknown part of a string.
pub(crate) const PLACEHOLDER: char = '\0';

/// A value that draws on more objects than this says nothing about any one of them.
pub(crate) const MAX_SOURCES: usize = 16;

#[derive(Debug, Clone, Default)]
pub(crate) struct Unknown {
    pub(in crate::semantic::eval) sources: Sources,
    pub(in crate::semantic::eval) ty: Type,
    /// Why a plan does not know it either, down to its length and its keys.
    pub(in crate::semantic::eval) awaited: Option<KnownAfterApply>,
    /// A value of the same shape, used only to tell which parts are known at plan time.
    pub(in crate::semantic::eval) shape: Option<Value>,
    /// What it is the JSON text of.
    pub(in crate::semantic::eval) encodes: Option<Value>,
}

/// The attributes of other objects that an unknown value is made from.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sources {
    /// Each with the attribute that is read, if that is known.
    pub objects: Vec<(Address, Option<Rc<str>>)>,
    /// Whether there may be others, which could not be traced.
    pub opaque: bool,
    /// For a string that is put together from text and these objects: that text, with a
    /// [`PLACEHOLDER`] for each of them in turn.
    pub text: Option<String>,
}

impl Sources {
    pub(in crate::semantic::eval) fn opaque() -> Self {
        Self { opaque: true, ..Self::default() }
    }

    pub(in crate::semantic::eval) fn add(&mut self, other: Self) {
        self.opaque |= other.opaque;
        for object in other.objects {
            if !self.objects.contains(&object) {
                self.objects.push(object);
            }
        }
    }

    /// For a value that is only some part of this one. Naming every object would be a false trail.
    pub(in crate::semantic::eval) fn of_some_part(&self) -> Self {
        Self { opaque: self.opaque || !self.objects.is_empty(), ..Self::default() }
    }
}

/// An attribute that is left to the provider, and so is not known until its object exists.
#[derive(Debug, Clone)]
pub(crate) struct KnownAfterApply {
    block: Arc<Name>,
    attribute: Rc<str>,
    is_generated: bool,
}

impl KnownAfterApply {
    pub(in crate::semantic::eval) fn new(block: Arc<Name>, attribute: Rc<str>) -> Self {
        #[rustfmt::skip]
        const GENERATED: [&str; 12] = [
            "id", "arn", "result", "hex", "output", "self_link", "ip", "dns_name", "fqdn",
            "endpoint", "url", "uuid",
        ];
        let is_generated = GENERATED.iter().any(|word| {
            attribute.strip_suffix(word).is_some_and(|head| head.is_empty() || head.ends_with('_'))
        });
        Self { block, attribute, is_generated }
    }

    /// Whether its name says that the apply makes it up. A provider may work out other
    /// attributes in the plan already, and only its schema says which.
    pub(crate) fn is_certain(&self) -> bool {
        self.is_generated
    }

    /// The first that is certain, or else the first.
    pub(in crate::semantic::eval) fn surest(
        all: impl IntoIterator<Item = Option<Self>>,
    ) -> Option<Self> {
        all.into_iter().flatten().min_by_key(|awaited| !awaited.is_certain())
    }
}

impl fmt::Display for KnownAfterApply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} of {}", self.attribute, self.block)
    }
}

impl Unknown {
    /// Known as early as `value` is, part for part, but with none of its content.
    pub(in crate::semantic::eval) fn shaped_as(value: &Value) -> Self {
        match value {
            Value::Unknown(inner) => Self {
                awaited: inner.awaited.clone(),
                shape: inner.shape.clone(),
                ..Self::default()
            },
            Value::List(_) | Value::Map(_) | Value::Instance(_) => {
                Self { shape: Some(value.clone()), ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    pub(in crate::semantic::eval) fn made_from(self, sources: Sources) -> Self {
        Self { sources, ..self }
    }

    pub(in crate::semantic::eval) fn typed(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    /// Also waits for these.
    pub(in crate::semantic::eval) fn after(
        self,
        causes: impl IntoIterator<Item = Option<KnownAfterApply>>,
    ) -> Self {
        Self { awaited: KnownAfterApply::surest(causes.into_iter().chain([self.awaited])), ..self }
    }
}

impl From<Unknown> for Value {
    fn from(unknown: Unknown) -> Self {
        Self::Unknown(Rc::new(unknown))
    }
}

impl Value {
    /// Unknown, and made from anything at all.
    pub(in crate::semantic::eval) fn opaque() -> Self {
        Unknown::default().made_from(Sources::opaque()).into()
    }

    /// Unknown here, but made from no object.
    pub(in crate::semantic::eval) fn unrelated() -> Self {
        Unknown::default().into()
    }

    /// The attribute that keeps some part of it unknown in the plan that creates its object.
    pub(crate) fn awaited(&self) -> Option<KnownAfterApply> {
        self.summary().awaited
    }

    /// The same for just its keys and its length, which `for_each` and `count` need in the plan.
    pub(crate) fn awaited_by_keys(&self) -> Option<KnownAfterApply> {
        match self {
            Self::Unknown(unknown) => unknown.awaited.clone(),
            _ => None,
        }
    }

    /// The structure inside JSON text that has unknown parts.
    pub(crate) fn encoded(&self) -> Option<&Self> {
        match self {
            Self::Unknown(unknown) => unknown.encodes.as_ref(),
            _ => None,
        }
    }

    /// Itself, or its shape if it is unknown. Only for telling when its parts are known.
    pub(in crate::semantic::eval) fn shape(&self) -> &Self {
        match self {
            Self::Unknown(unknown) => unknown.shape.as_ref().unwrap_or(self),
            _ => self,
        }
    }

    /// The items of [`Self::shape`].
    pub(in crate::semantic::eval) fn sample_items(&self) -> Vec<Self> {
        match self.shape() {
            Self::List(list) => list.to_vec(),
            Self::Map(map) => map.entries.values().cloned().collect(),
            _ => Vec::new(),
        }
    }

    /// Of those, the one that is known last, to stand for all.
    pub(in crate::semantic::eval) fn sample_item(&self) -> Self {
        Self::latest(self.sample_items())
    }

    pub(in crate::semantic::eval) fn latest(values: impl IntoIterator<Item = Self>) -> Self {
        let wait =
            |value: &Self| (value.awaited().map(|awaited| awaited.is_certain()), !value.is_known());
        let latest = values.into_iter().min_by_key(|value| std::cmp::Reverse(wait(value)));
        latest.unwrap_or_else(Self::unrelated)
    }
}
