//! Modules import only what docs/architecture.md allows them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

fn source_under(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source_under(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn imports_are_those_of_the_architecture_page() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let folders = fs::read_dir(root.join("src")).unwrap().map(Result::unwrap).filter(|it| it.path().is_dir());
    let modules: Vec<String> = folders.map(|it| it.file_name().into_string().unwrap()).collect();
    for module in &modules {
        let row = page.lines().find(|line| line.starts_with(&format!("| `{module}` |"))).expect(module);
        let listed: BTreeSet<_> = row.rsplit('|').nth(1).unwrap().split('`').skip(1).step_by(2).collect();
        let source = source_under(&root.join("src").join(module));
        let is_named = |other: &str| {
            source.split("crate::").skip(1).any(|path| match path.strip_prefix('{') {
                Some(group) => group.split([',', '}', ';']).map(str::trim).take(8).any(|name| name == other),
                None => path.starts_with(other),
            })
        };
        let used: BTreeSet<_> =
            modules.iter().map(String::as_str).filter(|it| it != module && is_named(it)).collect();
        assert_eq!(used, listed, "{module}");
    }
}
