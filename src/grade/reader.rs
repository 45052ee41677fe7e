//! Reads each language of a snapshot, and picks the one that the rows describe.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::language_pass::LanguagePass;
use super::report::{AnalysisReport, Kind, Skipped};
use super::report_cache::{decode_report, encode_report, hash_inputs};
use super::unknown_wrapper::describe_unknown_wrapper;
use crate::analysis::GapKind;
use crate::catalog::Catalog;
use crate::index::{BlobCache, SourceFile, SourceIndex, is_shipped};
use crate::languages::Language;
use crate::paths::is_within;
use crate::source::{Snapshot, TreeChange};

/// What to read, beyond the snapshot.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Inferred from the manifests if `None`.
    pub kind: Option<Kind>,
    /// Files or directories that select among the repository's clients. Empty selects all.
    pub paths: Vec<String>,
    /// The binding that the rows describe. With `None`, that of the client which does most.
    pub language: Option<Language>,
    /// Parses every source file first, in one piece, and uses no cached report. No row may depend on this.
    pub exhaustive: bool,
}

impl Options {
    fn selects(&self, path: &str) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|selected| is_within(path, selected))
    }
}

/// Reads snapshots. It keeps the IR by blob id, so a second commit costs only what changed.
pub struct Reader<'a> {
    pub catalog: &'a Catalog,
    cache: BlobCache<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, cache: BlobCache::new(&catalog.extractor) }
    }

    pub fn read(&self, snapshot: &Snapshot, options: &Options) -> Result<AnalysisReport> {
        for path in &options.paths {
            let exists = snapshot.files().iter().any(|file| is_within(&file.path, path));
            ensure!(
                exists,
                "--path {path} matches nothing at this revision; give a file or directory from the repository's root"
            );
        }
        let inputs = snapshot.git_directory().and_then(|_| hash_inputs(self.catalog, snapshot, options));
        let inputs = inputs.filter(|_| !options.exhaustive);
        let cached = inputs.and_then(|inputs| decode_report(&self.cache.load_report(snapshot, inputs)?));
        let report = cached.unwrap_or_else(|| {
            let report = self.analyse_snapshot(snapshot, options);
            // A later run may be able to fetch the blob.
            if let Some(inputs) = inputs.filter(|_| !snapshot.has_missed_blob()) {
                self.cache.store_report(snapshot, inputs, || encode_report(&report));
            }
            report
        });
        Ok(AnalysisReport { commit: snapshot.commit.clone(), repo: snapshot.origin.clone(), ..report })
    }

    fn analyse_snapshot(&self, snapshot: &Snapshot, options: &Options) -> AnalysisReport {
        let index = SourceIndex::new(snapshot, &self.cache, &options.paths);
        if options.exhaustive {
            index.parse_all_files();
        }
        let foreign_clients =
            if options.language.is_none() { self.find_foreign_clients(&index, options) } else { Vec::new() };
        let files = index.files().iter().filter(|file| options.selects(&file.path));
        let mut file_counts = BTreeMap::new();
        files.filter_map(|file| file.language).for_each(|language| *file_counts.entry(language).or_insert(0) += 1);
        let read_language = |language| {
            let kind = options.kind.unwrap_or_else(|| infer_kind(&index, language, options));
            LanguagePass {
                index: &index,
                catalog: self.catalog,
                language,
                kind,
                paths: &options.paths,
                foreign_clients: &foreign_clients,
            }
            .run()
        };
        file_counts.retain(|language, _| options.language.is_none_or(|selected| selected == *language));
        let reports = file_counts.into_iter().map(|(language, file_count)| (read_language(language), file_count));
        let mut reports = rank_reports(index.with_prefetching(|| reports.collect()));
        let mut report = reports.next().unwrap_or_default();
        for other in reports {
            let describe = |file| {
                format!("The rows describe one language. {file} holds a client in another; select it with --language.")
            };
            report.notices.extend(other.clients.first().map(|client| describe(&client.path.file)));
            report.clients.extend(other.clients);
        }

        let get_failure = |file: &SourceFile| Some((file.path.clone(), file.get_failure()?.to_owned()));
        let failures = index.files().iter().filter_map(get_failure).chain(index.manifests.list_unreadable_files());
        report.skipped = failures.map(|(file, reason)| Skipped { file, reason }).collect();
        if !snapshot.submodules.is_empty() {
            report.notices.push(format!("Submodules are not read: {}.", snapshot.submodules.join(", ")));
        }
        let has_unmodelled_library =
            report.rows.iter().flat_map(|row| &row.gaps).any(|gap| gap.kind == GapKind::UnmodelledLibrary);
        if report.clients.is_empty() || has_unmodelled_library {
            report.notices.extend(describe_unknown_wrapper(&index, self.catalog, |path| options.selects(path)));
        }
        report.notices.extend(build_client_notices(&report, &foreign_clients, options));
        let row_evidence = report.rows.iter().flat_map(|row| row.evidence.iter().chain(&row.chain));
        let evidence = row_evidence.chain(report.sdk.iter().flat_map(|sdk| &sdk.evidence));
        let paths: BTreeSet<_> = evidence.map(|link| link.path.file.clone()).collect();
        AnalysisReport {
            kind: options.kind.unwrap_or(report.kind),
            kind_inferred: options.kind.is_none(),
            scope: options.paths.clone(),
            paths: paths.into_iter().collect(),
            read_set: index.get_read_set(&options.paths),
            ..report
        }
    }

    /// The selected files that hold a client in a language that is not analysed.
    fn find_foreign_clients<'p>(&self, index: &'p SourceIndex, options: &Options) -> Vec<&'p SourceFile> {
        let mentions_mcp = |file: &SourceFile| {
            ["tools/call", "mcp", "modelcontextprotocol", "ModelContextProtocol", "MCP"]
                .iter()
                .any(|word| index.contains_word(file, word))
        };
        let is_candidate =
            |file: &&SourceFile| file.language.is_none() && !file.is_template() && options.selects(&file.path);
        let marks = self.catalog.sdks.iter().flat_map(|sdk| &sdk.foreign_clients);
        let mut files: Vec<_> = marks.flat_map(|mark| index.find_candidate_files(mark)).filter(is_candidate).collect();
        files.sort_by_key(|file| &file.path);
        files.dedup_by_key(|file| &file.path);
        files.retain(|file| mentions_mcp(file));
        files
    }

    /// Whether `report` could differ after `change`, which `snapshot` holds.
    pub fn could_change(&self, report: &AnalysisReport, snapshot: &Snapshot, change: &TreeChange) -> bool {
        report.read_set.is_invalidated_by(&self.cache, snapshot, change)
    }
}

