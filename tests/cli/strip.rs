use serde_json::{Value, json};

use crate::support::{Folder, assert_contains, captures, config, prerender, read};

fn strip(flags: &[&str], input: &str) -> Value {
    prerender(&[&["strip", "-o", "json"], flags].concat(), input).json().remove(0)
}

#[test]
fn stripping_twice_changes_nothing() {
    for (_, capture) in captures() {
        let once = prerender(&["strip", capture.to_str().unwrap()], "").ok();
        assert!(
            !once.contains("managedFields") && !once.contains("last-applied-configuration") && !once.contains(" uid:")
        );
        assert_eq!(prerender(&["strip"], &once).ok(), once);
    }
}

#[test]
fn what_the_author_set_stays_and_what_was_allocated_goes() {
    for side in ["client", "server"] {
        let list = strip(&[&format!("fixtures/live/traps.{side}-applied.yaml")], "");
        let spec = |name: &str| {
            &list["items"].as_array().unwrap().iter().find(|item| item["metadata"]["name"] == name).unwrap()["spec"]
        };
        assert_eq!(spec("pinned-ip")["clusterIP"], "10.96.0.53");
        let balancer = spec("one-pinned-node-port");
        assert_eq!(
            [&balancer["ports"][0]["nodePort"], &balancer["ports"][1]["nodePort"], &balancer["clusterIP"]],
            [&json!(30080), &Value::Null, &Value::Null]
        );
        assert_eq!(
            [&spec("pinned")["volumeName"], &spec("bound-by-the-controller")["volumeName"]],
            [&json!("traps-pinned"), &Value::Null]
        );
        assert_eq!([&spec("migrate")["selector"], &spec("pinned-to-a-node")["volumes"]], [&Value::Null; 2]);
    }
}

#[test]
fn without_evidence_an_allocated_field_goes_with_a_warning() {
    let service = |metadata: &str, ip: &str| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: s, {metadata}}}, spec: {{clusterIP: {ip}, type: ClusterIP}}}}"
        )
    };
    let run = prerender(&["strip"], &service("uid: u", "10.0.0.1"));
    assert_contains(&run.stderr, &["warning", "/spec/clusterIP"]);
    assert!(!run.ok().contains("clusterIP"));
    assert_eq!(strip(&[], &service("uid: u", "None"))["spec"]["clusterIP"], "None");
    assert_eq!(strip(&[], &service("", "10.0.0.1"))["spec"]["clusterIP"], "10.0.0.1");
}

#[test]
fn users_remove_and_keep_more() {
    let input = "{apiVersion: x.io/v1, kind: Thing, metadata: {name: t}, spec: {a: {b: 1}, l: [{name: m, z: 1}, {name: o, z: 2}]}, status: {ip: 1, phase: 2}}";
    let thing =
        strip(&["--remove", "/spec/a/b", "--remove", "thing:t:/spec/l/[name=m]/z", "--keep", "/status/ip"], input);
    assert_eq!(
        (&thing["spec"], &thing["status"]),
        (&json!({"a": {}, "l": [{"name": "m"}, {"name": "o", "z": 2}]}), &json!({"ip": 1}))
    );
    let folder = Folder::with(&[(
        "r.yaml",
        &config("{strip: {remove: [{select: {kind: Thing}, path: /spec}, /nothing], keep: [/status]}}"),
    )]);
    let run = folder.prerender(&["-c", "r.yaml"], input);
    assert_eq!(run.stderr, "", "a field that is absent needn't be removed");
    assert_eq!(run.ok(), "{apiVersion: x.io/v1, kind: Thing, metadata: {name: t}, status: {ip: 1, phase: 2}}");
}

/// A large output is written some items at a time.
#[test]
fn a_large_export_is_stripped_as_its_parts_are() {
    fn enlarged(list: &str) -> String {
        const COPIES: usize = 120;
        if let Ok(mut list) = serde_json::from_str::<Value>(list) {
            list["items"] = vec![list["items"].as_array().unwrap().clone(); COPIES].concat().into();
            return serde_json::to_string_pretty(&list).unwrap() + "\n";
        }
        let (start, end) = (list.find("\n- ").unwrap(), list.find("\nkind: List").unwrap());
        [&list[..start], &list[start..end].repeat(COPIES), &list[end..]].concat()
    }
    for way in ["client", "server"] {
        let yaml = read(format!("fixtures/live/traps.{way}-applied.yaml"));
        let json = prerender(&["resolve", "-o", "json"], &yaml).ok();
        for export in [yaml, json] {
            let large = enlarged(&export);
            assert!(large.len() > 4 << 20);
            let stripped = |text: &str| prerender(&["strip"], text).ok();
            assert!(stripped(&large) == enlarged(&stripped(&export)), "{way}: {}", &export[..20]);
        }
    }
}
