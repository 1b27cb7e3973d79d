//! Hashes that move with a page's structure, and with nothing that a person or a conversation changes.

use std::collections::BTreeSet;

use sha1::{Digest, Sha1};

use crate::page::facts::Token;

const HASHED_CHARS: usize = 8192;
/// Attributes that come and go with focus, hover, typing or the message on show.
const PASSING_ATTRIBUTES: &str = "style value tabindex jslog data-message-id aria-describedby aria-controls aria-owns \
    aria-activedescendant aria-live cdk-describedby-host";
/// A class or attribute whose name holds one of these words tells a state.
const STATE_WORDS: &str = "active animate animated blank busy checked collapsed complete disabled empty expanded \
    filled focus focused gramm has hidden highlighted hover hovered invalid last loading ng ngcontent nghost open \
    placeholder pressed processing selected state streaming visible";
const HOOK_ATTRIBUTES: &str = "accept aria-haspopup aria-multiline contenteditable id name role type";
/// A `data-*` attribute whose name ends in one of these says what the element is.
const HOOK_WORDS: &str = "action cds click component kind node-type qa role slot test test-id testid type variant";

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn tells_a_state(name: &str) -> bool {
    // Utility classes such as `hover:underline` are fixed; they only describe a state.
    !name.contains(':') && name.split(['-', '_']).any(|word| lists(STATE_WORDS, &word.to_ascii_lowercase()))
}

/// Generated ids hold digits or framework punctuation, and labels hold spaces.
fn is_stable_value(value: &str) -> bool {
    let is_hex = |word: &str| word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    value.len() <= 64
        && value.chars().all(|c| c.is_ascii_alphabetic() || "-_/*,.".contains(c))
        && !value.to_ascii_lowercase().contains("_r_")
        && !value.split(['-', '_']).any(is_hex)
}

fn attribute(name: &str, value: &str) -> Option<String> {
    if name == "class" {
        let classes: BTreeSet<&str> = value.split_whitespace().filter(|class| !tells_a_state(class)).collect();
        return (!classes.is_empty()).then(|| format!("class={:?}", Vec::from_iter(classes).join(" ")));
    }
    if lists(PASSING_ATTRIBUTES, name) || tells_a_state(name) {
        return None;
    }
    let is_hook = lists(HOOK_ATTRIBUTES, name)
        || (name.starts_with("data-") && HOOK_WORDS.split(' ').any(|word| name.ends_with(word)));
    match is_hook && is_stable_value(value) {
        true => Some(format!("{name}={value:?}")),
        // Libraries add generated ids when a menu or tooltip first opens.
        false => (name != "id").then(|| name.to_owned()),
    }
}

fn element(Token(depth, tag, attributes): &Token) -> String {
    let attributes: BTreeSet<String> = attributes.iter().filter_map(|(name, value)| attribute(name, value)).collect();
    format!("<{depth} {tag} {}>", Vec::from_iter(attributes).join(" "))
}

fn sha1(text: &str) -> String {
    format!("sha1:{}", hex::encode(Sha1::digest(text)))
}

pub fn dom_hash(markup: Option<&[Token]>) -> String {
    let Some(tokens) = markup else { return sha1("missing") };
    let mut elements: Vec<String> = tokens.iter().map(element).collect();
    // A longer answer has more blocks of the same kind.
    elements.dedup();
    sha1(&elements.concat().chars().take(HASHED_CHARS).collect::<String>())
}

pub fn interactive_hash(controls: &[Token]) -> String {
    sha1(&controls.iter().map(element).collect::<BTreeSet<_>>().into_iter().collect::<String>())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn markup() -> impl Strategy<Value = Vec<Token>> {
        let element = (0..4usize, "(div|span|button)", "x[q-z]{4}");
        prop::collection::vec(
            element.prop_map(|(depth, tag, class)| Token(depth, tag, vec![("class".into(), class)])),
            1..20,
        )
    }

    #[test]
    fn a_missing_feature_hashes_the_word() {
        assert_eq!(dom_hash(None), format!("sha1:{}", hex::encode(Sha1::digest("missing"))));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn cosmetic_changes_move_nothing(tokens in markup(), texts in prop::array::uniform2("\\PC{0,20}"), n in 0..999) {
            let [plain, dressed] = [0, 1].map(|which| {
                let mut tokens = tokens.clone();
                for Token(_, _, attributes) in &mut tokens {
                    attributes.push(("aria-label".into(), texts[which].clone()));
                    if which == 1 {
                        attributes[0].1.push_str("  is-empty ProseMirror-focused");
                        let passing = ["style", "aria-busy", "data-message-id", "data-state", "disabled"];
                        attributes.extend(passing.map(|name| (name.into(), texts[0].clone())));
                        attributes.insert(0, ("id".into(), format!("radix-_r_{n}_")));
                    }
                }
                (dom_hash(Some(&tokens)), interactive_hash(&tokens))
            });
            prop_assert_eq!(plain, dressed);
        }

        #[test]
        fn structural_changes_move_the_hash(tokens in markup(), at in any::<prop::sample::Index>(), change in 0..4) {
            let mut changed = tokens.clone();
            let Token(depth, tag, attributes) = at.get_mut(&mut changed);
            match change {
                0 => *depth += 1,
                1 => *tag = "section".into(),
                2 => attributes[0].1.push_str(" wide"),
                _ => attributes.push(("data-testid".into(), "send".into())),
            }
            prop_assert_ne!(dom_hash(Some(&tokens)), dom_hash(Some(&changed)));
        }
    }
}
