//! Finds reads of a result's fields by their names. One that is live keeps a row from being `unsupported`.

use rustc_hash::FxHashSet;

use super::words::has_any_word;
use super::{Field, ResultFlow};
use crate::analysis::is_same_key;
use crate::detect::SignalDetector;
use crate::index::{Node, SourceFile};
use crate::paths::mentions_mcp;
use crate::syntax::ir::Expr;

impl<'p> SignalDetector<'_, 'p> {
    /// The live reads of `field` in the files about MCP that may take it to a model by a route which `flow` lacks.
    pub fn find_field_reads(&self, field: Field, flow: &ResultFlow<'p>) -> impl Iterator<Item = Node<'p>> {
        let model = &self.sdks.catalog.results;
        let names: &[String] = match field {
            Field::Structured => &model.structured_names,
            Field::Failure => &model.flag_names,
            Field::Media => &model.mime_type_names,
            _ => &[],
        };
        // A resource has a MIME type too, and so has the placeholder of a block.
        let converts_image = |read: &Node<'p>| {
            let nodes = || read.enclosing_function().into_iter().flat_map(Node::descendants);
            let is_measured = |data: Node| {
                data.parent().is_some_and(|member| self.analysis.builtins.length_members.contains(member.word()))
            };
            let is_bound = |data: Node| {
                data.as_target().is_some()
                    || data
                        .assignment_target()
                        .is_some_and(|name| name.variable().is_some() && name.word() == data.word())
            };
            !flow.visited_nodes.contains(&read.text().and(read.parent()).unwrap_or(*read))
                && nodes().any(|node| node.word().to_lowercase().contains("image"))
                && nodes().any(|node| is_same_key(node.word(), "data") && !is_measured(node) && !is_bound(node))
        };
        // A route that is traced from the request to the model has seen every file that can add a field to it.
        let is_traced = !flow.is_inferred && !flow.ends_at_converter;
        let paths: FxHashSet<_> = flow.visited_nodes.iter().map(|node| node.path()).collect();
        let is_candidate = move |file: &SourceFile| {
            mentions_mcp(&file.path) && !self.serves_tools(file) && (!is_traced || paths.contains(&*file.path))
        };
        // A key is visited with its lookup, and an alternative with the read before it.
        let is_visited =
            |read: Node<'p>| read.parent().into_iter().chain([read]).any(|node| flow.visited_nodes.contains(&node));
        let converter = flow.get_arrival(Field::Text).route.last().and_then(|end| end.enclosing_function());
        let is_beside_converter =
            move |read: Node<'p>| flow.ends_at_converter && read.enclosing_function() != converter;
        let mentions = names.iter().flat_map(move |name| self.find_word(name, &is_candidate));
        mentions
            .filter(|mention| mention.enclosing_function().is_some() && mention.assigned_value().is_none())
            .filter(move |read| field != Field::Failure || !is_visited(*read) || is_beside_converter(*read))
            .filter(move |read| field != Field::Media || converts_image(read))
            .filter(|read| !self.analysis.get_unguarded_reachability(*read).is_never())
    }

    /// Whether the program tests a block for audio in a file that also has its MIME type and its data.
    pub(super) fn tests_for_audio(&self) -> bool {
        let has_blocks = |file: &SourceFile| {
            let has_word = |word: &str| self.index.contains_word(file, word);
            self.contains_any_word(file, &self.sdks.catalog.results.mime_type_names)
                && (has_word("data") || has_word("Data"))
        };
        let is_test = |node: Node| matches!(node.expr(), Expr::Equals(..) | Expr::In(..) | Expr::InstanceOf(..));
        let mut names =
            ["audio", "Audio", "AudioContent"].into_iter().flat_map(|word| self.find_word(word, has_blocks));
        names.any(|name| name.ancestors().take(3).any(is_test))
    }

    /// The reads of an annotation's audience in the files that name MCP and the assistant's role.
    pub fn find_audience_reads(&self) -> Vec<Node<'p>> {
        let model = &self.sdks.catalog.results;
        let find_reads = |word| {
            self.find_word(word, |file| {
                self.index.may_access(file, word)
                    && self.contains_any_word(file, &model.sdk_words)
                    && self.contains_any_word(file, &model.assistant_roles)
            })
        };
        let is_annotation = |read: &Node<'p>| {
            let mut owners = std::iter::successors(read.receiver(), |owner| owner.receiver().or(owner.callee()));
            // A call with an argument sets it, and a tool's own audience is no annotation.
            let is_tool = |owner: Node| has_any_word(owner.word(), &model.tool_words);
            read.as_target().is_none()
                && read.receiver().is_some_and(|owner| !is_tool(owner))
                && read.as_callee().is_none_or(|call| call.items().next().is_none())
                && (read.as_callee().is_some()
                    || owners.any(|owner| owner.word().to_lowercase().contains("annotation")))
        };
        ["audience", "Audience"].into_iter().flat_map(find_reads).filter(is_annotation).collect()
    }
}
