//! The second stage: fills in the composer, in the chat that `show_chat.rs` brings up. Nothing is sent here.

use tokio::time::{Instant, sleep, sleep_until};

use super::context_file::{self, Route};
use super::submit::Composed;
use super::{heal, modes, ready};
use crate::base::caller::Progress;
use crate::base::error::{Class, Code, Error, Result};
use crate::base::part::Part;
use crate::base::warning::{Warning, WarningCode};
use crate::browser::ChromeProfile;
use crate::interstitial;
use crate::locate::Survey;
use crate::page::Page;
use crate::page::composer::ComposerState;
use crate::page::facts::Signals;
use crate::profile::{Place, web_url};
use crate::prompt::replay::Plan;
use crate::store::{Conversation, Event, Session};
use crate::turn::context::TurnContext;
use crate::turn::controls::composer::{self, Draft, reads_as};
use crate::turn::controls::picker::Chosen;
use crate::turn::controls::upload::Attachment;
use crate::turn::controls::{self, mend, picker, tools, upload};
use crate::turn::failure::{self, existing_chat, page_changed};
use crate::turn::tabs::{self, ChatLocation, OwnTab};
use crate::turn::{ContextAs, Destination, StoredSession, TurnRequest, conversation};

/// Enough to find our place again in a list that keeps only the last few turns mounted.
const REMEMBERED_TURNS: usize = 20;

/// The chat that a prompt goes into.
#[derive(Clone)]
pub enum TargetChat {
    New,
    /// The caller named it, by a session or an address.
    Named(ChatLocation),
    /// A fresh chat takes its place if it no longer matches the conversation's transcript.
    OfConversation {
        url: String,
        last_session: String,
    },
    /// The same for a chat that has no address.
    InTab {
        tab_id: Option<String>,
        last_session: String,
    },
}

impl TargetChat {
    /// The chat that holds the beginning of a transcript, up to `last_session`.
    pub fn holding_transcript(url: &Option<String>, tab_id: &Option<String>, last_session: &str) -> Self {
        match url.clone() {
            Some(url) => Self::OfConversation { url, last_session: last_session.to_owned() },
            None => Self::InTab { tab_id: tab_id.clone(), last_session: last_session.to_owned() },
        }
    }
}

/// A request with a tab to type it in.
pub struct Opened<'a> {
    pub context: &'a TurnContext,
    pub request: &'a TurnRequest,
    pub tab: OwnTab,
    /// Not stored until the click, or until the page makes the turn fail.
    pub session: Session,
    pub chat: TargetChat,
    pub plan: Plan,
    pub conversation: Option<Conversation>,
    /// The Chrome profile of the session or conversation that is continued.
    pub bound_profile: Option<ChromeProfile>,
    pub sent_before: Option<String>,
    /// How the text goes in, once the page has shown its layout.
    pub route: Option<Route>,
}

