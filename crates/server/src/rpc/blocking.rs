//! Runs work that reads the disk, or takes long, off the async threads.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{LazyLock, mpsc},
    thread,
};

use skillwire_protocol::jsonrpc::ErrorObject;
use tokio::sync::oneshot;

/// Files above this size are encoded on one thread, so that the allocator does not keep a large
/// buffer for every thread of the pool.
const LARGE_FILE: u64 = 1 << 20;

/// The error for a request whose work panicked.
pub(crate) fn panicked() -> ErrorObject {
    ErrorObject::internal("the server failed on this request")
}

pub(crate) async fn run<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ErrorObject> {
    tokio::task::spawn_blocking(work).await.map_err(|_| panicked())
}

/// As [`run`], for work that holds a file of `size` bytes.
pub(crate) async fn run_on_file<T: Send + 'static>(
    size: u64,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ErrorObject> {
    type Job = Box<dyn FnOnce() + Send>;
    static LARGE_FILE_THREAD: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (sender, jobs) = mpsc::channel::<Job>();
        thread::spawn(|| jobs.into_iter().for_each(|job| _ = catch_unwind(AssertUnwindSafe(job))));
        sender
    });
    if size <= LARGE_FILE {
        return run(work).await;
    }
    let (sender, result) = oneshot::channel();
    let _ = LARGE_FILE_THREAD.send(Box::new(|| {
        // A cancelled request has given its reservation back, so it must not use the memory.
        if !sender.is_closed() {
            let _ = sender.send(work());
        }
    }));
    result.await.map_err(|_| panicked())
}
