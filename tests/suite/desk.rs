//! Running the commands in a folder of their own.

use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::admit::*;
use crate::support::objects::*;
use crate::support::plimsoll;
use crate::support::process::{Outcome, run};

/// A folder to run commands in, with the example cluster in `cluster.yaml`.
pub struct Desk(pub TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("cluster.yaml", &example_text("cluster.yaml"));
        desk
    }

    pub fn of(world: &World) -> Self {
        let desk = Self::new();
        desk.write("cluster.yaml", &list(&world.objects));
        desk
    }

    pub fn write(&self, name: &str, text: &str) {
        let file = self.0.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(plimsoll());
        command
            .current_dir(&self.0)
            .env_remove("CLICOLOR_FORCE")
            .env_remove("NO_COLOR")
            .args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str, input: &str) -> Outcome {
        run(&mut self.command(arguments), input)
    }

    pub fn check(&self, input: &str) -> Outcome {
        self.run("check - --cluster cluster.yaml -o json", input)
    }
}

/// "deny rule" or "warn rule" for each finding.
pub fn findings(report: &Value) -> Vec<String> {
    let all = report["findings"].as_array().unwrap().iter();
    all.map(|finding| format!("{} {}", finding["severity"].as_str().unwrap(), finding["rule"].as_str().unwrap()))
        .collect()
}
