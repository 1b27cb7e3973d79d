//! Carries each message between the browser and the one caller that it belongs to.
//!
//! Each caller gets a session of its own on the browser as a whole, and its tabs' sessions are children of that. So
//! Chrome itself ends all that a caller began, once that one session is detached. Nothing here ever waits.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::methods;
use super::protocol::Notice;
use crate::browser::Loss;
use crate::browser::link::Sender;

/// A caller that leaves more than this unread is cut off, so that the holder's memory has a bound.
const LONGEST_BACKLOG: usize = 64 << 20;
/// Chrome closes the connection, which is everybody's, over a command of 100 MiB.
pub const LONGEST_COMMAND: usize = 90 << 20;
/// Callers know these words of Chrome's.
const NO_SESSION: &str = "Session with given id not found.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallerId(u64);

/// A command, a reply or an event. Its content stays unparsed, so that it arrives exactly as it was sent.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    method: Option<Cow<'a, str>>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    session_id: Option<Cow<'a, str>>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    params: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    result: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    error: Option<&'a RawValue>,
}

impl Message<'_> {
    fn to_text(&self) -> String {
        serde_json::to_string(self).expect("strings and JSON make JSON")
    }
}

/// The session that a message's parameters or result name.
fn session_in(content: Option<&RawValue>) -> Option<String> {
    serde_json::from_str::<Message>(content?.get()).ok()?.session_id.map(Cow::into_owned)
}

struct Caller {
    sender: Sender,
    /// Its session on the browser as a whole, once Chrome has given it.
    root: Option<String>,
}

enum Pending {
    Root(CallerId),
    Call { caller: CallerId, its_id: u64, session: String },
}

pub struct Routes {
    browser: Sender,
    callers: HashMap<CallerId, Caller>,
    owners: HashMap<String, CallerId>,
    pending: HashMap<u64, Pending>,
    last_caller: u64,
    last_id: u64,
}

impl Routes {
    pub fn new(browser: Sender) -> Self {
        let (callers, owners, pending) = Default::default();
        Self { browser, callers, owners, pending, last_caller: 0, last_id: 0 }
    }

    /// Whether no caller is attached to a tab. A server keeps its connection between its turns.
    pub fn is_idle(&self) -> bool {
        self.owners.len() <= self.callers.values().filter(|caller| caller.root.is_some()).count()
    }

    /// The caller is told when it may begin.
    pub fn admit(&mut self, sender: Sender) -> CallerId {
        self.last_caller += 1;
        let caller = CallerId(self.last_caller);
        self.callers.insert(caller, Caller { sender, root: None });
        let id = self.next_id();
        self.pending.insert(id, Pending::Root(caller));
        self.browser.send(json!({ "id": id, "method": "Target.attachToBrowserTarget" }).to_string());
        caller
    }

    pub fn remove(&mut self, caller: CallerId) {
        self.owners.retain(|_, owner| *owner != caller);
        self.pending.retain(|_, pending| !matches!(pending, Pending::Call { caller: owner, .. } if *owner == caller));
        if let Some(root) = self.callers.remove(&caller).and_then(|caller| caller.root) {
            self.detach(&root);
        }
    }

    /// Gives the way to each caller, for a last word.
    pub fn take_callers(&mut self) -> Vec<Sender> {
        self.callers.drain().map(|(_, caller)| caller.sender).collect()
    }

    pub fn route_command(&mut self, caller: CallerId, text: &str) {
        let Ok(command @ Message { id: Some(its_id), .. }) = serde_json::from_str(text) else { return };
        match self.session_for(caller, &command, text.len()) {
            Ok(session) => {
                let (id, Message { method, params, .. }) = (self.next_id(), command);
                let session_id = Some(session.as_str().into());
                self.browser.send(Message { id: Some(id), method, session_id, params, ..Message::default() }.to_text());
                self.pending.insert(id, Pending::Call { caller, its_id, session });
            }
            Err(refusal) => {
                self.deliver(
                    caller,
                    json!({ "id": its_id, "error": { "code": -32000, "message": refusal } }).to_string(),
                );
            }
        }
    }

