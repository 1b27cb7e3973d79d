//! What a request asks for besides its text, a tool or a temporary chat: whether a site has it, and undoing it.

use serde_json::json;

use crate::base::error::{Code, Result};
use crate::base::part::{Part, Tool};
use crate::interstitial::{self, Kind};
use crate::page::Page;
use crate::page::composer::ComposerState;
use crate::page::facts::Signals;
use crate::profile::{Layout, Profile};
use crate::store::{Source, Status};
use crate::turn::context::TurnContext;
use crate::turn::controls::tools;
use crate::turn::{Following, SendOptions, is_browser_of};

/// Fails unless one of the layouts is known to offer what `send` asks for. A click is never guessed.
pub fn check_offered(profile: &Profile, layouts: &[Layout], send: &SendOptions) -> Result<()> {
    let unsupported = |flag: String, feature: String| {
        let message =
            format!("{flag} is unsupported on this {} page, so nothing was sent; leave it out.", profile.title);
        let evidence = json!({ "feature": feature, "reason": "unsupported" });
        Err(Code::FeatureMissing.because(message).stage("mode").hint("fix-input").evidence(evidence))
    };
    match send.tool {
        Some(tool) if !layouts.iter().any(|layout| layout.offers(tool)) => {
            unsupported(format!("--tool {tool}"), tool.to_string())
        }
        _ if send.is_temporary && !layouts.iter().any(Layout::offers_temporary_chat) => {
            unsupported("--temporary".into(), "temporary".into())
        }
        _ => Ok(()),
    }
}

/// Fails if the page is in Work mode, or if a sign-in has lapsed since this browser's last turn on the site.
pub async fn check_unasked(context: &TurnContext, page: &Page, signals: &Signals) -> Result<()> {
    if signals.mark(Part::WorkMode).is_some() {
        return Err(tools::unasked_mode("work", "The page is in Work mode, which spends another quota"));
    }
    let Some(mark) = signals.mark(Part::SignedOut) else { return Ok(()) };
    let vendor = context.profile.name.clone();
    for last in context.store.read(move |database| database.latest_sent(&vendor)).await? {
        if last.source == Some(Source::Learn) || !is_browser_of(context, &last).await? {
            continue;
        }
        if last.warnings.iter().any(|warning| warning.code == "signed-out") {
            break;
        }
        let mut error = interstitial::verdict_on(page, signals).recast(Kind::LoginRequired, &mark.selector).to_error();
        error.message =
            "The sign-in has lapsed since your last prompt: sign in again, or add --as-is to ask as a guest".into();
        return Err(error);
    }
    Ok(())
}

/// Names a tool that is on and was not asked for, to begin a sentence.
pub fn others_tool(state: &ComposerState, ours: Option<Tool>) -> Option<String> {
    // Where all tools share one kind of pill, ours is the one that has no name.
    let our_pill = if state.tools.contains(&ours) { ours } else { None };
    let our_place = state.tools.iter().position(|&tool| ours.is_some() && tool == our_pill);
    let (_, other) = state.tools.iter().enumerate().find(|(place, _)| Some(*place) != our_place)?;
    Some(other.map_or("A tool".into(), |tool| format!("The tool `{tool}`")))
}

impl Following {
    /// Switches off the tool that was chosen for the session, once its prompt needs it no longer.
    pub async fn remove_tool_if_due(&mut self) -> Result<()> {
        let session = &self.session;
        // A research plan may be started only later, and in the same mode.
        let is_due =
            session.status.has_ended() || (session.status == Status::Polling && session.tool != Some(Tool::Research));
        if is_due { self.remove_tool().await } else { Ok(()) }
    }

    pub async fn remove_tool(&mut self) -> Result<()> {
        let session = &self.session;
        let (Some(tool), Some(sign), Some(tab)) = (session.tool, session.tool_left_on, &self.tab) else {
            return Ok(());
        };
        // Two turns that follow one session must not both press a switch.
        let id = session.id.clone();
        let is_ours = self.context.store.write(move |database| {
            let mut session = database.session(&id)?;
            let was_on = session.tool_left_on.take().is_some();
            // It stays if we are killed before the tool is off.
            session.warnings.extend(was_on.then(|| tools::left_on(tool)));
            database.save(&session).map(|()| was_on)
        });
        if !is_ours.await? {
            return Ok(());
        }
        let warning = tools::remove(&tab.page, tool, sign).await;
        // While an answer is written, a site may disable its menu. There is another try at the end.
        let is_retried = warning.is_some() && self.session.status.is_open();
        self.session
            .update(move |session| {
                session.tool_left_on = is_retried.then_some(sign);
                session.warnings.retain(|earlier| *earlier != tools::left_on(tool));
                session.warnings.extend(warning);
            })
            .await
    }
}
