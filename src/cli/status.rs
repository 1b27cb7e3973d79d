use schemars::JsonSchema;
use serde::Serialize;

use super::output::Outcome;
use super::{Context, source};
use crate::chrome::Browser;
use crate::error::Result;
use crate::interstitial::{self, Judged, Kind, Verdict};
use crate::page::Page;
use crate::page::facts::Signals;
use crate::wire_name;

#[derive(clap::Args)]
pub struct Args {
    /// Look at this tab instead of the vendor's active or first one
    #[arg(long, value_name = "ID")]
    tab: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Ready,
    Busy,
    Blocked,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub state: State,
    vendor: String,
    url: String,
    tab_id: String,
    pub interstitial: Verdict,
}

pub async fn look(page: &mut Page) -> Result<(Status, Option<Signals>)> {
    let Judged { verdict, facts, .. } = interstitial::observe(page, "signals", (), |signals: &Signals| signals).await?;
    let is_busy = |signals: &Signals| signals.activity.is_streaming(page.layout(signals.layout).behaviour.stop_lingers);
    let state = match &facts {
        _ if verdict.kind != Kind::None => State::Blocked,
        Some(signals) if is_busy(signals) => State::Busy,
        _ => State::Ready,
    };
    Ok((
        Status {
            state,
            vendor: page.profile.name.clone(),
            url: verdict.url.clone(),
            tab_id: page.tab.id.clone(),
            interstitial: verdict,
        },
        facts,
    ))
}

pub async fn run(args: Args, context: &Context) -> Result<Outcome> {
    let profile = context.profile(None)?;
    let browser = Browser::connect(&context.browser(None)?).await?;
    let (status, signals) =
        look(&mut source::live_page(&browser, &profile, args.tab.as_deref(), None, context).await?).await?;
    context.warn(signals.iter().flat_map(|signals| interstitial::warnings(&profile, signals)));
    let mut text = format!("{}  {}  {}\n", wire_name(&status.state), status.vendor, status.url);
    if status.state == State::Blocked {
        text += &format!("{} ({}).\n", status.interstitial.kind.advice(), wire_name(&status.interstitial.kind));
    }
    Ok(context.outcome(status.state != State::Blocked, status, text))
}
