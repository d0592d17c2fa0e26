//! Gets a token for Vault.

use std::time::Instant;

use serde_json::json;

use super::client::{Client, encode_path};
use super::settings::{invalid, setting, text_of};
use crate::diagnostics::{Code, Problem, problem};

const SERVICE_ACCOUNT_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/// The variable, or the file that the one with `_FILE` names.
fn credential(name: &str) -> Result<Option<String>, Problem> {
    match setting(name) {
        Some(value) => Ok(Some(value.trim().to_owned())),
        None => setting(&format!("{name}_FILE")).map(|file| text_of(&file)).transpose(),
    }
}

fn required(name: &str, value: Option<String>) -> Result<String, Problem> {
    value.ok_or_else(|| invalid(name, "is not set, and this login needs it"))
}

pub fn log_in(client: Client, deadline: Instant) -> Result<Client, Problem> {
    let token = credential("TOKEN")?;
    let usual = if token.is_none() && setting("ROLE_ID").is_some() { "approle" } else { "token" };
    let method = setting("AUTH_METHOD").unwrap_or_else(|| usual.to_owned());
    let with_role = |jwt: String| {
        Ok::<_, Problem>(json!({"role": required("ROLE", setting("ROLE").or(setting("ROLE_ID")))?, "jwt": jwt}))
    };
    let (body, own_mount) = match &*method {
        "token" => return client.with_token(token.map_or_else(stored_token, |token| Ok(Some(token)))?),
        "approle" => (
            json!({"role_id": required("ROLE_ID", credential("ROLE_ID")?)?, "secret_id": credential("SECRET_ID")?}),
            None,
        ),
        "jwt" => (with_role(required("JWT", credential("JWT")?)?)?, None),
        "kubernetes" => {
            let file = setting("KUBERNETES_JWT_TOKEN_PATH").unwrap_or_else(|| SERVICE_ACCOUNT_TOKEN.to_owned());
            (with_role(credential("JWT")?.map_or_else(|| text_of(&file), Ok)?)?, setting("KUBERNETES_MOUNT_POINT"))
        }
        _ => return Err(invalid("AUTH_METHOD", "is none of token, approle, kubernetes and jwt")),
    };
    let mount = setting("AUTH_MOUNT").or(own_mount).unwrap_or_else(|| method.clone());
    let mount = mount.trim_matches('/').trim_start_matches("auth/");
    let reply = client.post(&format!("auth/{}/login", encode_path(mount)), &body.to_string(), deadline)?;
    match reply.body.str_at(&["auth", "client_token"]) {
        Some(token) => client.with_token(Some(token.to_owned())),
        None => Err(client.refusal(&reply, &format!("log in at auth/{mount}")).recoded(Code::LoginFailed)),
    }
}

/// What `vault login` has left. An agent may add a token of its own, so it needs none.
fn stored_token() -> Result<Option<String>, Problem> {
    match std::env::var_os("HOME")
        .map(|home| std::path::Path::new(&home).join(".vault-token"))
        .filter(|file| file.exists())
    {
        Some(file) => text_of(&file.to_string_lossy()).map(Some),
        None if setting("AGENT_ADDR").is_some() => Ok(None),
        None => Err(problem!(LoginFailed, "there is no token for Vault")
            .help("run `vault login`, or set VAULT_TOKEN or VAULT_AUTH_METHOD")),
    }
}
