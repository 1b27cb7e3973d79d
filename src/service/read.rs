//! `read`: the messages of a chat that the user names.

use std::time::Duration;

use super::conversations::Chat;
use super::destination::chat_url;
use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::remedy::Command;
use crate::base::timing::DEFAULT_GRACE;
use crate::prompt::{Transcript, write};
use crate::read_chat::ChatReader;
use crate::turn::context::TurnContext;
use crate::turn::tabs::OwnTab;
use crate::turn::{self, failure};

impl Service {
    /// Reads in a background tab of our own. If time runs out, the newest messages are given as partial.
    pub async fn read_chat(
        &self,
        caller: &Caller,
        selection: &Selection,
        url: &str,
        grace: Option<Duration>,
    ) -> Result<Chat> {
        let profile = self.profile(caller, selection, self.vendor_at(selection, Some(url))?.as_deref())?;
        let url = chat_url(&profile, url)?;
        let context =
            self.begin_turn(caller, profile.clone(), self.browser_id(selection, None)?, super::Healing::Off).await?;
        let reader = read(&context, &url, grace.unwrap_or(DEFAULT_GRACE)).await;
        turn::clean_up(context).await;
        let reader = reader.map_err(|error| match error.code {
            Code::Interstitial => error.then_run(Command::OpenVendor(Some(profile.name.clone()))),
            _ => error,
        })?;
        let (messages, partial, warnings) = reader.into_messages();
        caller.warn_all(warnings);
        let messages = write::entries(Transcript { system: String::new(), messages });
        Ok(Chat { name: None, vendor: profile.name.clone(), conversation_url: Some(url), partial, messages })
    }
}

async fn read(context: &TurnContext, url: &str, grace: Duration) -> Result<ChatReader> {
    let mut tab = context.caller.bounded(OwnTab::open(context, url, None)).await?;
    let mut reader = ChatReader::default();
    match context.caller.bounded(reader.read(&mut tab, url, grace)).await {
        Ok(()) => {}
        Err(error) if error.code == Code::Timeout && !reader.is_empty() => {
            reader.gaps.push("time ran out before its beginning was reached");
        }
        Err(error) => {
            failure::record_gate(&tab, &error).await;
            return Err(error);
        }
    }
    tab.close_briefly().await;
    Ok(reader)
}
