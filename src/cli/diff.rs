//! The `diff` command.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};

use super::ending::Exit;
use super::flags::Common;
use super::report::{self, DiffFormat};
use super::revisions::Earlier;
use super::run::{Misuse, Product, Run, refuse_if};
use super::step_flags::StepFlags;
use crate::commands::ObjectFilter;
use crate::commands::diff::{self, DiffOptions, Method};
use crate::commands::report::{Compared, Comparison};
use crate::diagnostics::problem;
use crate::kinds::KindName;
use crate::object::{Address, LabelSelector, Labels, Selector, Target};
use crate::output::Destination;

#[derive(Args)]
#[command(next_help_heading = "Comparison")]
pub struct DiffArgs {
    /// The report's format
    #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT", default_value = "text")]
    output: DiffFormat,
    /// Compare with a Git revision, checkout or file, not live state
    #[arg(long, env = "PRERENDER_BASE", value_name = "REV|DIR|FILE", value_parser = NonEmptyStringValueParser::new())]
    base: Option<String>,
    /// Don't compare this field
    #[arg(long, env = "PRERENDER_IGNORE", value_name = "FIELD")]
    ignore: Vec<Target>,
    /// Also list the objects that exist only live; needs --selector
    #[arg(long, env = "PRERENDER_PRUNE", value_parser = BoolishValueParser::new())]
    prune: bool,
    #[command(flatten)]
    filter: FilterArgs,
    /// How they will be applied [default: as before]
    #[arg(long, env = "PRERENDER_APPLY_MODE", value_name = "MODE")]
    apply_mode: Option<Method>,
    /// Who will apply them [default: who did]
    #[arg(long, env = "PRERENDER_FIELD_MANAGER", value_name = "NAME")]
    field_manager: Option<String>,
    /// Show secret values
    #[arg(long, env = "PRERENDER_REVEAL_SECRETS", value_parser = BoolishValueParser::new())]
    reveal_secrets: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    flags: StepFlags,
}

#[derive(Args)]
pub struct FilterArgs {
    /// Only this kind
    #[arg(long, env = "PRERENDER_KIND", value_delimiter = ',')]
    kind: Vec<KindName>,
    /// Only objects of this name; takes `*`
    #[arg(long, env = "PRERENDER_NAME", value_delimiter = ',')]
    name: Vec<String>,
    /// Only objects whose labels fit this, written as for kubectl
    #[arg(short = 'l', long, env = "PRERENDER_SELECTOR", value_name = "SELECTOR")]
    selector: Option<LabelSelector>,
    /// Leave these out: KIND[/NAME] or KEY=VALUE
    #[arg(long, env = "PRERENDER_EXCLUDE", value_name = "OBJECTS", value_delimiter = ',', value_parser = exclusion)]
    exclude: Vec<Selector>,
}

impl From<FilterArgs> for ObjectFilter {
    fn from(args: FilterArgs) -> Self {
        Self { kinds: args.kind, names: args.name, labels: args.selector.unwrap_or_default(), excluded: args.exclude }
    }
}

fn exclusion(text: &str) -> Result<Selector, String> {
    if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
        let [key, value] = [key, value].map(|word| word.trim().to_owned());
        if key.is_empty() || !key.chars().chain(value.chars()).all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        {
            return Err("write KEY=VALUE".into());
        }
        return Ok(Selector { labels: Labels([(key, value)].into()), ..Selector::default() });
    }
    Address::parse_kubectl(text).map(Selector::from)
}

impl DiffArgs {
    fn refuse_conflicts(&self) -> Result<(), Misuse> {
        let Some(base) = &self.base else {
            let has_labels = self.filter.selector.as_ref().is_some_and(|selector| selector.keys().next().is_some());
            let message = "--prune needs -l KEY=VALUE, the labels of the objects that are yours";
            return refuse_if(self.prune && !has_labels, message);
        };
        let Common { live, recording, .. } = &self.common;
        let reads_cluster = live.access().is_some() || recording.record.is_some();
        refuse_if(reads_cluster, "--base reads no cluster: pass a recording with --fixtures")?;
        let message = "--prune, --apply-mode and --field-manager are for live state, and can't go with --base";
        refuse_if(self.prune || self.apply_mode.is_some() || self.field_manager.is_some(), message)?;
        let paths = self.common.paths();
        let reads_stdin = paths.is_empty() || paths.iter().any(|path| path.as_os_str() == "-");
        refuse_if(reads_stdin && !PathBuf::from(base).is_file(), "--base needs a PATH to look up there")
    }
}

pub fn command(args: DiffArgs) -> Result<Exit, Misuse> {
    args.refuse_conflicts()?;
    let options = DiffOptions {
        filter: args.filter.into(),
        ignored: args.ignore,
        method: args.apply_mode,
        field_manager: args.field_manager,
        prunes: args.prune,
        reveals_secrets: args.reveal_secrets,
    };
    let mut run = Run::new(&args.common)?;
    args.flags.add_to(&mut run.options);
    run.options.destination = Destination::Report;
    run.inputs.0.extend(args.base.iter().map(PathBuf::from).filter(|base| base.exists()));
    let mut earlier = None;
    if let Some(base) = &args.base {
        run.options.traces = true;
        let opened = Earlier::open(base, &args.common, &mut run);
        let Some(opened) = run.diagnostics.ok(opened) else { return Ok(run.fail()) };
        earlier = Some(opened);
    }
    Ok(run.execute(|stage| {
        let (verdicts, is_base_broken) = match earlier {
            Some(earlier) => earlier.compare(&options, stage),
            None if stage.has_failed() => (Vec::new(), false),
            None => (diff::compare(&options, stage), false),
        };
        if verdicts.is_empty() && !args.common.allow_empty && !stage.has_failed() {
            let help = "check the filters; if that is meant, pass --allow-empty";
            stage.diagnostics.push(problem!(NoObjects, "no object is left to compare").help(help));
        }
        let base = args.base.unwrap_or_else(|| "live".into());
        let (renders, broken_in_base) =
            (vec![Compared { verdicts, ..Compared::default() }], Vec::from_iter(is_base_broken.then(|| base.clone())));
        Product::Report(report::write(
            &Comparison { renders, base, broken_in_base, ..Comparison::default() },
            args.output,
        ))
    }))
}
