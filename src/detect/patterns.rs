//! Finds where files use an API pattern, bound to the SDK and not just spelt like it.

use indexmap::IndexSet;

use super::comparisons::find_comparison;
use super::detector::SignalDetector;
use super::release::{SdkVersion, is_in_range};
use super::sdk_set::get_last_segment;
use super::signal::Signal;
use crate::analysis::{
    Fact, GLOBAL, GapKind, Propagation, Reachability, TaintSearch, Value, Verdict, get_package_name, is_compound,
};
use crate::catalog::{ApiPattern, FileScope, Sdk, SignalKind, Sink};
use crate::index::{Node, SourceFile};
use crate::syntax::ir::Expr;

/// A use of a pattern.
pub(super) struct PatternMatch<'p> {
    /// A call, a read or a definition.
    pub site: Node<'p>,
    /// The computed access through which a string at `site` names the member.
    pub access: Option<Node<'p>>,
    pub is_inferred: bool,
    pub certainty: Reachability<'p>,
}

impl<'p> From<Node<'p>> for PatternMatch<'p> {
    fn from(site: Node<'p>) -> Self {
        Self { site, access: None, is_inferred: false, certainty: Reachability::DEFAULT }
    }
}

impl<'p> SignalDetector<'_, 'p> {
    pub(super) fn search_pattern(&self, sdk: &'p Sdk, pattern: &'p ApiPattern) {
        let is_mentioned = |word: &String| {
            let mut files = self.index.find_candidate_files(word).into_iter();
            files.any(|file| self.is_in_scope(FileScope::Importers, file) && self.index.contains_word(file, word))
        };
        if pattern.without.iter().any(is_mentioned) {
            return;
        }
        self.search_implied(sdk, pattern);
        for word in pattern.words() {
            let files = self.find_pattern_files(sdk, pattern, word);
            self.index.prefetch_all_mentions(&files, word);
            for found in files.into_iter().flat_map(|file| self.find_matches(sdk, pattern, word, file)) {
                if !self.is_in_versions(sdk, pattern, found.site) || !self.is_in_context(pattern, found.site) {
                    continue;
                }
                let is_refusal = || {
                    self.is_refused_when(found.site, true)
                        || self.is_refused_when(find_comparison(found.site).unwrap_or(found.site), false)
                };
                if pattern.era.is_some_and(|era| era != self.era) {
                    self.reject_pattern(pattern, found.site, "it does not exist on this revision");
                } else if pattern.files == Some(FileScope::Handlers) && is_refusal() {
                    self.reject_pattern(pattern, found.site, "it is read only to refuse the request");
                } else {
                    let signal = Signal {
                        sdk: sdk.language.map(|_| sdk),
                        pattern: Some(pattern),
                        is_inferred: found.is_inferred,
                        requirement: found.certainty.and(get_pattern_requirement(pattern, found.site)),
                        route: found.access.into_iter().collect(),
                        ..Signal::new(SignalKind::CLIENT, found.site)
                    };
                    self.emit_signals(pattern, signal);
                }
            }
        }
    }

    /// Whether the file of `site` uses a release of `sdk` that has `pattern`.
    pub(super) fn is_in_versions(&self, sdk: &'p Sdk, pattern: &ApiPattern, site: Node<'p>) -> bool {
        pattern.versions.is_none() || {
            let version = SdkVersion::find_wrapped(self.index, self.sdks, sdk, site.path());
            is_in_range(&version.version, pattern.versions.as_deref())
        }
    }

    fn find_pattern_files(&self, sdk: &Sdk, pattern: &ApiPattern, word: &str) -> Vec<&'p SourceFile> {
        let is_member = !pattern.on.is_empty() && pattern.overrides.is_empty();
        let scope = pattern.files.unwrap_or(match pattern.is_imported() {
            true if is_compound(word) && sdk.language.is_some() => FileScope::All,
            true => FileScope::Importers,
            false if (pattern.distinctive && is_compound(word)) || !pattern.overrides.is_empty() => FileScope::All,
            false => FileScope::Related,
        });
        // A file that uses a variant names its type, if only to import it.
        let qualifier =
            word.rsplit_once('.').map(|(path, _)| get_last_segment(path)).filter(|_| pattern.text.is_empty());
        let word = if pattern.text.is_empty() { get_last_segment(word) } else { word };
        let mut files = self.find_language_files(word);
        files.retain(|file| {
            qualifier.is_none_or(|qualifier| self.index.may_contain(file, qualifier))
                && (pattern.near.is_empty() || pattern.near.iter().any(|word| self.index.contains_word(file, word)))
                && (self.is_in_scope(scope, file) || (pattern.is_imported() && self.has_fork_mark(sdk, file)))
                && if is_member { self.index.may_access(file, word) } else { self.index.contains_word(file, word) }
        });
        files
    }

    /// Whether `file` uses names of `sdk`, which it may get through another file.
    fn has_fork_mark(&self, sdk: &Sdk, file: &SourceFile) -> bool {
        sdk.fork_marks.iter().any(|mark| self.index.may_contain(file, mark))
    }

    fn find_matches(
        &self,
        sdk: &'p Sdk,
        pattern: &'p ApiPattern,
        word: &'p str,
        file: &'p SourceFile,
    ) -> Vec<PatternMatch<'p>> {
        let mentions = || self.index.find_mentions(file, word).into_iter();
        let sites = if !pattern.text.is_empty() {
            self.find_text_uses(pattern, file, word)
        } else if !pattern.key.is_empty() && word.contains('-') {
            let is_from_package = |name: &Node<'p>| {
                self.analysis
                    .points_to()
                    .get_values(*name)
                    .iter()
                    .filter_map(Value::as_external_path)
                    .any(|path| get_package_name(path) == word)
            };
            let callees =
                self.index.iter_nodes(file).filter_map(Node::callee).filter(|callee| callee.variable().is_some());
            callees.filter(is_from_package).filter_map(Node::as_callee).collect()
        } else if !pattern.key.is_empty() {
            mentions().filter_map(|mention| self.find_key_use(mention)).collect()
        } else if pattern.is_imported() {
            self.find_imported_calls(sdk, pattern, file, word)
        } else if !pattern.overrides.is_empty() {
            mentions().filter_map(|name| self.find_override(pattern, name)).collect()
        } else {
            return mentions().flat_map(|mention| self.match_member(pattern, mention)).collect();
        };
        sites.into_iter().map(PatternMatch::from).collect()
    }

    pub(super) fn reject_pattern(&self, pattern: &'p ApiPattern, site: Node<'p>, reason: &str) {
        pattern.signals().for_each(|kind| self.reject(kind, site, reason));
    }

    /// The calls of an imported name, through aliases, variables and subclasses.
    fn find_imported_calls(
        &self,
        sdk: &Sdk,
        pattern: &'p ApiPattern,
        file: &'p SourceFile,
        name: &str,
    ) -> Vec<Node<'p>> {
        let mut sources = IndexSet::new();
        let mut calls = IndexSet::new();
        for mention in self.index.find_mentions(file, get_last_segment(name)) {
            if mention.text().is_some() || mention.variable().is_some() || mention.as_target().is_some() {
                continue;
            }
            let values = self.analysis.points_to().get_values(mention);
            let mut paths = values.iter().filter_map(Value::as_external_path);
            // A module that is loaded at run time is not traced, but a long name from it keeps its meaning.
            let is_loaded = is_compound(name)
                && values.contains(&Value::RuntimeInput)
                && mention.assignment_target().is_some()
                && self.is_in_scope(FileScope::Importers, file);
            if is_loaded || paths.clone().any(|path| self.sdks.is_named_path(path, sdk, pattern, name)) {
                sources.insert(mention);
                sources.extend(find_type_alias(mention).into_iter().flat_map(Node::variable_reads));
                // A variant without fields is used without a call.
                let is_value = mention.as_callee().is_none()
                    && !mention.is_type_or_alias_use()
                    && find_comparison(mention).is_none();
                calls.extend((name.contains('.') && is_value).then_some(mention));
            } else if let Some(path) = paths.next().filter(|_| pattern.arg.is_empty() && pattern.mentions.is_empty()) {
                self.reject_pattern(pattern, mention, &format!("it is `{path}`, not the SDK's client side"));
            }
        }
        let mut next = 0;
        while let Some(source) = sources.get_index(next).copied() {
            next += 1;
            let mut search = TaintSearch::new(self.analysis, Fact::new(source, &[]), Propagation::Exact);
            search.find_next(|fact| if fact.path.len() > 1 { Verdict::Discard } else { Verdict::Propagate });
            for node in search.facts().filter(|fact| fact.path.is_empty()).map(|fact| fact.node) {
                let outer = node.parent().filter(|outer| outer.receiver() == Some(node));
                calls.extend(node.as_callee().or_else(|| outer?.as_callee()));
                let header = outer.unwrap_or(node).parent().filter(|class| {
                    class.as_class().is_some_and(|class| !class.is_interface && class.extends.is_none())
                });
                let Some(subclass) = header else { continue };
                let super_calls = subclass
                    .descendants()
                    .filter(|call| call.callee().is_some_and(|callee| matches!(callee.expr(), Expr::Super(_))));
                let call_count = calls.len();
                calls.extend(super_calls);
                sources.extend((calls.len() == call_count).then_some(subclass));
            }
        }
        calls.into_iter().collect()
    }

    /// The method that `name` defines, if its class derives from the SDK's.
    fn find_override(&self, pattern: &ApiPattern, name: Node<'p>) -> Option<Node<'p>> {
        let method = name.assigned_value().filter(|method| method.has_body())?;
        let roles = self.analysis.resolver.get_roles(&Value::Instance(name.as_target()?.enclosing_class()?));
        roles.iter().any(|role| pattern.on.contains_name(role)).then_some(method)
    }

    /// Where a word is used as a key, a builder's method or an imported name: the entry, write, call or name.
    fn find_key_use(&self, mention: Node<'p>) -> Option<Node<'p>> {
        // A standard class needs no import.
        let is_constructed = mention.as_callee().is_some() && mention.word().starts_with(char::is_uppercase);
        let is_imported = || {
            let values = self.analysis.points_to().get_values(mention);
            values.iter().any(|value| {
                value.as_external_path().is_some_and(|path| !path.starts_with(GLOBAL) || is_constructed)
                    || matches!(value, Value::String(_, None))
            })
        };
        let inserts = |call: Node<'p>| {
            let is_insertion = self.analysis.builtins.insert_methods.matches_call(call)
                || self.analysis.builtins.query_insert_methods.matches_call(call);
            (is_insertion || matches!(call.expr(), Expr::List(pair) if pair.len() == 2))
                && call.items().next() == Some(mention)
        };
        match mention.expr() {
            _ if mention.is_type_or_alias_use() => None,
            Expr::StringLiteral(_) => mention
                .parent()
                .filter(|parent| parent.entry().is_some_and(|(key, _)| key == mention) || inserts(*parent)),
            Expr::Member(..) => {
                let insertion = mention.parent().and_then(Node::as_callee).filter(|call| {
                    self.analysis.builtins.insert_methods.matches_call(*call)
                        || self.analysis.builtins.merge_methods.matches_call(*call)
                });
                mention.as_callee().or(mention.as_target()).or(insertion)
            }
            _ if mention.names_parameter() => None,
            _ => (mention.as_target().is_none() && is_imported()).then(|| mention.as_callee().unwrap_or(mention)),
        }
    }

    /// Where a string that contains `part` is used, directly or through a constant.
    fn find_text_uses(&self, pattern: &ApiPattern, file: &'p SourceFile, part: &str) -> Vec<Node<'p>> {
        let builtins = self.analysis.builtins;
        let is_prose = |text: &str| text.matches(' ').count() > part.matches(' ').count() + 1;
        let is_match = |text: &str| {
            if pattern.compared || pattern.exact { text == part } else { text.contains(part) && !is_prose(text) }
        };
        let mut uses = Vec::new();
        for literal in self.index.iter_nodes(file).filter(|node| {
            (node.text().is_some() || (node.receiver().is_some() && part.contains(['-', '/'])))
                && is_match(node.word())
                && !node.is_type_or_alias_use()
        }) {
            let constant = literal.assignment_target().filter(|name| {
                // A constant of a class is never compared where it is defined.
                let is_field = pattern.compared && name.as_target().is_some();
                literal.enclosing_function().is_none() && (name.variable().is_some() || is_field)
            });
            let reads = constant.map(|constant| {
                self.analysis.call_graph().find_reads(constant).into_iter().map(|read| read.node).collect()
            });
            uses.extend(reads.unwrap_or_else(|| vec![literal]));
        }
        let is_output = |node: Node| {
            builtins.is_log_call(node) || builtins.is_display(node) || matches!(node.expr(), Expr::Throw(_))
        };
        let is_listened_for =
            |node: &Node| node.parent().is_some_and(|call| builtins.listener_functions.matches_call(call));
        uses.retain(|node| !node.is_type_or_alias_use() && !node.ancestors().any(is_output));
        uses.retain(|node| !pattern.compared || find_comparison(*node).is_some() || is_listened_for(node));
        // A list of names, such as of the headers that a user may not set, uses none of them.
        let is_listed = |node: &Node| {
            node.parent().is_some_and(|list| {
                matches!(list.expr(), Expr::List(items) if items.len() > 2)
                    && list.items().all(|item| item.text().is_some())
            })
        };
        uses.retain(|node| pattern.compared || pattern.exact || !is_listed(node));
        let is_in_schema =
            |node: &Node| node.parent().is_some_and(|call| builtins.schema_literal_functions.matches_call(call));
        uses.retain(|node| !pattern.exact || (find_comparison(*node).is_none() && !is_in_schema(node)));
        // The key of a lookup stands for the value that is looked up.
        let get_lookup = |key: Node<'p>| {
            key.parent().filter(|lookup| {
                matches!(pattern.flows_to, Some(Sink::Comparison | Sink::Prompt))
                    && (lookup.callee().is_some() || lookup.receiver().is_some())
            })
        };
        uses.into_iter().map(|node| get_lookup(node).unwrap_or(node)).collect()
    }
}

