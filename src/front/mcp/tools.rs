//! The list of tools, and those that are one call of the service. `turns.rs` has the others.

use std::path::PathBuf;
use std::sync::Arc;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::arguments::{Ask, Doctor, Models, OneSession, Read, Repair, Sessions};
use super::call::{Call, DEFAULT_WAIT, LONGEST_WAIT, Output, WAIT_KEY, usage};
use crate::base::error::{Code, Result};
use crate::base::part::Part;
use crate::front::advice::Audience;
use crate::front::envelope::{Envelope, Failed, schema_of};
use crate::front::results::Results;
use crate::service::conversations::Chat;
use crate::service::doctor::{self, Detail, Report};
use crate::service::repair::{self, Mode, Repaired, Supplied};
use crate::service::sessions::{Filter, Listing, SessionView};
use crate::service::{PageSource, models};

const DEFAULT_LIMIT: usize = 50;

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it exists for its schema")]
enum Either<A, B> {
    First(A),
    Second(B),
}

/// Clients check a failure against the output's schema too.
fn tool<Arguments: JsonSchema, Success: JsonSchema>(
    name: &'static str,
    description: &'static str,
    hints: ToolAnnotations,
) -> Tool {
    let object = |mut schema: Schema| -> Arc<JsonObject> {
        // Clients warn of each format that they do not know, such as `uint`.
        RecursiveTransform(|schema: &mut Schema| drop(schema.remove("format"))).transform(&mut schema);
        schema.insert("type".into(), "object".into());
        Arc::new(
            schema
                .ensure_object()
                .clone()
                .into_iter()
                .filter(|(key, _)| !["$schema", "title"].contains(&&**key))
                .collect(),
        )
    };
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut input = settings.into_generator().into_root_schema_for::<Arguments>();
    if let Some(Value::Object(properties)) = input.get_mut("properties") {
        let (default, most) = (DEFAULT_WAIT.as_secs(), LONGEST_WAIT.as_secs());
        let about = "How long this call may take. Most clients give up after 60 s.";
        let wait = json!({ "type": "number", "minimum": 0, "maximum": most, "default": default, "description": about });
        properties.insert(WAIT_KEY.into(), wait);
    }
    let output = schema_of::<Either<Success, Envelope<Failed>>>();
    Tool::new(name, description, object(input)).with_raw_output_schema(object(output)).with_annotations(hints)
}

pub fn list() -> Vec<Tool> {
    let reads = || ToolAnnotations::new().read_only(true);
    let acts = || ToolAnnotations::new().read_only(false).destructive(false);
    vec![
        tool::<Ask, Envelope<Either<SessionView, Results>>>(
            "ask",
            "Send a prompt to a chat site in the user's own account, and get the whole answer as Markdown. If the \
             status is `polling`, the answer is still being written: call `wait`.",
            acts(),
        ),
        tool::<OneSession, Envelope<SessionView>>(
            "wait",
            "Wait for the answer of a session whose status is `polling`. It never sends anything.",
            acts().idempotent(true),
        ),
        tool::<OneSession, Envelope<SessionView>>(
            "stop",
            "Stop a session's answer for good.",
            acts().destructive(true).idempotent(true),
        ),
        tool::<Doctor, Report>(
            "doctor",
            "Say which part of a chat site's page is broken or blocked, and what to do next.",
            reads(),
        ),
        tool::<Repair, Envelope<Repaired>>(
            "repair",
            "Find new selectors for a redesigned page. It saves them only with `apply`.",
            acts().destructive(true),
        ),
        tool::<Sessions, Envelope<Either<Listing, SessionView>>>(
            "sessions",
            "List or search stored sessions, newest first, or show one with its prompt and answer.",
            reads().open_world(false),
        ),
        tool::<Read, Envelope<Chat>>(
            "read",
            "Read the messages of one of the user's chats on a site, by its address. It sends nothing. If `partial` \
             is true, a warning says why; a long chat may need a larger `waitSeconds`.",
            reads(),
        ),
        tool::<Models, Envelope<models::Offer>>(
            "models",
            "List the labels of a site's models and reasoning levels. It opens the picker in a background tab.",
            acts().idempotent(true),
        ),
    ]
}

