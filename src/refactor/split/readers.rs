//! Who reads whose state: the outputs that have to stay, the reads that become plain references, and
//! the rule that no root may wait for itself.

use indexmap::IndexSet;

use super::cut::{Cut, Joined, Side};
use crate::diagnostic::{Diagnostic, Reason, listed};
use crate::project::{OutputRead, Reads, Root};
use crate::refactor::Refusal;
use crate::semantic::{Declaration, Definition, Module, Role, Usage};

impl<'c> Cut<'c> {
    /// An output of what leaves stays if the old root can read it, so that its readers need no edit.
    pub(super) fn divide_outputs(&mut self) -> Result<(), Refusal> {
        let output = |name: &str| Some(Definition::Output(name.into()));
        let (affected, others): (Vec<_>, Vec<_>) = self
            .module
            .output_names()
            .partition(|name| output(name).is_some_and(|it| self.reads_leaving(&it)));
        self.add(Side::Old, others.into_iter().map(output));
        let mut readers = Vec::new();
        for name in affected {
            let mut reader = None;
            for read in self.project.output_reads(self.old, name) {
                match self.as_joined(&read, name) {
                    Some(joined) => self.joined.push(joined),
                    None => reader = Some(self.project.origin().name(&read.view.dir)),
                }
            }
            readers.push((name, reader));
        }
        self.add(Side::New, self.joined.iter().map(|it| output(it.output)).collect::<Vec<_>>());

        let is_read_by_new = self.crossing(Side::New).next().is_some() || self.keeps_reading();
        for (name, reader) in readers {
            let stays = !is_read_by_new && (self.existing.is_none() || reader.is_some());
            if let (false, Some(reader)) = (stays, reader) {
                let (old, new) = (&self.old.name, self.project.origin().name(&self.into));
                let message = format!(
                    "{reader} reads output.{name}, which {old} could no longer give, since {new} reads {old}"
                );
                let help = format!(
                    "first move what these blocks read to a root of its own, or have {reader} do without that output"
                );
                return Err(Diagnostic::refusal(Reason::NamedElsewhere, message).help(help).into());
            }
            self.add(if stays { Side::Old } else { Side::New }, [output(name)]);
        }
        Ok(())
    }

