//! The worked examples in docs/kinds.md.

use std::collections::BTreeSet;

use edgewatch::domain::Kind;
use serde_json::Value;

use crate::support::{edgewatch, scratch, succeed};

#[test]
fn each_kinds_example_gives_the_figures_printed_under_it() {
    let mut kinds = BTreeSet::new();
    for section in include_str!("../../../docs/kinds.md").split("\n## ") {
        let Some(command) = section.lines().find_map(|line| line.strip_prefix("`edgewatch check ")) else {
            continue;
        };
        let folder = scratch();
        for (block, name) in section.split("```csv\n").skip(1).zip(["rows.csv", "prices.csv"]) {
            std::fs::write(folder.join(name), block.split("```").next().unwrap()).unwrap();
        }
        let flags = command.trim_end_matches('`').split(' ');
        let printed = succeed(edgewatch().current_dir(&folder).args(["check", "--json"]).args(flags));
        let health: Value = serde_json::from_str(&printed).unwrap();

        let table = section.lines().skip_while(|line| !line.starts_with("| Live metric")).skip(2);
        for row in table.take_while(|line| line.starts_with('|')) {
            let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
            let digits = cells[2].split_once('.').map_or(0, |(_, decimals)| decimals.len());
            let found =
                health["metrics"]["live"][cells[1]].as_f64().unwrap_or_else(|| panic!("{command}: {row}"));
            assert_eq!(format!("{found:.digits$}"), cells[2], "{command}: {row}");
            kinds.insert(health["kind"].to_string());
        }
    }
    assert_eq!(kinds.len(), Kind::ALL.len());
}
