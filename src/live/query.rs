//! Which objects a request is about, as a URL.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::cluster::Endpoint;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

#[derive(Clone, Copy)]
pub struct Query<'q> {
    pub endpoint: Endpoint,
    /// Empty for all namespaces, or for a kind without one.
    pub namespace: &'q str,
    pub labels: &'q str,
    pub fields: &'q str,
}

impl<'q> Query<'q> {
    pub fn new(endpoint: Endpoint, namespace: &'q str) -> Self {
        Self { endpoint, namespace, labels: "", fields: endpoint.only }
    }

    pub(super) fn url(&self, name: &str, parameters: &[(&str, &str)]) -> String {
        let escaped = |text| utf8_percent_encode(text, ESCAPED);
        let root = if self.endpoint.group().is_empty() { "api" } else { "apis" };
        let scope =
            if self.namespace.is_empty() { String::new() } else { format!("/namespaces/{}", escaped(self.namespace)) };
        let slash = if name.is_empty() { "" } else { "/" };
        let selectors = [("labelSelector", self.labels), ("fieldSelector", self.fields)];
        let given = selectors.iter().chain(parameters).filter(|(_, value)| !value.is_empty());
        let query: Vec<_> = given.map(|(key, value)| format!("{key}={}", escaped(value))).collect();
        format!(
            "/{root}/{}{scope}/{}{slash}{}?{}",
            self.endpoint.api_version,
            self.endpoint.plural,
            escaped(name),
            query.join("&")
        )
    }
}