impl Opened<'_> {
    pub async fn compose(&mut self) -> Result<Composed> {
        let loaded = self.show_chat().await?;
        if loaded.signals.turns && self.tab.page.user_turns().await?.is_empty() {
            heal::prompts(&mut self.tab).await?;
        }
        let (context, request, page) = (self.context, self.request, self.tab.page.clone());
        let (layout, loaded_at) = (page.layout(loaded.signals.layout), Instant::now());
        if !request.send.as_is {
            modes::check_unasked(context, &page, &loaded.signals).await?;
        }
        modes::check_offered(&context.profile, std::slice::from_ref(layout), &request.send)?;
        let chrome_profile = self.chrome_profile().await?;
        if let Some(id) = &self.sent_before {
            let message =
                format!("The same request went out as session {id}, which is past its deadline, so it is sent anew.");
            self.warn(WarningCode::SentBefore.because(message));
        }
        self.tab.record_url(&loaded.signals.url).await?;
        let turns = ready::settled_turns(&mut self.tab).await?;
        let own_files = request.files_of(&self.plan);
        let (mut files, lost) =
            conversation::files_to_upload(context, &mut self.plan, own_files, layout.supports(Part::Upload)).await?;
        lost.into_iter().for_each(|warning| self.warn(warning));
        let route = self.route.insert(Route::choose(request.send.context_as, &self.plan, layout, files.len()));
        if route.context_as == ContextAs::File {
            files.push(context_file::attach(context, &mut self.plan, layout).await?);
        }
        if let Some(warning) = composer::claim(context, &page, &self.plan.text, request.send.other_draft).await? {
            self.warn(warning);
        }
        if loaded.signals.turns && turns.is_empty() {
            return Err(controls::missing(&page, Part::UserTurn, "The chat's prompts were not found").await);
        }

        if self.tab.draft.is_proposed(Part::Composer) {
            page.remember_buttons().await?;
        }
        let mut draft = composer::type_text(context, &page, &loaded, &self.plan.text).await?;
        let worked = self.work_controls(&mut draft, &loaded.signals, &files).await;
        // Whatever has been mended is needed to take the draft back.
        draft.use_page(&self.tab.page);
        let (chosen, has_pill) = worked?;
        let page = self.tab.page.clone();
        let is_new_chat = !loaded.signals.turns;
        if is_new_chat && !context.profile.is_built_in_new_chat(&request.new_chat_url(&context.profile)) {
            // "New chat" has been pressed only after this wait.
            if !layout.supports(Part::NewChatButton) {
                sleep_until(loaded_at + layout.behaviour.history_wait).await;
            }
            // A profile that has lost the composer may not see the turns either.
            if self.tab.draft.is_proposed(Part::Composer) && Survey::begin(&page).await?.shows_prompt().await? {
                return Err(existing_chat("The site drew an existing chat instead of a new one"));
            }
        }
        let state = composer::await_send_button(&page).await?;
        self.check_unchanged(&loaded, &state, files.len())?;
        if !request.send.as_is {
            modes::check_unasked(context, &page, &state.signals).await?;
        }
        if let Some(tool) = request.send.tool.filter(|&tool| has_pill && !state.tools.contains(&Some(tool))) {
            return Err(tools::did_not_stay(tool));
        }
        if let Some(which) = modes::others_tool(&state, request.send.tool) {
            if !request.send.as_is {
                return Err(tools::unasked_mode("tool", &format!("{which} is on in the composer")));
            }
            self.warn(WarningCode::ToolActive.because(format!("{which} was already on, and applies to this prompt.")));
        }

        let turns = if turns.is_empty() { turns } else { page.user_turns().await? };
        let session = &mut self.session;
        let preceding_turns = turns.iter().rev().take(REMEMBERED_TURNS).rev().map(|turn| turn.id.clone()).collect();
        session.apply(Event::Composed { preceding_turns, chrome_profile, model: chosen.model, effort: chosen.effort });
        if let Some(url) = context.profile.lasting_url(&loaded.signals.url) {
            session.apply(Event::Address(url));
        }
        if let Destination::Conversation(name) = &request.destination {
            session.apply(Event::JoinedConversation(name.clone()));
        }
        let (plan, conversation_before) = (std::mem::take(&mut self.plan), self.conversation.take());
        Ok(Composed { draft, state, picker: chosen.picker_label, plan, conversation_before })
    }

    /// Uploads the files, and chooses the tool and the model. Gives those choices, and whether the tool has a pill.
    async fn work_controls(
        &mut self,
        draft: &mut Draft,
        loaded: &Signals,
        files: &[Attachment],
    ) -> Result<(Chosen, bool)> {
        let (context, send, layout) = (self.context, &self.request.send, loaded.layout);
        if !files.is_empty() {
            upload::upload(&context.caller, self.tab.controls(), layout, files, send.upload_timeout).await?;
        }
        heal::send_button(&mut self.tab).await?;
        keep_pace(context).await?;
        let page = self.tab.page.clone();
        if !send.as_is {
            for tool in tools::switch_off_others(&page, page.layout(layout), send.tool).await? {
                self.warn(
                    WarningCode::ToolSwitchedOff.because(format!("The tool `{tool}` was on, and was switched off.")),
                );
            }
        }
        // After the text, since typing replaces a pill that stands in it.
        let mut has_pill = false;
        if let Some(tool) = send.tool {
            mend::choose_tool(self.tab.controls(), tool, &mut draft.tool).await?;
            has_pill = self.tab.page.tool_state(tool).await?.has_pill;
        }
        // Chosen last, so that a picker has the least time to reset itself.
        let choose = async |page: Page| {
            let (model, effort) = send.labels(!loaded.turns);
            picker::choose_all(&page, page.layout(layout), model, effort, send.effort_level).await
        };
        let mut choice = choose(self.tab.page.clone()).await;
        if let Some(mut mender) = self.tab.mender() {
            if choice.as_ref().is_err_and(mend::is_of_picker) && mend::picker(&mut mender).await? {
                choice = choose(mender.page.clone()).await;
            }
            if choice.as_ref().is_ok_and(|(chosen, _)| chosen.model.is_some()) {
                mender.proved(Part::ModelPicker)?;
            }
        }
        let (chosen, unmet) = choice?;
        unmet.into_iter().for_each(|warning| self.warn(warning));
        Ok((chosen, has_pill))
    }

    /// A failure of the page is stored as a session, so that `doctor --session` can report on it.
    pub async fn fail(self, error: Error) -> Error {
        let Self { context, tab, mut session, .. } = self;
        if error.code.class() != Class::Page {
            return failure::without_session(error);
        }
        failure::record_gate(&tab, &error).await;
        session.apply(Event::InTab(tab.id()));
        session.apply(Event::NotSent);
        match context.store.write(move |database| database.save(&session).map(|()| session)).await {
            Ok(session) => {
                failure::with_session(&mut StoredSession::new(&context.store, &context.caller, session), None, error)
                    .await
            }
            Err(unstored) => {
                context.caller.warn(Warning::from(&unstored));
                failure::without_session(error)
            }
        }
    }

    pub(super) fn warn(&mut self, warning: Warning) {
        self.context.caller.warn(warning.clone());
        self.session.apply(Event::Warning(warning));
    }

    async fn chrome_profile(&mut self) -> Result<ChromeProfile> {
        let found = self.tab.chrome_profile(self.bound_profile.as_ref()).await?.clone();
        if self.bound_profile.is_none()
            && let Some(warning) = tabs::several_profiles_warning(self.context, &found).await?
        {
            self.warn(warning);
        }
        Ok(found)
    }

    /// Typing, uploads and menus take time, in which the site or a person may have changed the page.
    fn check_unchanged(&self, loaded: &ComposerState, now: &ComposerState, files: usize) -> Result<()> {
        let (profile, url) = (&self.context.profile, &now.signals.url);
        interstitial::check_blockers(&self.tab.page, &now.signals)?;
        if profile.lasting_url(url) != profile.lasting_url(&loaded.signals.url) || !profile.owns(url) {
            return Err(page_changed("The tab went to another page"));
        }
        check_start_page(self.request.send.start_url.as_deref(), now)?;
        if !loaded.signals.turns && !self.is_still_the_new_chat(&loaded.signals.url, url) {
            return Err(page_changed("The tab went to another page"));
        }
        if now.signals.turns && !loaded.signals.turns {
            return Err(existing_chat("The site drew an existing chat instead of a new one"));
        }
        if !reads_as(now.text(), &self.plan.text) || now.attachments != files {
            return Err(page_changed("The composer's content changed"));
        }
        Ok(())
    }

    /// A site may give a new chat a passing address, or add a name to a project's. Any other move may be into a project.
    fn is_still_the_new_chat(&self, loaded: &str, now: &str) -> bool {
        let (profile, send) = (&self.context.profile, &self.request.send);
        let place = |url: &str| {
            web_url(url).map(|url| (url.path().trim_end_matches('/').to_owned(), url.fragment().map(str::to_owned)))
        };
        let is_unmoved = [loaded, &profile.new_chat].iter().any(|known| place(known) == place(now))
            && profile.is_start_page(loaded) == profile.is_start_page(now);
        is_unmoved || send.start_url.is_some() || profile.place(now) == Place::Transient
    }
}

