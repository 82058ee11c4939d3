//! The library's errors as Python's exceptions.

use greyscope::Error;
use pyo3::PyErr;

mod exceptions {
    pyo3::import_exception!(greyscope._messages, Error);
    pyo3::import_exception!(greyscope._messages, UsageError);
}

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Usage(_) => exceptions::UsageError::new_err(error.to_string()),
        _ => exceptions::Error::new_err(error.to_string()),
    }
}
