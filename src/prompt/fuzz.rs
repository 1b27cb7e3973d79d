//! The rules that a transcript keeps on its way from JSON to the text that is typed.

use super::replay::{self, Content, Lines, StoredChat};
use super::{Transcript, write};

pub fn check(text: &str) {
    let Ok(transcript) = Transcript::parse(text, "It", &mut Vec::new()) else { return };
    // What `conversations show` prints, `--messages` reads.
    let printed = serde_json::json!(write::entries(transcript.clone())).to_string();
    assert_eq!(Transcript::parse(&printed, "It", &mut Vec::new()).ok().as_ref(), Some(&transcript), "{printed}");

    let plan = |lines| {
        let content = Content { transcript: transcript.clone(), is_whole: true, lines, ..Content::default() };
        replay::plan(&content, None, StoredChat::Trusted).map(|plan| plan.text)
    };
    let (Ok(typed), Ok(line)) = (plan(Lines::Any), plan(Lines::One)) else { return };
    assert!(!line.contains('\n') && !typed.contains(['\0', '\r']), "{typed:?}");
    let mut rest = typed.as_str();
    for part in [&transcript.system].into_iter().chain(transcript.messages.iter().map(|message| &message.content)) {
        rest = rest.split_once(part.as_str()).unwrap_or_else(|| panic!("{part:?} is not in {typed:?}")).1;
    }
}
