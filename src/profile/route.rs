//! URL patterns. A URL is parsed first, and its host and path segments are compared one by one.

use percent_encoding::percent_decode_str;
use url::Url;

pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn decode(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}

/// A URL's fragment, without a query of its own.
pub fn fragment_path(url: &Url) -> &str {
    url.fragment().and_then(|fragment| fragment.split('?').next()).unwrap_or_default()
}

fn segments_of(path: &str) -> impl Iterator<Item = String> {
    path.split('/').filter(|segment| !segment.is_empty()).map(decode)
}

/// How many segments of `path` follow the `wanted` ones; `None` if it does not begin with them.
fn segments_after(wanted: &[String], path: &str) -> Option<usize> {
    let mut actual = segments_of(path);
    for wanted in wanted {
        if wanted == "**" {
            return Some(0);
        }
        let fits =
            |segment: String| wanted.strip_suffix('*').map_or(segment == *wanted, |start| segment.starts_with(start));
        if !actual.next().is_some_and(fits) {
            return None;
        }
    }
    Some(actual.count())
}

/// `[host][/segment]…[?key][#/segment…]`. A segment may end in `*`; a last segment `**` stands for any rest.
#[derive(Debug, Clone)]
pub struct Route {
    host: Option<String>,
    segments: Vec<String>,
    query_key: Option<String>,
    fragment: Option<Vec<String>>,
}

impl TryFrom<String> for Route {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() || text.contains("//") || text.contains(char::is_whitespace) {
            return Err(format!("expected a host or a path such as chat.example or /c/*, not `{text}`"));
        }
        let (text, fragment) = text.split_once('#').map_or((text.as_str(), None), |(text, rest)| (text, Some(rest)));
        let (address, query_key) = text.split_once('?').map_or((text, None), |(path, key)| (path, Some(key)));
        let mut pieces = address.split('/');
        Ok(Self {
            host: pieces.next().filter(|host| !host.is_empty()).map(str::to_lowercase),
            segments: pieces.filter(|piece| !piece.is_empty()).map(decode).collect(),
            query_key: query_key.map(str::to_owned),
            fragment: fragment.map(|fragment| segments_of(fragment).collect()),
        })
    }
}

impl Route {
    pub fn names_a_host(&self) -> bool {
        self.host.is_some()
    }

    pub fn has_fragment(&self) -> bool {
        self.fragment.is_some()
    }

    pub fn query_key(&self) -> Option<&str> {
        self.query_key.as_deref()
    }

    /// How many segments of a path it spells out.
    pub fn length(&self) -> usize {
        self.segments.len()
    }

    /// What a matching URL has where the route has a star or a key, but for the first `skipped` segments of its path.
    pub fn captures(&self, url: &Url, skipped: usize) -> Vec<String> {
        let starred = |wanted: &[String], path: &str, skipped| -> Vec<String> {
            let is_starred = |index: usize| wanted.get(index).or(wanted.last()).is_some_and(|its| its.ends_with('*'));
            let segments = segments_of(path).enumerate().skip(skipped);
            segments.filter(|(index, _)| is_starred(*index)).map(|(_, segment)| segment).collect()
        };
        let mut captures = starred(&self.segments, url.path(), skipped);
        let pair = url.query_pairs().find(|(name, _)| Some(name.as_ref()) == self.query_key());
        captures.extend(pair.map(|(_, value)| value.into_owned()));
        captures.extend(self.fragment.iter().flat_map(|wanted| starred(wanted, fragment_path(url), 0)));
        captures
    }

    /// The URL is this route or lies below it.
    pub fn covers(&self, url: &Url) -> bool {
        self.segments_left(url).is_some()
    }

    pub fn matches(&self, url: &Url) -> bool {
        self.segments_left(url) == Some(0)
    }

    /// How many of the URL's segments follow the route; `None` if it does not begin with the route.
    fn segments_left(&self, url: &Url) -> Option<usize> {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let is_host =
            |wanted: &str| wanted == host || url.port().is_some_and(|port| wanted == format!("{host}:{port}"));
        let has_key = |key: &str| url.query_pairs().any(|(name, _)| name == key);
        if !self.host.as_deref().is_none_or(is_host) || !self.query_key().is_none_or(has_key) {
            return None;
        }
        let in_fragment = self.fragment.as_ref().map_or(Some(0), |wanted| segments_after(wanted, fragment_path(url)));
        Some(segments_after(&self.segments, url.path())? + in_fragment?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_segment_matches_however_it_is_escaped() {
        for route in ["/채팅/a:*", "/%EC%B1%84%ED%8C%85/a%3A*"] {
            let route = Route::try_from(route.to_owned()).unwrap();
            let matches = |path: &str| route.matches(&web_url(&format!("https://chat.test{path}")).unwrap());
            assert_eq!(["/채팅/a:1", "/채팅/a%3a1", "/채팅%2Fa:1"].map(matches), [true, true, false]);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_host_is_never_matched_from_elsewhere_in_the_url(noise in "[a-z]{1,8}") {
            let route = Route::try_from("chat.test/i/app".to_owned()).unwrap();
            let covers = |text: String| route.covers(&web_url(&text).unwrap());
            let below = format!("https://chat.test/i/app/{noise}?{noise}");
            prop_assert!(covers(below));
            for foreign in [
                format!("https://{noise}chat.test/i/app"),
                format!("https://chat.test.{noise}/i/app"),
                format!("https://chat.test@{noise}.test.example/i/app"),
                format!("https://chat.test/i/app{noise}"),
                format!("https://{noise}.example/?to=https://chat.test/i/app"),
            ] {
                prop_assert!(!covers(foreign));
            }
        }
    }
}
