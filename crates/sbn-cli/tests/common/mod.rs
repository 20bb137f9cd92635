//! Runs the command in a folder of its own.

#![allow(dead_code, reason = "each test file uses a part")]

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

pub fn in_workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A scratch folder with the example games in it.
pub struct Desk(pub TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.copy("games", "");
        desk
    }

    /// Copies the files of a folder in the workspace.
    pub fn copy(&self, from: &str, to: &str) {
        std::fs::create_dir_all(self.0.path().join(to)).unwrap();
        for file in in_workspace(from).read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), self.0.path().join(to).join(file.file_name())).unwrap();
        }
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sbn"));
        command.current_dir(&self.0).args(line.split(' '));
        command
    }

    pub fn text(&self, line: &str) -> String {
        String::from_utf8(
            self.command(line).assert().success().stderr("").get_output().stdout.clone(),
        )
        .unwrap()
    }

    /// Without `seconds`, which must be there if the command computes.
    pub fn json(&self, line: &str) -> Value {
        let mut value: Value = serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap();
        let timed = value
            .as_object_mut()
            .unwrap()
            .remove("seconds")
            .is_some_and(|seconds| seconds.is_f64());
        assert_eq!(
            timed,
            !["agents", "datasets", "import", "qre games", "qre convert"]
                .iter()
                .any(|list| line.starts_with(list))
        );
        value
    }

    pub fn error(&self, line: &str) -> String {
        String::from_utf8(
            self.command(line).assert().code(2).stdout("").get_output().stderr.clone(),
        )
        .unwrap()
    }
}
