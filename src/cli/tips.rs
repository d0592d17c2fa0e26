//! What to say to someone who types a command or a flag of kubectl's, kustomize's or Helm's.

use std::ffi::OsStr;

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, ErrorKind};

pub const CLUSTER: &str = "--cluster takes no name, and reads the current context; for another, write --context NAME";

const SEVERAL_ROOTS: &str = "this follows one cluster's folder, in place of a Fleet; for several, run it for each, \
                             or list them in a Fleet as `clusters: [{name: prod, flux: clusters/prod}, …]`";

pub fn for_command(word: &str) -> Option<&'static str> {
    Some(match word {
        "lint" | "validate" => "to validate, run `prerender PATH | prerender check`, or `prerender fleet check`",
        "build" | "kustomize" => "to build a kustomization and render it, run `prerender -k DIR`",
        "template" => "to build a chart and render it, run `prerender --build CHART --values FILE`",
        "apply" | "install" | "upgrade" => "prerender only reads a cluster; run `prerender PATH | kubectl apply -f -`",
        "get" => "to read a namespace, run `prerender export --context NAME -n NAMESPACE`",
        _ => return None,
    })
}

fn for_fleet_command(word: &str) -> Option<&'static str> {
    match word {
        "lint" | "validate" => Some("to validate, run `prerender fleet check`"),
        "build" | "template" => Some("to build and render every app, run `prerender fleet render`"),
        _ => None,
    }
}

fn for_flag(flag: &str, is_for_fleet: bool) -> Option<&'static str> {
    Some(match flag {
        "--set" | "--set-string" | "--var" if is_for_fleet => {
            "give a cluster or an app `vars` or `values` in the Fleet"
        }
        "--cluster" | "--context" | "-n" | "--namespace" if is_for_fleet => "to choose, write --only CLUSTER[/APP]",
        "--set" | "--set-string" | "--set-json" | "--set-file" => {
            "--var NAME=VALUE sets a variable for $(ref:NAME), and --values FILE sets a chart's values"
        }
        "--env-file" => "--var-file FILE reads variables",
        "--kube-context" => "write --context NAME",
        "--color" | "--no-color" => "a terminal gets colour; NO_COLOR=1 turns it off, and CLICOLOR_FORCE=1 on",
        "--server-side" => "`prerender diff` takes --apply-mode server; to apply, pipe the output to kubectl",
        "--dry-run" => "prerender only reads a cluster; `prerender diff` shows what applying would change",
        "--write" | "-w" | "--in-place" | "-i" => "only `migrate --write` edits its input; the rest take --out-dir DIR",
        "-A" | "--all-namespaces" => "one run has one namespace, which -n NAMESPACE names",
        "-l" | "--selector" => "only `diff` and `export` choose objects by their labels",
        _ => return None,
    })
}

fn with_tip(mut error: clap::Error, tip: &'static str) -> clap::Error {
    error.remove(ContextKind::SuggestedArg);
    error.remove(ContextKind::SuggestedSubcommand);
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![StyledStr::from(tip)]));
    error
}

/// Puts a tip of ours in place of clap's, which go by spelling alone.
pub fn improve(mut error: clap::Error, command: &OsStr) -> clap::Error {
    let is_for_fleet = command == "fleet";
    // It lists the flags that variables have set, as if they were required.
    error.remove(ContextKind::Usage);
    let text = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let flag = text(ContextKind::InvalidArg);
    let tip = match error.kind() {
        ErrorKind::UnknownArgument if command == "export" && !flag.starts_with('-') => {
            Some("`export` takes no PATH; choose with -n NAMESPACE, --kind KIND and --name NAME")
        }
        ErrorKind::UnknownArgument => for_flag(&flag, is_for_fleet),
        ErrorKind::InvalidSubcommand if is_for_fleet => for_fleet_command(&text(ContextKind::InvalidSubcommand)),
        ErrorKind::ArgumentConflict if flag.starts_with("--flux") || flag.starts_with("--argocd") => {
            Some(SEVERAL_ROOTS)
        }
        ErrorKind::TooManyValues if flag == "--cluster" => Some(CLUSTER),
        ErrorKind::InvalidValue
            if flag.starts_with("--output") && text(ContextKind::InvalidValue).contains(['.', '/']) =>
        {
            Some("-o names a format; write `> FILE` for a file, or --out-dir DIR for a folder of manifests")
        }
        _ => None,
    };
    // This is the advice to write `-- --flag`, which would name a file.
    if error.kind() == ErrorKind::UnknownArgument {
        error.remove(ContextKind::Suggested);
    }
    match tip {
        Some(tip) => with_tip(error, tip),
        None => error,
    }
}
