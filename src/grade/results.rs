//! The `tools.result` rows: what a model receives of a tool's result.

use std::collections::BTreeSet;

use super::evidence::{build_evidence, get_label};
use super::grader::Grader;
use super::report::{Evidence, Role, Row, Status};
use super::row::{build_row_gap, select_evidence};
use crate::analysis::{Gap, GapKind};
use crate::catalog::{Sdk, SignalKind, Wrapper};
use crate::detect::{
    Arrival, AssumptionLevel, Field, ResultFlow, ResultSources, Scenario, Signal, Truncation, is_in_range,
};
use crate::index::Node;

pub const RESULT_ROW: &str = "tools.result";

/// The rows below [`RESULT_ROW`].
#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "camelCase")]
enum ResultRow {
    Content,
    StructuredContent,
    IsError,
    Media,
    #[strum(serialize = "_meta")]
    Meta,
    Audience,
}

impl ResultRow {
    fn get_id(self) -> String {
        format!("{RESULT_ROW}.{self}")
    }

    fn create(self, status: Status) -> Row {
        Row::new(&self.get_id(), "", status)
    }

    /// The status at one level, with a sentence that states the behaviour and the field whose route shows it.
    fn grade(self, flow: &ResultFlow, level: AssumptionLevel) -> (Status, &'static str, Field) {
        use Scenario::*;
        use Status::{Full, Partial, Unsupported};
        let has = |field, scenario| flow.get_arrival(field).contains(level, scenario);
        let (status, sentence) = match self {
            Self::Content => match [Text, TextAndStructured].map(|scenario| has(Field::Text, scenario)) {
                [true, true] => (Full, "Text blocks reach the model, with or without structuredContent."),
                [true, false] => (Partial, "Text blocks reach the model only when structuredContent is absent."),
                [false, _] => (Unsupported, "Text blocks do not reach the model."),
            },
            Self::StructuredContent => {
                match [TextAndStructured, Structured, ImageAndStructured].map(|own| has(Field::Structured, own)) {
                    [true, true, true] => (Full, "structuredContent reaches the model whenever it is present."),
                    [true, true, false] => {
                        (Partial, "structuredContent reaches the model unless content has an image block.")
                    }
                    [true, false, _] => {
                        (Partial, "structuredContent reaches the model only when content is not empty.")
                    }
                    [false, true, true] => {
                        (Partial, "structuredContent reaches the model only when content has no text.")
                    }
                    [false, true, false] => {
                        (Partial, "structuredContent reaches the model only when content is empty.")
                    }
                    [false, false, true] => {
                        (Partial, "structuredContent reaches the model only when content has blocks and none is text.")
                    }
                    [false, false, false] => {
                        (Unsupported, "structuredContent of a successful call does not reach the model.")
                    }
                }
            }
            Self::IsError => {
                match (has(Field::Failure, Error), has(Field::Text, Error), has(Field::Text, ErrorAndStructured)) {
                    (true, true, true) if flow.get_arrival(Field::Failure).is_thrown => {
                        (Full, "An isError result is raised as an error that carries the result's text.")
                    }
                    (true, true, true) if flow.get_arrival(Field::Failure).is_returned => {
                        (Full, "The tool returns an isError result as a failure, with its text.")
                    }
                    (true, true, true) => (Full, "An isError result is passed on as a failure, with its text."),
                    (true, true, false) => (
                        Partial,
                        "The failure is passed on, but its text is dropped when structuredContent is present.",
                    ),
                    (true, false, _) => (Partial, "The failure is passed on without the result's text."),
                    (false, true, _) => {
                        let sentence =
                            "The text of an isError result reaches the model, and nothing marks it as a failure.";
                        return (Partial, sentence, Field::Text);
                    }
                    (false, false, _) => (Unsupported, "Neither the failure of a call nor its text reaches the model."),
                }
            }
            Self::Media => match [Image, Audio, ImageAndStructured].map(|scenario| has(Field::Media, scenario)) {
                [true, true, true] => (Full, "The data of image and audio blocks is passed on toward the model."),
                [true, true, false] => {
                    (Partial, "Image and audio data is passed on only when structuredContent is absent.")
                }
                [true, false, _] => (Partial, "Image blocks are converted for the model, and audio blocks are not."),
                [false, true, _] => (Partial, "Audio blocks are converted for the model, and image blocks are not."),
                _ if has(Field::EncodedMedia, Image) || has(Field::EncodedMedia, Audio) => {
                    let sentence = match flow.get_arrival(Field::EncodedMedia).is_returned {
                        true => "The tool returns media blocks as they came or as encoded text.",
                        false => "Media blocks are passed on as they came or as encoded text, not as media parts.",
                    };
                    return (Partial, sentence, Field::EncodedMedia);
                }
                _ => (Unsupported, "The data of image and audio blocks does not reach the model."),
            },
            Self::Meta => match [Text, TextAndStructured, Structured, Image].map(|own| has(Field::Meta, own)) {
                [true, true, true, _] if flow.get_arrival(Field::Meta).is_filtered => {
                    (Partial, "Some keys of the result's _meta reach the model.")
                }
                [true, true, true, _] => (Full, "The result's _meta reaches the model."),
                [false, false, true, false] => {
                    (Partial, "The result's _meta reaches the model only when content is empty.")
                }
                [true, false, false, _] => {
                    (Partial, "The result's _meta reaches the model only when structuredContent is absent.")
                }
                [false, false, false, false] => (Unsupported, "The result's _meta does not reach the model."),
                _ => (Partial, "The result's _meta reaches the model for some results only."),
            },
            Self::Audience if flow.audience_read.is_some_and(|(first, _)| first <= level) => {
                (Full, "Blocks are selected by annotations.audience on their way to the model.")
            }
            Self::Audience => (Unsupported, "Nothing on the way to the model reads annotations.audience."),
        };
        let field = match self {
            Self::Content | Self::Audience => Field::Text,
            Self::StructuredContent => Field::Structured,
            Self::IsError => Field::Failure,
            Self::Media => Field::Media,
            Self::Meta => Field::Meta,
        };
        (status, sentence, field)
    }

