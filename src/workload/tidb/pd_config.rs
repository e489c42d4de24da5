//! The replication settings in PD's configuration, which is a TOML string or a map.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::json::{Json, Shape};

#[derive(Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Replication {
    pub max_replicas: u32,
    pub location_labels: Vec<String>,
}

impl Default for Replication {
    fn default() -> Self {
        Self { max_replicas: 3, location_labels: Vec::new() }
    }
}

#[derive(Deserialize)]
struct Config {
    replication: Replication,
}

impl Replication {
    pub fn read(config: Json<'_>) -> Self {
        if config.shape() != Shape::Map {
            return Self::parse(config.text());
        }
        let replication = config.get("replication");
        Self {
            max_replicas: replication.get("max-replicas").count().unwrap_or(Self::default().max_replicas),
            location_labels: replication.get("location-labels").items().map(|label| label.text().to_owned()).collect(),
        }
    }

    fn parse(toml: &str) -> Self {
        let config = toml.contains("replication").then(|| toml::from_str::<Config>(toml).ok()).flatten();
        config.map(|config| config.replication).unwrap_or_default()
    }
}

pub fn redact(object: &mut Value) {
    if let Some(config) = object.pointer_mut("/spec/pd/config")
        && let Some(toml) = config.as_str()
    {
        *config = json!({"replication": Replication::parse(toml)});
    }
}
