//! The address of a provider configuration.

use serde::{Deserialize, Serialize};

use super::{Key, Name, Parser, Path, Step};

/// The provider configuration that manages an object: its account, region or server.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct ProviderAddress {
    /// The module that has the `provider` block, without keys.
    pub module: Path,
    /// Such as `hashicorp/aws`. The registry is left out, since each engine has its own.
    pub source: Box<str>,
    pub alias: Option<Box<str>>,
    /// Which instance, where OpenTofu's `provider` block has `for_each`. A plan does not say.
    pub key: Option<Key>,
}

impl ProviderAddress {
    pub(crate) fn new(module: Path, source: &str, alias: Option<&str>) -> Self {
        let mut parts = source.rsplit('/');
        let type_name = parts.next().unwrap_or_default();
        // A state has these namespaces for providers whose source the code does not give.
        let namespace = parts.next().filter(|name| !["-", "builtin"].contains(name));
        let source = format!("{}/{type_name}", namespace.unwrap_or("hashicorp"));
        Self { module, source: source.into(), alias: alias.map(Into::into), key: None }
    }

    /// Reads a state's `module.a.provider["HOST/hashicorp/aws"].west["key"]`, or the
    /// `provider.aws.west` of Terraform 0.12.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut module = Vec::new();
        let mut rest = text;
        while let Some((label, inside)) =
            rest.strip_prefix("module.").and_then(|r| r.split_once('.'))
        {
            module.push(Step { name: Name::module(label), key: None });
            rest = inside;
        }
        let (source, rest) = match rest.strip_prefix("provider.") {
            Some(legacy) => legacy.split_at(legacy.find('.').unwrap_or(legacy.len())),
            None => rest.strip_prefix("provider[\"")?.split_once("\"]")?,
        };
        if rest.is_empty() {
            return Some(Self::new(module.into(), source, None));
        }
        // An alias and its key are spelled like the name of a resource and its key.
        let aliased = Parser::default().address(&format!("provider{rest}")).ok()?;
        let alias = Some(&*aliased.resource().name.label);
        Some(Self { key: aliased.key().cloned(), ..Self::new(module.into(), source, alias) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_state_is_read() {
        let root = |source, alias| ProviderAddress::new(Path::default(), source, alias);
        let parse = |text| ProviderAddress::parse(text).unwrap();
        assert_eq!(parse(r#"provider["example.com/acme/db"]"#), root("acme/db", None));
        assert_eq!(parse("provider.aws.west"), root("hashicorp/aws", Some("west")));
        assert_eq!(
            parse(r#"module.a.module.b.provider["example.org/acme/db"].by_zone["a.b"]"#),
            ProviderAddress {
                module: "module.a.module.b".parse().unwrap(),
                key: Some(Key::name("a.b")),
                ..root("acme/db", Some("by_zone"))
            }
        );
        assert_eq!(ProviderAddress::parse("aws"), None);
    }
}
