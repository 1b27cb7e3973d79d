//! Brings what an earlier release stored into the present format. No other code knows the earlier ones.

use rusqlite::Connection;
use serde_json::json;

use crate::base::error::{Code, Result};
use crate::base::escape::link_to;
use crate::base::home::Home;

/// Entry `n` takes the schema from version `n` to `n + 1`. Released entries never change.
const MIGRATIONS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];
pub(super) const FORMAT: usize = MIGRATIONS.len();

/// Moves a home that the first release put into Windows' roaming folder. The paths in its store follow with [`run`].
pub fn move_former_home(home: &Home) -> Result<()> {
    let Some(former) = home.former().filter(|former| former.is_dir() && !home.root().exists()) else { return Ok(()) };
    match std::fs::rename(former, home.root()) {
        // Another process may have moved it first.
        Err(cause) if former.exists() => Err(Code::StateIo.because(format!(
            "Cannot move {} to {} ({cause}); close web-ai's Chrome, move it yourself, or set WEB_AI_HOME to it.",
            former.display(),
            home.root().display()
        ))),
        _ => Ok(()),
    }
}

/// The caller holds a transaction, so the store has one format or the other whatever happens.
pub(super) fn run(connection: &Connection, format: usize, home: &Home) -> rusqlite::Result<()> {
    connection.execute_batch(&MIGRATIONS[format..].concat())?;
    if let Some(former) = home.former().filter(|former| format == 1 && !former.exists()) {
        let paths = [former, home.root()].map(|folder| folder.join("").to_string_lossy().into_owned());
        let in_json = paths.each_ref().map(|path| json!(path).to_string().trim_matches('"').to_owned());
        for table in ["sessions", "conversations", "tabs"] {
            connection.execute(&format!("UPDATE {table} SET record = replace(record, ?, ?)"), in_json.clone())?;
        }
        let in_links = paths.each_ref().map(|path| format!("]({}", link_to(path)));
        connection.execute("UPDATE texts SET text = replace(text, ?, ?)", in_links.clone())?;
        connection.execute("UPDATE conversations SET record = replace(record, ?, ?)", in_links)?;
    }
    connection.pragma_update(None, "user_version", FORMAT as i64)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::base::caller::Caller;
    use crate::browser::BrowserId;
    use crate::store::{Filter, Status, Store, Text};

    #[tokio::test]
    async fn a_home_in_the_roaming_folder_moves_with_its_browser_and_its_links() {
        let folder = tempfile::tempdir().unwrap();
        let (local, roaming) = (folder.path().join("Local"), folder.path().join("Roaming data"));
        std::fs::create_dir_all(roaming.join("chrome")).unwrap();
        std::fs::copy(crate::support::repository().join("fixtures/store/version-1.db"), roaming.join("sessions.db"))
            .unwrap();
        let link = |home: &std::path::Path| format!("![a]({})", link_to(&home.join("a.png").to_string_lossy()));
        let old = Connection::open(roaming.join("sessions.db")).unwrap();
        let browser = json!(BrowserId::DataDir(roaming.join("chrome"))).to_string();
        old.execute("UPDATE sessions SET record = json_set(record, '$.browser', json(?))", [browser]).unwrap();
        old.execute("UPDATE texts SET text = ?", [link(&roaming)]).unwrap();
        drop(old);

        let home = Home::at(&local).unwrap().formerly(roaming.clone());
        move_former_home(&home).unwrap();
        assert!(local.join("chrome").is_dir() && !roaming.exists());
        let store = Store::if_present(&home, &Caller::new(Duration::from_secs(60)).0).await.unwrap().unwrap();
        let filter = Filter { status: Some(Status::Complete), ..Filter::default() };
        let session = store.read(move |database| database.list(&filter, 1)).await.unwrap().remove(0);
        assert_eq!(session.chat.browser, BrowserId::DataDir(local.join("chrome")));
        assert_eq!(store.text(&session.id, Text::Answer).await.unwrap(), Some(link(&local)));
    }
}
