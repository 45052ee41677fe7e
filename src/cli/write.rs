//! `mcp-evidence read --write`, and the proposal that `--format registry` prints.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::target::ReadTarget;
use super::values::build_enum_parser;
use super::{GlobalOptions, names};
use crate::audit::diff::read_or_empty;
use crate::audit::repin_blocker::{RepinBlocker, find_repin_blocker};
use crate::grade::{AnalysisReport, GRANT_TYPES, parse_grant_type, split_revision};
use crate::paths::is_within;
use crate::registry::{
    CiteStyle, ENTRY_ORDER, Entry, Merge, MergeDecisions, MergeResult, NO_REGISTRY, Proposal, RESEARCH, Registry,
    RegistryEdit, Repo, canonicalize_row_id, collect_strings, insert_ordered, is_web_url,
};
use crate::report::draft::draft_notes;
use crate::report::write_summary::WriteSummary;
use crate::source::Snapshot;

#[derive(clap::Args)]
#[group(id = "writing")]
pub struct Args {
    /// Cite lines (file:10-20) or symbols (file:Class.method) [default: lines, or with --write the style that the registry uses]
    #[arg(long, value_name = "STYLE", value_parser = build_enum_parser::<CiteStyle>())]
    cite: Option<CiteStyle>,
    /// The home page of a new entry [default: the manifest's homepage, else the repository]
    #[arg(long, value_name = "URL", value_parser = parse_web_url)]
    url: Option<String>,
    /// Add the entry to the registry, or update it without losing anyone's work
    #[arg(long)]
    pub write: bool,
    /// Where the tool and the record disagree, accept the tool's row or fact. Repeatable
    #[arg(long, value_name = "ROW", requires = "write")]
    take: Vec<String>,
    /// Keep the record of this row or fact, until what the tool derives for it changes. Repeatable
    #[arg(long, value_name = "ROW", requires = "write", requires = "because")]
    keep: Vec<String>,
    /// The reason for --keep: one for all of them, or one for each
    #[arg(long, value_name = "TEXT", requires = "keep")]
    because: Vec<String>,
    /// Also draft a research note for each finding that no note covers
    #[arg(long, requires = "write")]
    notes: bool,
}

fn parse_web_url(text: &str) -> Result<String, &'static str> {
    if is_web_url(text) { Ok(text.into()) } else { Err("expected an http or https URL") }
}

