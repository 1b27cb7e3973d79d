//! Finds the shape of a chat's address, and keeps it if the chat opens there again.

use url::Url;

use super::Experiment;
use crate::base::error::{Class, Result};
use crate::base::poller::Poller;
use crate::base::timing::{HISTORY_INTERVAL, RELOAD_TIMEOUT};
use crate::locate::ProfileDraft;
use crate::page::turn::UserTurn;
use crate::profile::edit::{Edit, Value, inline_table};
use crate::profile::{Place, fragment_path, web_url};
use crate::turn::send::ready;
use crate::turn::tabs::OwnTab;

fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|segment| !segment.is_empty()).collect()
}

/// `path` with a star for each segment that may differ between chats. `None` if it is the new chat's path.
fn starred(path: &str, new_chat: &str) -> Option<String> {
    let (own, usual) = (segments(path), segments(new_chat));
    let last_new = own.iter().rposition(|segment| !usual.contains(segment))?;
    let is_word = |segment: &str| segment.len() <= 16 && segment.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    let has_id = own.iter().any(|segment| !usual.contains(segment) && !is_word(segment));
    let pattern = own.iter().enumerate().map(|(index, &segment)| {
        let varies = !usual.contains(&segment) && (!is_word(segment) || (!has_id && index == last_new));
        format!("/{}", if varies { "*" } else { segment })
    });
    Some(pattern.collect())
}

/// The route of `chat`, if it has anything that the address of a new chat lacks.
fn route_of(chat: &Url, new_chat: &Url) -> Option<String> {
    if let Some(path) = starred(chat.path(), new_chat.path()).filter(|_| !looks_like_page(chat, new_chat)) {
        return Some(path);
    }
    if let Some(fragment) = starred(fragment_path(chat), fragment_path(new_chat)) {
        return Some(format!("{}#{fragment}", chat.path()));
    }
    new_key(chat, new_chat).map(|key| format!("{}?{key}", chat.path()))
}

/// The key in the query whose value is the longest that a new chat's address lacks.
fn new_key(chat: &Url, new_chat: &Url) -> Option<String> {
    let is_new = |pair: &(_, _)| new_chat.query_pairs().all(|known| known != *pair);
    chat.query_pairs().filter(is_new).max_by_key(|(_, value)| value.len()).map(|(key, _)| key.into_owned())
}

/// A path of plain words with a new query or fragment behind it is the same for every chat.
fn looks_like_page(chat: &Url, new_chat: &Url) -> bool {
    let is_plain = chat.path().chars().all(|c| c.is_ascii_lowercase() || "/-.".contains(c));
    is_plain && (new_key(chat, new_chat).is_some() || fragment_path(chat) != fragment_path(new_chat))
}

/// A route for an address that fits the chats' route but is none that lasts: `/c/new`, or `/c/local-1` and its like.
fn transient_route(route: &str, address: &Url) -> Option<String> {
    let last = *segments(if route.contains('#') { fragment_path(address) } else { address.path() }).last()?;
    let word = last.split(|c: char| !c.is_ascii_alphabetic()).next().filter(|word| word.len() >= 3)?;
    let is_hex = word.chars().all(|c| c.is_ascii_hexdigit());
    let pattern = if word == last { word.to_owned() } else { format!("{}*", last.get(..=word.len())?) };
    route.strip_suffix('*').filter(|_| !is_hex && !pattern.ends_with("%*")).map(|start| format!("{start}{pattern}"))
}

impl Experiment {
    pub(super) async fn learn_address(&mut self, draft: &mut ProfileDraft, id_attribute: Option<String>) -> Result<()> {
        let url = self.tab.page.signals().await?.url;
        if let Some(with_route) = self.with_route(draft, &url)? {
            let mut with_ids = with_route.clone();
            if let Some(name) = &id_attribute {
                let turn_id = inline_table([("selector", &format!("[{name}]")), ("attribute", name)]);
                with_ids.set("turn-id", Value::from_iter([turn_id]))?;
            }
            let here = self.tab.page.with_profile(&with_ids.profile, &url).user_turns().await?;
            if let Some(reloaded) = self.reload(&with_ids, &url).await? {
                let has_same_ids = reloaded.iter().map(|turn| &turn.id).eq(here.iter().map(|turn| &turn.id));
                *draft = if has_same_ids { with_ids } else { with_route };
                self.adopt(draft);
            }
        }
        for (_, turn) in &mut self.turns {
            turn.record_accepted(&self.tab, &url).await?;
        }
        Ok(())
    }

