//! Runbooks in a SQLite database, served as skills on stdio.
//!
//! `sqlite-provider [FILE]` keeps them in FILE, which it sets up if it is new, or else in memory.

use std::sync::{Arc, Mutex};

use rusqlite::{Connection, OptionalExtension, Row};
use skillwire_server::{Announcer, BoxError, Caller, Draft, Provider, ProviderPage, Server, Tool};

const PAGE: u16 = 100;
/// The name of the one skill that has no row.
const STATUS: &str = "status";

#[derive(Clone)]
struct Runbooks {
    database: Arc<Mutex<Connection>>,
    announcer: Announcer,
}

impl Runbooks {
    fn open(path: impl AsRef<std::path::Path>) -> rusqlite::Result<Self> {
        let database = Connection::open(path)?;
        if !database.table_exists(None, "runbooks")? {
            database.execute_batch(include_str!("schema.sql"))?;
        }
        Ok(Self { database: Arc::new(Mutex::new(database)), announcer: Announcer::default() })
    }

    /// SQLite blocks, so it runs off the async threads.
    async fn query<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, BoxError> {
        let database = self.database.clone();
        let work = move || Ok(work(&*database.lock().map_err(|_| "a query panicked")?)?);
        tokio::task::spawn_blocking(work).await?
    }

    /// Made anew for each request. It is dynamic, so clients hold it to no digest.
    async fn status(&self) -> Result<Draft, BoxError> {
        let sql = "SELECT format('At %s UTC, %d runbooks are in use.', datetime(), count(*))
                   FROM runbooks WHERE NOT is_retired";
        let text: String = self.query(|db| db.query_row(sql, [], |row| row.get(0))).await?;
        Ok(Draft::new(STATUS, "Use to learn how many runbooks there are now.", text).dynamic())
    }
}

fn draft(row: &Row) -> rusqlite::Result<Draft> {
    let text = |column| row.get::<_, String>(column);
    let draft = Draft::new(text("name")?, text("description")?, text("instructions")?);
    Ok(draft.version(format!("{}.0.0", row.get::<_, u32>("revision")?)))
}

impl Provider for Runbooks {
    /// The cursor is the last name served, so a new row neither repeats nor hides another.
    async fn list(&self, _: &Caller, cursor: Option<&str>) -> Result<ProviderPage, BoxError> {
        let sql = "SELECT * FROM runbooks WHERE NOT is_retired AND name > ? ORDER BY name LIMIT ?";
        let after = cursor.unwrap_or_default().to_owned();
        let named = |row: &Row| Ok((row.get::<_, String>("name")?, draft(row)?));
        let rows =
            self.query(move |db| db.prepare(sql)?.query_map((after, PAGE), named)?.collect());
        let (names, mut drafts): (Vec<_>, Vec<_>) = rows.await?;
        if let Some(last) = names.get(usize::from(PAGE) - 1) {
            return Ok(ProviderPage::new(drafts).next(last));
        }
        drafts.push(self.status().await?);
        Ok(ProviderPage::new(drafts))
    }

    /// Finds the retired ones too.
    async fn get(&self, _: &Caller, name: &str) -> Result<Option<Draft>, BoxError> {
        if name == STATUS {
            return self.status().await.map(Some);
        }
        let (sql, name) = ("SELECT * FROM runbooks WHERE name = ?", name.to_owned());
        self.query(move |db| db.query_row(sql, [name], draft).optional()).await
    }

    fn announcer(&self) -> Option<&Announcer> {
        Some(&self.announcer)
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Save {
    /// Lower-case letters, digits and single hyphens.
    name: String,
    /// When to use it.
    description: String,
    /// The steps, in Markdown.
    instructions: String,
}

async fn save(runbooks: Runbooks, _: Caller, save: Save) -> Result<String, BoxError> {
    let Save { name, description, instructions } = save;
    // Refuse now what could not be served later.
    let skill = Draft::new(&name, &description, &instructions).build()?;
    if skill.name() != name || name == STATUS {
        return Err(format!("the name must be like `disk-full`, and not `{STATUS}`").into());
    }
    let sql = "INSERT INTO runbooks (name, description, instructions) VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE
               SET description = ?2, instructions = ?3, revision = revision + 1, is_retired = 0";
    runbooks.query(move |db| db.execute(sql, (name, description, instructions))).await?;
    runbooks.announcer.announce();
    Ok(format!("It is now the skill runbooks/{}.", skill.name()))
}

fn server(runbooks: Runbooks) -> Result<Server, BoxError> {
    let save =
        Tool::with_state("save_runbook", "Adds or replaces a runbook.", runbooks.clone(), save);
    let server = Server::builder().name("runbooks", env!("CARGO_PKG_VERSION"));
    Ok(server.provider("runbooks", runbooks).tool(save).build()?)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let path = std::env::args_os().nth(1).unwrap_or(":memory:".into());
    Ok(server(Runbooks::open(path)?)?.serve_stdio().await?)
}

#[cfg(test)]
mod tests;
