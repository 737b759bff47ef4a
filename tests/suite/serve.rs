//! Starting and stopping the service, and its private Postgres.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use edgewatch::config::DataDir;
use serde_json::{Value, json};

use crate::api::fixtures::{Calls, texts};
use crate::support::{
    ADMIN_KEY, Database, Launch, Server, edgewatch, failure, saved, scratch, socket_url, wait_until,
};

#[test]
fn the_first_start_saves_an_owner_only_key_that_outlives_a_crash() {
    let mut server = Launch::private().env(&[("EDGEWATCH_ADMIN_KEY", "")]).start();
    let folder = DataDir::new(Some(&server.launch.data_dir), false).unwrap();
    let key = folder.admin_key().unwrap();
    assert_eq!(folder.key_path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(folder.url().as_ref(), Some(&server.url));
    assert!(server.printed().contains(folder.key_path().to_str().unwrap()));
    assert!(!(server.printed() + &server.log()).contains(&key));
    server.with_key(&key).post("/v1/keys", json!({"name": "bot", "role": "write"})).ok();
    let shown = |name: &str| server.database().rows::<(String,)>(&format!("SHOW {name}")).remove(0).0;
    assert_eq!(["fsync", "synchronous_commit", "listen_addresses"].map(shown), ["on", "on", ""]);

    let (code, message) = failure(&mut server.launch.command(&["serve", "--listen", "127.0.0.1:0"]));
    assert!(code == 1 && message.contains("another edgewatch is using"), "{message}");

    server.kill();
    assert_eq!(folder.url(), None);
    let pid_file = folder.path().join("postgres/postmaster.pid");
    wait_until("the orphaned Postgres to stop", || !pid_file.exists());
    server.restart();
    assert_eq!(server.with_key(&key).items("/v1/keys").len(), 2);
    assert!(server.terminate().success());
    wait_until("Postgres to stop", || !pid_file.exists());
}

#[test]
#[cfg(target_os = "linux")]
fn the_data_folder_may_be_deep_and_oddly_named() {
    let mut launch = Launch::private();
    launch.data_dir = launch.data_dir.join("it's a \"long\" one, 100% ü").join("d".repeat(120));
    launch.start().get("/v1/keys").ok();
}

#[test]
fn probes_need_no_key_and_logs_are_json() {
    let server = Server::start();
    server.anonymous().get("/healthz").ok();
    server.anonymous().get("/readyz").ok();
    server.anonymous().get("/v1/keys").problem(401);
    let lines: Vec<Value> = server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"] == "listening" && line["url"] == server.url));
}

#[test]
fn a_start_that_cannot_work_says_why() {
    let server = Server::start();
    let serve = |env: &[(&str, &str)]| {
        let mut command = edgewatch();
        failure(command.arg("serve").env("EDGEWATCH_LISTEN", "127.0.0.1:0").envs(env.iter().copied()))
    };
    let mut missing = server.database().url.clone();
    missing.set_path("no_such_database");
    let empty = scratch();
    for (env, code, cause) in [
        (("EDGEWATCH_LISTEN", server.url.trim_start_matches("http://")), 1, "cannot listen on"),
        (("EDGEWATCH_HTTP__MAX_CONECTIONS", "5"), 2, "max_conections"),
        (("EDGEWATCH_LOG__LEVEL", "loud"), 2, "log.level"),
        (("EDGEWATCH_CONFIG", "absent.toml"), 2, "absent.toml"),
        (("DATABASE_URL", "mysql://user:hunter2@localhost/db"), 2, "not a Postgres URL"),
        (("DATABASE_URL", missing.as_str()), 1, "no_such_database"),
        (("EDGEWATCH_DATABASE__BIN_DIR", empty.to_str().unwrap()), 1, "apt install postgresql"),
    ] {
        let (exit, message) = serve(&[env]);
        assert!(exit == code && message.contains(cause) && !message.contains("hunter2"), "{exit} {message}");
    }
}

#[test]
fn a_flag_overrides_the_file_and_the_file_the_defaults() {
    let file = saved("edgewatch.toml", "listen = 'overridden by the flag'\n[log]\nformat = 'text'");
    let server = Launch::on(Arc::new(Database::new())).arg("--config").arg(&file).start();
    assert!(server.log().contains(" INFO listening"), "{}", server.log());
}

#[test]
fn a_database_that_a_newer_edgewatch_migrated_is_refused() {
    let mut server = Server::start();
    server.kill();
    server.database().execute(
        "INSERT INTO migrations (version, description, success, checksum, execution_time)
         VALUES (9999, 'from the future', true, '', 0)",
    );
    let (code, message) = failure(&mut server.launch.command(&["serve", "--listen", "127.0.0.1:0"]));
    assert!(code == 1 && message.contains("a newer edgewatch has migrated"), "{message}");
}

#[test]
fn a_request_under_way_at_sigterm_is_answered() {
    let mut server = Server::with(&[("EDGEWATCH_HTTP__SHUTDOWN_SECONDS", "60")]);
    let body = json!({"name": "late", "role": "read"}).to_string();
    let mut client = server.connect();
    let head = format!(
        "authorization: Bearer {ADMIN_KEY}\r\nexpect: 100-continue\r\ncontent-length: {}",
        body.len()
    );
    write!(client, "POST /v1/keys HTTP/1.1\r\nhost: test\r\n{head}\r\n\r\n").unwrap();
    client.read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();

    server.signal(nix::sys::signal::SIGTERM);
    wait_until("the shutdown to begin", || server.log().contains("shutting down"));
    client.write_all(body.as_bytes()).unwrap();
    let reply = std::io::read_to_string(client).unwrap();
    assert!(reply.starts_with("HTTP/1.1 201"), "{reply}");
    assert!(server.terminate().success());
}

#[test]
fn the_connection_past_the_limit_gets_503_until_a_place_is_free() {
    let server = Server::with(&[("EDGEWATCH_HTTP__MAX_CONNECTIONS", "3")]);
    let mut held = vec![server.connect(), server.connect(), server.connect()];
    let refused = server.get("/healthz");
    assert_eq!(refused.problem(503)["code"], "overloaded");
    assert!(refused.headers.contains_key("retry-after"));
    held.pop();
    wait_until("a place to be free", || server.get("/healthz").status == 200);
}

#[test]
fn the_demo_has_every_status_keeps_to_its_own_database_and_is_renewed_on_a_later_day() {
    let real = Server::start();
    let mut demo = real.launch.clone().arg("--demo").start();
    let statuses = |demo: &Server| texts(&demo.items("/v1/models"), "status");
    let first = statuses(&demo);
    assert!(
        ["warming_up", "healthy", "review", "retire"].iter().all(|&status| first.contains(&status.into()))
    );
    assert!(real.items("/v1/models").is_empty());

    demo.decide("steady-momentum", "retire");
    demo.restart();
    assert_eq!(demo.verdict("steady-momentum")["status"], "retire");
    let database = Database::at(socket_url(&demo.launch.data_dir.join("demo/postgres")));
    database.execute("UPDATE models SET created_at = now() - interval '3 days' WHERE id = 'steady-momentum'");
    demo.restart();
    assert_eq!(statuses(&demo), first);
}
