//! One layout with everything that applies to it stacked up: the user's file, the layout, the vendor's defaults.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::format::{
    FeedOrder, FinishedBy, Insert, LayoutFile, ProfileFile, Selectors, Settings, Submit, ToolRow, TurnId, UserLabel,
    Wording,
};
use crate::base::duration::Written;
use crate::base::part::{Part, Tool};
use crate::base::timing::LATE_TURNS_TIMEOUT;

type Lists = BTreeMap<Part, Vec<String>>;

/// The serialised fields are what page scripts receive.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Layout {
    /// `None` for the union of all layouts, which serves when the page matches none.
    #[serde(skip)]
    pub name: Option<String>,
    /// The layout's own selectors, by which a page is recognised as having it.
    pub identifying: Lists,
    pub selectors: Lists,
    pub fallbacks: Lists,
    pub hints: Lists,
    pub turn_id: Vec<TurnId>,
    pub math_attribute: Option<String>,
    pub stop_label_attribute: Option<String>,
    pub climb_to_answer: bool,
    pub shadow_roots: bool,
    pub greeting: bool,
    pub user_label: Option<UserLabel>,
    pub feed_order: Option<FeedOrder>,
    pub submit: Submit,
    pub finished_by: FinishedBy,
    pub citation_attribute: Option<String>,
    pub tools: BTreeMap<Tool, ToolRow>,
    /// The labels of the button that starts a research plan.
    pub plan_labels: Vec<String>,
    /// What the page says of a temporary chat.
    pub temporary_labels: Vec<String>,
    #[serde(skip)]
    pub behaviour: Behaviour,
}

#[derive(Debug, Clone)]
pub struct Behaviour {
    pub unsupported: Vec<Part>,
    pub quiet: Duration,
    pub typing_quiet: Duration,
    pub stall: Duration,
    pub turn_wait: Duration,
    pub upload_settle: Duration,
    /// The page may take this long to show its composer, if that is more than the grace.
    pub load_wait: Duration,
    /// A new chat's address may draw an earlier chat this long after its composer.
    pub history_wait: Duration,
    /// The controls that have not been used since a redesign.
    pub unproven: Vec<Part>,
    pub insert: Vec<Insert>,
    pub stop_vanishes: bool,
    pub stop_lingers: bool,
    pub empty_shell_grace: bool,
    pub read_only: bool,
    pub language: Option<String>,
    pub one_line: bool,
    /// A tool that is on may show only as a tick in its menu.
    pub hides_tool: bool,
    pub frame: Option<String>,
    /// The address of a new temporary chat.
    pub temporary_chat: Option<String>,
    pub finished_by: FinishedBy,
    /// The marker has ended no earlier turn, so it does not yet outweigh a notice outside the turn.
    pub is_marker_new: bool,
    /// Copy is on the page only while the pointer is over the answer.
    pub copy_on_hover: bool,
    /// The profile knows how its stream ends.
    pub has_end_mark: bool,
    /// What the site adds to the text of a second witness.
    pub private_text: Vec<regex::Regex>,
    /// How many characters are pasted before context goes as a file.
    pub paste_limit: Option<usize>,
    /// The model is given all of an attached text file, and not only what a search finds in it.
    pub reads_files_whole: bool,
    /// How many tokens agents are told that a chat holds.
    pub context_window: usize,
}

/// The tables that a file and a layout have in common.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    settings: &'a Settings,
    selectors: &'a Selectors,
    fallbacks: &'a Selectors,
    hints: &'a Selectors,
}

impl<'a> From<&'a ProfileFile> for Layer<'a> {
    fn from(ProfileFile { settings, selectors, fallbacks, hints, .. }: &'a ProfileFile) -> Self {
        Self { settings, selectors, fallbacks, hints }
    }
}

impl<'a> From<&'a LayoutFile> for Layer<'a> {
    fn from(LayoutFile { settings, selectors, fallbacks, hints, .. }: &'a LayoutFile) -> Self {
        Self { settings, selectors, fallbacks, hints }
    }
}

