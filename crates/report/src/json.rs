//! JSON documents.

use serde::Serialize;

/// `body`, which must serialize as an object, with `"schema": 1` before its own fields and a final newline.
pub fn json(body: &impl Serialize) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Document<'a, T> {
        schema: u32,
        #[serde(flatten)]
        body: &'a T,
    }
    Ok(serde_json::to_string_pretty(&Document { schema: 1, body })? + "\n")
}
