//! Joins signals into a status at each bound: a rule needs all of its signals, and a row its best rule.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::rc::Rc;

use indexmap::IndexSet;

use super::report::{Kind, Row, Status};
use crate::analysis::{Activation, GapKind, Reachability};
use crate::catalog::{Capability, Era, FileScope, Needs, Rule, SignalKind, SignalName, Verb};
use crate::detect::{Clients, Signal, SignalDetector};
use crate::index::{Node, SourceFile};
use crate::paths::count_common_segments;

/// What it takes for a rule to hold, with the signals that show it.
#[derive(Clone)]
pub struct Proof<'p> {
    pub reachability: Reachability<'p>,
    pub signals: Vec<Signal<'p>>,
}

impl<'p> Proof<'p> {
    const NONE: Self = Self { reachability: Reachability::NEVER, signals: Vec::new() };

    /// The best of `proofs`. Stops at the first that needs nothing.
    fn any(proofs: impl IntoIterator<Item = Self>) -> Self {
        let mut best = Self::NONE;
        for proof in proofs {
            let rank = |proof: &Self| (proof.reachability.lower, proof.reachability.upper);
            let reachability = best.reachability.or(proof.reachability);
            best = Self { reachability, ..if rank(&proof) > rank(&best) { proof } else { best } };
            if reachability.is_default() {
                break;
            }
        }
        best
    }
}

pub struct Grade<'p> {
    /// The status that is proved, and the best that is not refuted.
    pub bounds: [Status; 2],
    /// The proof of the lower bound or, if that is `unsupported`, of the upper one.
    pub proof: Proof<'p>,
    /// What it takes for the `full` rules and for the `partial` ones.
    pub rules: [Reachability<'p>; 2],
    /// For a `partial` row, the signals of the full rule that are missing.
    pub missing: Vec<SignalKind<'p>>,
    /// For a `partial` row, the packages of the clients that lack it.
    pub lacking_packages: Vec<String>,
}

pub struct Grader<'a, 'p> {
    pub detector: &'a SignalDetector<'a, 'p>,
    pub clients: &'a Clients<'p>,
    /// The indices of the selected clients, the main one first.
    pub ranked_groups: Vec<usize>,
    pub kind: Kind,
    /// Files that hold a client in a language that is not analysed.
    pub foreign_clients: &'a [&'p SourceFile],
    /// The rows about a tool's result, which every era shares.
    pub result_rows: Rc<OnceCell<Vec<Row>>>,
}

