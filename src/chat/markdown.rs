//! From the page's reduced HTML to Markdown.

use htmd::HtmlToMarkdown;
use htmd::element_handler::{Element, Handlers};
use htmd::options::{BulletListMarker, HrStyle, Options};

use crate::error::{Code, Result};

pub fn convert(html: &str) -> Result<String> {
    let options = Options {
        hr_style: HrStyle::Dashes,
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        preformatted_code: true,
        ..Options::default()
    };
    let inner =
        |handlers: &dyn Handlers, element: &Element| handlers.walk_children_content(element.node, element.context);
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .add_handler(vec!["del", "s"], move |handlers: &dyn Handlers, element: &Element| {
            Some(format!("~~{}~~", inner(handlers, element)).into())
        })
        .add_handler(vec!["sub", "sup"], move |handlers: &dyn Handlers, element: &Element| {
            Some(format!("<{0}>{1}</{0}>", element.tag, inner(handlers, element)).into())
        })
        .add_handler(vec!["task-box"], move |handlers: &dyn Handlers, element: &Element| {
            Some(if inner(handlers, element) == "x" { "[x]" } else { "[ ]" }.into())
        })
        .build();
    converter
        .convert(html)
        .map_err(|cause| Code::TurnFailed.because(format!("The answer could not be converted ({cause})")))
}
