//! Git repositories to measure: generated clients of any size, and real ones.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use crate::measure::{build_git_command, capture_stdout};

/// The functions of a generated module.
pub const FUNCTIONS_PER_MODULE: usize = 10;

pub struct Client {
    pub path: PathBuf,
    /// The full id of the newest commit.
    pub tip: String,
}

impl Client {
    /// A real repository, as `PATH` or `PATH@REV`.
    pub fn open(spec: &str) -> Result<Self> {
        let (path, rev) = spec.rsplit_once('@').filter(|_| !Path::new(spec).exists()).unwrap_or((spec, "HEAD"));
        let path = std::path::absolute(path)?;
        Ok(Self {
            tip: capture_stdout(build_git_command(&path).args([
                "rev-parse",
                "--verify",
                &format!("{rev}^{{commit}}"),
            ]))?,
            path,
        })
    }

    /// A bare repository: an MCP client in Python and one in TypeScript among `files` modules, then `commits` more.
    ///
    /// Each commit edits three modules. Every twentieth also edits the Python client, whose rows change every hundredth.
    pub fn generate(parent: &Path, name: &str, files: usize, commits: usize) -> Result<Self> {
        std::fs::create_dir_all(parent)?;
        capture_stdout(build_git_command(parent).args(["init", "--quiet", "--bare", "--initial-branch=main", name]))?;
        let path = parent.join(name);
        capture_stdout(build_git_command(&path).args(["remote", "add", "origin", &get_repo_url(name)]))?;
        let mut import = build_git_command(&path).args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
        let mut stream = BufWriter::new(import.stdin.take().context("git takes no input")?);
        for commit in 0..=commits {
            let time = 1_767_225_600 + commit * 8_640;
            writeln!(stream, "commit refs/heads/main\ncommitter bench <bench@example.invalid> {time} +0000\ndata 0")?;
            let mut write =
                |path: &str, text: &str| writeln!(stream, "M 644 inline {path}\ndata {}\n{text}", text.len());
            let edited: Vec<_> = match commit {
                0 => (0..files).collect(),
                _ => (0..3).map(|index| (commit * 7_919 + index * 104_729) % files).collect(),
            };
            for number in edited {
                write(&get_module_path(number), &generate_module(name, number, commit))?;
            }
            if commit % 20 == 0 {
                write("py/app/client.py", &generate_python_client(name, commit))?;
            }
            if commit == 0 {
                write("py/pyproject.toml", PYPROJECT)?;
                write("web/package.json", PACKAGE)?;
                write("web/src/client.ts", &TYPESCRIPT_CLIENT.replace("NAME", name))?;
            }
        }
        drop(stream.into_inner()?);
        ensure!(import.wait()?.success(), "git could not import {name}");
        // As in a clone, the newest version of a file is stored whole.
        capture_stdout(build_git_command(&path).args(["repack", "-adfq"]))?;
        Self::open(&path.to_string_lossy())
    }

    /// The tip and up to `commit_count` first parents, oldest first.
    pub fn list_commits(&self, commit_count: usize) -> Result<Vec<String>> {
        let max_count = format!("--max-count={}", commit_count + 1);
        let listing = capture_stdout(build_git_command(&self.path).args([
            "rev-list",
            "--first-parent",
            "--reverse",
            &max_count,
            &self.tip,
        ]))?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    pub fn as_argument(&self) -> Result<&str> {
        self.path.to_str().context("the path is not UTF-8")
    }
}

pub fn get_repo_url(name: &str) -> String {
    format!("https://github.com/example/{name}")
}

pub fn get_module_path(number: usize) -> String {
    let (root, extension) = if number.is_multiple_of(2) { ("py/app", "py") } else { ("web/src", "ts") };
    format!("{root}/area{}/part{}/module{number}.{extension}", number / 2_000, number / 100)
}

/// About 3 KB that no other client or module shares. As in real clients, a tenth or so mention MCP.
fn generate_module(client: &str, number: usize, edit: usize) -> String {
    let topic = if number % 20 < 2 { "mcp_server" } else { "record" };
    let functions = (0..FUNCTIONS_PER_MODULE).map(|index| {
        let salt =
            (number * FUNCTIONS_PER_MODULE + index + if index == edit % FUNCTIONS_PER_MODULE { edit } else { 0 })
                .wrapping_mul(2_654_435_761)
                % 99_991;
        match number % 2 {
            0 => format!(
                "def step{index}(items: list[dict], limit: int = {salt}) -> list[str]:\n    \
                 \"\"\"Pick the {topic} names that {client} keeps in module {number}.\"\"\"\n    \
                 kept = [item for item in items if item.get(\"size_{salt}\", 0) < limit]\n    \
                 if not kept:\n        raise ValueError(f\"no {topic} below {{limit}}\")\n    \
                 return sorted(item[\"name\"] for item in kept)\n\n\n"
            ),
            _ => format!(
                "export function step{index}(items: Item[], limit = {salt}): string[] {{\n  \
                 // Picks the {topic} names that {client} keeps in module {number}.\n  \
                 const kept = items.filter((item) => (item.size{salt} ?? 0) < limit);\n  \
                 if (kept.length === 0) throw new Error(`no {topic} below ${{limit}}`);\n  \
                 return kept.map((item) => item.name).sort();\n}}\n\n\n"
            ),
        }
    });
    functions.collect()
}

fn generate_python_client(name: &str, commit: usize) -> String {
    let prompts = "        await session.list_prompts()\n        await session.get_prompt(\"start\")\n";
    let prompts = if (commit / 100).is_multiple_of(2) { "" } else { prompts };
    PYTHON_CLIENT.replace("NAME", name).replace("COMMIT", &commit.to_string()).replace("PROMPTS\n", prompts)
}

const PYPROJECT: &str = r#"[project]
name = "app"
dependencies = ["mcp>=1.24,<2"]
scripts = { app = "app.client:main" }
"#;

const PYTHON_CLIENT: &str = r#"import asyncio

from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client

from app.area0.part0.module0 import step0


async def list_roots(context: object) -> types.ListRootsResult:
    return types.ListRootsResult(roots=[types.Root(uri="file:///work")])


async def run(command: str) -> None:
    info = types.Implementation(name="NAME", version="1.COMMIT")
    async with (
        stdio_client(StdioServerParameters(command=command)) as (read, write),
        ClientSession(read, write, client_info=info, list_roots_callback=list_roots) as session,
    ):
        await session.initialize()
        for name in step0((await session.list_tools()).tools):
            print(await session.call_tool(name, {}))
PROMPTS

def main() -> None:
    asyncio.run(run("server"))
"#;

const PACKAGE: &str =
    r#"{"name": "web", "bin": "src/client.ts", "dependencies": {"@modelcontextprotocol/sdk": "^1.24.0"}}"#;

const TYPESCRIPT_CLIENT: &str = r#"import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { step0 } from "./area0/part0/module1.js";

async function run(url: URL): Promise<void> {
  const client = new Client({ name: "NAME-web", version: "1.0.0" });
  await client.connect(new StreamableHTTPClientTransport(url));
  for (const uri of step0((await client.listResources()).resources)) {
    console.log(await client.readResource({ uri }));
  }
}

await run(new URL(process.argv[2]));
"#;
