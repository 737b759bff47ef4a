//! A Postgres that is restarted, cut off or stalled.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Arc;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::ledger::Ledger;
use super::relay::{Link, Relay};
use super::{scale, timed};
use crate::support::{Api, Database, Launch, Server, wait_until};

/// The default deadline, which the other tests lengthen.
const DEFAULTS: [(&str, &str); 1] = [("EDGEWATCH_DATABASE__TIMEOUT_SECONDS", "")];

fn assert_unavailable(api: &Api) {
    let row = json!({"time": "1980-01-01", "realised": 0.01});
    for (what, reply) in [
        ("a write", timed("503 for a write", || api.post("/v1/models/absent/returns", row))),
        ("a verdict", timed("503 for a verdict", || api.get("/v1/models/bot0-0/verdict"))),
        ("readiness", timed("503 for readiness", || api.get("/readyz"))),
    ] {
        assert_eq!(reply.status, 503, "{what}: {}", reply.text);
        assert!(reply.headers.contains_key("retry-after"));
    }
    api.get("/healthz").ok();
}

/// Audits through a patient replica, since on a busy machine the default deadline may pass by itself.
fn audit(ledger: &Ledger, server: &Server) {
    assert!(ledger.refusals.lock().unwrap().is_subset(&BTreeSet::from([503])));
    ledger.audit(&Launch::on(Arc::clone(&server.launch.database)).start());
}

#[test]
fn a_database_that_is_cut_off_or_goes_silent_means_503_and_then_recovery() {
    let database = Arc::new(Database::new());
    let relay = Relay::to(&database.url);
    let ledger = Ledger::open(&Launch::on(Arc::clone(&database)).start());
    let server = Launch::on(database).env(&DEFAULTS).env(&[("DATABASE_URL", relay.url.as_str())]).start();
    ledger.post_to(&[&server]);
    ledger.during(|| {
        for link in [Link::Cut, Link::Lost].repeat(scale(1, 5)) {
            ledger.advance(5);
            relay.set(link);
            assert_unavailable(&server);
            relay.set(Link::Up);
            timed(&format!("recovery from {link:?}"), || ledger.advance(2));
        }
    });
    audit(&ledger, &server);
}

/// The postmaster, then its children.
fn processes(server: &Server) -> Vec<Pid> {
    let pid_file = std::fs::read_to_string(server.launch.data_dir.join("postgres/postmaster.pid")).unwrap();
    let postmaster = pid_file.lines().next().unwrap();
    let children = Command::new("pgrep").args(["-P", postmaster]).output().unwrap().stdout;
    let pids = [postmaster].into_iter().chain(str::from_utf8(&children).unwrap().lines());
    pids.map(|pid| Pid::from_raw(pid.parse().unwrap())).collect()
}

/// Lets them go on when dropped, even if the test fails.
struct Stalled(Vec<Pid>);

impl Stalled {
    fn all_of(server: &Server) -> Self {
        // First, so that it starts no child that the list lacks.
        kill(processes(server)[0], Signal::SIGSTOP).unwrap();
        Self(processes(server).into_iter().filter(|&pid| kill(pid, Signal::SIGSTOP).is_ok()).collect())
    }
}

impl Drop for Stalled {
    fn drop(&mut self) {
        self.0.iter().for_each(|&pid| kill(pid, Signal::SIGCONT).unwrap_or_default());
    }
}

#[test]
fn a_private_postgres_that_is_killed_stopped_or_stalled_comes_back_with_every_row() {
    let mut server = Launch::private().start();
    let ledger = Ledger::open(&server);
    server.launch = server.launch.clone().env(&DEFAULTS);
    server.restart();
    ledger.post_to(&[&server]);
    ledger.during(|| {
        for (round, signal) in
            [Signal::SIGKILL, Signal::SIGINT, Signal::SIGQUIT].repeat(scale(1, 5)).iter().enumerate()
        {
            ledger.advance(3);
            kill(processes(&server)[0], *signal).unwrap();
            timed(&format!("recovery from {signal}"), || {
                wait_until("a restart", || {
                    server.log().matches("restarting the private Postgres").count() > round
                });
                ledger.advance(2);
            });
        }
        let stalled = Stalled::all_of(&server);
        assert_unavailable(&server);
        drop(stalled);
        timed("recovery from a stall", || ledger.advance(2));
    });
    audit(&ledger, &server);
}
