//! Finds credentials in what is about to be sent. Only shapes that are seldom anything else count.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use globset::{Glob, GlobSet};
use leakguard::{Kind, Redactor};
use regex::Regex;
use serde_json::json;

use crate::base::error::{Code, Error, Result};
use crate::base::remedy::Remedy;
use crate::base::text;

const SECRET_FILES: &str = ".env .env[-._~]* *.env .envrc .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .s3cfg .boto \
    .git-credentials .vault-token .dockercfg .docker/config.json .kube/config kubeconfig *.kubeconfig gh/hosts.yml \
    rclone.conf application_default_credentials.json credentials credentials.json credentials.toml .credentials.json \
    credentials.tfrc.json .codex/auth.json secrets.json secrets.toml secrets.yaml secrets.yml id_rsa id_dsa id_ecdsa \
    id_ed25519 *.pem *.key *.ppk *.p12 *.pfx *.jks *.kdbx *.tfvars *.tfstate *.tfstate.backup client_secret*.json";
/// A file with one of these endings shows which settings there are, without their values.
const TEMPLATE_ENDINGS: [&str; 4] = ["example", "sample", "template", ".dist"];
/// The rules of the `leakguard` crate that rest on a vendor's own prefix.
const TOKEN_KINDS: [Kind; 6] =
    [Kind::AwsAccessKey, Kind::GitHubToken, Kind::SlackToken, Kind::StripeKey, Kind::GoogleApiKey, Kind::OpenAiKey];
/// The prefixes that it lacks: GitLab, npm, Hugging Face, Groq, PyPI, xAI, SendGrid, Google's OAuth, DigitalOcean
/// and Slack's webhooks.
const MORE_TOKENS: &str = r"(?x-u)\b( glpat-[\w-]{20,} | (npm|hf|gsk)_[A-Za-z0-9]{34,} | pypi-AgE[\w-]{50,} | xai-\w{60,}
    | SG\.[\w-]{22}\.[\w-]{43} | GOCSPX-[\w-]{28} | do[opr]_v1_[a-f0-9]{64} | hooks\.slack\.com/services/T\w+/B\w+/\w{24} )";
/// A header with a body, also inside a string or a diff that ends early; the same in Base64; a header that opens the
/// text; the keys of age and PuTTY.
const PRIVATE_KEY: &str = r"(?sx) -----BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY[A-Z\ ]*-----.{0,200}?[A-Za-z0-9+/]{40}
    | LS0tLS1CRUdJTiB(QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZB)[A-Za-z0-9+/]{40}
    | \A-----BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY
    | AGE-SECRET-KEY-1[A-Z0-9]{58} | Private-Lines:\ [0-9]+.{1,4}[A-Za-z0-9+/]{40}";
/// Git may have coloured it.
const DIFF_HEADER: &str = r#"(?m)^(?:\x1b\[[0-9;]*m)*(?:---|\+\+\+) "?([^\t\n"\x1b]+)"#;
const FEWEST_DISTINCT_CHARS: usize = 10;
const PIECE_BYTES: usize = 1 << 20;
/// Longer than any match, so that none is lost between two pieces of a file.
const OVERLAP_BYTES: usize = 1024;

/// What was found and where. It never holds the value.
#[derive(Debug, PartialEq, Eq)]
pub struct Secret {
    kind: &'static str,
    line: Option<usize>,
}

impl Secret {
    pub const FILE: Self = Self { kind: "credentials", line: None };

    /// `what` begins the sentence, as `The prompt` does.
    pub fn refuse(&self, what: &str) -> Error {
        let place = self.line.map(|line| format!(" at line {line}")).unwrap_or_default();
        let message = format!("{what} holds {}{place}", self.kind);
        Code::InputInvalid
            .because(message)
            .remedy(Remedy::AllowSecrets)
            .evidence(json!({ "reason": "secret", "line": self.line }))
    }
}

pub fn in_text(text: &str) -> Option<Secret> {
    static PATTERNS: LazyLock<[Regex; 3]> =
        LazyLock::new(|| [PRIVATE_KEY, MORE_TOKENS, DIFF_HEADER].map(|rule| Regex::new(rule).expect("it is valid")));
    let [private_key, more_tokens, diff_header] = &*PATTERNS;
    let at = |kind, start: usize| Secret { kind, line: Some(text[..start].matches('\n').count() + 1) };
    if let Some(key) = private_key.find(text) {
        return Some(at("a private key", key.start()));
    }
    // In a string literal, the letter of an escape would pass for the beginning of the word after it.
    let spaced = text.replace(r"\n", "  ").replace(r"\t", "  ");
    let known = Redactor::only(&TOKEN_KINDS).find(&spaced).into_iter().map(|token| token.start..token.end);
    let mut tokens = known.chain(more_tokens.find_iter(&spaced).map(|token| token.range()));
    if let Some(token) = tokens.find(|token| is_real_token(&text[token.clone()])) {
        return Some(at("an API key", token.start));
    }
    let header = diff_header.captures_iter(text).find(|header| is_secret_name(Path::new(header[1].trim_end())))?;
    Some(at("the diff of a secret file", header.get_match().start()))
}