    fn build_from_flow(self, flow: &ResultFlow) -> Row {
        let [lower, mut upper, configured] = AssumptionLevel::ALL.map(|level| self.grade(flow, level));
        let (status, sentence, field) = lower;
        let truncation = flow.truncation.filter(|_| self == Self::Content && status.is_supported());
        let arrival = flow.get_arrival(if status == Status::Unsupported { configured.2 } else { field });
        let mut row = Row {
            reason: sentence.to_owned(),
            inferred: flow.is_inferred || flow.ends_at_converter,
            ..self.create(status)
        };
        let needs_setting = upper.0 == Status::Unsupported && configured.0.is_supported();
        if needs_setting && !arrival.is_traced {
            upper.0 = Status::OptIn;
        } else if needs_setting {
            row.status = Status::OptIn;
            let setting = arrival.setting.map(get_label).filter(|name| !name.is_empty());
            let setting = setting.map_or("a setting".to_owned(), |name| format!("`{name}`"));
            row.reason = format!("Off by default. With {setting} changed: {}", configured.1);
        } else if arrival.is_in_envelope && status.is_supported() && self != Self::Audience {
            row.reason += " It is sent inside the whole result.";
        }
        row.chain = self.build_chain(arrival, row.status);
        if let Some(end) = row.chain.last_mut().filter(|_| flow.ends_at_converter && row.status.is_supported()) {
            end.note = format!("returns {self} from the result's conversion, which is traced no further");
        }
        if let Some((_, read)) = flow.audience_read.filter(|_| self == Self::Audience) {
            row.chain.push(build_evidence(read, Role::Guard, "reads a block's audience"));
        }
        row.evidence = select_evidence(&row.chain.iter().rev().cloned().collect::<Vec<_>>());
        if let Some(Truncation { call, limit }) = truncation {
            row.reason += &format!(" Long text is truncated, with a limit of {limit}.");
            row.chain.push(build_evidence(call, Role::Wiring, "truncates the text"));
        }
        let undecided = arrival.tests.last().map(|(test, _)| *test).or(arrival.route.last().copied());
        if let Some(gap) = flow
            .gap
            .or(flow.get_arrival(upper.2).gap)
            .or(undecided.map(|node| Gap { kind: GapKind::UnknownGuard, node }))
            && status != upper.0
        {
            let question = match gap.kind {
                GapKind::UnknownGuard => format!("Does {self} pass this condition on its way to the model?"),
                _ if flow.gap.is_none() => {
                    format!("The search follows {self} this far. Does it reach the model from here?")
                }
                _ => "The result is followed this far, and to no model request. Where does it go next?".to_owned(),
            };
            row.abstain([status, upper.0], build_row_gap(gap), question);
        }
        row
    }

