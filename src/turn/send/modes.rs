//! What a request asks for besides its text, a tool or a temporary chat: whether the site and the page allow it.

use serde_json::json;

use crate::base::error::{Code, Result};
use crate::base::part::{Part, Tool};
use crate::base::remedy::{Argument, Remedy};
use crate::base::warning::WarningCode;
use crate::interstitial::{self, Kind};
use crate::page::Page;
use crate::page::composer::ComposerState;
use crate::page::facts::Signals;
use crate::profile::{Layout, Profile};
use crate::store::Source;
use crate::turn::SendOptions;
use crate::turn::context::TurnContext;
use crate::turn::controls::tools;

/// Fails unless one of the layouts is known to offer what `send` asks for. A click is never guessed.
pub fn check_offered(profile: &Profile, layouts: &[Layout], send: &SendOptions) -> Result<()> {
    let unsupported = |argument: Argument, feature: String| {
        let message =
            format!("The mode `{feature}` is unsupported on this {} page, so nothing was sent", profile.title);
        let evidence = json!({ "feature": feature, "reason": "unsupported" });
        Err(Code::FeatureMissing
            .because(message)
            .remedy(Remedy::LeaveOut(argument))
            .stage("mode")
            .hint("fix-input")
            .evidence(evidence))
    };
    match send.tool {
        Some(tool) if !layouts.iter().any(|layout| layout.offers(tool)) => {
            unsupported(Argument::Tool, tool.to_string())
        }
        _ if send.is_temporary && !layouts.iter().any(Layout::offers_temporary_chat) => {
            unsupported(Argument::Temporary, "temporary".into())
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
        if last.asked.source == Source::Learn || !context.is_browser_of(&last).await? {
            continue;
        }
        if last.warnings.iter().any(|warning| warning.is(WarningCode::SignedOut)) {
            break;
        }
        let mut error = interstitial::verdict_on(page, signals).recast(Kind::LoginRequired, &mark.selector).to_error();
        error.message = "The sign-in has lapsed since your last prompt".into();
        return Err(error.remedy(Remedy::SignInOrSendAsIs));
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
