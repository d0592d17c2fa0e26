//! Files as editors, shells and other tools really write them.

use std::process::Stdio;

use crate::support::{BINARY, Folder, command, config, prerender};

const INPUT: &str =
    "apiVersion: v1\nkind: Thing\nmetadata:\n  name: t\nv: $(ref:cm/c#k) $(ref:GRÜSS)\nscript: |\n  a\n  b\n";
const LIVE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\ndata:\n  k: 世界\n";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(unit).collect()
}

fn forms(yaml: &str) -> Vec<(&'static str, Vec<u8>)> {
    // Under another kind and with its references escaped, any document passes through as JSON.
    let as_data = yaml.replace("$(", "$$(").replace("kind: ", "kind: Quoted");
    let json = prerender(&["resolve", "-o", "json"], &as_data).ok().replace("Quoted", "");
    let list = |items: &str| format!("{{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [{items}]}}");
    vec![
        ("a BOM", format!("\u{feff}{yaml}").into()),
        ("CRLF", yaml.replace('\n', "\r\n").into()),
        ("UTF-16LE", utf16(yaml, u16::to_le_bytes)),
        ("UTF-16BE", utf16(yaml, u16::to_be_bytes)),
        ("no final line break", yaml.trim_end().into()),
        ("empty documents", format!("---\n---\nnull\n---\n# comment\n---\n{yaml}...\n---\n~\n").into()),
        ("a directive", format!("%YAML 1.1\n---\n{yaml}").into()),
        ("tab-indented JSON", json.replace("  ", "\t").into()),
        ("JSON with a BOM", format!("\u{feff}{json}").into()),
        ("nested Lists", list(&list(&json)).into()),
    ]
}

#[test]
fn every_form_of_input_fixtures_and_config_gives_the_same_object() {
    let clean = [INPUT, LIVE, &config("{resolve: {env: [{name: GRÜSS, value: dich}]}}")];
    for (role, text) in clean.iter().enumerate() {
        for (form, bytes) in forms(text) {
            let names = ["ein gabe/ü.yaml", "cluster ü/live.yaml", "r ü.yaml"];
            let folder =
                Folder::with(&[("ein gabe/values.yaml", "replicas: 1\n"), ("cluster ü/ci.yml", "- run: make\n")]);
            names.iter().zip(clean).for_each(|(name, text)| _ = folder.write(name, text));
            folder.write(names[role], bytes);
            let run = folder.prerender(&["ein gabe", "--fixtures", "cluster ü", "-c", names[2], "-o", "json"], "");
            assert_eq!(run.code, 0, "{form} in {}: {}", names[role], run.stderr);
            let mut object = crate::support::json_values(run.stdout.trim_start_matches('\u{feff}')).remove(0);
            while object["kind"] == "List" {
                object = object["items"][0].take();
            }
            assert_eq!([&object["v"], &object["script"]], ["世界 dich", "a\nb\n"], "{form} in {}", names[role]);
        }
    }
}

#[test]
fn the_items_of_a_typed_list_have_its_kind() {
    let list = r#"{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "c", "uid": "u"}, "data": {"k": "x"}}]}"#;
    let folder = Folder::with(&[("live.json", list)]);
    assert!(folder.prerender(&["--fixtures", "live.json", "--var", "GRÜSS=y"], INPUT).ok().contains("v: x y"));
    assert_eq!(prerender(&[], list).ok(), list.replace(r#", "uid": "u""#, ""));
}

#[test]
fn what_cannot_be_read_names_its_cause() {
    let folder = Folder::with(&[]);
    let cases: [(&[u8], &str); 5] = [
        (b"---\n\xef\xbb\xbfkind: A\n", "BOM"),
        (b"kind: A\nname: gr\xfc\xdf\n", "line 2 is not UTF-8"),
        (b"kind: A\nspec:\n\ta: 1\n", "tab"),
        (b"kind: A\rspec: 1\r", "carriage return"),
        ("kind:\u{a0}A\napiVersion: v1\n".as_bytes(), "non-breaking space"),
    ];
    for (bytes, cause) in cases {
        folder.prerender(&[&folder.write("a.yaml", bytes)], "").fails(&["a.yaml", cause]);
    }
}

#[test]
fn a_cut_off_export_is_called_that() {
    prerender(&[], "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Service\n").fails(&["no `kind`", "cut off"]);
}

#[test]
fn a_quote_that_the_next_one_closes_is_called_unclosed() {
    prerender(&[], "kind: Service\nx: \"abc\ny: 1\nz: \"q\"\n").fails(&["may not be closed"]);
}

#[test]
fn a_fault_in_a_json_string_is_shown_where_it_is() {
    prerender(&[], "{\"kind\": \"Secret\", \"a\": \"ééé\u{1}\"}").fails(&["control character", "at column 29"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_pipe_ends_quietly_and_a_failed_write_fails() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let write_to = |stdout: Stdio| command(BINARY).arg("fixtures/shop").stdout(stdout).output().unwrap();
    let closed = write_to(writer.into());
    assert_eq!((closed.status.code(), closed.stderr.len()), (Some(0), 0));
    let full = write_to(std::fs::File::options().write(true).open("/dev/full").unwrap().into());
    assert_eq!(full.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&full.stderr).contains("can't write the output"));
}
