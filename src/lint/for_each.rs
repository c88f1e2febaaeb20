//! The rules on `for_each`.

use crate::address::Kind;
use crate::diagnostic::{Code, Diagnostic};
use crate::semantic::eval::{Evaluator, Inputs, KnownAfterApply};
use crate::semantic::{CollectionKind, Config};

pub(super) fn check(config: &Config) -> Vec<Diagnostic> {
    let module = &config.module;
    let evaluator = Evaluator::new(config).with_inputs(Inputs::unknown());
    let awaited =
        |keys| evaluator.evaluate(keys, &[]).awaited_by_keys().filter(KnownAfterApply::is_certain);
    let mut findings = Vec::new();
    for block in module.declarations() {
        let has_objects = matches!(block.name.kind, Kind::Managed | Kind::Module);
        let Some(collection) = block.for_each() else { continue };
        if module.collection_kind(collection) == Some(CollectionKind::List) {
            let message =
                format!("{} gives for_each a list, which takes only a map or a set", block.name);
            let help =
                "wrap strings in toset(...); key objects with { for x in LIST : x.name => x }";
            findings.push(
                Diagnostic::new(Code::ForEachList, message)
                    .at(block.locate_repetition())
                    .help(help),
            );
        } else if let Some(attribute) = awaited(collection) {
            let message = format!(
                "the keys of {} come from {attribute}, which is known only after apply",
                block.name
            );
            let help = "make keys from names in the configuration; the values may be unknown";
            findings.push(
                Diagnostic::new(Code::ForEachUnknownKeys, message)
                    .at(block.locate_repetition())
                    .help(help),
            );
        } else if let Some((file, key)) = module.positional_key(block).filter(|_| has_objects) {
            let message = format!(
                "the keys of {} are made from an index, so they shift like count",
                block.name
            );
            let help = super::count::how_to_convert(module, block);
            findings.push(
                Diagnostic::new(Code::ForEachIndexKeys, message)
                    .at(file.locate(key.span.clone()))
                    .help(help),
            );
        }
    }
    findings
}
