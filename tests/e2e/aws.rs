//! The script for AWS Secrets Manager, with the real `aws` against moto.

use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::charts::shell;
use crate::support::vault::{free_port, wait_until};
use crate::support::{Folder, command, repository, secret};

struct Moto(Child);

impl Drop for Moto {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_secret_is_a_map_or_one_value_and_only_a_missing_one_is_absent() {
    let (folder, port) = (Folder::with(&[]), free_port());
    let mut server = command("moto_server");
    server.args(["-H", "127.0.0.1", "-p", &port.to_string()]).stdout(Stdio::null()).stderr(Stdio::null());
    let moto = Moto(server.spawn().unwrap());
    wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    let run = |script: &str| {
        let settings = "AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_REGION=eu-west-1 AWS_EC2_METADATA_DISABLED=true AWS_MAX_ATTEMPTS=1";
        shell(&folder, &format!("export {settings} AWS_ENDPOINT_URL=http://127.0.0.1:{port}; {script}"))
    };
    let setup = r#"add() { aws secretsmanager create-secret --name "$@" --query ARN --output text; }
add prod/db --secret-string '{"password": "first"}' >&2
aws secretsmanager put-secret-value --secret-id prod/db --secret-string '{"password": "hunter2-x", "port": 5432}' >&2
add binary --secret-binary AAEC >&2
add token --secret-string $'two\nlines\t \n'"#;
    let arn = run(setup).ok();
    let render = |data: serde_json::Value| {
        folder.write("app.yaml", secret("s", &data.to_string()));
        let script = repository().join("integrations/stores/aws-secrets-manager");
        run(&format!("prerender --store aws=exec:{} --timeout 2m -o json app.yaml", script.display()))
    };
    let references = json!({
        "now": "$(ref:aws:prod/db#password):$(ref:aws:prod/db#port)",
        "before": "$(ref:aws:prod/db?version=AWSPREVIOUS#password)",
        "whole": format!("$(ref:aws:{})", arn.trim()),
        "none": "$(ref:aws:prod/none#password | default \"absent\")",
    });
    let expected = json!({"now": "hunter2-x:5432", "before": "first", "whole": "two\nlines\t \n", "none": "absent"});
    assert_eq!(render(references).json()[0]["stringData"], expected);
    render(json!({"k": "$(ref:aws:binary | default \"x\")"})).fails(&["printed nothing"]);
    drop(moto);
    render(json!({"k": "$(ref:aws:prod/db#password | default \"x\")"})).fails(&["error[read-failed]"]);
}
