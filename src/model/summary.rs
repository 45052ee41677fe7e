//! States what a library's public functions do as catalog surfaces.

use std::collections::{BTreeMap, BTreeSet};

use super::api::{ApiEntry, PublicApi, get_class, get_name, is_static};
use super::callers::{Caller, Library};
use super::conditions::{Argument, Condition};
use super::surface::{Surface, SurfaceKeys, SurfaceSet, Target, to_toml};
use crate::catalog::{ApiPattern, SignalKind, Verb};
use crate::detect::Signal;
use crate::index::Node;
use crate::paths::mentions_mcp;

const OAUTH: SignalKind = SignalKind::new(Verb::Builds, "oauth");

/// The transports that one name reaches.
#[derive(Default)]
struct TransportChoice<'p> {
    /// The argument that describes the server.
    argument: Option<Argument<'p>>,
    subjects: BTreeSet<&'p str>,
    /// Those that a chain reaches with no traced condition.
    unselected: BTreeSet<&'p str>,
    /// Signals that an argument which is parsed from a configuration, not built in the source, may give.
    unproved: BTreeSet<&'p str>,
    /// Some transport follows from the text of the argument.
    is_selected_by_text: bool,
}

struct Summariser<'a, 'p> {
    library: &'a Library<'a, 'p>,
    api: PublicApi<'a, 'p>,
    surfaces: BTreeSet<Surface>,
    /// The functions that list tools. What they need is part of any use of their class.
    listing_functions: Vec<Node<'p>>,
    transports: BTreeMap<Target, TransportChoice<'p>>,
    /// The library's classes that select a transport.
    selecting_classes: BTreeSet<&'p str>,
    /// The classes outside the MCP code that take servers.
    outer_classes: BTreeSet<Target>,
}

pub fn collect_surfaces<'p>(library: &Library<'_, 'p>) -> SurfaceSet {
    let mut signals = library.detector.signals.borrow().clone();
    // An application reads what the library exposes.
    for signal in signals.iter_mut().filter(|signal| signal.kind.verb == Verb::Exposes) {
        signal.kind = signal.kind.with_verb(Verb::Reads);
    }
    let is_on_sdk = signals.iter().any(|signal| signal.kind == SignalKind::CLIENT && signal.sdk.is_some());
    let mut chains = Vec::new();
    for signal in signals.iter().filter(|signal| library.is_mcp_code(signal.site)) {
        // A sign-in of the library's own has parts outside the call graph of a connection, so it stays unproved.
        let (signal, alternatives) = match signal.kind.subject {
            "own-pkce" => (signal.with_kind(OAUTH), vec![Some(Condition::Unknown(None))]),
            "own-access-token" => (signal.with_kind(OAUTH), vec![Some(Condition::Unknown(Some("auth")))]),
            _ if is_modelled(library, signal, is_on_sdk) => (signal.clone(), library.read_requirement(signal)),
            _ => continue,
        };
        let callers =
            alternatives.into_iter().flat_map(|condition| library.find_callers(&signal, Vec::from_iter(condition)));
        let mut callers: Vec<_> = callers.collect();
        if callers.iter().any(|caller| {
            caller.is_proved && library.is_public(caller.function) && get_class(caller.function).is_some()
        }) {
            callers.retain(|caller| caller.is_proved || caller.is_automatic || signal.kind.verb == Verb::Sends);
        }
        // Whatever it takes to list and call tools is what any use of the library takes.
        if matches!(signal.kind, SignalKind::LIST_TOOLS | SignalKind::CALL_TOOL) {
            callers.iter_mut().for_each(|caller| caller.conditions.clear());
        }
        chains.push((signal, callers));
    }
    let listings =
        chains.iter().filter(|(signal, _)| signal.kind == SignalKind::LIST_TOOLS).flat_map(|(_, callers)| callers);
    let mut summariser = Summariser {
        library,
        api: PublicApi::new(library),
        surfaces: BTreeSet::new(),
        listing_functions: listings.filter(|caller| caller.is_proved).map(|caller| caller.function).collect(),
        transports: BTreeMap::new(),
        selecting_classes: BTreeSet::new(),
        outer_classes: BTreeSet::new(),
    };
    chains.iter().for_each(|(signal, callers)| summariser.add_signal(signal, callers));
    summariser.add_unselected_transports();
    summariser.drop_clientless_outer_classes();
    summariser.surfaces.extend(summariser.api.list_roles());
    let mut surfaces = SurfaceSet(summariser.surfaces);
    surfaces.simplify();
    surfaces
}

