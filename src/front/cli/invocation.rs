//! What every command shares: the service, the caller, and what the settings have selected.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use regex::{Captures, Regex};
use serde::Serialize;
use tokio::sync::mpsc::UnboundedReceiver;

use super::output::{Document, Exit, Outcome, write_stderr};
use super::settings::{Globals, Heal, Settings, vendor_name};
use crate::base::caller::{Caller, Progress};
use crate::base::error::{Cause, Error, Result};
use crate::base::home::Home;
use crate::base::warning::Warning;
use crate::front::advice::{self, Audience, CommandLine};
use crate::service::config::{Origin, Setting};
use crate::service::{BrowserId, Receipt, Selection, Service, Source};

/// For work that only words a result, and must not depend on what is left of the command's time.
const WORDING_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Invocation {
    pub service: Service,
    pub caller: Caller,
    pub selection: Selection,
    pub settings: Arc<Settings>,
    pub timeout: Duration,
    pub command: CommandLine,
}

impl Invocation {
    /// `timeout` holds unless a setting gives another.
    pub fn new(
        globals: &Globals,
        heal: Option<&Heal>,
        timeout: Duration,
        mut command: CommandLine,
    ) -> Result<(Self, UnboundedReceiver<Progress>)> {
        let service = Service::new(Home::locate()?)?;
        let config = service.config()?;
        let usual_models = Arc::new(config.usual_models());
        let settings = Settings::of(globals, heal, config)?;
        let mut selection = Selection {
            // Only a prompt takes a list or a label, and it selects each of its vendors itself.
            vendor: settings.vendors.as_deref().filter(|_| !settings.has_vendor_list()).map(vendor_name),
            default_vendor: settings.default_vendor.as_ref().map(|vendor| vendor.value.clone()),
            healing: settings.healing.as_ref().map(|healing| healing.value).unwrap_or_default(),
            source: Source::Cli,
            usual_models,
            ..Selection::default()
        };
        if let Some(Setting { value, origin }) = settings.browser.clone() {
            let is_folder = matches!(value, BrowserId::DataDir(_));
            if matches!(origin, Origin::Flag(_)) {
                command.browser_flag = advice::browser_flag(is_folder, &value.as_given());
            }
            let is_default = matches!(origin, Origin::File(_));
            *(if is_default { &mut selection.default_browser } else { &mut selection.browser }) = Some(value);
            command.address_origin = (!is_folder).then_some(origin);
        }
        let timeout = settings.timeout.as_ref().map_or(timeout, |timeout| timeout.value);
        let (caller, progress) = Caller::new(timeout);
        Ok((Self { service, caller, selection, settings: Arc::new(settings), timeout, command }, progress))
    }

    /// The same for a further request, which has its own time and its own interrupts.
    pub fn anew(&self) -> (Self, UnboundedReceiver<Progress>) {
        let (caller, progress) = Caller::new(self.timeout);
        (Self { caller, ..self.clone() }, progress)
    }

    pub fn audience(&self) -> Audience {
        Audience::CommandLine(self.command.clone())
    }

    /// Shortens the session ids in a text of our own. An id inside a path stays whole.
    pub async fn with_short_ids(&self, text: &str) -> String {
        static ID: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m-u)(^| )([0-7][0-9A-Z]{25})\b").expect("it is valid"));
        if !text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word.len() == 26) {
            return text.to_owned();
        }
        let ids = ID.captures_iter(text).map(|found| found[2].to_owned()).collect();
        match self.service.short_ids(&Caller::new(WORDING_TIMEOUT).0, ids).await {
            Ok(short) => {
                let shorten = |found: &Captures| {
                    format!("{}{}", &found[1], short.get(&found[2]).map_or(&found[2], String::as_str))
                };
                ID.replace_all(text, shorten).into_owned()
            }
            Err(error) => {
                tracing::warn!("the ids stay whole: {}", error.summary());
                text.to_owned()
            }
        }
    }

    pub async fn confirm_delivery(&self, receipts: Vec<Receipt>) {
        for receipt in receipts {
            if let Err(error) = self.service.confirm_delivery(&self.caller, receipt).await {
                write_stderr(&format!("warning: {error}\n"));
            }
        }
    }

    /// Takes the warnings so far, with their advice.
    pub fn warnings(&self) -> Vec<Warning> {
        self.audience().warnings(self.caller.take_warnings())
    }

    /// A command's result, with the warnings gathered so far.
    pub fn success(&self, body: impl Serialize, text: String) -> Outcome {
        Outcome::new(Exit::Success, body, text, self.warnings())
    }

    /// The result of a command that worked, and found the page broken or blocked.
    pub fn finding(&self, body: impl Serialize, text: String) -> Outcome {
        Outcome::new(Exit::Finding, body, text, self.warnings())
    }

    /// A result that is one text.
    pub fn document(&self, text: String) -> Outcome {
        self.success(Document { text: text.clone() }, text)
    }

    pub fn failure(&self, error: &Error) -> Outcome {
        let (mut named, vendor) = (error.clone(), self.caller.vendor());
        if error.cause == Some(Cause::UnknownVendor) && vendor.is_some() && vendor == self.selection.default_vendor {
            named.message = format!("WEB_AI_VENDOR: {}", error.message);
        }
        Outcome::failure(&named, vendor, &self.audience(), self.warnings()).with_receipt(Receipt::of_failure(error))
    }
}
