//! Decides, from recorded turns, what says that an answer is being written and that it has ended.
//!
//! A sign or a marker counts only if it would not have ended any of the turns early.

use super::draft::ProfileDraft;
use crate::base::error::Result;
use crate::base::part::Part;
use crate::page::experiment::{EndSign, Recording, Span, WritingSign};
use crate::profile::edit::Edit;
use crate::profile::{Behaviour, FinishedBy};

/// Changes that are this close are one event, drawn in several frames. The quiet time is longer.
const SAME_MOMENT_MS: i64 = 300;
/// Text that is drawn evenly after its stream has ended has no longer gaps than this.
const TAIL_GAP_MS: i64 = 500;
/// A sign with no telling name must go with the last words, which a toast or an animation does only by chance.
const UNNAMED_SIGN_LAG_MS: i64 = 1000;
/// Beyond this rank a selector is a matter of styling, which any button in a later answer may share.
const WEAKEST_MARKER_RANK: f64 = 6.0;
/// The least quiet time for an ending that was learned.
const QUIET_SECONDS: u64 = 1;

/// What a profile must gain and lose.
#[derive(Debug, Default, PartialEq)]
pub struct Ending {
    /// `None` if the profile's way stays.
    finished_by: Option<FinishedBy>,
    stop: Option<String>,
    /// The new Stop does not show for the whole answer.
    stop_vanishes: bool,
    pub working: Option<String>,
    marker: Option<String>,
    /// The profile's markers that show before an answer has ended.
    early_markers: Vec<String>,
}

/// The last stretch of time for which a sign showed, with flickers bridged.
fn last_stretch(sign: &WritingSign) -> Option<Span> {
    sign.spans.iter().copied().reduce(|earlier, span| match span.from - earlier.to <= SAME_MOMENT_MS {
        true => Span { from: earlier.from, to: span.to },
        false => span,
    })
}

fn lasts_through_answer(sign: &WritingSign, turn: &Recording) -> bool {
    let (Some(first), Some(last), Some(Span { from, to })) =
        (turn.growth.first(), turn.growth.last(), last_stretch(sign))
    else {
        return false;
    };
    let is_whole_at_once = last.at - first.at <= SAME_MOMENT_MS;
    if from > first.at + SAME_MOMENT_MS {
        return false;
    }
    if !sign.says_busy {
        return (last.at..=last.at + UNNAMED_SIGN_LAG_MS).contains(&to) && (from < first.at || !is_whole_at_once);
    }
    let share_by_then = turn.growth.iter().rfind(|step| step.at <= to).map_or(0.0, |step| step.share);
    let tail: Vec<i64> = [to].into_iter().chain(turn.growth.iter().map(|step| step.at).filter(|&at| at > to)).collect();
    let is_tail_even = tail.windows(2).all(|pair| pair[1] - pair[0] <= TAIL_GAP_MS);
    to + SAME_MOMENT_MS >= last.at && (is_whole_at_once || to > first.at)
        || (share_by_then >= 1.0 / 3.0 && is_tail_even)
}

fn is_early(marker: &EndSign, turn: &Recording) -> bool {
    turn.growth.last().is_none_or(|last| marker.since + SAME_MOMENT_MS < last.at)
}

/// Such a marker may also show while an answer is unfinished.
fn is_weak(marker: &EndSign) -> bool {
    marker.rank > WEAKEST_MARKER_RANK || marker.is_by_composer
}

fn comes_with_the_end(marker: &EndSign, turn: &Recording) -> bool {
    turn.growth.last().is_some_and(|last| marker.first_at >= last.at)
}

/// One that came together with the first words proves nothing, even if they were all the words.
fn came_after_first_words(selector: &str, turn: &Recording) -> bool {
    let is_later = |marker: &EndSign| turn.growth.first().is_some_and(|first| marker.first_at > first.at);
    turn.markers.iter().any(|marker| marker.selector == selector && is_later(marker))
}

