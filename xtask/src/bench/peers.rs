//! Builds and runs the peers' programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::in_workspace;

/// A scratch folder for them.
pub struct Peers(PathBuf);

impl Peers {
    pub fn new() -> Result<Self> {
        let folder = in_workspace("target/peers");
        std::fs::create_dir_all(&folder)?;
        Ok(Self(folder))
    }

    pub fn scratch(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn source(name: &str) -> PathBuf {
        in_workspace("xtask/peers").join(name)
    }

    /// The Python given, or else that of a virtual environment with the peers that some work `needs`.
    pub fn python(&self, given: Option<&Path>, needs: &str) -> Result<PathBuf> {
        if let Some(python) = given {
            return Ok(python.into());
        }
        let python =
            self.scratch(if cfg!(windows) { "venv/Scripts/python.exe" } else { "venv/bin/python" });
        eprintln!(
            "Setting up the Python peers; the first time takes up to ten minutes, as some compile."
        );
        if !python.exists() {
            run(Command::new("python3").args(["-m", "venv"]).arg(self.scratch("venv")))?;
        }
        run(Command::new(&python)
            .args(["-m", "pip", "install", "--quiet", "-r"])
            .arg(Self::source(&format!("requirements-{needs}.txt"))))?;
        Ok(python)
    }

    /// Builds the `sbn` command, and gives it with a Python that has our package.
    pub fn ourselves(&self, given: Option<&Path>) -> Result<(PathBuf, PathBuf)> {
        let (python, root) = (self.python(given, "economy")?, in_workspace(""));
        run(Command::new(env!("CARGO"))
            .args(["build", "--quiet", "--release", "--package", "sbn-cli"])
            .current_dir(&root))?;
        if given.is_none() {
            run(Command::new(&python).args(["-m", "pip", "install", "--quiet"]).arg(root))?;
        }
        let program = std::env::current_exe()?
            .with_file_name("sbn")
            .with_extension(std::env::consts::EXE_EXTENSION);
        Ok((program, python))
    }

    /// Compiles a C program for this very processor.
    pub fn compile(&self, name: &str) -> Result<PathBuf> {
        let program = self.scratch(name).with_extension(std::env::consts::EXE_EXTENSION);
        run(Command::new("cc")
            .args(["-O3", "-march=native", "-o"])
            .arg(&program)
            .arg(Self::source(name))
            .arg("-lm"))?;
        Ok(program)
    }
}

fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// The JSON value on each line that a program prints.
pub fn json_lines(program: &Path, arguments: &[&OsStr]) -> Result<Vec<Value>> {
    run(Command::new(program).args(arguments))?
        .lines()
        .map(|line| Ok(serde_json::from_str(line)?))
        .collect()
}

pub fn number(object: &Value, key: &str) -> Result<f64> {
    object[key].as_f64().with_context(|| format!("a peer printed no `{key}`"))
}
