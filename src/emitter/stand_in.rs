//! A resource to park objects at when every real one has a provider with `for_each`.
//!
//! OpenTofu cannot tell which instance of such a provider a parked object belongs to. So the
//! stand-in gets a plain provider, with the settings of the first instance.

use std::fmt::Write;

use crate::address::{Name, Step};
use crate::semantic::Config;
use crate::syntax::{Attribute, Block, File};

/// Those of a resource or provider block that are no settings of it.
const META_ARGUMENTS: [&str; 9] = [
    "alias",
    "connection",
    "count",
    "depends_on",
    "for_each",
    "lifecycle",
    "provider",
    "provisioner",
    "version",
];

/// The HCL for a resource called `name` that is like `model` and has no instances. `None` if
/// `model` needs no stand-in, or its provider is not in the root module in native syntax.
pub(super) fn like(config: &Config, model: &[Step], name: &Name) -> Option<String> {
    let provider = config.provider_of(model).filter(|provider| provider.module.is_empty())?;
    let (settings, local_name) = (provider.block?, provider.name.local_name);
    let (file, for_each) = settings.attribute("for_each").filter(|(file, _)| !file.is_json())?;
    let instances = file.source(&for_each.value.span);
    let of_first_instance = |file: &File, setting: &Attribute| {
        let value = file.source(&setting.value.span);
        format!(
            "[for key, value in (\n{instances}\n) : \
             [for each in [{{ key = key, value = value }}] : (\n{value}\n)][0]][0]"
        )
    };
    // The engine checks that required arguments are there, and takes unknown values for them.
    let unknown = |_: &File, _: &Attribute| "each.value".to_owned();

    let (type_name, label) = (&name.type_name, &name.label);
    let mut text = format!("provider \"{local_name}\" {{\nalias = \"{label}\"\n");
    copy_settings(settings.attributes(), settings.nested(), &of_first_instance, &mut text);
    let _ = writeln!(text, "}}\nresource \"{type_name}\" \"{label}\" {{");
    let _ = writeln!(text, "for_each = {{}}\nprovider = {local_name}.{label}");
    let body = config.declaration(model)?.body;
    copy_settings(body.attributes(), body.nested(), &unknown, &mut text);
    Some(text + "}\n")
}

type ValueWriter<'a> = &'a dyn Fn(&File, &Attribute) -> String;

fn copy_settings<'a>(
    attributes: impl Iterator<Item = (&'a File, &'a Attribute)>,
    blocks: impl Iterator<Item = (&'a File, &'a Block)>,
    value: ValueWriter<'_>,
    text: &mut String,
) {
    for (file, attribute) in attributes.filter(|(_, own)| !META_ARGUMENTS.contains(&&*own.name)) {
        let _ = writeln!(text, "{} = {}", attribute.name, value(file, attribute));
    }
    for (file, block) in blocks.filter(|(_, own)| !META_ARGUMENTS.contains(&&*own.keyword)) {
        copy_block(file, block, value, text);
    }
}

fn copy_block(file: &File, block: &Block, value: ValueWriter<'_>, text: &mut String) {
    text.push_str(&block.keyword);
    for label in &block.labels {
        text.extend([" \"", label, "\""]);
    }
    text.push_str(" {\n");
    for attribute in &block.body.attributes {
        let is_name = block.keyword == "dynamic" && attribute.name == "iterator";
        let value = if is_name {
            file.source(&attribute.value.span).into()
        } else {
            value(file, attribute)
        };
        let _ = writeln!(text, "{} = {value}", attribute.name);
    }
    for nested in &block.body.blocks {
        copy_block(file, nested, value, text);
    }
    text.push_str("}\n");
}
