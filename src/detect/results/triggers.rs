//! Whether a tool that the model can call leads to a request, such as `resources/read`.

use heck::{ToSnakeCase, ToUpperCamelCase};
use indexmap::IndexMap;

use super::words::has_any_word;
use crate::analysis::{Gap, GapKind, get_constant_value, is_same_key, iter_tests, list_conjuncts};
use crate::catalog::SignalKind;
use crate::detect::{Signal, SignalDetector};
use crate::index::{Node, SourceFile};
use crate::paths::mentions_mcp;
use crate::syntax::ir::Expr;

/// A tool is seldom further from the request that it exists to send.
const MAX_CALL_DEPTH: usize = 7;

pub enum ModelTrigger<'p> {
    /// The calls from a tool to the request, outermost first.
    Tool(Vec<Node<'p>>),
    /// Something is named like such a tool and is not traced to the request, or the callers exceed [`MAX_CALL_DEPTH`].
    Untraced(Gap<'p>),
    None,
}

fn has_noun(name: &str, noun: &str) -> bool {
    name.to_lowercase().contains(noun)
}

/// The names of the functions and the class around `node`.
fn list_owner_names(node: Node<'_>) -> Vec<&str> {
    let class =
        node.enclosing_class().map(|class| class.class_name().or_else(|| Some(class.children().last()?.word())));
    node.enclosing_functions().map(Node::function_name).chain(class.flatten()).collect()
}

impl<'p> SignalDetector<'_, 'p> {
    /// Searches the callers of `requests` for a tool whose name has `noun`, such as "resource".
    pub fn find_model_trigger(&self, requests: &[Signal<'p>], noun: &str) -> ModelTrigger<'p> {
        let tool_words = &self.sdks.catalog.results.tool_words;
        // Each call, with the index of the call that it leads to and its distance from a request.
        let mut calls: IndexMap<_, _> = requests.iter().map(|request| (request.site, (None, 0))).collect();
        let (mut next, mut gap, mut fixed_tool) = (0, None, None);
        while let Some((call, (callee_index, depth))) = calls.get_index(next).map(|(call, link)| (*call, *link)) {
            next += 1;
            let names = list_owner_names(call);
            let callee: Option<Node> = callee_index.and_then(|index| Some(*calls.get_index(index)?.0));
            let choice = [call].into_iter().chain(callee).find_map(|call| self.find_choice_by_name(call, noun));
            let is_dispatched = choice.is_some_and(|test| {
                names.iter().any(|name| has_any_word(name, tool_words))
                    || self.tests_tool_name(test)
                    || call
                        .enclosing_functions()
                        .any(|function| self.is_tool_function(function) || self.builds_message(function))
            });
            if is_dispatched || self.is_in_tool(call, noun, depth == 0) {
                let route = std::iter::successors(Some(next - 1), |index| calls[*index].0);
                let tool = ModelTrigger::Tool(route.filter_map(|index| Some(*calls.get_index(index)?.0)).collect());
                if self.takes_arguments(call) {
                    return tool;
                }
                // Another tool may let the model choose.
                fixed_tool.get_or_insert(tool);
                continue;
            }
            // The name may be a tool's, in a dispatcher that is not recognised.
            if choice.is_some() && self.reachability.find_command_senders(callee.unwrap_or(call)).is_empty() {
                gap = gap.or(Some(Gap { kind: GapKind::NameMatch, node: call }));
            }
            // Above the functions that are named for the request, the callers are general code.
            let function = call.enclosing_functions().find(|function| function.assignment_target().is_some());
            let Some(function) = function.filter(|_| depth < 2 || names.iter().any(|name| has_noun(name, noun))) else {
                continue;
            };
            if depth == MAX_CALL_DEPTH {
                gap = gap.or(Some(Gap { kind: GapKind::Budget, node: call }));
                continue;
            }
            for reference in self.analysis.call_graph().find_references(function) {
                let is_tested = reference.node.is_guard_test()
                    || reference.node.parent().is_some_and(|test| matches!(test.expr(), Expr::Not(_)));
                if !is_tested && !reference.node.is_type_or_alias_use() && reference.node.enclosing_function().is_some()
                {
                    calls.entry(reference.node).or_insert((Some(next - 1), depth + 1));
                }
            }
        }
        fixed_tool.unwrap_or_else(|| {
            let gap = gap.or_else(|| Some(Gap { kind: GapKind::NameMatch, node: self.find_tool_name(noun)? }));
            gap.map_or(ModelTrigger::None, ModelTrigger::Untraced)
        })
    }

    /// Whether the model's arguments can reach `call`, which is in a tool.
    pub fn takes_arguments(&self, call: Node<'p>) -> bool {
        let has_no_input = |tool: Node<'p>| tool.parameters().next().is_none() && self.is_tool_function(tool);
        !call.enclosing_function().is_some_and(has_no_input) && !has_fixed_uri(call)
    }

    /// The guard on `calls` by which only a URI among the listed resources is read.
    pub fn find_listing_check(&self, calls: &[Node<'p>]) -> Option<Node<'p>> {
        let model = &self.sdks.catalog.results;
        let is_membership = |node: &Node<'p>| {
            let container = match node.expr() {
                Expr::In(_, container) => Some(node.with_id(*container)),
                _ => node
                    .callee()
                    .filter(|method| model.any_tests.matches(*method) || model.key_tests.matches(*method))
                    .and_then(Node::receiver),
            };
            container.is_some_and(|container| has_noun(container.word(), "resources"))
        };
        // A variable that holds what a search of the list has found.
        let is_found = |node: &Node<'p>| {
            let search = get_constant_value(*node);
            let mut operands = list_operands(search)
                .into_iter()
                .flat_map(|own| [own, get_constant_value(own)])
                .flat_map(list_operands);
            // The first element with a default is a search too.
            let is_search = model.search_functions.matches_call(search)
                || matches!(search.expr(), Expr::Coalesce(first, _) if matches!(search.with_id(*first).expr(), Expr::Element(_)));
            search != *node
                && is_search
                && operands.any(|own| own.text().is_none() && has_noun(own.word(), "resources"))
        };
        calls
            .iter()
            .flat_map(|call| iter_tests(*call))
            .flat_map(list_conjuncts)
            .filter_map(|(test, holds)| holds.then_some(test))
            .find(|test| is_membership(test) || is_found(test))
    }

    /// Whether `name` is that of a tool which reads a `noun`, as `read_resource` is. MCP's only `read` is that of a resource.
    fn is_reader_name(&self, name: &str, noun: &str) -> bool {
        let model = &self.sdks.catalog.results;
        (has_noun(name, noun)
            || (noun == "resource" && mentions_mcp(name) && name.to_snake_case().split('_').any(|word| word == "read")))
            && has_any_word(name, &model.reading_words)
            && !has_any_word(name, &model.internal_read_words)
            && !name.contains('/')
    }

    /// Whether `test` compares a variable that its function also passes to `tools/call`.
    fn tests_tool_name(&self, test: Node<'p>) -> bool {
        let is_compared = |argument: Node<'p>| {
            let mut variables = test.children().filter_map(Node::variable);
            argument.variable().is_some_and(|variable| variables.any(|own| std::ptr::eq(own, variable)))
        };
        let requests = self.find_signals(SignalKind::CALL_TOOL).into_iter().map(|signal| signal.site);
        requests.flat_map(Node::items).flat_map(list_operands).any(is_compared)
    }

    /// The test above `call` that compares a name with that of a reader of `noun`.
    fn find_choice_by_name(&self, call: Node<'p>, noun: &str) -> Option<Node<'p>> {
        let mut pending: Vec<_> = iter_tests(call).filter(|(_, holds)| *holds).map(|(test, _)| test).collect();
        while let Some(test) = pending.pop() {
            let mut operands = test.children().filter(|operand| Some(*operand) != test.callee());
            match test.expr() {
                Expr::And(..) | Expr::Or(..) => pending.extend(operands),
                Expr::Not(_) => {}
                _ if operands.any(|name| self.is_reader_name(name.word(), noun) && !self.is_own_operation(name)) => {
                    return Some(test);
                }
                _ => {}
            }
        }
        None
    }

    /// Whether the string `name` selects an operation for the program itself, which passes it first to one of its methods.
    fn is_own_operation(&self, name: Node<'p>) -> bool {
        let is_passed = |literal: Node<'p>| {
            let call = literal.parent().filter(|call| literal.text().is_some() && call.items().next() == Some(literal));
            call.zip(call.and_then(Node::callee)).is_some_and(|(call, method)| {
                method.receiver().is_some()
                    && !has_any_word(method.word(), &self.sdks.catalog.results.tool_words)
                    && !self.analysis.call_graph().get_callees(call).is_empty()
            })
        };
        self.index.find_mentions(name.file, name.word()).into_iter().any(is_passed)
    }

    /// Whether `call` is in a tool that is named for `noun`, that takes a URI or, if `is_request`, that only sends it.
    fn is_in_tool(&self, call: Node<'p>, noun: &str, is_request: bool) -> bool {
        let model = &self.sdks.catalog.results;
        let (names, path) = (list_owner_names(call), call.path().to_lowercase());
        let file_name = path.rsplit('/').next().unwrap_or_default();
        let is_tool_name = |name: &&str| {
            let words = name.to_snake_case();
            let has_word = |word| words.split('_').any(|own| own == word);
            (has_noun(name, noun) && has_word("tool") && !has_word("and"))
                || (self.is_reader_name(name, noun)
                    && (path.contains("tool") || path.contains("action"))
                    && has_any_word(name, &model.dispatcher_words))
        };
        let is_named = |function: Node<'p>| {
            let owner = function.parent().and_then(|parent| parent.entry().map_or(Some(parent), |_| parent.parent()));
            let labels =
                owner.into_iter().flat_map(Node::items).map(|item| item.entry().map_or(item, |(_, value)| value));
            let targets = function
                .ancestors()
                .filter_map(Node::written_target)
                .flat_map(|target| target.children().chain([target]));
            let labels =
                labels.chain(targets).flat_map(|label| label.receiver().into_iter().chain([label])).map(Node::word);
            let mut labels =
                labels.filter(|label| !label.contains(' ')).chain(names.iter().copied()).chain([file_name]);
            labels.any(|label| has_noun(label, noun))
        };
        let takes_uri = |function: Node<'p>| {
            let is_parameter = |node: Node<'p>| {
                let mut values = [node].into_iter().chain(node.variable_writes().filter_map(Node::written_value));
                values.any(|value| value.as_parameter().is_some() && value.enclosing_function() == Some(function))
            };
            let mut uris = function.descendants().filter(|node| noun == "resource" && is_same_key(node.word(), "uri"));
            uris.any(|uri| {
                is_parameter(uri.receiver().unwrap_or(uri))
                    || (uri.text().is_some() && uri.parent().is_some_and(|lookup| lookup.callee().is_some()))
            })
        };
        let only_sends = |function: Node<'p>| {
            is_request
                && call.enclosing_function() == Some(function)
                && !function.descendants().any(|node| is_same_key(node.word(), "callTool"))
        };
        // The name of code that loads skills or apps says nothing of a tool for any resource.
        let first_argument = call.as_callee().unwrap_or(call).items().next().map(Node::word);
        let is_internal =
            names.iter().chain(&first_argument).any(|name| has_any_word(name, &model.internal_read_words));
        (!is_internal && names.iter().any(is_tool_name))
            || call.enclosing_functions().any(|function| {
                self.is_tool_function(function)
                    && ((!is_internal && (is_named(function) || only_sends(function))) || takes_uri(function))
            })
    }

    /// A string that names a tool such as `read_mcp_resource`.
    fn find_tool_name(&self, noun: &str) -> Option<Node<'p>> {
        let mut verbs: Vec<_> = self.sdks.catalog.results.reading_words.iter().collect();
        verbs.sort_unstable();
        let mut names = verbs.into_iter().flat_map(|verb| {
            [
                format!("{verb}_mcp_{noun}"),
                format!("mcp_{verb}_{noun}"),
                format!("mcp_{noun}_{verb}"),
                format!("{verb}_{noun}"),
                format!("{verb}_mcp_{noun}_tool").to_upper_camel_case(),
            ]
        });
        names.find_map(|name| {
            let is_quoted = |file: &SourceFile| {
                self.index.has_occurrence(file, &name, |before, _| before.ends_with(b"\"") || before.ends_with(b"'"))
            };
            let is_tool_name = |literal: &Node<'p>| {
                let target = literal.assignment_target().map_or("", Node::word).to_lowercase();
                literal.text().is_some() && (mentions_mcp(&name) || target == "name" || target.contains("tool"))
            };
            self.find_word(&name, is_quoted).into_iter().find(is_tool_name)
        })
    }
}

/// Whether `call` is in a tool that is built for one resource, whose URI is in a field or a captured variable.
fn has_fixed_uri(call: Node) -> bool {
    let is_field = |item: Node| item.receiver().is_some_and(|object| object.is_this());
    let is_captured = |(key, value): (Node, Node)| {
        let owner = value.variable_writes().next().map(Node::enclosing_function);
        is_same_key(key.word(), "uri") && owner.is_some_and(|owner| owner != call.enclosing_function())
    };
    (call.items().next().is_some() && call.items().all(is_field))
        || call.items().flat_map(|item| item.items().chain([item])).filter_map(Node::entry).any(is_captured)
}

/// `value` and the expressions in it.
fn list_operands(value: Node<'_>) -> Vec<Node<'_>> {
    value.children().flat_map(list_operands).chain([value]).collect()
}
