//! `--set FEATURE=SELECTOR`: a selector from a person or an agent, accepted only once the page confirms it.

use crate::base::error::Result;
use crate::base::part::{Part, PartKind};
use crate::page::survey::Matches;
use crate::profile::css;

#[derive(Debug, Clone)]
pub struct Supplied {
    pub(super) part: Part,
    pub(super) selector: String,
    pub(super) objection: &'static str,
}

impl Supplied {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, selector) = text.split_once('=').ok_or("expected FEATURE=SELECTOR")?;
        let part = Part::parse(name.trim()).ok_or_else(|| format!("`{name}` is no feature or part of a profile"))?;
        css::check(selector.trim())?;
        Ok(Self { part, selector: selector.trim().to_owned(), objection: "was not checked" })
    }

    pub(super) fn objection_to(&self, found: Option<Matches>) -> Option<&'static str> {
        use Part::*;
        let Some(found) = found else { return Some("is not accepted by Chrome") };
        let is_single = matches!(self.part.kind(), PartKind::Editor | PartKind::Button);
        match self.part {
            _ if found.matched == 0 => Some(
                "matches nothing on the page (Send needs a draft, and Stop a running answer, which an exercise brings about)",
            ),
            _ if is_single && found.shown != 1 => Some("does not match exactly one visible element"),
            Composer => (!found.editors).then_some("matches no text editor"),
            _ if (is_single || self.part == CopyFallback) && !found.buttons => {
                Some("matches something that is no button")
            }
            _ if self.part.kind() == PartKind::Turn && found.holds_composer => Some("matches more than the turns"),
            _ => None,
        }
    }
}
