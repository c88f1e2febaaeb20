//! `--pair` and `--pairs`: pairs as the user writes them, in which `*` stands for the same text on
//! both sides.

use std::str::FromStr;

use foldhash::HashSet;

use super::Pin;
use crate::address::{Address, Path, Rewrite, shell_word, split_assignment};
use crate::error::{Error, Result};
use crate::plan::{Action, Change, Plan};
use crate::text::BOM;

#[derive(Debug, Clone)]
pub(crate) enum StatedPair {
    Exact(Pin),
    Wildcard(Wildcard),
}

impl FromStr for StatedPair {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let sides = split_assignment(text).map(|(from, to)| (from.trim(), to.trim()));
        let Some((from, to)) = sides.filter(|(from, _)| from.contains('*')) else {
            return text.parse().map(Self::Exact);
        };
        let literal = from.parse().ok().zip(text.parse().ok());
        match (Rewrite::new(from, to), literal) {
            (Some(rewrite), literal) => Ok(Self::Wildcard(Wildcard { rewrite, literal })),
            (None, Some((_, pin))) => Ok(Self::Exact(pin)),
            (None, None) => Err(Error::new("write as many * in TO as in FROM")),
        }
    }
}

impl StatedPair {
    /// One for each line. Blank lines and those that start with `#` are passed over.
    pub(crate) fn read_lines(text: &str) -> Result<Vec<Self>> {
        let lines = (1..).zip(text.trim_start_matches(BOM).lines().map(str::trim));
        let read = |(number, line): (usize, &str)| {
            // The line is not shown, since the wrong file could hold anything.
            line.parse().map_err(|_| {
                Error::new(format!("line {number} is not a pair"))
                    .next(r#"write one FROM=TO a line, such as aws_instance.web[0]=aws_instance.web["a"]"#)
            })
        };
        lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(read).collect()
    }

    /// The pins that `pairs` come to in a plan. An exact one wins over a wildcard.
    ///
    /// # Errors
    ///
    /// For a wildcard that fits nothing, which must not pass in silence.
    pub(crate) fn pins(pairs: &[Self], plan: &Plan) -> Result<Vec<Pin>> {
        let (pins, unused) = Self::fitting(pairs, plan);
        match unused.first() {
            Some(wildcard) if !plan.is_partial() => Err(wildcard.fits_nothing()),
            _ => Ok(pins),
        }
    }

    /// The same, with the wildcards that fit nothing.
    pub(crate) fn fitting<'p>(pairs: &'p [Self], plan: &Plan) -> (Vec<Pin>, Vec<&'p Wildcard>) {
        let (mut pins, mut wildcards) = (Vec::new(), Vec::new());
        for pair in pairs {
            match pair {
                Self::Exact(pin) => pins.push(pin.clone()),
                Self::Wildcard(wildcard) => match wildcard.literal_in(plan) {
                    Some(pin) => pins.push(pin.clone()),
                    None => wildcards.push(wildcard),
                },
            }
        }
        let [sources, targets]: [HashSet<Path>; 2] =
            [0, 1].map(|end| pins.iter().map(|pin| pin.ends()[end].clone()).collect());
        let is_named =
            |named: &HashSet<Path>, at: &Address| prefixes(at).any(|p| named.contains(&p));
        wildcards.retain(|wildcard| {
            let found: Vec<_> = plan.live().filter_map(|it| wildcard.pair(it, plan)).collect();
            let free = found
                .iter()
                .filter(|(from, to)| !is_named(&sources, from) && !targets.contains(to.path()));
            pins.extend(free.map(|(from, to)| Pin::new(from, to)));
            found.is_empty()
        });
        (pins, wildcards)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Wildcard {
    rewrite: Rewrite,
    /// The source and the pin, if each `*` is taken as part of a key.
    literal: Option<(Path, Pin)>,
}

impl Wildcard {
    pub(crate) fn fits_nothing(&self) -> Error {
        let flag = format!("--pair {}", shell_word(&self.rewrite.to_string()));
        Error::new("it takes no address of the state to one that the configuration has")
            .about(flag)
            .next("compare FROM with `state list`, and check the name and the keys in TO")
    }

    /// A key can really hold `*`, as a wildcard domain does.
    fn literal_in(&self, plan: &Plan) -> Option<&Pin> {
        let (from, pin) = self.literal.as_ref()?;
        let is_at =
            |it: &Change| [it.origin(), &it.address].iter().any(|at| from.covers(at.path()));
        plan.live().filter(|change| change.exists()).any(is_at).then_some(pin)
    }

    /// An object's address and its target, if the plan has that target and anything is to do.
    fn pair<'p>(&self, object: &'p Change, plan: &'p Plan) -> Option<(&'p Address, &'p Address)> {
        let from = Some(object.origin()).filter(|_| object.exists())?;
        let target = prefixes(from).find_map(|prefix| {
            let to = self.rename(from, &prefix)?;
            plan.change(&to).filter(|target| target.is_declared() && target.address != *from)
        })?;
        let is_settled =
            |change: &Change| change.action == Action::Keep && change.previous.is_none();
        (!is_settled(object) || !is_settled(target)).then_some((from, &target.address))
    }

    /// The address with its `prefix` renamed, if that matches.
    fn rename(&self, address: &Address, prefix: &Path) -> Option<Path> {
        let (whole, prefix) = (address.to_string(), prefix.to_string());
        (self.rewrite.apply(&prefix)? + &whole[prefix.len()..]).parse().ok()
    }
}

/// The modules and the resource on the way to an address, each without and with its key.
fn prefixes(address: &Address) -> impl Iterator<Item = Path> {
    (1..=address.path().len()).flat_map(|length| {
        let path = Path::from(&address.path()[..length]);
        [path.key().map(|_| path.with_key(None)), Some(path)].into_iter().flatten()
    })
}
