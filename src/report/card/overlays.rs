//! The card's sections on what the probe verified and what traffic shows.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::markup::{
    NOT_RECORDED, format_code_array, format_code_list, format_link, format_status, format_table, get_text,
    join_paragraphs,
};
use super::matrix::list_nodes;
use crate::registry::{Observation, Overlay, OverlayTier, canonicalize_row_id, collect_strings};
use crate::report::link;
use crate::report::text::{self, format_markdown, format_markdown_cell_code as format_code, format_markdown_prose};

fn filter_by_tier<'a>(overlays: &[&'a Overlay], tier: OverlayTier) -> impl Iterator<Item = &'a Overlay> {
    overlays.iter().copied().filter(move |overlay| overlay.tier == tier)
}

/// The overlays' lines in the card's first table.
pub fn list_summary_rows(overlays: &[&Overlay]) -> Vec<(&'static str, String)> {
    let versions = filter_by_tier(overlays, OverlayTier::Probe).flat_map(|it| collect_strings(&it.about["versions"]));
    let probed = Some(format_code_list(versions)).filter(|versions| !versions.is_empty()).map(|it| ("Probed", it));
    let feeds = filter_by_tier(overlays, OverlayTier::Traffic).map(|Overlay { about, .. }| {
        let (source, end) = (get_text(&about["source"]), get_text(&about["window"]["end"]));
        ("In traffic", format_markdown(format_args!("{source}, window ending {end}")))
    });
    probed.into_iter().chain(feeds).map(|(label, value)| (label, format!("{value} (see below)"))).collect()
}

/// One table for all of the client's probe overlays. A run that was repeated is listed at its newest version.
pub fn render_probe(overlays: &[&Overlay]) -> String {
    let mut runs: Vec<_> = filter_by_tier(overlays, OverlayTier::Probe).flat_map(|it| &it.observations).collect();
    let mut newest_versions = HashMap::new();
    for run in &runs {
        let newest = newest_versions.entry(get_run_key(&run.record)).or_insert_with(Vec::new);
        *newest = parse_client_version(&run.record).max(newest.clone());
    }
    let total_count = runs.len();
    runs.retain(|run| parse_client_version(&run.record) == newest_versions[&get_run_key(&run.record)]);
    if runs.is_empty() {
        return String::new();
    }
    runs.sort_by_key(|run| {
        let [scenario, config, transport, ..] = get_run_key(&run.record);
        (&run.capability, scenario, config != "default", config, transport, get_era_policy(&run.record))
    });
    let rows = runs.chunk_by(|run, next| run.capability == next.capability).flat_map(|group| {
        let mut heading: [String; 7] = Default::default();
        heading[0] = format!("**{}**", format_markdown(&group[0].capability));
        std::iter::once(heading).chain(group.iter().map(|run| format_probe_run(run)))
    });
    let introduction = format!(
        "{} from the live probe, on client version {}. Each row is one run. In a verdict, `[…]` is content, `{{…}}` \
         structuredContent, `⟨…⟩` the whole envelope and `\"…\"` a placeholder. From {}.",
        text::format_count(runs.len(), "record"),
        format_code_list(runs.iter().map(|run| get_text(&run.record["clientVersion"])).collect::<BTreeSet<_>>()),
        format_code_list(filter_by_tier(overlays, OverlayTier::Probe).map(|overlay| &overlay.file)),
    );
    let omitted = (total_count > runs.len()).then(|| {
        format!("Left out: {} repeated on a newer version.", text::format_count(total_count - runs.len(), "run"))
    });
    let table = format_table(["Scenario", "Config", "Run", "At", "Version", "OS", "Verdict"], rows);
    join_paragraphs([introduction, table].into_iter().chain(omitted))
}

/// What two records share if one repeats the other's run.
fn get_run_key(record: &Value) -> [&str; 5] {
    let run = &record["run"];
    [&record["scenario"], &record["config"], &run["transport"], &run["eraPolicy"], &run["specVersion"]].map(get_text)
}

fn get_era_policy(record: &Value) -> Option<&str> {
    record["run"]["eraPolicy"].as_str().filter(|policy| *policy != "both")
}

