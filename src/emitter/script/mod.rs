//! A POSIX shell script of `state mv` commands, for what blocks cannot say.

mod sequence;
mod site;

use std::fmt;

use indexmap::IndexSet;

pub(crate) use self::sequence::{Purpose, Shift, destinations, sequence};
pub(crate) use self::site::{Site, SiteBackend};
use crate::address::shell_word;
use crate::moves::{Guess, Guesses, Move};

/// What tells a script of tfmoved, which may be overwritten, from a file of the user.
pub(crate) const SIGNATURE: &str = "Made by tfmoved";

/// For the copies between which objects move. They are in clear, so they last only for the run.
const WORK_FOLDER: &str = r#"work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
"#;

/// Objects that go from one site to another, by position in the list of sites.
pub(crate) struct Transfer {
    pub source: usize,
    pub destination: usize,
    pub moves: Vec<Move>,
}

impl Transfer {
    /// For a list in which `first` sites come before its own.
    pub(crate) fn counted_from(self, first: usize) -> Self {
        Self { source: first + self.source, destination: first + self.destination, ..self }
    }
}

pub(crate) struct Script<'a> {
    /// A shell word for the folder to start in.
    pub start: &'a str,
    pub sites: &'a [Site],
    pub transfers: &'a [Transfer],
    pub guesses: Guesses,
}

impl fmt::Display for Script<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (start, engine) =
            (self.start, self.sites.first().map(Site::command).unwrap_or_default());
        let guard = if self.has_marks() { include_str!("guesses.sh") } else { "" };
        write!(
            f,
            r#"#!/bin/sh
# {SIGNATURE}, for moves that `moved` blocks cannot say. Read it, then run it once.
# It checks every state before it changes any, prints how to undo it, and stops at the first error.
# Its backups hold secrets in clear, so it keeps none of an encrypted state.
set -eu
{guard}umask 077
cd {start}
unset TF_CLI_ARGS
engine() {{ {engine} "$@"; }}

"#
        )?;
        self.write_backups(f)?;
        if !self.transfers.is_empty() {
            self.write_copies(f)?;
            self.write_transfers(f)?;
        }
        self.write_shifts(f)?;
        writeln!(
            f,
            "\necho 'Done. Next: run tfmoved verify with the flags that the report gave, then apply.'"
        )
    }
}

