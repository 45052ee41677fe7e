//! Runs the steps of `action.yml` as a runner would, against the mock of GitHub.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::github::{MockGitHub, TOKEN};
use super::{Scenario, TWO_FUNCTIONS, URL, create_half_stale_scenario};
use crate::support::{RunOutput, TestRepo};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BINARY: &str = env!("CARGO_BIN_EXE_mcp-evidence");

type ExpressionContext = HashMap<String, String>;

fn expand_expressions(text: &Value, context: &ExpressionContext) -> String {
    let value = |found: &Captures| context.get(&found[1]).cloned().unwrap_or_default();
    Regex::new(r"\$\{\{ (\S+) }}").unwrap().replace_all(text.as_str().unwrap(), value).into()
}

/// Conditions are comparisons with a string, joined by `&&`.
fn evaluate_condition(condition: &str, context: &ExpressionContext) -> bool {
    condition.split(" && ").all(|test| {
        let [name, operator, value] = test.split(' ').collect::<Vec<_>>()[..] else { panic!("{test}") };
        (context[name] == value.trim_matches('\'')) == (operator == "==")
    })
}

fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

/// One job. Returns the whole log, and the exit code of the step that ended it.
fn run_job(scenario: &Scenario, github: &MockGitHub, pull_request: Option<u32>, inputs: &[(&str, &str)]) -> RunOutput {
    let action: Value = yaml_serde::from_str(&fs::read_to_string(format!("{ROOT}/action.yml")).unwrap()).unwrap();
    let event = [("token", TOKEN), ("base_ref", "main"), ("action_repository", "acme/tool"), ("action_ref", "v1.2.3")];
    let mut context: ExpressionContext =
        event.iter().map(|(key, value)| (format!("github.{key}"), (*value).into())).collect();
    for (name, input) in action["inputs"].as_object().unwrap() {
        let provided = inputs.iter().chain(&[("binary", BINARY)]).find(|it| it.0 == name).map(|it| it.1.to_owned());
        context.insert(
            format!("inputs.{name}"),
            provided.unwrap_or_else(|| expand_expressions(&input["default"], &context)),
        );
    }
    let (temp, artifacts) = (tempfile::tempdir().unwrap(), scenario.sandbox.get_path("artifacts"));
    let mut log = RunOutput { code: 0, stdout: String::new(), stderr: String::new() };
    for step in action["runs"]["steps"].as_array().unwrap() {
        if log.code != 0 || !step["if"].as_str().is_none_or(|condition| evaluate_condition(condition, &context)) {
            continue;
        }
        if let Some(name) = step["uses"].as_str() {
            let path = expand_expressions(&step["with"]["path"], &context);
            match name.split('@').next().unwrap() {
                "actions/upload-artifact" => copy_files(path.as_ref(), &artifacts),
                "actions/download-artifact" => copy_files(&artifacts, path.as_ref()),
                _ => assert!(name.starts_with("actions/cache"), "{name}"),
            }
            continue;
        }
        let (mut bash, output) = (Command::new("bash"), tempfile::NamedTempFile::new().unwrap());
        for (name, value) in scenario.sandbox.build_command().get_envs() {
            match value {
                Some(value) => bash.env(name, value),
                None => bash.env_remove(name),
            };
        }
        let path = format!("{}:{}", scenario.sandbox.get_path("bin").display(), std::env::var("PATH").unwrap());
        github.set_runner_env(&mut bash, pull_request).current_dir(scenario.sandbox.get_path(""));
        bash.env("GITHUB_OUTPUT", output.path()).env("RUNNER_TEMP", temp.path()).env("PATH", path);
        bash.envs([("GITHUB_ACTION_PATH", ROOT), ("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]);
        bash.env("GITHUB_STEP_SUMMARY", scenario.sandbox.get_path("summary.md"));
        bash.envs(
            step["env"].as_object().unwrap().iter().map(|(name, value)| (name, expand_expressions(value, &context))),
        );
        let run = RunOutput::capture(bash.args(["-eo", "pipefail", "-c", step["run"].as_str().unwrap()]));
        log = RunOutput { code: run.code, stdout: log.stdout + &run.stdout, stderr: log.stderr + &run.stderr };
        for (name, value) in fs::read_to_string(output.path()).unwrap().lines().filter_map(|it| it.split_once('=')) {
            context.insert(format!("steps.{}.outputs.{name}", step["id"].as_str().unwrap()), value.into());
        }
    }
    assert!(!log.stdout.contains(TOKEN) && !log.stderr.contains(TOKEN));
    log
}

/// Commits the work tree as the branch that a pull request starts from.
fn commit_base_branch(repo: &TestRepo) {
    repo.run_git(&["update-ref", "refs/remotes/origin/main", &repo.commit_files(&[])]);
}

/// Checks the registry out afresh, as each job does.
fn check_out_registry(scenario: &Scenario) {
    let _ = fs::remove_dir_all(scenario.sandbox.get_path("checkout"));
    scenario.sandbox.run_git(&["clone", "-q", "registry", "checkout"]);
}

#[test]
fn a_registry_pull_request_fails_only_on_what_it_introduces() {
    let ((scenario, _), github) = (create_half_stale_scenario(), MockGitHub::start());
    let run = || run_job(&scenario, &github, Some(7), &[("mode", "registry-pr"), ("registry", "registry")]);
    assert!(run().assert_exit_code(2).stdout.contains("fetch-depth: 0"));
    commit_base_branch(&scenario.registry);
    let mut clients = scenario.read_clients();
    clients["app"]["title"] = "App".into();
    scenario.save_clients(&clients);
    assert!(run().assert_exit_code(0).stdout.contains("0 new items to look at, 1 as before"));

    clients["app"]["bonusFeatures"]["added"] = scenario.build_row("full", "a.py:99");
    scenario.save_clients(&clients);
    assert!(run().assert_exit_code(1).stdout.contains("::error title=The citation is broken,file=data/clients.json"));
    assert_eq!(github.take_write_requests(), ["POST /issues/7/comments", "PATCH /issues/comments/0"]);

    scenario.registry.write_file("data/clients.json", "{");
    assert!(run().assert_exit_code(1).stdout.contains("::error title=The file cannot be read"));
}

#[test]
fn a_client_pull_request_from_a_fork_gets_annotations_and_a_summary() {
    let ((scenario, _), github) = (create_half_stale_scenario(), MockGitHub::start());
    let inputs = [("mode", "client-pr"), ("registry", "registry"), ("path", "app"), ("client", "app")];
    commit_base_branch(&scenario.client);
    run_job(&scenario, &github, Some(7), &inputs).assert_exit_code(0);
    scenario.client.commit_files(&[("a.py", &TWO_FUNCTIONS.replace('1', "'##[error]'"))]);
    github
        .lock_state()
        .queued_errors
        .extend([(429, "Retry-After: 0\r\n".into(), json!({})), (403, String::new(), json!({}))]);
    let log = run_job(&scenario, &github, Some(7), &inputs).assert_exit_code(1).stdout;
    assert!(
        log.contains(",file=a.py,line=1,endLine=2::") && scenario.sandbox.read_file("summary.md").contains("a.py:1-2")
    );
    let stop = log.lines().find_map(|line| line.strip_prefix("::stop-commands::")).unwrap();
    assert!(log.rfind("##[error]") < log.find(&format!("\n::{stop}::\n")), "{log}");
    assert_eq!((github.take_write_requests().len(), github.lock_state().comments.len()), (2, 0));
    assert!(run_job(&scenario, &github, Some(7), &inputs[..3]).assert_exit_code(2).stdout.contains("needs one id"));
}

#[test]
fn a_schedule_keeps_one_pull_request_and_one_issue() {
    let ((scenario, head), github) = (create_half_stale_scenario(), MockGitHub::start());
    scenario.registry.commit_files(&[("card.md", "old")]);
    let inputs = [("mode", "schedule"), ("registry", "checkout"), ("after-repin", "echo new > card.md")];
    for _ in 0..2 {
        check_out_registry(&scenario);
        run_job(&scenario, &github, None, &inputs).assert_exit_code(0);
    }
    assert_eq!(github.take_write_requests(), ["POST /issues", "POST /pulls", "PATCH /issues/0"]);
    assert_eq!(
        super::join_fields(&github.lock_state().pulls.clone().into(), &["head", "base"]),
        ["mcp-evidence/repin main"]
    );
    let diff = scenario.registry.run_git(&["diff", "main", "mcp-evidence/repin"]);
    assert!(diff.contains(&head[..8]) && diff.contains("+new") && !diff.contains(&head), "{diff}");
}

#[test]
fn matrix_shards_share_one_pull_request_and_one_issue() {
    let ((scenario, head), github) = (create_half_stale_scenario(), MockGitHub::start());
    let mut clients = scenario.read_clients();
    clients["twin"] = clients["app"].clone();
    scenario.save_clients(&clients);
    scenario.registry.commit_files(&[]);
    for (mode, client) in [("shard", "app"), ("shard", "twin"), ("collect", "")] {
        assert_eq!(github.take_write_requests(), [""; 0]);
        check_out_registry(&scenario);
        run_job(&scenario, &github, None, &[("mode", mode), ("registry", "checkout"), ("client", client)])
            .assert_exit_code(0);
    }
    assert_eq!(github.take_write_requests(), ["POST /issues", "POST /pulls"]);
    assert!(github.lock_state().issues[0]["body"].as_str().unwrap().contains("2 items to look at"));
    let repinned = scenario.registry.run_git(&["show", "mcp-evidence/repin:data/clients.json"]);
    assert!(repinned.matches(&head[..8]).count() == 2 && repinned.contains(URL), "{repinned}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_release_is_installed_only_if_its_checksum_matches() {
    let ((scenario, _), github) = (create_half_stale_scenario(), MockGitHub::start());
    scenario.registry.commit_files(&[]);
    let (directory, archive) =
        ("server/acme/tool/releases/download/v1.2.3", "mcp-evidence-x86_64-unknown-linux-gnu.tar.gz");
    scenario.sandbox.write_file(&format!("{directory}/mcp-evidence"), format!("#!/bin/sh\nexec '{BINARY}' \"$@\"\n"));
    let pack =
        format!("chmod +x mcp-evidence && tar -czf {archive} mcp-evidence && sha256sum {archive} >{archive}.sha256");
    RunOutput::capture(Command::new("sh").args(["-c", &pack]).current_dir(scenario.sandbox.get_path(directory)))
        .assert_exit_code(0);
    // This `curl` serves only github.com, from the directory `server`. Its last two arguments are the file and the URL.
    let server = scenario.sandbox.get_path("server");
    let curl = format!(
        "#!/bin/bash\nurl=${{!#}}\ncp \"{}/${{url#https://github.com/}}\" \"${{@: -2:1}}\"\n",
        server.display()
    );
    scenario.sandbox.write_file("bin/curl", curl);
    RunOutput::capture(Command::new("chmod").arg("+x").arg(scenario.sandbox.get_path("bin/curl"))).assert_exit_code(0);
    let run = || run_job(&scenario, &github, None, &[("mode", "shard"), ("registry", "registry"), ("binary", "")]);
    assert!(run().assert_exit_code(0).stdout.contains("1 item to look at"));
    scenario.sandbox.write_file(&format!("{directory}/{archive}"), "cut short");
    assert!(run().assert_exit_code(1).stdout.contains("FAILED"));
}

#[test]
fn the_documented_workflows_use_only_the_actions_inputs() {
    let read = |path: &Path| yaml_serde::from_str::<Value>(&fs::read_to_string(path).unwrap()).unwrap();
    let action = read(&Path::new(ROOT).join("action.yml"));
    for file in fs::read_dir(Path::new(ROOT).join("docs/workflows")).unwrap().map(|file| file.unwrap().path()) {
        let workflow = read(&file);
        let steps = workflow["jobs"].as_object().unwrap().values().flat_map(|job| job["steps"].as_array().unwrap());
        let ours = steps.filter(|step| step["uses"] == concat!("OWNER/mcp-evidence@v", env!("CARGO_PKG_VERSION")));
        let inputs: Vec<_> = ours.flat_map(|step| step["with"].as_object().unwrap().keys()).collect();
        assert!(!inputs.is_empty() && inputs.iter().all(|name| action["inputs"][name].is_object()), "{file:?}");
    }
}
