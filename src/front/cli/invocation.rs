//! What every command shares: the service, the caller, and the global flags with their environment variables.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::output::{Document, Exit, Outcome};
use crate::base::caller::Caller;
use crate::base::duration;
use crate::base::error::{Cause, Code, Error, Result};
use crate::base::home::Home;
use crate::base::warning::Warning;
use crate::front::advice::{self, Audience};
use crate::service::{BrowserId, Healing, Receipt, Selection, Service, Source};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Globals {
    /// chatgpt, gemini, grok, muse, claude or a profile of your own; `query` takes several, as a,b [default: the session's, else WEB_AI_VENDOR, else chatgpt]
    #[arg(long, global = true, value_name = "NAME")]
    vendor: Option<String>,
    /// Chrome's debugging address: PORT, HOST:PORT, http://… or ws://… [env: WEB_AI_CDP]
    #[arg(long, global = true, value_name = "ADDRESS")]
    cdp: Option<String>,
    /// Chrome's data folder [env: WEB_AI_USER_DATA_DIR]
    #[arg(long, global = true, value_name = "DIR")]
    user_data_dir: Option<PathBuf>,
    /// Limit for the whole command, or for each request to a server; never ends a session [default: 20m where an answer or a person is awaited, else 5m]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration::parse)]
    pub timeout: Option<Duration>,
    /// Print exactly one JSON object, also on failure
    #[arg(long, global = true)]
    pub json: bool,
}

impl Globals {
    /// Each once, if `--vendor` is a list.
    pub fn several_vendors(&self) -> Option<Vec<String>> {
        let mut vendors = Vec::new();
        for name in self.vendor.as_ref().filter(|list| list.contains(','))?.split(',').map(vendor_name) {
            if !vendors.contains(&name) {
                vendors.push(name);
            }
        }
        Some(vendors)
    }

    /// A flag outranks both variables.
    fn browser(&self) -> Result<Option<BrowserId>> {
        let is_from_environment = !self.names_a_browser();
        let variable = |name| std::env::var_os(name).filter(|value| is_from_environment && !value.is_empty());
        let address = self.cdp.clone().or(variable("WEB_AI_CDP").map(|text| text.to_string_lossy().into_owned()));
        let folder = self.user_data_dir.clone().or(variable("WEB_AI_USER_DATA_DIR").map(PathBuf::from));
        let id = match (address, folder) {
            (Some(_), Some(_)) => {
                let message =
                    "Both a debugging address and a data folder are set; give --cdp or --user-data-dir alone.";
                return Err(Code::Usage.because(message));
            }
            (Some(address), None) => BrowserId::from_address(&address)?,
            (None, Some(folder)) => BrowserId::from_data_dir(&folder)?,
            (None, None) => return Ok(None),
        };
        Ok(Some(id))
    }

    fn names_a_browser(&self) -> bool {
        self.cdp.is_some() || self.user_data_dir.is_some()
    }
}

pub struct Invocation {
    pub service: Service,
    pub caller: Caller,
    pub selection: Selection,
    /// A suggested command needs this to reach the same browser. It is empty, or begins with a space.
    pub browser_flag: String,
}

fn vendor_name(text: &str) -> String {
    text.trim().to_lowercase()
}

impl Invocation {
    pub fn new(globals: &Globals, healing: Healing, caller: Caller) -> Result<Self> {
        let default_vendor = std::env::var_os("WEB_AI_VENDOR").map(|name| vendor_name(&name.to_string_lossy()));
        let selection = Selection {
            vendor: globals.vendor.as_deref().map(vendor_name),
            browser: globals.browser()?,
            default_vendor: default_vendor.filter(|name| !name.is_empty()),
            source: Source::Cli,
            healing,
        };
        let named = selection.browser.as_ref().filter(|_| globals.names_a_browser());
        let browser_flag = named
            .map(|browser| advice::browser_flag(matches!(browser, BrowserId::DataDir(_)), &browser.as_given()))
            .unwrap_or_default();
        Ok(Self { service: Service::new(Home::locate()?)?, caller, selection, browser_flag })
    }

    pub fn audience(&self) -> Audience {
        Audience::CommandLine { browser_flag: self.browser_flag.clone() }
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
