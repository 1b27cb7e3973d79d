use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};

use super::Context;
use super::output::{Document, Envelope, Failed, Outcome};
use crate::service::doctor::Report;
use crate::service::{conversations, learn, models, open, repair, send, sessions, status, vendors};

#[derive(clap::Args)]
pub struct Args {
    /// `session` is the output of send, poll, query, stop and sessions show; `text` of skill, schema and completions
    name: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Doctor,
    Status,
    Open,
    Session,
    Sessions,
    Prune,
    Conversations,
    Render,
    Models,
    Learn,
    Repair,
    Vendors,
    Text,
    Error,
}

/// Kinds, reasons and states are open sets, so their present values are examples and not a constraint.
fn open_sets(schema: &mut Schema) {
    if let Some(values) = schema.remove("enum") {
        schema.insert("examples".into(), values);
    }
}

fn schema_of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().for_serialize().with_transform(RecursiveTransform(open_sets));
    settings.into_generator().into_root_schema_for::<T>()
}

pub fn run(args: &Args, context: &Context) -> Outcome {
    let schema = match args.name {
        Output::Doctor => schema_of::<Report>(),
        Output::Status => schema_of::<Envelope<status::Status>>(),
        Output::Open => schema_of::<Envelope<open::Opened>>(),
        Output::Session => schema_of::<Envelope<sessions::View>>(),
        Output::Sessions => schema_of::<Envelope<sessions::Listing>>(),
        Output::Prune => schema_of::<Envelope<sessions::Pruned>>(),
        Output::Conversations => schema_of::<Envelope<conversations::Listing>>(),
        Output::Render => schema_of::<Envelope<send::Rendered>>(),
        Output::Models => schema_of::<Envelope<models::Offer>>(),
        Output::Learn => schema_of::<Envelope<learn::Learned>>(),
        Output::Repair => schema_of::<Envelope<repair::Repaired>>(),
        Output::Vendors => schema_of::<Envelope<vendors::Listing>>(),
        Output::Text => schema_of::<Envelope<Document>>(),
        Output::Error => schema_of::<Envelope<Failed>>(),
    };
    context.document(format!("{:#}\n", schema.as_value()))
}
