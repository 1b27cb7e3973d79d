//! The third stage, and the one way that a prompt goes out: record the session, then click Send.

use crate::base::caller::Progress;
use crate::base::error::Result;
use crate::page::Page;
use crate::page::composer::{ComposerState, Expected, PageDraft};
use crate::page::experiment::RecordedPrompt;
use crate::prompt::replay::Plan;
use crate::store::{Conversation, Event, Session, Text};
use crate::turn::context::{Healing, TurnContext};
use crate::turn::controls::composer::Draft;
use crate::turn::failure::{self, page_changed};
use crate::turn::tabs::OwnTab;
use crate::turn::{FollowOptions, Following, conversation};

/// A prompt that stands in the composer, with Send ready to be clicked.
pub struct Composed {
    pub draft: Draft,
    /// The last reading of the composer, which must still hold at the click.
    pub state: ComposerState,
    /// The model picker's label, if a choice was made.
    pub picker: Option<String>,
    pub plan: Plan,
    /// The session's conversation as it is now, to put back if the prompt does not go out.
    pub conversation_before: Option<Conversation>,
}

/// A prompt whose session is stored.
pub struct Recorded {
    draft: Draft,
    state: ComposerState,
    picker: Option<String>,
    /// It begins a chat that must be temporary.
    is_temporary: bool,
}

impl Composed {
    pub async fn record_and_click(self, tab: OwnTab, session: Session, options: FollowOptions) -> Result<Following> {
        let (context, page) = (tab.context.clone(), tab.page.clone());
        let begin_watching = async {
            if context.healing != Healing::Off {
                page.begin_recording(&RecordedPrompt { id: session.id.clone(), text: self.plan.text.clone() }).await?;
            }
            if let Some(listener) = &tab.listener {
                listener.begin(context.profile.stream(), context.healing == Healing::On).await;
            }
            Ok(())
        };
        context.caller.bounded(begin_watching).await.map_err(failure::without_session)?;
        let (following, recorded) = self.record(tab, session, options).await?;
        if let Err(cut_short) = context.caller.check() {
            return Err(following.fail_unsent(cut_short).await);
        }
        match context.caller.bounded(async { Ok(recorded.click(&context, &page, &following.session.id).await) }).await {
            Ok(Ok(())) => Ok(following),
            Ok(Err(not_clicked)) => Err(following.fail_unsent(not_clicked).await),
            Err(cut_short) => Err(following.fail(cut_short).await),
        }
    }

    pub async fn record(
        self,
        tab: OwnTab,
        mut session: Session,
        options: FollowOptions,
    ) -> Result<(Following, Recorded)> {
        let Self { mut draft, state, picker, plan, conversation_before } = self;
        let is_temporary = session.asked.is_temporary && session.chat.preceding_turns.is_empty();
        session.apply(Event::ToolLeftOn(draft.tool.map(|(_, sign)| sign)));
        session.apply(Event::InTab(tab.id()));
        session.apply(Event::Patched(tab.patch()));
        let picker_label = state.picker.clone().filter(|label| !label.is_empty());
        session.apply(Event::Typed { composer: state.draft.as_ref().map(PageDraft::summary), picker_label });
        let context = tab.context.clone();
        // From here on a kill leaves a session that says the prompt may have gone out. The write is awaited to its
        // end even past the deadline, so that we know whether there is a session.
        let recorded = context.store.write(move |database| {
            conversation::add_question(database, &session, &plan)?;
            database.set_text(&session.id, Text::Prompt, &plan.text)?;
            database.save(&session).map(|()| session)
        });
        let session = recorded.await.map_err(failure::without_session)?;
        tracing::info!(session = session.id, vendor = session.vendor, "stored");
        // The session answers for it from here on.
        draft.tool = None;
        context.caller.report(Progress::Sending { session_id: session.id.clone() });
        let mut following = Following::new(&context, session, options);
        (following.tab, following.conversation_before) = (Some(tab), conversation_before);
        Ok((following, Recorded { draft, state, picker, is_temporary }))
    }
}

impl Recorded {
    /// Fails only if it is certain that nothing was clicked.
    pub async fn click(self, context: &TurnContext, page: &Page, session_id: &str) -> Result<()> {
        let Self { draft, state, picker, is_temporary } = self;
        let typed = draft.keep();
        let expected = Expected {
            session_id,
            url: &state.signals.url,
            text: state.text(),
            attachments: state.attachments,
            picker: picker.as_deref(),
            tools: &state.tools,
            is_temporary,
            is_new_chat: !state.signals.turns,
        };
        match page.press_send(&expected).await {
            Ok(false) => {
                drop(Draft::new(context, page, typed));
                Err(page_changed("The composer, the model or the mode changed"))
            }
            // Without a reply the outcome is unknown, and the search for our turn is what settles it.
            Ok(true) | Err(_) => Ok(()),
        }
    }
}
