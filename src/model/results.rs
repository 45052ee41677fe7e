//! What a library does with a tool's result when it calls the tool itself.

use std::collections::BTreeSet;

use super::surface::{SurfaceSet, to_toml};
use crate::catalog::{Catalog, SignalKind};
use crate::grade::{Grader, RESULT_ROW, Status};

pub struct ResultSummary {
    pub calls: BTreeSet<String>,
    /// A key such as `full.content`, and its sentence in TOML.
    pub rows: Vec<(String, String)>,
}

/// Grades the library as a framework, and keeps the rows that follow from a traced route.
pub fn summarise_results(catalog: &Catalog, grader: &Grader, surfaces: &SurfaceSet) -> ResultSummary {
    grader.detector.analysis.reset_budget();
    let describe_row = |id: &String| {
        let name = id.strip_prefix(RESULT_ROW)?.strip_prefix('.')?;
        let row = grader.find_result_row(id).filter(|row| !row.inferred)?;
        matches!(row.status, Status::Full | Status::Partial | Status::Unsupported)
            .then(|| (format!("{}.{name}", row.status), to_toml(row.reason)))
    };
    let mut rows: Vec<_> = catalog.capabilities.keys().filter_map(describe_row).collect();
    // An absence says something only of a result that is known to reach the model.
    if rows.iter().all(|(key, _)| key.starts_with("unsupported")) {
        rows.clear();
    }
    ResultSummary { calls: list_tool_factories(surfaces), rows }
}

/// The names that list tools and call them for a model, as opposed to returning a result to the application.
fn list_tool_factories(surfaces: &SurfaceSet) -> BTreeSet<String> {
    let list_senders = |kind: SignalKind| -> BTreeSet<_> {
        let senders = surfaces.0.iter().filter(|surface| surface.get_subject() == kind.subject && !surface.is_unproved);
        senders.map(|surface| &surface.target).collect()
    };
    let (listers, callers) = (list_senders(SignalKind::LIST_TOOLS), list_senders(SignalKind::CALL_TOOL));
    let names = listers.intersection(&callers).map(|target| target.name.rsplit('.').next().unwrap_or_default());
    names.filter(|name| !name.to_lowercase().contains("call")).map(str::to_owned).collect()
}