impl Args {
    pub fn build_proposal<'a>(
        &self,
        target: &'a ReadTarget,
        read: &'a AnalysisReport,
        snapshot: &'a Snapshot,
    ) -> Proposal<'a> {
        let mut proposal = Proposal::new(&target.id, read, snapshot);
        proposal.release = target.source.release();
        let is_tag = |name: &str| {
            let tags = target.source.get_repository().and_then(|repository| repository.list_tags());
            tags.is_ok_and(|tags| tags.iter().any(|tag| tag.name == name))
        };
        proposal.branch =
            target.get_ref_name().filter(|name| !is_tag(name)).map(|it| it.trim_start_matches("origin/").into());
        if target.rev.is_none() {
            proposal.branch =
                target.source.get_repository().and_then(|repository| repository.find_head_branch()).unwrap_or_default();
        }
        proposal.url = self.url.clone();
        if let Some(repo) = target.find_entry().and_then(Entry::repo) {
            let is_another = read.repo.as_deref().and_then(Repo::parse_lenient).is_some_and(|remote| remote != *repo);
            proposal.repo = if is_another { proposal.repo } else { Some(repo.clone()) };
        }
        let registry = target.registry.as_ref().filter(|_| self.write);
        proposal.style =
            self.cite.or(registry.map(|it| CiteStyle::detect(it, target.find_entry()))).unwrap_or_default();
        proposal
    }

    fn parse_decisions(&self, read: &AnalysisReport) -> Result<MergeDecisions> {
        let (kept, reasons) = (self.keep.len(), self.because.len());
        ensure!(
            reasons <= 1 || reasons == kept,
            "there are {kept} --keep and {reasons} --because; give one, or one each"
        );
        let ids: Vec<&str> =
            read.rows.iter().map(|row| row.row.as_str()).filter(|id| split_revision(id).0.is_none()).collect();
        let id = |name: &String| match names::resolve_row_name(&canonicalize_row_id(name), &ids) {
            Ok(id) if parse_grant_type(&id).is_some() => GRANT_TYPES.into(),
            resolved => resolved.unwrap_or_else(|_| name.clone()),
        };
        let keep = self.keep.iter().map(id).zip(self.because.iter().cloned().cycle()).collect();
        let decisions = MergeDecisions { take: self.take.iter().map(id).collect(), keep };
        decisions.validate_row_ids(read).map(|()| decisions)
    }

    /// Merges the proposal into the registry, and says what changed.
    pub fn run(&self, target: &ReadTarget, proposal: &Proposal, global: &GlobalOptions) -> Result<WriteSummary> {
        let registry = target.registry.as_ref().context(NO_REGISTRY)?;
        let written = self.merge_into_registry(target, registry, proposal).context("nothing was written")?;
        registry.problems.iter().for_each(|problem| global.print_warning(problem));
        Ok(written)
    }

    fn merge_into_registry(
        &self,
        target: &ReadTarget,
        registry: &Registry,
        proposal: &Proposal,
    ) -> Result<WriteSummary> {
        let (id, read) = (proposal.id, proposal.read);
        ensure!(!read.rows.is_empty(), "there are no rows to propose. {}", read.notices.join(" "));
        ensure!(
            read.commit.is_some() || proposal.release.is_some(),
            "a plain directory has no commit to cite; read a repository or a published package"
        );
        let decisions = self.parse_decisions(read)?;
        let (mut merged, hold) = match target.find_entry() {
            Some(entry) => update_entry(entry, target, proposal, &decisions)?,
            None => {
                ensure_no_entry(registry, target, proposal)?;
                (create_entry(proposal, &decisions)?, None)
            }
        };
        let mut edit = RegistryEdit::new(registry)?;
        let mut notes = Vec::new();
        if self.notes {
            let url = proposal.repo.as_ref().map(|repo| repo.home.as_str()).or(merged.entry["url"].as_str());
            let title = merged.entry["title"].as_str().unwrap_or(id);
            for draft in draft_notes(proposal, title, url.unwrap_or_default(), &registry.notes) {
                let file = format!("{RESEARCH}/{}.md", draft.id);
                if registry.root.join(&file).symlink_metadata().is_err() {
                    edit.create_note(&file, &draft.text);
                    notes.push(draft.id);
                }
            }
        }
        if let Some(entry) = merged.entry.as_object_mut().filter(|_| !notes.is_empty()) {
            let mut research = collect_strings(entry.get("research").unwrap_or(&Value::Null));
            notes.retain(|note| !research.contains(note));
            research.extend(notes);
            insert_ordered(entry, "research", research.into(), &ENTRY_ORDER);
        }
        edit.clients[id] = merged.entry.take();
        let files = edit.write()?.into_iter().map(|change| change.file).collect();
        Ok(WriteSummary { client: id.into(), is_new: target.find_entry().is_none(), merged, hold, files })
    }
}

/// Refuses an id that is taken, and a second entry for a repository that only a manifest names unless `--id` asks for one.
fn ensure_no_entry(registry: &Registry, target: &ReadTarget, proposal: &Proposal) -> Result<()> {
    let id = &target.id;
    ensure!(
        registry.find_entry(id).is_none(),
        "this clone has no remote, and lacks the commit that the entry {id} is pinned to; name the client with --id"
    );
    let repo = proposal.repo.as_ref().filter(|_| target.is_id_inferred && proposal.release.is_none());
    match registry.entries.iter().find(|entry| repo.is_some() && entry.repo() == repo) {
        Some(Entry { id, .. }) => {
            bail!("the entry {id} is of this repository; pass --id {id} to update it, or another --id to add a client")
        }
        None => Ok(()),
    }
}

