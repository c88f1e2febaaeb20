//! `--pair FROM=TO`: what the user states.

use std::fmt;
use std::str::FromStr;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::address::{Address, Parser, Path, Step, shell_word};
use crate::error::{Error, Result};
use crate::moves::Statement;
use crate::plan::{Change, Plan};
use crate::semantic::Config;

/// Names an instance, a resource or a module on both sides, as a `moved` block would.
#[derive(Debug, Clone)]
pub(crate) struct Pin(Statement);

impl Pin {
    pub(crate) fn new(from: &Address, to: &Address) -> Self {
        Self(Statement::in_root(from.path().clone(), to.path().clone()))
    }

    /// Whether it only renames, and so holds whatever the inputs are.
    pub(crate) fn keeps_keys(&self) -> bool {
        let [from, to] =
            [&self.0.from, &self.0.to].map(|end| end.iter().filter_map(|step| step.key.as_ref()));
        from.eq(to)
    }

    /// The target for the object at `from`, if the pin covers that address.
    pub(crate) fn target(&self, from: &Address) -> Option<Address> {
        self.0.apply(from)
    }

    /// The pin as a flag to paste into a shell.
    pub(crate) fn flag(&self) -> String {
        format!("--pair {}", shell_word(&self.to_string()))
    }

    /// Whether a configuration declares the target.
    pub(crate) fn is_within(&self, config: &Config) -> bool {
        config.declaration(&self.0.to).is_some()
    }

    pub(super) fn ends(&self) -> [&Path; 2] {
        [&self.0.from, &self.0.to]
    }

    fn specificity(&self) -> (usize, bool) {
        (self.0.from.len(), !self.0.is_whole())
    }
}

/// Pins by what they move.
pub(super) struct Pins<'a>(HashMap<&'a [Step], &'a Pin>);

impl<'a> Pins<'a> {
    pub(super) fn new(pins: &'a [Pin]) -> Self {
        Self(pins.iter().map(|pin| (&*pin.0.from, pin)).collect())
    }

    /// The pins that name an object, in the state or where existing blocks leave it.
    fn fitting(&self, change: &Change) -> Vec<(&'a Pin, Address)> {
        let mut found = Vec::new();
        for address in
            [&change.address].into_iter().chain(&change.previous).filter(|_| !self.0.is_empty())
        {
            for start in (1..=address.path().len()).map(|depth| &address.path()[..depth]) {
                let pins = [self.0.get(start), self.0.get(&*Path::from(start).with_key(None))];
                found.extend(
                    pins.into_iter().flatten().filter_map(|&pin| Some((pin, pin.target(address)?))),
                );
            }
        }
        found
    }

    /// Where the most specific pin puts an object.
    pub(super) fn destination(&self, change: &Change) -> Option<Address> {
        self.fitting(change).into_iter().max_by_key(|(pin, _)| pin.specificity()).map(|(_, to)| to)
    }
}

impl FromStr for Pin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A key can hold `=`, so the first address is parsed rather than split off.
        let parts = Parser::default().leading_path(text.trim()).and_then(|(from, rest)| {
            Some((from, rest.trim_start().strip_prefix('=')?.parse::<Path>().ok()?))
        });
        match parts {
            Some((from, to)) if from.is_module() == to.is_module() => {
                Ok(Self(Statement::in_root(from, to)))
            }
            Some(_) => {
                Err(Error::new("a module pairs with a module, and a resource with a resource"))
            }
            None => Err(Error::new(
                r#"write FROM=TO in single quotes, such as 'aws_instance.web[0]=aws_instance.web["a"]'"#,
            )),
        }
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.0.from, self.0.to)
    }
}

/// A mistyped pin must not pass in silence.
pub(super) fn check(pins: &[Pin], plan: &Plan) -> Result<()> {
    if pins.is_empty() {
        return Ok(());
    }
    let index = Pins::new(pins);
    let fitting =
        plan.live().filter(|change| change.exists()).flat_map(|change| index.fitting(change));
    let used: HashSet<&Path> = fitting.map(|(pin, _)| &pin.0.from).collect();
    let is_declared = |to: &Path| {
        plan.change(to).is_some_and(Change::is_declared)
            || plan.live().any(|change| change.is_declared() && to.covers(change.address.path()))
    };
    let (mut sources, mut targets) = (HashSet::default(), HashSet::default());
    let distinct: IndexMap<_, _> = pins.iter().map(|pin| (pin.0.ends(), pin)).collect();
    for pin in distinct.into_values() {
        let Statement { from, to, .. } = &pin.0;
        let fail = |cause: String, next: &str| Err(Error::new(cause).about(pin.flag()).next(next));
        if !sources.insert(from) || (!targets.insert(to) && !pin.0.is_whole()) {
            return fail(
                "another pair has the same address".into(),
                "give each address one partner",
            );
        }
        // A partial plan may lack both for now.
        if plan.is_partial() {
            continue;
        }
        if !used.contains(from) {
            return fail(
                format!("the state has nothing at {from}"),
                "compare it with `state list`",
            );
        }
        if !is_declared(to) {
            return fail(format!("the configuration has no {to}"), "check the name and the key");
        }
    }
    Ok(())
}
