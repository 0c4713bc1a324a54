mod dishonest_operator;
mod late_signature;
mod proxy;
mod rounds;
mod service;
