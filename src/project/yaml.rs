//! Reading YAML, with errors that name the line.
