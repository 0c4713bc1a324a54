//! One entry of a port's route table. The router, the OpenAPI document and a gateway's proxy are
//! all built from these entries. aide derives the documentation from the handler's signature.

use aide::generate::in_context;
use aide::openapi::{MediaType, Operation, ReferenceOr, Response, SchemaObject, StatusCode};
use aide::operation::OperationHandler;
use aide::transform::TransformOperation;
use aide::{OperationInput, OperationOutput};
use axum::Json;
use axum::handler::Handler;
use axum::routing::{MethodFilter, MethodRouter, on};
use schemars::{JsonSchema, json_schema};

use super::extractors::JsonBody;
use super::openapi::{self, EncodedJson};

/// Which of its address's budgets a request on the players' port counts against.
#[derive(Clone, Copy, PartialEq)]
pub enum RateClass {
    /// The rate of players' requests.
    Player,
    /// The budget for reading the public record. The handler charges for the items that it reads.
    Read,
    /// Both.
    PlayerDownload,
}

/// How browsers, CDNs and gateways may cache a successful response.
#[derive(Clone, Copy)]
pub enum Caching {
    NoStore,
    /// Shared caches may serve it for five seconds.
    Brief,
    /// It never changes in one data directory, unless the handler sets `Cache-Control`. Clients
    /// revalidate it with its `ETag`, and a gateway stores it while it is linked to one engine.
    Final,
    /// It is the same in every process of a release, so a gateway serves its own copy.
    Constant(fn() -> EncodedJson),
    /// A gateway serves the rules that it has from the feed.
    CurrentRules,
}

#[derive(Clone, Copy)]
pub struct RoutePolicy {
    pub rate_class: RateClass,
    pub caching: Caching,
}

/// Adds to a route's documentation. It runs only when the OpenAPI document is built.
type Annotation = Box<dyn FnOnce(&mut Operation)>;

pub struct Route<S> {
    pub path: &'static str,
    pub method: MethodFilter,
    pub handler: MethodRouter<S>,
    pub policy: RoutePolicy,
    method_name: &'static str,
    summary: &'static str,
    annotations: Vec<Annotation>,
}

macro_rules! route_constructor {
    ($name:ident, $method:ident) => {
        pub fn $name<H, T, I, O, S>(
            path: &'static str,
            handler: H,
            summary: &'static str,
        ) -> Route<S>
        where
            H: Handler<T, S> + OperationHandler<I, O>,
            T: 'static,
            I: OperationInput + 'static,
            O: OperationOutput + 'static,
            S: Clone + Send + Sync + 'static,
        {
            Route {
                path,
                method: MethodFilter::$method,
                handler: on(MethodFilter::$method, handler),
                policy: RoutePolicy { rate_class: RateClass::Player, caching: Caching::NoStore },
                method_name: stringify!($name),
                summary,
                annotations: vec![Box::new(describe_signature::<I, O>)],
            }
        }
    };
}

route_constructor!(get, GET);
route_constructor!(post, POST);
route_constructor!(put, PUT);

fn describe_signature<I: OperationInput, O: OperationOutput>(operation: &mut Operation) {
    let response = in_context(|context| {
        I::operation_input(context, operation);
        O::operation_response(context, operation)
    });
    response.into_iter().for_each(|response| set_response(operation, 200, response));
}

fn set_response(operation: &mut Operation, status: u16, response: Response) {
    let responses = &mut operation.responses.get_or_insert_default().responses;
    responses.insert(StatusCode::Code(status), ReferenceOr::Item(response));
}

impl<S> Route<S> {
    pub fn rate_class(mut self, rate_class: RateClass) -> Self {
        self.policy.rate_class = rate_class;
        self
    }

    pub fn with_caching(mut self, caching: Caching) -> Self {
        self.policy.caching = caching;
        self
    }

    fn annotate_operation(mut self, annotation: impl FnOnce(&mut Operation) + 'static) -> Self {
        self.annotations.push(Box::new(annotation));
        self
    }

    /// Documents the JSON body of a handler that takes a `RawBody`.
    pub fn with_request_schema<T: JsonSchema>(self) -> Self {
        self.annotate_operation(|operation| {
            drop(TransformOperation::new(operation).input::<JsonBody<T>>())
        })
    }

    /// Documents a JSON response that the handler's return type does not show.
    pub fn with_response_schema<T: JsonSchema>(self, status: u16) -> Self {
        self.annotate_operation(move |operation| {
            let response = in_context(|context| Json::<T>::operation_response(context, operation));
            set_response(operation, status, response.unwrap_or_default());
        })
    }

    pub fn text_response(self, media_type: &'static str) -> Self {
        let json_schema = json_schema!({ "type": "string" });
        let schema = Some(SchemaObject { json_schema, example: None, external_docs: None });
        let content = [(media_type.into(), MediaType { schema, ..Default::default() })].into();
        self.annotate_operation(|it| {
            set_response(it, 200, Response { content, ..Default::default() })
        })
    }

    pub fn upgrade_response(self) -> Self {
        let response = Response { description: "A WebSocket".into(), ..Default::default() };
        self.annotate_operation(|operation| set_response(operation, 101, response))
    }

    /// Documents a token that a middleware checks.
    pub fn bearer_token(self) -> Self {
        self.annotate_operation(openapi::require_bearer_token)
    }
}

pub fn build_openapi<S>(title: &str, routes: impl IntoIterator<Item = Route<S>>) -> EncodedJson {
    let operations = routes.into_iter().map(|route| {
        let mut operation = openapi::new_operation(route.method_name, route.path, route.summary);
        route.annotations.into_iter().for_each(|annotate| annotate(&mut operation));
        (route.method_name, route.path, operation)
    });
    openapi::build_document(title, operations)
}
