pub mod environment;
pub mod imports;
pub mod manifest;
pub mod mypy;
pub mod patterns;
pub mod pytest;
pub mod test_log;
