//! The imports of the source keep to the layers of `docs/architecture.md`, and form no circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use regex_lite::Regex;

use crate::support::project;

/// The names in a path such as `graph::items::Item`.
type Path = Vec<String>;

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

/// The paths that some code imports or spells out, outside its tests and comments.
fn paths_in(code: &str) -> Vec<Path> {
    let lines = code.lines().take_while(|line| *line != "mod tests {");
    let code: String = lines.flat_map(|line| [line.split("//").next().unwrap(), "\n"]).collect();
    let starts = ["use ", "crate::", "super::"].into_iter().flat_map(|it| code.match_indices(it));
    let mut paths = Vec::new();
    for (at, _) in starts.filter(|(at, _)| !code[..*at].ends_with(|c| is_in_name(c) || c == ':')) {
        read_tree(code[at..].trim_start_matches("use "), Path::new(), &mut paths);
    }
    paths
}

/// Reads `a::{b, c}` as `a::b` and `a::c`, and gives the text after it.
fn read_tree<'t>(text: &'t str, mut path: Path, paths: &mut Vec<Path>) -> &'t str {
    let mut text = text.trim_start();
    if text.starts_with('{') {
        while text.starts_with(['{', ',']) {
            let rest = read_tree(&text[1..], path.clone(), paths);
            text = rest.trim_start_matches(|c| !matches!(c, ',' | '}'));
        }
        return text.strip_prefix('}').unwrap_or(text);
    }
    let (name, rest) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()));
    path.extend((!name.is_empty()).then(|| name.to_owned()));
    if let Some(rest) = rest.strip_prefix("::") {
        return read_tree(rest, path, paths);
    }
    paths.extend((path.len() > 1).then_some(path));
    rest
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The paths that each file names, by its module. The path of `lib.rs` is empty.
struct Source(BTreeMap<Path, Vec<Path>>);

impl Source {
    fn of_the_project() -> Self {
        let source = project("src");
        let files = ignore::Walk::new(&source).map(|entry| entry.unwrap().into_path());
        let files = files.filter(|file| file.extension().is_some_and(|end| end == "rs"));
        Self::new(files.map(|file| {
            let name = file.strip_prefix(&source).unwrap().with_extension("");
            (name.to_str().unwrap().replace('\\', "/"), fs::read_to_string(file).unwrap())
        }))
    }

    fn new(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let mut modules = BTreeMap::new();
        for (name, code) in files {
            let parts = name.as_ref().split('/').filter(|part| !matches!(*part, "mod" | "lib"));
            let module: Path = parts.map(str::to_owned).collect();
            if !module.iter().any(|part| ["main", "tests", "testing"].contains(&part.as_str())) {
                modules.insert(module, paths_in(code.as_ref()));
            }
        }
        Self(modules)
    }

    /// The module of this crate that a path in `module` leads to, through whatever passes it on.
    fn resolve(&self, module: &[String], path: &[String]) -> Option<Path> {
        let child = |module: &[String], name: &String| {
            Some([module, std::slice::from_ref(name)].concat()).filter(|it| self.0.contains_key(it))
        };
        let mut at = module.to_vec();
        for (position, name) in path.iter().enumerate() {
            match (name.as_str(), child(&at, name)) {
                ("crate", _) => at.clear(),
                ("super", _) => drop(at.pop()),
                ("self", _) => {}
                (_, Some(child)) => at = child,
                _ if position == 0 => return None,
                _ => {
                    let from_a_child = |own: &&Path| child(&at, &own[0]).is_some();
                    let mut passed_on = self.0[&at].iter().filter(from_a_child);
                    let origin = passed_on.find(|own| own.last() == Some(name));
                    return origin.map_or(Some(at.clone()), |origin| self.resolve(&at, origin));
                }
            }
        }
        Some(at)
    }

    /// The pairs of modules with one parent of which the first uses the second. What a module's
    /// parts use or offer counts as its own, so a parent and its child are never a pair.
    fn imports(&self) -> BTreeSet<(Path, Path)> {
        let mut imports = BTreeSet::new();
        for (from, paths) in &self.0 {
            for to in paths.iter().filter_map(|path| self.resolve(from, path)) {
                if let Some(fork) = from.iter().zip(&to).position(|(one, other)| one != other) {
                    imports.insert((from[..=fork].to_vec(), to[..=fork].to_vec()));
                }
            }
        }
        imports
    }

    /// Each circle, as the module that holds it and the imports that form it.
    fn circles(&self) -> BTreeSet<(String, Vec<String>)> {
        let (imports, mut graph) = (self.imports(), DiGraph::<&[String], ()>::new());
        let nodes: BTreeMap<_, _> =
            self.0.keys().map(|it| (it, graph.add_node(it.as_slice()))).collect();
        graph.extend_with_edges(imports.iter().map(|(from, to)| (nodes[from], nodes[to])));
        let groups = kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1);
        let circles = groups.map(|group| {
            let depth = graph[group[0]].len() - 1;
            let is_inside = |module: &Path| group.contains(&nodes[module]);
            let inside = imports.iter().filter(|(from, to)| is_inside(from) && is_inside(to));
            let steps = inside.map(|(from, to)| format!("{} -> {}", from[depth], to[depth]));
            (graph[group[0]][..depth].join("::"), steps.collect())
        });
        circles.collect()
    }
}

#[test]
fn a_module_imports_only_from_its_own_layer_and_those_above() {
    let (layers, source) = (layers(), Source::of_the_project());
    let modules: BTreeSet<_> = source.0.keys().filter_map(|module| module.first()).collect();
    assert_eq!(layers.keys().collect::<BTreeSet<_>>(), modules);
    for (from, to) in source.imports() {
        if let ([from], [to]) = (&from[..], &to[..]) {
            assert!(layers[to] <= layers[from], "{from} imports {to}");
        }
    }
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let circles = Source::of_the_project().circles();
    assert!(circles.is_empty(), "{circles:?}");
}

#[test]
fn a_circle_is_seen_however_it_is_written() {
    let circles = |code| {
        let source = Source::new([
            ("lib", "pub use a::Far;"),
            ("a/mod", "pub use {one::One, two::Two}; pub struct Far;"),
            ("a/one", "use super::{Far, Two};"),
            ("a/two", code),
            ("b", "use crate::Far;"),
        ]);
        source.circles().into_iter().map(|(module, _)| module).collect::<Vec<_>>()
    };
    for code in ["use super::One;", "use crate::a::{Far, one::{self}};", "m!(1, super::one::f());"]
    {
        assert_eq!(circles(code), ["a"], "{code}");
    }
    for code in ["use crate::{a::Far, b};", "fn f(x: crate::b::B) {}", "use super::super::b::*;"] {
        assert_eq!(circles(code), [""], "{code}");
    }
    for code in ["use super::Far;", "// crate::b", "mod tests {\nuse crate::b;\n}"] {
        assert_eq!(circles(code), [""; 0], "{code}");
    }
}