    /// The route from the response: where the field leaves each function, the tests that it passes, and where it ends.
    fn build_chain(self, arrival: &Arrival, status: Status) -> Vec<Evidence> {
        let Some((last, earlier)) = arrival.route.split_last() else { return Vec::new() };
        let end = match status {
            Status::Unsupported if self == Self::Audience => {
                "passes text blocks on, whatever their audience".to_owned()
            }
            Status::Unsupported => format!("is the last place on the traced route that has {self}"),
            _ if arrival.is_thrown => "raises the failure".to_owned(),
            _ => format!("hands {self} to the model"),
        };
        let carried = if self == Self::Audience { Self::Content } else { self };
        let mut chain =
            Vec::from_iter(earlier.first().map(|source| build_evidence(*source, Role::Surface, "has the result")));
        for (node, next) in arrival.route.iter().zip(arrival.route.iter().skip(1).map(Some).chain([None])) {
            let tests = arrival.tests.iter().filter(|(test, _)| test.enclosing_function() == node.enclosing_function());
            if next.is_none_or(|next| next.enclosing_function() != node.enclosing_function()) {
                chain.extend(
                    tests.map(|(test, _)| build_evidence(*test, Role::Guard, format!("tests `{}`", get_label(*test)))),
                );
                chain.push(build_evidence(*node, Role::Wiring, format!("carries {carried}")));
            }
        }
        let end = build_evidence(*last, Role::Handler, end);
        let mut lines = BTreeSet::from([(end.path.file.clone(), end.path.line)]);
        chain.retain(|link| lines.insert((link.path.file.clone(), link.path.line)));
        chain.push(end);
        chain
    }

    fn build_from_wrapper(self, wrapper: Option<&Wrapper>, request: &Signal) -> Row {
        let mut statuses = wrapper.into_iter().flat_map(|wrapper| {
            [
                (Status::Full, &wrapper.full),
                (Status::Partial, &wrapper.partial),
                (Status::OptIn, &wrapper.opt_in),
                (Status::Unsupported, &wrapper.unsupported),
            ]
        });
        let found = statuses.find_map(|(status, rows)| Some((status, rows.get(&self.to_string())?)));
        let mut row = self.create(found.map_or(Status::Untested, |(status, _)| status));
        let library = request.sdk.map_or("", |sdk| &sdk.name);
        row.chain = vec![build_evidence(request.site, Role::Surface, format!("leaves the result to {library}"))];
        row.evidence = row.chain.clone();
        match found {
            Some((_, sentence)) => row.reason = format!("{library} converts the result. {sentence}"),
            None => row.abstain(
                [Status::Unsupported, Status::Full],
                build_row_gap(Gap { kind: GapKind::UnmodelledLibrary, node: request.site }),
                format!("What does {library} do with {self}?"),
            ),
        }
        row
    }
}