    /// The draft with a route for `url`. `None` if it has one, or if no route tells a chat from a new one.
    fn with_route(&self, draft: &ProfileDraft, url: &str) -> Result<Option<ProfileDraft>> {
        let (chat, new_chat) = (web_url(url), self.addresses.first().and_then(|first| web_url(first)));
        let route = chat.zip(new_chat).and_then(|(chat, new_chat)| route_of(&chat, &new_chat));
        let Some(route) = route.filter(|_| draft.profile.place(url) == Place::Elsewhere) else { return Ok(None) };
        let mut with_route = draft.clone();
        with_route.edit(Edit::Route("conversation".into(), route.clone()))?;
        let lasting = with_route.profile.lasting_url(url);
        for earlier in [&draft.profile.new_chat].into_iter().chain(&self.addresses) {
            let is_mistaken = with_route.profile.lasting_url(earlier).is_some_and(|other| Some(other) != lasting);
            if is_mistaken && let Some(transient) = web_url(earlier).and_then(|at| transient_route(&route, &at)) {
                with_route.edit(Edit::Route("transient".into(), transient))?;
            }
        }
        let is_chat = |address: &str| with_route.profile.lasting_url(address).is_some();
        let tells_apart = is_chat(url) && !self.addresses.iter().take(1).any(|new_chat| is_chat(new_chat));
        Ok(tells_apart.then_some(with_route))
    }

    /// The prompts that a second tab shows at the chat's address. `None` if ours are not among them.
    async fn reload(&self, draft: &ProfileDraft, url: &str) -> Result<Option<Vec<UserTurn>>> {
        let mut context = self.tab.context.clone();
        context.profile = draft.profile.clone();
        let Some(url) = draft.profile.lasting_url(url) else { return Ok(None) };
        let mut tab = OwnTab::open(&context, &url, None).await?;
        let has_ours = |turns: &Vec<UserTurn>| {
            self.turns.iter().all(|(prompt, _)| turns.iter().any(|turn| turn.lines.concat().contains(&prompt.id)))
        };
        let shown: Result<Vec<UserTurn>> = async {
            tab.load(&url).await?;
            ready::await_composer(&mut tab, Some(&url), RELOAD_TIMEOUT).await?;
            let poller = Poller::every(HISTORY_INTERVAL).for_at_most(RELOAD_TIMEOUT);
            Ok(poller.until(|| tab.page.user_turns(), has_ours).await?)
        }
        .await;
        tab.close().await?;
        match shown {
            Err(error) if error.code.class() == Class::Page => Ok(None),
            shown => Ok(Some(shown?).filter(has_ours)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(rest: &str) -> Url {
        web_url(&format!("https://chat.example{rest}")).unwrap()
    }

    #[test]
    fn a_route_stars_what_differs_between_chats() {
        for (new_chat, chat, route) in [
            ("/", "/c/6f1e-42", Some("/c/*")),
            ("/new", "/chat/abcdefgh", Some("/chat/*")),
            ("/w/team7/", "/w/team7/t/19/view", Some("/w/team7/t/*/view")),
            ("/", "/#/chat/conv-17", Some("/#/chat/*")),
            ("/app/#/", "/app/#/s/9", Some("/app/#/s/*")),
            ("/?lang=en", "/?lang=en&x=1&thread=6f1e", Some("/?thread")),
            ("/", "/chat?id=6f1e", Some("/chat?id")),
            ("/chat", "/chat", None),
            ("/chat/new", "/chat", None),
        ] {
            assert_eq!(route_of(&at(chat), &at(new_chat)).as_deref(), route, "{chat}");
        }
    }

    #[test]
    fn a_passing_address_gets_a_route_only_by_a_word_in_it() {
        for (address, route) in [("/c/new", Some("/c/new")), ("/c/WEB:17", Some("/c/WEB:*")), ("/c/fade1-2", None)] {
            assert_eq!(transient_route("/c/*", &at(address)).as_deref(), route);
        }
    }
}
