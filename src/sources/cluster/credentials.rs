//! Gets the credentials that a kubeconfig doesn't hold as they are: a plugin's, and an OIDC provider's.

use std::io::{IsTerminal, Write};
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde_json::json;

use crate::diagnostics::{MASK, Problem, problem};
use crate::system::process::{self, RunError, Streams};
use crate::yaml::{encode_base64, parse_value};

const MOST_OUTPUT: u64 = 1 << 20;
const SHORTEST_TOKEN: usize = 20;

/// Replaces the user's `exec` section with the credentials that it gives.
///
/// `kube` would run the plugin three times, with no deadline, and quote its output.
pub fn run_plugin(user: &mut AuthInfo, deadline: Instant) -> Result<(), Problem> {
    let Some(plugin) = user.exec.take() else { return Ok(()) };
    let program =
        plugin.command.as_deref().ok_or(problem!(InvalidKubeconfig, "the kubeconfig's `exec` names no command"))?;
    let failed = |what: String| problem!(LoginFailed, "the credential plugin `{program}` {what}");
    let is_interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    let streams = Streams {
        stdin: if is_interactive { Stdio::inherit() } else { Stdio::null() },
        stderr: if std::io::stderr().is_terminal() { Stdio::inherit() } else { Stdio::piped() },
        on_stderr_line: pass_on,
        most_bytes: MOST_OUTPUT,
    };
    let timeout = deadline.saturating_duration_since(Instant::now());
    let result = process::run(&mut command(program, &plugin, is_interactive), streams, timeout);
    let stdout = result.map_err(|error| match &error {
        RunError::NotStarted(_) => failed(error.to_string()).help_if_any(plugin.install_hint.clone()),
        RunError::TimedOut => failed(error.to_string()).help("run it by hand, or raise --timeout"),
        // Its stderr has been shown already.
        _ => failed(error.to_string()),
    })?;
    let reply = parse_value(&String::from_utf8_lossy(&stdout)).ok();
    let field = |name| reply.as_ref().and_then(|reply| reply.str_at(&["status", name]));
    let token = field("token");
    let certificate = field("clientCertificateData").zip(field("clientKeyData"));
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

/// Replaces an `oidc` provider with its ID token.
///
/// The token is never renewed here. A provider may take each refresh token only once, and we don't write to the
/// kubeconfig, so renewing would log the user out of kubectl.
pub fn take_id_token(user: &mut AuthInfo) -> Result<(), Problem> {
    let Some(mut provider) = user.auth_provider.take_if(|provider| provider.name == "oidc") else { return Ok(()) };
    if user.token.is_none() {
        let token = provider.config.remove("id-token").filter(|token| !token.is_empty() && !has_expired(token));
        let problem = problem!(LoginFailed, "the OIDC token of the kubeconfig's user is missing or has expired").help(
            "run kubectl once with this context, as in `kubectl get --raw /version`; it renews and saves the token",
        );
        user.token = Some(token.ok_or(problem)?.into());
    }
    Ok(())
}

/// A token that doesn't say is left to the server.
fn has_expired(token: &str) -> bool {
    let expiry = || {
        let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
        serde_json::from_slice::<serde_json::Value>(&claims).ok()?["exp"].as_f64()
    };
    expiry().zip(SystemTime::UNIX_EPOCH.elapsed().ok()).is_some_and(|(expiry, now)| expiry <= now.as_secs_f64())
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

fn command(program: &str, plugin: &ExecConfig, is_interactive: bool) -> Command {
    let mut spec = json!({"interactive": is_interactive});
    if plugin.provide_cluster_info {
        spec["cluster"] = json!(plugin.cluster);
    }
    let variables = plugin.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value")));
    let mut command = Command::new(program);
    let request = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
    command.args(plugin.args.iter().flatten()).envs(variables).env("KUBERNETES_EXEC_INFO", request.to_string());
    command
}

/// Shows a line of the plugin's stderr at once. The plugin may be waiting for someone to enter a code from a CI log.
fn pass_on(line: &str) {
    // A login address is of use only if it is whole.
    let shown = |word: &str| if word.starts_with("https://") { word.to_owned() } else { without_tokens(word) };
    let _ = std::io::stderr().write_all(line.split_inclusive(' ').map(shown).collect::<String>().as_bytes());
}
