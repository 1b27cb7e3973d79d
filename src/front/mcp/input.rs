//! Standard input, with each message put into a form to which the protocol's library gives a reply.

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::io::{self, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::base::text;
use crate::front::client_json;

/// The library refuses a longer line by itself, so that is passed on in pieces.
const LONGEST_LINE: u64 = rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH as u64 + 1;
/// The method that stands for a request with too many values, so that the server can refuse it by its id.
pub const TOO_LARGE: &str = "web-ai/too-large";
const PIPE_BYTES: usize = 1 << 16;

pub fn stdin() -> impl AsyncRead + Send + Unpin + 'static {
    let (reader, writer) = io::duplex(PIPE_BYTES);
    // However it ends, the reader sees the end of the input.
    tokio::spawn(pass_on(writer));
    reader
}

async fn pass_on(mut writer: DuplexStream) -> io::Result<()> {
    let mut stdin = BufReader::new(io::stdin());
    loop {
        let mut line = Vec::new();
        if (&mut stdin).take(LONGEST_LINE).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let is_too_large = client_json::check_value_count(client_json::count_values(&line)).is_err();
        let line = is_too_large.then(|| with_id_only(&line)).flatten().unwrap_or(line);
        writer.write_all(&text::without_lone_surrogates(&line)).await?;
    }
}

fn with_id_only(line: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        id: Option<&'a RawValue>,
    }
    let Message { id } = serde_json::from_slice(line).ok()?;
    Some(format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "method": TOO_LARGE })).into_bytes())
}
