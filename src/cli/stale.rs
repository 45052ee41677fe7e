//! `mcp-evidence stale`.

use anyhow::Result;

use super::publish::OutputOptions;
use super::values::Format;
use super::{GlobalOptions, Outcome, clients};
use crate::audit::clones::Clones;
use crate::audit::review::ClientReview;
use crate::audit::selection::Selection;
use crate::audit::stale::{ClientStatus, StaleCheck};
use crate::registry::{Citation, Registry};
use crate::report::json;
use crate::report::stale::{self, StaleJson};

const FORMATS: &[Format] =
    &[Format::Table, Format::Json, Format::Markdown, Format::Github, Format::Sarif, Format::Review];

/// Say which claims need a new look at their client's head
///
/// Each citation is followed by syntax from its commit to the head. Code that is unchanged, moved or only reformatted
/// is fresh. The client is also read at both commits, to catch a row, SDK version, wire name or revision that changed
/// with no cited line touched, and changes to the cited code's callers and callees are listed too. An item has high
/// priority if it touches what a claim's prose speaks of.
/// Exits 1 if anything needs a look, and otherwise 2 if a check could not be made.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  mcp-evidence stale --client cline
  mcp-evidence stale --format review > review.json
  mcp-evidence stale --client cline --repo cline=. --head HEAD --base origin/main --registry ../canimcp")]
pub struct Args {
    #[command(flatten)]
    head_options: HeadOptions,
    /// Keep to what was still fresh at this revision of the client, and annotate the client's files
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Keep to the entries and notes changed since this revision of the registry, and list what is new first
    #[arg(long, value_name = "REGISTRY-REV")]
    changed_since: Option<String>,
    /// What to print
    #[arg(long, default_value = "table", value_parser = Format::build_parser(FORMATS))]
    format: Format,
    #[command(flatten)]
    output_options: OutputOptions,
}

/// Which clients to check, and at what commit.
#[derive(clap::Args)]
pub struct HeadOptions {
    #[command(flatten)]
    pub clients: clients::Args,
    /// The branch, tag or commit to compare with [default: the tip of each entry's metadata.source.ref]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
}

impl HeadOptions {
    /// Checks the selected clients, and reports on stderr those that could not be.
    pub fn check_clients<'a>(
        &self,
        selection: &Selection<'a>,
        clones: &Clones,
        base: Option<&str>,
        global: &GlobalOptions,
    ) -> Result<Vec<ClientStatus<'a>>> {
        let check =
            StaleCheck { selection, clones, catalog: &global.load_catalog()?, head: self.head.as_deref(), base };
        let entries = check.list_entries();
        let progress = global.create_progress_bar("Checking clients", entries.len());
        let clients = check.run(&entries, || progress.inc(1));
        drop(progress);
        for (client, cause) in clients.iter().filter_map(|it| Some((&it.entry.id, it.failure.as_ref()?))) {
            global.print_error(format_args!("{client}: {cause}"));
        }
        for id in &self.clients.client {
            if selection.registry.find_entry(id).is_some_and(|entry| entry.pin.is_none()) {
                global.print_warning(format_args!("{id} is skipped, since its entry records no metadata.source"));
            }
        }
        Ok(clients)
    }
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let mut registry = Registry::open(&Registry::require_root(global.registry.as_deref())?)?;
    let (clients, changed_since) = (&args.head_options.clients, args.changed_since.as_deref());
    let selection = clients.select_with_source_reads(&mut registry, changed_since, Citation::is_own, global)?;
    let registry = selection.registry;
    let clients = args.head_options.check_clients(
        &selection,
        &args.head_options.clients.open_clones(global)?,
        args.base.as_deref(),
        global,
    )?;
    for client in clients.iter().filter(|client| client.is_behind) {
        let id = &client.entry.id;
        global
            .print_warning(format_args!("{id}: the head is older than the pin, so its changes are listed in reverse"));
    }
    let list = stale::build_work_list(&clients, &selection, args.base.is_some());
    let build_review = || {
        let mut items: Vec<_> = clients.iter().flat_map(|client| ClientReview::new(client, registry).items).collect();
        items.sort_by_key(|item| item.priority);
        items
    };
    match args.format {
        Format::Table => global.print(stale::render_table(&list, global.verbose))?,
        Format::Json => global.print_json(&StaleJson::new(&clients, &registry.problems))?,
        Format::Review => global.print(json::to_pretty_string(&build_review())?)?,
        _ => {}
    }
    args.output_options.publish_list(&list, args.format, "stale", &args.head_options.clients.client, global)?;
    registry.problems.iter().for_each(|problem| global.print_error(problem));
    Ok(match registry.problems.is_empty() {
        true => Outcome::from_checks(
            clients.iter().any(ClientStatus::needs_attention),
            clients.iter().any(ClientStatus::is_incomplete),
        ),
        false => Outcome::Failed,
    })
}
