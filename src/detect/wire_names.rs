//! Picks a client's wire names from the values of the argument that names it.

use indexmap::IndexSet;

use super::detector::SignalDetector;
use super::signal::Signal;
use crate::analysis::{Reachability, Trace, Value};
use crate::catalog::{ApiPattern, FileScope, Sdk, SignalKind};
use crate::index::Node;
use crate::paths::mentions_mcp;

/// More constants than this, beside input, are the keys of a program's records.
const MAX_NAME_COUNT: usize = 3;

impl<'p> SignalDetector<'_, 'p> {
    /// Adds the names in `traces` to `signal`. Each trace is for one form of the argument, so the first with a string counts.
    pub(super) fn collect_wire_names(
        &self,
        pattern: &'p ApiPattern,
        mut signal: Signal<'p>,
        traces: &[Trace<'p>],
    ) -> Signal<'p> {
        let (site, conditions) = (signal.site, self.conditions());
        let first_string = traces.iter().position(|trace| trace.values().any(|value| value.as_str().is_some()));
        let traces = &traces[..first_string.map_or(traces.len(), |index| index + 1)];
        let values = traces.iter().flat_map(Trace::values).collect::<Vec<_>>();
        signal.is_user_provided = values.contains(&&Value::UserProvided);
        signal.is_conditional = values.contains(&&Value::Null);

        let has_input = values.iter().any(|value| matches!(value, Value::RuntimeInput | Value::Unknown(_)));
        let name_count = values.iter().filter_map(|value| value.as_str()).collect::<IndexSet<_>>().len();
        let is_record_key = |key: Node<'p>| match key.variable() {
            Some(_) => name_count > MAX_NAME_COUNT,
            None => !(key.word().to_lowercase().contains("name") && self.is_in_scope(FileScope::Related, key.file)),
        };
        // Where a name is also input, a literal far from the client is one of the program's records, not its name.
        let is_distant_data = |literal: Node<'p>| {
            has_input
                && literal.assignment_target().is_some_and(is_record_key)
                && !mentions_mcp(literal.path())
                && literal.path() != site.path()
        };
        for trace in traces {
            for (index, value) in trace.origins() {
                if let Value::String(text, literal) = value
                    && !literal.is_some_and(is_distant_data)
                {
                    let (reachability, _) =
                        conditions.ignore_null_checks(site, || conditions.evaluate_route(trace, index));
                    signal.strings.push((text, *literal, reachability));
                }
            }
        }
        if let Some(name) = self.find_default_name(pattern, &signal).filter(|_| signal.is_conditional) {
            let absences = traces.iter().map(|trace| conditions.evaluate_values(trace, |value| *value == Value::Null));
            signal.strings.push((name, None, Reachability::any(absences)));
        }
        signal
    }

    /// The name that the SDK sends if `pattern`, a call that builds its client, is given none.
    fn find_default_name(&self, pattern: &ApiPattern, signal: &Signal<'p>) -> Option<&'p str> {
        let builds_client = |sdk: &&'p Sdk| {
            let mut builders = self.sdks.get_patterns(sdk).filter(|own| own.emits(SignalKind::CLIENT));
            builders.any(|own| own.call.iter().any(|name| pattern.call.contains_name(name)))
        };
        self.get_version(signal.sdk.filter(builds_client)?, signal.site.path()).get_default_name()
    }
}
