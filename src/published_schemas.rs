//! For the tests that keep the files in `schema/` up to date.

use schemars::JsonSchema;

/// Compares the schema of a config with the file that editors use. `UPDATE_EXAMPLES=1` writes the file first.
pub fn assert_schema_is_published<T: JsonSchema>(name: &str) {
    let file = format!("{}/schema/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    let current = format!("{:#}\n", generator.into_root_schema_for::<T>().to_value());
    if std::env::var_os("UPDATE_EXAMPLES").is_some() {
        std::fs::write(&file, &current).unwrap();
    }
    assert!(std::fs::read_to_string(&file).unwrap() == current, "run this test with UPDATE_EXAMPLES=1");
}
