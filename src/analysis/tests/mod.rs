//! Unit tests on inline sources, one file for each part of the analysis.
//!
//! A source marks the node under test with a call of `probe`, which nothing defines.

mod call_graph;
mod conditions;
mod effects;
mod points_to;
mod reachability;
mod resolve;
mod taint;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::{Analysis, LibraryModel, Reachability, Value};
use crate::catalog::Catalog;
use crate::index::Node;
use crate::index::testing::with_index;
use crate::languages::Language;

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| Catalog::load(None).unwrap());

/// Models no library.
struct EmptyModel;

impl<'p> LibraryModel<'p> for EmptyModel {
    fn owns(&self, _: &str) -> bool {
        false
    }

    fn resolve_path(&self, _: &str) -> Option<Value<'p>> {
        None
    }

    fn resolve_member(&self, _: Option<&str>, _: &str) -> Option<Value<'p>> {
        None
    }

    fn is_peer_field(&self, _: &str) -> bool {
        false
    }
}

/// Calls `query` with the analysis of the application in `files`, and its call of `probe`.
fn analyze<T>(files: &[(&str, &str)], query: impl for<'p> FnOnce(&Analysis<'p>, Node<'p>) -> T) -> T {
    let builtins = &CATALOG.builtins[&Language::from_path(files[0].0).unwrap()];
    with_index(files, |index| {
        let mut nodes = index.files().iter().flat_map(|file| index.iter_nodes(file));
        let probe = nodes.find(|node| is_call_of(*node, "probe")).expect("a call of `probe`");
        query(&Analysis::new(index, builtins, &EmptyModel, None), probe)
    })
}

fn is_call_of(node: Node, name: &str) -> bool {
    node.callee().is_some_and(|callee| callee.word() == name)
}

fn get_argument(call: Node<'_>) -> Node<'_> {
    call.items().next().expect("an argument")
}

/// Sorts `items`, and joins the distinct ones with commas.
fn join_sorted(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(BTreeSet::from_iter(items)).join(", ")
}

/// `Setting` if both bounds are that, else `Never..Default (unknown-guard)`.
fn format_bounds(Reachability { lower, upper, gap, .. }: Reachability) -> String {
    gap.map_or_else(|| format!("{lower:?}"), |gap| format!("{lower:?}..{upper:?} ({})", gap.kind))
}
