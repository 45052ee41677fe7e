//! Where the flow of a tool's result starts.

use indexmap::IndexSet;

use super::words::has_any_word;
use crate::analysis::{get_constant_value, is_same_key, iter_tests};
use crate::detect::{Signal, SignalDetector};
use crate::index::{Node, SourceFile};
use crate::paths::mentions_mcp;
use crate::syntax::ir::Expr;

/// What is known of where a client gets a tool's result.
pub struct ResultSources<'a, 'p> {
    /// The requests whose value is the result as the server sent it.
    pub requests: &'a [Signal<'p>],
    /// See [`SignalDetector::find_tool_calls`].
    pub tool_calls: &'a [Node<'p>],
    /// A library converts the result, unless the client is seen to do that itself.
    pub is_wrapped: bool,
    /// It is cited if no result is found.
    pub site: Node<'p>,
}

impl<'p> SignalDetector<'_, 'p> {
    /// The call that returns the response to `request`.
    pub(super) fn find_response(&self, request: &Signal<'p>) -> Option<Node<'p>> {
        let site = request.site;
        let get_call = |node: Node<'p>| {
            let users = node.ancestors().take_while(|user| !is_content_key(user.word()));
            let calls = [node].into_iter().chain(users).filter(|call| call.callee().is_some());
            calls.reduce(|inner, outer| if request.route.is_empty() { inner } else { outer })
        };
        // A request that is built first is sent by the last call that it reaches in its function.
        let local = request.route.iter().rev().filter(|node| node.enclosing_function() == site.enclosing_function());
        let call = local.chain([&site]).find_map(|node| get_call(*node))?;
        // If that call only constructs it, it is sent by the first call that is given its variable.
        let variable = call.assignment_target().filter(|_| self.is_construction(call));
        let mut reads = variable.into_iter().flat_map(Node::variable_reads);
        reads.find_map(|read| read.parent().filter(|user| user.callee().is_some_and(|own| own != read))).or(Some(call))
    }

    /// Whether `call`, and each call among its arguments, constructs a value.
    fn is_construction(&self, call: Node<'p>) -> bool {
        let Some(callee) = call.callee() else { return false };
        let is_constructor = matches!(callee.word(), "new" | "from")
            || self
                .sdks
                .catalog
                .protocol
                .messages
                .iter()
                .any(|message| message.types.iter().any(|name| name == callee.word()))
            || self.analysis.points_to().get_values(callee).iter().any(|value| value.as_class().is_some());
        is_constructor && call.items().all(|item| item.callee().is_none() || self.is_construction(item))
    }

    /// The values that are a tool's result by their declared type, or by the members that are read from them.
    pub(super) fn find_typed_results(&self) -> Vec<Node<'p>> {
        let model = &self.sdks.catalog.results;
        let types = model.result_types.iter().flat_map(|name| self.find_word(name, |_| true));
        let types = types.flat_map(|name| {
            let alias = name.assignment_target().filter(|alias| alias.word() != name.word());
            alias.into_iter().flat_map(Node::variable_reads).chain([name])
        });
        let mut results: Vec<_> = types.flat_map(|name| self.find_values_of_type(name)).collect();
        let tags = self
            .find_word("resource", |file| ["mimeType", "blob"].iter().all(|word| self.index.contains_word(file, word)));
        let calls_tools =
            |file: &SourceFile| mentions_mcp(&file.path) && self.contains_any_word(file, &model.tool_call_names);
        results.extend(tags.into_iter().chain(self.find_word("image", calls_tools)).filter_map(find_block_owner));
        // A model's own reply may have structured content too, and has no failure flag.
        let has_results =
            |file: &SourceFile| mentions_mcp(&file.path) || self.contains_any_word(file, &model.flag_names);
        let members = model.structured_names.iter().flat_map(|name| self.find_word(name, has_results));
        results.extend(members.filter_map(find_result));
        results
    }

    /// The values from which `isError` and `content` are read, in the files that `is_candidate`. A client's own type may
    /// have those members too.
    pub(super) fn find_flagged_results(&self, is_candidate: impl Fn(&SourceFile) -> bool) -> Vec<Node<'p>> {
        let flags = self.sdks.catalog.results.flag_names.iter().flat_map(|name| self.find_word(name, &is_candidate));
        flags.filter_map(find_result).collect()
    }

    /// The calls of `method` on a tool that a library built, by which the client takes the result itself.
    pub fn find_tool_calls(&self, method: &str) -> Vec<Node<'p>> {
        let model = &self.sdks.catalog.results;
        let is_about_mcp =
            |file: &SourceFile| mentions_mcp(&file.path) || self.contains_any_word(file, &model.tool_variable_names);
        let is_tool = |tool: Node| has_any_word(tool.word(), &model.tool_words) && mentions_mcp(tool.word());
        let methods = self.find_word(method, is_about_mcp).into_iter();
        methods.filter(|method| method.receiver().is_some_and(is_tool)).filter_map(Node::as_callee).collect()
    }

    /// The calls that are named like a tool call and run no function of the program, as one into another process does.
    pub(super) fn find_remote_calls(&self) -> Vec<Node<'p>> {
        let names = self.sdks.catalog.results.remote_calls.iter();
        let methods = names.flat_map(|name| self.find_word(name, |_| true)).filter(|name| name.receiver().is_some());
        let calls = methods.filter_map(Node::as_callee);
        calls.filter(|call| self.analysis.call_graph().get_callees(*call).is_empty()).collect()
    }

    /// The live reads of a `content` in the files that name the type of a result.
    pub(super) fn find_content_reads(&self) -> impl Iterator<Item = Node<'p>> {
        let types = &self.sdks.catalog.results.result_types;
        let has_results = |file: &SourceFile| self.contains_any_word(file, types) && !self.serves_tools(file);
        let reads = ["content", "Content"].into_iter().flat_map(move |word| self.find_word(word, has_results));
        reads.filter(|read| get_access(*read).is_some() && !self.analysis.get_unguarded_reachability(*read).is_never())
    }

    /// Whether `file` is a server's and calls no tool, so that its results are those that it sends.
    pub(super) fn serves_tools(&self, file: &SourceFile) -> bool {
        let model = &self.sdks.catalog.results;
        self.contains_any_word(file, &model.server_words) && !self.contains_any_word(file, &model.tool_call_names)
    }

    pub(super) fn builds_request(&self, file: &SourceFile) -> bool {
        self.contains_any_word(file, &self.sdks.catalog.results.request_words)
    }

    pub(super) fn builds_message(&self, function: Node<'p>) -> bool {
        function.descendants().any(|node| node.items().next().is_some() && self.is_model_message(node))
    }

    /// Whether `node` is a call that is named like a tool call, and always names the same tool.
    pub(super) fn calls_fixed_tool(&self, node: Node<'p>) -> bool {
        let names = &self.sdks.catalog.results.tool_call_names;
        node.callee().is_some_and(|callee| names.iter().any(|name| name == callee.word())) && self.has_fixed_tool(node)
    }

    /// Whether `request` always names the same tools, so that no model chooses one.
    pub(super) fn has_fixed_tool(&self, request: Node<'p>) -> bool {
        find_tool_argument(request).is_some_and(|name| name.text().is_some_and(|text| !text.contains('/')))
    }

    /// Whether `request` is in a helper for one known server: only its own file calls it, and over two thirds of the
    /// calls pass a literal as the tool's name.
    pub(super) fn wraps_fixed_tools(&self, request: Node<'p>) -> bool {
        let parameter =
            find_tool_argument(request).map(get_constant_value).filter(|name| name.as_parameter().is_some());
        let Some((parameter, helper)) = parameter.zip(request.enclosing_function()) else { return false };
        let call_graph = self.analysis.call_graph();
        let calls: Vec<_> = call_graph.find_resolved_references(helper).filter_map(Node::as_callee).collect();
        let passes_literal = |call: &&Node<'p>| {
            call.items()
                .any(|item| item.text().is_some() && call_graph.find_parameters(**call, item).contains(&parameter))
        };
        calls.iter().all(|call| call.path() == request.path())
            && 3 * calls.iter().filter(passes_literal).count() > 2 * calls.len()
    }

    /// Whether each chain of calls of `function` passes a test that finds a result's failure flag set.
    pub(super) fn is_for_errors(&self, function: Node<'p>) -> bool {
        let is_flag = |(test, holds): (Node, bool)| holds && is_same_key(test.word(), "isError");
        let mut functions = IndexSet::from([function]);
        let mut next = 0;
        while let Some(callee) = functions.get_index(next).copied() {
            next += 1;
            let references = self.analysis.call_graph().find_references(callee);
            let calls: Vec<_> = references.into_iter().filter_map(|reference| reference.node.as_callee()).collect();
            let unguarded = calls.iter().filter(|call| !iter_tests(**call).any(is_flag));
            let callers: Option<Vec<_>> =
                unguarded.map(|call| call.enclosing_function().filter(|_| call.path() == callee.path())).collect();
            let Some(callers) = callers.filter(|_| !calls.is_empty()) else { return false };
            functions.extend(callers);
        }
        true
    }

    /// The parameters, cast variables, reads of a field, and receivers that the type `name` is declared for.
    fn find_values_of_type(&self, name: Node<'p>) -> Vec<Node<'p>> {
        let is_type = |node: &Node| matches!(node.expr(), Expr::Type(_) | Expr::Member(..));
        let Some(owner) = name.ancestors().find(|node| !is_type(node)) else { return Vec::new() };
        let is_callable = name.ancestors().any(|ty| matches!(ty.expr(), Expr::Type(ty) if ty.callable));
        match owner.expr() {
            _ if is_callable => Vec::new(),
            // The IR keeps no key of an indexed type, such as that of a result's `content`.
            Expr::Parameter(parameter) if parameter.name.as_deref() == Some("content") => Vec::new(),
            Expr::Parameter(_) => vec![owner],
            Expr::Cast(value, _) if owner.with_id(*value).variable().is_some() => vec![owner],
            Expr::Class(class) if class.extends.is_some() && class.bases.is_empty() => {
                owner.descendants().filter(|node| node.is_this()).collect()
            }
            Expr::Write(write) if write.class.is_some() && crate::analysis::is_compound(owner.written_name()) => {
                let reads = self.analysis.call_graph().find_reads(owner.with_id(write.target));
                reads.into_iter().filter(|read| read.is_resolved()).map(|read| read.node).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The argument of `request` that names the tool.
fn find_tool_argument(request: Node<'_>) -> Option<Node<'_>> {
    let arguments = request.items().flat_map(|item| item.items().chain([item]));
    let named = arguments.filter_map(Node::entry).find(|(key, _)| is_same_key(key.word(), "name"));
    named.map(|(_, value)| value).or(request.items().next())
}

/// Whether `key` names a result's `content`, or its getter.
fn is_content_key(key: &str) -> bool {
    is_same_key(key.trim_start_matches("get"), "content")
}

/// The `x` of a loop over `x.content` that compares each block's type with `tag`.
fn find_block_owner(tag: Node<'_>) -> Option<Node<'_>> {
    let test = tag.parent().filter(|test| tag.text().is_some() && matches!(test.expr(), Expr::Equals(..)))?;
    let block = test.children().find(|member| member.word() == "type")?.receiver()?;
    let element = block.variable_writes().next()?.written_value()?;
    let content = element.receiver().filter(|content| is_same_key(content.word(), "content"))?;
    find_result(content)
}

/// The object and the key that `name` reads, as a member or as the argument of a lookup by a method or a helper.
fn get_access<'p>(name: Node<'p>) -> Option<(Node<'p>, &'p str)> {
    let find_looked_up =
        |call: Node<'p>| call.items().next().filter(|first| *first != name).or(call.callee()?.receiver());
    let object = if name.text().is_some() {
        name.parent().filter(|call| call.callee().is_some()).and_then(find_looked_up)
    } else {
        name.receiver()
    };
    Some((object.filter(|_| name.as_target().is_none())?, name.word()))
}

/// The value of the variable whose member `name` is read, if its `content` is read too.
fn find_result(name: Node<'_>) -> Option<Node<'_>> {
    let (result, _) = get_access(name)?;
    let members = result.variable_reads().filter_map(Node::parent);
    let mut names = members.flat_map(|member| member.as_callee().unwrap_or(member).items().chain([member]));
    names.find(|name| get_access(*name).is_some_and(|(_, key)| is_content_key(key)))?;
    result.variable_writes().next()?.written_value()
}
