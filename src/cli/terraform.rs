//! The `terraform` command.

use std::path::PathBuf;

use clap::Args;
use clap::builder::BoolishValueParser;

use super::ending::Exit;
use super::flags::Common;
use super::run::{Misuse, Product, Run};
use super::step_flags::StepFlags;
use crate::commands::terraform::{self, Mappings, ModuleSettings, Provider, Rules};
use crate::diagnostics::{Code, Problem, Sink, problem};
use crate::object::{Documents, Files, Input, files};

#[derive(Args)]
pub struct TerraformArgs {
    /// The folder with Config Connector's ServiceMapping files
    #[arg(long, env = "PRERENDER_MAPPINGS", value_name = "DIR")]
    mappings: PathBuf,
    /// The output of `tofu providers schema -json`
    #[arg(long, env = "PRERENDER_PROVIDER_SCHEMA", value_name = "FILE")]
    provider_schema: PathBuf,
    /// Write sensitive values into the module, in place of variables
    #[arg(long, env = "PRERENDER_INLINE_SECRETS", value_parser = BoolishValueParser::new())]
    inline_secrets: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    flags: StepFlags,
}

pub fn command(args: TerraformArgs) -> Result<Exit, Misuse> {
    let mut run = Run::new(&args.common)?;
    run.inputs.0.extend([args.mappings.clone(), args.provider_schema.clone()]);
    let settings = args.read_settings(&mut run.diagnostics);
    args.flags.add_to(&mut run.options);
    let settings = run.diagnostics.ok(settings);
    Ok(run.execute(|stage| {
        let (Some(settings), false) = (settings, stage.has_failed()) else { return Product::report(String::new()) };
        let module = terraform::module(&settings, stage);
        if module.is_empty() && !args.common.allow_empty && !stage.has_failed() {
            let error = problem!(NoObjects, "no object became a Terraform resource");
            stage.diagnostics.push(error.help("if that is meant, pass --allow-empty"));
        }
        Product::report(format!("{:#}\n", module.into_json(&settings.provider)))
    }))
}

impl TerraformArgs {
    fn read_settings(&self, diagnostics: &mut Sink) -> Result<ModuleSettings, Problem> {
        let files = Documents::Text(Files::of_inputs([&Input::of_argument(&self.mappings)]));
        let items = files.parse(diagnostics).1;
        let mappings = Mappings::read(&items, diagnostics);
        if mappings.is_empty() {
            let error = problem!(NotForTerraform, "{} holds no ServiceMapping", self.mappings.display());
            return Err(error.help("they are in config/servicemappings of Config Connector's repository"));
        }
        let schema = if self.provider_schema.as_os_str() == "-" {
            files::read_stream("<stdin>", std::io::stdin().lock())?
        } else {
            files::read(&self.provider_schema)?
        };
        let provider = Provider::parse(schema.text().as_bytes()).map_err(|fault| {
            problem!(NotForTerraform, "{} is no schema of the Google provider: {fault}", self.provider_schema.display())
                .help("write it with `tofu providers schema -json`")
        })?;
        let rules = Rules::built_in().map_err(|cause| Problem::new(Code::SystemFailure, cause))?;
        Ok(ModuleSettings { mappings, provider, rules, inlines_secrets: self.inline_secrets })
    }
}
