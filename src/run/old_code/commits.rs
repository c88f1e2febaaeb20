//! The versions of the code in git. Nothing says which was applied, so every branch counts.

use std::path::Path as FilePath;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::belief::{Rival, Standing, Versions, Witness};
use super::reading::RevisionReader;
use crate::address::{Address, Path};
use crate::error::Result;
use crate::graph::items::OldItems;
use crate::project::Tree;
use crate::semantic::Config;
use crate::syntax::Block;
use crate::workdir::{History, Revision};

/// So many changes are always read. The search then goes on until the state is newer than the code.
const MIN_CHANGES: usize = 30;
const MAX_CHANGES: usize = 150;

/// What a first look at a commit shows.
#[derive(Clone, Default)]
struct Glance {
    lists: Rc<OldItems>,
    /// The resources of the state that the commit declares.
    resources: Rc<HashSet<Path>>,
}

pub(super) struct Commits<'a> {
    reader: &'a RevisionReader<'a>,
    in_state: HashSet<Path>,
    glances: HashMap<String, Glance>,
    latest: Glance,
}

impl<'a> Commits<'a> {
    pub(super) fn new(reader: &'a RevisionReader<'a>) -> Self {
        let in_state = reader.applied.addresses().map(|at| at.path().without_keys()).collect();
        Self { reader, in_state, glances: HashMap::default(), latest: Glance::default() }
    }

    /// `wanted` are the resources in question, without keys.
    pub(super) fn add_to(
        mut self,
        versions: &mut Versions,
        history: &History,
        wanted: &HashSet<Path>,
        displaced: &HashSet<Address>,
    ) -> Result<()> {
        if let Some(path) = uncommitted_override(self.reader.config, &history.head()) {
            versions.gap =
                Some(format!("git lacks {}, so no commit is the whole code", path.display()));
            return Ok(());
        }
        let revisions = loop {
            let breadth = history.breadth();
            let (mut revisions, gap) = self.current_branch(history)?;
            for revision in history.of_other_branches(MIN_CHANGES)? {
                self.glance(&revision)?;
                revisions.push(revision);
            }
            if history.breadth() == breadth {
                versions.gap =
                    gap.or_else(|| history.lacks_branches().then(|| ONE_BRANCH.to_owned()));
                break revisions;
            }
        };
        let mut is_settled = false;
        for revision in &revisions {
            let (name, Glance { lists, resources }) =
                (revision.to_string(), self.glance(revision)?);
            if !is_settled
                && !resources.is_disjoint(wanted)
                && let Some(old) = self.reader.config(revision)
            {
                let fit = self.reader.fit(revision, &old, displaced)?;
                is_settled = fit.misfits.is_empty();
                versions.add_witness(Witness {
                    name: name.clone(),
                    standing: Standing::Committed,
                    fit,
                });
            }
            if versions.rivals.last().is_none_or(|last| !Rc::ptr_eq(&last.lists, &lists)) {
                versions.rivals.push(Rival { name, lists });
            }
        }
        Ok(())
    }

    /// The commits to consider, and the reason if one before them may have been applied last.
    fn current_branch(&mut self, history: &History) -> Result<(Vec<Revision>, Option<String>)> {
        let (mut revisions, mut gap) = (Vec::new(), None);
        let (mut declared_later, mut first) = (HashSet::default(), None);
        for revision in history.of_current_branch(MAX_CHANGES)? {
            let Glance { resources, .. } = self.glance(&revision)?;
            // The state has a resource that only later commits declare, so one of them was applied.
            let is_outgrown = !declared_later.is_subset(&resources) && !resources.is_empty();
            declared_later.extend(resources.iter().cloned());
            if !is_outgrown && revision.is_cut_off()? {
                gap = Some(SHALLOW.to_owned());
            }
            if !resources.is_empty() {
                first = (!is_outgrown).then_some(revisions.len());
            }
            revisions.push(revision);
            if is_outgrown && revisions.len() >= MIN_CHANGES {
                return Ok((revisions, gap));
            }
        }
        if let Some(first) = first.map(|at| &revisions[at])
            && first.is_moved()?
        {
            gap = Some(format!("this root had another folder before {first}"));
        }
        if revisions.len() == MAX_CHANGES {
            gap = Some(format!("it may be older than the last {MAX_CHANGES} changes"));
        }
        Ok((revisions, gap))
    }

    fn glance(&mut self, revision: &Revision) -> Result<Glance> {
        if let Some(known) = self.glances.get(&revision.to_string()) {
            return Ok(known.clone());
        }
        let code = self.reader.outline(revision)?.unwrap_or_default();
        let (lists, resources) =
            (code.lists(self.reader.applied), &code.resources() & &self.in_state);
        // Most commits change neither, and a list can be long.
        if *self.latest.lists != lists {
            self.latest.lists = lists.into();
        }
        if *self.latest.resources != resources {
            self.latest.resources = resources.into();
        }
        self.glances.insert(revision.to_string(), self.latest.clone());
        Ok(self.latest.clone())
    }
}

const SHALLOW: &str = "this clone is shallow (`git fetch --unshallow` gets the rest)";
const ONE_BRANCH: &str =
    "this clone has one branch (`git remote set-branches origin '*'` and `git fetch` get the rest)";

/// An override file that may change a list, and that is not committed. Git often ignores them.
fn uncommitted_override<'c>(config: &'c Config, head: &Revision) -> Option<&'c FilePath> {
    let may_hold_list = |block: &Block| !matches!(&*block.keyword, "terraform" | "provider");
    let modules = config.modules().into_iter();
    modules
        .flat_map(|(_, module)| module.files.iter())
        .filter(|file| file.is_override() && file.body.blocks.iter().any(may_hold_list))
        .map(|file| file.path.as_path())
        .find(|path| !path.starts_with(".terraform") && head.text(path).is_err())
}
