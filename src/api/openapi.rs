//! The settings with which aide generates the OpenAPI documents, and the socket's JSON Schema.

use aide::axum::ApiRouter;
use aide::axum::routing::ApiMethodDocs;
use aide::generate::{GenContext, in_context};
use aide::openapi::{
    OpenApi, Operation, ParameterSchemaOrContent, SecurityRequirement, SecurityScheme,
};
use aide::operation::{ParamLocation, add_parameters, parameters_from_schema};
use aide::transform::TransformOperation;
use aide::{OperationInput, OperationOutput};
use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::{Value, json};

use crate::protocol::error::ApiError;
use crate::protocol::message::{self, Broadcast, ClientMessage};

const SECURITY_SCHEME: &str = "bearer";

/// JSON that is serialized once and served many times.
#[derive(Clone)]
pub struct EncodedJson(pub Bytes);

impl EncodedJson {
    pub fn new(document: &impl Serialize) -> Self {
        Self(serde_json::to_vec(document).expect("documents serialize to JSON").into())
    }
}

impl IntoResponse for EncodedJson {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], self.0).into_response()
    }
}

/// Its schema is declared in the route table.
impl OperationOutput for EncodedJson {
    type Inner = Value;
}

/// Every operation has it as the default response.
impl OperationOutput for ApiError {
    type Inner = Self;
}

/// The root accepts any message; `#/$defs/ClientMessage` and `#/$defs/ServerMessage` one side's.
pub fn build_socket_schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let variants =
        [generator.subschema_for::<message::Response>(), generator.subschema_for::<Broadcast>()];
    let client_message = new_input_generator().subschema_for::<ClientMessage>();
    let mut definitions = generator.take_definitions(true);
    definitions.insert("ServerMessage".into(), json!({ "anyOf": variants }));
    definitions.insert("ClientMessage".into(), client_message.into());
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "crash-server socket messages",
        "anyOf": [{ "$ref": "#/$defs/ClientMessage" }, { "$ref": "#/$defs/ServerMessage" }],
        "$defs": definitions,
    })
}

/// Input may omit members that output always has, so input schemas share no definitions.
fn new_input_generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator()
}

/// Describes the extractor `I` with the schemas for deserializing.
pub fn describe_input<I: OperationInput>(context: &mut GenContext, operation: &mut Operation) {
    let output_generator = std::mem::replace(&mut context.schema, new_input_generator());
    I::operation_input(context, operation);
    context.schema = output_generator;
}

/// Gives the path parameters, in order, the types of `T`, which is one value or a tuple.
pub fn set_path_parameter_types<T: JsonSchema>(operation: &mut Operation) {
    let schema = new_input_generator().subschema_for::<T>();
    let items = schema.get("prefixItems").cloned().map(serde_json::from_value::<Vec<Schema>>);
    let types = items.and_then(Result::ok).unwrap_or_else(|| vec![schema]);
    let parameters = operation.parameters.iter_mut().filter_map(|it| it.as_item_mut());
    for (parameter, schema) in parameters.zip(types) {
        if let ParameterSchemaOrContent::Schema(object) = &mut parameter.parameter_data_mut().format
        {
            object.json_schema = schema;
        }
    }
}

pub fn require_bearer_token(operation: &mut Operation) {
    operation.security = vec![SecurityRequirement::from([(SECURITY_SCHEME.into(), Vec::new())])];
}

/// Starts an operation with its id, its path parameters and the default error response.
pub fn new_operation(method: &str, path: &str, summary: &str) -> Operation {
    let mut operation = Operation::default();
    for name in path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')) {
        let schema = json_schema!({ "properties": { (name): {} }, "required": [name] });
        in_context(|context| {
            let parameters = parameters_from_schema(context, schema, ParamLocation::Path);
            add_parameters(context, &mut operation, parameters);
        });
    }
    let words = path.split(|c: char| !c.is_alphanumeric()).filter(|it| !matches!(*it, "" | "api"));
    let id = [method].into_iter().chain(words).collect::<Vec<_>>().join("_");
    let _ = TransformOperation::new(&mut operation)
        .id(&id)
        .summary(summary)
        .default_response_with::<Json<ApiError>, _>(|response| response.description("An error"));
    operation
}

/// `operations` yields a method, a path and an operation. It must be lazy, because the schemas
/// that it generates belong in the context that this function sets up.
pub fn build_document(
    title: &str,
    operations: impl Iterator<Item = (&'static str, &'static str, Operation)>,
) -> EncodedJson {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let settings = settings.with(|it| it.definitions_path = "/components/schemas".into());
    in_context(|context| context.schema = settings.into_generator());
    let router =
        operations.fold(ApiRouter::<()>::new(), |router, (method, path, mut operation)| {
            // aide omits an empty list, and the published documents always have this member.
            if operation.parameters.is_empty() {
                operation.extensions.insert("parameters".into(), json!([]));
            }
            router.api_route_docs(path, ApiMethodDocs::new(method, operation))
        });
    let bearer = SecurityScheme::Http {
        scheme: "bearer".into(),
        bearer_format: None,
        description: None,
        extensions: Default::default(),
    };
    let mut document = OpenApi::default();
    let _ = router.finish_api_with(&mut document, |api| {
        api.title(title)
            .version(env!("CARGO_PKG_VERSION"))
            .description("Amounts are integer minor units, and times are Unix milliseconds.")
            .security_scheme(SECURITY_SCHEME, bearer)
    });
    EncodedJson::new(&document)
}
