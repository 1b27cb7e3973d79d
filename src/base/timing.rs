//! Every wait on a browser, a page or the store, in one table. A profile has the few that differ between sites.

use std::time::Duration;

// Reaching the browser

pub const BROWSER_TIMEOUT: Duration = Duration::from_secs(15);
pub const HTTP_TIMEOUT: Duration = Duration::from_secs(2);
pub const APPROVAL_NOTE_AFTER: Duration = Duration::from_secs(1);
/// For a connection of our own. The holder waits for as long as the dialog is open.
pub const APPROVAL_TIMEOUT: Duration = Duration::from_secs(60);
pub const VISIBILITY_TIMEOUT: Duration = Duration::from_secs(1);
pub const EXIT_TIMEOUT: Duration = Duration::from_secs(10);
pub const START_TIMEOUT: Duration = Duration::from_secs(40);
/// A wrapper script may exit at once and leave Chrome starting.
pub const WRAPPER_EXIT_GRACE: Duration = Duration::from_secs(6);
/// By then, a browser has noted its version in its folder.
pub const VERSION_WRITTEN_AFTER: Duration = Duration::from_secs(5);
/// A holder that is ending waits this long for its callers to read why.
pub const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);
pub const PROCESS_INTERVAL: Duration = Duration::from_millis(15);
pub const SAVED_PAGE_LOAD_TIMEOUT: Duration = Duration::from_secs(60);
/// A tab that stays silent for this long is unresponsive.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(3);
pub const REPLAY_TIMEOUT: Duration = Duration::from_millis(100);
pub const THROWAWAY_EXIT_TIMEOUT: Duration = Duration::from_secs(3);
pub const VERSION_PAGE_TIMEOUT: Duration = Duration::from_secs(10);
pub const VERSION_PAGE_INTERVAL: Duration = Duration::from_millis(15);

// Loading a page

pub const DEFAULT_GRACE: Duration = Duration::from_secs(12);
pub const GRACE_INTERVAL: Duration = Duration::from_millis(500);
/// Long chats take seconds to serialise, and a large saved page far longer.
pub const CAPTURE_TIMEOUT: Duration = Duration::from_secs(120);
/// A page may show a tick in place of its Copy button for this long after a press.
pub const COPY_CONFIRMATION: Duration = Duration::from_secs(4);
pub const RECORD_GATE_TIMEOUT: Duration = Duration::from_secs(2);
pub const TAB_CLEANUP_TIMEOUT: Duration = Duration::from_secs(2);
pub const QUEUE_INTERVAL: Duration = Duration::from_millis(50);
/// A turn that is past its deadline and has not ended by then may be stuck for good.
pub const EXPIRED_TURN_TIMEOUT: Duration = Duration::from_secs(20);
pub const LOAD_INTERVAL: Duration = Duration::from_millis(100);
pub const GRACE_AFTER_RELOAD: Duration = Duration::from_secs(5);
/// For a page that shows an editor, and so has loaded, but not the composer or the chat that we expect.
pub const MISMATCH_TIMEOUT: Duration = Duration::from_millis(1500);
/// History arrives in pieces, and a turn that came late would look like a new one.
pub const HISTORY_QUIET: Duration = Duration::from_millis(400);
/// An address that is not known to give a new chat may draw an earlier one this long after its composer.
pub const LATE_TURNS_TIMEOUT: Duration = Duration::from_secs(2);
pub const IDLE_TAB_TIMEOUT: Duration = Duration::from_millis(500);
pub const NAVIGATION_TIMEOUT: Duration = Duration::from_secs(30);
pub const BRIEF_CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// Large prompts and answers keep a healthy page busy for seconds.
pub const PAGE_TIMEOUT: Duration = Duration::from_secs(15);

// Working its controls

pub const READ_BACK_TIMEOUT: Duration = Duration::from_millis(400);
pub const TAKE_BACK_TIMEOUT: Duration = Duration::from_millis(1000);
pub const CONTROL_INTERVAL: Duration = Duration::from_millis(50);
/// How long a control may take to appear after what brings it about.
pub const CONTROL_TIMEOUT: Duration = Duration::from_secs(3);
pub const SUBMENU_TIMEOUT: Duration = Duration::from_millis(800);
/// Pickers put their old choice back a moment after the page loads its settings.
pub const PICKER_RESET_DELAY: Duration = Duration::from_millis(400);
pub const SLIDER_STEP_TIMEOUT: Duration = Duration::from_millis(400);
/// A menu fills in stages, and has been seen to take this long.
pub const ROW_TIMEOUT: Duration = Duration::from_secs(8);
pub const BEFORE_SUBMENU_TIMEOUT: Duration = Duration::from_secs(2);
pub const PRESS_TIMEOUT: Duration = Duration::from_secs(1);
pub const TOOL_REMOVAL_TIMEOUT: Duration = Duration::from_secs(15);
pub const CHIP_TIMEOUT: Duration = Duration::from_secs(20);
pub const UPLOAD_QUIET: Duration = Duration::from_millis(300);

