//! `--set FEATURE=SELECTOR`: a selector from a person or an agent, accepted only once the page confirms it.

use super::ProfileDraft;
use crate::error::{Code, Result};
use crate::page::Page;
use crate::page::survey::Matches;
use crate::part::{Candidate, Part};
use crate::profile::css;

#[derive(Debug, Clone)]
pub struct Supplied {
    pub(super) part: Part,
    selector: String,
    objection: &'static str,
}

impl Supplied {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, selector) = text.split_once('=').ok_or("expected FEATURE=SELECTOR")?;
        let part = Part::parse(name.trim()).ok_or_else(|| format!("`{name}` is no feature or part of a profile"))?;
        css::check(selector.trim())?;
        Ok(Self { part, selector: selector.trim().to_owned(), objection: "was not checked" })
    }

    fn objection_to(&self, found: Option<Matches>) -> Option<&'static str> {
        use Part::*;
        let Some(found) = found else { return Some("is not accepted by Chrome") };
        let is_single = matches!(self.part, Composer | SendButton | ModelPicker | Upload | StreamingIndicator);
        match self.part {
            _ if found.matched == 0 => {
                Some("matches nothing on the page (Send needs a draft, and Stop a running answer: see --exercise)")
            }
            _ if is_single && found.shown != 1 => Some("does not match exactly one visible element"),
            Composer => (!found.editors).then_some("matches no text editor"),
            _ if (is_single || self.part == CopyFallback) && !found.buttons => {
                Some("matches something that is no button")
            }
            ResponseFeed | AnswerBody if found.holds_composer || found.holds_prompt => {
                Some("matches more than the answers")
            }
            UserTurn if found.holds_composer || found.holds_answer => Some("matches more than the prompts"),
            _ => None,
        }
    }
}

impl ProfileDraft {
    pub async fn verify_supplied(&mut self, page: &Page) -> Result<()> {
        for supplied in std::mem::take(&mut self.supplied) {
            match supplied.objection_to(page.verify_selector(&supplied.selector).await?) {
                Some(objection) => self.supplied.push(Supplied { objection, ..supplied }),
                None => self.add(
                    supplied.part,
                    Candidate { selector: supplied.selector, confidence: 1.0, why: Some("given with --set".into()) },
                )?,
            }
        }
        Ok(())
    }

    /// Fails on a selector that the page has not confirmed, among those for the parts that `is_due`.
    pub fn require_supplied(&self, is_due: impl Fn(Part) -> bool) -> Result<()> {
        self.supplied.iter().find(|supplied| is_due(supplied.part)).map_or(
            Ok(()),
            |Supplied { part, selector, objection }| {
                Err(Code::InputInvalid
                    .because(format!("The selector `{selector}` for {part} {objection}; give another.")))
            },
        )
    }

    /// The parts whose selectors the page has never confirmed, each with the reason.
    pub fn give_up_supplied(&mut self) -> Vec<(Part, &'static str)> {
        self.supplied.drain(..).map(|supplied| (supplied.part, supplied.objection)).collect()
    }
}