const DEFAULT_QUIET: Duration = Duration::from_millis(700);
const DEFAULT_WINDOW: usize = 128_000;

impl Layout {
    /// Earlier layers win. `own` is the entries of one layout, or with no `name`, of all of them.
    pub(super) fn stack(name: Option<&str>, user: &ProfileFile, own: &[&LayoutFile], built_in: &ProfileFile) -> Self {
        let own_layers: Vec<Layer> = own.iter().map(|&layout| layout.into()).collect();
        let layers = [&[user.into()], own_layers.as_slice(), &[built_in.into()]].concat();
        let settings = || layers.iter().map(|layer| layer.settings);
        let time = |get: fn(&Settings) -> Option<Written>, default: Duration| {
            settings().find_map(get).map_or(default, |time| time.0)
        };
        let flag = |get: fn(&Settings) -> Option<bool>| settings().find_map(get);

        let mut unsupported: Vec<Part> = own.iter().flat_map(|layout| layout.unsupported.clone()).collect();
        let mut quiet = time(|set| set.quiet, DEFAULT_QUIET);
        let mut identifying = gather(own_layers.iter().map(|layer| layer.selectors));
        identifying.retain(|part, _| name.is_some() && part.identifies_layout());
        if name.is_none() {
            unsupported.retain(|part| own.iter().all(|layout| layout.unsupported.contains(part)));
            // A short quiet time is safe only with a known layout's marker, so an unknown one waits at least the default.
            if user.settings.quiet.is_none() {
                quiet = quiet.max(DEFAULT_QUIET);
            }
        }
        let selectors = gather(layers.iter().map(|layer| layer.selectors));
        let submit = settings().find_map(|set| set.submit).unwrap_or(Submit::Click);
        let finished_by = settings().find_map(|set| set.finished_by).unwrap_or(FinishedBy::Marker);
        unsupported.extend((submit == Submit::Enter).then_some(Part::SendButton));
        let phrases = |kind: Wording| {
            let listed = [user, built_in].into_iter().filter_map(|file| file.wording.get(&kind)).flatten();
            listed.map(|phrase| phrase.0.clone()).collect()
        };
        Self {
            citation_attribute: settings().find_map(|set| set.citation_attribute.clone()),
            tools: settings().rev().flat_map(|set| set.tools.clone()).collect(),
            plan_labels: phrases(Wording::ResearchPlan),
            temporary_labels: phrases(Wording::Temporary),
            // With no composer to go by, it may be anywhere.
            shadow_roots: flag(|set| set.shadow_roots).unwrap_or(!selectors.contains_key(&Part::Composer)),
            greeting: flag(|set| set.greeting).unwrap_or(false),
            user_label: settings().find_map(|set| set.user_label.clone()),
            feed_order: settings().find_map(|set| set.feed_order.clone()),
            submit,
            finished_by,
            name: name.map(str::to_owned),
            identifying,
            selectors,
            fallbacks: gather(layers.iter().map(|layer| layer.fallbacks)),
            hints: gather(layers.iter().map(|layer| layer.hints)),
            turn_id: settings().flat_map(|set| set.turn_id.clone()).collect(),
            math_attribute: settings().find_map(|set| set.math_attribute.clone()),
            stop_label_attribute: settings().find_map(|set| set.stop_label_attribute.clone()),
            climb_to_answer: flag(|set| set.climb_to_answer).unwrap_or(false),
            behaviour: Behaviour {
                unsupported,
                quiet,
                typing_quiet: time(|set| set.typing_quiet, Duration::from_secs(15)),
                stall: time(|set| set.stall, Duration::from_secs(60)),
                turn_wait: time(|set| set.turn_wait, Duration::from_secs(12)),
                upload_settle: time(|set| set.upload_settle, Duration::from_secs(3)),
                load_wait: time(|set| set.load_wait, Duration::ZERO),
                history_wait: time(|set| set.history_wait, LATE_TURNS_TIMEOUT),
                unproven: user.settings.unproven.clone(),
                insert: settings()
                    .find_map(|set| set.insert.clone())
                    .unwrap_or_else(|| vec![Insert::Replace, Insert::Paste, Insert::LineBreaks, Insert::Native]),
                stop_vanishes: flag(|set| set.stop_vanishes).unwrap_or(false),
                stop_lingers: flag(|set| set.stop_lingers).unwrap_or(false),
                empty_shell_grace: flag(|set| set.empty_shell_grace).unwrap_or(true),
                read_only: flag(|set| set.read_only).unwrap_or(false),
                language: settings().find_map(|set| set.language.clone()).map(|language| language.0),
                hides_tool: flag(|set| set.hides_tool).unwrap_or(false),
                one_line: flag(|set| set.one_line).unwrap_or(false),
                has_end_mark: user.stream.as_ref().is_some_and(|rule| !rule.end.is_empty()),
                copy_on_hover: flag(|set| set.copy_on_hover).unwrap_or(false),
                private_text: settings().flat_map(|set| &set.private_text).map(|pattern| pattern.0.clone()).collect(),
                paste_limit: settings().find_map(|set| set.paste_limit).map(usize::from),
                reads_files_whole: flag(|set| set.reads_files_whole).unwrap_or(false),
                context_window: settings().find_map(|set| set.context_window).map_or(DEFAULT_WINDOW, usize::from),
                frame: settings().find_map(|set| set.frame.clone()).map(|selector| selector.0),
                temporary_chat: settings().find_map(|set| set.temporary_chat.clone()).map(|url| url.0),
                finished_by,
                is_marker_new: false,
            },
        }
    }

