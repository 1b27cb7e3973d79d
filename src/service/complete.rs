//! A web chat as a model, for `serve`.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;

use super::model_api::{Answered, Completion, retry};
use super::running::{Client, Running, Task};
use super::{Selection, Service};
use crate::base::caller::{Caller, Interrupt, Progress};
use crate::base::error::{Error, Result};
use crate::base::part;
use crate::base::timing::{CLIENTLESS_TIMEOUT, CLOSING_TIMEOUT};
use crate::base::warning::Warning;
use crate::browser::BrowserId;
use crate::profile::{self, Profile};
use crate::store::{Store, Text};
use crate::turn::{self, SendOptions};

pub use crate::service::model_api::request::{File, Format, Message, ModelRequest, Role, Tool, ToolCall, ToolChoice};
pub use crate::turn::controls::effort::Level;

/// The label that leaves the model picker alone, and the model that means the default vendor.
const AUTO: &str = "auto";
const SUFFIX: &str = "-web";

/// A request that has been checked, with no browser touched and nothing stored.
pub struct Prepared {
    completion: Completion,
    profile: Arc<Profile>,
    browser_id: BrowserId,
    healing: super::Healing,
}

impl Prepared {
    /// An estimate.
    pub fn input_tokens(&self) -> usize {
        self.completion.input_tokens
    }

    pub fn context_window(&self) -> usize {
        self.profile.context_window()
    }
}

#[derive(Clone)]
pub struct Completed {
    pub session_id: String,
    /// The assistant's text and tool calls.
    pub message: Message,
    /// The text was cut before this.
    pub stop_sequence: Option<String>,
    pub warnings: Vec<Warning>,
}

pub struct ModelFacts {
    /// It names the vendor, and leaves the picker alone.
    pub name: String,
    /// In tokens.
    pub context_window: usize,
}

fn model_name(vendor: &str) -> String {
    format!("{vendor}{SUFFIX}/{AUTO}")
}

impl Service {
    /// One for each valid profile that takes prompts.
    pub fn model_names(&self) -> Result<Vec<String>> {
        let takes_prompts = |name: &String| {
            let is_writable = |profile: Profile| {
                profile.layouts_at(&profile.new_chat).iter().any(|layout| !layout.behaviour.read_only)
            };
            profile::load(&self.home, name).is_ok_and(is_writable)
        };
        let names = profile::names(&self.home)?.into_iter().filter(takes_prompts);
        Ok(names.map(|name| model_name(&name)).collect())
    }

    /// `model` is `VENDOR[-web][/LABEL]`, or `auto` for the default vendor. Either may end in `:TOOL`.
    pub async fn prepare_completion(
        &self,
        caller: &Caller,
        selection: &Selection,
        model: &str,
        request: ModelRequest,
    ) -> Result<Prepared> {
        let (profile, label) = self.model(caller, selection, model)?;
        let tool = split_tool(model).1.or(request.wants_search.then_some(part::Tool::Search));
        let send = SendOptions { tool, ..SendOptions::default() };
        turn::check_offered(&profile, &profile.layouts_at(&profile.new_chat), &send).map_err(Error::before_sending)?;
        let (its_profile, browser_id) = (profile.clone(), self.browser_id(selection, None)?);
        let home = self.home.clone();
        let mut completion =
            caller.blocking(move || Completion::new(request, &home, &its_profile, label, send.tool)).await?;
        completion.usual = selection.usual_model(&profile.name);
        Ok(Prepared { completion, profile, browser_id, healing: selection.healing })
    }

    /// Joins the task of the same request, or starts one. `log` takes lines for the person who runs the server.
    pub async fn start_completion(
        &self,
        running: &Running<Completed>,
        prepared: Prepared,
        caller: Caller,
        progress: UnboundedReceiver<Progress>,
        log: fn(&str),
    ) -> Result<Client<Completed>> {
        let (service, identity) =
            (self.clone(), format!("{} {}", prepared.completion.identity, prepared.completion.content));
        let work = |task| async move {
            let outcome = service.follow_completion(&task, prepared, progress, log).await;
            if let Err(error) = service.close_completion(&task, outcome, log).await {
                log(&format!("warning: {error}"));
            }
            Duration::ZERO
        };
        running.start_or_join(identity, caller, work).await
    }

    /// Interrupts the turn once it has had no client for a while.
    async fn follow_completion(
        &self,
        task: &Task<Completed>,
        prepared: Prepared,
        mut progress: UnboundedReceiver<Progress>,
        log: fn(&str),
    ) -> Result<Completed> {
        let mut work = Box::pin(self.complete(&task.caller, prepared));
        let mut abandoned = Box::pin(async {
            task.until(|state| state.clients == 0).await;
            while timeout(CLIENTLESS_TIMEOUT, task.until(|state| state.clients > 0)).await.is_ok() {
                task.until(|state| state.clients == 0).await;
            }
        });
        loop {
            let is_closing = task.state.borrow().is_closing;
            tokio::select! {
                biased;
                Some(progress) = progress.recv() => match progress {
                    Progress::Admitted { session_id } => task.set_session_id(session_id),
                    Progress::Sent { session_id } => task.set_sent(session_id),
                    Progress::AwaitingApproval => log(&progress.to_string()),
                    _ => {}
                },
                outcome = &mut work => return outcome,
                () = &mut abandoned, if !is_closing => {
                    task.state.send_modify(|state| state.is_closing = true);
                    task.caller.interrupt(Interrupt::User);
                }
            }
        }
    }

