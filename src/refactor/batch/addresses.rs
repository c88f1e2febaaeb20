//! Where the steps of a batch take each address, one after the other.

use smol_str::SmolStr;

use crate::address::{Address, Path};
use crate::project::{Project, View};
use crate::refactor::{AddressMap, Baseline, Readdressing};
use crate::semantic::eval::Evaluator;
use crate::semantic::{Config, Definition};

/// The map of each step, with the folders as they were before it.
#[derive(Default)]
pub(crate) struct AddressMaps(Vec<(Vec<View>, AddressMap)>);

/// The same as one environment meets them.
pub(crate) struct AddressRoute<'m>(Vec<Readdressing<'m>>);

impl AddressMaps {
    pub(super) fn push(&mut self, before: &Project, addresses: AddressMap) {
        self.0.push((before.views().to_vec(), addresses));
    }

    /// `root` is as it was before the first step.
    fn steps<'m: 'v, 'v>(
        &'m self,
        root: &'v View,
    ) -> impl Iterator<Item = (&'v Config, &'m AddressMap)> {
        self.0.iter().enumerate().map(move |(position, (views, addresses))| {
            let then = views.iter().find(|view| position > 0 && view.dir == root.dir);
            (&*then.unwrap_or(root).config, addresses)
        })
    }

    /// Whether the environments of a root need blocks of their own.
    pub(crate) fn depends_on_inputs(&self, root: &View) -> bool {
        self.steps(root).any(|(config, addresses)| addresses.depends_on_inputs(config))
    }

    /// Whether the keys of a block, given from a root, decide which blocks that root needs.
    pub(crate) fn concerns(&self, root: &View, block: &Path) -> bool {
        let mut block = block.clone();
        self.steps(root).any(|(config, addresses)| {
            let next = addresses.in_environment(config, None).apply(&block).without_keys();
            addresses.concerns(config, &std::mem::replace(&mut block, next))
        })
    }

    /// `baseline` is the position of the environment among those that the batch was given.
    pub(crate) fn in_environment(&self, root: &View, baseline: usize) -> AddressRoute<'_> {
        let steps = self.steps(root);
        AddressRoute(
            steps.map(|(config, own)| own.in_environment(config, Some(baseline))).collect(),
        )
    }

    /// The baselines of the first project, as they are in the second.
    pub(super) fn carry<'p>(
        &self,
        baselines: &[Baseline<'_>],
        [original, latest]: [&'p Project; 2],
    ) -> Vec<Baseline<'p>> {
        let carry = |(position, baseline): (usize, &Baseline<'_>)| {
            let view =
                original.views().iter().find(|it| std::ptr::eq(it.config.as_ref(), baseline.root));
            let view = view.unwrap_or(original.subject());
            let root = &*latest.view_for(&view.dir, view.dialect).unwrap_or(view).config;
            let (route, mut variables) =
                (self.in_environment(view, position), baseline.variables.clone());
            for (old, new) in route.renamed() {
                if let Definition::Variable(old) = old {
                    variables.rename(old, new);
                }
            }
            Baseline {
                root,
                objects: route.apply_to_all(&baseline.objects),
                declared: route.apply_to_all(&baseline.declared),
                // What the plan says of blocks is by their old addresses, so only the inputs go on.
                evaluator: Evaluator::new(root)
                    .with_inputs(variables.clone())
                    .with_files(latest.files()),
                variables,
                secrets: baseline.secrets.clone(),
                shifted: baseline
                    .shifted
                    .iter()
                    .map(|block| route.apply(block).without_keys())
                    .collect(),
            }
        };
        baselines.iter().enumerate().map(carry).collect()
    }
}

impl<'m> AddressRoute<'m> {
    /// From an address before the first step to the address after the last.
    pub(crate) fn apply(&self, path: &Path) -> Path {
        self.0.iter().fold(path.clone(), |path, step| step.apply(&path))
    }

    fn apply_to_all(&self, addresses: &[Address]) -> Vec<Address> {
        addresses.iter().filter_map(|own| self.apply(own.path()).into_address()).collect()
    }

    /// The root's own variables and outputs that get new names, in order.
    pub(crate) fn renamed(&self) -> impl Iterator<Item = &(Definition, SmolStr)> {
        self.0.iter().flat_map(Readdressing::renamed)
    }

    /// `None` for a batch of several.
    pub(crate) fn only_step(&self) -> Option<&Readdressing<'m>> {
        self.0.first().filter(|_| self.0.len() == 1)
    }
}
