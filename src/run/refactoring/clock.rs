//! `plantimestamp()` differs between any two plans, which is not a refactoring's doing.

use crate::json::{Node, Shape};
use crate::semantic::Config;
use crate::values::text::is_hash;

/// Whether the values of a configuration can depend on when it is planned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clock {
    Unread,
    Read,
}

impl Clock {
    pub(super) fn of(config: &Config) -> Self {
        let modules = config.modules();
        let mut files = modules.iter().flat_map(|(_, module)| &module.files);
        if files
            .any(|file| file.body.descendants().any(|expr| expr.call("plantimestamp").is_some()))
        {
            Self::Read
        } else {
            Self::Unread
        }
    }

    /// Whether two plans give the same value, apart from the time. A part that either plan leaves
    /// as it is `stored` cannot come from the clock.
    pub(super) fn gives_same(self, stored: Node<'_>, first: Node<'_>, second: Node<'_>) -> bool {
        match (first.shape(), second.shape()) {
            _ if first.same_as(second) => true,
            _ if self == Self::Unread || stored.same_as(first) || stored.same_as(second) => false,
            (Shape::Object, Shape::Object) => first
                .differing_members(second)
                .all(|name| self.gives_same(stored.get(name), first.get(name), second.get(name))),
            (Shape::Array, Shape::Array) => {
                let mut items = first.items().zip(second.items()).enumerate();
                first.items().len() == second.items().len()
                    && items.all(|(at, (a, b))| {
                        self.gives_same(stored.item(at).unwrap_or(Node::NULL), a, b)
                    })
            }
            (Shape::Text(a), Shape::Text(b)) | (Shape::Literal(a), Shape::Literal(b)) => {
                differ_in_time(a, b)
            }
            _ => false,
        }
    }
}

/// Whether two texts differ only in digits of a date or a time, or are hashes, which could be of one.
fn differ_in_time(a: &str, b: &str) -> bool {
    /// `12:30` has as many, and no part of an IP address does.
    const FEWEST_DIGITS: usize = 4;
    let is_separator = |c: char| !c.is_ascii_digit() && !matches!(c, ':' | '-');
    let is_time = |part: &str| part.matches(|c: char| c.is_ascii_digit()).count() >= FEWEST_DIGITS;
    let without_digits = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "0");
    let mut parts = a.split(is_separator).zip(b.split(is_separator));
    (is_hash(a) && is_hash(b))
        || (without_digits(a) == without_digits(b) && parts.all(|(a, b)| a == b || is_time(a)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Json;
    use crate::testing::config;

    fn is_same(clock: Clock, values: [&str; 3]) -> bool {
        let [stored, first, second] =
            values.map(|text| Json::embedded_in(&format!(r#"{{"tags":["{text}"]}}"#)).unwrap());
        clock.gives_same(stored.node(), first.node(), second.node())
    }

    #[test]
    fn only_a_time_may_differ_and_only_in_code_that_reads_the_clock() {
        let clock = Clock::of(&config(
            r#"locals { stamp = "at ${formatdate("hh:mm", plantimestamp())}" }"#,
        ));
        let times =
            ["at 2030-01-01T10:00:00Z", "at 2030-01-02T11:00:59Z", "at 2030-01-02T11:01:00Z"];
        assert!(
            is_same(clock, times) && is_same(clock, ["", "b-20300102110059", "b-20300102110100"])
        );
        assert!(!is_same(Clock::of(&config("# plantimestamp()\n")), times));
        assert!(!is_same(clock, [times[1], times[1], times[2]]), "the first plan changes nothing");
        assert!(!is_same(clock, ["", "10.0.1.0/24", "10.0.2.0/24"]));
        assert!(!is_same(clock, ["", "web 11:00:59", "api 11:01:00"]));
    }
}
