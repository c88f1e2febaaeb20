use super::{Batch, Step};
use crate::refactor::testing::Files;
use crate::refactor::{Refusal, mv};

const CODE: &str = "resource \"t\" \"a\" {}\n\nresource \"t\" \"k\" {\n  for_each = toset([\"x\"])\n}\n\n\
                    module \"m\" {\n  source = \"./m\"\n}\n";

fn renamed(steps: &[&str]) -> Result<Files, Refusal> {
    let step = |(number, ends): (usize, &&str)| {
        let (from, to) = ends.split_once(' ').unwrap();
        let refactoring = Box::new(mv::Request::new(from, to).unwrap());
        Step { refactoring, line: Some(format!("line {number}")) }
    };
    files().after_batch(&Batch((1..).zip(steps).map(step).collect()))
}

fn files() -> Files {
    Files::new(&[("main.tf", CODE), ("m/main.tf", "resource \"t\" \"i\" {}\n")])
}

#[test]
fn a_name_that_no_state_had_leaves_no_block() {
    for (steps, blocks) in [
        (&["t.a t.b", "t.b t.c", "t.c t.d"][..], &["t.a -> t.d"][..]),
        (&["t.a module.m.t.a", "module.m.t.a module.m.t.b"], &["t.a -> module.m.t.b"]),
        (&["t.k[\"x\"] t.k[\"y\"]", "t.k[\"y\"] t.k[\"z\"]"], &["t.k[\"x\"] -> t.k[\"z\"]"]),
    ] {
        assert_eq!(renamed(steps).unwrap().moved(), blocks);
    }
    assert_eq!(renamed(&["t.a t.b", "t.b t.a"]).unwrap(), files());
}

#[test]
fn a_block_stays_if_objects_pass_through_it() {
    for (steps, blocks) in [
        (
            ["module.m module.n", "module.n.t.i module.n.t.j"],
            ["module.m -> module.n", "t.i -> t.j"],
        ),
        (["t.k t.l", "t.l[\"x\"] t.l[\"y\"]"], ["t.k -> t.l", "t.l[\"x\"] -> t.l[\"y\"]"]),
    ] {
        assert_eq!(renamed(&steps).unwrap().moved(), blocks);
    }
}

#[test]
fn a_refusal_names_its_line() {
    let Refusal(reasons) = renamed(&["t.a t.b", "t.a t.c"]).unwrap_err();
    assert_eq!(reasons[0].message, "line 2: the configuration has no t.a");
}