    fn as_joined(&self, read: &OutputRead<'c>, output: &'c str) -> Option<Joined<'c>> {
        let (_, link) = self.existing_link(Side::New).filter(|_| read.view.dir == self.into)?;
        let at =
            read.usage.reference.rest.iter().position(|it| Some(&it.span) == read.name.as_ref())?;
        (link.name == read.data.name).then(|| Joined { usage: read.usage.clone(), output, at })
    }

    /// What leaves needs no remote state for the outputs of the root that it goes to.
    pub(super) fn arrive(&mut self) -> Result<(), Refusal> {
        let Some(((_, data), root)) = self.existing_link(Side::Old).zip(self.existing) else {
            return Ok(());
        };
        let joined = |usage: &Usage<'c>| {
            let output = match usage.reference.rest {
                [all, name, ..] if all.attribute() == Some("outputs") => name.fixed_name(),
                _ => None,
            };
            let output = output.filter(|name| root.view.config.module.output(name).is_some());
            output.map(|output| Joined { usage: usage.clone(), output, at: 1 }).ok_or_else(|| {
                let message =
                    format!("this reads {}, which is the state that it would be in", data.name);
                let help = "name each output that it reads, as in `.outputs.vpc_id`";
                let place = usage.file.locate(usage.reference.span());
                Diagnostic::refusal(Reason::Cycle, message).at(place).help(help)
            })
        };
        let reads = self.usages(Side::New).filter(|it| it.reference.block() == Some(data.name));
        self.arriving = reads.map(joined).collect::<Result<_, _>>()?;
        self.leave_behind(&Definition::Block(data.name.clone()));
        Ok(())
    }

    /// The block by which a side reads the state of the other already.
    pub(super) fn existing_link(&self, reader: Side) -> Option<(&'c Module, Declaration<'c>)> {
        self.links(reader).into_iter().find(|(_, data)| data.repetition().is_none())
    }

    /// All such blocks, also those with `count` or `for_each`, whose reads are not rewritten.
    fn links(&self, reader: Side) -> Vec<(&'c Module, Declaration<'c>)> {
        let Some(new) = self.existing else { return Vec::new() };
        let (own, other) = if reader == Side::Old { (self.old, new) } else { (new, self.old) };
        let config = &own.view.config;
        let reads_it =
            |data: &Declaration<'_>| self.project.reads_state(config, *data, other) == Reads::Yes;
        config.module.declarations().filter(reads_it).map(|data| (&config.module, data)).collect()
    }

    /// Whether the root that exists goes on reading the old one. A `depends_on` reads nothing.
    pub(super) fn keeps_reading(&self) -> bool {
        let is_joined = |usage: &Usage<'_>| {
            self.joined.iter().any(|it| {
                it.usage.file.path == usage.file.path
                    && it.usage.reference.span() == usage.reference.span()
            })
        };
        self.links(Side::New).into_iter().any(|(module, data)| {
            let usages = module.usages(&Definition::Block(data.name.clone()));
            usages.iter().any(|usage| usage.role == Role::Value && !is_joined(usage))
        })
    }

    /// The other roots whose states a side is going to read.
    fn read_by(&self, side: Side) -> Vec<&'c Root> {
        let mut read: Vec<_> = self
            .roots_read_by(self.old, &|data| self.has(side, &Definition::Block(data.name.clone())));
        read.extend(
            self.existing
                .filter(|_| side == Side::New)
                .into_iter()
                .flat_map(|it| self.roots_read_by(it, &|_| true)),
        );
        read.retain(|root| root.dir() != self.old.dir() && root.dir() != self.into);
        read
    }

    fn roots_read_by(
        &self,
        reader: &Root,
        counts: &dyn Fn(Declaration<'_>) -> bool,
    ) -> Vec<&'c Root> {
        let (project, config) = (self.project, &reader.view.config);
        let blocks: Vec<_> = config.module.declarations().filter(|data| counts(*data)).collect();
        let is_read = |root: &&Root| {
            blocks.iter().any(|it| project.reads_state(config, *it, root) == Reads::Yes)
        };
        project.roots().iter().filter(is_read).collect()
    }

    /// A third root by way of which a side reads the other.
    fn detour(&self, side: Side) -> Option<&'c Root> {
        let goal = if side == Side::Old { &self.into } else { self.old.dir() };
        let (mut open, mut seen) = (self.read_by(side), IndexSet::new());
        while let Some(root) = open.pop() {
            if !seen.insert(root.dir()) {
                continue;
            }
            let read = self.roots_read_by(root, &|_| true);
            if read.iter().any(|it| it.dir() == goal) {
                return Some(root);
            }
            open.extend(read);
        }
        None
    }

    /// What makes a side wait for the other.
    fn ties(&self, side: Side) -> IndexSet<String> {
        let tie = |usage: &Usage<'_>| {
            let owner = self.owner(usage.file, usage.top, &usage.attribute.name);
            let owner = owner
                .map_or_else(|| format!("a {} block", usage.top.keyword), |own| own.to_string());
            format!("{owner} reads {}", usage.file.source(&usage.reference.span()))
        };
        let is_read = |data: &Declaration<'_>| match side {
            Side::New => self.keeps_reading(),
            Side::Old => self
                .usages(side)
                .any(|it| it.role == Role::Value && it.reference.block() == Some(data.name)),
        };
        let link = self.links(side).into_iter().find(|(_, data)| is_read(data));
        let link = link.map(|(_, data)| format!("{} reads its state", data.name));
        let detour =
            self.detour(side).map(|root| format!("its state is read by way of {}", root.name));
        self.crossing(side).map(tie).chain(link).chain(detour).collect()
    }

    pub(super) fn check_one_way(&self) -> Result<(), Refusal> {
        let [forth, back] = [Side::Old, Side::New].map(|side| self.ties(side));
        if forth.is_empty() || back.is_empty() {
            return Ok(());
        }
        let message = format!(
            "each root would wait for the other: here {}, and there {}",
            listed(&forth),
            listed(&back)
        );
        Err(Diagnostic::refusal(Reason::Cycle, message)
            .help("move the blocks of one of those sides too")
            .into())
    }
}