    /// The session that a command goes to, or why it is refused.
    fn session_for(&self, caller: CallerId, command: &Message, length: usize) -> Result<String, String> {
        let method = command.method.as_deref().unwrap_or_default();
        let root = self.callers.get(&caller).and_then(|caller| caller.root.as_deref()).ok_or(NO_SESSION)?;
        match command.session_id.as_deref() {
            _ if length > LONGEST_COMMAND => Err("the command is larger than Chrome takes".into()),
            session if !methods::is_forwarded(method, session.is_some()) => {
                Err(format!("web-ai's holder does not forward {method}"))
            }
            Some(session) if session == root || self.owners.get(session) != Some(&caller) => Err(NO_SESSION.into()),
            session => Ok(session.unwrap_or(root).to_owned()),
        }
    }

    pub fn route_from_browser(&mut self, text: String) {
        let Ok(message) = serde_json::from_str::<Message>(&text) else { return };
        if let Some(id) = message.id {
            return match self.pending.remove(&id) {
                Some(Pending::Root(caller)) => self.begin(caller, session_in(message.result)),
                Some(Pending::Call { caller, its_id, .. }) => {
                    self.deliver(caller, Message { id: Some(its_id), ..message }.to_text());
                }
                None => {}
            };
        }
        let Some(&owner) = message.session_id.as_deref().and_then(|session| self.owners.get(session)) else { return };
        // Chrome announces a new session on its parent, before it names it in a reply.
        match message.method.as_deref() {
            Some("Target.attachedToTarget") => self.owners.extend(session_in(message.params).map(|new| (new, owner))),
            Some("Target.detachedFromTarget") => session_in(message.params).iter().for_each(|ended| self.forget(ended)),
            _ => {}
        }
        self.deliver(owner, text);
    }

    fn begin(&mut self, caller: CallerId, root: Option<String>) {
        match (self.callers.get_mut(&caller), root) {
            (Some(waiting), Some(root)) => {
                waiting.root = Some(root.clone());
                waiting.sender.send(Notice::Ready.to_message());
                self.owners.insert(root, caller);
            }
            (None, Some(root)) => self.detach(&root),
            (_, None) => self.cut_off(caller, Loss::Closed),
        }
    }

    /// Chrome never answers the calls that were under way in a session that has ended.
    fn forget(&mut self, ended: &str) {
        self.owners.remove(ended);
        self.pending.retain(|_, pending| !matches!(pending, Pending::Call { session, .. } if session == ended));
    }

    fn deliver(&mut self, caller: CallerId, text: String) {
        match self.callers.get(&caller) {
            Some(Caller { sender, .. }) if sender.backlog() > LONGEST_BACKLOG => self.cut_off(caller, Loss::TooSlow),
            Some(Caller { sender, .. }) => sender.send(text),
            None => {}
        }
    }

    fn cut_off(&mut self, caller: CallerId, loss: Loss) {
        if let Some(Caller { sender, .. }) = self.callers.get(&caller) {
            sender.send(Notice::Ended(loss).to_message());
        }
        self.remove(caller);
    }

    fn detach(&mut self, root: &str) {
        let detach =
            json!({ "id": self.next_id(), "method": "Target.detachFromTarget", "params": { "sessionId": root } });
        self.browser.send(detach.to_string());
    }

