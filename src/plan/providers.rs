//! Which provider configuration each `resource` and `data` block of a plan uses.

use std::sync::Arc;

use foldhash::HashMap;

use crate::address::{Name, Parser, Path, ProviderAddress, Step};
use crate::json::{Json, Node};

/// For one module, and the modules that it calls.
#[derive(Default)]
pub(super) struct DeclaredProviders {
    /// Those of the whole configuration, in the root module only.
    pub declared: Vec<Arc<ProviderAddress>>,
    of_block: HashMap<Arc<Name>, Arc<ProviderAddress>>,
    children: HashMap<Arc<Name>, Self>,
}

type ByKey<'a> = HashMap<&'a str, Arc<ProviderAddress>>;

impl DeclaredProviders {
    pub(super) fn read(configuration: &Json) -> Self {
        let provider = |node: Node<'_>| {
            let text = |field| node.get(field).scalar().filter(|text| !text.is_empty());
            let module = text("module_address").map_or(Ok(Path::default()), str::parse).ok()?;
            let source = text("full_name").or_else(|| text("name"))?;
            Some(Arc::new(ProviderAddress::new(module, source, text("alias"))))
        };
        let declared = configuration.node().get("provider_config").members();
        let all: Vec<_> = declared.filter_map(|(key, node)| Some((key, provider(node)?))).collect();
        let by_key = all.iter().cloned().collect();
        let declared = all.into_iter().map(|(_, provider)| provider).collect();
        Self { declared, ..Self::of_module(configuration.node().get("root_module"), &by_key) }
    }

    fn of_module(module: Node<'_>, by_key: &ByKey<'_>) -> Self {
        let mut parser = Parser::default();
        let blocks = module.get("resources").items().filter_map(|block| {
            let address = parser.address(block.get("address").scalar()?).ok()?;
            let provider = by_key.get(block.get("provider_config_key").scalar()?)?;
            Some((address.resource().name.clone(), provider.clone()))
        });
        let children = module.get("module_calls").members().map(|(label, call)| {
            (Name::module(label), Self::of_module(call.get("module"), by_key))
        });
        Self { of_block: blocks.collect(), children: children.collect(), ..Self::default() }
    }

    pub(super) fn of(&self, path: &[Step]) -> Option<&ProviderAddress> {
        let (block, calls) = path.split_last()?;
        let module = calls.iter().try_fold(self, |module, call| module.children.get(&call.name))?;
        module.of_block.get(&block.name).map(|provider| &**provider)
    }
}
