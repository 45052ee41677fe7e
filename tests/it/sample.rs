//! A small Python client that grows by commits, for the tests of what is printed about it.

use crate::support::{Sandbox, TestRepo};

pub const URL: &str = "https://github.com/acme/notes.git";

pub const MANIFEST: &str = r#"[project]
name = "notes"
version = "1.0.0"
description = "Takes notes."
dependencies = ["mcp==1.25.0"]

[project.scripts]
notes = "notes.app:main"
"#;

/// It lists and calls tools over stdio.
pub const APP: &str = r#"import asyncio

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import Implementation


async def run():
    async with stdio_client(StdioServerParameters(command="server")) as (read, write):
        info = Implementation(name="notes-app", version="1")
        async with ClientSession(read, write, client_info=info) as session:
            await session.initialize()
            tools = await session.list_tools()
            await session.call_tool(tools.tools[0].name, {})


def main():
    asyncio.run(run())


if __name__ == "__main__":
    main()
"#;

pub const APP_PATH: &str = "notes/app.py";
pub const LIST_PROMPTS: &str = "await session.list_prompts()";
pub const GET_PROMPT: &str = "await session.get_prompt('summary')";

/// `APP` with `statements` from line 13 on.
pub fn build_app_source(statements: &[&str]) -> String {
    let added: String = statements.iter().map(|statement| format!("            {statement}\n")).collect();
    APP.replace("            tools =", &format!("{added}            tools ="))
}

/// The client in the directory `notes`, with one commit and a remote.
pub fn create_client(sandbox: &Sandbox, statements: &[&str]) -> TestRepo {
    let repo = sandbox.create_repo("notes");
    repo.commit_files(&[("pyproject.toml", MANIFEST), (APP_PATH, &build_app_source(statements))]);
    repo.run_git(&["remote", "add", "origin", URL]);
    repo
}