/// Whether a model states `signal`, as opposed to a read deriving it from other signals.
fn is_modelled(library: &Library, signal: &Signal, is_on_sdk: bool) -> bool {
    let SignalKind { verb, subject } = signal.kind;
    let is_own_part = signal.sdk.is_none()
        && !SignalKind::TRANSPORTS.contains(&signal.kind)
        && (signal.kind.is_hand_written() || subject.starts_with("oauth-") || subject.ends_with("-grant"));
    signal.pattern.is_none_or(|pattern| pattern.signal.is_empty())
        && match verb {
            Verb::Builds => !(is_on_sdk && (is_own_part || subject.starts_with("output-"))),
            Verb::Serves => library.detector.protocol.get_message(subject).is_some(),
            Verb::Sends => signal.kind != SignalKind::INITIALIZE,
            Verb::Reads => signal.requirement.is_possible() || subject == "instructions",
            Verb::Logs | Verb::Declares | Verb::Names | Verb::Dispatches => true,
            _ => false,
        }
}

impl<'p> Summariser<'_, 'p> {
    fn add_signal(&mut self, signal: &Signal<'p>, callers: &[Caller<'p>]) {
        let library = self.library;
        let is_tool_request = matches!(signal.kind, SignalKind::LIST_TOOLS | SignalKind::CALL_TOOL);
        let get_owner = |caller: &Caller<'p>| get_class(caller.function).filter(|_| !is_static(caller.function));
        // Each request may reconnect and list tools, so a request is part of any use only if every such method sends it.
        let is_sent_by_all = |class: Option<Node<'p>>| {
            let mut methods = self
                .listing_functions
                .iter()
                .filter(|method| get_class(**method) == class && library.is_public(**method));
            methods.all(|method| callers.iter().any(|caller| caller.function == *method))
        };
        let is_part_of_any_use = |caller: &Caller<'p>| {
            let lists_tools = self.listing_functions.contains(&caller.function) && library.is_public(caller.function);
            let is_request = signal.kind.verb == Verb::Sends && caller.conditions.is_empty();
            caller.is_automatic
                || (lists_tools && !is_tool_request && (!is_request || is_sent_by_all(get_owner(caller))))
        };
        let (implicit, explicit): (Vec<_>, Vec<_>) =
            callers.iter().partition(|caller| get_owner(caller).is_some() && is_part_of_any_use(caller));
        let owners: Vec<_> =
            implicit.iter().filter(|caller| caller.is_proved).filter_map(|caller| get_owner(caller)).collect();
        for caller in implicit.iter().chain(&explicit) {
            if !library.is_mcp_code(caller.function) {
                get_owner(caller).into_iter().for_each(|class| self.add_outer_class(signal, caller, class));
            }
        }
        for caller in implicit.iter().filter(|caller| library.is_mcp_code(caller.function)) {
            self.add_definition(signal, caller, get_owner(caller).unwrap_or(caller.function));
        }
        for caller in explicit.iter().chain(&implicit).filter(|caller| library.is_mcp_code(caller.function)) {
            // What sets a connection up belongs to the class, although each request may reconnect.
            let is_stated_for_class = match caller.function.enclosing_class().filter(|_| !is_static(caller.function)) {
                Some(_) if signal.kind.verb != Verb::Sends || signal.kind == SignalKind::DISCOVER => {
                    !owners.is_empty()
                        || signal.kind == SignalKind::CLIENT
                        || SignalKind::TRANSPORTS.contains(&signal.kind)
                }
                Some(class) => caller.function.is_constructor() || (owners.contains(&class) && !is_tool_request),
                None => false,
            };
            if !is_stated_for_class {
                self.add_definition(signal, caller, caller.function);
            }
        }
    }

    fn add_definition(&mut self, signal: &Signal<'p>, caller: &Caller<'p>, definition: Node<'p>) {
        self.api.find_entries(definition).iter().for_each(|entry| self.add_entry(signal, caller, entry));
    }

    /// Adds a class outside the MCP code, such as an agent, which takes its servers in an argument that is named for MCP.
    fn add_outer_class(&mut self, signal: &Signal<'p>, caller: &Caller<'p>, class: Node<'p>) {
        let mut arguments = self.library.list_arguments(class);
        arguments.retain(|argument| argument.name.is_some_and(mentions_mcp));
        let Some(servers) = arguments.first().cloned() else { return };
        self.outer_classes.extend(self.api.find_entries(class).into_iter().map(|entry| entry.target));
        let mut caller = caller.clone();
        if SignalKind::TRANSPORTS.contains(&signal.kind) {
            for entry in self.api.find_entries(class) {
                let choice = self.transports.entry(entry.target).or_default();
                choice.argument = Some(Argument { fields: vec!["*"], ..servers.clone() });
                choice.subjects.insert(signal.kind.subject);
                choice.unselected.insert(signal.kind.subject);
            }
        } else if caller.conditions.is_empty() {
            caller.conditions.push(Condition::Given(arguments, Vec::new()));
        }
        if caller.conditions.first().is_some_and(|condition| !matches!(condition, Condition::Unknown(_))) {
            self.add_definition(signal, &caller, class);
        }
    }

    /// An outer class that takes clients which the application has built is no client itself.
    fn drop_clientless_outer_classes(&mut self) {
        for builder in self.surfaces.iter().filter(|surface| surface.get_subject() == SignalKind::CLIENT.subject) {
            self.outer_classes.remove(&builder.target);
        }
        self.surfaces.retain(|surface| !self.outer_classes.contains(&surface.target));
    }

    fn add_entry(&mut self, signal: &Signal<'p>, caller: &Caller<'p>, entry: &ApiEntry<'p>) {
        let (kind, condition) = (signal.kind, select_condition(signal.kind, &caller.conditions));
        if condition == Some(&Condition::Unknown(Some("header"))) {
            self.transports.entry(entry.target.clone()).or_default().unproved.insert(kind.subject);
        }
        if SignalKind::TRANSPORTS.contains(&kind) {
            let choice = self.transports.entry(entry.target.clone()).or_default();
            choice.unproved.extend(matches!(condition, Some(Condition::Used(_))).then_some(kind.subject));
            choice.argument =
                choice.argument.take().or_else(|| self.library.list_arguments(entry.definition).into_iter().next());
            choice.subjects.insert(kind.subject);
            choice.is_selected_by_text |= signal.pattern.is_some_and(|pattern| pattern.is_text);
            if matches!(condition, None | Some(Condition::Unknown(_))) {
                choice.unselected.insert(kind.subject);
                return;
            }
        }
        if matches!(kind.verb, Verb::Names | Verb::Dispatches) && !matches!(condition, Some(Condition::Forwarded(_))) {
            return;
        }
        // A surface has one argument. What a connection is built from goes together; other options may not.
        let is_unproved = !caller.is_proved
            || (caller.conditions.len() > 1 && kind.verb == Verb::Sends)
            || signal.pattern.is_some_and(|pattern| pattern.unproved);
        let build = |target: &Target, conditions| Surface::new(target, kind, conditions, is_unproved);
        let (arguments, pattern, values) = match condition {
            None => return self.surfaces.extend([build(&entry.target, Vec::new())]),
            Some(Condition::Unknown(name)) => {
                let mentions = Vec::from_iter(name.map(|name| ("mentions", to_toml(name))));
                return self.surfaces.extend([Surface::new(&entry.target, kind, mentions, true)]);
            }
            Some(Condition::Used(definitions)) => {
                self.selecting_classes.extend(definitions.iter().filter_map(|class| class.class_name()));
                let entries = definitions.iter().flat_map(|definition| self.api.find_entries(*definition));
                return self.surfaces.extend(entries.map(|entry| build(&entry.target, Vec::new())));
            }
            Some(Condition::Exposed(member)) => {
                let function = member.assigned_value().filter(|value| value.has_body());
                let is_called = function.and_then(Node::as_function).is_some_and(|function| !function.is_getter);
                let on = function.unwrap_or(*member).enclosing_class().map(|class| get_name(class).to_owned());
                let target = Target {
                    key: if is_called || on.is_none() { "call" } else { "field" },
                    on,
                    name: member.word().to_owned(),
                };
                return self.surfaces.extend([build(&target, vec![("flows_to", to_toml("prompt"))])]);
            }
            Some(Condition::NotPrebuilt(arguments)) => {
                let is_own = |argument: &&Argument<'p>| {
                    self.api.find_entries(argument.owner).iter().any(|owner| owner.target == entry.target)
                };
                let describe = |argument: &Argument| {
                    vec![("arg", to_toml(list_paths(argument, &argument.fields))), ("unless_from", to_toml("client"))]
                };
                let conditions = arguments.iter().find(is_own).map(describe).unwrap_or_default();
                return self.surfaces.extend([build(&entry.target, conditions)]);
            }
            Some(Condition::Forwarded(arguments)) => (arguments, signal.pattern, &[][..]),
            Some(Condition::Given(arguments, values)) => (arguments, None, &values[..]),
        };
        let is_method = entry.target.on.is_some();
        let arguments: Vec<_> =
            arguments.iter().filter(|argument| !is_method || argument.owner == entry.definition).collect();
        // A surface of a method cannot name an argument of the constructor.
        if arguments.is_empty() && !caller.is_automatic {
            self.surfaces.insert(Surface::new(&entry.target, kind, Vec::new(), true));
        }
        for argument in arguments {
            let conditions = describe_argument(argument, signal, pattern, values);
            let is_configuration = conditions.iter().any(|(key, _)| *key == "offers") && !argument.fields.is_empty();
            // Of the methods that pass a connection's options on, only a setter is meant for the application.
            let is_intended = |owner: &ApiEntry| {
                let name = &owner.target.name;
                owner.target.on.is_none() || (is_method && kind.verb != Verb::Names) || name.starts_with("set")
            };
            for owner in self.api.find_entries(argument.owner).into_iter().filter(is_intended) {
                self.surfaces.insert(build(&owner.target, conditions.clone()));
                // In place of a configuration, a string is the path of a file that may hold anything.
                let as_path = vec![("arg", to_toml(list_paths(argument, &[]))), ("is_text", to_toml(true))];
                self.surfaces.extend(is_configuration.then(|| Surface::new(&owner.target, kind, as_path, true)));
            }
        }
    }

    /// States the transports that no traced condition selects. An argument that a user configures can select each.
    fn add_unselected_transports(&mut self) {
        let modules = self.library.detector.sdks.sdks.iter().filter_map(|sdk| sdk.modules.first().map(String::as_str));
        let prebuilt: BTreeSet<_> = modules.chain(["client"]).chain(self.selecting_classes.iter().copied()).collect();
        for (target, choice) in std::mem::take(&mut self.transports) {
            let build = |subject, conditions, is_unproved| {
                Surface::new(&target, SignalKind::new(Verb::Builds, subject), conditions, is_unproved)
            };
            // A guard selects nothing if only some chains pass it, or if the argument's text decides.
            let is_guessed = |surface: &Surface| {
                let subject = surface.get_subject();
                surface.target == target
                    && surface.conditions.len() == 1
                    && (choice.unselected.contains(subject)
                        || (choice.is_selected_by_text && choice.subjects.contains(subject)))
            };
            self.surfaces.retain(|surface| !is_guessed(surface));
            let name = target.name.to_lowercase();
            let is_named = |subject: &&&str| match **subject {
                "own-process" => name.contains("stdio"),
                "own-post" => name.contains("http"),
                subject => subject.trim_start_matches("own-").split('-').next().is_some_and(|word| name.contains(word)),
            };
            if let Some(subject) = choice.unselected.iter().find(is_named) {
                self.surfaces.insert(build(subject, Vec::new(), false));
                continue;
            }
            let Some(argument) = &choice.argument else {
                self.surfaces.extend(choice.unselected.iter().map(|subject| build(subject, Vec::new(), true)));
                continue;
            };
            let argument = ("arg", to_toml(list_paths(argument, &argument.fields)));
            let configured = vec![argument.clone(), ("is_configured", to_toml(true))];
            let selectable =
                choice.unselected.iter().filter(|_| choice.subjects.len() > 1 && !choice.is_selected_by_text);
            self.surfaces.extend(selectable.map(|subject| build(subject, configured.clone(), false)));
            let other = vec![argument, ("unless_from", to_toml(Vec::from_iter(prebuilt.iter().copied())))];
            self.surfaces
                .extend(choice.unselected.union(&choice.unproved).map(|subject| build(subject, other.clone(), true)));
        }
    }
}