    /// Every selector for a part, in the order they are tried.
    pub fn tried(&self, part: Part) -> Vec<String> {
        [&self.selectors, &self.fallbacks].into_iter().filter_map(|lists| lists.get(&part)).flatten().cloned().collect()
    }

    pub fn supports(&self, part: Part) -> bool {
        // Without its chips, nothing says that an upload has arrived.
        let is_usable = part != Part::Upload || self.behaviour.read_only || self.supports(Part::Attachment);
        is_usable && !self.behaviour.unsupported.contains(&part) && (part.is_required() || !self.tried(part).is_empty())
    }

    pub fn offers(&self, tool: Tool) -> bool {
        self.tools.contains_key(&tool) && self.supports(Part::ToolMenu) && self.supports(Part::ToolItem)
    }

    /// It takes both a way in and something that proves it.
    pub fn offers_temporary_chat(&self) -> bool {
        (self.behaviour.temporary_chat.is_some() || self.supports(Part::TemporaryButton))
            && (self.supports(Part::Temporary) || !self.temporary_labels.is_empty())
            && !self.behaviour.unsupported.contains(&Part::Temporary)
    }

    /// The parts that every turn needs, and that have no selector.
    pub fn lacking(&self) -> Vec<Part> {
        let lacks = |part: Part| self.tried(part).is_empty();
        let lacks_ending = match self.finished_by {
            FinishedBy::Marker => lacks(Part::Finished),
            FinishedBy::SignEnd => [Part::StopButton, Part::Busy, Part::Working].into_iter().all(lacks),
            FinishedBy::Stream => !self.behaviour.has_end_mark,
            FinishedBy::Quiet => false,
        };
        let needed = [Part::Composer, Part::SendButton, Part::ResponseFeed, Part::UserTurn].into_iter();
        let lacking = needed.filter(|&part| lacks(part) && !self.behaviour.unsupported.contains(&part));
        lacking.chain(lacks_ending.then_some(Part::Finished)).filter(|_| !self.behaviour.read_only).collect()
    }
}

fn gather<'a>(tables: impl Iterator<Item = &'a Selectors>) -> Lists {
    let mut lists = Lists::new();
    let mut seen = std::collections::HashSet::new();
    for (&part, selectors) in tables.flatten() {
        for selector in selectors.iter().filter(|selector| seen.insert((part as u8, selector.0.as_str()))) {
            lists.entry(part).or_default().push(selector.0.clone());
        }
    }
    lists
}
