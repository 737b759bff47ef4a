//! The commands that work on a running service.

mod apply;
mod management;
mod transfer;

use serde_json::Value;

use crate::support::{Server, failure, succeed};

trait Commands {
    fn run(&self, args: &[&str]) -> String;
    /// The one document that it prints with `--json`.
    fn run_json(&self, args: &[&str]) -> Value;
    /// The message of a command that must exit 2.
    fn refuse(&self, args: &[&str]) -> String;
}

impl Commands for Server {
    #[track_caller]
    fn run(&self, args: &[&str]) -> String {
        succeed(&mut self.cli(args))
    }

    #[track_caller]
    fn run_json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&succeed(self.cli(args).arg("--json"))).unwrap()
    }

    #[track_caller]
    fn refuse(&self, args: &[&str]) -> String {
        let (code, message) = failure(&mut self.cli(args));
        assert_eq!(code, 2, "{message}");
        message
    }
}
