//! The address that `learn` is given, and the vendor name that it gets.

use url::{Host, Url};

use crate::base::error::{Code, Result};
use crate::base::home::Home;
use crate::base::redact::shorten;
use crate::base::remedy::{Argument, Command, Remedy, RepairCommand};
use crate::profile::{self, web_url};

/// They say nothing about which site it is.
const COMMON_LABELS: [&str; 9] = ["www", "chat", "app", "co", "com", "org", "net", "ac", "gov"];

pub fn parse_url(text: &str) -> Result<Url> {
    let why = match web_url(text) {
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            "The address has a user name or a password in it; leave them out, and sign in in the browser.".into()
        }
        Some(url) => return Ok(url),
        None => format!("`{}` is no web address; begin it with https:// or http://.", shorten(text, 60)),
    };
    Err(Code::Usage.because(why))
}

/// `chat.deepseek.com` gives `deepseek`, and `localhost:7860` gives `localhost-7860`.
pub fn of_host(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    let mut labels: Vec<&str> = host.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').collect();
    labels.retain(|label| !label.is_empty());
    if matches!(url.host(), Some(Host::Domain(_))) && labels.len() > 1 {
        let telling = labels[..labels.len() - 1].iter().copied().filter(|label| !COMMON_LABELS.contains(label));
        labels = Some(telling.collect::<Vec<_>>()).filter(|telling| !telling.is_empty()).unwrap_or(labels);
    }
    let port = url.port().map(|port| format!("-{port}")).unwrap_or_default();
    let name: String =
        labels.join("-").trim_start_matches('-').chars().take(profile::LONGEST_NAME - port.len()).collect();
    name + &port
}

/// The name to save `url` under. A name that the user did not choose never replaces another site's profile.
pub fn choose(home: &Home, url: &Url, given: Option<&str>) -> Result<String> {
    let name = given.map_or_else(|| of_host(url), str::to_lowercase);
    let is_another_sites = || -> Result<bool> {
        let is_taken = profile::names(home)?.contains(&name);
        Ok(is_taken && !profile::load(home, &name).is_ok_and(|known| known.owns(url.as_str())))
    };
    let why = match () {
        () if !profile::is_valid_name(&name) => format!(
            "`{}` cannot be a vendor's name, which has up to {} letters, digits, - and _",
            shorten(&name, 40),
            profile::LONGEST_NAME
        ),
        () if profile::built_in_source(&name).is_some() => {
            let repair =
                RepairCommand { vendor: name.clone(), exercise: true, apply: true, ..RepairCommand::default() };
            return Err(Code::Usage
                .because(format!("`{name}` is built in"))
                .remedy(Remedy::RenameOr(Command::Repair(repair))));
        }
        () if given.is_none() && is_another_sites()? => {
            format!("The vendor `{name}` is another site's, and is replaced only if you give that name yourself")
        }
        () => return Ok(name),
    };
    Err(Code::Usage.because(why).remedy(Remedy::Change(Argument::Name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_what_tells_the_host_apart() {
        for (url, name) in [
            ("https://chat.deepseek.com/a", "deepseek"),
            ("https://www.ask.example.co.uk/", "ask-example"),
            ("https://chat.com/", "chat-com"),
            ("http://localhost:7860", "localhost-7860"),
            ("http://127.0.0.1:8501/", "127-0-0-1-8501"),
            ("http://[::1]:8000/", "1-8000"),
            ("http://a-very-long-name-of-a-company-wide-assistant.example:8080/", "a-very-long-name-of-a-compa-8080"),
        ] {
            assert_eq!(of_host(&parse_url(url).unwrap()), name);
        }
    }
}
