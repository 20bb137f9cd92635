//! The native part of the Python package. It runs the command line's own commands, so the two agree.

mod agent;
mod command;
mod nested;
mod work;

use pyo3::prelude::*;

/// As in the `sbn` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::create_exception!(sbn, Error, pyo3::exceptions::PyValueError, "Input that sbn refuses.");

fn refusal(error: impl std::fmt::Display) -> PyErr {
    Error::new_err(format!("{error:#}"))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add_function(wrap_pyfunction!(agent::register, module)?)?;
    module.add_function(wrap_pyfunction!(command::options, module)?)?;
    module.add_function(wrap_pyfunction!(command::run, module)?)?;
    module.add_class::<command::Output>()?;
    module.add_class::<nested::Form>()
}