/// A site sends the tab elsewhere if it lacks that project, assistant or account. It may also add a name to its id.
pub(super) fn check_start_page(wanted: Option<&str>, state: &ComposerState) -> Result<()> {
    let path = |url: &str| web_url(url).map(|url| url.path().to_owned()).unwrap_or_default();
    let Some(wanted) = wanted.map(path) else { return Ok(()) };
    let actual = path(&state.signals.url);
    let mut shown = actual.split('/');
    let fits = |segment: &str| {
        let rest = shown.next().and_then(|its| its.strip_prefix(segment));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    if wanted.trim_end_matches('/').split('/').all(fits) {
        return Ok(());
    }
    let message = "The site left the page that was named, so this account lacks that project, assistant or account";
    Err(Code::ChatMissing.because(message).ask_user())
}

/// Waits until the vendor's pace allows one more prompt.
pub async fn keep_pace(context: &TurnContext) -> Result<()> {
    let Some(pace) = context.profile.pace() else { return Ok(()) };
    let take_slot = || {
        let vendor = context.profile.name.clone();
        context.store.write(move |database| database.take_slot(&vendor, pace))
    };
    while let Some(wait) = take_slot().await? {
        context.caller.report(Progress::Pacing);
        sleep(wait).await;
    }
    Ok(())
}