/// Orders the reports of several languages, each with its count of shipped files, the main one first.
fn rank_reports(mut reports: Vec<(AnalysisReport, usize)>) -> impl Iterator<Item = AnalysisReport> {
    /// A client in a language with this many times fewer files than another client's is a side tool.
    const MINOR_LANGUAGE_RATIO: usize = 10;
    let has_tools = |report: &AnalysisReport| report.row("tools").is_some_and(|row| row.status.is_supported());
    let max_count = reports.iter().filter(|(report, _)| has_tools(report)).map(|(_, count)| *count).max().unwrap_or(0);
    reports.sort_by_key(|(report, file_count)| {
        let supported_count = report.rows.iter().filter(|row| row.status.is_supported()).count();
        Reverse((file_count * MINOR_LANGUAGE_RATIO > max_count, supported_count, report.clients.len()))
    });
    reports.into_iter().map(|(report, _)| report)
}

/// A host, unless every shipped package is a library.
fn infer_kind(index: &SourceIndex, language: Language, options: &Options) -> Kind {
    let mut packages = index.manifests.list_packages(language.ecosystem());
    packages.retain(|package| {
        is_shipped(&package.manifest) || options.paths.iter().any(|path| is_within(&package.manifest, path))
    });
    if packages.is_empty() || packages.iter().any(|package| package.is_application) {
        Kind::Host
    } else {
        Kind::Framework
    }
}

/// What to say of the clients that were found, or not found.
fn build_client_notices(report: &AnalysisReport, foreign_clients: &[&SourceFile], options: &Options) -> Vec<String> {
    let mut notices = Vec::new();
    let packages: BTreeSet<_> =
        report.clients.iter().map(|client| if client.package.is_empty() { "." } else { &client.package }).collect();
    if packages.len() > 1 {
        let packages = Vec::from_iter(packages).join(", ");
        notices.push(format!("Clients were found in several packages: {packages}. Pick one with --path."));
    }
    notices.extend(match (foreign_clients.first(), options.language) {
        (Some(file), _) => Some(format!("{} holds an MCP client in a language that is not analysed.", file.path)),
        _ if !report.clients.is_empty() => None,
        _ if !report.skipped.is_empty() => Some("No MCP client was found in the files that could be read.".to_owned()),
        (_, Some(language)) => Some(format!("No MCP client was found in the {} files.", language.name())),
        _ => Some(
            "No MCP client was found. If it uses a library that the catalog lacks, derive its rules with \
             `mcp-evidence model` and pass them with --rules."
                .to_owned(),
        ),
    });
    notices
}
