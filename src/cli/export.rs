//! The `export` command.

use std::sync::Arc;

use clap::Args;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};

use super::diff::FilterArgs;
use super::ending::Exit;
use super::flags::{Format, LiveArgs, MessageArgs, RecordArgs};
use super::out_dir::FolderArgs;
use super::run::{Misuse, Product, Run};
use super::step_flags::StripArgs;
use super::targets::Inputs;
use super::terminal::Progress;
use crate::engine::{Options, Session, StepName};
use crate::functions::resolve::ResolveConfig;
use crate::functions::strip::StripConfig;
use crate::kinds::KindName;
use crate::krm::{Diagnostic, Documents, Files, files};
use crate::reports::{Filter, export};
use crate::yaml::Syntax;

#[derive(Args)]
// An export does these two in any case.
#[command(mut_arg("defaults", |flag| flag.hide(true)), mut_arg("drop_generated", |flag| flag.hide(true)))]
pub struct ExportArgs {
    /// The namespace to read
    #[arg(short, long, env = "PRERENDER_NAMESPACE", value_parser = NonEmptyStringValueParser::new())]
    namespace: String,
    #[command(flatten)]
    filter: FilterArgs,
    /// The output's syntax [default: yaml]
    #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    folder: FolderArgs,
    /// Leave the folder alone, and exit 3 if it is out of date
    #[arg(long, env = "PRERENDER_VERIFY", value_parser = BoolishValueParser::new())]
    verify: bool,
    /// Accept a namespace with nothing to export
    #[arg(long, env = "PRERENDER_ALLOW_EMPTY", value_parser = BoolishValueParser::new())]
    allow_empty: bool,
    #[command(flatten)]
    messages: MessageArgs,
    #[command(flatten)]
    live: LiveArgs,
    #[command(flatten)]
    strip: StripArgs,
}

pub fn command(args: ExportArgs) -> Result<Exit, Misuse> {
    let ExportArgs { namespace, filter, output, folder, verify, allow_empty, messages, live, strip } = args;
    let recording = RecordArgs { verify, ..RecordArgs::default() };
    let conflict = (verify && folder.out_dir.is_none()).then_some("--verify needs --out-dir");
    Misuse::unless_none(conflict.or(live.conflict()).or(Format::conflict(output, &folder)))?;
    let (filter, progress) = (Filter::from(filter), Arc::new(Progress::new()));
    let options =
        Options { namespace: Some(namespace.clone()), allows_empty: true, ..live.options(&messages, &progress, None) };
    let (objects, faults) = Session::open(&options, |mut session| {
        (export::objects(&filter, &mut session.stage), session.take_diagnostics())
    });
    let mut run = Run { options, messages, recording, inputs: Inputs(Vec::from_iter(live.kubeconfig)), progress };
    if faults.iter().any(Diagnostic::is_error) {
        return Ok(run.fail(faults));
    }

    let mut input = Files::default();
    input.add(files::read_stream("<export>", objects.as_bytes()));
    input.faults.extend(faults);
    run.options.input = Documents::Text(input);
    run.options.steps = Some(vec![StepName::Strip]);
    run.options.strip = StripConfig { defaults: true, drop_generated: true, ..strip.into() };
    let keeps_secrets =
        folder.write_secrets || (folder.out_dir.is_none() && filter.kinds.iter().any(KindName::is_secret));
    Ok(run.execute(|session| {
        session.run_steps();
        let stage = &mut session.stage;
        if !keeps_secrets {
            export::leave_out_secrets(stage);
        }
        ResolveConfig::default().warn_of_lookalikes(stage);
        if stage.items.is_empty() && !allow_empty {
            let error = Diagnostic::error(format!("there is nothing to export from the namespace `{namespace}`"));
            stage.diagnostics.push(error.help("check its name and the filters; if that is meant, pass --allow-empty"));
        }
        // Lines of the intermediate stream mean nothing to the user.
        stage.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.place = None);
        Product::manifests(
            folder,
            Some(format!("the namespace {namespace}")),
            Some(output.map_or(Syntax::Yaml, Syntax::from)),
        )
    }))
}
