use proptest::prelude::*;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::frame::{Frame, Splitter};
use super::tracks::Tracks;
use super::{HeardFrame, LONGEST_TEXT, StreamEnding, TestStream, find_rule};
use crate::markdown::agreement::Drawing;
use crate::profile::{StreamRule, Take};

const ANSWER: &str = "## Rivers of the world\n\nThe __Nile__ is long, 日本の川 are short.\n\n- one\n- two";
const VISIBLE: &str = "Rivers of the world The Nile is long, 日本の川 are short. one two";

fn drawing(visible: &str) -> Drawing<'_> {
    Drawing { visible, markdown: ANSWER, citations: &[], is_code_cut: false }
}

fn tokens() -> impl Iterator<Item = &'static str> {
    ANSWER.split_inclusive(' ')
}

fn frame(value: &Value) -> Frame {
    Frame::of("", &value.to_string())
}

fn delta(text: &str) -> Value {
    json!({ "type": "delta", "text": text })
}

fn rule(path: &str, take: Take, when: Option<&str>, end: &[&str]) -> StreamRule {
    let end = end.iter().map(ToString::to_string).collect();
    StreamRule { path: path.into(), take, when: when.map(Into::into), end }
}

fn rule_for(frames: Vec<Frame>) -> Option<StreamRule> {
    let heard = |frame| HeardFrame { connection: "1".into(), at: Instant::now(), frame };
    let frames: Vec<HeardFrame> = frames.into_iter().map(heard).collect();
    find_rule(&[TestStream { frames: &frames, drawing: drawing(VISIBLE) }], str::to_owned)
}

fn heard(values: impl IntoIterator<Item = Value>) -> Tracks {
    let mut tracks = Tracks::new(rule("text", Take::Join, Some("type=delta"), &["type=end"]));
    values.into_iter().for_each(|value| _ = tracks.hear("1", &frame(&value)));
    tracks
}

fn split(pieces: &[&[u8]]) -> Vec<Frame> {
    let mut splitter = Splitter::default();
    let frames: Vec<Frame> = pieces.iter().flat_map(|piece| splitter.push(piece)).collect();
    [frames, splitter.finish()].concat()
}

