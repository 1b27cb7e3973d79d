//! The rules that routes and addresses keep, whatever they are.

use std::sync::LazyLock;

use super::{Profile, load};

static BUILT_IN: LazyLock<[Profile; 5]> =
    LazyLock::new(|| load::BUILT_IN.map(|(name, _)| load::assemble(name, None).expect("it is built in")));

/// The first line is a route of conversations on `chat.test`, and the rest an address.
pub fn check(text: &str) {
    let Some((route, url)) = text.split_once('\n') else { return };
    let file = format!(
        "format = 1\nhosts = ['chat.test']\nnew-chat = 'https://chat.test/'\n[routes]\nconversation = [{}]",
        toml::Value::from(route)
    );
    let own = load::assemble("own", Some(("own.toml".into(), file))).ok();
    for profile in BUILT_IN.iter().chain(&own) {
        let masked = profile.masked_url(url);
        assert!(!profile.is_start_page(url) || profile.owns(url));
        assert!(!profile.owns(url) || url::Url::parse(&masked).is_ok(), "{masked}");
        // A stored address must open the same chat, on the vendor's own site.
        let Some(lasting) = profile.lasting_url(url) else { continue };
        assert!(profile.owns(&lasting), "{lasting}");
        assert_eq!(profile.lasting_url(&lasting).as_ref(), Some(&lasting));
        assert!(profile.chat_at(url).is_some_and(|chat| chat != super::ChatKey::Id(String::new())), "{lasting}");
    }
}
