//! The admin port, which every `TestEnvironment` has.

use serde_json::Value;

use super::server::Server;

pub const ADMIN_TOKEN: &str = "admin-token-for-tests-0123456789abcdef";

impl Server {
    pub fn build_admin_url(&self, path: &str) -> String {
        format!("{}{path}", self.admin_url.as_ref().unwrap())
    }

    /// The status and the JSON of a request with the admin token.
    pub fn admin_request(&self, method: &str, path: &str, body: Option<&Value>) -> (u16, Value) {
        self.request_url(method, &self.build_admin_url(path), Some(ADMIN_TOKEN), body)
    }

    #[track_caller]
    pub fn admin_get(&self, path: &str) -> Value {
        let (status, reply) = self.admin_request("GET", path, None);
        assert_eq!(status, 200, "GET {path}: {reply}");
        reply
    }

    /// The body of a response that is not JSON.
    #[track_caller]
    pub fn admin_get_text(&self, path: &str) -> String {
        let reply =
            self.http.get(self.build_admin_url(path)).bearer_auth(ADMIN_TOKEN).send().unwrap();
        assert_eq!(reply.status(), 200, "GET {path}");
        reply.text().unwrap()
    }

    /// The value of the sample `name`, which includes its labels.
    #[track_caller]
    pub fn get_metric(&self, name: &str) -> f64 {
        let text = self.admin_get_text("/metrics");
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no metric {name} in {text}")).parse().unwrap()
    }

    /// The unsettled wallet calls, oldest first.
    pub fn get_outbox(&self) -> Vec<Value> {
        self.admin_get("/api/outbox")["calls"].as_array().unwrap().clone()
    }

    /// The details of the logged events of one kind, newest first.
    pub fn get_events(&self, kind: &str) -> Vec<Value> {
        let page = self.admin_get(&format!("/api/events?kind={kind}"));
        page["events"].as_array().unwrap().iter().map(|event| event["detail"].clone()).collect()
    }
}
