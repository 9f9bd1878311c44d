//! Which model to talk to. Nothing here concerns skills.

use std::{env, time::Duration};

use anyhow::{Context, bail};
use genai::{
    Client, ModelIden, ServiceTarget, WebConfig,
    adapter::AdapterKind,
    chat::{ChatOptions, ChatRequest, ChatResponse, StopReason},
    resolver::{AuthData, Endpoint},
};

const HOW: &str = "\
Configure a model in one of these ways:
  ANTHROPIC_API_KEY=... agent --provider anthropic --model MODEL 'TASK'
  OPENAI_API_KEY=...    agent --provider openai --model MODEL 'TASK'
  agent --url http://127.0.0.1:8080/v1 --model MODEL 'TASK'    (llama.cpp, Ollama, vLLM and so on)";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The API to speak
    #[arg(long, env = "AGENT_PROVIDER", default_value = "openai")]
    provider: Provider,
    /// The model's name at its provider
    #[arg(long, env = "AGENT_MODEL")]
    model: Option<String>,
    /// The base URL of another server with that API. Its key, if any, goes in AGENT_API_KEY
    #[arg(long, env = "AGENT_URL", hide_env_values = true)]
    url: Option<String>,
    /// The most tokens in one reply
    #[arg(long, value_name = "N", default_value_t = 4096)]
    max_tokens: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Provider {
    Anthropic,
    Openai,
}

pub(crate) struct Model {
    client: Client,
    target: ServiceTarget,
    max_tokens: u32,
}

impl Model {
    pub(crate) fn new(options: Options) -> anyhow::Result<Self> {
        let Some(name) = options.model else { bail!("no model is configured. {HOW}") };
        let (adapter, home, variable) = match options.provider {
            Provider::Anthropic => {
                (AdapterKind::Anthropic, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY")
            }
            Provider::Openai => {
                (AdapterKind::OpenAI, "https://api.openai.com/v1", "OPENAI_API_KEY")
            }
        };
        // A provider's key goes to that provider alone.
        let (url, key) = match (options.url.as_deref(), env::var(variable)) {
            (Some(url), _) => (url, env::var("AGENT_API_KEY").unwrap_or_else(|_| "none".into())),
            (None, Ok(key)) => (home, key),
            (None, Err(_)) => bail!("{variable} is not set. {HOW}"),
        };
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(format!("{}/", url.trim_end_matches('/'))),
            auth: AuthData::Key(key),
            model: ModelIden::new(adapter, name),
        };
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let max_tokens = options.max_tokens;
        let chat = ChatOptions::default().with_max_tokens(max_tokens).with_capture_raw_body(true);
        let client = Client::builder()
            .with_chat_options(chat)
            .with_web_config(WebConfig::default().with_timeout(Duration::from_secs(600)));
        Ok(Self { client: client.build()?, target, max_tokens })
    }

    /// The model's next reply. One that was cut off is an error, since its text is no answer and
    /// its tool calls may lack arguments even where they are valid JSON.
    pub(crate) async fn ask(&self, chat: &ChatRequest) -> anyhow::Result<ChatResponse> {
        let reply = self.client.exec_chat(self.target.clone(), chat.clone(), None).await;
        let (reason, text) = match &reply {
            Ok(reply) => (reply.stop_reason.clone(), reply.texts().concat()),
            // OpenAI sends a call's arguments as text, and genai fails on the half of one.
            Err(genai::Error::ChatResponseGeneration { response_body, .. }) => {
                let choice = &response_body["choices"][0];
                let reason = choice["finish_reason"].as_str().map(|it| it.to_owned().into());
                (reason, choice["message"]["content"].as_str().unwrap_or_default().into())
            }
            Err(_) => (None, String::new()),
        };
        let cause = match reason {
            Some(StopReason::MaxTokens(_)) => format!(
                "the token limit. Raise --max-tokens from {}, or shorten the task if the model's context is full",
                self.max_tokens
            ),
            Some(StopReason::ContentFilter(_)) => "the provider's content filter".into(),
            _ => return reply.context("the model could not be asked"),
        };
        let start = if text.is_empty() { text } else { format!("\n[unfinished] {text}") };
        bail!("the model's reply was cut off by {cause}. No tool call in it was run.{start}")
    }
}
