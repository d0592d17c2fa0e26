//! What `--help` says beyond the flags: the commands by purpose, an example of each, and the syntax of references.

use std::fmt::Write;

/// A command's words, and examples of it.
type Examples = (&'static str, &'static [&'static str]);

const GROUPS: &[(&str, &[Examples])] = &[
    (
        "Render",
        &[
            (
                "render",
                &[
                    "prerender --context prod -n shop app/ | kubectl --context prod -n shop apply -f -",
                    "prerender --fixtures cluster/ --var REGION=eu -k overlays/prod",
                    "prerender --context prod --store vault --build chart/ --values prod.yaml",
                ],
            ),
            ("fleet", &["prerender fleet render", "prerender fleet diff --flux clusters/prod --base main"]),
        ],
    ),
    (
        "Run one step",
        &[
            ("resolve", &["prerender resolve --fixtures cluster/ --var REGION=eu app/"]),
            ("wire", &["prerender wire --config wiring.yaml app/"]),
            ("strip", &["kubectl get deploy -o yaml --show-managed-fields | prerender strip"]),
            ("preserve", &["prerender preserve --context prod --preset hpa app/"]),
            ("checksum", &["prerender checksum app/"]),
        ],
    ),
    (
        "Review",
        &[
            ("check", &["prerender --context prod app/ | prerender check --context prod"]),
            ("diff", &["prerender diff --context prod app/", "prerender diff --base main --fixtures prod.yaml app/"]),
            ("explain", &["prerender explain --fixtures cluster/ app/"]),
            ("inventory", &["kubectl get all -o yaml | prerender inventory"]),
        ],
    ),
    (
        "Move in or out",
        &[
            ("export", &["prerender export --context prod -n shop --out-dir apps"]),
            ("migrate", &["prerender migrate --from flux --write app/"]),
            ("terraform", &["prerender terraform --mappings mappings/ --provider-schema schema.json infra/"]),
        ],
    ),
    (
        "Set up",
        &[
            ("argocd", &["prerender argocd convert applications/"]),
            ("completions", &["prerender completions bash > ~/.local/share/bash-completion/completions/prerender"]),
            ("version", &["prerender version"]),
        ],
    ),
];

const OF_SUBCOMMANDS: &[Examples] = &[
    ("fleet render", &["prerender fleet render --only 'eu*/web'"]),
    (
        "fleet diff",
        &[
            "prerender fleet diff --base origin/main -o markdown",
            "prerender fleet diff --flux clusters/prod --base main",
        ],
    ),
    ("fleet check", &["prerender fleet check --message-format github"]),
    ("fleet record", &["prerender fleet record --context eu1=prod-eu --context us1=prod-us"]),
    ("fleet explain", &["prerender fleet explain --source 'configmap/cluster#domain'"]),
    ("argocd generate", &["prerender argocd generate --in-cluster --allow-project shop=shop"]),
    ("argocd parameters", &["prerender argocd parameters"]),
    ("argocd discover", &["prerender argocd discover"]),
    ("argocd convert", &["prerender argocd convert applications/ > converted.yaml"]),
];

const OPENING: &str = "  \
  prerender --context prod app/                              fill in values, as `render` does
  prerender fleet diff --flux clusters/prod --base main      review a pull request
  prerender export --context prod -n shop --out-dir apps     bring a namespace into Git";

const CLOSING: &str = "\
`prerender help COMMAND` shows a command's examples and flags.
`prerender help references` shows the syntax of references, and the filters.
`prerender help messages` lists the codes of errors and warnings.";

pub const REFERENCES: &str = r#"A reference is $(ref:ADDRESS#FIELD | FILTER | ...), anywhere in a string value.
The input is searched first, and then the cluster or the fixtures.

Addresses:
  $(ref:REGION)                           a variable, from --var, --var-file or the config
  $(ref:settings#/db/port)                a field of a variable
  $(ref:configmap/cluster#domain)         one key of a ConfigMap in the same namespace
  $(ref:secret/db/login#password)         one key of the Secret `login` in the namespace `db`, decoded
  $(ref:service/web#/spec/ports/0/port)   any field of any object
  $(ref:live:secret/login#password)       the live object, even if the input has one of that name
  $(ref:vault:kv/shop/db#password)        one key of a secret in the outside store `vault`; see --store
  $$(ref:x)                               the text $(ref:x)

A reference that is a whole value takes the type of its field: `replicas: $(ref:COUNT)` gives a number.

Filters run from left to right:
  default "text", default $(ref:OTHER)    a value for when the object or field is missing
  optional                                remove the field if it is missing
  nonEmpty                                count empty text as missing
  number, boolean, string                 convert to that type
  json, jsonOrString, yaml                read text as JSON, as JSON if it is that, or as YAML
  get /a/b                                a field of the value so far
  base64, base64decode, urlencode         encode or decode
  encoded                                 the value is base64 already, so write it to a Secret's `data` as it is
  quote, jsonString                       escape for a JSON or YAML file, with or without the quotes
  indent, indent 4                        indent the later lines like this one, or by so many spaces
  trim, lower, upper                      edit text
  replace "a" "b", replaceFirst "a" "b"   replace every match, or the first
  sha256                                  the digest, in hexadecimal

Example:
  url: postgres://shop:$(ref:secret/db#password | urlencode)@$(ref:DB_HOST | default "db")/shop
"#;

pub fn describe(mut cli: clap::Command) -> clap::Command {
    let heading = *cli.get_styles().get_header();
    let name = *cli.get_styles().get_literal();
    let mut list = String::new();
    for (purpose, entries) in GROUPS {
        _ = writeln!(list, "{heading}{purpose}:{heading:#}");
        for command in entries.iter().filter_map(|(word, _)| cli.find_subcommand(word)) {
            _ = writeln!(list, "  {name}{:12}{name:#} {}", command.get_name(), command.get_about().unwrap_or_default());
        }
        list.push('\n');
    }
    for (words, examples) in GROUPS.iter().flat_map(|(_, entries)| *entries).chain(OF_SUBCOMMANDS) {
        let examples = format!("{heading}Examples:{heading:#}\n  {}", examples.join("\n  "));
        let with_examples = |command| with_examples(command, &examples);
        cli = match words.split_once(' ') {
            Some((parent, word)) => cli.mut_subcommand(parent, |parent| parent.mut_subcommand(word, with_examples)),
            None => cli.mut_subcommand(words, with_examples),
        };
    }
    let opening = format!("{{about}}\n\n{heading}Examples:{heading:#}\n{OPENING}\n\n{{usage-heading}} {{usage}}");
    cli.help_template(format!("{opening}\n\n{list}{CLOSING}"))
}

/// clap would describe each choice, and then give every flag a paragraph.
fn on_one_line(flag: clap::Arg) -> clap::Arg {
    let choices = Vec::from_iter(flag.get_possible_values().iter().map(|choice| choice.get_name().to_owned()));
    if choices.is_empty() || !flag.get_action().takes_values() || flag.is_hide_possible_values_set() {
        return flag.hide_env(true);
    }
    let help = format!("{} ({})", flag.get_help().unwrap_or_default(), choices.join(", "));
    flag.hide_env(true).hide_possible_values(true).help(help)
}

/// What holds for many flags is said once, at the end.
fn with_examples(command: clap::Command, examples: &str) -> clap::Command {
    let shown = Vec::from_iter(command.get_arguments().filter(|flag| !flag.is_hide_set()));
    let mut closing = Vec::new();
    if shown.iter().any(|flag| flag.get_value_names().is_some_and(|names| names == ["FIELD"])) {
        closing.push("A FIELD is [KIND:[NAME:]]PATH, as in deployment:web:/spec/replicas.".to_owned());
    }
    if shown.iter().any(|flag| flag.get_env().is_some()) {
        let without_variable = shown.iter().filter(|flag| flag.get_env().is_none()).filter_map(|flag| flag.get_long());
        let exceptions = Vec::from_iter(without_variable.map(|long| format!("--{long}"))).join(", ");
        let but = if exceptions.is_empty() { exceptions } else { format!(" These have none: {exceptions}.") };
        closing.push(format!("A flag has a variable too, as --log-file has PRERENDER_LOG_FILE.{but}"));
    }
    let template = format!("{{about}}\n\n{examples}\n\n{{usage-heading}} {{usage}}\n\n{{all-args}}{{after-help}}");
    let command = command.help_template(template).mut_args(on_one_line);
    if closing.is_empty() { command } else { command.after_help(closing.join("\n")) }
}
