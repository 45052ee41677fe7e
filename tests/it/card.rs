//! `read --format card`.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::sample::{APP, APP_PATH, LIST_PROMPTS, URL, create_client};
use crate::support::Sandbox;

fn render_card(sandbox: &Sandbox) -> String {
    sandbox.run_cli(&["read", "notes", "--format", "card"]).assert_exit_code(0).stdout
}

#[track_caller]
fn assert_contains_all(card: &str, parts: &[&str]) {
    for part in parts {
        assert!(card.contains(part), "{part:?} is not in:\n{card}");
    }
}

#[test]
fn a_card_has_the_registrys_tables_and_verify_accepts_it() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[LIST_PROMPTS]);
    let commit = repo.run_git(&["rev-parse", "HEAD"]);
    let card = render_card(&sandbox);
    let parts = [
        "# notes\n\nTakes notes.\n\n## At a glance\n",
        "| Kind | host. ",
        "| Wire names | `notes-app` |",
        "| **Transports** |  |  |  |\n| &nbsp;&nbsp;↳ stdio | ● full | read | `2025-11-25` |",
        "| **Prompts** | ◐ partial | read | `2025-11-25` |",
        "## What the table flattens",
        &format!("(https://github.com/acme/notes/blob/{commit}/notes/app.py#L13)"),
        &format!("Read at `{}` on ", &commit[..8]),
        "Paths read:\n\n- `notes/app.py`",
    ];
    assert_contains_all(&card, &parts);
    assert!(!card.contains("## Verified by the probe"));

    sandbox.write_file("notes.md", &card);
    let verify = ["verify", "notes.md", "--repo", "notes=notes", "--offline", "--format", "json"];
    let verified = sandbox.run_cli(&verify).assert_exit_code(0).parse_json();
    assert!(verified["citations"].as_array().unwrap().iter().any(|it| it["path"] == APP_PATH && it["state"] == "ok"));
    let wrong_card = card.replace("**Prompts** | ◐ partial", "**Prompts** | ● full");
    for heading_prefix in ["## ", "##\u{a0}", "##", " ##  "] {
        sandbox.write_file("notes.md", wrong_card.replace("## ", heading_prefix));
        sandbox.run_cli(&verify).assert_exit_code(1);
    }
    sandbox.write_file("notes.md", wrong_card.replace(' ', "\u{a0}"));
    sandbox.run_cli(&verify).assert_exit_code(1);
    sandbox.write_file("notes.md", wrong_card.replace("## Capabilities", "## Rows"));
    assert!(sandbox.run_cli(&verify).assert_exit_code(2).stderr.contains("## Capabilities"));
}

