//! Seeded files of every format give the values that `sops decrypt` gives. `SOPS_SEED` and `SOPS_COUNT` choose others.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::sops::Vault;
use crate::support::config;

const TEXTS: [&str; 24] = [
    "plain",
    "",
    "yes",
    "0644",
    "1.10",
    "null",
    "two words",
    " lead",
    "trail ",
    "a #b",
    "a;b",
    "a=b=c",
    "a: b",
    "\"quoted\"",
    "'single'",
    "é☃🔑",
    "back\\slash",
    "$HOME ${x}",
    "<&>",
    "tab\tbed",
    "one\ntwo",
    "ends\n",
    "`tick`",
    "2024-01-02",
];
const NUMBERS: [&str; 11] =
    ["0", "-7", "1.0", "1.50", "-0.0", "1e21", "1e-7", "0.1", "9007199254740992", "true", "null"];
const YAML_SCALARS: [&str; 12] = [
    "0x10",
    "0o17",
    "1_000",
    "9223372036854775807",
    "~",
    "False",
    "off",
    "1:30",
    "2024-01-02",
    "2001-12-14T21:59:43.10-05:00",
    "!!binary aGk=",
    "!!str 1",
];
const KEYS: [&str; 7] = ["a", "on", "b_unencrypted", "with.dot", "é", "sops", "1"];

struct Generator(TestRng);

impl Generator {
    fn pick<'t>(&mut self, all: &[&'t str]) -> &'t str {
        all[self.0.random_range(0..all.len())]
    }

    /// In flow style, which is JSON unless `is_yaml`.
    fn value(&mut self, depth: usize, is_yaml: bool) -> String {
        match self.0.random_range(0..if depth == 0 { 3 } else { 6 }) {
            0 => self.pick(&NUMBERS).to_owned(),
            1 if is_yaml => self.pick(&YAML_SCALARS).to_owned(),
            1 | 2 => json!(self.pick(&TEXTS)).to_string(),
            3 => format!(
                "[{}]",
                Vec::from_iter((0..self.0.random_range(0..4)).map(|_| self.value(depth - 1, is_yaml))).join(", ")
            ),
            _ => {
                let mut entries = Vec::new();
                if is_yaml && depth < 3 && self.0.random_bool(0.3) {
                    entries.push(format!("<<: {{a: {}, merged: {}}}", self.value(0, true), self.value(0, true)));
                }
                for key in KEYS {
                    if self.0.random_bool(0.4) {
                        entries.push(format!("\"{key}\": {}", self.value(depth - 1, is_yaml)));
                    }
                }
                format!("{{{}}}", entries.join(", "))
            }
        }
    }

    fn file(&mut self, format: &str) -> Vec<u8> {
        let mut text = String::new();
        for number in 0..6 {
            let name = format!("v{number}{}", self.pick(&["", "", "_unencrypted"]));
            let word = self.pick(&TEXTS);
            text += &match format {
                "yaml" => {
                    let lead = if number == 0 { "" } else { self.pick(&["", "", "# Why.\n", "---\n"]) };
                    format!(
                        "{lead}{name}:\n- {}\n{}- {}\n",
                        self.value(3, true),
                        self.pick(&["", "# Next.\n"]),
                        self.value(0, true)
                    )
                }
                "json" => format!("{}\"{name}\": {}", if number == 0 { "{" } else { "," }, self.value(3, false)),
                "env" => format!("{}{name}={}\n", self.pick(&["", "\n", "# Why.\n"]), word.replace('\n', "\\n")),
                "ini" => {
                    let lead = if self.0.random_bool(0.4) {
                        format!("[s{number}]\n")
                    } else {
                        self.pick(&["", "; Why.\n"]).into()
                    };
                    // SOPS itself can't read back a quoted value that it leaves in the clear.
                    let word = if name.ends_with("unencrypted") { word.trim_matches(['"', '\'']) } else { word };
                    format!(
                        "{lead}{name} = \"\"\"{word} \"\"\"\nw{number} = {}\n",
                        self.pick(&["", "1", "a b", "`a;b`"])
                    )
                }
                _ => word.to_owned(),
            };
        }
        text += match format {
            "json" => "}",
            "yaml" => self.pick(&["", "---\n"]),
            _ => "",
        };
        let noise = (0..if format == "bin" { 9 } else { 0 }).map(|_| self.0.random::<u8>());
        text.into_bytes().into_iter().chain(noise).collect()
    }
}

