//! The client runs on a thread of its own, so that not even a blocking call in it can outlast a deadline.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::api::{self, Api};
use super::connect::{Access, connect};
use super::discovery::{self, Served};
use super::objects;
use crate::diagnostics::{Problem, problem};
use crate::object::Item;
use crate::sources::backend::Request;

/// Each request under way takes a connection of its own.
const MOST_CONNECTIONS: usize = 12;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// How long past the deadline the worker gets to say what held it up.
const GRACE: Duration = Duration::from_millis(250);

pub enum Answer {
    Kinds(Served),
    Objects(Vec<Item<'static>>),
    Version(Option<String>),
}

/// Called during a fetch, with the number of finished reads and their total.
pub type OnProgress = dyn Fn(usize, usize) + Send + Sync;
type Answered = (Request, Result<Answer, Problem>);

/// What one fetch asks of the worker.
struct Order {
    requests: BTreeSet<Request>,
    deadline: Instant,
    replies: mpsc::Sender<Answered>,
}

pub struct Worker {
    orders: UnboundedSender<Order>,
    timeout: Duration,
}

impl Worker {
    /// `deadline` is for getting credentials.
    pub fn start(access: Access, deadline: Instant) -> Self {
        let (orders, received) = unbounded_channel();
        let timeout = access.timeout;
        // If the thread or its runtime can't start, the closed channel says so.
        let _ = std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
            if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() {
                runtime.block_on(serve(&access, deadline, received));
            }
        });
        Self { orders, timeout }
    }

    /// Answers every request, if only with a failure.
    pub fn ask(&self, requests: BTreeSet<Request>, deadline: Instant, progress: &OnProgress) -> Vec<Answered> {
        let (sender, receiver) = mpsc::channel();
        let mut replies = BTreeMap::new();
        let mut is_running = self.orders.send(Order { requests: requests.clone(), deadline, replies: sender }).is_ok();
        while is_running && replies.len() < requests.len() && Instant::now() < deadline + GRACE {
            match receiver.recv_timeout(PROGRESS_INTERVAL) {
                Ok((request, answer)) => _ = replies.insert(request, answer),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => is_running = false,
            }
            progress(replies.len(), requests.len());
        }
        let stopped = problem!(SystemFailure, "the cluster client could not run");
        let unanswered = if is_running { api::timed_out(self.timeout, None) } else { stopped };
        for request in requests {
            replies.entry(request).or_insert_with(|| Err(unanswered.clone()));
        }
        replies.into_iter().collect()
    }
}

async fn serve(access: &Access, deadline: Instant, mut orders: UnboundedReceiver<Order>) {
    let connection = &connect(access, deadline).await;
    while let Some(Order { requests, deadline, replies }) = orders.recv().await {
        let replies = &replies;
        futures_util::stream::iter(requests)
            .for_each_concurrent(MOST_CONNECTIONS, |request| async move {
                let answer = match connection {
                    Ok(connection) => answer(&Api { connection, deadline }, &request).await,
                    Err(problem) => Err(problem.clone()),
                };
                let _ = replies.send((request, answer));
            })
            .await;
    }
}

async fn answer(api: &Api<'_>, request: &Request) -> Result<Answer, Problem> {
    match request {
        Request::Kinds { group, version } => {
            discovery::kinds(api, group.as_deref(), version.as_deref()).await.map(Answer::Kinds)
        }
        Request::Version => discovery::version(api).await.map(Answer::Version),
        Request::Objects(read) => objects::read(api, read).await.map(Answer::Objects),
    }
}
