//! Vendors are data: a built-in TOML profile, with the user's file on top.

mod chat_key;
pub mod css;
pub mod edit;
mod format;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod layout;
mod load;
pub mod patch;
mod route;

use std::path::PathBuf;

use url::Url;

use self::format::{LayoutFile, ProfileFile, Routes};
use self::route::Route;
use crate::base::error::{Code, Error};
use crate::base::part::Part;

pub use chat_key::ChatKey;
pub use format::{FeedOrder, FinishedBy, Insert, Pace, StreamRule, Submit, Take, Wording};
pub use layout::{Behaviour, Layout};
pub use load::{LONGEST_NAME, built_in_source, is_valid_name, load, names, user_path};
pub use route::{fragment_path, web_url};

/// The vendor meant when none is named.
pub const DEFAULT: &str = load::BUILT_IN[0].0;

#[derive(Debug, Clone)]
pub struct Profile {
    pub name: String,
    pub title: String,
    pub new_chat: String,
    /// The user's file and its text, when one is in use.
    pub user_file: Option<(PathBuf, String)>,
    user: ProfileFile,
    built_in: ProfileFile,
}

/// What a URL is to a vendor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Foreign,
    SignIn,
    BotCheck,
    /// A conversation's address that the site will replace.
    Transient,
    Conversation,
    Stripped,
    Elsewhere,
}

impl Place {
    pub fn is_chat(self) -> bool {
        matches!(self, Self::Transient | Self::Conversation)
    }

    pub fn is_gate(self) -> bool {
        matches!(self, Self::SignIn | Self::BotCheck)
    }
}

impl Profile {
    fn files(&self) -> [&ProfileFile; 2] {
        [&self.user, &self.built_in]
    }

    fn routes(&self, list: fn(&Routes) -> &Vec<Route>) -> impl Iterator<Item = &Route> {
        self.files().into_iter().flat_map(move |file| list(&file.routes))
    }

    /// The URL is on one of the vendor's own hosts.
    pub fn owns(&self, url: &str) -> bool {
        web_url(url).is_some_and(|url| self.hosts(&url))
    }

    fn hosts(&self, url: &Url) -> bool {
        self.files().into_iter().flat_map(|file| &file.hosts).any(|host| host.covers(url))
    }

    pub fn place(&self, url: &str) -> Place {
        let Some(url) = web_url(url) else { return Place::Foreign };
        let is_ours = self.hosts(&url);
        let fits = |list| self.routes(list).any(|route| (is_ours || route.names_a_host()) && route.matches(&url));
        match () {
            () if fits(|routes| &routes.bot_check) => Place::BotCheck,
            () if fits(|routes| &routes.sign_in) => Place::SignIn,
            () if !is_ours => Place::Foreign,
            () if fits(|routes| &routes.stripped) => Place::Stripped,
            () if fits(|routes| &routes.transient) => Place::Transient,
            () if fits(|routes| &routes.conversation) => Place::Conversation,
            () => Place::Elsewhere,
        }
    }

    /// A third party's page that will hand the person back to this vendor.
    pub fn is_return_target(&self, url: &str) -> bool {
        let is_name =
            |value: &str| self.files().iter().any(|file| file.routes.return_names.iter().any(|name| name == value));
        web_url(url).is_some_and(|url| url.query_pairs().any(|(_, value)| self.owns(&value) || is_name(&value)))
    }

    /// The address under which a conversation can be opened again, if `url` is one.
    pub fn lasting_url(&self, url: &str) -> Option<String> {
        let mut parsed = web_url(url).filter(|_| self.place(url) == Place::Conversation)?;
        let route = self.routes(|routes| &routes.conversation).find(|route| route.matches(&parsed))?;
        let key = route.query_key();
        let kept = parsed.query_pairs().into_owned().find(|(name, _)| Some(name.as_str()) == key);
        parsed.set_query(None);
        if let Some((name, value)) = kept {
            parsed.query_pairs_mut().append_pair(&name, &value);
        }
        if route.has_fragment() {
            let fragment = fragment_path(&parsed).trim_end_matches('/').to_owned();
            parsed.set_fragment(Some(&fragment));
            return Some(parsed.into());
        }
        let path = parsed.path().trim_end_matches('/');
        let query = parsed.query().map(|query| format!("?{query}")).unwrap_or_default();
        Some(format!("{}{path}{query}", parsed.origin().ascii_serialization()))
    }