impl Call<'_> {
    pub(super) async fn doctor(&self, arguments: Doctor) -> Result<Output> {
        let Doctor { vendor, session_id, tab, html, url, feature, full, include_console, include_network } = arguments;
        let request = doctor::DoctorRequest {
            source: self.source(session_id, tab, html, url).await?,
            feature: feature.as_deref().map(Part::parse_feature).transpose().map_err(|why| usage("feature", &why))?,
            detail: if full { Detail::WithSnippets } else { Detail::Brief },
            include_console,
            include_network,
            ..doctor::DoctorRequest::default()
        };
        let diagnosis = self.service().doctor(&self.caller, &self.selection(vendor), request).await?;
        Ok(Output::json(&Audience::Mcp.report(diagnosis.report).fitted()))
    }

    pub(super) async fn repair(&self, arguments: Repair) -> Result<Output> {
        let Repair { vendor, session_id, tab, html, url, apply, exercise, set } = arguments;
        if exercise && (html.is_some() || tab.is_some()) {
            return Err(usage("exercise", "it opens a tab of its own, so leave `tab` and `html` out"));
        }
        let supplied = set.iter().map(|(feature, selector)| Supplied::parse(&format!("{feature}={selector}")));
        let request = repair::RepairRequest {
            source: self.source(session_id, tab, html, url).await?,
            mode: if apply { Mode::Apply } else { Mode::DryRun },
            exercise,
            supplied: supplied.collect::<Result<_, _>>().map_err(|why| usage("set", &why.to_string()))?,
        };
        let repaired = self.service().repair(&self.caller, &self.selection(vendor), request).await?;
        let ok = repaired.unresolved.is_empty();
        Ok(Output::json(&Envelope { ok, ..self.envelope(Audience::Mcp.repaired(repaired)) }))
    }

    pub(super) async fn sessions(&self, arguments: Sessions) -> Result<Output> {
        let Sessions { session_id, search, vendor, status, limit } = arguments;
        let (limit, filter) = (limit.unwrap_or(DEFAULT_LIMIT), Filter { status, ..Filter::default() });
        let (service, selection) = (self.service(), self.selection(vendor));
        Ok(match session_id.map(|id| self.server.turns.stored_id(id)) {
            Some(id) => match service.show_session(&self.caller, &selection, &id).await? {
                session if session.temporary => return Err(usage("sessionId", "a temporary chat is never shown")),
                session => Output::json(&self.envelope(session)),
            },
            None => {
                let listing = match search {
                    Some(words) => service.search_sessions(&self.caller, &selection, &words, filter, limit).await?,
                    None => service.list_sessions(&self.caller, &selection, filter, limit).await?,
                };
                Output::json(&self.envelope(listing))
            }
        })
    }

    pub(super) async fn read(&self, Read { url, vendor }: Read) -> Result<Output> {
        let chat = self.envelope(self.service().read_chat(&self.caller, &self.selection(vendor), &url, None).await?);
        let chat = Envelope { ok: !chat.body.partial, ..chat };
        let warnings: String =
            chat.warnings.iter().map(|warning| format!("Warning: {}\n\n", warning.message)).collect();
        Ok(Output { text: warnings + &chat.body.markdown(), ..Output::json(&chat) })
    }

    pub(super) async fn models(&self, Models { vendor }: Models) -> Result<Output> {
        Ok(Output::json(&self.envelope(self.service().models(&self.caller, &self.selection(vendor)).await?)))
    }

    async fn source(
        &self,
        session: Option<String>,
        tab: Option<String>,
        html: Option<PathBuf>,
        url: Option<String>,
    ) -> Result<PageSource> {
        if [session.is_some(), tab.is_some(), html.is_some()].into_iter().filter(|&is_given| is_given).count() > 1 {
            return Err(Code::Usage.because("Give only one of `sessionId`, `tab` and `html`."));
        }
        if url.is_some() && html.is_none() {
            return Err(usage("url", "it is the address of a saved page, so give `html` too"));
        }
        let place = self.place_of(html.as_deref().as_slice()).await?;
        let html = html.map(|file| place.resolve(&file));
        html.iter().try_for_each(|file| place.reach.check_file(file))?;
        let session = session.map(|id| self.server.turns.stored_id(id));
        Ok(PageSource { tab, session, html, url, grace: None })
    }
}