    /// Hands the outcome to the task's clients, and stores whether one of them has taken it.
    async fn close_completion(&self, task: &Task<Completed>, outcome: Result<Completed>, log: fn(&str)) -> Result<()> {
        let is_abandoned = task.state.borrow().is_closing;
        log(&match &outcome {
            Ok(completed) => format!("answered by session {}", completed.session_id),
            Err(_) if is_abandoned => "leaving a turn whose client has left".to_owned(),
            Err(error) => format!("failed: {}", error.code),
        });
        task.state.send_modify(|state| state.is_closing |= outcome.is_err());
        task.end(outcome.clone());
        task.until(|state| state.clients == 0 || state.is_delivered).await;
        task.state.send_modify(|state| state.is_closing = true);
        let (is_delivered, (caller, _)) = (task.state.borrow().is_delivered, Caller::new(CLOSING_TIMEOUT));
        match outcome.map_err(|error| error.session.clone()) {
            // Until this is stored, the same request gets the same answer.
            Ok(Completed { session_id, .. }) if is_delivered => {
                retry::note_delivery(&self.stored_session(&caller, &session_id).await?.0, &session_id).await
            }
            Err(Some(session)) if is_abandoned && session.is_open => self.abandon(&caller, &session.id).await,
            _ => Ok(()),
        }
    }

    async fn complete(&self, caller: &Caller, prepared: Prepared) -> Result<Completed> {
        let Prepared { completion, profile, browser_id, healing } = prepared;
        let context = self.begin_turn(caller, profile, browser_id, healing).await.map_err(Error::before_sending)?;
        let answered = completion.run(&context).await;
        turn::clean_up(context).await;
        let Answered { message, stop_sequence, session } = answered?;
        Ok(Completed { session_id: session.id.clone(), message, stop_sequence, warnings: Vec::new() })
    }

    /// Stops a session that this server has no client for, unless another process waits for it.
    /// A late retry then gets that as its failure.
    async fn abandon(&self, caller: &Caller, session_id: &str) -> Result<()> {
        let (store, session) = self.stored_session(caller, session_id).await?;
        if store
            .read(move |database| session.chat.tab_id.as_ref().map_or(Ok(false), |tab| database.is_tab_in_use(tab)))
            .await?
        {
            return Ok(());
        }
        let reply = self.stop(caller, &Selection::default(), Some(session_id)).await?;
        if reply.session.status.has_ended_without_answer() {
            retry::note_failure(&store, session_id).await?;
        }
        Ok(())
    }

    /// Keeps a text for as long as its session is stored, for a client that will refer to it.
    pub async fn keep_exchange(&self, caller: &Caller, session_id: &str, text: String) -> Result<()> {
        let (store, session) = self.stored_session(caller, session_id).await?;
        store.write(move |database| database.set_text(&session.id, Text::Exchange, &text)).await
    }

    pub async fn exchange(&self, caller: &Caller, session_id: &str) -> Result<Option<String>> {
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Ok(None) };
        store.text(session_id, Text::Exchange).await
    }

    /// Fails if the model's vendor is unknown or has an invalid profile.
    pub fn check_model(&self, caller: &Caller, selection: &Selection, model: &str) -> Result<ModelFacts> {
        let (profile, _) = self.model(caller, selection, model)?;
        Ok(ModelFacts { name: model_name(&profile.name), context_window: profile.context_window() })
    }

    /// The profile, and the label to choose in its picker.
    fn model(&self, caller: &Caller, selection: &Selection, model: &str) -> Result<(Arc<Profile>, Option<String>)> {
        let (model, _) = split_tool(model);
        let (vendor, label) = model.split_once('/').unwrap_or((model, AUTO));
        let (vendor, known) = (vendor.trim().to_lowercase(), profile::names(&self.home)?);
        let vendor = match vendor.strip_suffix(SUFFIX) {
            _ if vendor == AUTO => None,
            Some(name) if known.iter().any(|known| known == name) => Some(name.to_owned()),
            _ => Some(vendor),
        };
        let label = Some(label.trim()).filter(|label| !label.is_empty() && !label.eq_ignore_ascii_case(AUTO));
        Ok((self.profile(caller, &Selection { vendor, ..selection.clone() }, None)?, label.map(str::to_owned)))
    }
}

/// The APIs have no field for a site's tool. A label may hold a colon too.
fn split_tool(model: &str) -> (&str, Option<part::Tool>) {
    let split =
        model.rsplit_once(':').and_then(|(rest, name)| Some((rest, clap::ValueEnum::from_str(name, true).ok()?)));
    split.map_or((model, None), |(rest, tool)| (rest, Some(tool)))
}
