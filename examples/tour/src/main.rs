//! A real server and a real client on a folder of skills, with the wire between them on show.
//!
//! `cargo run -p tour [FOLDER]`

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::Context;
use serde_json::{Value, json};
use skillwire_client::{Registry, Source};
use skillwire_protocol::text::{printable, shorten};
use skillwire_server::Server;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let examples = || PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../skills"));
    let folder = std::env::args_os().nth(1).map_or_else(examples, PathBuf::from);
    let server = Server::builder().root(&folder).build()?;
    let catalog = server.catalog().snapshot().await;

    say("1. Negotiation: the client finds out the era and the dialect, and lists the skills.\n");
    let source = Source::stream(move || tapped(server.pipe())).label("tour");
    let registry = Registry::builder().source(source).follow(false).start()?;
    let prompt = registry.prompt().await;
    let status = registry.status().await.remove(0);
    let (era, dialect) = status.era.zip(status.dialect).context("the client could not connect")?;
    say(&format!(
        "\n   Agreed: the {era} era and the {dialect} dialect. Skills: {}.",
        status.skills
    ));

    say("\n2. The system prompt gets the index. No skill has been fetched.\n");
    quote(prompt.text(), 40);

    let skills = registry.skills().await;
    let chosen = skills.iter().find(|entry| entry.is_model_invocable());
    let call = json!({"name": chosen.context("the folder holds no skill for a model")?.name()});
    say(&format!("\n3. A model would now call a tool. The tour does it: load_skill {call}\n"));
    let output = registry.conversation().call("load_skill", &call).await.context("no such tool")?;
    if let Some(error) = output.error() {
        return Err(error.clone().into());
    }
    say("\n   Size, digest and frontmatter agree with the listing, so the model is given:\n");
    quote(output.text(), 14);

    let index = prompt.text().len();
    let content: u64 =
        catalog.skills().flat_map(|skill| skill.files()).map(|file| file.size()).sum();
    let share = 100.0 * index as f64 / content as f64;
    say(&format!(
        "\n4. The index is {index} bytes and all content is {content} bytes: {share:.1}%."
    ));
    Ok(())
}

fn say(text: &str) {
    // The reader may be `head`.
    let _ = writeln!(stdout(), "{}", printable(text));
}

fn quote(text: &str, most_lines: usize) {
    text.lines().take(most_lines).for_each(|line| say(&format!("   | {line}")));
    if let more @ 1.. = text.lines().skip(most_lines).count() {
        say(&format!("   | ({more} more lines)"));
    }
}

/// Stands between a client and `server`, and prints what passes.
fn tapped(server: DuplexStream) -> DuplexStream {
    let (client, ours) = tokio::io::duplex(1 << 16);
    let ((requests, to_client), (replies, to_server)) =
        (tokio::io::split(ours), tokio::io::split(server));
    tokio::spawn(relay("-->", requests, to_server));
    tokio::spawn(relay("<--", replies, to_client));
    client
}

async fn relay(
    arrow: &str,
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
) -> anyhow::Result<()> {
    let mut lines = BufReader::new(from).lines();
    while let Some(line) = lines.next_line().await? {
        let mut message: Value = serde_json::from_str(&line)?;
        let shown = match message["method"].take() {
            // Each request repeats the version and the client's capabilities. Once is enough.
            Value::String(method) if method != "server/discover" => {
                message["params"].as_object_mut().and_then(|params| params.remove("_meta"));
                format!("{method} {}", message["params"])
            }
            Value::String(method) => format!("{method} {}", message["params"]),
            _ => message.get("error").unwrap_or(&message["result"]).to_string(),
        };
        say(&format!("   {arrow} {}", shorten(&shown, 330)));
        to.write_all((line + "\n").as_bytes()).await?;
    }
    Ok(())
}