/// Documents show keys as `ghp_xxxx…` or `sk-your-key-here`, and Stripe's `pk_` keys are meant to be public.
fn is_real_token(token: &str) -> bool {
    let longest_word = token.split(['-', '_']).map(str::len).max().unwrap_or(0);
    let is_varied = token.chars().collect::<HashSet<char>>().len() >= FEWEST_DISTINCT_CHARS;
    let is_mixed = token.chars().skip(4).any(|c| c.is_ascii_digit() || c.is_ascii_uppercase());
    is_varied && is_mixed && longest_word >= 14 && !token.starts_with("pk_") && !token.contains("EXAMPLE")
}

fn is_secret_name(path: &Path) -> bool {
    static NAMES: LazyLock<GlobSet> = LazyLock::new(|| {
        let globs = SECRET_FILES.split(' ').map(|name| Glob::new(&format!("**/{name}")).expect("it is valid"));
        GlobSet::new(globs).expect("there are few")
    });
    let name = path.to_string_lossy().to_lowercase();
    NAMES.is_match(&name) && !TEMPLATE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// By its own name, or by the name or the place of the file that it links to.
pub fn has_secret_name(file: &Path) -> bool {
    is_secret_name(file)
        || file.canonicalize().is_ok_and(|real| is_secret_name(&real) || real.ancestors().any(is_browser_data))
}

/// Whether the folder holds a Chrome's cookies and passwords, whichever browser that is.
pub fn is_browser_data(folder: &Path) -> bool {
    ["Local State", "DevToolsActivePort", "Default/Cookies"].iter().any(|name| folder.join(name).is_file())
}

/// Fails on a file that is to be uploaded, if it holds a secret.
pub fn check_file(path: &Path) -> Result<()> {
    in_upload(path)?.map_or(Ok(()), |secret| Err(secret.refuse(&text::describe("file", path))))
}

pub fn in_upload(path: &Path) -> Result<Option<Secret>> {
    in_file(path).map_err(|cause| text::unreadable(&text::describe("file", path), &cause))
}

/// Reads in pieces, since an upload may be large. A binary file is judged by its name alone.
fn in_file(path: &Path) -> io::Result<Option<Secret>> {
    if has_secret_name(path) {
        return Ok(Some(Secret::FILE));
    }
    let (mut file, mut decoder) = (File::open(path)?, encoding_rs::UTF_8.new_decoder());
    let (mut piece, mut text, mut earlier_lines) = (vec![0; PIECE_BYTES], String::new(), 0);
    while let length @ 1.. = file.read(&mut piece)? {
        text.reserve(3 * length + 16);
        let _all_read = decoder.decode_to_string(&piece[..length], &mut text, false);
        if text.contains('\0') {
            break;
        }
        if let Some(secret) = in_text(&text) {
            return Ok(Some(Secret { line: secret.line.map(|line| earlier_lines + line), ..secret }));
        }
        let done = text.floor_char_boundary(text.len().saturating_sub(OVERLAP_BYTES));
        earlier_lines += text.drain(..done).as_str().matches('\n').count();
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    /// The samples are put together here, so that this file is not itself taken for a secret.
    const BODY: &str = "Zx81Kq0PmN4vT7bYc2LwR9dHs5Ue3JgA6fXo";

    #[test]
    fn keys_of_known_shapes_are_found_with_their_line() {
        let pem = format!("-----BEGIN {} KEY-----", "OPENSSH PRIVATE");
        for (sample, kind) in [
            (format!("token = 'ghp_{BODY}'"), "an API key"),
            (format!("KEY=sk-ant-api03-{BODY}{BODY}"), "an API key"),
            (format!("id: AKIA{}", "Q3VZ7TB2LWR5DHSU"), "an API key"),
            (format!("hf_{BODY}"), "an API key"),
            (format!("+{pem}\n+{BODY}{BODY}"), "a private key"),
            (format!(r#""private_key": "{pem}\n{BODY}{BODY}\n""#), "a private key"),
            (format!(r#""a\nghp_{BODY}""#), "an API key"),
            (format!("GOCSPX-{BODY}"), "an API key"),
            (format!("tls.key: {}", BASE64_STANDARD.encode(format!("{pem}\n{BODY}"))), "a private key"),
            (format!("AGE-SECRET-KEY-1{}", BODY.repeat(2).to_uppercase()), "a private key"),
            ("\x1b[1m--- a/.env-prod\x1b[m".into(), "the diff of a secret file"),
            ("--- a/app/.env.local\n+++ b/app/.env.local".into(), "the diff of a secret file"),
        ] {
            assert_eq!(in_text(&format!("one\n{sample}\n")), Some(Secret { kind, line: Some(2) }), "{sample}");
        }
    }

    #[test]
    fn placeholders_and_code_about_keys_are_no_secrets() {
        for harmless in [
            format!("ghp_{}", "x".repeat(36)),
            "sk-your-api-key-goes-here-123 .sk-fading-circle-bounce-delay".into(),
            "AKIAIOSFODNN7EXAMPLE".into(),
            format!("pk_live_{BODY}"),
            format!("if text.starts_with(\"-----BEGIN {} KEY-----\") {{ parse(text) }}", "RSA PRIVATE"),
            "--- a/.env.example\n+++ b/.env.example\n--- a/src/env.rs".into(),
        ] {
            assert_eq!(in_text(&harmless), None, "{harmless}");
        }
    }
}
