//! A template's text, with `$input`, `$NAME` or `${NAME}` for a value and `$$` for a dollar sign.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const INPUT: &str = "input";

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?:\$|([A-Za-z_][A-Za-z0-9_]*)|\{([A-Za-z_][A-Za-z0-9_]*)\})").expect("it is valid")
});

fn name_in<'a>(placeholder: &Captures<'a>) -> Option<&'a str> {
    placeholder.get(1).or(placeholder.get(2)).map(|name| name.as_str())
}

pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.captures_iter(text).filter_map(|placeholder| name_in(&placeholder))
}

/// A template's texts, with a value for each name in them but `input`.
#[derive(Debug, Clone, Default)]
pub struct Texts {
    pub prompt: Option<String>,
    pub system: Option<String>,
    pub values: BTreeMap<String, String>,
}

impl Texts {
    pub fn takes_input(&self) -> bool {
        self.prompt.iter().chain(&self.system).flat_map(|text| names_in(text)).any(|name| name == INPUT)
    }

    /// A template that has no place for the input is followed by it.
    pub fn prompt_with(&self, input: Option<&str>) -> Option<String> {
        let prompt = self.prompt.as_deref().map(|prompt| self.fill(prompt, input));
        match (prompt, input) {
            (Some(prompt), Some(input)) if !self.takes_input() => Some(format!("{}\n\n{input}", prompt.trim_end())),
            (prompt, input) => prompt.or(input.map(str::to_owned)),
        }
    }

    pub fn system_with(&self, input: Option<&str>) -> Option<String> {
        self.system.as_deref().map(|system| self.fill(system, input))
    }

    /// It is one pass, so a placeholder inside a value stays text.
    fn fill(&self, text: &str, input: Option<&str>) -> String {
        let value = |placeholder: &Captures| match name_in(placeholder) {
            None => "$".to_owned(),
            Some(INPUT) => input.unwrap_or_default().to_owned(),
            Some(name) => self.values.get(name).map_or(&placeholder[0], String::as_str).to_owned(),
        };
        PLACEHOLDER.replace_all(text, value).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_value_stays_text(value in r"(\$|\$\$|\$input|\$\{a\}|\$1|\\|a|\n){0,8}", input in r"(\$a|\$\$|\$0|b){0,4}") {
            let (prompt, values) = (Some("${a}s $input $$a $5 $".into()), [("a".into(), value.clone())].into());
            let filled = Texts { prompt, system: None, values }.prompt_with(Some(&input));
            prop_assert_eq!(filled, Some(format!("{value}s {input} $a $5 $")));
        }
    }
}