impl Script<'_> {
    fn has_marks(&self) -> bool {
        let mut shifts = self.sites.iter().flat_map(|site| &site.shifts);
        let mut transferred = self.transfers.iter().flat_map(|transfer| &transfer.moves);
        self.guesses == Guesses::Mark
            && (shifts.any(|shift| shift.guess.is_some()) || transferred.any(Move::is_guess))
    }

    fn write_mark(&self, f: &mut fmt::Formatter<'_>, guess: Option<&Guess>) -> fmt::Result {
        match (guess, self.guesses) {
            (Some(guess), Guesses::Mark) => writeln!(f, "{}", guess.comment()),
            _ => Ok(()),
        }
    }

    /// Makes `engine` that of a site, if the sites differ in it.
    fn write_engine(&self, f: &mut fmt::Formatter<'_>, site: &Site) -> fmt::Result {
        if self.sites.iter().all(|other| other.command() == site.command()) {
            return Ok(());
        }
        writeln!(f, r#"engine() {{ {} "$@"; }}"#, site.command())
    }

    fn write_backups(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let withheld: IndexSet<_> = self.sites.iter().flat_map(|site| &site.withheld).collect();
        let names: Vec<_> = withheld.into_iter().map(|name| format!("TF_VAR_{name}")).collect();
        writeln!(f, "# The values of --var are not kept here. The engine may need them in these.")?;
        writeln!(f, "withheld={}\n", shell_word(&names.join(" ")))?;
        f.write_str(include_str!("checks.sh"))?;
        if !self.transfers.is_empty() {
            f.write_str(WORK_FOLDER)?;
        }
        for (number, site) in self.sites.iter().enumerate() {
            self.write_engine(f, site)?;
            let identity = |(lineage, serial): &(String, u64)| {
                format!(r#""serial":{serial},"lineage":"{lineage}""#)
            };
            let identity = shell_word(&site.state.as_ref().map(identity).unwrap_or_default());
            site.initialisation().iter().try_for_each(|line| writeln!(f, "{line}"))?;
            writeln!(f, "{}", site.call("save", &format!("{} {identity}", self.copy_of(number))))?;
        }
        writeln!(f, "\necho \"To undo, run in $PWD:\"")?;
        for (number, site) in self.sites.iter().enumerate().filter(|(_, s)| s.state.is_some()) {
            if !site.is_encrypted {
                writeln!(f, "{}", site.pushing_backup(number))?;
            } else if self.transfers.is_empty() {
                site.moving_back().try_for_each(|line| writeln!(f, "{line}"))?;
            } else {
                let advice =
                    format!("  # {} is encrypted: restore it from its backend's history", site.dir);
                writeln!(f, "say {}", shell_word(&advice))?;
            }
        }
        Ok(())
    }

    /// A shell word for the file that a state is pulled to.
    fn copy_of(&self, site: usize) -> String {
        match (self.sites[site].is_encrypted, self.transfers) {
            (false, _) => format!(r#""$backups/{site}.tfstate""#),
            (true, []) => "/dev/null".into(),
            (true, _) => format!(r#""$work/{site}.tfstate""#),
        }
    }

    fn write_copies(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rehearser = shell_word(self.sites.first().map_or("", |site| &site.rehearser));
        write!(
            f,
            r#"
# Edits copies in an empty folder, where no backend applies.
offline() (cd "$work" && unset TF_WORKSPACE TF_DATA_DIR TF_ENCRYPTION && {rehearser} "$@")
copy() {{ [ ! -s "$1" ] || cp "$1" "$work/$2"; }}
"#
        )?;
        for number in 0..self.sites.len() {
            let pulled = self.copy_of(number);
            writeln!(f, "copy {pulled} {number}.new\ncopy {pulled} {number}.donor")?;
        }
        for Transfer { source, destination, moves } in self.transfers {
            let states = format!("-state={source}.donor -state-out={destination}.new");
            for Move { from, to, guess, .. } in moves {
                self.write_mark(f, guess.as_ref())?;
                writeln!(f, "offline state mv {states} {} {}", from.shell_word(), to.shell_word())?;
            }
        }
        Ok(())
    }

    /// If this stops half way, an object is in two states, never in none.
    fn write_transfers(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ADDRESSES_PER_COMMAND: usize = 100;
        writeln!(
            f,
            "\n# Add to each destination first, so that a failure half way loses nothing."
        )?;
        for (number, site) in self.sites.iter().enumerate() {
            if self.transfers.iter().any(|transfer| transfer.destination == number) {
                self.write_engine(f, site)?;
                writeln!(f, r#"{} "$work/{number}.new""#, site.call("run", "state push"))?;
            }
        }
        writeln!(f, "\n# Only then remove from each source.")?;
        for Transfer { source, moves, .. } in self.transfers {
            self.write_engine(f, &self.sites[*source])?;
            let remove = self.sites[*source].call("run", "state rm");
            let addresses: Vec<_> = moves.iter().map(|pair| pair.from.shell_word()).collect();
            for batch in addresses.chunks(ADDRESSES_PER_COMMAND) {
                writeln!(f, "{remove} \\\n  {}", batch.join(" \\\n  "))?;
            }
        }
        Ok(())
    }

    fn write_shifts(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for site in self.sites.iter().filter(|site| !site.shifts.is_empty()) {
            writeln!(f)?;
            self.write_engine(f, site)?;
            for (from, to) in &site.sources {
                let replace = site.call("run", "state replace-provider -auto-approve");
                writeln!(f, "{replace} {} {}", shell_word(from), shell_word(to))?;
            }
            for Shift { from, to, purpose, guess } in &site.shifts {
                self.write_mark(f, guess.as_ref())?;
                f.write_str(match purpose {
                    Purpose::Retire => {
                        "# Its item is gone. The next plan destroys it at this spare address.\n"
                    }
                    Purpose::Wait => "# Out of the way until its new address is free.\n",
                    Purpose::Place => "",
                })?;
                let (from, to) = (from.shell_word(), to.shell_word());
                writeln!(f, "{} {from} {to}", site.call("run", "state mv"))?;
            }
        }
        Ok(())
    }
}
