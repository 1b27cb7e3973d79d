//! A syntax check for CSS selectors, so that a typo in a profile is reported without a browser.

use std::fmt;

use cssparser::{ParseError, ParseErrorKind, ToCss};
use selectors::parser::{NonTSPseudoClass, ParseRelative, PseudoElement, SelectorParseErrorKind};
use selectors::{SelectorImpl, SelectorList};

const LONGEST: usize = 512;
/// The parser knows the structural pseudo-classes, and leaves the others to a browser.
const PSEUDO_CLASSES: &str = "active active-view-transition any-link autofill checked default defined disabled enabled \
    focus focus-visible focus-within fullscreen future hover in-range indeterminate invalid link modal open optional \
    out-of-range past picture-in-picture placeholder-shown popover-open read-only read-write required target \
    target-current user-invalid user-valid valid visited -webkit-any-link -webkit-autofill -webkit-full-screen";
const FUNCTIONAL_PSEUDO_CLASSES: &str = "active-view-transition-type dir host-context lang state -webkit-any";

pub fn check(selector: &str) -> Result<(), String> {
    if selector.len() > LONGEST {
        return Err(format!("a selector may be {LONGEST} bytes at most"));
    }
    let invalid = |why: &str| format!("invalid selector `{selector}`: {why}");
    let count = count_selectors(selector).map_err(|error| invalid(describe(&error)))?;
    // CSS closes what is open at the end of its input, but the page joins selectors into one list.
    match count_selectors(&format!("{selector},a")) {
        Ok(joined) if joined == count + 1 => Ok(()),
        _ => Err(invalid("a bracket, a quote or a comment is not closed")),
    }
}

type SyntaxError = ParseError<SelectorParseErrorKind>;

fn count_selectors(list: &str) -> Result<usize, SyntaxError> {
    SelectorList::parse(&Syntax, &mut cssparser::Parser::new(list), ParseRelative::No).map(|list| list.len())
}

fn describe(error: &SyntaxError) -> &'static str {
    use SelectorParseErrorKind::*;
    match error.kind {
        ParseErrorKind::Custom(UnsupportedPseudoClassOrElement) => "expected a standard CSS pseudo-class",
        ParseErrorKind::Custom(EmptySelector | DanglingCombinator) => "expected a tag, class, id or attribute",
        ParseErrorKind::Custom(BadValueInAttr) => "expected an attribute's value in quotes",
        ParseErrorKind::Custom(ClassNeedsIdent) => "expected a class name after the dot",
        _ => "it is not valid CSS",
    }
}

/// The syntax that `querySelectorAll` takes, without pseudo-elements, which match nothing there.
#[derive(Debug, Clone)]
struct Syntax;

impl<'i> selectors::Parser<'i> for Syntax {
    type Impl = Self;
    type Error = SelectorParseErrorKind;

    fn parse_nth_child_of(&self) -> bool {
        true
    }

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn parse_has(&self) -> bool {
        true
    }

    fn parse_host(&self) -> bool {
        true
    }

    fn parse_parent_selector(&self) -> bool {
        true
    }

    /// A browser skips a typo inside `:is()` without a word.
    fn allow_forgiving_selectors(&self) -> bool {
        false
    }

    fn parse_non_ts_pseudo_class(&self, name: &str) -> Result<Unused, SyntaxError> {
        require_listed(name, PSEUDO_CLASSES)
    }

    fn parse_non_ts_functional_pseudo_class(
        &self,
        name: &str,
        arguments: &mut cssparser::Parser<'i>,
        _after_part: bool,
    ) -> Result<Unused, SyntaxError> {
        while arguments.next().is_ok() {}
        require_listed(name, FUNCTIONAL_PSEUDO_CLASSES)
    }
}

fn require_listed(name: &str, list: &str) -> Result<Unused, SyntaxError> {
    let is_listed = list.split(' ').any(|known| known.eq_ignore_ascii_case(name));
    is_listed.then_some(Unused).ok_or(ParseError::custom(SelectorParseErrorKind::UnsupportedPseudoClassOrElement))
}

/// Stands for every name and value in a parsed selector, since none is ever read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Unused;

impl SelectorImpl for Syntax {
    type ExtraMatchingData<'a> = ();
    type AttrValue = Unused;
    type Identifier = Unused;
    type LocalName = Unused;
    type NamespaceUrl = Unused;
    type NamespacePrefix = Unused;
    type BorrowedNamespaceUrl = Unused;
    type BorrowedLocalName = Unused;
    type NonTSPseudoClass = Unused;
    type PseudoElement = Unused;
}

impl From<&str> for Unused {
    fn from(_: &str) -> Self {
        Self
    }
}

impl ToCss for Unused {
    fn to_css<W: fmt::Write>(&self, _: &mut W) -> fmt::Result {
        Ok(())
    }
}

impl precomputed_hash::PrecomputedHash for Unused {
    fn precomputed_hash(&self) -> u32 {
        0
    }
}

impl PseudoElement for Unused {}

impl NonTSPseudoClass for Unused {
    fn is_active_or_hover(&self) -> bool {
        false
    }

    fn is_user_action_state(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn accepts_css_and_refuses_typos() {
        for good in [
            r#"a[b="c]" i] > .d\/e:not(:has(> f, g)) ~ #h"#,
            "li:nth-child(2n+1 of .x), *:disabled",
            "li:nth-child(1 of [data-a] > b)",
            r"#\31 23, .a\:b",
            "*|svg [*|href]",
            "textarea:user-valid:state(ready):dir(ltr) /* the composer */",
        ] {
            assert_eq!(check(good), Ok(()));
        }
        for bad in ["", "a >", "a[b", "a[b=1]", "a,,b", "#1", "a:has-text('x')", "//div", "a)", "[a='b]", "a::before"] {
            assert!(check(bad).is_err(), "{bad}");
        }
        for bad in ["a:is(b", "a:is(b, :bogus)", "a /* b", "a:nth-child(x)", &":not(".repeat(100)] {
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
