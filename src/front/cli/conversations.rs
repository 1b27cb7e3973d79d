use super::Invocation;
use super::output::{Outcome, table};
use crate::base::error::Result;
use crate::base::escape::shell_word;
use crate::service::conversations::ConversationView;
use crate::service::send::check_name;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List named conversations, most recently used first
    #[command(after_help = "Examples:\n  web-ai conversations list --json")]
    List,
    /// Print a conversation as Markdown, or with --json as the transcript that --messages takes
    #[command(after_help = "Examples:\n  web-ai conversations show plan")]
    Show {
        /// The name given to --conversation
        name: String,
    },
    /// Copy a conversation under a new name, and with --vendor to another site
    #[command(after_help = "Examples:\n  web-ai conversations fork plan plan-b --vendor claude")]
    Fork {
        /// The name given to --conversation
        name: String,
        /// The name of the copy
        #[arg(value_parser = check_name)]
        new: String,
    },
    /// Delete a conversation's stored transcript; its chat on the site stays
    #[command(after_help = "Examples:\n  web-ai conversations forget plan")]
    Forget {
        /// The name given to --conversation
        name: String,
    },
}

pub async fn run(command: Command, invocation: &Invocation) -> Result<Outcome> {
    let Invocation { service, caller, selection, .. } = invocation;
    let (listing, text) = match command {
        Command::List => {
            let listing = service.list_conversations(caller, selection).await?;
            let rows = table(listing.conversations.iter().map(row));
            (listing, if rows.is_empty() { "No conversations.\n".into() } else { rows })
        }
        Command::Show { name } => {
            let chat = service.show_conversation(caller, name).await?;
            return Ok(invocation.success(&chat, chat.markdown()));
        }
        Command::Fork { name, new } => {
            let text = format!("Copied {name}; go on with `web-ai ask --conversation={} PROMPT`.\n", shell_word(&new));
            (service.fork_conversation(caller, selection, name, new).await?, text)
        }
        Command::Forget { name } => {
            (service.forget_conversation(caller, selection, name.clone()).await?, format!("Forgot {name}.\n"))
        }
    };
    Ok(invocation.success(listing, text))
}

fn row(view: &ConversationView) -> Vec<String> {
    vec![
        view.name.clone(),
        view.vendor.clone(),
        view.state.into(),
        format!("{} message{}", view.messages, if view.messages == 1 { "" } else { "s" }),
        view.conversation_url.clone().unwrap_or_default(),
    ]
}
