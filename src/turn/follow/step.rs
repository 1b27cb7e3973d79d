//! What `watch.rs` and `find_prompt.rs` decide, and `following.rs` carries out.

use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::part::Part;
use crate::page::composer::Typed;
use crate::store::Event;

/// What is to be stored, and what is to be done after that.
#[derive(Debug)]
pub struct Transition {
    pub events: Vec<Event>,
    pub step: Step,
}

#[derive(Debug)]
pub enum Step {
    Next(Next),
    /// The answer is whole.
    Collect,
    /// The stream has no proper end, which fails the turn if its text is the answer on the page.
    CheckStream,
    /// This wait fails, and the session stays open for a later one.
    Fail(Error),
    /// The same, for want of this part of the page.
    PartMissing(Part, Error),
    /// No answer can come any more.
    EndFailed(Error),
    EndStopped,
    /// The site turned the prompt down, and it is still in the composer.
    Refused(Typed, Error),
}

/// How the loop goes on.
#[derive(Debug)]
pub enum Next {
    Wait(Duration),
    Done,
    /// The tab is of no more use. The error is reported if new tabs do no better.
    Reopen(OldTab, Error),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OldTab {
    Close,
    LeaveToPerson,
}

impl Next {
    pub const AT_ONCE: Self = Self::Wait(Duration::ZERO);
}

impl From<Result<Next>> for Step {
    fn from(result: Result<Next>) -> Self {
        result.map_or_else(Self::Fail, Self::Next)
    }
}

impl From<Step> for Transition {
    fn from(step: Step) -> Self {
        Self { events: Vec::new(), step }
    }
}
