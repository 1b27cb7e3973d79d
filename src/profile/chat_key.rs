//! What makes two chats the same one.

use super::Profile;
use super::route::{Route, web_url};

#[derive(Debug, Clone, PartialEq, Eq, strum::Display)]
pub enum ChatKey {
    /// This is what the stars of its route match. Sites move a chat between hosts and projects, which are no part of it.
    #[strum(to_string = "chat {0}")]
    Id(String),
    /// A chat without a lasting address lives only in its tab.
    #[strum(to_string = "tab {0}")]
    Tab(String),
}

impl Profile {
    pub fn chat_key(&self, url: Option<&str>, tab_id: Option<&str>) -> Option<ChatKey> {
        match url {
            // A stored address may fit no route any more, once the profile has changed.
            Some(url) => Some(self.chat_at(url).unwrap_or_else(|| ChatKey::Id(url.to_owned()))),
            None => tab_id.map(|id| ChatKey::Tab(id.to_owned())),
        }
    }

    /// Two addresses that name no chat count as the same.
    pub fn is_same_chat(&self, one: &str, other: &str) -> bool {
        self.chat_at(one) == self.chat_at(other)
    }

    pub fn chat_at(&self, url: &str) -> Option<ChatKey> {
        let lasting = self.lasting_url(url)?;
        let url = web_url(url)?;
        let route = self.routes(|routes| &routes.conversation).find(|route| route.matches(&url))?;
        let projects = self.routes(|routes| &routes.start).filter(|start| start.covers(&url)).map(Route::length);
        let shortest = projects.chain([0]).map(|skipped| route.captures(&url, skipped)).filter(|id| !id.is_empty());
        Some(ChatKey::Id(shortest.min_by_key(Vec::len).map_or(lasting, |id| id.join("/"))))
    }
}