#[test]
fn generated_files_give_the_values_that_sops_gives() {
    let setting = |name, usual: u64| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let seed = setting("SOPS_SEED", 1).to_le_bytes().repeat(4);
    let mut generator = Generator(TestRng::from_seed(RngAlgorithm::ChaCha, &seed));
    let vault = Vault::new();
    vault.0.write("render.yaml", config("{resolve: {allowSecretsIn: [{}]}}"));
    let count = setting("SOPS_COUNT", 60) as usize;
    let mut compared = 0;
    for format in ["yaml", "json", "env", "ini", "yaml", "bin"].into_iter().cycle().take(count) {
        let (name, plain) = (format!("v.{format}"), generator.file(format));
        let shown = String::from_utf8_lossy(&plain).into_owned();
        vault.0.write(&format!("app/{name}"), plain);
        let rule = generator.pick(&["", "", "mac_only_encrypted: true", "encrypted_regex: '^(v[0-3]|a|data)$'"]);
        vault.0.write("rules.yaml", format!("creation_rules: [{{{rule}}}]"));
        vault.shell(&format!("sops --config rules.yaml encrypt -i --age $(age-keygen -y key) app/{name}")).ok();
        if vault.shell(&format!("sops decrypt app/{name} > plain.{format}")).code != 0 {
            continue;
        }
        compared += 1;

        vault.0.write("app/kustomization.yaml", format!("secretGenerator: [{{name: s, files: [f={name}]}}]"));
        let built = vault.shell("prerender --decrypt all --build app -o json").json();
        let ours = STANDARD.decode(built[0]["data"]["f"].as_str().unwrap().replace('\n', "")).unwrap();
        if !matches!(format, "yaml" | "json") {
            assert_eq!(ours, std::fs::read(vault.0.path(&format!("plain.{format}"))).unwrap(), "{shown}");
        }
        if format == "bin" {
            continue;
        }
        vault.0.write(&format!("built.{format}"), ours);

        let is_flat = matches!(format, "env" | "ini");
        let list_names = if is_flat {
            format!("sops decrypt --output-type json app/{name} | tee plain.json")
        } else {
            format!("cat plain.{format}")
        };
        let names = vault.shell(&format!("{list_names} | yq -p yaml -o yaml -N -r 'to_entries[] | select((.value | tag) != \"!!map\" or (.value | length) > 0) | .key'")).ok();
        let spec = Vec::from_iter(names.split_whitespace().map(|name| format!("$(ref:{name})")));
        vault.0.write("t.json", json!({"apiVersion": "a/v1", "kind": "A", "spec": spec}).to_string());
        let read = |file: &str| -> Value {
            let command = format!("prerender t.json -c render.yaml --decrypt sources --var-file {file}");
            vault.shell(&command).json()[0]["spec"].take()
        };
        let theirs = read(&if is_flat { "plain.json".to_owned() } else { format!("plain.{format}") });
        assert!(theirs.as_array().is_some_and(|values| !values.is_empty()), "{shown}");
        assert_eq!(read(&format!("app/{name}")), theirs, "{shown}");
        if !is_flat {
            assert_eq!(read(&format!("built.{format}")), theirs, "{shown}");
        }
    }
    assert!(compared * 6 >= count * 5, "SOPS has read back only {compared} of its own files");
}

#[test]
fn a_dotenv_file_that_sops_still_reads_after_an_editors_changes_is_read() {
    let vault = Vault::new();
    vault.0.write("a.yaml", crate::support::secret("a", "{a: $(ref:A)}"));
    for edit in ["1,2s/$/\\r/", "/lastmodified/s/Z$/+00:00/"] {
        vault.0.write("v.env", "A=hunter2\n");
        let prepare = format!("sops encrypt -i --age $(age-keygen -y key) v.env && sed -i '{edit}' v.env");
        assert_eq!(vault.shell(&format!("{prepare} && sops decrypt v.env")).ok(), "A=hunter2\n");
        let rendered = vault.shell("prerender a.yaml --decrypt sources --var-file v.env -o json").json();
        assert_eq!(rendered[0]["stringData"]["a"], "hunter2");
    }
}
