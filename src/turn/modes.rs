//! What a request asks for besides its text, a tool or a temporary chat: whether a site has it, and undoing it.

use serde_json::json;

use super::{Following, SendOptions};
use crate::controls::tools;
use crate::error::{Code, Result, Warning};
use crate::page::composer::ComposerState;
use crate::part::Tool;
use crate::profile::{Layout, Profile};
use crate::store::Status;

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

/// A tool that the person has left on applies to our prompt too. It is theirs, so it stays.
pub fn others_tool(state: &ComposerState, ours: Option<Tool>) -> Option<Warning> {
    // Where all tools share one kind of pill, ours is the one that has no name.
    let our_pill = if state.tools.contains(&ours) { ours } else { None };
    let our_place = state.tools.iter().position(|&tool| ours.is_some() && tool == our_pill);
    let (_, other) = state.tools.iter().enumerate().find(|(place, _)| Some(*place) != our_place)?;
    let which = other.map_or("A tool".into(), |tool| format!("The tool `{tool}`"));
    Some(Warning::new("tool-active", format!("{which} was already on in the composer, and applies to this prompt.")))
}

impl Following {
    /// Switches off the tool that was chosen for the session, once its prompt needs it no longer.
    pub(super) async fn remove_tool_if_due(&mut self) -> Result<()> {
        let session = &self.session;
        // A research plan may be started only later, and in the same mode.
        let is_due =
            session.status.has_ended() || (session.status == Status::Polling && session.tool != Some(Tool::Research));
        if is_due { self.remove_tool().await } else { Ok(()) }
    }

    pub(super) async fn remove_tool(&mut self) -> Result<()> {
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
