//! `poll` and `stop`, and the ending that they share with `send` and `query`.

use std::time::Duration;

use serde_json::json;

use super::Context;
use super::output::Outcome;
use super::sessions::View;
use crate::error::{Code, Result};
use crate::store::{Session, Status, Store};
use crate::transcript::context::Summary;
use crate::turn::{Driver, Until};
use crate::{duration, wire_name};

const TIDY_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    waiting: Waiting,
}

#[derive(clap::Args)]
pub struct Which {
    /// The session's id [default: the one active session]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

#[derive(clap::Args)]
pub struct Waiting {
    /// Take the answer from the page's Copy button instead of its markup
    #[arg(long)]
    allow_copy_markdown_fallback: bool,
    /// How long an empty or loading page may take before it counts as blocked [default: 12s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    grace: Option<Duration>,
}

impl Waiting {
    pub fn configure(&self, driver: &mut Driver) {
        driver.copy_fallback = self.allow_copy_markdown_fallback;
        driver.grace = self.grace.unwrap_or(driver.grace);
    }
}

impl Which {
    fn find(&self, context: &Context) -> Result<Session> {
        let store = Store::if_present(&context.home)?;
        if let Some(id) = &self.session {
            return store.ok_or_else(|| Store::no_session(id))?.session(id);
        }
        let vendor = context.vendor_filter()?;
        let mut active = store.map_or(Ok(Vec::new()), |store| store.active())?;
        active.retain(|session| vendor.is_none_or(|vendor| session.vendor == vendor));
        if active.len() > 1 {
            let ids: Vec<&str> = active.iter().rev().take(10).map(|session| session.id.as_str()).collect();
            let message =
                format!("{} sessions are active; choose one with --session: {}.", active.len(), ids.join(", "));
            let candidates: Vec<View> = active.iter().rev().take(50).map(View::of).collect();
            return Err(Code::TargetAmbiguous.because(message).evidence(json!({ "candidates": candidates })));
        }
        active
            .pop()
            .ok_or_else(|| Code::SessionNotFound.because("No session is active").then_run("web-ai sessions list"))
    }

    fn driver(&self, context: &Context) -> Result<Driver> {
        let session = self.find(context)?;
        let profile = context.profile(Some(&session.vendor))?;
        // An ended session is answered from the store, whichever browser is named.
        let browser =
            if session.status.is_open() { context.browser(Some(&session.browser))? } else { session.browser.clone() };
        let mut driver = Driver::new(&context.home, Store::open(&context.home)?, profile, browser);
        driver.session = Some(session);
        Ok(driver)
    }
}

pub async fn run(args: Args, context: &Context) -> Result<Outcome> {
    let mut driver = args.which.driver(context)?;
    args.waiting.configure(&mut driver);
    let result = context.bounded(driver.follow(Until::Answered)).await;
    conclude(driver, result, true, None, context).await
}

pub async fn stop(which: Which, context: &Context) -> Result<Outcome> {
    let mut driver = which.driver(context)?;
    let result = context.bounded(driver.stop()).await;
    conclude(driver, result, false, None, context).await
}

/// Tidies up after the driver whatever the result, and completes an error.
pub async fn wind_down<T>(driver: &mut Driver, result: Result<T>, context: &Context) -> Result<T> {
    let result = match result {
        Ok(value) => Ok(value),
        Err(error) => Err(driver.explain(error).await),
    };
    // Tabs that are left over now are closed by the next command.
    if !context.time_left().is_zero() {
        tokio::time::timeout(TIDY_TIMEOUT, driver.finish()).await.ok();
    }
    context.warn(std::mem::take(&mut driver.warnings));
    context.warn(driver.session.iter().flat_map(|session| session.warnings.clone()));
    result
}

pub async fn conclude(
    mut driver: Driver,
    result: Result<()>,
    with_answer: bool,
    summary: Option<Summary>,
    context: &Context,
) -> Result<Outcome> {
    wind_down(&mut driver, result, context).await?;
    let session = driver.session.take().ok_or_else(|| Store::no_session(""))?;
    let view = View { context: summary, ..View::of(&session) };
    if !with_answer {
        let next = match session.status {
            Status::Stopped | Status::Failed => String::new(),
            _ => format!("; run `web-ai poll --session {}` for the answer", session.id),
        };
        let has_no_answer = next.is_empty();
        let outcome =
            context.outcome(true, view, format!("Session {} is {}{next}.\n", session.id, wire_name(&session.status)));
        return Ok(if has_no_answer {
            outcome.on_delivery(move || driver.store.mark_delivered(&session.id))
        } else {
            outcome
        });
    }
    let answer = driver.store.text(&session.id, "answer")?.ok_or_else(|| Store::no_session(&session.id))?;
    let text = format!("{}\n", answer.trim_end_matches('\n'));
    let outcome = context.outcome(true, View { answer_text: Some(answer), ..view }, text);
    Ok(outcome.on_delivery(move || driver.store.mark_delivered(&session.id)))
}
