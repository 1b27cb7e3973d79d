//! Sends a text that is too long for the composer as one attached file.

use crate::base::error::{Cause, Code, Error, Result, Sent};
use crate::base::part::Part;
use crate::profile::Layout;
use crate::prompt::replay::{Plan, on_one_line};
use crate::store;
use crate::turn::ContextAs;
use crate::turn::context::TurnContext;
use crate::turn::controls::upload::{Attachment, MOST_FILES};

/// A longer question stands only in the file.
const LONGEST_TYPED_QUESTION: usize = 8000;

/// The way that one try takes.
pub struct Route {
    pub context_as: ContextAs,
    /// The site would read a file, and less would be typed with one.
    file_helps: bool,
    has_other_files: bool,
}

impl Route {
    /// Unless a way is `named`, a prompt that has no context is pasted at any length.
    pub fn choose(named: Option<ContextAs>, plan: &Plan, layout: &Layout, other_files: usize) -> Self {
        let rules = &layout.behaviour;
        let has_context = plan.text != plan.question;
        let file_helps = rules.reads_files_whole
            && layout.supports(Part::Upload)
            && other_files < MOST_FILES
            && (has_context || plan.text.len() > LONGEST_TYPED_QUESTION);
        let is_long = rules.paste_limit.is_some_and(|limit| plan.text.chars().count() > limit);
        let best = if file_helps && is_long && has_context { ContextAs::File } else { ContextAs::Paste };
        Self { context_as: named.unwrap_or(best), file_helps, has_other_files: other_files > 0 }
    }

    /// The other way, if it is certain that nothing was sent this way, and the other could do better.
    pub fn instead(&self, error: &Error) -> Option<ContextAs> {
        match self.context_as {
            _ if error.sent != Some(Sent::No) => None,
            ContextAs::Paste => (self.file_helps && error.cause == Some(Cause::TooLong)).then_some(ContextAs::File),
            ContextAs::File => (!self.has_other_files && is_of_upload(error)).then_some(ContextAs::Paste),
        }
    }
}

fn is_of_upload(error: &Error) -> bool {
    let lacks_control = |part| [Part::Upload, Part::UploadItem].contains(&part);
    error.code == Code::AttachmentFailed || error.broken.as_ref().is_some_and(|broken| lacks_control(broken.part))
}

/// Moves the plan's text into a file, and leaves in the plan the question and a note that names the file.
pub async fn attach(context: &TurnContext, plan: &mut Plan, layout: &Layout) -> Result<Attachment> {
    let name = format!("message-{}.txt", &store::digest([&plan.text])[..8]);
    let note =
        format!("The attached file {name} is my whole message. Read all of it, and answer as if I had typed it here.");
    let typed = match plan.question.trim_end() {
        question if question.is_empty() || question.len() > LONGEST_TYPED_QUESTION => note,
        question => format!("{question}\n\n{note}"),
    };
    let typed = if layout.behaviour.one_line { on_one_line(&typed) } else { typed };
    let (text, folder) = (std::mem::replace(&mut plan.text, typed), context.upload_folder());
    context.caller.blocking(move || Attachment::write(&folder, &name, text.as_bytes())).await
}
