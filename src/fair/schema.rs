//! What JSON Schema generation cannot derive.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::json;

use super::hash::Hex;

/// Adds the `type` that serde writes for a tagged struct.
pub fn add_type_tag(kind: &'static str) -> impl FnMut(&mut Schema) {
    move |schema| {
        let members = schema.ensure_object();
        members.entry("properties").or_insert(json!({}))["type"] = json!({ "const": kind });
        if let Some(required) = members.entry("required").or_insert(json!([])).as_array_mut() {
            required.push("type".into());
        }
    }
}

impl<const N: usize> JsonSchema for Hex<N> {
    fn schema_name() -> Cow<'static, str> {
        format!("Hex{N}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": format!("^[0-9a-f]{{{}}}$", 2 * N) })
    }
}
