//! Going back over stored sessions: a whole thread, short ids, earlier prompts, and deleting one session.

use std::collections::BTreeMap;

use super::sessions::{Filter, Listing, Pruned, SessionView};
use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::remedy::Command;
use crate::base::warning::WarningCode;
use crate::prompt::replay::question_in;
use crate::store::{Source, Store};

const RECALLED_PROMPTS: usize = 200;
/// A longer prompt has files in it, and is of no use in a line editor.
const LONGEST_RECALLED: usize = 2000;

impl Service {
    /// The sessions of one chat with their texts, oldest first.
    pub async fn show_thread(&self, caller: &Caller, selection: &Selection, id: &str) -> Result<Listing> {
        let (store, session) = self.named_session(caller, selection, id).await?;
        let sessions = store.read(move |database| {
            database.thread(&session)?.iter().map(|session| SessionView::with_texts(session, database)).collect()
        });
        Ok(Listing { sessions: sessions.await? })
    }

    /// Its chat on the site stays.
    pub async fn delete_session(&self, caller: &Caller, selection: &Selection, id: &str) -> Result<Pruned> {
        let (store, session) = self.named_session(caller, selection, id).await?;
        let (id, conversation) = (session.id.clone(), session.asked.conversation.clone());
        let delete = store.write(move |database| {
            if database.session(&id)?.is_in_use() {
                return Err(Code::Usage.because("That session is still active").then_run(Command::Stop(id)));
            }
            if let Some(name) = database.conversation_ending_on(&id)? {
                let message = format!("The conversation `{name}` ends on that session, and must go first");
                return Err(Code::Usage.because(message).then_run(Command::ForgetConversation(name)));
            }
            let kept = conversation.map(|name| database.conversation(&name)).transpose()?.flatten();
            Ok((database.prune(&[id], &Filter::default())?.len(), kept))
        });
        let (pruned, kept) = delete.await?;
        self.delete_files_of(caller, &session.id);
        caller.warn_all(kept.map(|conversation| {
            let message = format!("The conversation `{}` has its own copy of these texts", conversation.name);
            WarningCode::CopyKept.because(message).then_run(Command::ForgetConversation(conversation.name))
        }));
        Ok(Pruned { pruned })
    }

    /// For each id, a beginning of it that names the same session.
    pub async fn short_ids(&self, caller: &Caller, ids: Vec<String>) -> Result<BTreeMap<String, String>> {
        let Some(store) = Store::read_only(&self.home, caller).await? else { return Ok(BTreeMap::new()) };
        store.read(move |database| ids.into_iter().map(|id| Ok((id.clone(), database.short_id(&id)?))).collect()).await
    }

    /// What the person has asked lately, oldest first. No second copy is kept, so what is deleted is not recalled.
    pub async fn recent_prompts(&self, caller: &Caller) -> Result<Vec<String>> {
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Ok(Vec::new()) };
        let filter = Filter { source: Some(Source::Cli), hides_temporary: true, ..Filter::default() };
        let read = store.read(move |database| {
            let mut prompts = Vec::new();
            for session in database.list(&filter, RECALLED_PROMPTS)?.iter().rev() {
                let typed = database.prompt(&session.id)?;
                let prompt = question_in(&typed).split("\n\nFile: ").next().unwrap_or_default();
                prompts.extend((1..=LONGEST_RECALLED).contains(&prompt.len()).then(|| prompt.to_owned()));
            }
            Ok(prompts)
        });
        read.await
    }
}
