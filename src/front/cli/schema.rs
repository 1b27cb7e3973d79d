use super::Invocation;
use super::output::{Document, Outcome};
use crate::front::envelope::{Envelope, Failed, schema_of};
use crate::front::results::Results;
use crate::service::doctor::Report;
use crate::service::{
    connect, conversations, learn, models, open, quit, repair, send, sessions, status, templates, vendors,
};

#[derive(clap::Args)]
pub struct Args {
    /// `session` is the output of send, poll, query, stop and sessions show; `results` of several vendors and poll --all; `prune` of sessions delete too; `reports` of doctor --all; `chat` of read and conversations show; `text` of skill, schema, completions and man
    name: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Doctor,
    Reports,
    Status,
    Connect,
    Disconnect,
    Open,
    Quit,
    Session,
    Results,
    Sessions,
    Prune,
    Conversations,
    Chat,
    Render,
    Models,
    Learn,
    Serve,
    Repair,
    Vendors,
    Config,
    Templates,
    Template,
    Text,
    Error,
}

pub fn run(args: &Args, invocation: &Invocation) -> Outcome {
    let schema = match args.name {
        Output::Doctor => schema_of::<Report>(),
        Output::Reports => schema_of::<Envelope<super::doctor::Reports>>(),
        Output::Results => schema_of::<Envelope<Results>>(),
        Output::Chat => schema_of::<Envelope<conversations::Chat>>(),
        Output::Status => schema_of::<Envelope<status::Status>>(),
        Output::Connect => schema_of::<Envelope<connect::Connected>>(),
        Output::Disconnect => schema_of::<Envelope<connect::Disconnected>>(),
        Output::Open => schema_of::<Envelope<open::Opened>>(),
        Output::Quit => schema_of::<Envelope<quit::Quit>>(),
        Output::Session => schema_of::<Envelope<sessions::SessionView>>(),
        Output::Sessions => schema_of::<Envelope<sessions::Listing>>(),
        Output::Prune => schema_of::<Envelope<sessions::Pruned>>(),
        Output::Conversations => schema_of::<Envelope<conversations::Listing>>(),
        Output::Render => schema_of::<Envelope<send::Rendered>>(),
        Output::Models => schema_of::<Envelope<models::Offer>>(),
        Output::Learn => schema_of::<Envelope<learn::Learned>>(),
        Output::Serve => schema_of::<Envelope<super::serve::Listening>>(),
        Output::Repair => schema_of::<Envelope<repair::Repaired>>(),
        Output::Vendors => schema_of::<Envelope<vendors::Listing>>(),
        Output::Config => schema_of::<Envelope<super::config::Shown>>(),
        Output::Templates => schema_of::<Envelope<templates::Listing>>(),
        Output::Template => schema_of::<Envelope<templates::Template>>(),
        Output::Text => schema_of::<Envelope<Document>>(),
        Output::Error => schema_of::<Envelope<Failed>>(),
    };
    invocation.document(format!("{:#}\n", schema.as_value()))
}