/// The signs of the first turn that pass `test` in every turn, best first.
fn signs_that(turns: &[Recording], test: impl Fn(&WritingSign, &Recording) -> bool) -> Vec<&WritingSign> {
    let passes = |sign: &&WritingSign| {
        let is_same = |other: &&WritingSign| other.selector == sign.selector && other.part == sign.part;
        turns.iter().all(|turn| turn.signs.iter().find(is_same).is_some_and(|same| test(same, turn)))
    };
    let mut signs: Vec<&WritingSign> = turns.iter().take(1).flat_map(|turn| &turn.signs).filter(passes).collect();
    let order = |sign: &WritingSign| (!sign.says_busy, sign.part.is_none());
    signs.sort_by(|a, b| order(a).cmp(&order(b)).then(a.rank.total_cmp(&b.rank)));
    signs
}

fn markers_that(turns: &[Recording], test: impl Fn(&EndSign, &Recording) -> bool) -> Vec<&EndSign> {
    let passes = |marker: &&EndSign| {
        let is_same = |other: &&EndSign| other.selector == marker.selector && other.part == marker.part;
        turns.iter().all(|turn| turn.markers.iter().find(is_same).is_some_and(|same| test(same, turn)))
    };
    let mut markers: Vec<&EndSign> = turns.iter().take(1).flat_map(|turn| &turn.markers).filter(passes).collect();
    let order = |marker: &EndSign| (is_weak(marker), !marker.is_copy, !marker.is_button);
    markers.sort_by(|a, b| order(a).cmp(&order(b)).then(a.rank.total_cmp(&b.rank)));
    markers
}

/// A further sign of writing in the turn itself, which a healthy ending takes away.
pub fn cursor(turns: &[Recording]) -> Option<&WritingSign> {
    let is_own = |sign: &WritingSign| sign.part.is_none() && sign.is_in_turn && sign.says_busy && !sign.is_stop;
    signs_that(turns, |sign, turn| is_own(sign) && lasts_through_answer(sign, turn)).into_iter().next()
}

/// `None` if nothing says that an answer has ended.
pub fn decide(turns: &[Recording], finished_by: FinishedBy) -> Option<Ending> {
    let lasting = signs_that(turns, lasts_through_answer);
    let stops = signs_that(turns, |sign, _| sign.is_stop);
    let lasting_stop = lasting.iter().find(|sign| sign.is_stop);
    let stop = lasting_stop.or(stops.first()).filter(|_| stops.iter().all(|stop| stop.part.is_none()));
    let has_known_sign = lasting.iter().any(|sign| sign.part.is_some());
    let working = lasting.first().filter(|_| !has_known_sign && stop.and(lasting_stop).is_none());
    let mut ending = Ending {
        stop: stop.map(|stop| stop.selector.clone()),
        stop_vanishes: stop.is_some() && lasting_stop.is_none(),
        working: working.map(|sign| sign.selector.clone()),
        ..Ending::default()
    };

    let known = markers_that(turns, |marker, _| marker.part.is_some());
    let timely = markers_that(turns, |marker, turn| marker.part.is_some() && !is_early(marker, turn));
    let early = known.iter().filter(|marker| timely.iter().all(|other| other.selector != marker.selector));
    let early: Vec<String> = early.map(|marker| marker.selector.clone()).collect();
    match finished_by {
        FinishedBy::Marker if !known.is_empty() && early.is_empty() => return Some(Ending { working: None, ..ending }),
        FinishedBy::Marker if !known.is_empty() && !lasting.is_empty() => return Some(ending),
        FinishedBy::SignEnd if has_known_sign => return Some(ending),
        _ => ending.early_markers = early,
    }
    let mut markers = markers_that(turns, |marker, turn| marker.part.is_none() && comes_with_the_end(marker, turn));
    markers.retain(|marker| turns.iter().any(|turn| came_after_first_words(&marker.selector, turn)));
    let is_sure = |marker: &&&EndSign| marker.is_button && !is_weak(marker);
    match markers.first().filter(|marker| is_sure(marker) || lasting.is_empty()) {
        Some(marker) => Some(Ending {
            finished_by: Some(FinishedBy::Marker),
            marker: Some(marker.selector.clone()),
            working: ending.working.filter(|_| working.is_some_and(|sign| sign.says_busy)),
            ..ending
        }),
        None if lasting.is_empty() => None,
        None => {
            // Some sites show Stop only after a delay, and so never for a quick answer.
            let beside_stop = lasting.iter().find(|sign| sign.says_busy && !sign.is_stop && !has_known_sign);
            let working = ending.working.or(beside_stop.map(|sign| sign.selector.clone()));
            Some(Ending { finished_by: Some(FinishedBy::SignEnd), working, ..ending })
        }
    }
}

