//! `--store`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use super::decryption::Decrypt;
use crate::diagnostics::Sink;
use crate::sources::{Declaration, Stores};

#[derive(Args, Clone, Default)]
pub struct StoreArgs {
    /// A secret store, of the KIND vault, exec:PROGRAM or file:FILE
    #[arg(long = "store", env = "PRERENDER_STORE", value_name = "NAME=KIND", value_delimiter = ',')]
    declared: Vec<Declaration>,
}

impl StoreArgs {
    /// Whoever names an encrypted file as a store wants it read, so that takes no `--decrypt`.
    pub fn stores(&self, timeout: Duration, diagnostics: &mut Sink) -> Arc<Stores> {
        let has_file = self.declared.iter().any(Declaration::is_file);
        let decryption = has_file.then(|| Decrypt::Sources.with_keys(None, diagnostics));
        Stores::new(&self.declared, timeout, decryption.as_ref().map(|decryption| &decryption.keys), diagnostics).into()
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.declared.iter().filter_map(Declaration::path)
    }
}
