//! The revisions that a client speaks, and the one that it tries first.

use super::grader::Grader;
use crate::analysis::{Value, collect_components, dominates, iter_tests};
use crate::catalog::{Era, FileScope, SignalKind};
use crate::detect::Signal;
use crate::detect::{get_set_value, is_version_key};
use crate::index::Node;
use crate::paths::mentions_mcp;

/// What an SDK's `constants` give for the revision that its release offers by default.
const LATEST_REVISION: &str = "latest";

/// The revisions that a client speaks.
pub struct Revisions<'p> {
    /// Oldest first.
    pub spoken: Vec<&'p str>,
    pub preferred: Option<&'p str>,
    /// The client's own code does not choose the preferred one.
    pub is_sdk_choice: bool,
    /// Where it tries `server/discover` first by default.
    pub modern_first: Option<Signal<'p>>,
}

impl<'p> Grader<'_, 'p> {
    pub fn find_revisions(&self) -> Revisions<'p> {
        let (detector, protocol) = (self.detector, self.detector.protocol);
        let build = self.get_main_build();
        let is_modern = |revision: &&str| protocol.get_era(revision) == Some(Era::Modern);
        let find_release = |sdk, path| {
            detector.get_version(sdk, path).find_protocol_release(detector.index, detector.sdks.catalog, path)
        };
        let find_newest = |sdk, path| find_release(sdk, path)?.newest.as_deref();
        let (mut spoken, offered) = match build.sdk {
            Some(sdk) => {
                let path = build.site.path();
                let newest = find_newest(sdk, path).unwrap_or_default();
                let spoken = protocol.revisions.iter().map(|revision| revision.id.as_str()).filter(|id| *id <= newest);
                // A checkout of no known release may be older than any that prefers the modern era.
                let prefers = find_release(sdk, path).and_then(|release| release.prefers.as_deref());
                (
                    spoken.collect(),
                    prefers.filter(|revision| {
                        !is_modern(revision) || !detector.get_version(sdk, path).is_unpinned_checkout()
                    }),
                )
            }
            None => self.find_own_revisions(build.site),
        };
        let choices: Vec<_> = self
            .find_live_signals(SignalKind::REVISION)
            .into_iter()
            .filter(|signal| self.is_of_main_client(signal))
            .flat_map(|signal| signal.strings)
            .collect();
        let choices = choices.iter().filter(|(.., reachability)| reachability.is_default());
        let choices =
            choices.filter_map(|(revision, ..)| if *revision == LATEST_REVISION { offered } else { Some(*revision) });
        let chosen = choices.filter(|revision| protocol.get_era(revision).is_some()).max();
        // A library's lock file does not bind its users, so a call that only a newer SDK has counts.
        let is_version_open = detector.analysis.is_library && build.sdk.is_some() && !spoken.iter().any(is_modern);
        let mut discoveries = detector.find_signals(SignalKind::DISCOVER);
        // A hand-written request needs no release of the main SDK, nor does one by a newer SDK beside it.
        let is_own = |signal: &Signal<'p>| match (signal.sdk, build.sdk) {
            (None, Some(_)) => detector.is_in_scope(FileScope::Own, signal.site.file),
            (Some(own), Some(main)) => {
                own.name != main.name
                    && self.is_of_main_client(signal)
                    && find_newest(own, signal.site.path()).as_ref().is_some_and(is_modern)
            }
            (_, None) => false,
        };
        discoveries.retain(|signal| spoken.iter().any(is_modern) || is_version_open || is_own(signal));
        discoveries.retain(|signal| {
            self.clients.is_selected(signal.site)
                && (signal.site == build.site || !self.clients.is_probe(signal.site))
                && !detector.evaluate(signal).is_never()
        });
        discoveries.retain(|signal| {
            self.is_of_main_client(signal)
                || self.clients.groups[self.clients.find_group(signal.site)].builds[0].sdk.map(|sdk| &sdk.name)
                    == build.sdk.map(|sdk| &sdk.name)
                    && !self.clients.groups[self.clients.find_group(signal.site)].is_general
        });
        if !spoken.iter().any(is_modern)
            && discoveries.iter().any(|signal| (is_version_open && signal.sdk.is_some()) || is_own(signal))
        {
            spoken.extend(protocol.list_revisions(Era::Modern));
        }
        // A hand-written client that never sends `initialize` can only speak the modern revisions that it names.
        let has_initialize = || !self.find_unrefuted_signals(SignalKind::INITIALIZE).is_empty();
        let is_stateless = build.sdk.is_none() && spoken.iter().any(is_modern) && !has_initialize();
        if is_stateless {
            spoken.retain(is_modern);
        }
        let offered = if is_stateless { spoken.last().copied() } else { chosen.or(offered) };
        let has_discovery = !discoveries.is_empty();
        if !has_discovery && !offered.as_ref().is_some_and(is_modern) {
            spoken.retain(|revision| !is_modern(revision));
        }
        let modern_first = discoveries.into_iter().find(|signal| {
            !is_version_open && detector.evaluate(signal).is_default() && !self.is_later_attempt(signal)
        });
        // What a hand-written client puts in each modern request is not what it offers in `initialize`.
        let has_handshake =
            build.sdk.is_none() && has_discovery && !self.find_live_signals(SignalKind::INITIALIZE).is_empty();
        let handshake = offered
            .filter(|revision| !has_handshake || !is_modern(revision))
            .or(spoken.iter().copied().rfind(|revision| !is_modern(revision)));
        Revisions {
            preferred: handshake.filter(|_| modern_first.is_none()).or(spoken.last().copied()),
            is_sdk_choice: build.sdk.is_some() && chosen.is_none(),
            modern_first,
            spoken,
        }
    }

    /// Whether the `server/discover` of `signal` is sent once connected, or after `initialize` has failed.
    fn is_later_attempt(&self, signal: &Signal<'p>) -> bool {
        let detector = self.detector;
        let get_chain =
            |site: Node<'p>| [site].into_iter().chain(detector.reachability.get_callers(site).into_iter().take(2));
        let find_calls = |site: Node<'p>| {
            let function = site.enclosing_function().into_iter();
            function.flat_map(|function| detector.analysis.call_graph().find_references(function)).map(|call| call.node)
        };

        // The best chain of callers may miss the call by which `initialize` is a fallback.
        let list_links =
            |own: Signal<'p>| get_chain(own.site).chain(find_calls(own.site).filter(|call| call.is_in_catch()));
        let handshakes: Vec<_> =
            detector.find_signals(SignalKind::INITIALIZE).into_iter().flat_map(list_links).collect();
        let find_handshakes = |link: Node<'p>| {
            let is_beside = move |own: &&Node<'p>| {
                own.enclosing_function() == link.enclosing_function() && own.path() == link.path()
            };
            handshakes.iter().filter(is_beside)
        };
        let is_fallback = |link: Node<'p>| {
            let is_error_test = |(test, holds)| holds && detector.analysis.builtins.failure_methods.matches_call(test);
            (link.is_in_catch() || iter_tests(link).any(is_error_test))
                && find_handshakes(link).any(|handshake| handshake.position() < link.position())
        };
        if signal.sdk.is_some() || handshakes.is_empty() {
            return get_chain(signal.site).any(is_fallback);
        }
        let may_be_first = |link: Node<'p>| {
            find_handshakes(link)
                .any(|handshake| handshake.position() >= link.position() || !dominates(*handshake, link))
        };
        !get_chain(signal.site).any(may_be_first)
            || get_chain(signal.site).chain(find_calls(signal.site)).any(is_fallback)
    }

    /// The revisions that a hand-written client names, and the one that it offers at `opening`.
    fn find_own_revisions(&self, opening: Node<'p>) -> (Vec<&'p str>, Option<&'p str>) {
        let (detector, protocol) = (self.detector, self.detector.protocol);
        let siblings =
            opening.parent().and_then(Node::parent).into_iter().flat_map(Node::items).filter_map(Node::entry);
        let nodes = opening
            .enclosing_function()
            .filter(|_| opening.parent().and_then(Node::entry).is_none())
            .into_iter()
            .flat_map(Node::descendants);
        let statements = nodes.filter_map(|key| Some((key, get_set_value(key)?)));
        let offers = siblings.chain(statements).filter(|(key, _)| is_version_key(*key));
        let traces: Vec<_> = offers
            .map(|(_, value)| {
                detector
                    .conditions()
                    .trace(value)
                    .values()
                    .filter_map(Value::as_str)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .chain(collect_components(detector.analysis, value).into_iter().filter_map(Node::text))
            })
            .collect();
        let offered = traces
            .into_iter()
            .flatten()
            .filter(|text| protocol.get_era(text).is_some())
            .max_by_key(|text| (protocol.get_era(text) == Some(Era::Handshake), *text));
        let own_files: Vec<_> =
            detector.files.own.borrow().iter().filter_map(|path| detector.index.get_file(path)).collect();
        let is_used = |literal: &Node<'p>| {
            let constant = literal.assignment_target().filter(|name| name.variable().is_some());
            constant.is_none_or(|constant| !detector.analysis.call_graph().find_reads(constant).is_empty())
        };
        let is_named = |id: &&str| {
            offered == Some(*id)
                || own_files.iter().any(|file| detector.index.find_mentions(file, id).iter().any(is_used))
                || self.is_named_beside_offer(opening, id)
        };
        // Without any of those, the revisions are in a table that the client reads by another route.
        let is_in_mcp_file = |id: &&str| {
            let mut files = detector.index.find_candidate_files(id).into_iter();
            files.any(|file| {
                file.language == opening.file.language
                    && mentions_mcp(&file.path)
                    && !detector.index.find_mentions(file, id).is_empty()
            })
        };
        let ids = protocol.revisions.iter().map(|revision| revision.id.as_str());
        let named: Vec<_> = ids.clone().filter(is_named).collect();
        (if named.is_empty() { ids.filter(is_in_mcp_file).collect() } else { named }, offered)
    }

    /// Whether a constant that the file of `opening` imports holds the revision `id`.
    fn is_named_beside_offer(&self, opening: Node<'p>, id: &str) -> bool {
        let index = self.detector.index;
        let literals = index
            .find_candidate_files(id)
            .into_iter()
            .filter(|file| file.language == opening.file.language)
            .flat_map(|file| index.find_mentions(file, id));
        let mut constants = literals
            .filter(|literal| literal.enclosing_function().is_none())
            .filter_map(|literal| literal.ancestors().find_map(Node::written_target));
        let own_files = self.detector.files.own.borrow().clone();
        constants.any(|constant| {
            constant.variable().is_some()
                && self
                    .detector
                    .analysis
                    .call_graph()
                    .find_reads(constant)
                    .iter()
                    .any(|read| own_files.contains(read.node.path()))
        })
    }
}
