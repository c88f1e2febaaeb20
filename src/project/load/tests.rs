use super::*;
use crate::address;
use crate::edit::FileChange;
use crate::project::Overlay;

const BROKEN: &str = "locals { a = ~> }";

fn load(files: &[(&str, &str)]) -> Result<Config> {
    let downloads: Downloads<'_> = &|calls, _| Some(Download::In(calls.join(".").into()));
    let file = |&(path, text): &(&str, &str)| FileChange {
        path: path.into(),
        before: None,
        after: Some(text.into()),
    };
    let tree = Overlay::default().with(&files.iter().map(file).collect::<Vec<_>>());
    Loader::new(&tree, Dialect::Terraform, downloads).root()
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
