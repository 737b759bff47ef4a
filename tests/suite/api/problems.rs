use serde_json::{Value, json};

use super::fixtures::Calls;
use crate::support::Server;

#[test]
fn every_rejection_is_a_problem_document_with_a_code() {
    let server = Server::start();
    server.create("m", json!({}));
    for (call, body, status, code) in [
        ("GET /v1/nothing", "", 404, "unknown_path"),
        ("PATCH /v1/models/m", "{}", 405, "wrong_method"),
        ("GET /v1/models/nobody/health", "", 404, "unknown_model"),
        ("POST /v1/models/nobody/forecasts", "time,forecast\n2024-03-05,1", 404, "unknown_model"),
        ("PUT /v1/models/-m", "{}", 400, "invalid_path"),
        ("GET /v1/models/%ff", "", 400, "invalid_path"),
        ("DELETE /v1/keys/one", "", 400, "invalid_path"),
        ("GET /v1/policies/a%00b", "", 404, "unknown_policy"),
        ("GET /v1/models?status=dead", "", 400, "invalid_query"),
        ("GET /v1/models?limit=0", "", 400, "invalid_query"),
        ("GET /v1/models?search=%00", "", 400, "invalid_query"),
        ("GET /v1/events?cursor=x", "", 400, "invalid_cursor"),
        ("GET /v1/models/m/observations?cursor=9000000000000000000.", "", 400, "invalid_cursor"),
        ("POST /v1/models/m/forecasts?units=percent", "time,forecast\n2024-03-05,1", 400, "invalid_query"),
        ("PUT /v1/models/m?dryrun=true", "{}", 400, "invalid_query"),
        ("POST /v1/keys", r#"{"name": "k", "role": "admin", "models": ["m"]}"#, 422, "invalid_key"),
    ] {
        let (method, path) = call.split_once(' ').unwrap();
        let reply = server.try_send(method.parse().unwrap(), path, body).unwrap();
        assert_eq!(reply.problem(status)["code"], code, "{call}");
    }
    server.put("/v1/models/m", "[1").problem(422);
    server.post("/v1/models/m/forecasts", "").problem(422);
}

#[test]
fn the_openapi_document_defines_every_schema_that_it_names() {
    fn references<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
        found.extend(value.get("$ref").and_then(Value::as_str));
        let (fields, items) = (value.as_object().into_iter().flat_map(|map| map.values()), value.as_array());
        fields.chain(items.into_iter().flatten()).for_each(|inner| references(inner, found));
    }
    let server = Server::start();
    let document = server.anonymous().get("/openapi.json").ok();
    let mut found = Vec::new();
    references(&document, &mut found);
    assert!(found.len() > 100);
    found.retain(|reference| document.pointer(&reference[1..]).is_none());
    assert_eq!(found, [""; 0]);
    assert!(server.anonymous().get("/docs/").text.contains("swagger"));
}
