//! The table of endings, judged from recorded replies on a paused clock. `WEB_AI_RECORD=KIND`, or `all`, records anew.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::runtime::Builder;

use super::tests::request;
use super::{BrowserId, Selection, Service};
use crate::base::caller::{Caller, lock};
use crate::base::home::Home;
use crate::browser::recording::Recording;
use crate::browser::{Browser, Pool};
use crate::front::{Audience, Envelope, Failed};
use crate::support::chrome::Chrome;
use crate::support::endings::{Case, KINDS};
use crate::support::repository;
use crate::support::site::Site;

/// Gives what `query --json` would print.
async fn query(case: &Case, browser: Browser) -> Value {
    // The pool holds the browser, so nothing is looked for in this folder.
    let folder = tempfile::tempdir().unwrap();
    let id = BrowserId::from_data_dir(folder.path()).unwrap();
    let home = Home::at(&folder.path().join("home")).unwrap();
    let service = Service { pool: Pool::holding(home.clone(), id.clone(), browser), home };
    let selection = Selection { vendor: Some(case.layout.vendor.into()), browser: Some(id), ..Selection::default() };
    let mut request = request("Hi");
    request.send.as_is = case.layout.skin == "guest";
    let (caller, _) = Caller::new(Duration::from_secs(45));
    let reply = service.query(&caller, &selection, request).await;
    caller.await_cleanups().await;
    let audience = Audience::CommandLine(Default::default());
    let warnings = audience.warnings(caller.take_warnings());
    match reply {
        Ok(reply) => json!(Envelope { ok: true, body: reply.session, warnings }),
        Err(error) => json!(Envelope { ok: false, body: Failed::of(&error, None, &audience), warnings }),
    }
}

fn record(case: &Case) -> Recording {
    let (folder, site) = (tempfile::tempdir().unwrap(), Site::start());
    let chrome = Chrome::start(folder.path(), site.port);
    site.set(case.switches.clone());
    Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (browser, recording) =
            Recording::begin(&format!("ws://127.0.0.1:{}{}", chrome.port, chrome.socket_path)).await;
        case.check(&query(case, browser).await);
        lock(&recording).clone()
    })
}

fn replay(case: &Case, recording: Recording) -> Value {
    let paused = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    paused.block_on(async { query(case, recording.play()).await })
}

#[test]
fn each_recorded_ending_is_judged_as_the_table_says() {
    let to_record = std::env::var("WEB_AI_RECORD").ok();
    for (kind, cases) in KINDS {
        for case in cases() {
            let file = repository().join(format!("fixtures/recordings/{kind}.{}.json.gz", case.name));
            if to_record.as_deref().is_some_and(|named| named == kind || named == "all") {
                record(&case).save(&file);
            }
            case.check(&replay(&case, Recording::load(&file)));
        }
    }
}

/// The stored recordings cannot show that the recorder still works.
#[test]
fn a_turn_that_is_recorded_now_replays_alike() {
    let case = &KINDS[0].1()[0];
    case.check(&replay(case, record(case)));
}
