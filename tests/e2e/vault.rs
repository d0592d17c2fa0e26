//! The store `vault`, against a real server. A fake one only redirects, and fails as a proxy would.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::cluster::Cluster;
use crate::support::vault::Vault;
use crate::support::{Run, assert_contains, secret};

const READER: &str =
    r#"echo 'path "secret/data/shop/*" { capabilities = ["read"] }' | vault policy write reader - >&2"#;

/// Renders a Secret whose one value is `text`. `settings` are variables for the run.
fn render(vault: &Vault, settings: &str, text: &str) -> Run {
    vault.folder.write("app.yaml", secret("s", &serde_json::json!({"k": text}).to_string()));
    vault.shell(&format!("{settings} prerender --store vault=vault -o json app.yaml"))
}

#[track_caller]
fn value(run: Run) -> String {
    run.json()[0]["stringData"]["k"].as_str().unwrap().to_owned()
}

fn with_secrets() -> Vault {
    let vault = Vault::start();
    vault
        .shell(&format!(
            "vault kv put secret/shop/db password=first; vault kv put secret/shop/db password=hunter2-x; {READER}"
        ))
        .ok();
    vault
}

#[test]
fn each_reply_is_present_absent_or_a_failure() {
    let vault = with_secrets();
    let setup = r#"vault secrets enable -path=old/kv -version=1 kv; vault kv put old/kv/db password=in-kv1
echo '{"port": 5432, "tls": true, "map": {"b": 1, "a": "<"}}' | vault kv put secret/typed -
vault kv put 'secret/with+odd@näme' k=odd; vault kv put secret/other k=v
for name in deleted destroyed; do vault kv put secret/$name password=gone; done
vault kv delete secret/deleted; vault kv destroy -versions=1 secret/destroyed; vault secrets enable transit"#;
    vault.shell(setup).ok();
    let with_default = |settings: &str, address: &str| {
        render(&vault, settings, &format!("$(ref:vault:{address} | default \"absent\")"))
    };
    for (address, expected) in [
        ("secret/shop/db#password", "hunter2-x"),
        ("secret/shop/db?version=1#password", "first"),
        ("old/kv/db#password", "in-kv1"),
        ("secret/typed#port", "5432"),
        ("secret/typed#tls", "true"),
        ("secret/typed#map", r#"{"a":"<","b":1}"#),
        ("secret/with+odd@näme#k", "odd"),
        ("secret/shop/db#user", "absent"),
        ("secret/none#password", "absent"),
        ("old/kv/none#password", "absent"),
        ("secret/shop/db?version=9#password", "absent"),
        ("secret/deleted#password", "absent"),
        ("secret/destroyed#password", "absent"),
    ] {
        assert_eq!(value(with_default("", address)), expected, "{address}");
    }
    let reader = "VAULT_TOKEN=$(vault token create -policy=reader -field=token)";
    assert_eq!(value(with_default(reader, "secret/shop/db#password")), "hunter2-x");
    for (settings, address, cause) in [
        ("", "nowhere/db#password", "wrong mount"),
        ("", "secret/data/shop/db#password", "takes it: secret/shop/db"),
        ("", "secret#password", "is a mount"),
        ("", "transit/keys/a#password", "only KV"),
        ("", "old/kv/db?version=1#password", "only KV 2"),
        (reader, "secret/other#k", "403"),
        (reader, "secret/none#k", "403"),
        ("VAULT_TOKEN=wrong", "secret/shop/db#password", "403"),
        ("VAULT_TOKEN=", "secret/shop/db#password", "no token"),
        ("VAULT_NAMESPACE=team", "secret/shop/db#password", "has no namespaces"),
    ] {
        assert!(!with_default(settings, address).fails(&[cause]).contains("hunter2"));
    }
    vault.shell("vault write sys/quotas/rate-limit/slow path=old/kv/ rate=1 interval=1h; vault kv get old/kv/db").ok();
    with_default("VAULT_MAX_RETRIES=0", "old/kv/db#password").fails(&["429"]);
    vault.shell("vault operator seal").ok();
    with_default("VAULT_MAX_RETRIES=1", "secret/shop/db#password").fails(&["503", "sealed"]);
}

#[test]
fn each_secret_is_read_once_and_a_check_of_keys_reads_no_value() {
    let vault = with_secrets();
    vault.shell("vault kv put secret/b k=v; vault audit enable file file_path=$PWD/audit.log").ok();
    let requests = || {
        let paths = vault
            .shell("yq -p json -o yaml -N 'select(.type == \"request\") | .request.path' audit.log; : > audit.log")
            .ok();
        let mut paths = Vec::from_iter(paths.lines().filter(|path| !path.starts_with("sys/audit")).map(str::to_owned));
        paths.sort();
        paths
    };
    value(render(&vault, "", &"$(ref:vault:secret/shop/db#password) $(ref:vault:secret/b#k)".repeat(20)));
    let paths = requests();
    assert_eq!((&paths[..2], paths.len()), (&["secret/data/b", "secret/data/shop/db"].map(String::from)[..], 3));
    render(&vault, "PRERENDER_EXTERNAL_SECRETS=1", "$(ref:vault:secret/shop/db#pasword)")
        .fails(&["did you mean `password`"]);
    assert_eq!(requests(), ["secret/subkeys/shop/db", "sys/internal/ui/mounts/secret/shop/db"]);

    // This token may read the values, and not the keys alone.
    let settings = "VAULT_TOKEN=$(vault token create -policy=reader -field=token) PRERENDER_DEFER_SECRETS=1";
    render(&vault, settings, "$(ref:vault:secret/shop/db#pasword)").ok();
    render(&vault, &format!("{settings} PRERENDER_RECORD=r.yaml"), "$(ref:vault:secret/shop/db#password)").ok();
    assert_contains(&vault.folder.read("r.yaml"), &["password: (withheld"]);
}

#[test]
fn every_way_of_logging_in_works() {
    let (vault, cluster) = (with_secrets(), Cluster::shared());
    cluster.apply("vault", &[], "{apiVersion: v1, kind: ServiceAccount, metadata: {name: renderer}}");
    let binding = [
        "create",
        "clusterrolebinding",
        "vault",
        "--clusterrole=system:auth-delegator",
        "--serviceaccount=vault:renderer",
    ];
    cluster.kubectl(&binding, "").ok();
    vault.folder.write("jwt", cluster.kubectl(&["-n", "vault", "create", "token", "renderer"], "").ok());
    vault.folder.write("ca.b64", cluster.setting(".clusters[0].cluster.certificate-authority-data"));
    let setup = format!(
        r#"vault auth enable approle; vault write auth/approle/role/r token_policies=reader
vault read -field=role_id auth/approle/role/r/role-id > role; vault write -f -field=secret_id auth/approle/role/r/secret-id > id
base64 -d ca.b64 > ca.pem; vault auth enable -path=prod kubernetes
vault write auth/prod/config kubernetes_host={} kubernetes_ca_cert=@ca.pem disable_local_ca_jwt=true
vault write auth/prod/role/r bound_service_account_names=renderer bound_service_account_namespaces=vault token_policies=reader
openssl genrsa -out key.pem 2048; openssl rsa -in key.pem -pubout -out public.pem; url() {{ basenc --base64url -w0 | tr -d =; }}
claims=$(printf '{{"alg":"RS256"}}' | url).$(printf '{{"sub":"ci","aud":"vault","nbf":1,"iat":1,"exp":%d}}' $(($(date +%s) + 3600)) | url)
echo $claims.$(printf $claims | openssl dgst -sha256 -sign key.pem | url) > ci-jwt
vault auth enable jwt; vault write auth/jwt/config jwt_validation_pubkeys=@public.pem
vault write auth/jwt/role/ci role_type=jwt user_claim=sub bound_audiences=vault token_policies=reader
vault token create -policy=reader -field=token > token; echo >> token"#,
        cluster.setting(".clusters[0].cluster.server")
    );
    vault.shell(&setup).ok();
    let with = |settings: &str| {
        render(&vault, &format!("VAULT_TOKEN= {settings}"), "$(ref:vault:secret/shop/db#password | default \"x\")")
    };
    for settings in [
        "VAULT_ROLE_ID=$(cat role) VAULT_SECRET_ID_FILE=id",
        "VAULT_AUTH_METHOD=kubernetes VAULT_AUTH_MOUNT=prod VAULT_ROLE=r VAULT_KUBERNETES_JWT_TOKEN_PATH=jwt",
        "VAULT_AUTH_METHOD=jwt VAULT_ROLE=ci VAULT_JWT=$(cat ci-jwt)",
        "VAULT_TOKEN_FILE=token",
        "BAO_ADDR=$VAULT_ADDR VAULT_ADDR=wrong BAO_TOKEN=root",
        "; cp token .vault-token;",
    ] {
        assert_eq!(value(with(settings)), "hunter2-x", "{settings}");
    }
    let said = with("VAULT_ROLE_ID=$(cat role) VAULT_SECRET_ID=not-the-id").fails(&["error[login-failed]", "400"]);
    assert!(!said.contains("not-the-id"));
}

#[test]
fn a_server_is_trusted_only_by_its_authority() {
    let vault = Vault::start_in(None, &["-dev-tls"]);
    let with = |settings: &str| render(&vault, settings, "$(ref:vault:secret/ready#a)");
    with("").fails(&["can't set up TLS", "VAULT_CACERT"]);
    with("VAULT_CACERT=vault-ca.pem VAULT_TLS_SERVER_NAME=other.example.com").fails(&["can't set up TLS"]);
    for settings in [
        "VAULT_CACERT=vault-ca.pem",
        "VAULT_CACERT_BYTES=$(cat vault-ca.pem)",
        "VAULT_CAPATH=.",
        "VAULT_SKIP_VERIFY=true",
    ] {
        assert_eq!(value(with(settings)), "b", "{settings}");
    }
}

/// Gives its address. `reply` gets the number of each request and its path, and gives a status with any headers.
fn stand_in(reply: impl Fn(usize, &str) -> String + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (number, mut stream) in listener.incoming().flatten().enumerate() {
            let head = Vec::from_iter(
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()),
            );
            let status = reply(number, head[0].split(' ').nth(1).unwrap());
            _ = write!(stream, "HTTP/1.1 {status}\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{{}}");
        }
    });
    address
}

