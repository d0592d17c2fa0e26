//! What `--help` says beyond the flags: the commands by purpose, an example of each, and the syntax of references.

use std::fmt::Write;

/// A command's words, and an example of it.
type Example = (&'static str, &'static str);

const GROUPS: &[(&str, &[Example])] = &[
    ("Render", &[("render", "prerender --context prod app/"), ("fleet", "prerender fleet diff --base origin/main")]),
    (
        "Run one step",
        &[
            ("resolve", "prerender resolve --fixtures cluster/ --var REGION=eu app/"),
            ("wire", "prerender wire --config wiring.yaml app/"),
            ("strip", "kubectl get deploy -o yaml --show-managed-fields | prerender strip"),
            ("preserve", "prerender preserve --context prod --preset hpa app/"),
            ("checksum", "prerender checksum app/"),
        ],
    ),
    (
        "Review",
        &[
            ("check", "prerender app/ | prerender check"),
            ("diff", "prerender diff --context prod app/"),
            ("explain", "prerender explain --fixtures cluster/ app/"),
            ("inventory", "kubectl get all -o yaml | prerender inventory"),
        ],
    ),
    (
        "Move in or out",
        &[
            ("export", "prerender export --context prod -n shop --out-dir apps/shop"),
            ("migrate", "prerender migrate --from flux app/ | prerender --context prod"),
            ("terraform", "prerender terraform --mappings mappings/ --provider-schema schema.json infra/"),
        ],
    ),
    (
        "Set up",
        &[
            ("argocd", "prerender argocd convert applications/"),
            ("completions", "prerender completions bash > ~/.local/share/bash-completion/completions/prerender"),
        ],
    ),
];

const OF_SUBCOMMANDS: &[Example] = &[
    ("fleet render", "prerender fleet render --only 'eu*/web'"),
    ("fleet diff", "prerender fleet diff --base origin/main -o markdown"),
    ("fleet check", "prerender fleet check --message-format github"),
    ("fleet record", "prerender fleet record --context eu1=prod-eu --context us1=prod-us"),
    ("fleet explain", "prerender fleet explain --source 'configmap/cluster#domain'"),
    ("argocd generate", "prerender argocd generate --in-cluster --allow-project shop=shop"),
    ("argocd parameters", "prerender argocd parameters"),
    ("argocd discover", "prerender argocd discover"),
    ("argocd convert", "prerender argocd convert applications/ > converted.yaml"),
];

const CLOSING: &str = "\
Without a command, `render` runs:
  prerender --fixtures cluster/ app/    resolve against files that stand in for a cluster
  prerender --context prod app/         resolve against a cluster

`prerender help COMMAND` shows a command's flags and an example.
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
    for (words, example) in GROUPS.iter().flat_map(|(_, entries)| *entries).chain(OF_SUBCOMMANDS) {
        let with_example =
            |command: clap::Command| command.after_help(format!("{heading}Example:{heading:#}\n  {example}"));
        cli = match words.split_once(' ') {
            Some((parent, word)) => cli.mut_subcommand(parent, |parent| parent.mut_subcommand(word, with_example)),
            None => cli.mut_subcommand(words, with_example),
        };
    }
    cli.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}\n\n{CLOSING}"
    ))
}
