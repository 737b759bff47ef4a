//! Finding the service, and `status`, `decide`, `policy`, `keys` and `webhooks`.

use serde_json::json;

use super::Commands;
use crate::api::fixtures::{Calls, DIP_POLICY, WARM, long};
use crate::support::{Answer, Launch, Receiver, Server, edgewatch, failure, saved, succeed};

#[test]
fn a_local_service_is_found_with_no_set_up_and_its_key_goes_nowhere_else() {
    let mut server = Launch::private().env(&[("EDGEWATCH_ADMIN_KEY", "")]).start();
    let launch = server.launch.clone();
    assert!(succeed(&mut launch.command(&["keys", "list"])).contains("admin"));

    let stranger = Receiver::start();
    let (_, message) = failure(&mut launch.command(&["status", "--url", &stranger.url]));
    assert!(message.contains("set EDGEWATCH_KEY") && stranger.requests().is_empty(), "{message}");
    server.terminate();
    let (code, message) = failure(&mut launch.command(&["status"]));
    assert!(code == 1 && message.contains("no service is running"), "{message}");
}

#[test]
fn a_busy_service_is_asked_again_but_never_to_make_a_second_key() {
    let page = || Answer::Full(200, None, json!({"items": [], "next_cursor": null}).to_string());
    let service = Receiver::answering(move |_, count| if count == 1 { page() } else { Answer::Status(503) });
    let command = |args: &[&str]| {
        let mut command = edgewatch();
        command.env("EDGEWATCH_URL", &service.url).env("EDGEWATCH_KEY", "key").args(args);
        command
    };
    assert_eq!(succeed(&mut command(&["keys", "list"])), "There are none.\n");
    assert_eq!(failure(&mut command(&["keys", "create", "bot", "--role", "read"])).0, 1);
    assert_eq!(service.requests().len(), 3);
}

#[test]
fn status_puts_trouble_first_and_a_decision_changes_it() {
    let server = Server::start();
    server.create_healthy("calm", json!({}));
    server.create_healthy("sunk", json!({"max_drawdown_limit": 0.2, "tags": ["a&b"]}));
    server.send("sunk", long(WARM, &[-0.3]));
    let health = server.health("sunk");

    let fleet = server.run(&["status"]);
    let rows: Vec<Vec<_>> =
        fleet.lines().skip(1).map(|line| line.split_whitespace().take(2).collect()).collect();
    assert_eq!(rows[..2], [["sunk", "retire"], ["calm", "healthy"]]);
    assert_eq!(server.run_json(&["status", "--tag", "a&b"])["id"], "sunk");
    assert_eq!(server.run_json(&["status", "sunk"]), health);
    let shown = server.run(&["status", "sunk"]);
    assert!(
        shown.contains(health["reasons"][0]["message"].as_str().unwrap()) && shown.contains("nothing new")
    );

    assert_eq!(server.run_json(&["decide", "sunk", "reinstate", "--note", "fixed"])["trade"], true);
    assert_eq!(server.health("sunk")["decisions"][0]["note"], "fixed");
    assert!(server.refuse(&["status", "absent"]).contains("no such model"));
}

#[test]
fn a_policy_is_stored_shown_as_written_and_deleted() {
    let server = Server::start();
    let source = DIP_POLICY.replace("\nname", "\n\tname");
    let file = saved("mine.toml", &source);
    server.run(&["policy", "put", &file]);
    server.run(&["policy", "put", "other", &file]);
    assert_eq!(server.run(&["policy", "show", "other"]), source);
    server.run(&["policy", "delete", "other"]);
    let listed = server.run(&["policy", "list"]);
    assert!(listed.contains("mine") && !listed.contains("\nother"), "{listed}");
    let misspelt = saved("bad.toml", DIP_POLICY.replace("drawdown", "drawdwn"));
    assert!(server.refuse(&["policy", "put", &misspelt]).contains("drawdown"));
    assert!(succeed(edgewatch().args(["policy", "show", "default"])).contains("edge_gone"));
}

#[test]
fn a_new_key_is_printed_bare_and_works_until_revoked() {
    let server = Server::start();
    server.create("m", json!({}));
    let key = server.run(&["keys", "create", "bot\u{1b}[2J", "--role", "write", "--model", "m"]);
    let as_bot = |args: &[&str]| {
        let mut command = server.cli(args);
        command.env("EDGEWATCH_KEY", key.trim());
        command
    };
    succeed(&mut as_bot(&["status", "m"]));
    assert!(failure(&mut as_bot(&["keys"])).1.contains("needs the role `admin`"));
    let listed = server.run(&["keys"]);
    assert!(listed.contains(r"bot\u{1b}[2J") && !listed.contains(key.trim()), "{listed}");
    server.run(&["keys", "revoke", &server.items("/v1/keys")[1]["id"].to_string()]);
    assert!(failure(&mut as_bot(&["status", "m"])).1.contains("does not know this key"));
}

#[test]
fn a_webhook_is_tested_and_its_failed_delivery_replayed() {
    let server = Server::start();
    let receiver = Receiver::answering(|_, count| Answer::Status(if count == 0 { 410 } else { 200 }));
    let webhook = server.run_json(&["webhooks", "add", &receiver.url, "--event", "model.retire,model.stale"]);
    assert_eq!(webhook["events"], json!(["model.retire", "model.stale"]));
    let id = webhook["id"].to_string();

    assert_eq!(failure(&mut server.cli(&["webhooks", "test", &id])).0, 1);
    let failed = server.run_json(&["webhooks", "deliveries", &id, "--state", "failed"]);
    assert_eq!(failed["attempts"][0]["status"], 410);
    assert!(server.run(&["webhooks"]).contains("off: "));
    server.run(&["webhooks", "enable", &id]);
    assert_eq!(server.run_json(&["webhooks", "replay", &id])["replayed"], 1);
    assert_eq!(receiver.wait_for(2)[1].headers["webhook-id"], failed["message_id"]);
    assert!(server.run(&["webhooks", "test", &id]).contains("delivered"));

    let secret = server.run(&["webhooks", "rotate", &id]);
    assert!(secret.starts_with("whsec_") && secret.trim() != webhook["secret"]);
    server.run(&["webhooks", "delete", &id]);
    assert!(server.items("/v1/webhooks").is_empty());
}