#[test]
fn a_standby_is_followed_a_fault_is_retried_and_a_proxys_404_is_no_answer() {
    let vault = with_secrets();
    let through = |address: String, more: &str| {
        render(&vault, &format!("VAULT_ADDR={address} {more}"), "$(ref:vault:secret/shop/db#password | default \"x\")")
    };
    let redirecting = |fault: fn(usize, &str) -> Option<&'static str>| {
        let active = vault.address.clone();
        stand_in(move |number, path| {
            fault(number, path).map_or_else(|| format!("307 Moved\r\nLocation: {active}{path}"), str::to_owned)
        })
    };
    let at_first = |number, _: &str| ["500 Fault", "412 Not yet\r\nRetry-After: 0"].get(number).copied();
    assert_eq!(value(through(redirecting(at_first), "")), "hunter2-x");
    through(redirecting(at_first), "VAULT_MAX_RETRIES=1").fails(&["412"]);
    through(redirecting(|_, path| path.contains("/data/").then_some("404 Not found")), "").fails(&["404"]);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    through(format!("http://{}", silent.local_addr().unwrap()), "PRERENDER_TIMEOUT=1s").fails(&["error[timed-out]"]);
}

#[test]
fn the_guides_recording_has_no_value_and_catches_a_misspelt_key() {
    // Recording again with no way into the store keeps what was known of it.
    let afterwards = "cat recordings/prod.yaml rendered/prod/shop/*
        prerender fleet record --context prod
        sed -i s/#password/#pasword/ apps/shop/db.yaml
        VAULT_TOKEN= prerender fleet render || echo failed";
    let output = crate::docs::follow("docs/guides/vault-to-pod.md", &Cluster::shared(), &Vault::start(), afterwards);
    assert_contains(
        &output,
        &["StoredSecret", "kind: ExternalSecret", "error[missing-secret]", "did you mean `password`", "failed"],
    );
    assert!(!output.contains("s3cr3t"), "{output}");
}
