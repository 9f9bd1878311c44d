//! A task board: three tools over a small store, and two embedded skills that teach different ways
//! to use them. Serves stdio.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skillwire_server::{BoxError, BuildError, Caller, Server, Tool, embed};
use tokio::sync::Mutex;

/// A task's id is its place here, from 1.
type Board = Arc<Mutex<Vec<Task>>>;

#[derive(Clone, Serialize)]
struct Task {
    id: usize,
    title: String,
    status: Status,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Open,
    Doing,
    Done,
}

#[derive(Deserialize, JsonSchema)]
struct Add {
    /// What is to be done, in one line.
    title: String,
}

async fn add_task(board: Board, _: Caller, Add { title }: Add) -> Result<Task, BoxError> {
    if title.trim().is_empty() {
        return Err("a task needs a title".into());
    }
    let mut tasks = board.lock().await;
    let task = Task { id: tasks.len() + 1, title, status: Status::Open };
    tasks.push(task.clone());
    Ok(task)
}

#[derive(Deserialize, JsonSchema)]
struct List {
    /// Only the tasks with this status.
    status: Option<Status>,
}

async fn list_tasks(board: Board, _: Caller, List { status }: List) -> Result<Vec<Task>, BoxError> {
    let is_wanted = |task: &&Task| status.is_none_or(|status| task.status == status);
    Ok(board.lock().await.iter().filter(is_wanted).cloned().collect())
}

#[derive(Deserialize, JsonSchema)]
struct Move {
    /// As `list_tasks` gives it.
    id: usize,
    status: Status,
}

async fn move_task(board: Board, _: Caller, Move { id, status }: Move) -> Result<Task, BoxError> {
    let mut tasks = board.lock().await;
    let task = tasks.iter_mut().find(|task| task.id == id);
    let task = task.ok_or(format!("there is no task {id}; `list_tasks` gives the ids"))?;
    task.status = status;
    Ok(task.clone())
}

fn server() -> Result<Server, BuildError> {
    let board = Board::default();
    Server::builder()
        .name("task-board", env!("CARGO_PKG_VERSION"))
        .skills(embed!("$CARGO_MANIFEST_DIR/skills"))
        .tool(Tool::with_state("add_task", "Adds an open task.", board.clone(), add_task))
        .tool(Tool::with_state("move_task", "Sets a task's status.", board.clone(), move_task))
        .tool(Tool::with_state("list_tasks", "Lists the tasks.", board, list_tasks).read_only())
        .build()
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    Ok(server()?.serve_stdio().await?)
}

#[cfg(test)]
mod tests;