impl<'p> Grader<'_, 'p> {
    pub fn find_result_row(&self, id: &str) -> Option<Row> {
        self.result_rows.get_or_init(|| self.build_result_rows()).iter().find(|row| row.row == id).cloned()
    }

    fn build_result_rows(&self) -> Vec<Row> {
        let requests = self.find_unrefuted_signals(SignalKind::CALL_TOOL);
        let is_wrapped = |request: &Signal<'p>| self.find_wrapper(request).is_some() || !self.returns_result(request);
        let (wrapped, mut own): (Vec<_>, Vec<_>) = requests.iter().cloned().partition(is_wrapped);
        // Where the main client leaves results to a known library, another client's code does not stand for it.
        let is_delegated =
            wrapped.first().is_some_and(|first| self.is_of_main_client(first) && self.find_wrapper(first).is_some());
        own.retain(|request| !is_delegated || self.is_of_main_client(request));
        let absence = (wrapped.is_empty() && own.is_empty())
            .then(|| self.build_absent_row(RESULT_ROW, "tools", "No live code sends tools/call."));
        let site = wrapped.iter().chain(&own).next().unwrap_or(self.get_main_build()).site;
        let wrapper = wrapped.first().map(|request| (self.find_wrapper(request), request));
        let method = wrapper.and_then(|(wrapper, _)| wrapper?.result_method.as_deref());
        let tool_calls = method.map(|method| self.detector.find_tool_calls(method)).unwrap_or_default();
        let sources = ResultSources {
            requests: &own,
            tool_calls: &tool_calls,
            is_wrapped: is_delegated || (own.is_empty() && wrapper.is_some()),
            site,
        };
        let flow = absence
            .as_ref()
            .is_none_or(|row| row.status == Status::Untested)
            .then(|| self.detector.follow_results(&sources, |node| self.clients.is_selected(node)));
        let other_library = wrapped.first().filter(|_| !own.is_empty()).and_then(|request| request.sdk);
        let build = |row: &ResultRow| match (&flow, wrapper, &absence) {
            (Some(ResultFlow { gap: Some(_), .. }) | None, _, Some(absence)) => {
                Row { row: row.get_id(), ..absence.clone() }
            }
            (Some(flow), ..) if flow.gap.is_none() || wrapper.is_none() => {
                let mut row = match (row, self.check_absence(*row, flow, row.build_from_flow(flow))) {
                    (ResultRow::IsError, own) if own.status != Status::Full => self.check_raising_sdk(&requests, own),
                    (_, own) => own,
                };
                if let Some(library) = other_library.filter(|_| row.status == Status::Unsupported) {
                    row.reason += &format!(" The route through {} is not covered.", library.name);
                }
                row
            }
            (_, Some((wrapper, request)), _) => row.build_from_wrapper(wrapper, request),
            _ => row.create(Status::Untested),
        };
        let mut rows: Vec<_> = <ResultRow as strum::VariantArray>::VARIANTS.iter().map(build).collect();
        rows.push(build_parent_row(&rows[0], &rows[1]));
        rows.push(self.build_resource_read_row());
        rows
    }

    /// The row `id`, as it is when no request of the core row `request_row` was found.
    pub(super) fn build_absent_row(&self, id: &str, request_row: &str, reason: &str) -> Row {
        let requests = self.build_row(request_row, &self.detector.sdks.catalog.capabilities[request_row], "");
        if let Some((gap, question)) = requests.gaps.into_iter().next().zip(requests.question) {
            let mut row = Row::new(id, "", Status::Untested);
            row.abstain([Status::Unsupported, Status::Full], gap, question);
            return row;
        }
        let evidence = vec![build_evidence(self.get_main_build().site, Role::Surface, "builds the client")];
        Row { reason: reason.to_owned(), evidence, ..Row::new(id, "", Status::Unsupported) }
    }

    /// A field that live code reads may take a route that the search did not find.
    fn check_absence(&self, kind: ResultRow, flow: &ResultFlow<'p>, mut row: Row) -> Row {
        let is_selected = |read: &Node<'p>| self.clients.is_selected(*read);
        let is_absent = |field| !flow.get_arrival(field).contains(AssumptionLevel::Proved, Scenario::Error);
        let find_read = |field| self.detector.find_field_reads(field, flow).find(is_selected);
        let read = match (kind, row.status) {
            (ResultRow::IsError, Status::Partial | Status::Unsupported) if is_absent(Field::Failure) => {
                find_read(Field::Failure)
            }
            (ResultRow::StructuredContent, Status::Unsupported) => find_read(Field::Structured),
            (ResultRow::Media, Status::Unsupported) => find_read(Field::Media),
            (ResultRow::Audience, Status::Unsupported) => {
                self.detector.find_audience_reads().into_iter().find(is_selected)
            }
            _ => None,
        };
        if let Some(node) = read {
            let gap = build_row_gap(Gap { kind: GapKind::UnresolvedCall, node });
            let question = format!("Is this read of {kind} on a tool result's way to the model?");
            row.abstain([row.status, Status::Full], gap, question);
        }
        if row.status == Status::Unsupported && row.evidence.is_empty() {
            row.evidence.extend(flow.gap.map(|gap| build_evidence(gap.node, Role::Wiring, "has the result")));
        }
        row
    }

    /// Regrades the isError `row` of a client whose SDK may raise a failed result before the client's converter sees it.
    fn check_raising_sdk(&self, requests: &[Signal<'p>], mut row: Row) -> Row {
        let (build, model) = (self.get_main_build(), &self.detector.sdks.catalog.results);
        let Some(sdk) = build.sdk.filter(|sdk| model.raising_sdks.contains(&sdk.name)) else { return row };
        let has_option = |item: Node| {
            item.is_spread() || item.entry().is_some_and(|(key, _)| model.raising_options.contains(key.word()))
        };
        let raises = |request: &Signal| {
            let receiver = request.site.callee().and_then(Node::receiver);
            model.raising_calls.matches_call(request.site)
                && receiver.is_some_and(|client| !client.word().contains("session"))
                && !request.site.items().any(has_option)
        };
        let mut calls = requests.iter().filter(|request| request.site.callee().is_some());
        if let Some(request) = calls.next().filter(|first| raises(first) && calls.all(raises)) {
            let chain = vec![build_evidence(request.site, Role::Surface, "raises the failure")];
            let reason = format!("{} raises an isError result as an error that carries the result's text.", sdk.name);
            return Row { reason, evidence: chain.clone(), chain, ..ResultRow::IsError.create(Status::Full) };
        }
        if row.status != Status::Untested {
            let gap = build_row_gap(Gap { kind: GapKind::UnresolvedCall, node: build.site });
            let question =
                format!("{} raises an isError result by default. Does that error reach the model?", sdk.name);
            row.abstain([row.status, Status::Full], gap, question);
        }
        row
    }

    /// Whether the value of `request` is the result as the server sent it.
    fn returns_result(&self, request: &Signal<'p>) -> bool {
        let is_call = request.site.callee().is_some_and(|callee| callee.word().to_lowercase().contains("call"));
        let result_sdks = &self.detector.sdks.catalog.results.result_sdks;
        self.get_sending_sdk(request).is_none_or(|sdk| {
            sdk.wraps.is_none() && sdk.official || is_call && (sdk.wraps.is_none() || result_sdks.contains(&sdk.name))
        })
    }

    /// The SDK that sends `request`. SDKs share roles and message types, so it may be credited to one that builds no client.
    fn get_sending_sdk(&self, request: &Signal<'p>) -> Option<&'p Sdk> {
        let (credited, builds) = (request.sdk?, &self.clients.groups[self.clients.find_group(request.site)].builds);
        let mut sdks = builds.iter().filter_map(|build| build.sdk);
        let is_shared = request.pattern.is_none_or(|pattern| pattern.on.contains_name("client"))
            && sdks.clone().all(|sdk| sdk.name != credited.name);
        sdks.find(|sdk| is_shared && sdk.official).or(Some(credited))
    }

    /// The library that converts the result of `request` by itself.
    fn find_wrapper(&self, request: &Signal<'p>) -> Option<&'p Wrapper> {
        let (sdk, name) = (self.get_sending_sdk(request)?, request.site.callee().unwrap_or(request.site).word());
        self.detector.sdks.catalog.results.wrappers.values().find(|wrapper| {
            wrapper.sdks.contains(&sdk.name)
                && wrapper.language.is_none_or(|language| sdk.language == Some(language))
                && (wrapper.calls.is_empty() || wrapper.calls.iter().any(|call| call == name))
                && is_in_range(
                    &self.detector.get_version(sdk, request.site.path()).version,
                    wrapper.versions.as_deref(),
                )
        })
    }
}

/// [`RESULT_ROW`] is `full` if a result reaches the model by either field.
fn build_parent_row(content: &Row, structured: &Row) -> Row {
    let reason = match (content.status, structured.status) {
        (Status::Full, Status::Full) => "Both content and structuredContent reach the model.",
        (Status::Full, Status::Partial) => "content reaches the model, and structuredContent does for some results.",
        (Status::Full, Status::Unsupported) => "content reaches the model, and structuredContent does not.",
        (Status::Partial, Status::Full | Status::Partial) => "structuredContent replaces the text blocks.",
        (Status::Untested | Status::OptIn, Status::Full) => {
            return Row { row: RESULT_ROW.to_owned(), ..structured.clone() };
        }
        _ => &content.reason,
    };
    let status = if content.status.is_supported() { Status::Full } else { content.status };
    Row { row: RESULT_ROW.to_owned(), status, reason: reason.to_owned(), ..content.clone() }
}