    /// Chrome takes no id beyond 32 bits with a sign.
    fn next_id(&mut self) -> u64 {
        self.last_id = self.last_id % u64::from(i32::MAX.cast_unsigned()) + 1;
        self.last_id
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use serde_json::Value;

    use super::*;
    use crate::browser::link::Link;

    fn taken(link: &mut Link) -> Vec<String> {
        std::iter::from_fn(|| link.receiver.next().now_or_never().flatten()).collect()
    }

    fn only(link: &mut Link) -> Value {
        let [message] = taken(link).try_into().unwrap();
        serde_json::from_str(&message).unwrap()
    }

    /// Gives a caller whose root session is `NAME`, and whose tab's is `NAME-tab`.
    fn attached(routes: &mut Routes, browser: &mut Link, name: &str) -> (CallerId, Link) {
        let (near, mut far) = Link::pair();
        let caller = routes.admit(near.sender);
        routes.route_from_browser(json!({ "id": only(browser)["id"], "result": { "sessionId": name } }).to_string());
        assert_eq!(taken(&mut far), [Notice::Ready.to_message()]);
        let params = json!({ "sessionId": format!("{name}-tab") });
        routes.route_from_browser(
            json!({ "method": "Target.attachedToTarget", "sessionId": name, "params": params }).to_string(),
        );
        assert_eq!(only(&mut far)["params"], params);
        (caller, far)
    }

    fn world() -> (Routes, Link, [(CallerId, Link); 2]) {
        let (near, mut browser) = Link::pair();
        let mut routes = Routes::new(near.sender);
        let callers = ["a", "b"].map(|name| attached(&mut routes, &mut browser, name));
        (routes, browser, callers)
    }

    fn command(session: Option<&str>, method: &str) -> String {
        json!({ "id": 7, "sessionId": session, "method": method, "params": {} }).to_string()
    }

    #[test]
    fn replies_and_events_reach_their_owner_alone_and_unchanged() {
        let (mut routes, mut browser, [(a, mut to_a), (b, mut to_b)]) = world();
        routes.route_command(a, &command(Some("a-tab"), "Runtime.evaluate"));
        let first = only(&mut browser);
        routes.route_command(b, &command(None, "Target.getTargets"));
        let second = only(&mut browser);
        assert!(first["id"] != second["id"] && first["sessionId"] == "a-tab" && second["sessionId"] == "b");

        let odd = format!(r#"{{"half":"\ud83d","n":1.10,"deep":{}{}}}"#, "[".repeat(300), "]".repeat(300));
        routes.route_from_browser(format!(r#"{{"id":{},"result":{odd}}}"#, second["id"]));
        let event = format!(r#"{{"method":"Log.entryAdded","params":{odd},"sessionId":"a-tab"}}"#);
        routes.route_from_browser(event.clone());
        routes.route_from_browser(r#"{"method":"Target.attachedToTarget","params":{"sessionId":"c"}}"#.into());
        assert_eq!((taken(&mut to_a), taken(&mut to_b)), (vec![event], vec![format!(r#"{{"id":7,"result":{odd}}}"#)]));
    }

    #[test]
    fn other_callers_sessions_and_other_methods_are_refused() {
        let (mut routes, mut browser, [(a, mut to_a), _]) = world();
        for (text, words) in [
            (command(Some("b-tab"), "Runtime.evaluate"), NO_SESSION),
            (command(Some("a"), "Fetch.enable"), NO_SESSION),
            (command(None, "Fetch.enable"), "does not forward"),
            (command(None, "Storage.getCookies"), "does not forward"),
            (command(Some("a-tab"), "Network.getAllCookies"), "does not forward"),
            (command(Some("a-tab"), "Runtime.evaluate") + &" ".repeat(LONGEST_COMMAND), "larger"),
        ] {
            routes.route_command(a, &text);
            assert!(only(&mut to_a)["error"]["message"].as_str().unwrap().contains(words), "{text:.80}");
        }
        assert_eq!(taken(&mut browser), [""; 0]);
    }

    #[test]
    fn a_caller_that_does_not_read_is_cut_off_and_nothing_of_it_stays() {
        let (mut routes, mut browser, [(a, mut to_a), (b, mut to_b)]) = world();
        routes.route_command(a, &command(Some("a-tab"), "Runtime.evaluate"));
        taken(&mut browser);
        let event =
            |session| json!({ "method": "Log.entryAdded", "sessionId": session }).to_string() + &" ".repeat(4 << 20);
        for _ in 0..20 {
            ["a-tab", "b-tab"].into_iter().for_each(|session| routes.route_from_browser(event(session)));
            assert_eq!(taken(&mut to_b).len(), 1);
        }
        let kept = taken(&mut to_a);
        assert_eq!((kept.len(), kept.last()), (17, Some(&Notice::Ended(Loss::TooSlow).to_message())));
        assert_eq!(only(&mut browser)["params"], json!({ "sessionId": "a" }));
        assert!(!routes.is_idle());
        routes.remove(b);
        assert!(routes.is_idle() && routes.owners.is_empty() && routes.pending.is_empty());
    }

    #[test]
    fn a_caller_that_leaves_before_its_session_comes_leaves_none() {
        let (mut routes, mut browser, _) = world();
        let caller = routes.admit(Link::pair().0.sender);
        routes.remove(caller);
        routes.route_from_browser(
            json!({ "id": only(&mut browser)["id"], "result": { "sessionId": "late" } }).to_string(),
        );
        assert_eq!(only(&mut browser)["params"], json!({ "sessionId": "late" }));
    }
}
