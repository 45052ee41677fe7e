//! A TOML value that may be written alone or as a list.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

#[derive(Debug, Clone)]
pub struct Many<T>(Vec<T>);

/// An untagged enum would replace the error of an item, which names its key or value, by one of its own.
impl<'de, T: DeserializeOwned> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match toml::Value::deserialize(deserializer)? {
            toml::Value::Array(items) => items,
            item => vec![item],
        };
        let items: Result<_, toml::de::Error> = items.into_iter().map(toml::Value::try_into).collect();
        items.map(Self).map_err(|error| D::Error::custom(error.message()))
    }
}

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for Many<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl Many<String> {
    pub fn contains_name(&self, name: &str) -> bool {
        self.iter().any(|own| own == name)
    }
}
