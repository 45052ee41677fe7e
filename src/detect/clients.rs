//! Tells a repository's clients apart, so that one client's handler is not credited to another.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::detector::SignalDetector;
use super::selection::find_selected_paths;
use super::signal::Signal;
use crate::analysis::is_compound;
use crate::catalog::{FileScope, SignalKind};
use crate::index::{Node, get_module_name};
use crate::paths::{count_common_segments, is_within, mentions_mcp};

/// The places in one package that build a client.
pub struct ClientGroup<'p> {
    pub package: String,
    /// The one that users configure first.
    pub builds: Vec<Signal<'p>>,
    /// `--path` selects it.
    pub is_selected: bool,
    /// It is a general client, not one that tests a connection or serves one built-in server.
    pub is_general: bool,
    /// It lists tools and calls them.
    has_tools: bool,
}

#[derive(Default)]
pub struct Clients<'p> {
    pub groups: Vec<ClientGroup<'p>>,
    /// For each file, how many different members are used on the most used client that reaches it.
    usage_by_file: FxHashMap<&'p str, usize>,
    /// For each file that the value of only one client reaches, the file that builds it.
    build_paths: FxHashMap<&'p str, Option<&'p str>>,
    /// For each file, how many of the things that every client does are done in it.
    core_signal_counts: FxHashMap<&'p str, usize>,
    /// Of those files, the ones that call tools, or whose module such a file names.
    tool_call_paths: FxHashSet<&'p str>,
}

impl<'p> Clients<'p> {
    pub fn find(detector: &SignalDetector<'_, 'p>, scope: &[String]) -> Self {
        let find_live = |kind| -> Vec<_> {
            detector
                .find_signals(kind)
                .into_iter()
                .filter(|signal| !detector.evaluate_unguarded(signal).is_never())
                .collect()
        };
        let mut clients = Self::default();
        for kind in [SignalKind::CLIENT, SignalKind::LIST_TOOLS, SignalKind::CALL_TOOL]
            .into_iter()
            .chain(SignalKind::TRANSPORTS)
        {
            let paths: BTreeSet<_> = find_live(kind).iter().map(|signal| signal.site.path()).collect();
            paths.into_iter().for_each(|path| *clients.core_signal_counts.entry(path).or_default() += 1);
        }
        let tool_calls = find_live(SignalKind::CALL_TOOL);
        let serves_call = |path: &&str| {
            let module = get_module_name(path);
            let names_module =
                |call: &Signal| is_compound(module) && detector.index.may_contain(call.site.file, module);
            tool_calls.iter().any(|call| call.site.path() == *path || names_module(call))
        };
        clients.tool_call_paths = clients.core_signal_counts.keys().copied().filter(serves_call).collect();
        for (build, uses) in detector.get_client_uses() {
            let members: BTreeSet<_> = uses
                .items
                .iter()
                .filter_map(|node| node.parent().filter(|member| member.receiver() == Some(*node)))
                .map(Node::word)
                .collect();
            let calls_tools = tool_calls.iter().any(|call| {
                call.site.callee().and_then(Node::receiver).is_some_and(|receiver| uses.items.contains(&receiver))
            });
            let usage = if calls_tools { 1 + members.len() } else { 0 };
            for path in uses.items.iter().chain([build]).map(|node| node.path()) {
                clients
                    .build_paths
                    .entry(path)
                    .and_modify(|known| *known = known.filter(|own| *own == build.path()))
                    .or_insert(Some(build.path()));
                clients.usage_by_file.entry(path).and_modify(|known| *known = usage.max(*known)).or_insert(usage);
            }
        }
        let mut builds = find_live(SignalKind::CLIENT);
        if builds.is_empty() {
            // The application builds the client and passes it in.
            builds.extend(
                tool_calls
                    .into_iter()
                    .chain(find_live(SignalKind::LIST_TOOLS))
                    .find(|signal| signal.sdk.is_some() && !signal.is_inferred),
            );
        }
        // A wrapper comes before the SDK below it, unless a library uses it outside its own MCP code.
        let is_incidental =
            |build: &Signal<'p>| detector.analysis.is_library && !detector.is_in_scope(FileScope::Mcp, build.site.file);
        builds.sort_by_key(|build| {
            (
                build.sdk.is_none(),
                build.sdk.is_some_and(|sdk| sdk.official) || is_incidental(build),
                build.sdk.is_none() && !mentions_mcp(build.site.path()),
                Reverse(clients.rank_file(build.site)),
                build.site.path(),
                build.site.position(),
            )
        });
        let selected = find_selected_paths(detector, builds.iter().map(|build| build.site.path()), scope);
        for build in builds {
            let path = build.site.path();
            let package = detector.index.manifests.find_nearest_package(path, detector.sdks.language.ecosystem());
            let (package, is_selected) = (package.map_or("", |package| &package.directory), selected.contains(path));
            match clients.groups.iter_mut().find(|group| group.package == package && group.is_selected == is_selected) {
                Some(group) => group.builds.push(build),
                None => clients.groups.push(ClientGroup {
                    package: package.to_owned(),
                    builds: vec![build],
                    is_selected,
                    is_general: true,
                    has_tools: true,
                }),
            }
        }
        for index in 0..clients.groups.len() {
            let has_signal =
                |kind: &SignalKind<'p>| find_live(*kind).iter().any(|signal| clients.find_group(signal.site) == index);
            let has_tools = [SignalKind::LIST_TOOLS, SignalKind::CALL_TOOL].iter().all(has_signal);
            let is_general = has_tools && SignalKind::TRANSPORTS.into_iter().filter(has_signal).count() > 1;
            (clients.groups[index].is_general, clients.groups[index].has_tools) = (is_general, has_tools);
        }
        clients
    }

