//! What `serve` prints once it is ready. Scripts read the address from the first line.

use std::io::{self, IsTerminal};

use super::admin_key::AdminKey;
use crate::cli::terminal;
use crate::config::DataDir;

pub fn print(url: &str, folder: &DataDir, key: &AdminKey, demo: bool) -> io::Result<()> {
    let key_path = folder.key_path();
    let key_path = key_path.display();
    let sign_in = match key {
        // Output that is not a terminal ends up in logs, where a key does not belong.
        AdminKey::Saved(key) if io::stdout().is_terminal() => format!("{url}/sign-in#key={key}"),
        _ => format!("{url}/sign-in"),
    };
    let (key_place, key_in_shell) = match key {
        AdminKey::Saved(_) => (format!("in {key_path}"), format!("$(cat '{key_path}')")),
        AdminKey::Supplied => ("the one that you supplied".into(), "$EDGEWATCH_ADMIN_KEY".into()),
        AdminKey::Elsewhere => (
            "made at an earlier start; if it is lost, supply EDGEWATCH_ADMIN_KEY".into(),
            "$EDGEWATCH_KEY".into(),
        ),
    };
    let program = std::env::args().next().unwrap_or_else(|| "edgewatch".into());
    terminal::print(|out| {
        writeln!(out, "edgewatch is listening on {url}\n")?;
        writeln!(out, "  Dashboard  {sign_in}")?;
        writeln!(out, "  API docs   {url}/docs")?;
        writeln!(out, "  Admin key  {key_place}\n")?;
        if demo {
            writeln!(out, "The demo's models are generated. In another terminal, try:\n")?;
            writeln!(out, "  {program} status")?;
            writeln!(out, "  curl -H \"Authorization: Bearer {key_in_shell}\" {url}/v1/models\n")?;
        }
        Ok(())
    })
}
