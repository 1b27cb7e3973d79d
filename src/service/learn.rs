//! `learn`: turns the address of a chat page into a profile.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Error, Result};
use crate::base::remedy::Command;
use crate::base::warning::WarningCode;
use crate::learn::repair::Mode;
use crate::learn::{Experiment, Site, name};
use crate::locate::{ProfileDraft, Proposal};
use crate::profile::edit;
use crate::turn;
use crate::turn::context::Healing;

#[derive(Debug, Clone)]
pub struct LearnRequest {
    /// The address of a new chat.
    pub url: String,
    pub name: Option<String>,
    pub mode: Mode,
    /// On a site that shows no ending, text that is unchanged for this long counts as whole.
    pub accept_quiet: Option<Duration>,
    /// Send the test prompts even if the page seems to show a chat already.
    pub as_is: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Learned {
    pub vendor: String,
    /// The profile's file. A dry run does not write it.
    pub path: PathBuf,
    pub proposals: Vec<Proposal>,
    /// A turn on the finished profile came back whole. It is false only for a dry run.
    pub verified: bool,
    /// The test turns.
    pub sessions: Vec<String>,
    /// The text of the profile.
    pub profile: String,
}

impl Service {
    pub async fn learn(&self, caller: &Caller, selection: &Selection, request: LearnRequest) -> Result<Learned> {
        let url = name::parse_url(&request.url)?;
        let vendor = name::choose(&self.home, &url, request.name.as_deref().or(selection.vendor.as_deref()))?;
        caller.set_vendor(vendor.clone());
        let mut draft = ProfileDraft::new(&self.home, Arc::new(edit::blank(&self.home, &vendor, &url)?), Vec::new());
        let context =
            self.begin_turn(caller, draft.profile.clone(), self.browser_id(selection, None)?, Healing::Off).await?;
        let sessions = async {
            let mut experiment = Experiment::open(&context, Site::New, request.accept_quiet).await?;
            let result = run(&mut experiment, &mut draft, caller, &request).await;
            let sessions = experiment.sessions.clone();
            experiment.finish(result).await.map(|()| sessions)
        };
        let sessions = sessions.await;
        turn::clean_up(context).await;
        let (path, profile) = draft.profile.user_file.clone().unwrap_or_default();
        let sessions = sessions.map_err(|mut error| {
            // It may be most of a profile, for somebody to finish by hand.
            if error.broken.is_some() || (error.code.is_cut_short() && error.evidence.is_object()) {
                error.evidence["profile"] = profile.as_str().into();
            }
            with_advice(error, url.as_str())
        })?;

        let verified = request.mode == Mode::Apply;
        if verified && let Some(backup) = edit::replace(&self.home, &draft.profile).await? {
            caller.warn(
                WarningCode::ProfileReplaced.because(format!("The earlier profile is now {}.", backup.display())),
            );
        }
        Ok(Learned { vendor, path, proposals: draft.proposals, verified, sessions, profile })
    }
}

async fn run(
    experiment: &mut Experiment,
    draft: &mut ProfileDraft,
    caller: &Caller,
    request: &LearnRequest,
) -> Result<()> {
    caller.bounded(experiment.find_controls(draft)).await?;
    if request.mode == Mode::DryRun {
        return caller.bounded(experiment.guess_turns(draft)).await;
    }
    if !request.as_is {
        caller.bounded(experiment.leave_existing_chat(draft)).await?;
    }
    caller.bounded(experiment.study_turns(draft)).await?;
    caller.bounded(experiment.learn_options(draft)).await?;
    experiment.prove(draft, request.as_is).await
}

/// The usual advice names the vendor, which does not exist yet.
fn with_advice(mut error: Error, url: &str) -> Error {
    let open = Command::OpenUrl(url.into());
    match error.code {
        Code::Interstitial | Code::ComposerNotVisible => error.then_run(open),
        Code::Unreachable if error.next.is_some() => error.then_run(open),
        code if code.is_cut_short() => {
            error.message = format!("{}; nothing was saved.", crate::base::caller::why_cut_short(code));
            (error.remedy, error.next) = (None, None);
            error.hint("rerun")
        }
        _ => error,
    }
}
