use super::*;
use crate::address;
use crate::error::Error;

const BROKEN: &str = "locals { a = ~> }";

struct Memory<'a>(&'a [(&'a str, &'a str)]);

impl Tree for Memory<'_> {
    fn file_names(&self, dir: &Path) -> Option<Vec<String>> {
        let inside = self.0.iter().map(|(path, _)| Path::new(path));
        let names = inside.filter(|path| path.parent() == Some(dir)).filter_map(Path::file_name);
        Some(names.map(|name| name.to_string_lossy().into()).collect())
    }

    fn text(&self, path: &Path) -> Result<String> {
        let found = self.0.iter().find(|(name, _)| Path::new(name) == path);
        found.map(|&(_, text)| text.to_owned()).ok_or_else(|| Error::new("no such file"))
    }
}

fn load(files: &[(&str, &str)]) -> Result<Config> {
    let downloads: Downloads<'_> = &|calls, _| Some(Download::In(calls.join(".").into()));
    Loader::new(&Memory(files), Dialect::Terraform, downloads).root()
}

fn path(text: &str) -> address::Path {
    text.parse().unwrap()
}

#[test]
fn tests_and_their_mock_data_are_read_for_own_modules_alone() {
    let config = load(&[
        ("main.tf", "module \"library\" { source = \"a/b/c\" }"),
        ("a.tftest.hcl", "mock_provider \"aws\" { source = \"./tests/aws\" }"),
        ("tests/b.tftest.json", "{}"),
        ("tests/setup.tf", ""),
        ("tests/aws/c.tfmock.hcl", ""),
        ("library/d.tftest.hcl", ""),
    ])
    .unwrap();
    let files = config.modules().into_iter().flat_map(|(_, module)| &module.files);
    let expected = ["main.tf", "a.tftest.hcl", "tests/b.tftest.json", "tests/aws/c.tfmock.hcl"];
    assert_eq!(files.map(|file| &*file.path).collect::<Vec<_>>(), expected.map(Path::new));
}

#[test]
fn the_root_module_needs_all_of_its_files_but_not_its_tests() {
    assert!(load(&[("main.tf", ""), ("other.tf", BROKEN)]).is_err());
    let config = load(&[("main.tf", ""), ("a.tftest.hcl", BROKEN)]).unwrap();
    assert_eq!(config.module.unreadable.len(), 1);
}

#[test]
fn a_child_with_an_unreadable_file_is_skipped_and_named() {
    let config = load(&[
        ("main.tf", "module \"a\" { source = \"./a\" }"),
        ("a/main.tf", "module \"b\" { source = \"a/b/c\" }"),
        ("a.b/main.tf", ""),
        ("a.b/future.tf", BROKEN),
    ])
    .unwrap();
    assert_eq!(config.allows(&path("module.a.module.b.t.n")), None);
    assert!(config.skipped_files()[0].message.contains("future.tf:1"));
    let needs = |text| config.needing_skipped([path(text)].iter()).len();
    assert_eq!(needs("module.a[0].module.b[\"k\"].t.n"), 1);
    assert_eq!([needs("module.a.module.b"), needs("module.a.module.c.t.n")], [0, 0]);
}
