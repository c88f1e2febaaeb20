use super::*;
use crate::testing::config;

const LISTS: &str = r#"
variable "names" { default = ["web", "api"] }
variable "zones" { default = ["a", "b", "c"] }
variable "sizes" { default = { web = 1, api = 2 } }
variable "number" { default = 2 }
locals {
  how_many = var.number > 0 ? length(var.names) : 0
  disks    = [{ name = "logs", size = 1 }, { name = "data", size = 8 }]
}
resource "t" "leader" { count = length(var.names) }
resource "t" "keyed" { for_each = var.sizes }
"#;

fn collection(body: &str) -> ItemList {
    let config =
        config(&format!("{LISTS}resource \"t\" \"n\" {{\n{}\n}}\n", body.replace("; ", "\n")));
    ItemList::read(&Evaluator::new(&config), &"t.n".parse::<Path>().unwrap())
}

fn shown(collection: &ItemList) -> String {
    let item = |item: &Item| {
        let fields: Vec<_> =
            item.fields.iter().map(|(path, text)| format!("{path}={text}")).collect();
        format!("{} {}", item.key.text(), fields.join(" "))
    };
    collection.items().iter().map(item).collect::<Vec<_>>().join("; ")
}

#[test]
fn an_index_stands_for_its_item_however_the_list_is_read() {
    for (body, expected) in [
        ("count = local.how_many", "0 =web; 1 =api"),
        ("count = length(local.disks)", "0 name=logs size=1; 1 name=data size=8"),
        (
            "count = length(local.disks); x = local.disks[count.index].size",
            "0 name=logs size=1; 1 name=data size=8",
        ),
        ("count = length(var.names); x = sort(var.names)[count.index]", "0 =api; 1 =web"),
        ("count = length(keys(var.sizes))", "0 =api value=2; 1 =web value=1"),
        (
            "count = length(var.names); x = var.zones[count.index + 1]",
            "0 =web zones=b; 1 =api zones=c",
        ),
        ("count = 3; x = element(var.names, count.index)", "0 =web; 1 =api; 2 =web"),
        (
            "count = length(var.names) * 2; x = var.names[count.index % 2]; y = var.zones[floor(count.index / 2)]",
            "0 =web zones=a; 1 =api zones=a; 2 =web zones=b; 3 =api zones=b",
        ),
        ("count = length(t.leader)", "0 =web; 1 =api"),
        ("count = length(t.leader[*].id)", "0 =web; 1 =api"),
        ("count = 2; x = t.leader[1 - count.index].id", "0 =api; 1 =web"),
        ("count = length(t.keyed)", "0 =api value=2; 1 =web value=1"),
        (
            "for_each = { for d in local.disks : upper(d.name) => d }",
            "LOGS name=logs size=1; DATA name=data size=8",
        ),
    ] {
        assert_eq!(shown(&collection(body)), expected, "{body}");
    }
}

#[test]
fn a_count_is_plain_only_if_its_indexes_surely_stand_for_nothing() {
    for body in ["count = 3", "count = var.number", "count = length(var.names) > 0 ? 1 : 0"] {
        assert_eq!(collection(body), ItemList::Plain, "{body}");
    }
    for body in [
        "count = length(var.names) * length(var.zones)",
        "count = 2; x = data.t.unread.list[count.index]",
        "count = 2; position = count.index",
        "count = length(t.n)",
    ] {
        assert_eq!(collection(body), ItemList::Unknown, "{body}");
    }
}

#[test]
fn sealed_items_come_back_as_far_as_the_new_code_spells_them() {
    let mut sealed = collection("count = length(var.names)");
    sealed.seal(&|_| false);
    assert!(!shown(&sealed).contains("web"));
    let mut vocabulary = Vocabulary::default();
    vocabulary.learn("prod-web-1");
    sealed.unseal(&vocabulary);
    assert!(shown(&sealed).starts_with("0 =web; 1 =sha256:"));
}

#[test]
fn a_field_that_is_secret_in_one_item_is_not_sealed_but_dropped() {
    let mut sealed = collection("count = length(local.disks)");
    sealed.seal(&|text| text == "logs");
    assert!(sealed.items().iter().all(|item| item.fields.len() == 1));
}

#[test]
fn only_what_a_rival_version_bears_out_is_kept() {
    let list = |items: &str| collection(&format!("count = length([{items}])"));
    let (names, disks) = (r#""a", "b""#, r#"{ name = "a", size = 1 }, { name = "b", size = 2 }"#);
    let whole = "0 name=a size=1; 1 name=b size=2";
    for (own, rival, expected) in [
        (names, names, "0 =a; 1 =b"),
        (names, r#""b", "a""#, ""),
        (names, r#""a", "c""#, ""),
        (disks, names, whole),
        (disks, r#""b", "a""#, ""),
        (disks, r#"{ name = "a", size = 8 }, { name = "b", size = 1 }"#, whole),
        (disks, r#"{ name = "b", size = 1 }, { name = "a", size = 2 }"#, "0 size=1; 1 size=2"),
    ] {
        let mut own = list(own);
        assert_eq!(own.keep_agreed(&list(rival)), expected != whole && rival != names, "{rival}");
        assert_eq!(shown(&own), expected, "{rival}");
    }
    assert!(
        list(names).keep_agreed(&ItemList::Unknown) && ItemList::Plain.keep_agreed(&list(names))
    );
    assert!(!list(names).keep_agreed(&ItemList::Plain));
}