/// The name that a type alias gives to `ty`, with or without type arguments.
fn find_type_alias(ty: Node<'_>) -> Option<Node<'_>> {
    let whole =
        ty.parent().filter(|whole| matches!(whole.expr(), Expr::Type(_)) && whole.children().next() == Some(ty));
    whole?.assignment_target().filter(|alias| alias.assigned_value() == whole)
}

/// Whether `value` has one of `names` as its role, or in the path of what another package built it with.
pub(super) fn is_from(value: &Value, names: &[String]) -> bool {
    let path = if let Value::Modelled(role) = value { Some(*role) } else { value.as_external_path() };
    path.is_some_and(|path| path.split(['.', '(']).any(|segment| names.iter().any(|name| name == segment)))
}

/// A gap at `site` if `pattern` is `unproved`.
pub(super) fn get_pattern_requirement<'p>(pattern: &ApiPattern, site: Node<'p>) -> Reachability<'p> {
    match (pattern.unproved, pattern.is_imported() || !pattern.on.is_empty() && !pattern.on.contains_name("any")) {
        (false, _) => Reachability::DEFAULT,
        (true, true) => Reachability::from_gap(GapKind::UnmodelledLibrary, site),
        (true, false) => Reachability::from_gap(GapKind::UnknownGuard, site),
    }
}
