//! Standard error as the spinner draws on it.
//!
//! indicatif leaves the cursor at the right edge. There the terminal's echo of Ctrl-C would begin another row, and the
//! top row of an unfinished answer would stay on the screen. So the cursor waits at the left edge instead.

use std::io::Result;

use console::Term;
use indicatif::TermLike;

#[derive(Debug)]
pub struct Screen(pub Term);

impl TermLike for Screen {
    fn flush(&self) -> Result<()> {
        self.0.write_str("\r").and_then(|()| self.0.flush())
    }

    fn width(&self) -> u16 {
        self.0.width()
    }

    fn height(&self) -> u16 {
        self.0.height()
    }

    fn move_cursor_up(&self, rows: usize) -> Result<()> {
        self.0.move_cursor_up(rows)
    }

    fn move_cursor_down(&self, rows: usize) -> Result<()> {
        self.0.move_cursor_down(rows)
    }

    fn move_cursor_right(&self, columns: usize) -> Result<()> {
        self.0.move_cursor_right(columns)
    }

    fn move_cursor_left(&self, columns: usize) -> Result<()> {
        self.0.move_cursor_left(columns)
    }

    fn write_line(&self, text: &str) -> Result<()> {
        self.0.write_line(text)
    }

    fn write_str(&self, text: &str) -> Result<()> {
        self.0.write_str(text)
    }

    fn clear_line(&self) -> Result<()> {
        self.0.clear_line()
    }
}
