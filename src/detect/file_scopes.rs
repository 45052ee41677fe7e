//! Which files can hold which evidence.

use std::cell::{OnceCell, RefCell};

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::detector::SignalDetector;
use crate::analysis::{SearchResult, is_compound};
use crate::catalog::FileScope;
use crate::index::{Node, SourceFile};
use crate::paths::mentions_mcp;

/// The files around a snapshot's clients, by path.
#[derive(Default)]
pub struct ClientFiles<'p> {
    /// Those that build a client.
    pub core: RefCell<IndexSet<&'p str>>,
    /// Those of hand-written clients.
    pub own: RefCell<IndexSet<&'p str>>,
    /// Those that put a hand-written client's tool requests into a JSON-RPC envelope.
    pub(super) envelopes: RefCell<FxHashSet<&'p str>>,
    /// For each place that builds a client, the expressions that its value reaches.
    pub(super) uses: OnceCell<Vec<(Node<'p>, SearchResult<'p, Node<'p>>)>>,
    users: OnceCell<FxHashSet<&'p str>>,
    /// The distinctive names that the core files define.
    defined_names: OnceCell<Vec<&'p str>>,
    importers: RefCell<FxHashMap<&'p str, bool>>,
    authorization: OnceCell<FxHashSet<&'p str>>,
}

impl<'p> SignalDetector<'_, 'p> {
    pub fn is_in_scope(&self, scope: FileScope, file: &'p SourceFile) -> bool {
        let path = &*file.path;
        match scope {
            FileScope::All => true,
            FileScope::Mcp => mentions_mcp(path),
            FileScope::Core => self.files.core.borrow().contains(path),
            FileScope::Own => self.files.own.borrow().contains(path),
            FileScope::Importers => *self
                .files
                .importers
                .borrow_mut()
                .entry(path)
                .or_insert_with(|| self.sdks.is_imported_by(self.index, file)),
            FileScope::Users => {
                self.is_in_scope(FileScope::Core, file)
                    || self.is_in_scope(FileScope::Own, file)
                    || self.uses_client(file)
            }
            FileScope::Related => {
                self.is_in_scope(FileScope::Importers, file) || self.is_in_scope(FileScope::Users, file)
            }
            FileScope::Transports => self.is_in_scope(FileScope::Own, file) || self.defines_transport(file),
            FileScope::Handlers => self.find_request_handler_code().iter().any(|function| function.path() == path),
            FileScope::Authorization => {
                self.files.authorization.get_or_init(|| self.find_authorization_files()).contains(path)
            }
        }
    }

    /// Whether a client's value reaches `file`, or it names something that a core file defines.
    fn uses_client(&self, file: &'p SourceFile) -> bool {
        let users = self.files.users.get_or_init(|| {
            self.get_client_uses().iter().flat_map(|(_, uses)| &uses.items).map(|node| node.path()).collect()
        });
        let defined_names = self.files.defined_names.get_or_init(|| {
            let get_names = |core: &'p SourceFile| {
                let definitions =
                    self.index.iter_top_level_nodes(core).filter(|node| node.as_class().is_some() || node.has_body());
                let names = definitions
                    .filter_map(Node::assignment_target)
                    .filter(|name| name.variable().is_some_and(|variable| variable.exported));
                names.map(Node::word).filter(|name| is_compound(name))
            };
            self.files.core.borrow().iter().filter_map(|path| self.index.get_file(path)).flat_map(get_names).collect()
        });
        users.contains(&*file.path) || defined_names.iter().any(|name| self.index.may_contain(file, name))
    }

    /// Whether `file` makes a transport of its own for an SDK's client, or for a hand-written one in another directory.
    fn defines_transport(&self, file: &'p SourceFile) -> bool {
        let contains = |marks: &[String]| self.contains_any_word(file, marks);
        let is_for_own_client = !self.files.own.borrow().is_empty()
            && self
                .sdks
                .catalog
                .get_sdk(crate::catalog::NO_SDK)
                .is_some_and(|protocol| contains(&protocol.transport_marks) && !contains(&protocol.server_marks));
        // A transport may be in another process than the client, with no name in common.
        let starts_server = || {
            let (own, core) = (self.files.own.borrow(), self.files.core.borrow());
            let mut members =
                self.analysis.builtins.stdin_members.iter().filter(|name| is_compound(name)).chain(["stdin"]);
            !own.is_empty()
                && core.is_subset(&*own)
                && mentions_mcp(&file.path)
                && members.any(|name| self.index.may_access(file, name))
        };
        is_for_own_client
            || starts_server()
            || (self.is_in_scope(FileScope::Importers, file)
                && self.sdks.sdks.iter().any(|sdk| contains(&sdk.transport_marks) && !contains(&sdk.server_marks)))
    }
}
