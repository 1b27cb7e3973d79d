//! Many turns in one process, against a real Chromium and the simulated sites.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::Duration;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinHandle;

use super::send::{Destination, Input, SendOptions, SendRequest};
use super::*;
use crate::base::caller::{Caller, Interrupt, Progress};
use crate::base::error::{Code, Result, Sent};
use crate::base::poller::Poller;
use crate::support::chrome::Chrome;
use crate::support::eventually;
use crate::support::site::Site;

const LONG: Duration = Duration::from_secs(600);

struct World {
    chrome: Chrome,
    site: Site,
    service: Service,
    browser: BrowserId,
    folder: tempfile::TempDir,
}

/// A query that runs as a task of its own, which it can only do if its future is `Send`.
struct Turn {
    caller: Caller,
    progress: UnboundedReceiver<Progress>,
    /// The reply, or `None` if the query was dropped, and how often it had waited by then.
    task: JoinHandle<(Option<Result<Reply>>, usize)>,
}

impl World {
    fn new() -> Self {
        let (folder, site) = (tempfile::tempdir().unwrap(), Site::start());
        let chrome = Chrome::start(&folder.path().join("browser"), site.port);
        let browser = BrowserId::from_data_dir(&folder.path().join("browser")).unwrap();
        Self {
            chrome,
            site,
            service: Service::new(Home::at(&folder.path().join("home")).unwrap()).unwrap(),
            browser,
            folder,
        }
    }

    /// Reaches the browser through a relay from now on, and gives the number of connections made to it.
    async fn count_connections(&mut self) -> Arc<AtomicUsize> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("ws://{}{}", listener.local_addr().unwrap(), self.chrome.socket_path);
        self.browser = BrowserId::from_address(&address).unwrap();
        let (count, port) = (Arc::new(AtomicUsize::new(0)), self.chrome.port);
        let counted = count.clone();
        tokio::spawn(async move {
            while let Ok((mut ours, _)) = listener.accept().await {
                counted.fetch_add(1, Ordering::SeqCst);
                let mut chrome = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
                ours.set_nodelay(true).and(chrome.set_nodelay(true)).unwrap();
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut ours, &mut chrome).await });
            }
        });
        count
    }

    fn query(&self, vendor: &str, prompt: &str) -> Turn {
        self.query_until_wait(vendor, prompt, usize::MAX)
    }

    /// Drops the query when it is about to wait for the `last_wait`th time.
    fn query_until_wait(&self, vendor: &str, prompt: &str, last_wait: usize) -> Turn {
        let browser = Some(self.browser.clone());
        let (service, selection) =
            (self.service.clone(), Selection { vendor: Some(vendor.into()), browser, ..Selection::default() });
        let request = request(prompt);
        let (caller, progress) = Caller::new(Duration::from_secs(120));
        let its_caller = caller.clone();
        let task = tokio::spawn(async move {
            let (mut query, mut waits) = (Box::pin(service.query(&its_caller, &selection, request)), 0);
            let reply = std::future::poll_fn(|context| match query.as_mut().poll(context) {
                Poll::Ready(reply) => Poll::Ready(Some(reply)),
                Poll::Pending => {
                    waits += 1;
                    if waits >= last_wait { Poll::Ready(None) } else { Poll::Pending }
                }
            });
            let reply = reply.await;
            drop(query);
            its_caller.await_cleanups().await;
            (reply, waits)
        });
        Turn { caller, progress, task }
    }

    fn submissions_of(&self, prompt: &str) -> Vec<Value> {
        self.site.submissions().into_iter().filter(|submitted| submitted["prompt"] == prompt).collect()
    }

    /// Asserts that the prompt went out once and that the reply is its whole answer.
    #[track_caller]
    fn assert_answered(&self, prompt: &str, reply: Result<Reply>) {
        let answer = reply.unwrap_or_else(|error| panic!("{prompt}: {error:?}")).session.answer_text;
        let answers: Vec<Value> =
            self.submissions_of(prompt).iter().map(|submitted| submitted["answer"].clone()).collect();
        assert_eq!(answers, [json!(answer)], "{prompt}");
    }

    /// Asking again after a drop gives the answer, unless the drop came between storing the session and clicking.
    async fn assert_recovers(&self, vendor: &str, prompt: &str) {
        match self.query(vendor, prompt).reply().await {
            Err(error) if error.code == Code::Uncertain => assert_eq!(self.submissions_of(prompt).len(), 0),
            reply => self.assert_answered(prompt, reply),
        }
    }
}

