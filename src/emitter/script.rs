//! A POSIX shell script of `state mv` commands, for what blocks cannot say.

use std::fmt::Write;

use foldhash::{HashMap, HashSet};

use crate::address::{Address, Key, Name, Path, Step, shell_word};
use crate::matcher::Move;
use crate::state::State;

/// One `state mv`.
#[derive(Debug, Clone)]
pub(crate) struct Shift {
    pub from: Address,
    pub to: Address,
    pub purpose: Purpose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Place,
    /// Out of the way for good: the next plan destroys it there.
    Retire,
    /// Out of the way until its own target is free.
    Wait,
}

/// Orders moves so that each target is free in its turn, which `state mv` insists on.
pub(crate) fn sequence(moves: &[Move], state: &State) -> Vec<Shift> {
    let mut occupied: HashSet<Address> = state.addresses().into_iter().collect();
    let mut pending: HashMap<&Address, &Move> =
        moves.iter().map(|pair| (&pair.from, pair)).collect();
    let mut lot = Lot::new(occupied.iter().chain(moves.iter().map(|pair| &pair.to)));
    let mut shifts = Vec::new();
    for first in moves {
        // Each move in a chain waits for the one whose source is its target.
        let mut chain: Vec<(Address, &Move)> = Vec::new();
        let mut next = pending.remove(&first.from);
        while let Some(pair) = next {
            chain.push((pair.from.clone(), pair));
            next = pending.remove(&pair.to);
        }
        if let Some(&(_, last)) = chain.last().filter(|(_, last)| occupied.contains(&last.to)) {
            let spot = lot.spot(last);
            let purpose = if last.to == first.from { Purpose::Wait } else { Purpose::Retire };
            if purpose == Purpose::Wait {
                chain[0].0 = spot.clone();
            }
            shifts.push(Shift { from: last.to.clone(), to: spot, purpose });
        }
        for (from, pair) in chain.into_iter().rev() {
            occupied.remove(&from);
            occupied.insert(pair.to.clone());
            shifts.push(Shift { from, to: pair.to.clone(), purpose: Purpose::Place });
        }
    }
    shifts
}

/// Hands out addresses that nothing has or wants.
struct Lot {
    /// Past every index in use.
    first_free_index: u64,
    /// For each block, the items that are parked in it.
    spots: HashMap<Path, indexmap::IndexSet<Option<Key>>>,
}

impl Lot {
    fn new<'a>(taken: impl Iterator<Item = &'a Address>) -> Self {
        let highest = taken.flat_map(Address::keys).filter_map(Key::index).max();
        Self {
            first_free_index: highest.map_or(0, |index| index.saturating_add(1)),
            spots: HashMap::default(),
        }
    }

    /// For the occupant of a move's target: the same address with a spare key, so that
    /// `prevent_destroy` still guards it.
    fn spot(&mut self, pair: &Move) -> Address {
        let steps = pair.to.path();
        let differs = |&depth: &usize| pair.from.path().get(depth) != steps.get(depth);
        let mut keyed = (0..steps.len()).filter(|&depth| steps[depth].key.is_some());
        let depth = keyed.clone().find(differs).or(keyed.next_back()).unwrap_or(steps.len() - 1);
        let parked = self.spots.entry(Path::from(&steps[..=depth]).with_key(None)).or_default();
        let number = u64::try_from(parked.insert_full(steps[depth].key.clone()).0).unwrap_or(0);
        let mut steps = steps.to_vec();
        let Step { name, key } = &mut steps[depth];
        match key {
            Some(Key::Index(index)) => *index = self.first_free_index.saturating_add(number),
            Some(key) => *key = Key::name(&format!("tfmoved-parked-{number}")),
            None => {
                *name = Name::new(name.kind, &name.type_name, &format!("{}_parked", name.label));
            }
        }
        Path::from(steps).into_address().unwrap_or_else(|| pair.to.clone())
    }
}

/// One state that a script changes.
pub(crate) struct Site<'a> {
    /// The root module, relative to where the script starts.
    pub dir: String,
    pub workspace: &'a str,
    /// `None` for a state that does not exist yet.
    pub state: Option<&'a State>,
    pub shifts: Vec<Shift>,
}

/// Objects that go from one site to another, by position in the list of sites.
pub(crate) struct Transfer {
    pub source: usize,
    pub destination: usize,
    pub moves: Vec<Move>,
}

const FUNCTIONS: &str = r#"
# run DIR WORKSPACE ARGUMENTS...
run() (cd "$1" && export TF_WORKSPACE="$2" && shift 2 && engine "$@")

# save NUMBER DIR WORKSPACE IDENTITY: backs a state up, and stops if it has changed.
save() {
  run "$2" "$3" state pull >"$backups/pulled"
  # Hooks may print around the JSON.
  sed -n -e '/^{".*}[[:space:]]*$/p' -e '/^{[[:space:]]*$/,/^}/p' "$backups/pulled" >"$backups/$1.tfstate"
  rm "$backups/pulled"
  found=$(tr -d ' \t\r\n' <"$backups/$1.tfstate" | cut -c 1-400)
  case $found in
    *"$4"*) [ -n "$4" ] && return ;;
  esac
  case $4:$found in
    : | :*'"serial":0,'*) : >"$backups/$1.tfstate" && return ;;
  esac
  echo "The state of workspace $3 in $2 has changed since this script was made" >&2
  echo "(another lineage or serial). Nothing was moved. Run tfmoved generate again." >&2
  exit 1
}
"#;

