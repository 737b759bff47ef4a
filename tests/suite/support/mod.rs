//! What the tests share.

use std::io::Write;
use std::path::{Path, PathBuf};

/// A file of real market data, which may not be redistributed and so lives beside the checkout.
pub fn shared_data(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name);
    if !path.exists() {
        skip(&format!("../shared/data/{name} is absent"));
        return None;
    }
    Some(path)
}

/// Writes past the test runner's capture, so that the notice is seen.
pub fn skip(why: &str) {
    let test = std::thread::current();
    writeln!(std::io::stderr(), "SKIPPED {}: {why}", test.name().unwrap_or("a test")).ok();
}