#[test]
fn a_recorded_entry_gets_every_section_and_keeps_its_statuses() {
    let sandbox = Sandbox::new();
    let commit = create_client(&sandbox, &[LIST_PROMPTS]).run_git(&["rev-parse", "HEAD"]);
    let declared = json!([{"tier": "declared", "at": "2025-06-18", "source": "docs", "url": "https://docs.example/a"}]);
    let verified = json!([{"tier": "verified", "at": "2025-11-25", "source": "probe"}]);
    let entry = json!({
        "title": "Acme Notes",
        "platforms": ["web"],
        "protocolVersions": ["2025-06-18", "2025-11-25"],
        "tools": {"status": "full", "notes": "One page of `tools/list`.",
                  "result": {"status": "full", "evidence": declared, "media": {"status": "partial"}}},
        "prompts": {"status": "opt-in", "research": ["one-page"]},
        "logging": {"status": "full", "notes": "Shown in a pane.", "evidence": verified},
        "protocol": {"nextFeature": {"status": "full"}},
        "bonusFeatures": {"deferredToolLoading": {"status": "full", "upfront": ["tool-names"]}},
        "byProtocolVersion": {"2025-06-18": {"tools": {"listChanged": {"status": "full", "notes": "Lists again."}}}},
        "metadata": {"vendor": "Acme", "source": {"repo": URL, "checkedCommit": commit}},
    });
    sandbox.write_file("data/clients.json", json!({"notes": entry}).to_string());
    sandbox.write_file(
        "research/one-page.md",
        "---\nid: one-page\ntitle: One page\nkind: nuance\nsummary: No cursor.\n---\n",
    );
    let runs = ["1.9", "1.10"].map(|version| {
        json!({"scenario": "tools.result.image", "config": "default", "clientVersion": version, "platform": "linux", "note": "dropped"})
    });
    let probe = json!({"registryId": "notes", "versions": ["1.9", "1.10"], "capabilities": {"tools.result": {"evidence": runs}}});
    sandbox.write_file("data/verified/notes.json", probe.to_string());
    let observed = json!({"sampling": {"evidence": [{"status": "full", "at": "2025-11-25"}]}});
    let feed = json!({"source": "acme/feed", "clients": [{"registryId": "notes", "capabilities": observed}]});
    sandbox.write_file("data/observed/feed.json", feed.to_string());

    let card = render_card(&sandbox);
    let headings: Vec<&str> = card.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    assert_eq!(
        headings.join("; "),
        "At a glance; Capabilities; On 2025-06-18; How tool deferral works; Web documentation; What the table flattens; \
         Verified by the probe; Observed in traffic; Where the evidence disagrees; Research notes; Provenance"
    );
    let parts = [
        "# Acme Notes\n",
        "| Vendor | Acme |",
        "|---|\n| **Protocol** |",
        "↳ result | ● full | declared | `2025-06-18` |\n",
        "| &nbsp;&nbsp;&nbsp;&nbsp;↳ media | ◐ partial | declared ⇧ |",
        "| **Prompts** | ◇ opt-in |",
        "| **Logging** | ● full | verified |",
        "| Model sees first | tool names |",
        "- [tools.result](https://docs.example/a) (docs)",
        "- **tools.listChanged** — Lists again.",
        "- **logging** — recorded as `full`, but the read at",
        "- [One page](../research/one-page.md) — *nuance*. No cursor.",
        "| image | default |  | ? | 1.10 | Linux | dropped |",
        "| sampling | ● full | `2025-11-25` | ○ unsupported ≠ |",
    ];
    assert_contains_all(&card, &parts);
    assert!(!card.contains("| 1.9 |"), "{card}");

    sandbox.write_file("card.md", &card);
    let table =
        sandbox.run_cli(&["verify", "card.md", "--repo", "notes=notes", "--offline"]).assert_exit_code(1).stdout;
    assert!(table.contains("byProtocolVersion.2025-06-18.tools.listChanged is recorded as full"), "{table}");
}

#[test]
fn the_card_of_a_closed_source_client_is_skipped() {
    let sandbox = Sandbox::new();
    let card = "# C\n## At a glance\n| Registry id | `c` |\n| Kind | host. An application. |\n## Provenance\nNo source read.\n";
    sandbox.write_file("c.md", card);
    assert!(sandbox.run_cli(&["verify", "c.md"]).assert_exit_code(0).stdout.contains("name no source: c"));
}

#[test]
fn client_text_is_escaped() {
    let sandbox = Sandbox::new();
    let markup_text = "a|b <i>c</i> ![d](e) `f` `` @g";
    create_client(&sandbox, &[]).commit_files(&[(APP_PATH, &APP.replace("notes-app", markup_text))]);
    let entry = json!({"title": format!("x\"\n---\n{markup_text}"), "description": "- one\n\n# two", "url": "javascript:a",
                       "tools": {"status": "full", "notes": markup_text}});
    sandbox.write_file("data/clients.json", json!({"notes": entry}).to_string());
    let card = render_card(&sandbox);
    let body = card.as_str();
    let events: Vec<Event> = Parser::new_ext(body, Options::ENABLE_TABLES).collect();
    assert!(events.contains(&Event::Code(markup_text.into())) && events.contains(&Event::Code("javascript:a".into())));
    let markup =
        |event: &Event| matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }));
    assert!(!events.iter().any(markup), "{card}");
    assert!(!events.iter().any(|event| matches!(event, Event::Text(text) if text.contains("@g"))), "{card}");
    assert!(body.contains("\n\\- one \\# two\n"), "{body}");
}