impl<'a, 'p> Grader<'a, 'p> {
    pub fn new(
        detector: &'a SignalDetector<'a, 'p>,
        clients: &'a Clients<'p>,
        kind: Kind,
        foreign_clients: &'a [&'p SourceFile],
    ) -> Self {
        if clients.groups.iter().filter(|group| group.is_selected).count() > 1 {
            let capabilities = detector.sdks.catalog.capabilities.values();
            capabilities.flat_map(Capability::signals).for_each(|kind| _ = detector.find_signals(kind));
        }
        Self {
            detector,
            clients,
            ranked_groups: clients.rank_groups(detector),
            kind,
            foreign_clients,
            result_rows: Rc::default(),
        }
    }

    pub fn with_detector<'b>(&'b self, detector: &'b SignalDetector<'b, 'p>) -> Grader<'b, 'p> {
        Grader {
            detector,
            clients: self.clients,
            ranked_groups: self.ranked_groups.clone(),
            kind: self.kind,
            foreign_clients: self.foreign_clients,
            result_rows: self.result_rows.clone(),
        }
    }

    /// The place that builds the main client.
    pub fn get_main_build(&self) -> &'a Signal<'p> {
        &self.clients.groups[self.ranked_groups[0]].builds[0]
    }

    pub fn is_of_main_client(&self, signal: &Signal<'p>) -> bool {
        self.clients.find_group(signal.site) == self.ranked_groups[0]
    }

    pub fn grade(&self, capability: &'p Capability) -> Grade<'p> {
        let general = self.clients.list_general_groups();
        let mut grade = self.grade_group(capability, None);
        // A rule does not join the signals of two general clients.
        let find_general_group =
            |signal: &Signal| Some(self.clients.find_group(signal.site)).filter(|group| general.contains(group));
        let groups: IndexSet<_> = grade.proof.signals.iter().filter_map(find_general_group).collect();
        if groups.len() > 1 {
            let grades = groups.iter().rev().map(|group| self.grade_group(capability, Some(*group)));
            grade = grades.max_by_key(|grade| grade.rules.map(|rule| (rule.lower, rule.upper))).unwrap_or(grade);
        }
        // The main client is cited wherever it has the same grade.
        if grade.bounds[0].is_supported()
            && grade.proof.signals.iter().any(|signal| self.clients.find_group(signal.site) != self.ranked_groups[0])
        {
            let main = self.grade_group(capability, Some(self.ranked_groups[0]));
            let is_side_client = groups.is_empty() && general.contains(&self.ranked_groups[0]);
            if main.bounds == grade.bounds {
                grade = main;
            } else if is_side_client && main.bounds[1] == Status::Unsupported {
                grade.rules[0] = Reachability::from_gap(GapKind::SideClient, grade.proof.signals[0].site);
                grade.bounds[0] = Status::Unsupported;
            }
        }
        if grade.bounds[0] == Status::Full
            && general.len() > 1
            && (capability.needs == Needs::Nothing || self.is_comparable_transport(capability, &general))
        {
            let lacks = |group: &&usize| {
                matches!(self.grade_group(capability, Some(**group)).bounds[1], Status::Unsupported | Status::Partial)
            };
            let lacking: Vec<_> =
                general.iter().filter(lacks).map(|group| self.clients.groups[*group].package.clone()).collect();
            if !lacking.is_empty() && lacking.len() < general.len() {
                (grade.bounds, grade.lacking_packages) = ([Status::Partial; 2], lacking);
            }
        }
        grade
    }

    /// Whether `capability` is the stdio transport of a host whose `groups` all name their transports, as users of an official SDK do.
    fn is_comparable_transport(&self, capability: &Capability, groups: &[usize]) -> bool {
        let is_official = |group: &usize| self.clients.groups[*group].builds[0].sdk.is_some_and(|sdk| sdk.official);
        self.kind == Kind::Host
            && capability.signals().any(|kind| kind == SignalKind::STDIO)
            && groups.iter().all(is_official)
    }

    fn grade_group(&self, capability: &'p Capability, group: Option<usize>) -> Grade<'p> {
        let prove = |rules: &'p [Rule]| Proof::any(rules.iter().map(|rule| self.prove_rule(rule, capability, group)));
        let sdk_rules: &[Rule] = if self.kind == Kind::Sdk { &capability.sdk } else { &[] };
        let full = Proof::any([&capability.full[..], sdk_rules].into_iter().map(prove));
        let partial = if full.reachability.is_default() { Proof::NONE } else { prove(&capability.partial) };
        let rules = [full.reachability, partial.reachability];
        let bounds = [get_status(rules.map(|rule| rule.lower)), get_status(rules.map(|rule| rule.upper))];
        let is_partial = (partial.reachability.lower, partial.reachability.upper)
            > (full.reachability.lower, full.reachability.upper)
            && (bounds[0] == Status::Partial || !full.reachability.is_possible());
        let proof = if is_partial { partial } else { full };
        let count_shared = |rule: &&Rule| {
            let count = |is_like: fn(SignalKind, SignalKind) -> bool| {
                rule.all
                    .iter()
                    .filter(|name| proof.signals.iter().any(|signal| is_like(signal.kind, name.kind())))
                    .count()
            };
            (count(|left, right| left == right), count(|left, right| left.is_hand_written() && right.is_hand_written()))
        };
        let closest =
            capability.full.iter().filter(|rule| is_partial && self.is_on_era(rule)).rev().max_by_key(count_shared);
        let expected =
            closest.into_iter().flat_map(|rule| rule.all.iter().chain(rule.any.first())).map(SignalName::kind);
        let missing =
            expected.filter(|kind| !self.prove_signal(*kind, capability, group).reachability.is_default()).collect();
        Grade { bounds, proof, rules, missing, lacking_packages: Vec::new() }
    }

    pub fn is_on_era(&self, rule: &Rule) -> bool {
        rule.era.is_none_or(|era| era == self.detector.era)
    }

    fn prove_rule(&self, rule: &'p Rule, capability: &'p Capability, group: Option<usize>) -> Proof<'p> {
        if !self.is_on_era(rule) || rule.signals().next().is_none() {
            return Proof::NONE;
        }
        let mut proof = Proof { reachability: Reachability::DEFAULT, signals: Vec::new() };
        let prove_near =
            |name: &'p SignalName, anchor| self.prove_near(name.kind(), group, anchor, self.get_adjustment(capability));
        let prove = |name: &'p SignalName| prove_near(name, None);
        let mut add_part = |part: Proof<'p>| {
            proof.reachability = proof.reachability.and(part.reachability);
            proof.signals.extend(part.signals);
            (!proof.reachability.is_never()).then(|| proof.signals.last().map(|signal| signal.site))
        };
        // The pieces of a hand-written transport belong together, as do a list and its use, so each is sought beside the one before.
        let mut anchor = None;
        for name in &rule.all {
            let Some(site) = add_part(prove_near(name, anchor)) else { return Proof::NONE };
            anchor = site
                .filter(|_| name.kind().is_hand_written() || matches!(name.kind().verb, Verb::Declares | Verb::Sends));
        }
        let any = std::iter::once_with(|| Proof::any(rule.any.iter().map(|name| prove_near(name, anchor))));
        let on_era = capability.modern_all.iter().filter(|_| self.detector.era == Era::Modern).map(|name| Proof {
            signals: Vec::new(),
            ..self.prove_with(name.kind(), group, |reachability| apply_row_assumptions(reachability, Needs::AnyUse))
        });
        if any.take(rule.any.len()).chain(on_era).any(|part| add_part(part).is_none()) {
            return Proof::NONE;
        }
        if rule.unless.iter().any(|name| prove(name).reachability.is_possible()) { Proof::NONE } else { proof }
    }

    pub fn prove_signal(&self, kind: SignalKind<'p>, capability: &Capability, group: Option<usize>) -> Proof<'p> {
        self.prove_near(kind, group, None, self.get_adjustment(capability))
    }

    /// Applies what the row `capability` takes for granted.
    fn get_adjustment(&self, capability: &Capability) -> impl Fn(&Signal<'p>, Reachability<'p>) -> Reachability<'p> {
        move |signal, reachability| match self.kind {
            _ if self.is_for_excluded_uris(signal, &capability.excluded_uris) => Reachability::NEVER,
            // An SDK's public API is all that it ships, and its application supplies whatever is not a plain request.
            Kind::Sdk if capability.plain => apply_row_assumptions(reachability, Needs::AnyUse),
            Kind::Sdk => {
                // Its own code calls its public functions too, so none of them is what the application must call.
                let cause = reachability.cause.filter(|cause| !cause.assigned_value().is_some_and(Node::has_body));
                Reachability { cause, ..reachability.map(|activation| activation.min(Activation::Application)) }
            }
            _ => apply_row_assumptions(reachability, capability.needs),
        }
    }

    fn is_for_excluded_uris(&self, signal: &Signal<'p>, prefixes: &[String]) -> bool {
        signal.kind == SignalKind::READ_RESOURCE
            && prefixes.iter().any(|prefix| !self.detector.index.find_candidate_files(prefix).is_empty())
            && self.detector.reachability.requires_prefix(signal.site, prefixes)
    }

    /// The best place that gives a signal of `kind`, once `adjust` has applied what the row takes for granted.
    pub fn prove_with(
        &self,
        kind: SignalKind<'p>,
        group: Option<usize>,
        adjust: impl Fn(Reachability<'p>) -> Reachability<'p>,
    ) -> Proof<'p> {
        self.prove_near(kind, group, None, |_, reachability| adjust(reachability))
    }

    /// As [`Self::prove_with`], and prefers the places whose paths are closest to that of `anchor`.
    fn prove_near(
        &self,
        kind: SignalKind<'p>,
        group: Option<usize>,
        anchor: Option<Node<'p>>,
        adjust: impl Fn(&Signal<'p>, Reachability<'p>) -> Reachability<'p>,
    ) -> Proof<'p> {
        let mut signals = self.detector.find_signals(kind);
        signals.retain(|signal| {
            group.map_or_else(
                || self.clients.is_selected(signal.site),
                |group| self.clients.find_group(signal.site) == group,
            )
        });
        signals.sort_by_cached_key(|signal| {
            let group_rank = self.ranked_groups.iter().position(|group| *group == self.clients.find_group(signal.site));
            // Beside an SDK's client, a hand-written one usually serves one built-in server.
            let is_side_client = self.get_main_build().sdk.is_some()
                && signal.sdk.is_none()
                && self.detector.is_in_scope(FileScope::Own, signal.site.file);
            let closeness = anchor.map(|anchor| count_common_segments(anchor.path(), signal.site.path()));
            // A dispatcher's branch for one of the SDK's message types runs before any method that the SDK would call.
            let is_dispatched = kind.verb == Verb::Serves && signal.sdk.is_some() && signal.pattern.is_none();
            // A pattern's later names are variants of its first, such as a call that also starts a task.
            let is_variant = signal.pattern.zip(signal.site.callee()).is_some_and(|(pattern, callee)| {
                kind == SignalKind::CALL_TOOL && pattern.call.first().is_some_and(|plain| plain != callee.word())
            });
            (
                group_rank,
                is_side_client,
                !is_dispatched,
                Clients::is_diagnostic(signal.site, &self.detector.protocol.diagnostic_words),
                is_variant,
                Reverse(closeness),
                signal.is_inferred,
                Reverse(self.clients.rank_file(signal.site)),
            )
        });
        Proof::any(signals.into_iter().map(|signal| Proof {
            reachability: adjust(&signal, self.detector.evaluate(&signal)),
            signals: vec![signal],
        }))
    }
}

/// Raises to `Default` what a row with `needs` takes for granted.
pub fn apply_row_assumptions(reachability: Reachability, needs: Needs) -> Reachability {
    reachability.map(|activation| match (needs, activation) {
        (_, Activation::Never) | (Needs::Nothing, _) | (Needs::PerServer, Activation::Application) => activation,
        _ => Activation::Default,
    })
}

/// The status at one bound, from the activations of the `full` rules and the `partial` ones.
fn get_status([full, partial]: [Activation; 2]) -> Status {
    match full.max(partial) {
        _ if full == Activation::Default => Status::Full,
        Activation::Default | Activation::SomeEntryPoints => Status::Partial,
        Activation::Setting | Activation::Application => Status::OptIn,
        Activation::Never => Status::Unsupported,
    }
}
