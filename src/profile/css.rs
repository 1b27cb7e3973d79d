//! A syntax check for CSS selectors, so that a typo in a profile is reported without a browser.

const LONGEST: usize = 512;
const DEEPEST: usize = 16;
const PLAIN_PSEUDO: &str = "active any-link checked default defined disabled empty enabled first-child first-of-type \
    focus focus-visible focus-within hover indeterminate invalid last-child last-of-type link modal only-child \
    only-of-type open optional placeholder-shown popover-open read-only read-write required root scope target valid";

pub fn check(selector: &str) -> Result<(), String> {
    if selector.len() > LONGEST {
        return Err(format!("a selector may be {LONGEST} bytes at most"));
    }
    let mut parser = Parser { rest: selector, depth: 0 };
    let checked = parser.list(false).and(if parser.rest.is_empty() { Ok(()) } else { Err("a selector") });
    checked.map_err(|expected| {
        let column = selector[..selector.len() - parser.rest.len()].chars().count() + 1;
        format!("invalid selector `{selector}`: expected {expected} at character {column}")
    })
}

/// What was expected instead.
type Step = Result<(), &'static str>;

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, any_of: &str) -> bool {
        self.rest.strip_prefix(|c| any_of.contains(c)).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &'static str) -> Step {
        self.space();
        if self.eat(token) { Ok(()) } else { Err(token) }
    }

    fn space(&mut self) -> bool {
        let before = self.rest.len();
        self.rest = self.rest.trim_ascii_start();
        self.rest.len() < before
    }

    /// `relative` selectors, as inside `:has()`, may start with a combinator.
    fn list(&mut self, relative: bool) -> Step {
        loop {
            self.space();
            if relative && self.eat(">+~") {
                self.space();
            }
            loop {
                self.compound()?;
                let spaced = self.space();
                if self.eat(">+~") {
                    self.space();
                } else if !spaced || self.rest.is_empty() || self.rest.starts_with([',', ')']) {
                    break;
                }
            }
            if !self.eat(",") {
                return Ok(());
            }
        }
    }

    fn compound(&mut self) -> Step {
        let mut found = self.eat("*") || self.name().is_ok();
        loop {
            if self.eat(".#") {
                self.name()?;
            } else if self.eat("[") {
                self.attribute()?;
            } else if self.eat(":") {
                self.pseudo_class()?;
            } else {
                return if found { Ok(()) } else { Err("a tag, class, id or attribute") };
            }
            found = true;
        }
    }

    fn name(&mut self) -> Result<&'a str, &'static str> {
        let start = self.rest;
        let mut chars = start.chars();
        let mut rest = start;
        while let Some(c) = chars.next() {
            if c == '\\' && chars.next().is_some() || c.is_ascii_alphanumeric() || "-_".contains(c) || !c.is_ascii() {
                rest = chars.as_str();
            } else {
                break;
            }
        }
        let name = &start[..start.len() - rest.len()];
        if name.strip_prefix('-').unwrap_or(name).chars().next().is_none_or(|c| c.is_ascii_digit()) {
            return Err("a name");
        }
        self.rest = rest;
        Ok(name)
    }

    fn attribute(&mut self) -> Step {
        self.space();
        self.name()?;
        self.space();
        if self.eat("~|^$*") || self.rest.starts_with('=') {
            self.expect("=")?;
            self.space();
            self.value()?;
            self.space();
            self.eat("iI");
        }
        self.expect("]")
    }

    fn value(&mut self) -> Step {
        let mut chars = self.rest.chars();
        let Some(quote @ ('"' | '\'')) = chars.next() else { return self.name().map(drop) };
        while let Some(c) = chars.next().filter(|&c| c != '\n') {
            if c == quote {
                self.rest = chars.as_str();
                return Ok(());
            } else if c == '\\' {
                chars.next();
            }
        }
        Err("a closing quote")
    }

    fn pseudo_class(&mut self) -> Step {
        let name = self.name()?.to_ascii_lowercase();
        match name.as_str() {
            "is" | "where" | "not" | "has" if self.depth < DEEPEST => {
                self.expect("(")?;
                self.depth += 1;
                self.list(name == "has")?;
                self.depth -= 1;
            }
            "nth-child" | "nth-last-child" | "nth-of-type" | "nth-last-of-type" | "lang" | "dir" => {
                self.expect("(")?;
                self.rest = self.rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || " +-".contains(c));
                // The filter of `:nth-child(2 of .row)`.
                if !self.rest.starts_with(')') {
                    self.list(false)?;
                }
            }
            _ if PLAIN_PSEUDO.split(' ').any(|known| known == name) => return Ok(()),
            _ => return Err("a standard CSS pseudo-class"),
        }
        self.expect(")")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn accepts_css_and_refuses_typos() {
        for good in [r#"a[b="c]" i] > .d\/e:not(:has(> f, g)) ~ #h"#, "li:nth-child(2n+1 of .x), *:disabled"] {
            assert_eq!(check(good), Ok(()));
        }
        for bad in ["", "a >", "a[b", "a[b=1]", "a,,b", "#1", "a:has-text('x')", "//div", "a)", "[a='b]", "a::before"] {
            assert!(check(bad).is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn an_unclosed_bracket_is_always_refused(start in r"([a-c .#>,é]|:not\(|\)|\[a\]){0,20}") {
            let unclosed = format!("{start}[x");
            prop_assert!(check(&unclosed).is_err());
        }
    }
}
