//! The `export` command.

use clap::Args;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};

use super::diff::FilterArgs;
use super::ending::Exit;
use super::flags::{FolderArgs, LiveArgs, MessageArgs, RecordArgs, syntax};
use super::run::{Misuse, Product, Run, refuse_if};
use super::step_flags::StripArgs;
use crate::commands::{ObjectFilter, export};
use crate::diagnostics::problem;
use crate::engine::Options;
use crate::kinds::KindName;
use crate::object::Item;
use crate::output::folder::Origin;
use crate::secrets::PublicKey;
use crate::yaml::Syntax;

#[derive(Args)]
#[command(next_help_heading = "Export")]
// An export always removes defaults and generated objects, so those two flags are hidden.
#[command(mut_arg("defaults", |flag| flag.hide(true)), mut_arg("drop_generated", |flag| flag.hide(true)))]
pub struct ExportArgs {
    /// The namespace to read
    #[arg(short, long, env = "PRERENDER_NAMESPACE", value_parser = NonEmptyStringValueParser::new())]
    namespace: String,
    #[command(flatten)]
    filter: FilterArgs,
    /// The output's syntax [default: yaml]
    #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT", value_parser = syntax())]
    output: Option<Syntax>,
    #[command(flatten)]
    folder: FolderArgs,
    /// A `secret/NAME#KEY` that other objects may hold; takes `*`
    #[arg(long, env = "PRERENDER_PUBLIC", value_name = "KEY", value_delimiter = ',', value_parser = |text: &str| PublicKey::try_from(text.to_owned()))]
    public: Vec<PublicKey>,
    /// Leave the folder alone, and exit 3 if it is out of date
    #[arg(long, env = "PRERENDER_VERIFY", value_parser = BoolishValueParser::new())]
    verify: bool,
    /// Accept a namespace with nothing to export
    #[arg(long, env = "PRERENDER_ALLOW_EMPTY", value_parser = BoolishValueParser::new())]
    allow_empty: bool,
    #[command(flatten)]
    live: LiveArgs,
    #[command(flatten)]
    strip: StripArgs,
    #[command(flatten)]
    messages: MessageArgs,
}

pub fn command(args: ExportArgs) -> Result<Exit, Misuse> {
    let ExportArgs { namespace, filter, output, folder, public, verify, allow_empty, messages, live, strip } = args;
    let recording = RecordArgs { verify, ..RecordArgs::default() };
    refuse_if(verify && folder.out_dir.is_none(), "--verify needs --out-dir")?;
    live.refuse_conflicts()?;
    folder.refuse_json(output)?;
    let filter = ObjectFilter::from(filter);
    let has_folder = folder.out_dir.is_some();
    let keeps_secrets = folder.write_secrets || (!has_folder && filter.kinds.iter().any(KindName::is_secret));
    let mut run = Run { diagnostics: messages.sink(), messages, recording, folder, ..Run::default() };
    // The app has no input: its objects come from live state.
    run.app.namespace = Some(namespace.clone());
    run.options = Options { allows_empty: true, ..live.options(&run.progress, None, &mut run.diagnostics) };
    run.options.steps.only = Some(Vec::new());
    run.inputs.0.extend(live.kubeconfig);
    Ok(run.execute_with_origin(|stage| {
        export::export(&filter, strip.into(), keeps_secrets, public, stage);
        if stage.items.is_empty() && !allow_empty && !stage.has_failed() {
            let problem = problem!(NoObjects, "there is nothing to export from the namespace `{namespace}`");
            let help = "check that the namespace exists, and the filters; to accept that, pass --allow-empty";
            stage.diagnostics.push(problem.help(help));
        }
        // Only a folder has files to remove, and finding out which may take more reads.
        let covers: Box<dyn Fn(&Item) -> bool + Sync> =
            if has_folder { Box::new(export::coverage(filter, keeps_secrets, stage)) } else { Box::new(|_| false) };
        (Product::Manifests(output.or(Some(Syntax::Yaml))), Origin::Export { namespace, covers })
    }))
}