impl Turn {
    async fn reply(self) -> Result<Reply> {
        self.task.await.unwrap().0.unwrap()
    }

    async fn await_progress(&mut self, is_wanted: impl Fn(&Progress) -> bool) {
        while !is_wanted(&self.progress.recv().await.unwrap()) {}
    }
}

pub(super) fn request(prompt: &str) -> SendRequest {
    SendRequest {
        schema: None,
        input: Input { prompt: Some(prompt.into()), ..Input::default() },
        files: Vec::new(),
        destination: Some(Destination::NewChat),
        send: SendOptions { lifetime: LONG, upload_timeout: LONG, ..SendOptions::default() },
        follow: FollowOptions { grace: LONG, ..FollowOptions::default() },
    }
}

fn seeded_numbers(range: std::ops::Range<usize>, count: usize) -> Vec<usize> {
    let mut runner = TestRunner::new(crate::seeded());
    (0..count).map(|_| range.new_tree(&mut runner).unwrap().current()).collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn eight_turns_share_one_connection_and_a_hung_or_dropped_one_harms_no_other() {
    let mut world = World::new();
    let connections = world.count_connections().await;
    // With no address the chat cannot be opened anew, so this turn keeps calling its hung tab to the end.
    world.site.set(json!({ "hold": true, "noUrl": true }));
    let mut hung = world.query("gemini", "Hung");
    hung.await_progress(|progress| matches!(progress, Progress::Writing { .. })).await;
    let (tab, _) = world.chrome.tabs().into_iter().find(|(_, url)| url.contains("gemini")).unwrap();
    world.chrome.block(&tab, "alert('This blocks the page.')");

    world.site.set(json!({}));
    let dropped = world.query_until_wait("grok", "Dropped", seeded_numbers(1..60, 1)[0]);
    let vendors = ["chatgpt", "chatgpt", "claude", "claude", "grok", "grok"];
    let others: Vec<Turn> = (0..6).map(|number| world.query(vendors[number], &format!("Turn {number}"))).collect();
    for (number, turn) in others.into_iter().enumerate() {
        world.assert_answered(&format!("Turn {number}"), turn.reply().await);
    }
    assert!(dropped.task.await.unwrap().0.is_none() && !hung.task.is_finished());
    world.assert_recovers("grok", "Dropped").await;

    hung.caller.interrupt(Interrupt::User);
    let error = hung.reply().await.err().unwrap();
    assert_eq!((error.code, error.sent), (Code::Interrupted, Some(Sent::Yes)));
    assert_eq!((world.submissions_of("Hung").len(), connections.load(Ordering::SeqCst)), (1, 1));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_turn_that_is_dropped_at_any_await_sends_at_most_once_and_leaves_no_draft() {
    let world = World::new();
    let (_, waits) = world.query("grok", "Whole").task.await.unwrap();
    let stops = seeded_numbers(1..waits, 16);
    for (round, stops) in stops.chunks(4).enumerate() {
        let prompts: Vec<String> = (0..stops.len()).map(|number| format!("Round {round} turn {number}")).collect();
        let turns: Vec<Turn> =
            prompts.iter().zip(stops).map(|(prompt, &stop)| world.query_until_wait("grok", prompt, stop)).collect();
        for turn in turns {
            turn.task.await.unwrap();
        }
        futures_util::future::join_all(prompts.iter().map(|prompt| world.assert_recovers("grok", prompt))).await;
    }

    // Send never shows, so this turn waits with its text in the composer.
    world.site.set(json!({ "remove": ["send"] }));
    let typing = world.query("claude", "Unsent");
    let (tab, _) = eventually(|| world.chrome.tabs().into_iter().find(|(_, url)| url.contains("claude")));
    world.chrome.until(&tab, "window.site?.draft()");
    typing.task.abort();
    assert!(typing.task.await.is_err_and(|ended| ended.is_cancelled()));
    typing.caller.await_cleanups().await;
    assert_eq!(world.chrome.eval(&tab, "site.draft()"), "");
    eventually(|| (!world.chrome.is_attached(&tab)).then_some(()));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_turns_of_one_process_exclude_each_other_and_report_their_progress() {
    let world = World::new();
    world.site.set(json!({ "hold": true }));
    let mut turns = [world.query("claude", "Same"), world.query("claude", "Same")];
    for turn in &mut turns {
        turn.await_progress(|progress| matches!(progress, Progress::Writing { .. })).await;
    }
    world.site.release();
    let callers = turns.each_ref().map(|turn| turn.caller.clone());
    for turn in turns {
        world.assert_answered("Same", turn.reply().await);
    }
    let warnings: Vec<String> =
        callers.iter().flat_map(Caller::take_warnings).map(|warning| warning.code().to_owned()).collect();
    assert_eq!(warnings, ["joined-session"]);

    world.site.set(json!({}));
    let Turn { mut progress, task, .. } = world.query("claude", "Other");
    let session_id = task.await.unwrap().0.unwrap().unwrap().session.session_id;
    let events: Vec<Progress> = std::iter::from_fn(|| progress.try_recv().ok()).collect();
    assert_eq!(events[..3], [Progress::Loading, Progress::Typing, Progress::Sending { session_id }]);
    assert!(matches!(events.last(), Some(Progress::Writing { chars: 1.., .. })), "{events:?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_service_reconnects_after_the_browser_restarts() {
    let mut world = World::new();
    world.site.set(json!({ "hold": true }));
    let mut turn = world.query("claude", "Before");
    turn.await_progress(|progress| matches!(progress, Progress::Writing { .. })).await;
    let has_address = |listing: &sessions::Listing| listing.sessions[0].conversation_url.is_some();
    let everything = Selection::default();
    let list = || world.service.list_sessions(&turn.caller, &everything, Default::default(), 1);
    let listing = Poller::every(Duration::from_millis(10)).for_at_most(LONG).until(list, has_address).await;
    assert!(has_address(&listing.unwrap()));
    world.chrome.stop();
    assert_eq!(turn.reply().await.err().unwrap().code, Code::Disconnected);

    world.chrome = Chrome::start(&world.folder.path().join("browser"), world.site.port);
    world.site.release();
    world.assert_answered("Before", world.query("claude", "Before").reply().await);
}

/// Fails to compile, rather than to run, if a use case cannot be served from a thread pool.
#[allow(dead_code)]
fn every_use_case_is_send(service: &Service, caller: &Caller, selection: &Selection) {
    fn is_send<F: Future<Output: Send> + Send>(_: F) {}
    fn any<T: Send>() -> T {
        unreachable!("this is never run")
    }
    is_send(service.doctor(caller, selection, any()));
    is_send(service.status(caller, selection, any()));
    is_send(service.open(caller, selection, any()));
    is_send(service.query(caller, selection, any()));
    is_send(service.render(caller, selection, any()));
    is_send(service.poll(caller, selection, any(), any(), any()));
    is_send(service.stop(caller, selection, any()));
    is_send(service.confirm_delivery(caller, any()));
    is_send(service.models(caller, selection));
    is_send(service.repair(caller, selection, any()));
    is_send(service.list_sessions(caller, selection, any(), any()));
    is_send(service.show_session(caller, selection, any()));
    is_send(service.prune_sessions(caller, selection, any(), any()));
    is_send(service.list_conversations(caller, selection));
    is_send(service.forget_conversation(caller, selection, any()));
}
