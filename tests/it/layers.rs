//! The imports of the source keep to the layers of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use regex_lite::Regex;

use crate::support::project;

/// The row of each module in the table of layers.
fn layers() -> BTreeMap<String, usize> {
    let page = fs::read_to_string(project("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Layer |"));
    let (remark, name) = (Regex::new(r"\(.*?\)").unwrap(), Regex::new(r"`(\w+)`").unwrap());
    let mut layers = BTreeMap::new();
    for (layer, row) in table.take_while(|line| line.starts_with('|')).enumerate() {
        let row = remark.replace_all(row, "");
        layers.extend(name.captures_iter(&row).map(|found| (found[1].to_owned(), layer)));
    }
    layers
}

/// Each top-level module, and the others that it names outside its tests and comments.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let (source, import) = (project("src"), Regex::new(r"\bcrate::([a-z_]+)").unwrap());
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in ignore::Walk::new(&source).map(Result::unwrap) {
        let path = entry.path().strip_prefix(&source).unwrap().with_extension("");
        let parts: Vec<_> = path.iter().map(|part| part.to_str().unwrap()).collect();
        let is_test = parts.iter().any(|part| matches!(*part, "tests" | "testing"));
        if is_test || !entry.path().is_file() || matches!(parts[..], ["lib" | "main"]) {
            continue;
        }
        let text = fs::read_to_string(entry.path()).unwrap();
        let code = text.lines().take_while(|line| *line != "mod tests {");
        let code = code.filter(|line| !line.trim_start().starts_with("//"));
        let named = code.flat_map(|line| import.captures_iter(line)).map(|it| it[1].to_owned());
        imports.entry(parts[0].to_owned()).or_default().extend(named.filter(|it| it != parts[0]));
    }
    imports
}

#[test]
fn a_module_imports_only_from_its_own_layer_and_those_above() {
    let (layers, imports) = (layers(), imports());
    assert_eq!(layers.keys().collect::<Vec<_>>(), imports.keys().collect::<Vec<_>>());
    for (module, imported) in &imports {
        for other in imported {
            assert!(layers[other] <= layers[module], "{module} imports {other}");
        }
    }
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let imports = imports();
    let mut graph = DiGraph::<&str, ()>::new();
    let nodes: BTreeMap<_, _> = imports.keys().map(|name| (name, graph.add_node(name))).collect();
    for (module, imported) in &imports {
        graph.extend_with_edges(imported.iter().map(|other| (nodes[module], nodes[other])));
    }
    for group in kosaraju_scc(&graph) {
        let names: Vec<_> = group.into_iter().map(|node| graph[node]).collect();
        assert_eq!(names.len(), 1, "{names:?}");
    }
}
