//! Whole refactors from `testdata/refactors`, judged by the engine's own plan.

use crate::support::{ENGINES, Moves, Root, archive, known_moves, moves_in, planned};

fn check(name: &str) {
    let parts = archive(&format!("testdata/refactors/{name}.txt"));
    let lines =
        |part: &str| parts.get(part).into_iter().flat_map(|text| text.lines()).map(str::to_owned);
    let number = |part| lines(part).next().map(|number| number.parse::<u64>().unwrap());
    let wanted: Moves = lines("moves")
        .map(|line| line.split_once(" -> ").map(|(a, b)| (a.into(), b.into())).unwrap())
        .collect();
    let mut destroyed: Vec<String> = lines("destroyed").collect();
    destroyed.sort();

    for engine in ENGINES {
        let root = Root::new(engine);
        let lay_out = |stage: &str| {
            for (path, text) in &parts {
                path.strip_prefix(stage)
                    .or(path.strip_prefix("both/"))
                    .map(|path| root.write(path, text));
            }
        };
        lay_out("before/");
        root.apply();
        lay_out("after/");
        root.tf(&["get"]);

        // With less to go on, it may miss a pair or guess, but what it calls known must be right.
        if root.try_plan(&[]).is_some() {
            let report = root
                .beside("empty")
                .tfmoved(&[
                    "generate",
                    "--plan",
                    "../root/plan.json",
                    "--dry-run",
                    "--format",
                    "json",
                ])
                .json();
            for (from, to) in known_moves(&report) {
                assert_eq!(wanted.get(&from), Some(&to), "{engine}, from the plan alone: {from}");
            }
        }

        let run = root.tfmoved(&["generate", "--format", "json"]);
        let (report, plan) = (run.json(), root.plan(&[]));
        assert_eq!(
            moves_in(&plan["resource_changes"], "previous_address", "address"),
            wanted,
            "{engine}: {}",
            run.stdout
        );
        assert_eq!(planned(&plan, "delete"), destroyed, "{engine}");
        let guesses =
            report["moves"].as_array().unwrap().iter().filter(|pair| pair["guess"] == true);
        assert_eq!(
            guesses.count() as u64,
            number("guesses").unwrap_or(0),
            "{engine}: {}",
            run.stdout
        );
        let is_safe = destroyed.is_empty() && number("guesses").is_none();
        assert_eq!(run.code, if is_safe { 0 } else { 2 }, "{engine}: {}", run.stdout);
        assert!(
            report["plans"].as_u64() <= Some(number("plans").unwrap_or(2)),
            "{engine}: {}",
            report["plans"]
        );
        assert!(
            number("blocks").is_none_or(|blocks| report["blocks"] == blocks),
            "{engine}: {}",
            root.read("moved.tf")
        );
        root.tfmoved(&["verify", "--plan", "plan.json"]).exits(run.code);

        let files = root.files();
        root.tfmoved(&["generate"]).exits(run.code);
        assert!(root.files() == files, "{engine}: a second run changed a file");
    }
}

macro_rules! refactors {
    ($($name:ident)*) => {
        $(#[test] fn $name() { check(stringify!($name)); })*

        #[test]
        fn every_file_is_listed() {
            let files = std::fs::read_dir(crate::support::project("testdata/refactors")).unwrap();
            assert_eq!(files.count(), [$(stringify!($name)),*].len());
        }
    };
}

refactors! {
    after_a_pending_rename
    call_and_insides_together
    child_block_in_a_rekeyed_module
    child_block_in_a_renamed_module
    child_block_to_the_same_target
    counted_over_keys_of_a_map
    edits_in_the_same_change
    for_each_over_unknown_values
    for_each_to_count
    hashed_links
    ignored_reference
    implied_move_switched_off
    index_becomes_string
    into_a_keyed_module
    linked_twins
    links_through_locals
    matrix
    module_gains_count
    module_into_itself
    module_outputs_and_inputs
    modules_become_keys
    names_around_a_suffix
    names_become_keys
    new_image_replaces
    out_of_a_module
    own_provider_block
    protected_key_rename
    protected_twins
    removed_key_with_companion
    removed_module_instance
    removed_with_companions
    rename_that_gains_count
    rename_with_an_edit
    renamed_key_among_others
    reordered_list
    reshuffled_values
    right_blocks_and_one_item_goes
    rotation_through_locals
    singleton_companion_goes_too
    singular_setting_is_no_name
    subset_maps
    twins_behind_ignore_changes
    twins_in_one_hash
    twins_in_one_string
    twins_keep_part_of_their_keys
    twins_told_by_an_output
    two_lists_in_other_orders
    two_modules_renamed
    unrelated_singletons
    untraceable_links
    values_spell_the_key
    whole_rename_keeps_keys
}
