//! Counts and logs each request by its route's pattern: a path or query may hold a secret.

use std::cell::RefCell;
use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{Method, StatusCode};
use foldhash::HashMap;
use metrics::{Counter, Histogram, counter, histogram};

type ByStatus = HashMap<StatusCode, (Counter, Histogram)>;

thread_local! {
    /// By route. Finding them in the recorder would copy and hash their labels at each request.
    static SERIES: RefCell<HashMap<String, ByStatus>> = RefCell::default();
}

pub struct Observation {
    started: Instant,
    method: Method,
    route: Option<MatchedPath>,
}

impl Observation {
    pub fn start(request: &Request) -> Self {
        let route = request.extensions().get().cloned();
        Self { started: Instant::now(), method: request.method().clone(), route }
    }

    pub fn finish(self, status: StatusCode) {
        let route = self.route.as_ref().map_or("unknown", MatchedPath::as_str);
        let seconds = self.started.elapsed().as_secs_f64();
        SERIES.with_borrow_mut(|series| {
            let (requests, durations) = match series.get(route).and_then(|own| own.get(&status)) {
                Some(known) => known,
                None => series
                    .entry(route.to_owned())
                    .or_default()
                    .entry(status)
                    .or_insert(register(route, status)),
            };
            requests.increment(1);
            durations.record(seconds);
        });
        tracing::debug!(method = %self.method, route, status = status.as_u16(), seconds, "request");
    }
}

fn register(route: &str, status: StatusCode) -> (Counter, Histogram) {
    let labels = [("route", route.to_owned()), ("status", status.as_str().to_owned())];
    (
        counter!("edgewatch_http_requests_total", &labels),
        histogram!("edgewatch_http_request_duration_seconds", &labels[..1]),
    )
}
