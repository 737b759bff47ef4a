use std::io::{Read, Write};
use std::net::TcpStream;

use reqwest::Method;
use reqwest::blocking::Body;
use serde_json::json;

use super::fixtures::{Calls, gains, long, receipt};
use crate::support::{Reply, Server, gzip, request_head, wait_for, wait_until};

const MIB: usize = 1 << 20;
const PATH: &str = "/v1/models/m/forecasts";

fn with_model(env: &[(&str, &str)]) -> Server {
    let server = Server::with(env);
    server.create("m", json!({"period": "1d"}));
    server
}

fn padded(json: &str, bytes: usize) -> String {
    json.to_owned() + &" ".repeat(bytes - json.len())
}

fn row_of(bytes: usize) -> String {
    padded(r#"{"time": "2024-03-05", "forecast": 1}"#, bytes)
}

/// Promises a body of `length` bytes, and sends the first `sent` of them.
fn begin_upload(server: &Server, call: &str, length: usize, sent: usize) -> TcpStream {
    let mut stream = server.connect();
    write!(stream, "{}{}", request_head(call, length), " ".repeat(sent)).unwrap();
    stream
}

fn status(mut stream: TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line[9..]).into_owned()
}

#[test]
fn a_body_is_taken_up_to_its_limit_however_it_is_sent() {
    let server = with_model(&[("EDGEWATCH_LIMITS__BODY_MIB", "2")]);
    assert_eq!(server.post(PATH, row_of(2 * MIB)).ok(), receipt(1, 0));
    assert_eq!(status(begin_upload(&server, &format!("POST {PATH}"), 2 * MIB + 1, 0)), "413");

    let chunked = |bytes| {
        Reply::to(server.request(Method::POST, PATH).body(Body::new(std::io::Cursor::new(row_of(bytes)))))
    };
    chunked(2 * MIB).unwrap().ok();
    assert_eq!(chunked(2 * MIB + 1).unwrap().problem(413)["code"], "body_too_large");

    let zipped = |bytes| server.post(PATH, gzip(row_of(bytes)));
    zipped(2 * MIB).ok();
    zipped(2 * MIB + 1).problem(413);
}

#[test]
fn a_batch_is_taken_up_to_its_limit_of_rows() {
    let server = with_model(&[("EDGEWATCH_LIMITS__BATCH_ROWS", "20")]);
    server.post(PATH, long(0, &gains(21))).problem(413);
    server.put("/v1/models/m/backtest", long(0, &gains(21))).problem(413);
    assert_eq!(server.send("m", long(0, &gains(20))), receipt(20, 0));
}

#[test]
fn names_notes_and_documents_are_taken_up_to_their_limits() {
    let server = with_model(&[]);
    let text = |chars| "é".repeat(chars);
    let tries: [(usize, &dyn Fn(usize) -> Reply); 6] = [
        (64, &|size| server.put(&format!("/v1/models/{}", "a".repeat(size)), json!({}))),
        (4000, &|size| server.put("/v1/models/m", json!({"description": text(size)}))),
        (64, &|size| server.put("/v1/models/m", json!({"tags": vec![text(200); size]}))),
        (4000, &|size| server.post("/v1/models/m/decisions", json!({"action": "pause", "note": text(size)}))),
        (200, &|size| server.post("/v1/keys", json!({"name": text(size), "role": "read"}))),
        (10_000, &|size| {
            server.post("/v1/keys", json!({"name": "k", "role": "read", "models": vec!["m"; size]}))
        }),
    ];
    for (limit, attempt) in tries {
        attempt(limit).ok();
        assert_eq!(attempt(limit + 1).status / 100, 4, "{limit}");
    }
    server.put("/v1/models/m", padded("{}", MIB)).ok();
    assert_eq!(status(begin_upload(&server, "PUT /v1/models/m", MIB + 1, 0)), "413");
}

#[test]
fn a_body_that_stalls_is_given_up_on() {
    let server = Server::with(&[("EDGEWATCH_LIMITS__BODY_SECONDS", "0.2")]);
    assert_eq!(status(begin_upload(&server, &format!("POST {PATH}"), 100, 10)), "408");
}

#[test]
fn uploads_past_the_memory_budget_get_503_while_single_rows_go_on() {
    let server = with_model(&[
        ("EDGEWATCH_LIMITS__BODY_MIB", "2"),
        ("EDGEWATCH_LIMITS__UPLOAD_MEMORY_MIB", "2"),
        ("EDGEWATCH_LIMITS__BODY_SECONDS", "600"),
    ]);
    // Whichever upload is read first takes the budget, so the stalled one may need another try.
    let (stalled, refused) = wait_for("the budget to be taken", || {
        let stalled = begin_upload(&server, &format!("POST {PATH}"), 2 * MIB, 2 * MIB - 1);
        std::thread::sleep(std::time::Duration::from_millis(100));
        Some((stalled, server.post(PATH, row_of(MIB)))).filter(|(_, reply)| reply.status != 200)
    });
    assert_eq!(refused.problem(503)["code"], "overloaded");
    assert_eq!(refused.headers["retry-after"], "1");
    assert_eq!(server.send("m", long(0, &[0.01])), receipt(1, 0));

    drop(stalled);
    wait_until("the budget to be free again", || server.post(PATH, row_of(2 * MIB)).status == 200);
}

#[test]
fn waiting_for_a_verdict_that_does_not_come_ends_in_503() {
    let server = with_model(&[("EDGEWATCH_LIMITS__WAIT_SECONDS", "0.2")]);
    wait_until("the first evaluation", || server.get("/v1/models/m/verdict").ok()["lagging"] == false);
    server.database().execute("UPDATE progress SET version = version + 1");
    assert_eq!(server.get("/v1/models/m/verdict").ok()["lagging"], true);
    assert!(server.get("/v1/models/m/health?wait=true").problem(503)["detail"].is_string());
}
