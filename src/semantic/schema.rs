//! What providers say of their attributes, and what is safe to assume where they were not asked.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::eval::Type;
use super::is_secret_attribute;
use crate::address::{Kind, Name};

/// By the keyword and the type of a block, as in `data.aws_ami`. Only a few are ever read, and the
/// AWS provider has thousands, so each stays text until then.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Schemas(BTreeMap<String, Box<RawValue>>);

/// The parts of `providers schema -json` that are kept.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct BlockSchema {
    attributes: BTreeMap<String, AttributeSchema>,
    block_types: BTreeMap<String, SchemaEntry>,
}

#[derive(Serialize, Deserialize)]
struct SchemaEntry {
    #[serde(default)]
    block: BlockSchema,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AttributeSchema {
    #[serde(rename = "type")]
    ty: serde_json::Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    sensitive: bool,
}

impl AttributeSchema {
    /// `None` for a type with objects in it, which a later version of the provider may add to.
    pub(crate) fn simple_type(&self) -> Option<Type> {
        simple_type(&self.ty)
    }
}

fn simple_type(json: &serde_json::Value) -> Option<Type> {
    let element = || simple_type(json.get(1)?).map(Into::into);
    match json.get(0).unwrap_or(json).as_str()? {
        "string" => Some(Type::String),
        "number" => Some(Type::Number),
        "bool" => Some(Type::Bool),
        "list" => element().map(Type::List),
        "set" => element().map(Type::Set),
        "map" => element().map(Type::Map),
        _ => None,
    }
}

impl Schemas {
    /// Reads the output of `providers schema -json`.
    pub(crate) fn read(json: &[u8]) -> serde_json::Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct ProviderSchema {
            resource_schemas: BTreeMap<String, SchemaEntry>,
            data_source_schemas: BTreeMap<String, SchemaEntry>,
        }
        #[derive(Deserialize)]
        struct AllSchemas {
            #[serde(default)]
            provider_schemas: BTreeMap<String, ProviderSchema>,
        }
        let mut all = BTreeMap::new();
        for provider in serde_json::from_slice::<AllSchemas>(json)?.provider_schemas.into_values() {
            let kinds =
                [("resource", provider.resource_schemas), ("data", provider.data_source_schemas)];
            for (keyword, entries) in kinds {
                for (type_name, entry) in entries {
                    let block = serde_json::value::to_raw_value(&entry.block)?;
                    all.insert(format!("{keyword}.{type_name}"), block);
                }
            }
        }
        Ok(Self(all))
    }

    fn block(&self, block: &Name) -> Option<BlockSchema> {
        let keyword = match block.kind {
            Kind::Managed => "resource",
            Kind::Data => "data",
            _ => return None,
        };
        serde_json::from_str(self.0.get(&format!("{keyword}.{}", block.type_name))?.get()).ok()
    }

    /// An attribute of a block, behind the types of its `nested` blocks.
    pub(crate) fn attribute(
        &self,
        block: &Name,
        nested: &[&str],
        name: &str,
    ) -> Option<AttributeSchema> {
        let inner =
            |mut outer: BlockSchema, name: &&str| Some(outer.block_types.remove(*name)?.block);
        nested.iter().try_fold(self.block(block)?, inner)?.attributes.remove(name)
    }

    /// The type of a top-level attribute. With no schema, the names that are strings everywhere.
    pub(crate) fn type_of(&self, block: &Name, attribute: &str) -> Option<Type> {
        const STRINGS: [&str; 5] = ["id", "arn", "name", "self_link", "cidr_block"];
        if let Some(mut schema) = self.block(block) {
            return schema.attributes.remove(attribute)?.simple_type();
        }
        let is_string = STRINGS.contains(&attribute)
            || attribute.ends_with("_arn")
            || self.is_sensitive(block, attribute);
        (is_string && block.kind != Kind::Module).then_some(Type::String)
    }

    /// Whether the provider marks an attribute. With no schema, a few that are known to be.
    pub(crate) fn is_sensitive(&self, block: &Name, attribute: &str) -> bool {
        let schema = self.attribute(block, &[], attribute);
        schema.map_or_else(|| is_secret_attribute(block, attribute), |schema| schema.sensitive)
    }
}

/// What the engine has said of itself. A run without an engine has none of it.
#[derive(Debug, Default)]
pub(crate) struct EngineFacts {
    pub schemas: Schemas,
    /// Whether it has the function `convert`, as Terraform does from 1.15.
    pub has_convert: bool,
}
