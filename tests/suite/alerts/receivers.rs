//! Receivers that misbehave.

use std::time::Duration;

use serde_json::json;

use super::{crash, create_fragile, decide, heard, settled, statuses, subscribe};
use crate::faults::timed;
use crate::support::{Answer, Receiver, Server};

/// Misbehaves once, then accepts.
fn once(answer: impl Fn() -> Answer + Send + 'static) -> Receiver {
    Receiver::answering(move |_, before| if before == 0 { answer() } else { Answer::Status(200) })
}

fn with_header(status: u16, header: String) -> Receiver {
    once(move || Answer::Full(status, Some(header.clone()), String::new()))
}

#[test]
fn a_redirect_an_error_and_a_throttle_are_retried_under_the_same_id() {
    let server = Server::with(&[("EDGEWATCH_WEBHOOKS__MAX_RETRY_AFTER_SECONDS", "2")]);
    let elsewhere = Receiver::start();
    let cases = [
        (with_header(301, format!("location: {}", elsewhere.url)), 301, 0),
        (once(|| Answer::Status(500)), 500, 0),
        (with_header(429, "retry-after: 1".into()), 429, 1),
        // Honoured only up to the limit, or this test would wait a year.
        (with_header(503, "retry-after: 31536000".into()), 503, 2),
    ];
    let webhooks = cases.each_ref().map(|(receiver, ..)| subscribe(&server, receiver, json!({})).0);
    create_fragile(&server, "a", &[]);
    crash(&server, &["a"]);
    for ((receiver, status, least_wait), webhook) in cases.iter().zip(webhooks) {
        assert_eq!(statuses(&settled(&server, &webhook, 1)[0]), json!([status, 200]));
        let requests = receiver.requests();
        assert_eq!(requests[0].headers["webhook-id"], requests[1].headers["webhook-id"]);
        assert_eq!(requests[0].body, requests[1].body);
        assert!(requests[1].at - requests[0].at >= Duration::from_secs(*least_wait));
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_410_disables_the_webhook_and_what_it_misses_can_be_replayed() {
    let (server, receiver) = (Server::start(), once(|| Answer::Status(410)));
    let (webhook, _) = subscribe(&server, &receiver, json!({}));
    create_fragile(&server, "a", &[]);
    decide(&server, "a", "retire", "");
    decide(&server, "a", "reinstate", "");
    assert!(settled(&server, &webhook, 2).iter().all(|delivery| delivery["state"] == "failed"));
    assert_eq!(receiver.requests().len(), 1);
    assert_eq!(server.get(&webhook).ok()["disabled_reason"], "the receiver answered 410");
    assert_eq!(server.post(&format!("{webhook}/replay"), "").problem(409)["code"], "webhook_disabled");

    server.patch(&webhook, json!({"enabled": true})).ok();
    server.post(&format!("{webhook}/replay"), "").ok();
    settled(&server, &webhook, 2);
    assert_eq!(heard(&receiver), ["model.retire a", "model.reinstated a"]);
}

#[test]
fn receivers_that_hang_or_never_stop_talking_delay_no_other() {
    // Longer than the test will wait, so hearing at all shows that nothing queued behind them.
    let server = Server::with(&[("EDGEWATCH_WEBHOOKS__TIMEOUT_SECONDS", "3600")]);
    let hanging = Receiver::answering(|_, _| Answer::Hang);
    for _ in 0..20 {
        subscribe(&server, &hanging, json!({}));
    }
    let talkers = [200, 429].map(|status| once(move || Answer::Babble(status)));
    let talkers = talkers.each_ref().map(|talker| subscribe(&server, talker, json!({"models": ["a"]})).0);
    let good = Receiver::start();
    subscribe(&server, &good, json!({}));
    for (before, id) in ["a", "b"].into_iter().enumerate() {
        create_fragile(&server, id, &[]);
        timed("a loss to its alert, beside hanging receivers", || {
            crash(&server, &[id]);
            good.wait_for(before + 1);
        });
        hanging.wait_for(20);
    }
    let attempts = talkers.map(|webhook| statuses(&settled(&server, &webhook, 1)[0]));
    assert_eq!(attempts, [json!([200]), json!([429, 200])]);
}

#[test]
fn a_receiver_that_hangs_is_timed_out_and_tried_again() {
    let server = Server::with(&[("EDGEWATCH_WEBHOOKS__TIMEOUT_SECONDS", "0.5")]);
    let (webhook, _) = subscribe(&server, &once(|| Answer::Hang), json!({}));
    server.post(&format!("{webhook}/test"), "").ok();
    let delivery = settled(&server, &webhook, 1).remove(0);
    assert_eq!(delivery["attempts"][0]["error"], "no answer within 500ms");
    assert_eq!(delivery["state"], "delivered");
}

#[test]
fn a_delivery_cut_off_by_a_crash_is_sent_again_after_the_restart() {
    let mut server = Server::with(&[("EDGEWATCH_SCHEDULER__LEASE_SECONDS", "2")]);
    let receiver = once(|| Answer::Hang);
    let (webhook, _) = subscribe(&server, &receiver, json!({}));
    create_fragile(&server, "a", &[]);
    crash(&server, &["a"]);
    receiver.wait_for(1);
    server.restart();
    assert_eq!(settled(&server, &webhook, 1)[0]["state"], "delivered");
    let requests = receiver.requests();
    assert_eq!(requests[0].headers["webhook-id"], requests[1].headers["webhook-id"]);
}