fn parse_client_version(record: &Value) -> Vec<u64> {
    let release = get_text(&record["clientVersion"]).split(['-', '+']).next().unwrap_or_default();
    release.split('.').map(|number| number.parse().unwrap_or(0)).collect()
}

fn format_probe_run(observation: &Observation) -> [String; 7] {
    let record = &observation.record;
    let scenario = format_markdown(get_text(&record["scenario"]).trim_start_matches("tools.result."));
    let scenario = match record["artifact"].as_str().map(|path| link::encode_path(path).replace("%40", "@")) {
        Some(path) if path.ends_with(".json") => format!("[{scenario}](../{path})"),
        Some(directory) => format!("[{scenario}](../{directory}/record.json)"),
        None => scenario,
    };
    let config = get_text(&record["config"]);
    let kind = record["configKind"].as_str().filter(|kind| *kind != config).map(String::from);
    let flags = record["build"]["flags"].as_str().map(|flags| format!("experimental flags {flags}"));
    let tags = kind.into_iter().chain(flags).collect::<Vec<_>>().join(", ");
    let system = match get_text(&record["platform"]) {
        "linux" => "Linux",
        "macos" => "macOS",
        "windows" => "Windows",
        _ => "?",
    };
    let verdict = record["note"].as_str().map(format_markdown_prose).or(observation.status.map(format_status));
    [
        scenario,
        format_markdown(if tags.is_empty() { config.into() } else { format!("{config} ({tags})") }),
        format_markdown(format!("{} {}", get_text(&record["run"]["transport"]), get_era_policy(record).unwrap_or(""))),
        format_revision(observation),
        format_markdown(get_text(&record["clientVersion"])),
        system.into(),
        verdict.unwrap_or_default(),
    ]
}

pub fn render_traffic(overlays: &[&Overlay], entry: &Value) -> String {
    join_paragraphs(filter_by_tier(overlays, OverlayTier::Traffic).map(|overlay| render_feed(overlay, entry)))
}

fn render_feed(overlay: &Overlay, entry: &Value) -> String {
    let about = &overlay.about;
    let mut introduction = format!(
        "From {} at {}, report generated {}, window {} to {}. Grouped as {} from wire names {}.",
        format_code(get_text(&about["source"])),
        format_link(&format_code(text::shorten_commit(get_text(&about["revision"]))), get_text(&about["url"])),
        format_markdown(text::truncate_to_date(get_text(&about["generatedAt"]))),
        format_markdown(get_text(&about["window"]["start"])),
        format_markdown(get_text(&about["window"]["end"])),
        format_code(get_text(&about["id"])),
        format_code_array(&about["sourceNames"]),
    );
    if let Some(mix) = about["protocolMix30d"].as_object().filter(|mix| !mix.is_empty()) {
        let format_share = |(revision, share): (&String, &Value)| {
            Some(format!("{} {:.1}%", format_code(revision), 100.0 * share.as_f64().filter(|share| *share > 0.0)?))
        };
        let shares = mix.iter().filter_map(format_share).collect::<Vec<_>>().join(", ");
        let date = format_markdown(get_text(&about["protocolMixDate"]));
        introduction += &format!(" Tool calls by revision over the 30 days to {date}: {shares}.");
    }
    let nodes = list_nodes(entry);
    let rows = overlay.observations.iter().map(|observation| {
        let node = nodes.iter().find(|node| canonicalize_row_id(&node.format_id()) == observation.row);
        let recorded = node.and_then(|node| node.get_status()).map_or(NOT_RECORDED.into(), |status| {
            format_status(status) + if observation.status.is_some_and(|it| it != status) { " ≠" } else { "" }
        });
        [
            format_markdown(&observation.capability),
            observation.status.map(format_status).unwrap_or_default(),
            format_revision(observation),
            recorded,
            format_markdown_prose(get_text(&observation.record["note"])),
        ]
    });
    format!(
        "{introduction}\n\n{}\n\n`≠` marks a status that differs from the one above, which may be about another \
         revision. The feed's policy is in {}.",
        format_table(["Capability", "Observed", "At", "Registry", "Note"], rows),
        format_code(&overlay.file)
    )
}

fn format_revision(observation: &Observation) -> String {
    observation.at.as_ref().map_or("?".into(), format_code)
}