#[test]
fn the_text_and_its_end_are_found_in_each_kind_of_response() {
    let body = |line: &dyn Fn(&str) -> String, end: &str| tokens().map(line).collect::<String>() + end;
    for (body, expected) in [
        (
            body(
                &|text| format!("data: {}\r\n\r\n", json!({ "choices": [{ "delta": text }] })),
                "data: [DONE]\r\n\r\n",
            ),
            rule("choices[].delta", Take::Join, None, &["@payload=[DONE]"]),
        ),
        (
            body(&|text| format!("event: token\ndata: {}\n\n: ping\n\n", json!(text)), "event: finished\n\n"),
            rule("", Take::Join, Some("@label=token"), &["@label=finished"]),
        ),
        (
            body(&|text| format!("{}\n", json!({ "response": text, "done": false })), r#"{"done":true}"#),
            rule("response", Take::Join, None, &["done=true"]),
        ),
    ] {
        assert_eq!(rule_for(split(&[body.as_bytes()])), Some(expected), "{body}");
    }
}

#[test]
fn a_path_that_loses_or_doubles_the_first_signs_is_passed_over() {
    let message = |text: &str| json!({ "type": "message", "output": text });
    let later = tokens().skip(1).map(|text| json!({ "type": "token", "token": text }));
    let frames = [message("## ")].into_iter().chain(later).chain([message(ANSWER)]);
    let found = rule_for(frames.map(|value| frame(&value)).collect()).unwrap();
    assert_eq!((found.path.as_str(), found.take), ("output", Take::Last));
}

#[test]
fn a_stream_that_holds_no_markdown_gives_no_rule() {
    let html =
        "<h2>Rivers of the world</h2><p>The <b>Nile</b> is long, 日本の川 are short.</p><li>one</li><li>two</li>";
    for text in [html, VISIBLE, &format!("I should name rivers. {ANSWER}"), &ANSWER[..40]] {
        assert_eq!(rule_for(vec![frame(&delta(text))]), None, "{text}");
    }
}

#[test]
fn the_text_is_found_in_protocol_buffers() {
    let field = |number: u8, content: &[u8]| [&[number << 3 | 2, content.len() as u8], content].concat();
    let message = |text: &str| Frame::of_binary(&[vec![8, 150, 1], field(5, &field(1, text.as_bytes()))].concat());
    assert_eq!(rule_for(vec![message(&ANSWER[..20]), message(ANSWER)]), Some(rule("5.1", Take::Last, None, &[])));
}

#[test]
fn an_error_before_inside_or_after_the_end_breaks_the_stream() {
    let (end, error) = (json!({ "type": "end" }), json!({ "type": "error" }));
    for (last, expected) in [
        (vec![], StreamEnding::Open),
        (vec![end.clone()], StreamEnding::Ended),
        (vec![json!({ "type": "end", "error": null, "isError": false })], StreamEnding::Ended),
        (vec![error.clone(), end.clone()], StreamEnding::Broken),
        (vec![end.clone(), error.clone()], StreamEnding::Broken),
        (vec![json!({ "type": "end", "error": { "message": "Out of memory" } })], StreamEnding::Broken),
        (vec![json!({ "type": "end", "success": false })], StreamEnding::Broken),
        (vec![error, delta("The tool failed, but"), end], StreamEnding::Ended),
    ] {
        assert_eq!(heard([delta("An error")].into_iter().chain(last.clone())).ending(), expected, "{last:?}");
    }
}

#[test]
fn a_lost_connection_breaks_only_a_stream_that_has_not_ended() {
    for (last, expected) in [(delta("b"), StreamEnding::Broken), (json!({ "type": "end" }), StreamEnding::Ended)] {
        let mut tracks = heard([delta("a"), last]);
        tracks.lose("1");
        assert_eq!(tracks.ending(), expected);
    }
}

#[test]
fn another_chat_on_the_same_socket_gives_neither_the_text_nor_the_end() {
    let of = |chat: &str, kind: &str, text: &str| json!({ "chat_id": chat, "type": kind, "text": text });
    let both = tokens().flat_map(|text| [of("ours", "delta", text), of("theirs", "delta", "secret ")]);
    let mut tracks = heard(both.chain([of("theirs", "end", "")]));
    tracks.keep_shown(&drawing(VISIBLE), str::to_owned);
    assert_eq!((tracks.text(), tracks.ending()), (Some(ANSWER), StreamEnding::Open));
}

#[test]
fn a_second_try_is_taken_alone_and_fails_where_the_page_shows_both() {
    let first_try = tokens().take(8).map(delta).chain([json!({ "type": "error" })]);
    let frames: Vec<Value> = first_try.chain(tokens().map(delta)).chain([json!({ "type": "end" })]).collect();
    let [mut replaced, mut appended] = [heard(frames.clone()), heard(frames)];
    replaced.keep_shown(&drawing(VISIBLE), str::to_owned);
    assert_eq!((replaced.text(), replaced.ending()), (Some(ANSWER), StreamEnding::Ended));
    appended.keep_shown(&drawing(&format!("Rivers of the world The Nile is long, {VISIBLE}")), str::to_owned);
    assert_eq!(appended.ending(), StreamEnding::Broken);
}

#[test]
fn a_title_that_ends_well_does_not_hide_an_answer_that_broke_off() {
    let mut tracks = heard([delta(ANSWER)]);
    tracks.lose("1");
    [delta("Rivers of the world"), json!({ "type": "end" })]
        .iter()
        .for_each(|value| _ = tracks.hear("2", &frame(value)));
    tracks.keep_shown(&drawing(VISIBLE), str::to_owned);
    assert_eq!((tracks.text(), tracks.ending()), (Some(ANSWER), StreamEnding::Broken));
}

#[test]
fn without_end_marks_a_response_that_breaks_off_counts_and_a_closed_socket_does_not() {
    let mut tracks = Tracks::new(rule("text", Take::Join, None, &[]));
    tracks.hear("1", &frame(&delta("a")));
    tracks.close("1");
    assert_eq!(tracks.ending(), StreamEnding::Unknown);
    tracks.lose("1");
    assert_eq!(tracks.ending(), StreamEnding::Broken);
}

#[test]
fn a_failed_step_or_an_earlier_failed_message_does_not_break_the_stream() {
    let message = |text: &str, status: &str| json!({ "body": text, "status": status });
    for (messages, expected) in [
        ([message("Old", "failed"), message("Again", "sent"), message("New", "done")], StreamEnding::Unknown),
        ([message("Old", "done"), message("Again", "sent"), message("New", "failed")], StreamEnding::Broken),
    ] {
        let mut tracks = Tracks::new(rule("messages[].body", Take::Last, None, &[]));
        tracks.hear("1", &frame(&json!({ "messages": messages, "steps": [{ "error": "404" }] })));
        assert_eq!(tracks.ending(), expected);
    }
}

#[test]
fn an_endless_text_or_line_is_dropped() {
    let tracks = heard(vec![delta(&"a".repeat(LONGEST_TEXT / 2)); 3]);
    assert_eq!((tracks.text(), tracks.ending()), (None, StreamEnding::Unknown));
    let mut splitter = Splitter::default();
    assert!((0..3).all(|_| splitter.push(&vec![b'a'; LONGEST_TEXT]).is_empty()) && splitter.is_given_up());
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_response_gives_the_same_frames_wherever_its_pieces_end(size in 1..40usize) {
        let body: String = tokens().map(|text| format!("event: token\r\ndata: {}\r\n\r\n", delta(text))).collect();
        prop_assert_eq!(split(&Vec::from_iter(body.as_bytes().chunks(size))), split(&[body.as_bytes()]));
    }

    #[test]
    fn no_bytes_give_a_field_that_is_longer_than_they_are(bytes in prop::collection::vec(0..40u8, 0..60)) {
        prop_assert!(Frame::of_binary(&bytes).0.iter().all(|field| field.value.len() <= bytes.len()));
    }
}
