//! Hand-written `initialize` requests beside an SDK's client, which only test a connection.

use std::sync::LazyLock;

use regex::Regex;

use super::detector::SignalDetector;
use crate::analysis::{Value, Vertex};
use crate::index::Node;
use crate::paths::mentions_mcp;

const CLIENT_INFO_KEY: &str = "clientInfo";

static NAME_IN_JSON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""clientInfo"\s*:\s*\{\s*"name"\s*:\s*"([^"]+)""#).expect("the pattern is valid"));

impl<'p> SignalDetector<'_, 'p> {
    /// The wire names in the live requests that `is_selected`, whether they are records or JSON text.
    pub fn find_probe_names(&self, is_selected: impl Fn(Node<'p>) -> bool) -> Vec<&'p str> {
        let mut files = self.find_language_files(CLIENT_INFO_KEY);
        files.retain(|file| mentions_mcp(&file.path) && self.index.may_contain(file, "jsonrpc"));
        let literals = files.into_iter().flat_map(|file| self.index.iter_nodes(file));
        let literals = literals.filter(|node| node.text().is_some_and(|text| text.contains(CLIENT_INFO_KEY)));
        let is_live =
            |node: &Node<'p>| is_selected(*node) && self.analysis.get_unguarded_reachability(*node).is_possible();
        let get_names = |literal: Node<'p>| match literal.assigned_value().filter(|_| is_in_initialize_request(literal))
        {
            Some(info) => {
                let trace = self.conditions().trace(Vertex::from(info).with_path("name"));
                trace.values().filter_map(Value::as_str).collect()
            }
            None => {
                Vec::from_iter(NAME_IN_JSON.captures(literal.word()).and_then(|found| Some(found.get(1)?.as_str())))
            }
        };
        literals.filter(is_live).flat_map(get_names).collect()
    }
}

/// Whether `key` is inside a record that names the `initialize` method.
fn is_in_initialize_request(key: Node) -> bool {
    let mut entries = key.ancestors().flat_map(Node::items).filter_map(Node::entry);
    entries.any(|(_, value)| value.text() == Some("initialize"))
}
