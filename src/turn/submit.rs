//! The third stage, and the one way that a prompt goes out: record the session, then click Send.

use super::failure::{self, page_changed};
use super::{FollowOptions, Following, conversation};
use crate::caller::Progress;
use crate::controls::composer::Draft;
use crate::error::Result;
use crate::page::composer::{ComposerState, Expected, PageDraft};
use crate::store::{Conversation, Session, Text};
use crate::tabs::OwnTab;
use crate::transcript::replay::Plan;

/// A prompt that stands in the composer, with Send ready to be clicked.
pub struct Composed {
    pub(super) draft: Draft,
    /// The last reading of the composer, which must still hold at the click.
    pub(super) state: ComposerState,
    /// The model picker's label, if a choice was made.
    pub(super) picker: Option<String>,
    pub(super) plan: Plan,
    /// The session's conversation as it is now, to put back if the prompt does not go out.
    pub(super) conversation_before: Option<Conversation>,
}

impl Composed {
    pub async fn record_and_click(
        self,
        tab: OwnTab,
        mut session: Session,
        options: FollowOptions,
    ) -> Result<Following> {
        let Self { draft, state, picker, plan, conversation_before } = self;
        let (context, page) = (tab.context.clone(), tab.page.clone());
        session.tab_id = Some(tab.id());
        session.composer_before = state.draft.as_ref().map(PageDraft::summary);
        // From here on a kill leaves a session that says the prompt may have gone out. The write is awaited to its
        // end even past the deadline, so that we know whether there is a session.
        let recorded = context.store.write(move |database| {
            conversation::add_question(database, &session, &plan)?;
            database.set_text(&session.id, Text::Prompt, &plan.text)?;
            database.save(&session).map(|()| session)
        });
        let session = recorded.await.map_err(failure::without_session)?;
        let session_id = session.id.clone();
        let mut following = Following::new(&context, session, options);
        (following.tab, following.conversation_before) = (Some(tab), conversation_before);
        context.caller.report(Progress::Sending { session_id: session_id.clone() });
        if let Err(cut_short) = context.caller.check() {
            return Err(following.fail_unsent(cut_short).await);
        }

        let typed = draft.keep();
        let expected = Expected {
            session_id: &session_id,
            url: &state.signals.url,
            text: state.text(),
            attachments: state.attachments,
            picker: picker.as_deref(),
        };
        match context.caller.bounded(async { Ok(page.press_send(&expected).await) }).await {
            Ok(Ok(false)) => {
                drop(Draft::new(&context, &page, typed));
                Err(following.fail_unsent(page_changed("The composer or the model changed")).await)
            }
            // Without a reply the outcome is unknown, and the search for our turn is what settles it.
            Ok(Ok(true) | Err(_)) => Ok(following),
            Err(cut_short) => Err(following.fail(cut_short).await),
        }
    }
}
