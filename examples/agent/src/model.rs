//! Which model to talk to. Nothing here concerns skills.

use std::{env, time::Duration};

use anyhow::bail;
use genai::{
    Client, ModelIden, ServiceTarget, WebConfig,
    adapter::AdapterKind,
    chat::{ChatOptions, ChatRequest, ChatResponse},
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
        let client = Client::builder()
            .with_chat_options(ChatOptions::default().with_max_tokens(options.max_tokens))
            .with_web_config(WebConfig::default().with_timeout(Duration::from_secs(600)));
        Ok(Self { client: client.build()?, target })
    }

    pub(crate) async fn ask(&self, chat: &ChatRequest) -> genai::Result<ChatResponse> {
        self.client.exec_chat(self.target.clone(), chat.clone(), None).await
    }
}
