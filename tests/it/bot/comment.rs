//! `--comment` against the mock of GitHub.

use serde_json::{Value, json};

use super::formats::create_large_scenario;
use super::github::{BOT, MockGitHub, TOKEN};
use super::{Scenario, TWO_FUNCTIONS, create_half_stale_scenario};
use crate::support::RunOutput;

fn run_comment_with_env(
    scenario: &Scenario,
    github: &MockGitHub,
    pull_request: Option<u32>,
    env: &[(&str, &str)],
) -> RunOutput {
    let mut command = scenario.build_command(&["stale", "--comment"]);
    github
        .set_runner_env(&mut command, pull_request)
        .env("GITHUB_TOKEN", TOKEN)
        .env("GITHUB_STEP_SUMMARY", "summary.md");
    let run = RunOutput::capture(command.envs(env.iter().copied()));
    assert!(!run.stdout.contains(TOKEN) && !run.stderr.contains(TOKEN), "{run:?}");
    run
}

fn run_comment(scenario: &Scenario, github: &MockGitHub) -> RunOutput {
    run_comment_with_env(scenario, github, Some(7), &[])
}

fn get_body(post: &Value) -> String {
    post["body"].as_str().unwrap().into()
}

#[test]
fn one_comment_is_posted_for_new_items_and_then_edited() {
    let (scenario, github) =
        (Scenario::new(&[("a.py", TWO_FUNCTIONS)], &[("edited", "a.py:edit")]), MockGitHub::start());
    run_comment(&scenario, &github).assert_exit_code(0);
    assert_eq!(github.take_write_requests(), [""; 0]);

    scenario.client.commit_files(&[("a.py", "")]);
    run_comment(&scenario, &github).assert_exit_code(1);
    run_comment(&scenario, &github).assert_exit_code(1);
    assert_eq!(github.take_write_requests(), ["POST /issues/7/comments"]);

    scenario.client.commit_files(&[("a.py", TWO_FUNCTIONS)]);
    run_comment(&scenario, &github).assert_exit_code(0);
    assert_eq!(github.take_write_requests(), ["PATCH /issues/comments/0"]);
    assert!(get_body(&github.lock_state().comments[0]).contains("nothing needs a look"));
}

#[test]
fn the_comment_is_found_by_marker_and_author_on_any_page() {
    for user in [None, Some("maintainer")] {
        let ((scenario, _), github) = (create_half_stale_scenario(), MockGitHub::start());
        let post = |id| {
            let login = if id == 230 { user.unwrap_or(BOT) } else { "someone" };
            json!({"id": id, "user": {"login": login}, "body": "<!-- mcp-evidence:stale -->"})
        };
        github.lock_state().comments = (0..250).map(post).collect();
        github.lock_state().user = user;
        scenario.sandbox.write_file("event.json", r#"{"pull_request": {"number": 7}}"#);
        run_comment_with_env(&scenario, &github, None, &[("GITHUB_EVENT_PATH", "event.json")]).assert_exit_code(1);
        assert_eq!(github.take_write_requests(), ["PATCH /issues/comments/230"]);
    }
}

#[test]
fn a_read_only_token_falls_back_to_the_summary() {
    let ((scenario, _), github) = (create_half_stale_scenario(), MockGitHub::start());
    let forbidden = (403, String::new(), json!({"message": "Resource not accessible by integration"}));
    github.lock_state().queued_errors.extend([forbidden.clone(), forbidden]);
    assert!(run_comment(&scenario, &github).assert_exit_code(1).stderr.contains("see the job summary"));
    assert!(scenario.sandbox.read_file("summary.md").contains("a.py:5-6"));
    assert!(run_comment_with_env(&scenario, &github, None, &[]).assert_exit_code(2).stderr.contains("permissions"));
}

#[test]
fn a_rate_limit_is_retried_up_to_the_maximum_wait() {
    let ((scenario, _), github) = (create_half_stale_scenario(), MockGitHub::start());
    let limit = |status, headers: &str| (status, headers.into(), json!({"message": "API rate limit exceeded"}));
    github.lock_state().queued_errors.push_back(limit(429, "Retry-After: 86400\r\n"));
    assert!(run_comment(&scenario, &github).assert_exit_code(2).stderr.contains("rate limit"));
    assert_eq!(github.take_write_requests().len(), 1);

    let spent = "X-RateLimit-Remaining: 0\r\nX-RateLimit-Reset: 1\r\n";
    github.lock_state().queued_errors.extend([limit(403, "Retry-After: 1\r\n"), limit(403, spent)]);
    run_comment(&scenario, &github).assert_exit_code(1);
    assert_eq!((github.take_write_requests().len(), github.lock_state().comments.len()), (3, 1));
}

#[test]
fn the_token_follows_no_redirect_and_reaches_no_output() {
    let ((scenario, _), github) = (create_half_stale_scenario(), MockGitHub::start());
    github.lock_state().queued_errors.push_back((307, "Location: /elsewhere\r\n".into(), json!({})));
    run_comment(&scenario, &github).assert_exit_code(2);
    assert_eq!(github.take_write_requests(), ["POST /issues/7/comments"]);
    let refused = run_comment_with_env(&scenario, &github, Some(7), &[("GITHUB_TOKEN", &format!("{TOKEN}-old"))])
        .assert_exit_code(2);
    assert!(refused.stderr.contains("401"), "{}", refused.stderr);
    assert!(
        run_comment_with_env(&scenario, &github, Some(7), &[("GITHUB_TOKEN", "")])
            .assert_exit_code(2)
            .stderr
            .contains("GITHUB_TOKEN")
    );
}

#[test]
fn a_long_list_is_truncated_to_fit_a_comment() {
    let (scenario, github) = (create_large_scenario(200), MockGitHub::start());
    run_comment(&scenario, &github).assert_exit_code(1);
    assert!(get_body(&github.lock_state().comments[0]).contains(" items, "));
}

#[test]
fn the_tracking_issue_lists_new_items_first_and_closes_when_empty() {
    let ((scenario, _), github) = (create_half_stale_scenario(), MockGitHub::start());
    let track = |exit| {
        run_comment_with_env(&scenario, &github, None, &[]).assert_exit_code(exit);
        assert_eq!(github.lock_state().issues.len(), 1);
        github.lock_state().issues[0].clone()
    };
    assert!(get_body(&track(1)).contains("1 item to look at"));
    scenario.client.commit_files(&[("a.py", &TWO_FUNCTIONS.replace(['1', '2'], "3"))]);
    let text = get_body(&track(1));
    assert!(
        text.contains("1 new item to look at, 1 as before") && text.find("a.py:1-2") < text.find("a.py:5-6"),
        "{text}"
    );
    scenario.client.commit_files(&[("a.py", TWO_FUNCTIONS)]);
    assert_eq!(track(0)["state"], "closed");
    scenario.client.commit_files(&[("a.py", "")]);
    assert_eq!(track(1)["state"], "open");
}

#[test]
fn a_server_error_is_retried_after_looking_for_the_comment_again() {
    let ((scenario, _), github) = (create_half_stale_scenario(), MockGitHub::start());
    github.lock_state().queued_errors.push_back((502, String::new(), json!({})));
    run_comment(&scenario, &github).assert_exit_code(1);
    let state = github.lock_state();
    let requests = state.requests.iter().filter(|request| request.contains("/comments"));
    assert_eq!(requests.map(|request| &request[..3]).collect::<Vec<_>>(), ["GET", "POS", "GET", "POS"]);
    assert_eq!(state.comments.len(), 1);
}
