//! Finds the files of MCP's sign-in, as opposed to those of another OAuth flow in the snapshot.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::detector::SignalDetector;
use crate::catalog::{FileScope, SignalKind, Verb};
use crate::index::{ImportTarget, Node, SourceFile};
use crate::syntax::ir::Expr;

/// How many files a chain of callers of the discovery may span.
const MAX_CALLER_FILE_COUNT: usize = 3;

impl<'p> SignalDetector<'_, 'p> {
    /// The files that run an SDK's flow or discover a server's OAuth metadata, and their neighbours that take part.
    pub(super) fn find_authorization_files(&self) -> FxHashSet<&'p str> {
        let find_signals = |subject| self.find_signals(SignalKind::new(Verb::Builds, subject)).into_iter();
        let is_about_mcp = |file| self.is_in_scope(FileScope::Mcp, file);
        let (protocol, mut paths) = (&self.sdks.catalog.protocol, FxHashSet::default());
        let flows: IndexSet<_> = protocol
            .oauth_flow_signals
            .iter()
            .map(String::as_str)
            .flat_map(find_signals)
            .map(|flow| flow.site.path())
            .collect();
        for file in flows.into_iter().filter_map(|path| self.index.get_file(path)) {
            let imports = self.find_imported_files(file).into_iter().filter(|file| is_about_mcp(file));
            paths.extend(imports.chain([file]).map(|file| &*file.path));
        }

        let discoveries = ["own-oauth-discovery", "own-issuer-discovery"].into_iter().flat_map(find_signals);
        let sites: IndexSet<_> = discoveries.flat_map(|signal| signal.route.into_iter().chain([signal.site])).collect();
        let callers = sites.iter().flat_map(|site| self.find_nearby_callers(*site));
        let users: IndexSet<_> = sites.iter().copied().chain(callers).map(Node::path).collect();
        let takes_part =
            |file: &SourceFile| protocol.oauth_flow_words.iter().any(|word| self.index.may_contain(file, word));
        for file in users.into_iter().filter_map(|path| self.index.get_file(path)) {
            let imports = self.find_imported_files(file).into_iter();
            let imports = imports.filter(|file| is_about_mcp(file) || takes_part(file));
            paths.extend(imports.chain([file]).map(|file| &*file.path));
        }
        paths
    }

    /// The references that lead to `site` within `MAX_CALLER_FILE_COUNT` files.
    fn find_nearby_callers(&self, site: Node<'p>) -> Vec<Node<'p>> {
        let mut found = IndexMap::from([(site, 0)]);
        let mut next = 0;
        while let Some((node, distance)) = found.get_index(next).map(|(node, distance)| (*node, *distance)) {
            next += 1;
            let call_graph = self.analysis.call_graph();
            let references = match (node.enclosing_function(), find_record_variable(node)) {
                _ if distance + 1 >= MAX_CALLER_FILE_COUNT => continue,
                (Some(function), _) => call_graph.find_references(function),
                (None, Some(variable)) => call_graph.find_reads(variable),
                (None, None) => continue,
            };
            for reference in references.into_iter().filter(|reference| reference.is_resolved()) {
                found.entry(reference.node).or_insert(distance + usize::from(reference.node.path() != node.path()));
            }
        }
        found.into_keys().collect()
    }

    fn find_imported_files(&self, file: &'p SourceFile) -> Vec<&'p SourceFile> {
        let resolve = |node: Node<'p>| match node.expr() {
            Expr::Import(specifier) => match self.index.resolve_import(file, specifier) {
                ImportTarget::Module(module) => Some(self.index.get_module_files(&module)),
                _ => None,
            },
            _ => None,
        };

        // A path may lead further than the module that it starts from.
        let paths = self
            .index
            .iter_top_level_nodes(file)
            .filter(|node| node.as_write().is_some_and(|write| write.is_alias))
            .filter_map(Node::written_value);
        let paths = paths.filter(|path| path.receiver().is_some_and(|module| module.receiver().is_some()));
        let definitions =
            paths.flat_map(|path| self.analysis.resolver.find_definitions(path)).map(|definition| definition.file);
        self.index.iter_nodes(file).filter_map(resolve).flatten().chain(definitions).collect()
    }
}

/// The variable that holds the record in which `value` is an entry, as an object of a module's functions does.
fn find_record_variable(value: Node<'_>) -> Option<Node<'_>> {
    value.parent().filter(|entry| entry.entry().is_some())?.parent()?.assignment_target()
}
