//! A stockroom server on rmcp, the official Rust SDK, which gains two skills for its tools. All but
//! `main` is plain rmcp. Serves stdio.

use std::collections::BTreeMap;

use rmcp::{
    ServerHandler, ServiceExt, handler::server::wrapper::Parameters, tool, tool_handler,
    tool_router, transport::stdio,
};
use skillwire_rmcp::{BoxError, Server, WithSkills, embed};
use tokio::sync::Mutex;

#[derive(Default)]
struct Stockroom(Mutex<BTreeMap<String, u32>>);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Adjust {
    item: String,
    /// How many to add. A negative number takes some away.
    change: i32,
}

#[tool_router]
impl Stockroom {
    #[tool(description = "Lists each item with its number in stock.")]
    async fn list_stock(&self) -> String {
        let stock = self.0.lock().await;
        let lines = stock.iter().map(|(item, count)| format!("{item:?}: {count}\n"));
        format!("Items: {}\n{}", stock.len(), lines.collect::<String>())
    }

    #[tool(description = "Adds to an item's number in stock, or takes from it.")]
    async fn adjust_stock(
        &self,
        Parameters(Adjust { item, change }): Parameters<Adjust>,
    ) -> Result<String, String> {
        let mut stock = self.0.lock().await;
        let before = stock.get(&item).copied().unwrap_or(0);
        let after = before
            .checked_add_signed(change)
            .ok_or(format!("{before} are in stock, which cannot change by {change}"))?;
        stock.insert(item, after);
        Ok(format!("{after} are in stock."))
    }
}

#[tool_handler(name = "stockroom")]
impl ServerHandler for Stockroom {}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let skills = Server::builder().skills(embed!("$CARGO_MANIFEST_DIR/skills")).build()?;
    WithSkills::new(Stockroom::default(), skills).serve(stdio()).await?.waiting().await?;
    Ok(())
}
