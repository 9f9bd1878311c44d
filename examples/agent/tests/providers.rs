//! The agent against scripted endpoints of both providers, on loopback.

use std::{
    process::Stdio,
    sync::{Arc, Mutex},
};

use axum::{Router, http::HeaderMap, routing::post};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpListener, process::Command};

const PROVIDERS: [&str; 2] = ["anthropic", "openai"];

/// The tool calls of each turn. After the last, the model answers.
type Script = Vec<Vec<(&'static str, Value)>>;

struct Run {
    status: Option<i32>,
    answer: String,
    shown: String,
    requests: Vec<Value>,
}

impl Run {
    /// For each request, how often it holds the last line of this file of the example skills.
    fn copies(&self, path: &str) -> Vec<usize> {
        let text = std::fs::read_to_string(format!("../skills/{path}")).unwrap();
        let line = json!(text.lines().last().unwrap()).to_string();
        let line = &line[1..line.len() - 1];
        self.requests.iter().map(|request| request.to_string().matches(line).count()).collect()
    }
}

fn reply(provider: &str, turn: usize, calls: Option<&Vec<(&str, Value)>>) -> Value {
    let numbered =
        calls.into_iter().flatten().zip(0..).map(|(call, at)| (format!("call-{turn}-{at}"), call));
    if provider == "anthropic" {
        let blocks = numbered.map(|(id, (name, input))| json!({"type": "tool_use", "id": id, "name": name, "input": input}));
        let content =
            calls.map_or(json!([{"type": "text", "text": "Done.\u{1b}"}]), |_| blocks.collect());
        return json!({"content": content, "usage": {"input_tokens": 100, "output_tokens": 7}});
    }
    let blocks = numbered.map(|(id, (name, input))| {
        json!({"type": "function", "id": id, "function": {"name": name, "arguments": input.to_string()}})
    });
    let message = calls.map_or(
        json!({"content": "Done.\u{1b}"}),
        |_| json!({"tool_calls": blocks.collect::<Value>()}),
    );
    json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 100, "completion_tokens": 7}})
}

fn agent() -> Command {
    let mut agent = Command::new(env!("CARGO_BIN_EXE_agent"));
    for name in
        ["AGENT_PROVIDER", "AGENT_MODEL", "AGENT_URL", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"]
    {
        agent.env_remove(name);
    }
    agent
}

async fn run(provider: &'static str, typed: &str, script: Script) -> Run {
    run_with(provider, typed, move |turn| reply(provider, turn, script.get(turn - 1))).await
}

/// `replies` gives the body of the response for each turn, counted from 1.
async fn run_with(
    provider: &'static str,
    typed: &str,
    replies: impl Fn(usize) -> Value + Clone + Send + Sync + 'static,
) -> Run {
    let requests = Arc::new(Mutex::new(Vec::<Value>::new()));
    let seen = requests.clone();
    let handler = move |headers: HeaderMap, body: String| async move {
        let key = headers.get("x-api-key").or(headers.get("authorization")).unwrap();
        assert!(key.to_str().unwrap().ends_with("for-this-url"));
        let mut seen = seen.lock().unwrap();
        seen.push(serde_json::from_str(&body).unwrap());
        let reply = replies(seen.len());
        ([("content-type", "application/json")], reply.to_string())
    };
    let path = if provider == "anthropic" { "/v1/messages" } else { "/v1/chat/completions" };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route(path, post(handler))).into_future());

    let mut agent = agent();
    agent.args(["--provider", provider, "--model", "scripted", "--url", &url, "Use git bisect."]);
    agent.envs([("AGENT_API_KEY", "for-this-url"), ("OPENAI_API_KEY", "other"), ("NO_PROXY", "*")]);
    agent.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = agent.spawn().unwrap();
    child.stdin.take().unwrap().write_all(typed.as_bytes()).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    let [answer, shown] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let requests = requests.lock().unwrap().clone();
    Run { status: output.status.code(), answer, shown, requests }
}

fn load() -> (&'static str, Value) {
    ("load_skill", json!({"name": "flaky-test-triage"}))
}