    /// Whether `url` is the new-chat page of a project, a custom assistant or another account.
    pub fn is_start_page(&self, url: &str) -> bool {
        let is_listed = |url: Url| self.routes(|routes| &routes.start).any(|route| route.matches(&url));
        self.place(url) == Place::Elsewhere && web_url(url).is_some_and(is_listed)
    }

    /// False for a site on which a chat lives only in its tab.
    pub fn has_chat_addresses(&self) -> bool {
        self.routes(|routes| &routes.conversation).next().is_some()
    }

    /// An address of the same kind that names no chat.
    pub fn masked_url(&self, url: &str) -> String {
        let short = crate::base::redact::url(url);
        let segments = short.split('/').map(|segment| if segment.ends_with('…') { "0" } else { segment });
        let mut masked = segments.collect::<Vec<_>>().join("/");
        if let Some((_, fragment)) = self.lasting_url(url).as_ref().and_then(|lasting| lasting.split_once('#')) {
            let start = fragment.rfind(['/', '=']).map_or("", |at| &fragment[..=at]);
            masked = format!("{masked}#{start}0");
        } else if let Some((address, _)) = self.lasting_url(url).as_ref().and_then(|lasting| lasting.split_once('=')) {
            masked = format!("{address}=0");
        }
        masked
    }

    /// Whether `url` is the vendor's own page for a new chat, which is known to show no earlier one.
    pub fn is_built_in_new_chat(&self, url: &str) -> bool {
        let layouts = self.built_in.layouts.iter().map(|layout| &layout.settings);
        let temporary = layouts.chain([&self.built_in.settings]).map(|settings| &settings.temporary_chat);
        temporary.chain([&self.built_in.new_chat]).flatten().any(|known| known.0 == url)
    }

    pub fn wording(&self, kind: Wording) -> impl Iterator<Item = &str> {
        self.files()
            .into_iter()
            .filter_map(move |file| file.wording.get(&kind))
            .flatten()
            .map(|phrase| phrase.0.as_str())
    }

    pub fn all_wording(&self) -> impl Iterator<Item = &str> {
        self.files().into_iter().flat_map(|file| file.wording.values()).flatten().map(|phrase| phrase.0.as_str())
    }

    pub fn pace(&self) -> Option<Pace> {
        self.user.pace.or(self.built_in.pace)
    }

    /// The smallest of its layouts' windows, in tokens.
    pub fn context_window(&self) -> usize {
        self.layouts_at(&self.new_chat).iter().map(|layout| layout.behaviour.context_window).min().unwrap_or_default()
    }

    /// The selectors that the user's file has for a part, whatever the layout.
    pub fn own_selectors(&self, part: Part) -> Vec<String> {
        self.user.selectors.get(&part).into_iter().flatten().map(|selector| selector.0.clone()).collect()
    }

    /// A sentence on the controls that a redesign may have broken, if there are any.
    pub fn unproven_notice(&self) -> Option<String> {
        let unproven = Part::ON_REQUEST.iter().filter(|part| self.user.settings.unproven.contains(part));
        let names: Vec<String> = unproven.map(Part::to_string).collect();
        let notice =
            format!("These may still be broken, and the first prompt that needs one mends it: {}.", names.join(", "));
        (!names.is_empty()).then_some(notice)
    }

    pub fn stream(&self) -> Option<&StreamRule> {
        self.user.stream.as_ref()
    }

    pub fn layout_files(&self) -> impl Iterator<Item = &LayoutFile> {
        self.files().into_iter().flat_map(|file| &file.layouts)
    }

