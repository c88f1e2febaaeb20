use super::check::Flaw;
use super::*;

fn set(blocks: &[(&str, &str)]) -> MoveSet {
    let mut set = MoveSet::default();
    set.extend(
        blocks
            .iter()
            .map(|(from, to)| Statement::in_root(from.parse().unwrap(), to.parse().unwrap())),
    );
    set
}

#[test]
fn addresses_go_where_the_engine_takes_them() {
    for (blocks, start, end) in [
        (&[("t.b", "t.c"), ("t.a", "t.b")][..], "t.a[1]", "t.c[1]"),
        (&[("t.a", "t.b[\"x\"]")], "t.a[0]", "t.a[0]"),
        (&[("t.a", "t.b"), ("t.a[2]", "t.c")], "t.a[2]", "t.c"),
        (&[("t.a", "t.b"), ("t.a[0]", "t.a[\"x\"]")], "t.a[0]", "t.b[\"x\"]"),
        (&[("module.a[0]", "module.a[\"k\"]")], "module.a[0].t.x[1]", "module.a[\"k\"].t.x[1]"),
        (&[("module.a.t.x", "t.x")], "module.a[0].t.x", "module.a[0].t.x"),
    ] {
        assert_eq!(set(blocks).route(&start.parse().unwrap()).end.to_string(), end);
    }
}

#[test]
fn a_set_is_judged_by_the_engines_rules() {
    for (blocks, flaws) in [
        (&[("t.a", "t.b"), ("t.a", "t.b")][..], vec![]),
        (&[("t.a", "t.b"), ("t.b[0]", "t.b[\"x\"]")], vec![]),
        (&[("t.a", "t.a[0]"), ("t.a[0]", "t.a[\"x\"]")], vec![]),
        (&[("t.a", "t.a")], vec![Flaw::Redundant(0)]),
        (&[("t.a", "t.b"), ("t.a", "t.c")], vec![Flaw::TwoTargets(1, 0)]),
        (&[("t.a[0]", "t.c[0]"), ("t.b", "t.c[0]")], vec![Flaw::TwoSources(1, 0)]),
        (&[("t.a", "t.b"), ("t.b", "t.a")], vec![Flaw::Cycle(vec![0, 1])]),
        (&[("t.a", "t.b"), ("t.a[0]", "t.b[\"x\"]")], vec![Flaw::Cycle(vec![0, 1])]),
    ] {
        assert_eq!(set(blocks).flaws(), flaws, "{blocks:?}");
    }
}
