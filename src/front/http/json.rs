//! JSON replies, and a request's fields with errors that name them.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use crate::base::error::{Code, Error, Result};

pub const CONTENT_TYPE: (header::HeaderName, &str) = (header::CONTENT_TYPE, "application/json");

pub fn response(body: &Value) -> Response {
    ([CONTENT_TYPE], body.to_string()).into_response()
}

/// One object with the keys of both.
pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

/// A value of a request, with the path to it. One that is missing reads as `null`.
#[derive(Clone)]
pub struct Field<'a> {
    pub value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: String::new() }
    }

    pub fn get(&self, key: &str) -> Self {
        let path = if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) };
        Self { value: &self.value[key], path }
    }

    /// `None` if it is missing or `null`.
    pub fn given(self) -> Option<Self> {
        (!self.value.is_null()).then_some(self)
    }

    pub fn invalid(&self, why: &str) -> Error {
        Code::InputInvalid.because(format!("`{}` {why}.", self.path))
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.invalid("must be a string"))
    }

    pub fn optional_text(&self) -> Result<Option<&'a str>> {
        self.clone().given().map(|field| field.text()).transpose()
    }

    pub fn flag(&self) -> Result<Option<bool>> {
        let as_flag = |field: Self| field.value.as_bool().ok_or_else(|| field.invalid("must be true or false"));
        self.clone().given().map(as_flag).transpose()
    }

    /// A missing list is an empty one.
    pub fn items(&self) -> Result<Vec<Self>> {
        let item = |(index, value)| Self { value, path: format!("{}[{index}]", self.path) };
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => Ok(items.iter().enumerate().map(item).collect()),
            _ => Err(self.invalid("must be a list")),
        }
    }
}
