//! Finds where a snapshot builds its clients, and the files of those that are hand-written.

use super::detector::SignalDetector;
use super::signal::Signal;
use crate::catalog::SignalKind;
use crate::index::{Node, SourceFile, get_module_name};
use crate::paths::{count_common_segments, get_parent_directory, is_within, mentions_mcp};
use crate::syntax::ir::Expr;

impl<'p> SignalDetector<'_, 'p> {
    pub(super) fn find_clients(&self) {
        let builds = self.find_signals(SignalKind::CLIENT);
        self.files.core.borrow_mut().extend(builds.iter().map(|build| build.site.path()));
        let mut roots: Vec<Node<'p>> = Vec::new();
        let mut sends = self.find_own_tool_requests();
        // A bundle beside the sources of an SDK's client holds a copy of that SDK.
        let is_bundle = |node: Node| self.analysis.builtins.is_bundle(node.path());
        sends.retain(|(literal, _)| !is_bundle(*literal) || builds.iter().all(|build| is_bundle(build.site)));
        for (literal, envelope) in sends.iter().copied() {
            let opening = self.find_client_info_key(literal, envelope);
            if opening.is_none() && !(self.sdks.sdks.is_empty() && sends.len() > 1) {
                continue;
            }
            let root = opening.unwrap_or(literal);
            self.files.envelopes.borrow_mut().insert(envelope.path());
            [root, literal, envelope].into_iter().for_each(|anchor| self.add_own_files(anchor.file));
            if !roots.iter().any(|known| known.path() == root.path()) {
                roots.push(root);
            }
        }
        self.files.core.borrow_mut().extend(roots.iter().map(|root| root.path()));
        roots.into_iter().for_each(|root| self.add_signal(Signal::new(SignalKind::CLIENT, root)));
    }

    /// Where code beside a hand-written request introduces the client to a server.
    fn find_client_info_key(&self, literal: Node<'p>, envelope: Node<'p>) -> Option<Node<'p>> {
        let get_closeness = |file: &SourceFile| {
            let is_beside =
                |anchor: &Node| is_within(&file.path, get_parent_directory(anchor.path())) || self.sdks.sdks.is_empty();
            let anchors = [literal, envelope].into_iter().filter(is_beside);
            anchors.map(|anchor| count_common_segments(&file.path, anchor.path())).max()
        };
        let mut files: Vec<_> =
            self.protocol.client_info_keys.iter().flat_map(|key| self.index.find_candidate_files(key)).collect();
        files.retain(|file| file.language == literal.file.language && get_closeness(file).is_some());
        files.sort_by_key(|file| std::cmp::Reverse(get_closeness(file)));
        let is_opening = |key: &Node<'p>| {
            let record =
                key.parent().filter(|entry| entry.entry().is_some_and(|(own, _)| own == *key)).and_then(Node::parent);
            let mut keys = record.into_iter().flat_map(Node::items).filter_map(Node::entry);
            keys.any(|(key, _)| is_version_key(key))
                && !record.is_some_and(|record| {
                    record.enclosing_function().is_none()
                        && record
                            .ancestors()
                            .any(|around| self.analysis.builtins.schema_object_functions.matches_call(around))
                })
        };
        files
            .into_iter()
            .flat_map(|file| {
                self.protocol.client_info_keys.iter().flat_map(move |key| self.index.find_mentions(file, key))
            })
            .find(|key| {
                is_opening(key)
                    || is_client_info_assignment(*key)
                    || (key.word().contains('/') && key.path() == envelope.path())
            })
    }

    /// Adds `anchor`, and the files below its directory that are about the protocol and are linked to it by names.
    fn add_own_files(&self, anchor: &'p SourceFile) {
        if !self.files.own.borrow_mut().insert(&anchor.path) {
            return;
        }
        let directory = get_parent_directory(&anchor.path);
        let is_about_protocol = |file: &SourceFile| {
            let words = &self.protocol.protocol_file_words;
            mentions_mcp(&file.path) || words.iter().any(|word| self.index.may_contain(file, word))
        };
        let mut candidates: Vec<_> = self
            .index
            .files()
            .iter()
            .filter(|file| file.language == anchor.language && is_within(&file.path, directory))
            .collect();
        candidates.retain(|file| is_about_protocol(file));
        let mut linked = vec![anchor];
        while let Some(file) = linked.pop() {
            let names =
                |left: &SourceFile, right: &SourceFile| self.index.may_contain(left, get_module_name(&right.path));
            let found = candidates.extract_if(.., |other| names(file, other) || names(other, file));
            linked.extend(found.filter(|other| self.files.own.borrow_mut().insert(&other.path)));
        }
    }
}

/// Whether `key` is set by a statement, in a function that also sets the protocol version.
fn is_client_info_assignment(key: Node) -> bool {
    let mut nodes = key.enclosing_function().into_iter().flat_map(Node::descendants);
    let is_set = key.parent().is_some_and(|call| call.callee().is_some_and(|callee| callee.word().starts_with("put")))
        || get_set_value(key).is_some();
    is_set && nodes.any(|node| is_version_key(node) && get_set_value(node).is_some())
}

pub fn is_version_key(key: Node) -> bool {
    key.word().to_lowercase().replace('_', "").ends_with("protocolversion")
}

/// The value that `object.key = value`, `object.setKey(value)` or `object.put("key", value)` stores.
pub fn get_set_value(key: Node<'_>) -> Option<Node<'_>> {
    let call = key.parent().filter(|call| call.callee().is_some());
    match key.expr() {
        Expr::StringLiteral(_) => {
            call.filter(|call| call.items().next() == Some(key) && call.items().count() == 2)?.items().next_back()
        }
        Expr::Member(_, name) if name.starts_with("set") => key.as_callee()?.items().next(),
        Expr::Member(..) => key.assigned_value(),
        _ => None,
    }
}