fn create_entry(proposal: &Proposal, decisions: &MergeDecisions) -> Result<MergeResult> {
    let id = proposal.id;
    let is_an_id = id.starts_with(|it: char| it.is_ascii_alphanumeric())
        && id.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    ensure!(is_an_id, "`{id}` cannot be a client's id; give --id a name of letters, digits and hyphens");
    ensure!(decisions.keep.is_empty(), "{id} has no entry yet, so there is no record to --keep");
    let entry = proposal.build_entry();
    if proposal.release.is_none() {
        require_repository(proposal)?;
    }
    ensure!(
        entry["url"].is_string(),
        "an entry needs a `url`, and the package names no homepage or repository; give one with --url"
    );
    ensure!(
        !proposal.read.protocol_versions.is_empty(),
        "an entry needs `protocolVersions`, and the source names no revision; \
         print the entry with --format registry, and add them by hand"
    );
    Ok(MergeResult::from_new_entry(entry))
}

fn require_repository<'a>(proposal: &'a Proposal) -> Result<&'a Repo> {
    proposal.repo.as_ref().context(
        "an entry needs a `url` and a `metadata.source.repo`, and neither the clone's remote nor a manifest names an \
         https or ssh repository; add one with `git remote add origin URL`",
    )
}

/// Refuses an entry that only shares its repository with what was read.
fn ensure_same_client(entry: &Entry, target: &ReadTarget) -> Result<()> {
    let (id, recorded, given) = (&entry.id, &entry.replay.scope, &target.options.paths);
    let overlaps = recorded.iter().any(|a| given.iter().any(|b| is_within(a, b) || is_within(b, a)));
    ensure!(
        !target.is_id_inferred || recorded.is_empty() || given.is_empty() || overlaps,
        "the entry {id} is of the client in {}; give this one its own --id, or pass --id {id} to move the entry",
        recorded.join(", ")
    );
    Ok(())
}

fn update_entry(
    entry: &Entry,
    target: &ReadTarget,
    proposal: &Proposal,
    decisions: &MergeDecisions,
) -> Result<(MergeResult, Option<RepinBlocker>)> {
    let own_problem =
        target.registry.iter().flat_map(|it| &it.problems).find(|it| it.cause.starts_with(&format!("{}: ", entry.id)));
    if let Some(problem) = own_problem {
        bail!("{problem}");
    }
    ensure_same_client(entry, target)?;
    ensure!(
        proposal.url.as_ref().is_none_or(|url| entry.value["url"] == *url),
        "--url is for a new entry; edit the `url` of {} by hand",
        entry.id
    );
    let merge = Merge::new(entry, proposal, decisions)?;
    if let Some(release) = proposal.release {
        // A package is not a commit, so it can move no pin.
        let recorded = entry.find_release().filter(|recorded| *recorded != release && merge.has_conflicts());
        return Ok(match recorded {
            _ if entry.pin.is_some() => (merge.keep_pin(proposal.read), None),
            Some(recorded) => {
                (merge.keep_pin(&AnalysisReport::default()), Some(RepinBlocker::from_conflicts(recorded.to_string())))
            }
            None => (merge.advance_pin(), None),
        });
    }
    let repo = require_repository(proposal)?;
    if let Some(recorded) = entry.repo().filter(|recorded| *recorded != repo) {
        bail!("the entry {} is of {}, not {}; choose another --id", entry.id, recorded.name, repo.name);
    }
    let Some(mut hold) = find_repin_blocker(entry, &merge, &target.source, proposal.read, &target.catalog)? else {
        return Ok((merge.advance_pin(), None));
    };
    let pinned = target.source.load_snapshot(Some(&hold.pin));
    let pinned = pinned.and_then(|snapshot| read_or_empty(&target.create_reader(), &snapshot, &target.options));
    if let Err(error) = &pinned {
        hold.reason += &format!("; no row was added, since the pin cannot be read: {error:#}");
    }
    Ok((merge.keep_pin(&pinned.unwrap_or_default()), Some(hold)))
}
