use super::Invocation;
use super::output::Outcome;
use crate::base::error::Result;

pub async fn connect(invocation: &Invocation) -> Result<Outcome> {
    let connected = invocation.service.connect(&invocation.caller, &invocation.selection).await?;
    let tabs = match &connected.vendors[..] {
        [] => "No vendor has a tab there. web-ai opens its own, with your sign-ins.".to_owned(),
        vendors => format!("With a tab there: {}.", vendors.join(", ")),
    };
    let vendor = connected.vendors.first().map(|vendor| format!(" --vendor {vendor}")).unwrap_or_default();
    let text = format!("Connected to {}.\n{tabs}\nNext: web-ai ask{vendor} 'Name three rivers'\n", connected.browser);
    Ok(invocation.success(connected, text))
}

pub async fn disconnect(invocation: &Invocation) -> Result<Outcome> {
    let disconnected = invocation.service.disconnect(&invocation.caller, &invocation.selection).await?;
    let text = match disconnected.was_connected {
        true => "Disconnected. The browser's switch for debugging stays as it is.\n",
        false => "No browser was connected.\n",
    };
    Ok(invocation.success(disconnected, text.into()))
}
