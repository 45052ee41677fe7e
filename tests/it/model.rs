//! `model`, and reads of a client on the library that it describes.

use crate::fixtures::{StatusesByRow, collect_statuses};
use crate::support::Sandbox;

const LIBRARY: &str = r#"
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client


class McpClient:
    def __init__(self, command=None, url=None, on_sample=None):
        self.command, self.url, self.on_sample = command, url, on_sample

    async def __aenter__(self):
        if self.command:
            streams = await stdio_client(StdioServerParameters(command=self.command)).__aenter__()
        elif self.url:
            streams = await sse_client(self.url).__aenter__()
        self.session = ClientSession(*streams, sampling_callback=self.on_sample)
        await self.session.initialize()
        return self

    async def list_actions(self):
        return await self.session.list_tools()

    async def run_action(self, name):
        return await self.session.call_tool(name, {})

    async def list_templates(self):
        return await self.session.list_prompts()
"#;

const APPLICATION: &str = r#"
import asyncio

from wirekit import McpClient


async def main():
    async with McpClient(command="files") as link:
        await link.run_action((await link.list_actions())[0])
        await link.list_templates()


asyncio.run(main())
"#;

fn write_release(sandbox: &Sandbox, version: &str, source: &str) {
    let manifest = format!("[project]\nname = 'wirekit'\nversion = '{version}'\ndependencies = ['mcp>=1.24,<2']\n");
    sandbox.write_file(&format!("v{version}/pyproject.toml"), manifest);
    sandbox.write_file(&format!("v{version}/wirekit/__init__.py"), source);
}

/// A sandbox with the model of two releases, of which only the newer one asks the server for its templates.
fn create_modelled_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let older = LIBRARY.replace("self.session.list_prompts()", "self.session.list_resources()");
    write_release(&sandbox, "1.0.0", &older);
    write_release(&sandbox, "2.0.0", LIBRARY);
    // A shell's redirection creates the file first.
    sandbox.write_file("rules/sdks/wirekit.toml", "");
    let model = sandbox.run_cli(&["model", "./v2.0.0", "./v1.0.0", "--rules", "rules"]).assert_exit_code(0).stdout;
    sandbox.write_file("rules/sdks/wirekit.toml", model);
    sandbox
}

fn read_application(sandbox: &Sandbox, source: &str, version: &str) -> StatusesByRow {
    sandbox.write_file("app/main.py", source);
    sandbox.write_file("app/requirements.txt", format!("wirekit=={version}\n"));
    let read = sandbox.run_cli(&["read", "./app", "--rules", "rules", "--format", "json"]);
    collect_statuses(&read.assert_exit_code(0).parse_json())
}

#[test]
fn a_model_gives_the_rows_that_the_arguments_select() {
    let sandbox = create_modelled_sandbox();
    let rows = ["tools", "transports.stdio", "transports.sse", "sampling", "tools.result.outputSchema"];
    let statuses = read_application(&sandbox, APPLICATION, "2.0.0");
    assert_eq!(rows.map(|row| &statuses[row]), ["full", "full", "unsupported", "unsupported", "full"]);

    let remote =
        APPLICATION.replace(r#"command="files""#, r#"url="https://a.example", on_sample=lambda *request: input()"#);
    let statuses = read_application(&sandbox, &remote, "2.0.0");
    assert_eq!(rows.map(|row| &statuses[row]), ["full", "unsupported", "full", "full", "full"]);
}

#[test]
fn a_row_is_untested_between_releases_that_differ() {
    let sandbox = create_modelled_sandbox();
    let statuses = ["1.0.0", "1.5.0", "2.0.0"].map(|version| read_application(&sandbox, APPLICATION, version));
    assert_eq!(statuses.each_ref().map(|statuses| &statuses["prompts"]), ["unsupported", "untested", "partial"]);
    assert!(statuses.iter().all(|statuses| statuses["tools"] == "full"));
    sandbox.write_file("app/requirements.txt", "wirekit==1.5.0\n");
    let explanation = sandbox.run_cli(&["explain", "./app", "prompts", "--rules", "rules"]).stdout;
    assert!(explanation.contains("No library model proves what `list_templates` does"), "{explanation}");
}

#[test]
fn a_read_on_an_unknown_wrapper_prints_the_model_command() {
    let sandbox = Sandbox::new();
    sandbox.write_file("app/main.py", APPLICATION);
    sandbox.write_file("app/requirements.txt", "wirekit==2.0.0\n");
    let read = sandbox.run_cli(&["read", "./app", "--format", "json"]).assert_exit_code(0).parse_json();
    let notices = read["notices"].to_string();
    let command = "mkdir -p rules/sdks && mcp-evidence model pypi:wirekit@2.0.0 > rules/sdks/wirekit.toml";
    assert!(notices.contains("untested") && notices.contains(command), "{notices}");
}

#[test]
fn a_source_that_cannot_be_modelled_is_an_error() {
    let sandbox = Sandbox::new();
    write_release(&sandbox, "1.0.0", "VALUE = 1\n");
    sandbox.run_cli(&["model", "./v1.0.0"]).assert_error(&["cannot model ./v1.0.0", "no MCP client"]);
    sandbox.write_file("bare/wirekit.py", LIBRARY);
    sandbox.run_cli(&["model", "./bare"]).assert_error(&["cannot model ./bare", "both `name` and `version`"]);
}
