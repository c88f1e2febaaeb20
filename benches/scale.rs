//! Times the binary on inputs that it makes itself, at two sizes, so that growth shows.
#![allow(missing_docs, clippy::unwrap_used, reason = "a benchmark has no users, and fails loudly")]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};
use serde_json::{Value, json};

/// A key for each index, in another order.
fn key(index: usize, size: usize) -> String {
    format!("k{}", index * 7919 % size)
}

fn values(kind: &str, name: &str) -> Value {
    json!({ "name": (kind == "net").then_some(name), "region": "eu", "tags": { "Team": "core" } })
}

fn stored(kind: &str, name: &str) -> Value {
    let mut values = values(kind, name);
    values["id"] = json!(format!("{kind}-{name}-id"));
    values["link"] = json!((kind == "rule").then(|| format!("net-{name}-id")));
    values
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// `count` has become `for_each`.
    Refactored,
    /// The same, and every name has changed.
    Unrecognisable,
    /// The blocks are there.
    Moved,
}

/// Named networks, and nameless rules that refer to them.
fn write_plan(dir: &Path, size: usize, stage: Stage) {
    let mut changes = Vec::new();
    for (kind, index) in
        ["net", "rule"].into_iter().flat_map(|kind| (0..size / 2).map(move |index| (kind, index)))
    {
        let key = key(index, size / 2);
        let (from, to) = (format!("{kind}.this[{index}]"), format!("{kind}.this[\"{key}\"]"));
        let before = stored(kind, &key);
        if stage == Stage::Moved {
            let change = json!({ "actions": ["no-op"], "before": before, "after": before });
            changes.push(json!({ "address": to, "previous_address": from, "change": change }));
            continue;
        }
        let after = values(
            kind,
            &if stage == Stage::Refactored { key } else { format!("other-{index}-x") },
        );
        let unknown = json!({ "id": true, "link": kind == "rule" });
        changes.push(
            json!({ "address": from, "change": { "actions": ["delete"], "before": before } }),
        );
        changes.push(json!({ "address": to, "change": { "actions": ["create"], "after": after, "after_unknown": unknown } }));
    }
    let each = json!({ "references": ["var.items"] });
    let link = json!({ "link": { "references": ["net.this", "each.key"] } });
    let resources = json!([
        { "address": "net.this", "for_each_expression": each },
        { "address": "rule.this", "for_each_expression": each, "expressions": link },
    ]);
    let plan = json!({ "format_version": "1.2", "resource_changes": changes, "configuration": { "root_module": { "resources": resources } } });
    fs::write(dir.join("plan.json"), plan.to_string()).unwrap();
}

fn write_state(dir: &Path, size: usize) {
    let resource = |kind| {
        let instance = |index| json!({ "index_key": index, "attributes": stored(kind, &key(index, size / 2)) });
        json!({ "mode": "managed", "type": kind, "name": "this", "instances": (0..size / 2).map(instance).collect::<Value>() })
    };
    let state = json!({ "version": 4, "serial": 1, "lineage": "l", "resources": [resource("net"), resource("rule")] });
    fs::write(dir.join("state.json"), state.to_string()).unwrap();
}

fn write_repository(dir: &Path, files: usize) {
    for file in 0..files {
        let module = dir.join(format!("module{}", file / 10));
        let resource = |n| {
            format!(
                "resource \"t\" \"r{file}_{n}\" {{\n  count = length(var.l)\n  name  = var.l[count.index]\n}}\n"
            )
        };
        fs::create_dir_all(&module).unwrap();
        fs::write(module.join(format!("{file}.tf")), (0..10).map(resource).collect::<String>())
            .unwrap();
    }
}

/// One root module, in which every resource refers to `t.shared` and to its neighbour.
fn write_root(dir: &Path, files: usize) {
    fs::write(dir.join("main.tf"), "resource \"t\" \"shared\" {}\n").unwrap();
    for file in 0..files {
        let resource = |n| {
            let neighbour = format!("t.r{file}_{}.id", n + 1);
            format!("resource \"t\" \"r{file}_{n}\" {{\n  a = t.shared.id\n  b = {neighbour}\n}}\n")
        };
        fs::write(dir.join(format!("{file}.tf")), (0..10).map(resource).collect::<String>())
            .unwrap();
    }
}

fn tfmoved(dir: &Path, arguments: &str, status: i32) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tfmoved"));
    command.args(arguments.split(' ')).current_dir(dir).stdout(Stdio::null());
    assert_eq!(command.status().unwrap().code(), Some(status), "{arguments}");
}

fn measure(
    criterion: &mut Criterion,
    name: &str,
    sizes: &[usize],
    (arguments, status): (&str, i32),
    prepare: impl Fn(&Path, usize),
) {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group.warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_secs(1));
    for &size in sizes {
        let dir = std::cell::LazyCell::new(|| {
            let dir = tempfile::tempdir().unwrap();
            prepare(dir.path(), size);
            dir
        });
        group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
            let dir = dir.path();
            bencher.iter(|| tfmoved(dir, arguments, status));
        });
    }
}

fn scale(criterion: &mut Criterion) {
    const GENERATE: &str = "generate --plan plan.json --dry-run";
    const VERIFY: &str = "verify --plan plan.json";
    const SNAPSHOT: &str = "snapshot --state state.json";
    let instances = [10_000, 100_000];
    let refactored = |dir: &Path, size| write_plan(dir, size, Stage::Refactored);

    measure(criterion, "start-up", &[6], (GENERATE, 0), refactored);
    measure(criterion, "generate", &instances, (GENERATE, 0), refactored);
    measure(criterion, "generate, nothing matches", &instances, (GENERATE, 2), |dir, size| {
        write_plan(dir, size, Stage::Unrecognisable);
    });
    measure(criterion, "generate, blocks exist", &[1_000, 10_000], (GENERATE, 0), |dir, size| {
        refactored(dir, size);
        tfmoved(dir, "generate --plan plan.json", 0);
    });
    measure(criterion, "snapshot", &instances, (SNAPSHOT, 0), write_state);
    measure(criterion, "verify", &instances, (VERIFY, 0), |dir, size| {
        write_state(dir, size);
        tfmoved(dir, SNAPSHOT, 0);
        write_plan(dir, size, Stage::Moved);
    });
    measure(criterion, "verify, no blocks", &instances, (VERIFY, 2), refactored);
    let files = [200, 2_000];
    measure(criterion, "lint", &files, ("lint --recursive", 2), write_repository);
    measure(criterion, "mv", &files, ("mv t.shared t.common --dry-run", 0), write_root);
    measure(criterion, "mv, every block", &files, ("mv t.r* t.s_* --dry-run", 0), write_root);
}

criterion_group!(benches, scale);
criterion_main!(benches);
