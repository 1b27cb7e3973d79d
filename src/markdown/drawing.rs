//! The page's side of the comparison with a witness.

/// What the page shows of an answer.
#[derive(Clone, Copy)]
pub struct Drawing<'a> {
    /// All that a reader sees, but for formulas, citations and the frames around code.
    pub visible: &'a str,
    /// The Markdown that we have made of it.
    pub markdown: &'a str,
    /// These are the addresses of its citations.
    pub citations: &'a [String],
    /// The page draws only some lines of its code.
    pub is_code_cut: bool,
}