/// An ending that one turn of the user's own has shown.
pub struct Shown {
    pub ending: Ending,
    /// Only a sign has gone, which takes a second witness to count.
    pub needs_witness: bool,
}

/// As [`decide`], with no second turn to compare. `None` unless the profile's own way has ended the turn, or a sign
/// that came with the click has gone.
pub fn decide_alone(turn: &Recording, rules: &Behaviour) -> Option<Shown> {
    let turns = std::slice::from_ref(turn);
    let decided = decide(turns, rules.finished_by);
    if decided.as_ref().is_some_and(|ending| ending.finished_by.is_none()) || !rules.finished_by.is_drawn() {
        let ending = decided.filter(|_| rules.finished_by.is_drawn()).unwrap_or_default();
        return Some(Shown { ending, needs_witness: false });
    }
    let lasting = signs_that(turns, lasts_through_answer);
    let passing = signs_that(turns, |sign, turn| sign.says_busy && came_with_click(sign, turn));
    let stop = lasting.iter().chain(&passing).find(|sign| sign.is_stop);
    let sign = stop.or(lasting.first()).or(passing.first())?;
    let new = |sign: &&WritingSign| Some(sign.selector.clone()).filter(|_| sign.part.is_none());
    let has_lasting_stop = stop.is_some_and(|stop| lasts_through_answer(stop, turn));
    let signed = Ending {
        stop: stop.and_then(new),
        stop_vanishes: sign.is_stop && !has_lasting_stop,
        working: lasting.first().filter(|_| !has_lasting_stop).and_then(new),
        ..Ending::default()
    };

    let is_action = |marker: &EndSign| marker.part.is_none() && (marker.is_copy || marker.is_in_row);
    let row = markers_that(turns, |marker, turn| is_action(marker) && comes_with_the_end(marker, turn));
    if let Some(marker) = row.first().filter(|marker| !is_weak(marker)) {
        let early = markers_that(turns, |marker, turn| marker.part.is_some() && is_early(marker, turn));
        let ending = Ending {
            finished_by: Some(FinishedBy::Marker),
            marker: Some(marker.selector.clone()),
            early_markers: early.iter().map(|marker| marker.selector.clone()).collect(),
            ..signed
        };
        return Some(Shown { ending, needs_witness: false });
    }
    // A site whose Stop leaves in the middle of an answer can be ended only by a marker.
    let ending = Ending { finished_by: Some(FinishedBy::SignEnd), ..signed };
    (!lasting.is_empty() && !rules.stop_vanishes).then_some(Shown { ending, needs_witness: true })
}

fn came_with_click(sign: &WritingSign, turn: &Recording) -> bool {
    sign.spans.first().zip(turn.growth.first()).is_some_and(|(span, first)| span.from <= first.at + SAME_MOMENT_MS)
}