// Following a turn

/// An ending with no text may only be the moment before the text is drawn.
pub const EMPTY_QUIET: Duration = Duration::from_secs(3);
/// A new turn can be marked as finished for five seconds before it is marked as streaming.
pub const UNSTARTED_QUIET: Duration = Duration::from_secs(8);
/// A page needs a moment to draw the last of its stream, and an error may follow the end mark.
pub const QUIET_AFTER_STREAM: Duration = Duration::from_secs(1);
pub const IMAGE_LOAD_TIMEOUT: Duration = Duration::from_secs(10);
/// A site may take a moment to clear the composer of a prompt that it has accepted.
pub const REFUSAL_DELAY: Duration = Duration::from_millis(1500);
/// History arrives in pieces, so a turn's place says something only once the list has stopped changing.
pub const LIST_QUIET: Duration = Duration::from_millis(700);
/// How often a session is read anew while its answer is written. A write always checks the stored one.
pub const REFRESH_INTERVAL: Duration = Duration::from_millis(350);
/// A site may withdraw a notice and deliver the answer after all.
pub const NOTICE_WAIT: Duration = Duration::from_secs(4);
/// The same while it claims to be writing, which it may go on claiming for ever after a lost stream.
pub const WORKING_WAIT: Duration = Duration::from_secs(12);
/// For what only the person can settle.
pub const CHOICE_WAIT: Duration = Duration::from_secs(1);
pub const POLL_INTERVAL: Duration = Duration::from_millis(100);
pub const ADDRESS_TIMEOUT: Duration = Duration::from_secs(5);
/// A site changes the address first, and draws that chat's turns when they have arrived.
pub const OTHER_CHAT_DELAY: Duration = Duration::from_secs(3);
/// The most quiet time that one drawn frame is good for.
pub const QUIET_PER_FRAME: Duration = Duration::from_millis(200);
/// How often the length of a growing answer is stored.
pub const LENGTH_INTERVAL: Duration = Duration::from_secs(1);
/// Long enough for a frame to be drawn.
pub const SHORTEST_WAIT: Duration = Duration::from_millis(25);

// Collecting an answer

pub const PARTIAL_TIMEOUT: Duration = Duration::from_millis(300);
/// A turn that has time left waits this long for its partial text, since a busy machine is slow to give it.
pub const LONGEST_PARTIAL_TIMEOUT: Duration = Duration::from_secs(3);
pub const RESEARCH_INTERVAL: Duration = Duration::from_secs(1);
pub const LONGEST_SILENCE: Duration = Duration::from_secs(30);
pub const SHORTEST_SILENCE: Duration = Duration::from_secs(8);
/// Kept back from the timeout, to store the answer.
pub const DOWNLOAD_RESERVE: Duration = Duration::from_secs(2);
/// One of these comes before each further try of a download that was interrupted.
pub const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(300), Duration::from_secs(1)];
pub const PANEL_INTERVAL: Duration = Duration::from_millis(200);
/// For a panel to open with text in it, and for that text to get its sources.
pub const PANEL_OPEN_TIMEOUT: Duration = Duration::from_secs(8);
/// A document's text must stay the same for this long.
pub const PANEL_QUIET: Duration = Duration::from_secs(1);
/// A panel that shows the same for this long after the press was showing that card's document already.
pub const PANEL_SWITCH_TIMEOUT: Duration = Duration::from_millis(2500);
pub const PANEL_WRITING_TIMEOUT: Duration = Duration::from_secs(120);
/// A report's citations come after its text.
pub const REPORT_QUIET: Duration = Duration::from_secs(3);
pub const LONGEST_RESEARCH: Duration = Duration::from_secs(45 * 60);

// Reading a whole chat

