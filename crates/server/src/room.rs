//! Bounds the memory of large replies, however many are asked for and however slowly they are read.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, LazyLock, mpsc},
    thread,
};

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::{context::blocking, rpc::Error};

/// One file of the largest default size, or four full pages.
const CAPACITY: usize = 16 << 20;
/// A reply this small is never kept waiting by large ones.
pub(crate) const SMALL: usize = 32 << 10;
/// Past this, a file is made into a reply on the one thread for such.
const LARGE: u64 = 1 << 20;

pub(crate) struct Room(Arc<Semaphore>);

/// Room that has been taken, if any was needed.
pub(crate) struct Claim(Option<OwnedSemaphorePermit>);

impl Default for Room {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(CAPACITY)))
    }
}

impl Room {
    /// Waits until there is room for about so many bytes.
    pub(crate) async fn take(&self, bytes: usize) -> Claim {
        if bytes <= SMALL {
            return Claim(None);
        }
        Claim(self.0.clone().acquire_many_owned(bytes.min(CAPACITY) as u32).await.ok())
    }
}

impl Claim {
    /// The same bytes, which keep the room that they need until they have been sent.
    pub(crate) fn hold(self, bytes: Bytes) -> Bytes {
        struct Held(Bytes, #[expect(dead_code)] OwnedSemaphorePermit);
        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        let Some(mut permit) = self.0.filter(|_| bytes.len() > SMALL) else { return bytes };
        drop(permit.split(permit.num_permits().saturating_sub(bytes.len())));
        Bytes::from_owner(Held(bytes, permit))
    }
}

/// Makes the reply for a file of `size` bytes, off the async threads.
///
/// An allocator such as glibc's keeps what a thread has freed for that thread. Were large replies
/// made in a pool, each of its threads would come to keep the memory of one.
pub(crate) async fn render<T: Send + 'static>(
    size: u64,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    type Job = Box<dyn FnOnce() + Send>;
    static JOBS: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (sender, jobs) = mpsc::channel::<Job>();
        thread::spawn(|| jobs.into_iter().for_each(|job| _ = catch_unwind(AssertUnwindSafe(job))));
        sender
    });
    if size <= LARGE {
        return blocking(work).await;
    }
    let (sender, result) = oneshot::channel();
    // A request that has been cancelled has given its room back.
    let _ = JOBS.send(Box::new(|| {
        if !sender.is_closed() {
            let _ = sender.send(work());
        }
    }));
    result.await.map_err(|_| Error::internal("the server failed on this request"))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn room_comes_back_when_the_last_slice_is_dropped() {
        let room = Room::default();
        let reply = room.take(CAPACITY).now_or_never().unwrap().hold(vec![0; 1 << 20].into());
        let slice = reply.slice(1..);
        drop(reply);
        assert!(room.take(CAPACITY).now_or_never().is_none());
        assert!(room.take(CAPACITY - (1 << 20)).now_or_never().is_some());
        drop(slice);
        assert!(room.take(usize::MAX).now_or_never().is_some());
    }
}
