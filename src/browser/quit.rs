//! Ends a browser that web-ai has started.

use std::path::Path;

use chromiumoxide::cdp::browser_protocol::browser::CloseParams;

use super::fault::launch_failed;
use super::launch::{self, Debugging};
use super::{BrowserId, Fault, Pool, Route, singleton};
use crate::base::caller::Caller;
use crate::base::error::{Cause, Result};

/// Waits until the browser has let go of its folder. False if it was not running.
pub async fn quit(folder: &Path, pool: &Pool, caller: &Caller) -> Result<bool> {
    let holder = pool.holder(folder);
    let is_in_reach =
        holder.is_connected()? || launch::present_debugging(folder, pool).await? == Some(Debugging::OpenPort);
    // On a machine where nobody can press Allow, only a signal can end a browser that asks.
    let may_signal = !is_in_reach && launch::last_window(folder)?.is_some();
    let was_running = holder.route()? == Some(Route::Pipe)
        || (may_signal && singleton::interrupt(folder).await)
        || close(folder, pool, caller).await?;
    holder.stop().await?;
    let stays = if was_running { !singleton::await_exit(folder).await } else { singleton::is_running(folder).await };
    if stays {
        return Err(launch_failed(
            "Chrome did not quit; answer any question that it shows, or end it yourself.".into(),
        ));
    }
    Ok(was_running)
}

async fn close(folder: &Path, pool: &Pool, caller: &Caller) -> Result<bool> {
    let browser = match pool.connect(&BrowserId::DataDir(folder.to_owned()), caller).await {
        Err(error) if error.cause == Some(Cause::BrowserNotRunning) => return Ok(false),
        connected => connected?,
    };
    match browser.call(CloseParams::default()).await {
        Ok(_) | Err(Fault::Disconnected(_)) => Ok(true),
        Err(fault) => Err(fault.into()),
    }
}
