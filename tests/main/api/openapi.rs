//! The OpenAPI documents list the routes. `tests/browser/schemas.test.js` checks their schemas.

use serde_json::{Value, json};

use crate::support::admin::ADMIN_TOKEN;
use crate::support::environment::TestEnvironment;

#[test]
fn each_port_serves_exactly_the_methods_that_it_lists() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let ports = [(&server.url, 25), (server.admin_url.as_ref().unwrap(), 29)];
    for (url, released_operation_count) in ports {
        let (_, document) =
            server.request_url("GET", &format!("{url}/api/openapi.json"), Some(ADMIN_TOKEN), None);
        let mut operation_count = 0;
        for (path, operations) in document["paths"].as_object().unwrap() {
            let segments = path.split('/').map(|it| if it.starts_with('{') { "1" } else { it });
            let target = format!("{url}{}", segments.collect::<Vec<_>>().join("/"));
            for method in ["get", "post", "put", "delete"] {
                let request = server.http.request(method.to_uppercase().parse().unwrap(), &target);
                let status = request.bearer_auth(ADMIN_TOKEN).send().unwrap().status();
                let is_listed = operations[method].is_object();
                assert_eq!(status != 405, is_listed, "{method} {path}: {status}");
                operation_count += usize::from(is_listed);
            }
        }
        assert!(operation_count >= released_operation_count, "{url} lists {operation_count}");
    }
}

#[test]
fn parameters_and_tokens_are_derived_from_the_handlers() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    let paths = server.get("/api/openapi.json")["paths"].take();
    let operation = &paths["/api/rounds/{round}/bets"]["get"];
    let describe = |it: &Value| json!([it["name"], it["in"], it["schema"]["type"]]);
    let parameters: Vec<_> =
        operation["parameters"].as_array().unwrap().iter().map(describe).collect();
    assert_eq!(parameters[0], json!(["round", "path", "integer"]));
    assert!(parameters.contains(&json!(["after", "query", "integer"])), "{parameters:?}");
    assert_eq!(operation["operationId"], "get_rounds_round_bets");
    assert_eq!(operation["security"], Value::Null);
    assert_eq!(paths["/api/me"]["get"]["security"], json!([{ "bearer": [] }]));
    let admin_paths = server.admin_get("/api/openapi.json")["paths"].take();
    assert_eq!(admin_paths["/api/status"]["get"]["security"], json!([{ "bearer": [] }]));
}
