//! Writes `js/generated/` from the Rust types, so that `tsc` checks each script against what Rust sends and reads.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::base::part::{Part, PartKind};
use crate::profile::Layout;
use crate::support::assert_current;

const HEADING: &str = "// Generated from the Rust types by `WEB_AI_UPDATE_DOCS=1 cargo test`.\n\n";

pub struct Declarations {
    sent: SchemaGenerator,
    read: SchemaGenerator,
    functions: String,
}

impl Declarations {
    pub fn parameter<T: JsonSchema>(&mut self, name: &str) -> String {
        format!("{name}: {}", type_of(self.sent.subschema_for::<T>().as_value()))
    }

    pub fn function<T: JsonSchema>(&mut self, name: &str, parameters: &[String]) {
        let result = type_of(self.read.subschema_for::<T>().as_value());
        self.functions += &format!("  {name}: ({}) => Result<{result}>;\n", parameters.join(", "));
    }
}

impl JsonSchema for super::Element {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "PageElement".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "$ref": "Element" })
    }
}

fn type_of(schema: &Value) -> String {
    let union = |types: Vec<String>| types.join(" | ");
    let list = |key: &str| schema[key].as_array();
    if let Some(name) = schema["$ref"].as_str() {
        return name.trim_start_matches("#/$defs/").to_owned();
    }
    if let Some(choices) = list("oneOf").or(list("anyOf")) {
        return union(choices.iter().map(type_of).collect());
    }
    if let Some(values) = list("enum").cloned().or(schema.get("const").map(|value| vec![value.clone()])) {
        return union(values.iter().map(Value::to_string).collect());
    }
    let field = |(name, its): (&String, &Value)| {
        let is_required = list("required").is_some_and(|required| required.contains(&json!(name)));
        format!("{}{}: {}", json!(name), if is_required { "" } else { "?" }, type_of(its))
    };
    let of_kind = |kind: &Value| match (kind.as_str(), list("prefixItems"), schema["properties"].as_object()) {
        (Some("array"), Some(items), _) => format!("[{}]", items.iter().map(type_of).collect::<Vec<_>>().join(", ")),
        (Some("array"), None, _) => format!("Array<{}>", type_of(&schema["items"])),
        (Some("object"), _, Some(fields)) => {
            format!("{{ {} }}", fields.iter().map(field).collect::<Vec<_>>().join("; "))
        }
        (Some("object"), _, None) => format!("Record<string, {}>", type_of(&schema["additionalProperties"])),
        (Some("integer"), ..) => "number".into(),
        (kind, ..) => kind.expect("every schema has a type").into(),
    };
    list("type").map_or_else(|| of_kind(&schema["type"]), |kinds| union(kinds.iter().map(of_kind).collect()))
}

#[test]
fn the_scripts_declarations_are_current() {
    use super::{composer, copy, document, download, experiment, facts, menu, modes, survey, turn, upload, whole_chat};
    let settings = SchemaSettings::draft2020_12;
    let (sent, read) = (settings().for_serialize().into_generator(), settings().for_deserialize().into_generator());
    let mut all = Declarations { sent, read, functions: String::new() };
    all.parameter::<Layout>("");
    let modules = [
        facts::declare,
        composer::declare,
        upload::declare,
        menu::declare,
        modes::declare,
        turn::declare,
        copy::declare,
        download::declare,
        document::declare,
        whole_chat::declare,
        survey::declare,
        experiment::declare,
    ];
    modules.into_iter().for_each(|declare| declare(&mut all));
    let mut types = all.sent.take_definitions(false);
    types.extend(all.read.take_definitions(false));
    let types: String =
        types.iter().map(|(name, schema)| format!("export type {name} = {};\n", type_of(schema))).collect();
    let result = "type Result<T> = T | Promise<T> | (null extends T ? undefined | void | Promise<void | T> : never);";
    let functions = all.functions;
    assert_current(
        "src/page/js/generated/rust.d.ts",
        &format!("{HEADING}{types}\n{result}\n\nexport type Calls = {{\n{functions}}};\n"),
    );

    let states: Vec<Part> = Part::iter().filter(|part| part.kind() == PartKind::State).collect();
    let list = |name, parts| format!("/** @type {{import('./rust.js').Part[]}} */\nexport const {name} = {parts};\n");
    let lists = list("FEATURES", json!(Part::FEATURES)) + &list("STATE_PARTS", json!(states));
    assert_current("src/page/js/generated/parts.js", &format!("{HEADING}{lists}"));
}
