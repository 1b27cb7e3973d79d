//! Divides a request among the vendors that it names, each with its model and its conversation.

use super::send::{Destination, SendRequest, check_name};
use super::{Selection, Service};
use crate::base::caller::Caller;
use crate::base::error::{Code, Result};
use crate::base::redact::shorten;
use crate::store::Store;

/// `VENDOR` or `VENDOR/LABEL`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VendorChoice {
    pub vendor: String,
    pub model: Option<String>,
}

impl VendorChoice {
    fn parse(text: &str) -> Result<Self> {
        let (vendor, label) = text.split_once('/').map_or((text, None), |(vendor, label)| (vendor, Some(label)));
        let invalid = |why| Code::Usage.because(format!("The label in `{}` is wrong: {why}.", shorten(text, 60)));
        let model = label.map(|label| check_name(label.trim())).transpose().map_err(invalid)?;
        Ok(Self { vendor: vendor.trim().to_lowercase(), model })
    }

    /// Gives each once.
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        let mut choices: Vec<Self> = Vec::new();
        for choice in text.split(',').map(Self::parse) {
            let choice = choice?;
            if !choices.iter().any(|earlier| earlier.name().to_lowercase() == choice.name().to_lowercase()) {
                choices.push(choice);
            }
        }
        Ok(choices)
    }

    pub fn name(&self) -> String {
        self.model.as_ref().map_or_else(|| self.vendor.clone(), |model| format!("{}/{model}", self.vendor))
    }
}

/// The part of a request that goes to one vendor.
#[derive(Clone)]
pub struct Share {
    /// In a comparison, it tells this share from the others.
    pub name: Option<String>,
    pub selection: Selection,
    pub request: SendRequest,
}

/// The name under which a share of a new comparison keeps its conversation.
pub fn conversation_of(name: &str, share: Option<&str>) -> String {
    share.map_or_else(|| name.to_owned(), |share| format!("{name}@{share}"))
}

/// The stored conversations that one name stands for. A comparison keeps one for each vendor, as `NAME@VENDOR`.
#[derive(Default)]
struct Threads {
    /// The vendor of the conversation that has the very name.
    own_vendor: Option<String>,
    compared: Vec<VendorChoice>,
}

impl Threads {
    fn all(&self) -> Vec<VendorChoice> {
        let own = self.own_vendor.clone().map(|vendor| VendorChoice { vendor, model: None });
        own.filter(|own| !self.compared.contains(own)).into_iter().chain(self.compared.clone()).collect()
    }

    /// Whether the vendor is in this conversation only by the labels of its models.
    fn needs_label(&self, vendor: &str) -> bool {
        let all = self.all();
        let mut its = all.iter().filter(|choice| choice.vendor == vendor).peekable();
        its.peek().is_some() && its.all(|choice| choice.model.is_some())
    }

    /// `share` is the choice's name in a comparison.
    fn name_for(&self, name: &str, choice: &VendorChoice, share: Option<&str>) -> String {
        let compared = |wanted: &str| {
            self.compared.iter().map(VendorChoice::name).find(|known| known.to_lowercase() == wanted.to_lowercase())
        };
        let part = share.unwrap_or(&choice.vendor);
        let is_own = self.own_vendor.as_deref() == Some(part);
        let part = match compared(&choice.name()).or_else(|| compared(part)) {
            _ if is_own => None,
            Some(known) => Some(known),
            None if self.needs_label(&choice.vendor) => Some(choice.name()),
            None => (share.is_some() || !self.compared.is_empty()).then(|| part.to_owned()),
        };
        conversation_of(name, part.as_deref())
    }
}

impl Service {
    /// `vendors` is a list such as `chatgpt/LABEL,claude`. Without it, a comparison's conversation names its own.
    pub async fn divide(
        &self,
        caller: &Caller,
        selection: &Selection,
        vendors: Option<&str>,
        request: SendRequest,
    ) -> Result<Vec<Share>> {
        let threads = match &request.destination {
            Some(Destination::Conversation(name)) => self.threads(caller, name.clone()).await?,
            _ => Threads::default(),
        };
        let (choices, is_comparison) = match vendors {
            Some(list) => (VendorChoice::parse_list(list)?, list.contains(',')),
            None if !threads.compared.is_empty() => (threads.all(), true),
            None => return Ok(vec![Share { name: None, selection: selection.clone(), request }]),
        };
        if is_comparison && matches!(request.destination, Some(Destination::Session(_) | Destination::Url(_))) {
            return Err(Code::Usage.because("A session or an address is with one vendor; name only one."));
        }
        // Two models of one vendor are told apart by their labels.
        let has_twin = |choice: &VendorChoice| choices.iter().filter(|other| other.vendor == choice.vendor).count() > 1;
        let is_unclear = |choice: &&VendorChoice| {
            choice.model.is_none()
                && (threads.needs_label(&choice.vendor) || (request.destination.is_none() && has_twin(choice)))
        };
        if let Some(VendorChoice { vendor, .. }) = choices.iter().find(is_unclear) {
            let message = format!("Several chats with {vendor} could be meant; name each as {vendor}/MODEL.");
            return Err(Code::TargetAmbiguous.because(message));
        }
        let share = |choice: &VendorChoice| {
            let is_twin = has_twin(choice);
            let name = is_comparison.then(|| if is_twin { choice.name() } else { choice.vendor.clone() });
            let mut request = request.clone();
            request.send.model = choice.model.clone().or(request.send.model);
            if let Some(Destination::Conversation(thread)) = &mut request.destination {
                *thread = threads.name_for(thread, choice, name.as_deref());
            }
            let (vendor, model) = (Some(choice.vendor.clone()), choice.model.clone().filter(|_| is_twin));
            Share { name, selection: Selection { vendor, model, ..selection.clone() }, request }
        };
        choices.iter().try_for_each(|choice| {
            caller.set_vendor(shorten(&choice.vendor, 40));
            crate::profile::user_path(&self.home, &choice.vendor).map(drop)
        })?;
        Ok(choices.iter().map(share).collect())
    }

    async fn threads(&self, caller: &Caller, name: String) -> Result<Threads> {
        let Some(store) = Store::if_present(&self.home, caller).await? else { return Ok(Threads::default()) };
        let prefix = format!("{name}@");
        let read = store.read(move |database| {
            let compared = database.conversations_from(&prefix)?.into_iter().filter_map(|stored| {
                let choice = VendorChoice::parse(stored.name.strip_prefix(&prefix)?).ok()?;
                (choice.vendor == stored.vendor).then_some(choice)
            });
            let compared = compared.collect();
            Ok(Threads { own_vendor: database.conversation(&name)?.map(|stored| stored.vendor), compared })
        });
        read.await
    }
}
