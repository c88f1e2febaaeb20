//! `--pair FROM=TO`: what the user states.

use std::fmt;
use std::str::FromStr;

use foldhash::HashSet;
use indexmap::IndexMap;

use crate::address::{Address, Parser, Path, shell_word};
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

    /// Where it puts the object that the state has at `from`, if it names that.
    pub(crate) fn target(&self, from: &Address) -> Option<Address> {
        self.0.apply(from)
    }

    fn apply(&self, change: &Change) -> Option<Address> {
        self.0.apply(change.origin()).or_else(|| self.0.apply(&change.address))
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

/// Where the most specific pin puts an object.
pub(super) fn destination(pins: &[Pin], change: &Change) -> Option<Address> {
    let fitting = pins.iter().filter_map(|pin| Some((pin.specificity(), pin.apply(change)?)));
    fitting.max_by_key(|(specificity, _)| *specificity).map(|(_, address)| address)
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
    let (mut sources, mut targets) = (HashSet::default(), HashSet::default());
    let distinct: IndexMap<_, _> = pins.iter().map(|pin| (pin.ends(), pin)).collect();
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
        if !plan.live().any(|change| change.exists() && pin.apply(change).is_some()) {
            return fail(
                format!("the state has nothing at {from}"),
                "compare it with `state list`",
            );
        }
        if !plan.live().any(|change| change.is_declared() && to.covers(change.address.path())) {
            return fail(format!("the configuration has no {to}"), "check the name and the key");
        }
    }
    Ok(())
}