    /// The layouts that can appear at `url`, newest first, and last their nameless union.
    pub fn layouts_at(&self, url: &str) -> Vec<Layout> {
        let url = web_url(url);
        let is_for_url =
            |layout: &&LayoutFile| url.as_ref().is_some_and(|url| layout.hosts.iter().any(|host| host.covers(url)));
        let mut names: Vec<&str> =
            self.layout_files().filter(is_for_url).map(|layout| layout.name.0.as_str()).collect();
        if names.is_empty() {
            let is_bound =
                |name: &&str| self.layout_files().any(|other| other.name.0 == *name && !other.hosts.is_empty());
            names = self.layout_files().map(|layout| layout.name.0.as_str()).filter(|name| !is_bound(name)).collect();
        }
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(*name));
        let stack = |name: Option<&str>| {
            let wanted = |layout: &&LayoutFile| {
                name.map_or_else(|| seen.contains(layout.name.0.as_str()), |name| layout.name.0 == name)
            };
            Layout::stack(name, &self.user, &self.layout_files().filter(wanted).collect::<Vec<_>>(), &self.built_in)
        };
        names.iter().map(|&name| Some(name)).chain([None]).map(stack).collect()
    }

    /// The error for a selector that passed the syntax check, and that Chrome still refuses.
    pub fn refused_selector(&self, selector: &str) -> Error {
        let message = format!("Chrome does not accept the selector `{selector}`");
        match &self.user_file {
            Some((path, text)) => load::invalid(&self.name, path, text, text.find(selector).unwrap_or(0), &message),
            None => Code::ProfileInvalid.because(format!("{message}; update Chrome.")),
        }
    }
}

#[cfg(test)]
pub fn for_test(name: &str, user: Option<&str>) -> Profile {
    load::assemble(name, user.map(|text| (PathBuf::from("user.toml"), text.to_owned()))).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lasting_urls_are_kept() {
        let chatgpt = for_test("chatgpt", None);
        for transient in ["/c/WEB:1", "/c/local-chatgpt%3A1", "/g/g-p-1/c/WEB:1", "/", "/share/1"] {
            assert_eq!(chatgpt.lasting_url(&format!("https://chatgpt.com{transient}")), None, "{transient}");
        }
        let grok = for_test("grok", None);
        assert_eq!(grok.lasting_url("https://grok.com/c/1/?rid=2#x").unwrap(), "https://grok.com/c/1");
        assert_eq!(
            grok.lasting_url("https://x.com/i/grok?a=b&conversation=7").unwrap(),
            "https://x.com/i/grok?conversation=7"
        );
        assert_eq!(for_test("muse", None).lasting_url("https://muse.ai/thread/new"), None);
        assert_eq!(
            for_test("gemini", None).place("https://gemini.google.com/u/1/app/0123456789abcdef"),
            Place::Conversation
        );
    }

    #[test]
    fn a_chats_id_is_what_its_stars_match() {
        let routes =
            "format = 1\n[routes]\nconversation = ['/t/*/view', '/w/*/n/*', '/s/*?tab', '/#/chat/*/log', '/r/**']";
        let (grok, chatgpt) = (for_test("grok", Some(routes)), for_test("chatgpt", None));
        for (path, id) in [
            ("/t/7/view", "7"),
            ("/w/a/n/1", "a/1"),
            ("/s/7?tab=chat", "7/chat"),
            ("/#/chat/7/log", "7"),
            ("/r/7/view", "7/view"),
            ("/project/p?chat=7", "7"),
        ] {
            assert_eq!(grok.chat_at(&format!("https://grok.com{path}")).unwrap(), ChatKey::Id(id.into()));
        }
        assert_eq!(chatgpt.chat_at("https://chatgpt.com/g/g-p-1-name/c/7").unwrap(), ChatKey::Id("7".into()));
        assert_eq!(
            for_test("gemini", None).chat_at("https://gemini.google.com/u/1/gem/g/7").unwrap(),
            ChatKey::Id("7".into())
        );
    }

    #[test]
    fn a_users_selectors_come_first_and_built_in_ones_stay_unless_disabled() {
        let user = "format = 1\ndisable = ['earlier', '[data-composer-action=\"send\"]']\n[selectors]\nsend-button = ['#mine']";
        let layouts = for_test("grok", Some(user)).layouts_at("https://grok.com/");
        assert_eq!(layouts.iter().map(|layout| layout.name.as_deref()).collect::<Vec<_>>(), [Some("2026-11"), None]);
        assert_eq!(layouts[0].selectors[&Part::SendButton], ["#mine", "button[data-testid=\"chat-submit\"]"]);
    }
}
