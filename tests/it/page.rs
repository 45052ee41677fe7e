//! `read --format html`, as text and in a browser.

use std::process::Command;

use serde_json::{Value, json};

use crate::sample::{APP_PATH, LIST_PROMPTS, build_app_source, create_client};
use crate::support::{RunOutput, Sandbox};

const MARKUP: &str = "</script><b id=planted>";

fn render_page(sandbox: &Sandbox) -> String {
    let statement = format!("{LIST_PROMPTS}  # {MARKUP} {}", "long ".repeat(40));
    create_client(sandbox, &[])
        .commit_files(&[(APP_PATH, &build_app_source(&[&statement]).replace("notes-app", MARKUP))]);
    sandbox.run_cli(&["read", "notes", "--format", "html"]).assert_exit_code(0).stdout
}

#[test]
fn the_page_is_self_contained_and_escapes_client_text() {
    let page = render_page(&Sandbox::new());
    assert!(page.starts_with("<!doctype html>") && page.contains("default-src 'none'"));
    assert!(!page.contains(" src=") && !page.contains("url(") && !page.contains("@import"));
    assert!(page.contains("id=planted&gt;") && !page.contains("<b id=planted>"));
    assert!(page.contains(r#"<span class="keyword">await</span>"#) && page.contains("app.py#L13"));
}

#[test]
#[ignore = "needs chromium; .ci/run installs it and runs this test"]
fn the_page_works_in_chromium() {
    let sandbox = Sandbox::new();
    let framed = render_page(&sandbox).replace('&', "&amp;").replace('"', "&quot;");
    let script = include_str!("page_probe.js");
    sandbox.write_file(
        "probe.html",
        format!(r#"<iframe srcdoc="{framed}"></iframe><pre></pre><script>{script}</script>"#),
    );

    let observed = run_browser_probe(&sandbox);
    let expected = json!({
        "planted": false,
        "overflowAt": [],
        "pageIsDark": [false, true],
        "focusAfterKeys": "transports.sse",
        "searchFocused": true,
        "found": ["transports.stdio"],
        "partial": ["prompts"],
        "hiddenAfterEscape": 0,
        "codeAfterOpening": "await session.list_prompts()",
    });
    assert_eq!(observed, expected);
}

/// What the probe wrote into its `<pre>`.
fn run_browser_probe(sandbox: &Sandbox) -> Value {
    let mut command = Command::new("chromium");
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    command.args(["--disable-background-networking", "--disable-component-update"]);
    // Chromium refuses to start as root with its sandbox on.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&sandbox.get_path("").metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    command
        .arg(format!("--user-data-dir={}", sandbox.get_path("profile").display()))
        .arg(sandbox.get_path("probe.html"));
    let dom = RunOutput::capture(&mut command).assert_exit_code(0).stdout;
    let (_, result) = dom.rsplit_once("</iframe><pre>").unwrap();
    serde_json::from_str(result.split_once("</pre>").unwrap().0).unwrap()
}
