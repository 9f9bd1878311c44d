//! Serves the skills of one JSON file over stdio, and follows its changes.
//!
//! ```sh
//! echo '{"tea": {"description": "Use to brew tea.", "instructions": "Steep."}}' > prompts.json
//! cargo run -p custom-source -- prompts.json
//! ```

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use skillwire_server::{
    Draft, Server,
    catalog::{BoxError, Changes, Source, Waker},
};

#[derive(serde::Deserialize)]
struct Prompt {
    description: String,
    instructions: String,
}

#[derive(Clone)]
struct PromptFile {
    path: PathBuf,
    waker: Option<Waker>,
}

impl Source for PromptFile {
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn watch(&mut self, waker: Waker) {
        self.waker = Some(waker);
    }

    fn scan(&mut self, changes: &mut Changes) -> Result<(), BoxError> {
        if let Some(waker) = &self.waker {
            waker.wake_after(Duration::from_millis(500));
        }
        // If this fails, the catalog goes on serving the skills of the last good scan.
        let prompts: BTreeMap<String, Prompt> =
            serde_json::from_slice(&std::fs::read(&self.path)?)?;
        for (name, prompt) in prompts {
            changes.put(&name, Draft::new(&name, prompt.description, prompt.instructions))?;
        }
        changes.remove_others();
        Ok(())
    }
}

fn server(path: PathBuf) -> Result<Server, BoxError> {
    let source = PromptFile { path, waker: None };
    Ok(Server::builder().catalog(|catalog| catalog.source("prompts", source)).build()?)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let path = std::env::args_os().nth(1).ok_or("give the path of a JSON file")?;
    let server = server(path.into())?;
    server.catalog().ready().await?;
    Ok(server.serve_stdio().await?)
}

#[cfg(test)]
mod tests;
