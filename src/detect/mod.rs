//! Finds typed signals, such as `sends tools/list`, from an SDK's patterns and from the protocol's messages.

mod arguments;
mod authorization;
mod client_discovery;
mod client_escape;
mod clients;
mod comparisons;
mod delegation;
mod detector;
mod file_scopes;
mod handlers;
mod implied;
mod messages;
mod modes;
mod pattern_context;
mod patterns;
mod probes;
mod receivers;
mod release;
mod results;
mod sdk_set;
mod selection;
mod signal;
mod sinks;
mod wire_names;

pub use client_discovery::{get_set_value, is_version_key};
pub use clients::Clients;
pub use detector::SignalDetector;
pub use modes::UNDECLARED_MODE;
pub use release::is_in_range;
pub use results::{
    Arrival, AssumptionLevel, Field, ModelTrigger, Pagination, ResultFlow, ResultSources, Scenario, Truncation,
};
pub use sdk_set::SdkSet;
pub use signal::Signal;
