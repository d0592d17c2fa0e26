//! Runs a kubeconfig's credential plugin. `kube` would run it three times, with no deadline, and quote its output.

use std::io::{BufRead, BufReader, IsTerminal, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde_json::json;

use crate::krm::{MASK, Problem};
use crate::yaml::{encode_base64, parse_value};

const MOST_OUTPUT: u64 = 1 << 20;
const SHORTEST_TOKEN: usize = 20;

/// Replaces the user's `exec` section with the credentials that it gives.
pub fn run_plugin(user: &mut AuthInfo, deadline: Instant) -> Result<(), Problem> {
    let Some(plugin) = user.exec.take() else { return Ok(()) };
    let program = plugin.command.as_deref().ok_or("the kubeconfig's `exec` names no command")?;
    let failed = |what: String| Problem::new(format!("the credential plugin `{program}` {what}"));
    let mut child = command(program, &plugin).spawn().map_err(|error| Problem {
        help: plugin.install_hint.clone(),
        ..failed(format!("can't be started: {error}"))
    })?;
    let (stdout, stderr) = (
        child.stdout.take().map(|pipe| read_aside(pipe, |_| {})),
        child.stderr.take().map(|pipe| read_aside(pipe, pass_on)),
    );
    let text = |pipe: Option<Receiver<String>>| {
        pipe.and_then(|pipe| pipe.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok())
            .unwrap_or_default()
    };
    let status = wait(&mut child, deadline)
        .ok_or_else(|| failed("timed out".into()).help("run it by hand, or raise --timeout"))?;
    if !status.success() {
        let said = text(stderr)
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .map(|line| format!(": {}", without_tokens(line)));
        return Err(failed(format!("failed ({status}){}", said.unwrap_or_default())));
    }
    let reply = parse_value(&text(stdout)).ok();
    let field = |name| reply.as_ref().and_then(|reply| reply.str_at(&["status", name]));
    let (token, certificate) = (field("token"), field("clientCertificateData").zip(field("clientKeyData")));
    if token.is_none() && certificate.is_none() {
        return Err(failed("gave neither a token nor a certificate".into()));
    }
    user.token = token.map(Into::into).or(user.token.take());
    if let Some((certificate, key)) = certificate {
        user.client_certificate_data = Some(encode_base64(certificate.as_bytes()));
        user.client_key_data = Some(encode_base64(key.as_bytes()).into());
    }
    Ok(())
}

/// A failing plugin may quote a token. Its value is unknown here, so each long word with a digit is masked.
fn without_tokens(line: &str) -> String {
    let is_separator = |letter: char| !letter.is_ascii_alphanumeric() && !"-._~+/=".contains(letter);
    let mask = |piece: &str| {
        let word = piece.trim_end_matches(is_separator);
        let may_be_token = word.len() >= SHORTEST_TOKEN && word.contains(|letter: char| letter.is_ascii_digit());
        if may_be_token { piece.replacen(word, MASK, 1) } else { piece.to_owned() }
    };
    line.split_inclusive(is_separator).map(mask).collect()
}

fn command(program: &str, plugin: &ExecConfig) -> Command {
    let may_interact = plugin.interactive_mode != Some(ExecInteractiveMode::Never);
    let (interactive, is_watched) = (may_interact && std::io::stdin().is_terminal(), std::io::stderr().is_terminal());
    let mut spec = json!({"interactive": interactive});
    if plugin.provide_cluster_info {
        spec["cluster"] = json!(plugin.cluster);
    }
    let variables = plugin.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value")));
    let mut command = Command::new(program);
    command
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env(
            "KUBERNETES_EXEC_INFO",
            json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}).to_string(),
        )
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .stderr(if is_watched { Stdio::inherit() } else { Stdio::piped() });
    command
}

/// A plugin may be waiting for someone to act on this line, as on a device code in a CI log.
fn pass_on(line: &str) {
    // A login address is of use only if it is whole.
    let words = line
        .split_inclusive(' ')
        .map(|word| if word.starts_with("https://") { word.to_owned() } else { without_tokens(word) });
    let _ = std::io::stderr().write_all(words.collect::<String>().as_bytes());
}

fn read_aside(pipe: impl Read + Send + 'static, on_line: fn(&str)) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || {
        let lines = BufReader::new(pipe.take(MOST_OUTPUT)).split(b'\n').map_while(Result::ok);
        let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned() + "\n");
        let _ = sender.send(lines.inspect(|line| on_line(line)).collect());
    });
    receiver
}

/// Ends the child if the deadline comes first.
fn wait(child: &mut Child, deadline: Instant) -> Option<ExitStatus> {
    while Instant::now() < deadline {
        match child.try_wait() {
            Ok(None) => std::thread::sleep(Duration::from_millis(2)),
            Ok(status) => return status,
            Err(_) => break,
        }
    }
    let _ = child.kill().and_then(|()| child.wait());
    None
}