#[tokio::test]
async fn a_skill_is_absent_until_the_model_asks_for_it() {
    for provider in PROVIDERS {
        let read = ("read_skill_file", json!({"path": "references/causes.md"}));
        let run = run(provider, "y\n", vec![vec![load()], vec![read, load()]]).await;
        assert_eq!((run.status, &*run.answer), (Some(0), "Done.\u{fffd}\n"), "{}", run.shown);

        let first = &run.requests[0];
        let system = first.get("system").unwrap_or(&first["messages"][0]["content"]);
        assert!(
            system.as_str().unwrap().contains(r#"<skill name="git-bisect" origin="examples">"#)
        );
        assert!(first["tools"].to_string().contains("load_skill"));
        assert_eq!(run.copies("flaky-test-triage/SKILL.md"), [0, 1, 1]);
        assert_eq!(run.copies("flaky-test-triage/references/causes.md"), [0, 0, 1]);
        assert_eq!(
            run.requests[2].to_string().matches("call-2-1").count(),
            2,
            "a call and its result"
        );
        // The task names it, but the model did not.
        assert_eq!(run.copies("git-bisect/SKILL.md"), [0, 0, 0]);

        for words in [
            "<available_skills>",
            "[model] load_skill",
            "[approve] Load flaky-test-triage from examples?",
            "in all 300 in, 21 out",
        ] {
            assert!(run.shown.contains(words), "{words}: {}", run.shown);
        }
    }
}

#[tokio::test]
async fn a_skill_that_the_user_declines_never_reaches_the_model() {
    for (provider, typed) in PROVIDERS.into_iter().zip(["v\nn\n", ""]) {
        let run = run(provider, typed, vec![vec![load()]]).await;
        assert_eq!(run.copies("flaky-test-triage/SKILL.md"), [0, 0]);
        assert!(run.requests[1].to_string().contains("the user did not approve"));
        assert_eq!(run.shown.contains("references/causes.md"), typed.starts_with('v'));
    }
}

#[tokio::test]
async fn a_model_that_never_answers_is_stopped() {
    let run = run("openai", "", vec![vec![("run_shell", json!({}))]; 20]).await;
    assert_eq!((run.status, run.requests.len()), (Some(2), 12));
    assert!(run.requests[1].to_string().contains("no such tool"));
}

#[tokio::test]
async fn a_reply_that_was_cut_off_is_no_answer_and_runs_no_tool() {
    let anthropic = |calls: &[Value]| {
        let content = [&[json!({"type": "text", "text": "First,"})], calls].concat();
        ("anthropic", json!({"content": content, "stop_reason": "max_tokens"}))
    };
    let openai = |arguments: &[&str]| {
        let calls = Value::from_iter(arguments.iter().map(|arguments| {
            json!({"type": "function", "id": "a", "function": {"name": "load_skill", "arguments": arguments}})
        }));
        let message = json!({"content": "First,", "tool_calls": calls});
        ("openai", json!({"choices": [{"message": message, "finish_reason": "length"}]}))
    };
    for (provider, body) in [
        anthropic(&[]),
        anthropic(&[
            json!({"type": "tool_use", "id": "a", "name": "load_skill", "input": load().1}),
        ]),
        openai(&[]),
        openai(&[r#"{"name": "git-bisect"}"#]),
        openai(&[r#"{"name": "git-bisect"}"#, r#"{"name": "fla"#]),
    ] {
        let run = run_with(provider, "", move |_| body.clone()).await;
        assert_eq!(
            (run.status, &*run.answer, run.requests.len()),
            (Some(2), "", 1),
            "{}",
            run.shown
        );
        assert!(run.shown.contains("Raise --max-tokens from 4096"), "{}", run.shown);
        assert!(run.shown.contains("[unfinished] First,") && !run.shown.contains("[model]"));
    }
}

#[tokio::test]
async fn with_no_model_it_says_how_to_configure_one() {
    let output = agent().output().await.unwrap();
    let shown = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "--url"].iter().all(|it| shown.contains(it)));
}