/// `start` is a shell word for the folder to start in, and `engine` the words of the command.
pub(crate) fn render(
    start: &str,
    engine: &[String],
    rehearser: &str,
    sites: &[Site<'_>],
    transfers: &[Transfer],
) -> String {
    let mut text = String::new();
    let _ = write_script(&mut text, start, engine, rehearser, sites, transfers);
    text
}

fn write_script(
    out: &mut String,
    start: &str,
    engine: &[String],
    rehearser: &str,
    sites: &[Site<'_>],
    transfers: &[Transfer],
) -> std::fmt::Result {
    let engine = engine.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ");
    let place =
        |site: &Site<'_>| format!("{} {}", shell_word(&site.dir), shell_word(site.workspace));
    writeln!(
        out,
        "#!/bin/sh\n# Made by tfmoved, for moves that `moved` blocks cannot say. Read it, then run it once."
    )?;
    writeln!(
        out,
        "# It checks and backs up every state before it changes any, and stops at the first error."
    )?;
    writeln!(
        out,
        "# To undo it, push each backup: it prints the commands. Backups hold secrets in clear."
    )?;
    writeln!(
        out,
        "set -eu\numask 077\ncd {start}\nunset TF_CLI_ARGS\nengine() {{ {engine} \"$@\"; }}\n{FUNCTIONS}"
    )?;
    writeln!(
        out,
        "backups=$PWD/.tfmoved/backups/$(date -u +%Y%m%dT%H%M%SZ)-$$\nmkdir -p \"$backups\""
    )?;
    writeln!(out, "[ -e .tfmoved/.gitignore ] || echo '*' >.tfmoved/.gitignore")?;
    for (number, site) in sites.iter().enumerate() {
        let identity =
            site.state.map(|s| format!(r#""serial":{},"lineage":"{}""#, s.serial, s.lineage));
        writeln!(
            out,
            "save {number} {} {}",
            place(site),
            shell_word(&identity.unwrap_or_default())
        )?;
    }
    writeln!(out, "\necho \"To undo, run in $PWD:\"")?;
    for (number, site) in sites.iter().enumerate().filter(|(_, site)| site.state.is_some()) {
        let (dir, workspace) = (shell_word(&site.dir), shell_word(site.workspace));
        let command = shell_word(&format!(
            "  (cd {dir} && TF_WORKSPACE={workspace} {engine} state push -force"
        ));
        writeln!(out, "printf '%s \"%s\")\\n' {command} \"$backups/{number}.tfstate\"")?;
    }
    write_transfers(out, rehearser, sites, transfers, place)?;
    for site in sites.iter().filter(|site| !site.shifts.is_empty()) {
        writeln!(out)?;
        for Shift { from, to, purpose } in &site.shifts {
            match purpose {
                Purpose::Retire => writeln!(
                    out,
                    "# Its item is gone. The next plan destroys it at this spare address."
                )?,
                Purpose::Wait => writeln!(out, "# Out of the way until its new address is free.")?,
                Purpose::Place => {}
            }
            writeln!(
                out,
                "run {} state mv {} {}",
                place(site),
                from.shell_word(),
                to.shell_word()
            )?;
        }
    }
    writeln!(out, "\necho 'Done. Next: tfmoved verify'")
}

/// Moves between copies, then pushes every destination before any source. If it stops half way,
/// an object is in two states, never in none.
fn write_transfers(
    out: &mut String,
    rehearser: &str,
    sites: &[Site<'_>],
    transfers: &[Transfer],
    place: impl Fn(&Site<'_>) -> String,
) -> std::fmt::Result {
    if transfers.is_empty() {
        return Ok(());
    }
    writeln!(
        out,
        "\n# Edits copies in an empty folder, where no backend applies.\nmkdir \"$backups/work\""
    )?;
    writeln!(
        out,
        "offline() (cd \"$backups/work\" && unset TF_WORKSPACE TF_DATA_DIR TF_ENCRYPTION && {} \"$@\")",
        shell_word(rehearser)
    )?;
    writeln!(
        out,
        "copy() {{ [ ! -s \"$backups/$1.tfstate\" ] || cp \"$backups/$1.tfstate\" \"$backups/work/$2\"; }}"
    )?;
    for number in 0..sites.len() {
        writeln!(out, "copy {number} {number}.new\ncopy {number} {number}.donor")?;
    }
    for Transfer { source, destination, moves } in transfers {
        for pair in moves {
            let (from, to) = (pair.from.shell_word(), pair.to.shell_word());
            writeln!(
                out,
                "offline state mv -state={source}.donor -state-out={destination}.new {from} {to}"
            )?;
        }
    }
    let push = |number: usize| {
        format!("run {} state push \"$backups/work/{number}.new\"", place(&sites[number]))
    };
    writeln!(out, "\n# Add to each destination first, so that a failure half way loses nothing.")?;
    for number in
        (0..sites.len()).filter(|&number| transfers.iter().any(|t| t.destination == number))
    {
        writeln!(out, "{}", push(number))?;
    }
    writeln!(out, "\n# Only then remove from each source.")?;
    for Transfer { source, moves, .. } in transfers {
        let addresses: Vec<_> = moves.iter().map(|pair| pair.from.shell_word()).collect();
        for batch in addresses.chunks(100) {
            writeln!(
                out,
                "run {} state rm \\\n  {}",
                place(&sites[*source]),
                batch.join(" \\\n  ")
            )?;
        }
    }
    Ok(())
}
