//! The last turn: the finished profile must bring back a whole answer in the way that `query` does, from a new chat.

use super::{Experiment, trial};
use crate::base::error::{Cause, Class, Code, Error, Result};
use crate::base::part::Part;
use crate::locate::{ProfileDraft, unlearned};
use crate::page::turn::TurnKey;
use crate::profile::built_in_source;
use crate::prompt::input::Input;
use crate::prompt::replay::Lines;
use crate::store::{AnswerSource, Session, Source, Text};
use crate::turn::answer::reading::{self, Evidence};
use crate::turn::context::{Healing, TurnContext};
use crate::turn::tabs::{ChatLocation, OwnTab, Purpose};
use crate::turn::{self, Destination, FollowOptions, SendOptions, TestTurn, TurnRequest, Until};

enum Chat {
    New,
    /// This says how the test chat showed in it.
    Resumed(&'static str),
}

impl Experiment {
    /// With `allows_memory`, a model may know of the test chat in another.
    pub async fn prove(&mut self, draft: &mut ProfileDraft, allows_memory: bool) -> Result<()> {
        let (caller, is_built_in) = (self.tab.context.caller.clone(), built_in_source(&draft.profile.name).is_some());
        // Where chats have no address, a model may go on with the last one although the page draws none.
        let has_button = self.tab.page.any_layout().supports(Part::NewChatButton);
        let is_unaddressed = !draft.profile.has_chat_addresses() && !has_button;
        if is_unaddressed {
            caller.bounded(self.learn_new_chat(draft)).await?;
        }
        let mut chat = self.take_proof(draft, allows_memory || is_built_in).await?;
        if matches!(chat, Chat::Resumed(_)) && !is_unaddressed && caller.bounded(self.learn_new_chat(draft)).await? {
            chat = self.take_proof(draft, allows_memory || is_built_in).await?;
        }
        let Chat::Resumed(how) = chat else { return Ok(()) };
        let why = format!("{how}, and no button on the page begins one that is new, so prompts would share a context");
        Err(unlearned(&self.tab.page, Part::NewChatButton, &why))
    }

    async fn take_proof(&mut self, draft: &ProfileDraft, allows_memory: bool) -> Result<Chat> {
        self.adopt(draft);
        let mut context = self.tab.context.clone();
        context.healing = Healing::RecordOnly;
        let context = &context;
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
        if taken.as_ref().is_err_and(|error| error.cause == Some(Cause::ExistingChat)) && id.is_none() {
            return Ok(Chat::Resumed("the address shows a chat that has begun"));
        }
        let Some(id) = id else { return taken.map(|_| Chat::New).map_err(|error| self.failed_proof(error)) };
        self.sessions.push(id.clone());
        let chat = match &taken {
            Err(error) if error.code.class() != Class::Page => Ok(Chat::New),
            _ => context.caller.bounded(self.examine(context, context.store.session(&id).await?, allows_memory)).await,
        };
        TestTurn::close_taken(context, id, taken.as_ref().err()).await?;
        match (chat?, taken) {
            (Chat::New, Err(error)) => Err(self.failed_proof(error)),
            (chat, _) => Ok(chat),
        }
    }

    /// Says whether the proof's chat was new. Fails if its answer is not the text that was seen to arrive.
    async fn examine(&self, context: &TurnContext, session: Session, allows_memory: bool) -> Result<Chat> {
        let (ids, profile) = (self.prompt_ids(), &context.profile);
        let has_test_word = |text: &str| ids.iter().any(|id| text.contains(id));
        let location = ChatLocation { url: None, ..ChatLocation::of(&session) };
        let Some(OwnTab { page, .. }) = OwnTab::resume(context, &location, Purpose::Read).await? else {
            return Ok(Chat::New);
        };
        let chat = profile.chat_at(&page.tab.url().await?);
        let is_known = chat.is_some() && self.addresses.iter().any(|address| profile.chat_at(address) == chat);
        if is_known || page.user_turns().await?.iter().any(|turn| has_test_word(&turn.lines.concat())) {
            return Ok(Chat::Resumed("the address goes back to the last chat"));
        }
        let Some(text) = context.store.text(&session.id, Text::Answer).await? else { return Ok(Chat::New) };
        if has_test_word(&text) && !allows_memory {
            return Ok(Chat::Resumed("the model still knew the last chat, although the page did not show it"));
        }
        // A page that has loaded anew since the click has no recording.
        let Some(recording) = page.recording(&session.id).await? else { return Ok(Chat::New) };
        let is_exact = session.answer.source != AnswerSource::Drawn;
        let evidence = Evidence { is_confirmed: is_exact, is_exact, ..Evidence::default() };
        reading::check(&page, &recording, &page.drawn_answer(&TurnKey::of(&session)).await?, &evidence)?;
        Ok(Chat::New)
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