/// `rules` are the profile's so far.
pub fn apply(ending: Ending, rules: &Behaviour, draft: &mut ProfileDraft) -> Result<()> {
    if ending.finished_by.is_some() && rules.quiet.as_secs() < QUIET_SECONDS {
        draft.set("quiet", format!("{QUIET_SECONDS}s"))?;
    }
    for selector in ending.early_markers {
        draft.edit(Edit::Remove(Part::Finished, selector))?;
    }
    let found = [
        (Part::StopButton, ending.stop, "a Stop button that came and went"),
        (Part::Working, ending.working, "showed until the answer's last words"),
        (Part::Finished, ending.marker, "appeared after the answer's last words"),
    ];
    for (part, selector, why) in found {
        selector.map_or(Ok(()), |selector| draft.propose_seen(part, selector, why))?;
    }
    if ending.stop_vanishes {
        draft.set("stop-vanishes", true)?;
    }
    let way = ending.finished_by.filter(|new| *new != rules.finished_by);
    way.map_or(Ok(()), |way| draft.set("finished-by", crate::base::wire_name(&way)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::experiment::Growth;

    /// An answer from 500 ms to 5 s, with a pause after its first third.
    fn turn(signs: Vec<WritingSign>, markers: Vec<EndSign>) -> Recording {
        let steps = [(500, 0.1), (900, 0.35), (4000, 0.5), (4400, 0.7), (4700, 0.9), (5000, 1.0)];
        Recording {
            growth: steps.map(|(at, share)| Growth { at, share }).into(),
            signs,
            markers,
            ..Recording::default()
        }
    }

    fn sign(selector: &str, spans: &[(i64, i64)]) -> WritingSign {
        let spans = spans.iter().map(|&(from, to)| Span { from, to }).collect();
        WritingSign { selector: selector.into(), says_busy: selector.contains("busy"), spans, ..WritingSign::default() }
    }

    fn button(selector: &str, at: i64) -> EndSign {
        EndSign { selector: selector.into(), first_at: at, since: at, is_button: true, ..EndSign::default() }
    }

    fn ending_of(turn: Recording) -> Option<Ending> {
        decide(&[turn.clone(), turn], FinishedBy::Marker)
    }

    #[test]
    fn a_sign_counts_only_if_it_lasts_as_long_as_the_text_grows() {
        let serves = |sign: WritingSign| ending_of(turn(vec![sign], Vec::new())).is_some();
        assert!(serves(sign(".busy", &[(10, 5000)])));
        assert!(serves(sign(".busy", &[(10, 2000), (2100, 5000)])), "a flicker");
        assert!(serves(sign(".busy", &[(10, 4100)])), "the rest is drawn evenly");
        assert!(serves(sign(".x1", &[(10, 5100)])));
        assert!(!serves(sign(".busy", &[(10, 500)])), "dots until the first word");
        assert!(!serves(sign(".busy", &[(10, 1000)])), "gone in the pause");
        assert!(!serves(sign(".busy", &[(10, 1000), (4000, 5000)])), "gone for the pause");
        assert!(!serves(sign(".x1", &[(10, 8000)])), "a toast");
    }

    #[test]
    fn a_sign_is_kept_beside_a_stop_that_shows_late() {
        let stop = WritingSign { is_stop: true, ..sign(".busy-stop", &[(600, 5000)]) };
        let ending = ending_of(turn(vec![stop, sign(".busy", &[(10, 5000)])], Vec::new())).unwrap();
        assert_eq!((ending.stop.as_deref(), ending.working.as_deref()), (Some(".busy-stop"), Some(".busy")));
    }

    #[test]
    fn what_shows_in_one_turn_only_is_not_kept() {
        let turns =
            [turn(vec![sign(".busy", &[(10, 5000)])], vec![button(".bar", 5000)]), turn(Vec::new(), Vec::new())];
        assert_eq!(decide(&turns, FinishedBy::Marker), None);
    }

    #[test]
    fn a_copy_button_that_comes_with_the_first_words_is_no_marker() {
        let copy = EndSign { is_copy: true, ..button(".copy", 500) };
        let ending = ending_of(turn(vec![sign(".busy", &[(10, 5000)])], vec![copy.clone()])).unwrap();
        assert_eq!((ending.finished_by, ending.marker), (Some(FinishedBy::SignEnd), None));
        let ending = ending_of(turn(Vec::new(), vec![copy, button(".like", 5020)])).unwrap();
        assert_eq!(ending.marker.as_deref(), Some(".like"));
    }

    #[test]
    fn an_answer_that_came_all_at_once_neither_proves_a_marker_nor_speaks_against_it() {
        let at_once =
            Recording { growth: vec![Growth { at: 500, share: 1.0 }], ..turn(Vec::new(), vec![button(".bar", 500)]) };
        assert_eq!(ending_of(at_once.clone()), None);
        let ending = decide(&[at_once, turn(Vec::new(), vec![button(".bar", 5000)])], FinishedBy::Marker).unwrap();
        assert_eq!(ending.marker.as_deref(), Some(".bar"));
    }

    #[test]
    fn one_turn_ends_only_by_a_sign_that_went_with_a_row_or_a_witness() {
        let rules = crate::profile::for_test("grok", None).layouts_at("").remove(0).behaviour;
        let shown = |signs, markers| {
            decide_alone(&turn(signs, markers), &rules).map(|shown| (shown.ending.marker, shown.needs_witness))
        };
        let stop = |spans| vec![WritingSign { is_stop: true, ..sign(".busy", spans) }];
        let copy = |at| vec![EndSign { is_copy: true, ..button(".copy", at) }];
        assert_eq!(shown(Vec::new(), copy(5000)), None, "a row alone");
        assert_eq!(shown(stop(&[(4500, 5000)]), copy(5000)), None, "a sign that came late");
        assert_eq!(shown(stop(&[(10, 5000)]), copy(5000)), Some((Some(".copy".into()), false)));
        assert_eq!(shown(stop(&[(10, 1000), (4000, 5000)]), copy(5000)), Some((Some(".copy".into()), false)));
        assert_eq!(shown(stop(&[(10, 1000), (4000, 5000)]), Vec::new()), None, "a Stop that pauses");
        assert_eq!(shown(stop(&[(10, 5000)]), copy(500)), Some((None, true)), "an early Copy");
        assert_eq!(shown(stop(&[(10, 5000)]), vec![button(".retry", 5000)]), Some((None, true)), "a lone button");
    }

    #[test]
    fn a_button_of_the_composer_is_a_marker_only_where_nothing_else_shows_the_end() {
        let rules = crate::profile::for_test("grok", None).layouts_at("").remove(0).behaviour;
        let voice = || EndSign { is_in_row: true, is_by_composer: true, ..button(".voice", 5000) };
        let stop = || vec![WritingSign { is_stop: true, ..sign(".busy", &[(10, 5000)]) }];
        let marker = |signs, markers| ending_of(turn(signs, markers)).unwrap().marker;
        assert_eq!(marker(stop(), vec![voice()]), None);
        assert_eq!(marker(stop(), vec![voice(), button(".like", 5000)]).as_deref(), Some(".like"));
        assert_eq!(marker(Vec::new(), vec![voice()]).as_deref(), Some(".voice"));
        assert!(decide_alone(&turn(stop(), vec![voice()]), &rules).unwrap().needs_witness);
    }

    #[test]
    fn a_profiles_early_marker_goes_unless_a_sign_outlasts_it() {
        let known = EndSign { part: Some(Part::Finished), ..button(".copy", 500) };
        let ending = ending_of(turn(Vec::new(), vec![known.clone(), button(".like", 5020)])).unwrap();
        assert_eq!(ending.early_markers, [".copy"]);
        let stop = WritingSign { part: Some(Part::StopButton), is_stop: true, ..sign(".busy", &[(10, 5000)]) };
        assert_eq!(ending_of(turn(vec![stop], vec![known])), Some(Ending::default()));
    }
}
