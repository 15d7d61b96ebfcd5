//! Reading Markdown task lists.
