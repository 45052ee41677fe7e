//! Where a tool's result reaches a model, and what a wrapper library does with it by itself.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::analysis::NameSet;
use crate::languages::Language;

/// `registry/results/sinks.toml` explains each key.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ResultModel {
    pub result_types: Vec<String>,
    pub result_sdks: NameSet,
    pub raising_sdks: NameSet,
    pub raising_calls: NameSet,
    pub raising_options: NameSet,
    pub structured_names: Vec<String>,
    pub flag_names: Vec<String>,
    pub mime_type_names: Vec<String>,
    pub tool_call_names: Vec<String>,
    pub server_words: Vec<String>,
    pub tool_variable_names: Vec<String>,
    pub sdk_words: Vec<String>,
    pub assistant_roles: Vec<String>,
    pub remote_calls: Vec<String>,
    pub block_words: NameSet,
    pub encoders: NameSet,
    pub writers: NameSet,
    pub selectors: NameSet,
    pub truncation_words: NameSet,
    pub failure_words: NameSet,
    pub media_words: NameSet,
    pub storage_words: NameSet,
    pub any_tests: NameSet,
    pub all_tests: NameSet,
    pub key_tests: NameSet,
    pub element_tests: NameSet,
    pub null_tests: NameSet,
    pub list_tests: NameSet,
    pub object_tests: NameSet,
    pub blank_tests: NameSet,
    pub truth_tests: NameSet,
    pub object_types: NameSet,
    pub list_types: NameSet,
    pub scalar_types: NameSet,
    pub success_variants: NameSet,
    pub failure_variants: NameSet,
    pub request_words: Vec<String>,
    pub agent_words: Vec<String>,
    pub message_tags: NameSet,
    pub message_keys: NameSet,
    pub message_functions: NameSet,
    pub tool_methods: NameSet,
    pub tool_method_modifiers: NameSet,
    pub tool_factory_suffixes: Vec<String>,
    pub tool_words: NameSet,
    pub tool_keys: NameSet,
    pub reply_methods: NameSet,
    pub mapper_keys: NameSet,
    pub encoding_tool_keys: Vec<String>,
    pub payload_keys: NameSet,
    pub private_keys: NameSet,
    pub model_key_words: NameSet,
    pub converter_words: NameSet,
    pub command_words: NameSet,
    pub presentation_words: NameSet,
    pub artifact_formats: Vec<String>,
    pub dispatcher_words: NameSet,
    pub reading_words: NameSet,
    pub internal_read_words: NameSet,
    pub search_functions: NameSet,
    pub paging_calls: NameSet,
    pub single_page_sdks: NameSet,
    pub template_calls: Vec<String>,
    pub relisting_words: Vec<String>,
    #[serde(skip)]
    pub wrappers: IndexMap<String, Wrapper>,
}

/// A library that calls tools and converts their results. `registry/results/wrappers.toml` explains each key.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wrapper {
    #[serde(default)]
    pub sdks: Vec<String>,
    /// Tells apart two SDKs of one name.
    pub language: Option<Language>,
    #[serde(default)]
    pub calls: Vec<String>,
    pub versions: Option<String>,
    pub result_method: Option<String>,
    #[serde(default)]
    pub full: IndexMap<String, String>,
    #[serde(default)]
    pub partial: IndexMap<String, String>,
    #[serde(default, rename = "opt-in")]
    pub opt_in: IndexMap<String, String>,
    #[serde(default)]
    pub unsupported: IndexMap<String, String>,
}
