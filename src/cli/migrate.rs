//! The `migrate` command.

use clap::Args;

use super::builds::{PermissionArgs, users_cache};
use super::decryption::Decrypt;
use super::ending::{self, Exit};
use super::flags::MessageArgs;
use super::paths::PathArgs;
use super::run::{Misuse, inputs_or_stdin};
use super::targets::{Inputs, refuse_log_over};
use crate::app::Loader;
use crate::commands::migrate::{Dialect, Migration, config_file, migrate, read};
use crate::engine::Options;
use crate::object::stored::is_store_name;

#[derive(Args)]
pub struct MigrateArgs {
    /// Whose placeholders the input has
    #[arg(long, value_name = "TOOL")]
    from: Dialect,
    /// Rewrite the files in place
    #[arg(long)]
    write: bool,
    /// Search the values that SOPS has encrypted for Flux's placeholders. They stay encrypted
    #[arg(long)]
    decrypt: bool,
    /// The name that references give argocd-vault-plugin's store. For `vault`, a path loses its `data/`
    #[arg(long, value_name = "NAME", default_value = "vault", value_parser = store_name)]
    store_name: String,
    #[command(flatten)]
    paths: PathArgs,
    #[command(flatten)]
    messages: MessageArgs,
    #[command(flatten)]
    permissions: PermissionArgs,
}

fn store_name(text: &str) -> Result<String, &'static str> {
    is_store_name(text).then(|| text.to_owned()).ok_or("write small letters, digits and `-`")
}

pub fn command(
    MigrateArgs { from, write, decrypt, store_name, paths, mut messages, permissions }: MigrateArgs,
) -> Result<Exit, Misuse> {
    let paths = paths.all();
    if write && (paths.is_empty() || paths.iter().any(|path| path.as_os_str() == "-")) {
        return Err(Misuse::Flags("--write needs files or folders"));
    }
    let input = read(&inputs_or_stdin(&paths)?, from);
    let mut diagnostics = messages.sink();
    diagnostics.extend(input.faults);
    diagnostics.extend(Inputs(paths.clone()).refuse_targets(&[], &mut messages.log_file, &Default::default()));
    let rewritten = if write { &paths[..] } else { &[] };
    diagnostics.extend(refuse_log_over(&write.then(|| config_file(&paths)), &mut messages.log_file));
    let decryption = decrypt.then(|| Decrypt::Sources.with_keys(None, &mut diagnostics));
    let loader = Loader { permissions: permissions.permissions(users_cache()), ..Loader::default() };
    let options = Options { loader, decryption, ..Options::default() };
    let migrated =
        migrate(&input.sources, &Migration { dialect: from, rewritten, store: &store_name, options }, &mut diagnostics);
    let mut output = String::new();
    if write {
        migrated.rewrite_files(&input.sources, &paths, &mut diagnostics);
    } else {
        output = migrated.stream(&input.sources, &mut diagnostics);
    }
    Ok(ending::print(output, diagnostics, &messages))
}
