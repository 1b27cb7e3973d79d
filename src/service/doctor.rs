//! `doctor`: which part of a vendor's page broke, and what to do next.

use std::path::PathBuf;

use futures_util::future::join_all;

use super::{PageSource, Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::part::Part;
use crate::base::remedy::{Advice, Argument, Command, Remedy};
use crate::base::warning::{Warning, WarningCode};
use crate::browser::Browser;
use crate::doctor::{self, DebugLog, Options, capture, target};
use crate::profile;

pub use crate::doctor::{Detail, Feature, Reason, Report};
pub use crate::interstitial::Kind;
pub use crate::page::facts::Counts;

#[derive(Debug, Clone, Default)]
pub struct DoctorRequest {
    pub source: PageSource,
    /// Report on this feature only.
    pub feature: Option<Part>,
    pub detail: Detail,
    pub include_console: bool,
    pub include_network: bool,
    /// Fill in [`Diagnosis::counts`], which takes a second look.
    pub include_counts: bool,
    /// Where to save the page's structure.
    pub capture: Option<PathBuf>,
}

pub struct Diagnosis {
    /// Nothing is left out of it yet.
    pub report: Report,
    /// All zero unless they were asked for and the page could be looked at.
    pub counts: Counts,
    /// The file that was written, if any.
    pub capture: Option<PathBuf>,
}

impl Service {
    /// A diagnosis, or the reason why there is none, for each vendor that has a tab.
    pub async fn doctor_all(
        &self,
        caller: &Caller,
        selection: &Selection,
        request: DoctorRequest,
    ) -> Result<Vec<(String, Result<Diagnosis>)>> {
        let listed = async {
            self.vendors_with_tabs(caller, &self.pool.connect(&self.browser_id(selection, None)?, caller).await?).await
        };
        let vendors = caller.bounded(listed).await?;
        if vendors.is_empty() {
            return Err(Code::NoTab.because("No vendor's tab is open").then_run(Command::OpenVendor(None)));
        }
        let each = vendors.into_iter().map(|vendor| async {
            let (caller, selection) =
                (caller.for_vendor(&vendor), Selection { vendor: Some(vendor.clone()), ..selection.clone() });
            (vendor, self.doctor(&caller, &selection, request.clone()).await)
        });
        Ok(join_all(each).await)
    }

    pub(super) async fn vendors_with_tabs(&self, caller: &Caller, browser: &Browser) -> Result<Vec<String>> {
        let (tabs, mut vendors) = (browser.tabs().await?, Vec::new());
        for name in profile::names(&self.home)? {
            match profile::load(&self.home, &name) {
                Ok(profile) => {
                    vendors
                        .extend(target::vendor_tab(browser, &tabs, &profile, &self.home, caller).await?.map(|_| name));
                }
                Err(invalid) => caller.warn(Warning::from(&invalid)),
            }
        }
        Ok(vendors)
    }

    pub async fn doctor(&self, caller: &Caller, selection: &Selection, request: DoctorRequest) -> Result<Diagnosis> {
        let DoctorRequest { source, feature, detail, include_console, include_network, include_counts, mut capture } =
            request;
        capture.as_deref().map_or(Ok(()), capture::check_replaceable)?;
        let source = self.check_source(caller, selection, source).await?;
        let debug = (include_console || include_network).then(|| DebugLog {
            console_errors: include_console.then(Vec::new),
            network_failures: include_network.then(Vec::new),
        });
        let shown = caller.bounded(source.show()).await?;
        let examined = caller.bounded(async {
            let options =
                Options { detail, only: feature, debug, session: source.session.as_ref(), ..source.options() };
            let (mut report, url) = doctor::examine(&shown.page, &options).await?;
            let counts = if include_counts && url.is_some() { shown.page.counts().await? } else { Counts::default() };
            match (&capture, url) {
                (Some(path), Some(url)) if url.starts_with("http") => capture::write(&shown.page, &url, path).await?,
                (Some(_), _) => {
                    report
                        .warnings
                        .push(WarningCode::NotCaptured.because("The tab shows no page, so no file was written."));
                    capture = None;
                }
                (None, _) => {}
            }
            Ok((report, counts))
        });
        let examined = examined.await;
        shown.close().await;
        let (mut report, counts) = examined?;
        if source.is_vendor_assumed {
            let message = format!("The file names no known site, so it was taken for {}.", source.profile.title);
            report.warnings.push(WarningCode::VendorAssumed.because(message));
            if report.advice.next.is_some() {
                report.advice = Advice::saying("Say which site the page is from").remedy(Remedy::Add(Argument::Vendor));
            }
        }
        Ok(Diagnosis { report, counts, capture })
    }
}