/// Long enough for a frame to be drawn.
pub const SCROLL_INTERVAL: Duration = Duration::from_millis(25);
pub const CHAT_LOAD_INTERVAL: Duration = Duration::from_millis(100);
/// A page may show its start page for a moment, on its way to the chat.
pub const LEFT_TIMEOUT: Duration = Duration::from_millis(1500);
/// History arrives in pieces, also at its end.
pub const END_QUIET: Duration = Duration::from_millis(700);
pub const FILL_TIMEOUT: Duration = Duration::from_secs(2);
/// No site marks its first turn, and one has been seen to take 3.5 s for older ones.
pub const TOP_QUIET: Duration = Duration::from_secs(4);
pub const NUDGE_INTERVAL: Duration = Duration::from_secs(1);
pub const LOADING_TIMEOUT: Duration = Duration::from_secs(20);

// Learning a page

pub const RELOAD_TIMEOUT: Duration = Duration::from_secs(6);
pub const HISTORY_INTERVAL: Duration = Duration::from_millis(100);
pub const COMPOSER_SEARCH_INTERVAL: Duration = Duration::from_millis(100);
/// A page may draw another editor, or a stand-in, before the composer that the profile knows.
pub const KNOWN_COMPOSER_TIMEOUT: Duration = Duration::from_millis(1500);
pub const SEND_TIMEOUT: Duration = Duration::from_millis(800);
pub const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// A page that shows nothing for this long, and keeps the draft, has not taken it.
pub const NO_EFFECT_TIMEOUT: Duration = Duration::from_secs(5);
pub const TEST_TURN_LIFETIME: Duration = Duration::from_secs(10 * 60);

/// A splash screen may last this long.
pub const LONGEST_SPLASH: Duration = Duration::from_secs(60);

// Healing

/// A part that is missing for this long is sought in the recording.
pub const LOSS_DELAY: Duration = Duration::from_millis(500);
pub const HEAL_INTERVAL: Duration = Duration::from_secs(1);
/// A turn is studied once it has been still for this long.
pub const HEAL_QUIET: Duration = Duration::from_secs(1);
/// The same for an ending that has no action row.
pub const HEAL_QUIET_WITHOUT_ROW: Duration = Duration::from_secs(3);
/// By then, any notice that explains a turn's odd text has failed it.
pub const REFUSAL_QUIET: Duration = Duration::from_secs(6);
/// The profile's own rows or chips have this long to appear, before others are taken for them.
pub const KNOWN_PART_TIMEOUT: Duration = Duration::from_secs(1);

// The store

/// SQLite cannot be interrupted while it waits for a lock, so it waits in short attempts.
pub const LOCK_ATTEMPT: Duration = Duration::from_millis(50);
/// A newer file may belong to a process that has yet to lock it.
pub const ABANDONED_LEASE_AGE: Duration = Duration::from_secs(60);
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
/// `doctor` and `open` can do without the store.
pub const OPTIONAL_LOCK_TIMEOUT: Duration = Duration::from_secs(2);
/// A turn that has run out of time still has to store how it ended.
pub const LOCK_TIMEOUT_PAST_DEADLINE: Duration = Duration::from_millis(500);

// The use cases

/// A turn that has had no client for this long is stopped.
pub const CLIENTLESS_TIMEOUT: Duration = Duration::from_secs(30);
/// Pressing Stop, or storing a delivery, may take this long.
pub const CLOSING_TIMEOUT: Duration = Duration::from_secs(30);
/// For this long after a failure, the same request gets that failure again.
pub const FAILURE_MEMORY: Duration = Duration::from_secs(10 * 60);
/// For this long after it was sent, a request with a key gets the same answer.
pub const KEY_MEMORY: Duration = Duration::from_secs(24 * 3600);
pub const READY_INTERVAL: Duration = Duration::from_millis(250);
pub const FIRST_TAB_INTERVAL: Duration = Duration::from_millis(125);
pub const FIRST_TAB_TIMEOUT: Duration = Duration::from_millis(2500);
pub const SLOW_INPUT: Duration = Duration::from_secs(3);
/// Between two batches, long enough for a command that waits for the lock to try again.
pub const PRUNE_PAUSE: Duration = Duration::from_millis(30);
/// Laying out a large saved page for the first time takes far longer than probing a live one.
pub const SAVED_PAGE_TIMEOUT: Duration = Duration::from_secs(120);
/// Kept back from the timeout, so that there is time to give a verdict instead of running out.
pub const VERDICT_RESERVE: Duration = Duration::from_millis(300);