    /// How central the file of `site` is to the client that users configure.
    pub fn rank_file(&self, site: Node) -> impl Ord + use<> {
        let usage = self.usage_by_file.get(site.path()).copied();
        (
            usage != Some(0),
            self.tool_call_paths.contains(site.path()),
            self.core_signal_counts.get(site.path()).copied().unwrap_or(0),
            usage.unwrap_or(0),
        )
    }

    /// Whether the name of a function around `site`, or its path, has one of the `words` for a connection test.
    pub fn is_diagnostic(site: Node, words: &[String]) -> bool {
        let names = site.enclosing_functions().map(Node::function_name).chain([site.path()]);
        names
            .map(|name| name.to_lowercase().replace(['_', '-'], ""))
            .any(|name| words.iter().any(|word| name.contains(word)))
    }

    /// Whether only clients that call no tool reach the file of `site`, although another one does.
    pub fn is_probe(&self, site: Node) -> bool {
        self.usage_by_file.get(site.path()) == Some(&0) && self.usage_by_file.values().any(|usage| *usage > 0)
    }

    /// The index of the client that `site` belongs to: the one whose value reaches its file, or else the nearest.
    pub fn find_group(&self, site: Node) -> usize {
        let path = self.build_paths.get(site.path()).copied().flatten().unwrap_or(site.path());
        let get_closeness =
            |group: &ClientGroup| group.builds.iter().map(|build| count_common_segments(build.site.path(), path)).max();
        (0..self.groups.len())
            .rev()
            .max_by_key(|index| (get_closeness(&self.groups[*index]), self.groups[*index].is_general))
            .unwrap_or(0)
    }

    pub fn is_selected(&self, site: Node) -> bool {
        self.groups.get(self.find_group(site)).is_some_and(|group| group.is_selected)
    }

    /// The selected clients that must all have a capability for it to be full.
    pub fn list_general_groups(&self) -> Vec<usize> {
        (0..self.groups.len())
            .filter(|index| self.groups[*index].is_selected && self.groups[*index].is_general)
            .collect()
    }

    /// The indices of the selected clients, the general one in the largest package first, then by what they do.
    pub fn rank_groups(&self, detector: &SignalDetector<'_, 'p>) -> Vec<usize> {
        let signals = detector.signals.borrow();
        let count_kinds = |index: usize| {
            signals
                .iter()
                .filter(|signal| self.find_group(signal.site) == index)
                .map(|signal| signal.kind)
                .collect::<BTreeSet<_>>()
                .len()
        };
        let mut selected: Vec<_> = (0..self.groups.len()).filter(|index| self.groups[*index].is_selected).collect();
        let count_files = |group: &ClientGroup| {
            detector
                .index
                .files()
                .iter()
                .filter(|file| group.is_general && is_within(&file.path, &group.package))
                .count()
        };
        selected.sort_by_cached_key(|index| {
            Reverse((count_files(&self.groups[*index]), self.groups[*index].has_tools, count_kinds(*index)))
        });
        selected
    }
}