/// The one of `conditions` that a surface states: the nearest to the signal, unless it only asks for some entry of a
/// mapping and another compares the name of a transport.
fn select_condition<'a, 'p>(kind: SignalKind, conditions: &'a [Condition<'p>]) -> Option<&'a Condition<'p>> {
    let nearest = conditions.first()?;
    let is_any_entry = |argument: &Argument| argument.fields.last() == Some(&"*");
    let is_vague = matches!(nearest, Condition::Given(arguments, _) if arguments.iter().any(is_any_entry));
    let is_comparison = |condition: &&Condition| matches!(condition, Condition::Given(_, values) if !values.is_empty());
    let comparison = conditions.iter().find(is_comparison);
    comparison.filter(|_| is_vague && SignalKind::TRANSPORTS.contains(&kind)).or(Some(nearest))
}

/// The keys of a surface that counts if `argument` is what `pattern` requires, is one of `values`, or is given at all.
fn describe_argument(
    argument: &Argument,
    signal: &Signal,
    pattern: Option<&ApiPattern>,
    values: &[&str],
) -> SurfaceKeys {
    let value = (!values.is_empty()).then(|| to_toml(values.to_vec()));
    let kind = signal.kind;
    let is_data = (SignalKind::TRANSPORTS.contains(&kind) || kind.subject.ends_with("headers"))
        && pattern.is_none_or(|pattern| !pattern.is_text && pattern.offers.is_none());
    // A mapping that is passed on as keywords holds the option under the keyword's name.
    if let (["headers"], Some((&"*", outer))) = ([kind.subject], argument.fields.split_last()) {
        return vec![("arg", to_toml(list_paths(argument, outer))), ("offers", to_toml(kind.subject))];
    }
    let offered = argument.fields.split_last().filter(|(key, _)| is_data && **key != "*");
    let mut keys = vec![("arg", to_toml(list_paths(argument, offered.map_or(&argument.fields, |(_, outer)| outer))))];
    if let Some((key, _)) = offered {
        keys.push(("offers", to_toml(*key)));
        keys.extend(value.map(|value| ("value", value)));
        return keys;
    }
    keys.extend(value.map(|value| ("suffix", value)));
    let Some(pattern) = pattern else { return keys };
    let by_default = signal.requirement.is_default() && pattern.unless.is_some() && kind.verb == Verb::Sends;
    let flags = [("by_default", by_default), ("is_text", pattern.is_text), ("is_configured", pattern.is_configured)];
    keys.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| (key, to_toml(true))));
    let texts = [("unless", &pattern.unless), ("offers", &pattern.offers), ("fixed", &pattern.fixed)];
    keys.extend(texts.into_iter().filter_map(|(key, text)| Some((key, to_toml(text.as_deref()?)))));
    // A mapping that is spread into keywords may come from a file, which holds no callback unless the source names it.
    let is_spread_callback = argument.owner.language().runtime_semantics().has_keyword_arguments
        && matches!(kind.verb, Verb::Serves | Verb::Declares | Verb::Dispatches);
    let callback = Vec::from_iter(
        argument.fields.last().filter(|key| is_spread_callback && **key != "*").map(|key| key.to_string()),
    );
    let mentions =
        if pattern.arg.is_empty() || pattern.mentions.is_empty() { &callback[..] } else { &pattern.mentions };
    let lists = [
        ("value", &pattern.value[..]),
        ("suffix", &pattern.suffix),
        ("unless_suffix", &pattern.unless_suffix),
        ("has", &pattern.has),
        ("lacks", &pattern.lacks),
        ("unless_from", &pattern.unless_from),
        ("mentions", mentions),
    ];
    keys.extend(
        lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(key, list)| (key, to_toml(list.to_vec()))),
    );
    keys
}

/// The `arg` paths to `fields` of `argument`: by keyword where the language has those, and by position.
fn list_paths(argument: &Argument, fields: &[&str]) -> Vec<String> {
    let has_keywords =
        argument.owner.language().runtime_semantics().has_keyword_arguments || argument.position.is_none();
    let name = argument.name.filter(|_| has_keywords).map(str::to_owned);
    let roots = name.into_iter().chain(argument.position.map(|position| position.to_string()));
    roots.map(|root| [&[root.as_str()], fields].concat().join(".")).collect()
}
