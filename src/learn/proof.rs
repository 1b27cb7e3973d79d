//! The last turn: the finished profile must bring back a whole answer in the way that `query` does.

use super::{Experiment, ProfileDraft, trial, unlearned};
use crate::base::error::{Cause, Class, Code, Error, Result};
use crate::base::part::Part;
use crate::prompt::input::Input;
use crate::prompt::replay::Lines;
use crate::store::Source;
use crate::turn::{self, Destination, FollowOptions, SendOptions, TestTurn, TurnRequest, Until};

impl Experiment {
    pub async fn prove(&mut self, draft: &ProfileDraft) -> Result<()> {
        self.adopt(draft);
        let context = &self.tab.context;
        let prompt = trial::test_prompt(self.tab.page.any_layout(), 2);
        let content = Input { prompt: Some(prompt.text.into()), ..Input::default() }
            .read(&mut Vec::new())?
            .content(Lines::Any)?;
        let lifetime = context.caller.time_left();
        let send = SendOptions {
            lifetime,
            upload_timeout: lifetime,
            as_is: true,
            source: Source::Learn,
            ..SendOptions::default()
        };
        let request = TurnRequest {
            content,
            destination: Destination::NewChat,
            files: Vec::new(),
            send,
            follows_newest: false,
            follow: FollowOptions::default(),
            served: None,
        };
        let taken = turn::take(context, &request, Until::Answered).await;
        let id = match &taken {
            Ok(session) => Some(session.id.clone()),
            Err(error) => error.session.as_ref().map(|session| session.id.clone()),
        };
        if let Some(id) = id {
            self.sessions.push(id.clone());
            TestTurn::close_taken(context, id, taken.as_ref().err()).await?;
        }
        taken.map(drop).map_err(|error| self.failed_proof(error))
    }

    /// The turn's own advice is for a profile that is saved, which this one is not.
    fn failed_proof(&self, mut error: Error) -> Error {
        (error.next, error.session) = (None, None);
        let part = match (&error.broken, error.code) {
            (Some(broken), _) => broken.part,
            (None, Code::TurnFailed) if error.cause == Some(Cause::ContentMissing) => Part::AnswerBody,
            (None, Code::Uncertain) => Part::UserTurn,
            (None, Code::PageChanged | Code::TypingFailed) => Part::Composer,
            (None, code) if code.class() == Class::Page && code != Code::Interstitial => Part::ResponseFeed,
            (None, _) => return error,
        };
        let why = format!("the last turn, in a new chat, failed. {}", error.statement().trim_end_matches('.'));
        unlearned(&self.tab.page, part, &why)
    }
}
