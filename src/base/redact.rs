//! What may leave a page: URLs, snippets and error texts.

use url::Url;

const ID_CHARS: usize = 8;
const URL_CHARS: usize = 120;

/// The first `limit` characters, the last of them an ellipsis when something was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// A URL without credentials, query or fragment, and with every long path segment cut short.
pub fn url(text: &str) -> String {
    let Ok(url) = Url::parse(text) else { return String::new() };
    if !matches!(url.scheme(), "http" | "https") {
        return shorten(&format!("{}:", url.scheme()), URL_CHARS);
    }
    let segments = url.path().split('/').map(|segment| match segment {
        _ if segment.contains('@') || segment.contains("%40") => "…".to_owned(),
        _ if segment.len() > ID_CHARS => segment.chars().take(ID_CHARS).chain(['…']).collect(),
        _ => segment.to_owned(),
    });
    shorten(&(url.origin().ascii_serialization() + &segments.collect::<Vec<_>>().join("/")), URL_CHARS)
}

/// Page text for `--full`: one line of up to 200 characters, with tokens and e-mail addresses masked.
pub fn snippet(text: &str) -> String {
    let mut masked = String::new();
    let mut follows_key = false;
    for word in text.split_whitespace() {
        masked.push_str(&if follows_key { "[token]".to_owned() } else { mask_word(word) });
        masked.push(' ');
        let key = word.to_lowercase();
        follows_key = key == "bearer" || key.strip_suffix([':', '=']).is_some_and(names_a_secret);
    }
    shorten(&masked.trim_end().replace(char::is_control, ""), 200)
}

fn names_a_secret(key: &str) -> bool {
    ["password", "passwd", "secret", "token", "key"].iter().any(|name| key.trim_end_matches('"').ends_with(name))
}

/// Masks each ASCII run on its own, since scripts without spaces put secrets in the middle of a word.
fn mask_word(word: &str) -> String {
    if word.split_once('@').is_some_and(|(name, host)| !name.is_empty() && host.contains('.')) {
        return "[email]".into();
    }
    let mask_run = |run: &str| {
        let token = run.trim_end_matches(|c: char| !c.is_ascii());
        let is_assignment = token
            .split_once(['=', ':'])
            .is_some_and(|(key, value)| !value.is_empty() && names_a_secret(&key.to_lowercase()));
        let looks_random = token.len() >= 24 || (token.len() >= 12 && token.contains(|c: char| c.is_ascii_digit()));
        if is_assignment || looks_random { format!("[token]{}", &run[token.len()..]) } else { run.to_owned() }
    };
    word.split_inclusive(|c: char| !c.is_ascii()).map(mask_run).collect()
}

/// The words that browsers and frameworks begin their errors with.
const ERROR_WORDS: &str = "a aborted access an attempt be been blocked by call cannot chunk closed connection \
    constructor content cors defined denied directive document end error exceeded execute failed fetch found function \
    has hydration in input invalid is iterable json load loading maximum minified network not null of operation out \
    policy promise properties property quota react read refused request resource response script security set size \
    stack status the timed timeout to token uncaught undefined unexpected violates was websocket with";

/// The opening of a console error, up to the first word that is not stock error wording.
///
/// A page can log anything, a prompt included, and no pattern can recognise that. So words are let in, not kept out.
pub fn error_text(text: &str) -> String {
    let is_stock = |word: &&str| {
        let word = word.trim_matches([':', '(', ')', '.', ',']);
        let is_class = word.len() <= 24 && word.ends_with("Error") && word.chars().all(|c| c.is_ascii_alphabetic());
        let is_net_code =
            word.strip_prefix("net::ERR_").is_some_and(|code| code.chars().all(|c| c.is_ascii_uppercase() || c == '_'));
        is_class || is_net_code || ERROR_WORDS.split(' ').any(|stock| stock.eq_ignore_ascii_case(word))
    };
    let mut kept: Vec<&str> = text.split_whitespace().take_while(is_stock).take(12).collect();
    if text.split_whitespace().nth(kept.len()).is_some() {
        kept.push("…");
    }
    shorten(&kept.join(" "), 100)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn urls_lose_everything_private() {
        assert_eq!(url("https://u:p@chat.test/c/6f1c2d3e-aaaa-bbbb?rid=1#x"), "https://chat.test/c/6f1c2d3e…");
        assert_eq!(url("https://chat.test/u/a@b.co/app"), "https://chat.test/u/…/app");
        assert_eq!(url("data:text/html,secret"), "data:");
        assert_eq!(url("http://["), "");
    }

    #[test]
    fn snippets_mask_tokens_and_addresses() {
        assert_eq!(
            snippet("mail  <a@b.example>\nBearer abc password=hunter 鍵はsk-a1b2c3d4e5f6です"),
            "mail [email] Bearer [token] [token] 鍵は[token]です"
        );
    }

    #[test]
    fn error_texts_stop_at_the_first_free_word() {
        assert_eq!(error_text("TypeError: Failed to fetch my diary"), "TypeError: Failed to fetch …");
        assert_eq!(error_text("my diary failed"), "…");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn secrets_never_survive(before in "\\PC{0,150}", secret in "[a-z]{9}[0-9]{9}", after in "\\PC{0,20}") {
            let text = format!("{before}{secret}{after}");
            let address = format!("https://chat.test/{secret}?{secret}");
            for shown in [snippet(&text), error_text(&text), url(&address)] {
                prop_assert!(!shown.contains(&secret) && shown.chars().count() <= 200);
            }
        }
    }
}
