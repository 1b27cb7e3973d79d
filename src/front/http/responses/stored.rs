//! Reads from the store what a request names by `previous_response_id` or by an `item_reference`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::redact::shorten;
use crate::base::text;
use crate::front::http::App;
use crate::front::http::body::BODY_LIMIT;
use crate::front::http::json::Field;

/// The key under which the items of the previous responses are put into the body.
pub const EARLIER: &str = "earlier items";

/// What is kept of one response.
#[derive(Serialize, Deserialize)]
pub struct Exchange {
    pub previous: Option<String>,
    pub input: Vec<Value>,
    pub output: Vec<Value>,
}

struct Reader<'a> {
    app: &'a App,
    caller: Caller,
    /// What is put in may be no larger than a body that the client could have sent.
    bytes: usize,
}

impl Reader<'_> {
    /// The id of a response and those of its items have the session's id after their first underscore.
    async fn exchange(&self, id: &str) -> Result<Option<Exchange>> {
        let Some(session_id) = id.split('_').nth(1) else { return Ok(None) };
        let damaged =
            |cause| Code::StateIo.because(format!("The stored response is damaged ({cause}); send the whole history."));
        let text = self.app.options.service.exchange(&self.caller, session_id).await?;
        text.map(|text| serde_json::from_str(&text).map_err(damaged)).transpose()
    }

    fn count(&mut self, item: &Value) -> Result<()> {
        self.bytes += item.to_string().len();
        if self.bytes as u64 > BODY_LIMIT { Err(text::too_large("The stored history", BODY_LIMIT)) } else { Ok(()) }
    }
}

pub async fn resolve(app: &App, body: &mut Value) -> Result<()> {
    let mut reader = Reader { app, caller: Caller::new(app.options.timeout).0, bytes: 0 };
    let unknown = |what: &str, id: &str| {
        let message =
            format!("`{what}` names {}, which this server has not kept; send its content as `input`.", shorten(id, 60));
        Code::InputInvalid.because(message)
    };
    let mut previous = Field::root(body).get("previous_response_id").optional_text()?.map(str::to_owned);
    let mut earlier = Vec::new();
    while let Some(id) = previous {
        let exchange = reader.exchange(&id).await?.ok_or_else(|| unknown("previous_response_id", &id))?;
        for item in exchange.input.into_iter().chain(exchange.output).rev() {
            reader.count(&item)?;
            earlier.push(item);
        }
        previous = exchange.previous;
    }
    body[EARLIER] = earlier.into_iter().rev().collect();

    for item in body.get_mut("input").and_then(Value::as_array_mut).into_iter().flatten() {
        let is_reference = item["type"] == "item_reference" || (item["type"].is_null() && item["role"].is_null());
        let Some(id) = item["id"].as_str().filter(|_| is_reference) else { continue };
        let mut output = reader.exchange(id).await?.into_iter().flat_map(|exchange| exchange.output);
        *item = output.find(|kept| kept["id"] == id).ok_or_else(|| unknown("item_reference", id))?;
        reader.count(item)?;
    }
    Ok(())
}
