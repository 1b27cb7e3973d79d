//! Rewrites a JSON record without losing what a newer release has put into it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::Database;
use crate::base::error::Result;

impl Database {
    /// The JSON to store for `new`. `select` finds the record that it replaces, if any, by `key`.
    pub(super) fn rewritten<T: Serialize + DeserializeOwned>(
        &self,
        select: &str,
        key: &str,
        new: &T,
    ) -> Result<String> {
        let Some(mut stored) = self.records::<Value>(select, [key])?.pop() else { return Ok(json!(new).to_string()) };
        let as_read = T::deserialize(&stored).map_err(|_| self.corrupt("a record is unreadable"))?;
        apply_changes(&mut stored, &json!(as_read), &json!(new));
        Ok(stored.to_string())
    }
}

/// Overwrites only the fields, and the entries of lists, in which `after` differs from `before`.
fn apply_changes(stored: &mut Value, before: &Value, after: &Value) {
    for (name, new) in after.as_object().into_iter().flatten().filter(|(name, new)| before[name] != **new) {
        let mut value = new.clone();
        if let (Value::Array(list), Value::Array(read), Value::Array(raw)) = (&mut value, &before[name], &stored[name])
        {
            let unchanged = list.iter_mut().zip(read).zip(raw).filter(|((entry, read), _)| *entry == *read);
            unchanged.for_each(|((entry, _), raw)| entry.clone_from(raw));
        }
        stored[name] = value;
    }
    // A field that is not written while it is empty must go once it has been emptied.
    if let Value::Object(fields) = stored {
        fields.retain(|name, _| before.get(name).is_none() || after.get(name).is_some());
    }
}

/// For an optional field whose value only a newer release may know. It stays in the record, and reads as absent.
pub(super) fn none_if_unknown<'de, D: Deserializer<'de>, T: DeserializeOwned>(field: D) -> Result<Option<T>, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(field)?).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_emptied_field_goes_and_an_unknown_one_stays() {
        let mut stored = json!({ "url": null, "tabId": "A", "future": 1 });
        apply_changes(&mut stored, &json!({ "url": null, "tabId": "A" }), &json!({ "url": "u" }));
        assert_eq!(stored, json!({ "url": "u", "future": 1 }));
    }
}
