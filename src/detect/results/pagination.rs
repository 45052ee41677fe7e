//! Whether a list request is repeated with its cursor.

use crate::analysis::{CallModel, Fact, Schema, TaintSearch, Verdict, is_same_key};
use crate::catalog::ResultModel;
use crate::detect::{Signal, SignalDetector};
use crate::index::Node;
use crate::syntax::ir::GuardKind;

/// A list's response is taken apart long before this many facts.
const MAX_FACT_COUNT: usize = 400;

const ITEMS: u8 = 1;
const CURSOR: u8 = 2;

#[derive(Clone, Copy)]
pub enum Pagination<'p> {
    /// With the place that reads the cursor, or the call that fetches every page.
    AllPages(Node<'p>),
    /// With the place that reads the items.
    FirstPage(Node<'p>),
}

/// The response to a list request, by the member that holds its items.
struct ListSchema<'a> {
    model: &'a ResultModel,
    items: &'a str,
}

impl Schema for ListSchema<'_> {
    fn get_member(&self, part: u8, name: &str) -> Option<u8> {
        let members = [("result", 0), (self.items, ITEMS), ("nextCursor", CURSOR)];
        members.into_iter().find(|(own, _)| part == 0 && is_same_key(own, name)).map(|(_, member)| member)
    }

    fn get_other_member(&self, _part: u8) -> Option<u8> {
        None
    }

    fn list_members(&self, _part: u8) -> Vec<(&'static str, u8)> {
        Vec::new()
    }

    fn is_text(&self, _part: u8) -> bool {
        false
    }

    fn is_failure_variant(&self, name: &str) -> bool {
        self.model.failure_variants.contains(name)
    }

    fn get_call_model(&self, _part: u8, _callee: Node) -> Option<CallModel> {
        None
    }
}

impl<'p> SignalDetector<'_, 'p> {
    /// How `request`, which lists `items`, treats its cursor. `None` if that is not proved.
    pub fn find_pagination(&self, request: &Signal<'p>, items: &str) -> Option<Pagination<'p>> {
        let model = &self.sdks.catalog.results;
        let response = self.find_response(request)?;
        if model.paging_calls.matches_call(response) {
            return Some(Pagination::AllPages(response));
        }
        let schema = ListSchema { model, items };
        let mut search = TaintSearch::with_schema(self.analysis, Fact::new(response, &[]), &schema);
        let (mut fact_count, mut item_read) = (0, None);
        let cursor = search.find_next(|fact| {
            fact_count += 1;
            item_read = item_read.or((fact.part == ITEMS).then_some(fact.node));
            match fact.part {
                CURSOR => Verdict::Sink,
                0 if fact_count < MAX_FACT_COUNT => Verdict::Propagate,
                _ => Verdict::Discard,
            }
        });
        if let Some((_, cursor)) = cursor {
            let is_repeated = cursor.node.iter_guards().any(|(_, guard)| guard.kind == GuardKind::Loop);
            return is_repeated.then_some(Pagination::AllPages(cursor.node));
        }
        // A cursor that is passed anywhere on the way comes from a loop that the search has missed.
        let functions = search.facts().filter_map(|fact| fact.node.enclosing_function());
        let mut nodes = functions.collect::<indexmap::IndexSet<_>>().into_iter().flat_map(Node::descendants);
        let is_cursor = |node: Node| {
            is_same_key(node.word(), "nextCursor")
                || (node.word().to_lowercase().contains("cursor")
                    && node.iter_guards().any(|(_, guard)| guard.kind == GuardKind::Loop))
        };
        let is_settled = fact_count < MAX_FACT_COUNT
            && request.sdk.is_none_or(|sdk| model.single_page_sdks.contains(&sdk.name))
            && !nodes.any(is_cursor);
        item_read.filter(|_| is_settled).map(Pagination::FirstPage)
    }
}
