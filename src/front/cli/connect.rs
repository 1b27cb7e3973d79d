use super::Invocation;
use super::output::Outcome;
use crate::base::error::Result;
use crate::base::warning::WarningCode;
use crate::service::Selection;

pub async fn connect(invocation: &Invocation) -> Result<Outcome> {
    let connected = invocation.service.connect(&invocation.caller, &invocation.selection).await?;
    let is_other =
        |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty() && *value != *connected.browser);
    let variable = ["WEB_AI_CDP", "WEB_AI_USER_DATA_DIR"]
        .into_iter()
        .find(is_other)
        .filter(|_| !invocation.command.browser_flag.is_empty());
    let in_file = invocation.service.config()?.browser.filter(|browser| browser.value.as_given() != connected.browser);
    let overrides = (variable.map(|name| format!("{name} is set, and wins over the connected browser; unset it.")))
        .into_iter()
        .chain(in_file.map(|browser| {
            format!("{} names a browser, which wins over the connected one; take that line out.", browser.origin)
        }));
    invocation.caller.warn_all(overrides.map(|message| WarningCode::DefaultOverridden.because(message)));
    let tabs = match &connected.vendors[..] {
        [] => "No vendor has a tab there. web-ai opens its own, with your sign-ins.".to_owned(),
        vendors => format!("With a tab there: {}.", vendors.join(", ")),
    };
    let vendor = connected.vendors.first().map(|vendor| format!(" --vendor {vendor}")).unwrap_or_default();
    let text = format!("Connected to {}.\n{tabs}\nNext: web-ai ask{vendor} 'Name three rivers'\n", connected.browser);
    Ok(invocation.success(connected, text))
}

pub async fn disconnect(invocation: &Invocation) -> Result<Outcome> {
    // A variable names the browser for other work, and must not leave the connected one in place.
    let selection =
        if invocation.command.browser_flag.is_empty() { &Selection::default() } else { &invocation.selection };
    let disconnected = invocation.service.disconnect(&invocation.caller, selection).await?;
    let text = match &disconnected.browsers[..] {
        [] => "No browser was connected.\n".to_owned(),
        browsers => {
            format!("Disconnected from {}.\nIts switch for debugging stays as it is.\n", browsers.join(" and "))
        }
    };
    Ok(invocation.success(disconnected, text))
}
