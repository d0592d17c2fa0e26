//! The KV engines of Vault and OpenBao. Only a secret that doesn't exist is absent: any other refusal fails the run.

mod client;
mod login;
mod settings;

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use http::StatusCode;

use super::{Fetched, Store, withheld};
use crate::diagnostics::{Code, Problem, problem};
use crate::object::stored::split_version;
use crate::yaml::Node;
use client::{Client, Reply, encode_path};

/// No namespace has this name, so only a server that ignores namespaces answers for it.
const NO_NAMESPACE: &str = "prerender-no-such-namespace";

/// It is not contacted until a secret is needed.
#[derive(Default)]
pub struct Vault {
    client: OnceLock<Result<Client, Problem>>,
    /// Locked while one is asked for, since the next secret is most likely in the same.
    mounts: Mutex<Vec<Mount>>,
}

#[derive(Clone)]
struct Mount {
    /// It ends with a slash.
    path: String,
    is_versioned: bool,
}

/// A secret's place in its mount.
struct Located<'l> {
    client: &'l Client,
    mount: Mount,
    inside: &'l str,
    version: Option<&'l str>,
}

impl Vault {
    fn locate<'l>(&'l self, whole: &'l str, deadline: Instant) -> Result<Located<'l>, Problem> {
        let (path, version) = split_version(whole.trim_start_matches('/'));
        let connect = || login::log_in(Client::from_environment()?, deadline);
        let client = self.client.get_or_init(connect).as_ref().map_err(Problem::clone)?;
        let mut mounts = self.mounts.lock().unwrap_or_else(PoisonError::into_inner);
        let mount = match mounts.iter().find(|mount| path.starts_with(&mount.path)) {
            Some(known) => known.clone(),
            None => mounts.push_mut(mount_of(client, path, deadline)?).clone(),
        };
        let Some(inside) = path.strip_prefix(&mount.path) else {
            return Err(problem!(MalformedReference, "{path} is a mount of Vault's, and no secret in it"));
        };
        if version.is_some_and(|version| !mount.is_versioned || !version.parse().is_ok_and(|number: u32| number > 0)) {
            return Err(problem!(
                MalformedReference,
                "{path} can't have that version: only KV 2 has versions, from 1 on"
            ));
        }
        Ok(Located { client, mount, inside, version })
    }
}

fn mount_of(client: &Client, path: &str, deadline: Instant) -> Result<Mount, Problem> {
    let question = format!("sys/internal/ui/mounts/{}", encode_path(path));
    let reply = client.get(&question, deadline)?;
    let Some(mount) = reply.body.str_at(&["data", "path"]).filter(|_| reply.status == StatusCode::OK) else {
        let problem = client.refusal(&reply, &format!("find the mount of {path}"));
        let help = "Vault says the same of a wrong mount, an expired token, and a policy that allows nothing there";
        return Err(problem.help_if_any((reply.status == StatusCode::FORBIDDEN).then_some(help)));
    };
    // To read from another engine may make a new password each time.
    if let Some(engine) = reply.body.str_at(&["data", "type"]).filter(|engine| !["kv", "generic"].contains(engine)) {
        return Err(problem!(ReadFailed, "{mount} is a `{engine}` engine, and only KV is read"));
    }
    if let Some(namespace) = client.namespace()
        && client.get_in(&format!("{namespace}/{NO_NAMESPACE}"), &question, deadline)?.status == StatusCode::OK
    {
        let problem =
            problem!(ReadFailed, "this Vault has no namespaces, and would give the root's secrets for `{namespace}`");
        return Err(problem.help("unset VAULT_NAMESPACE, or correct VAULT_ADDR"));
    }
    Ok(Mount { path: mount.to_owned(), is_versioned: reply.body.str_at(&["data", "options", "version"]) == Some("2") })
}

impl Located<'_> {
    /// `endpoint` is one of KV 2's. Its reply has the contents in a field of that name.
    fn get(&self, endpoint: &str, deadline: Instant) -> Fetched {
        let Self { client, mount, inside, version } = self;
        let (between, field) = match mount.is_versioned {
            true => (format!("{endpoint}/"), &["data", endpoint][..]),
            false => (String::new(), &["data"][..]),
        };
        let query = version.map(|version| format!("?version={version}")).unwrap_or_default();
        let reply = client.get(&(encode_path(&[&mount.path, &between, *inside].concat()) + &query), deadline)?;
        let path = format!("{}{inside}", mount.path);
        match reply.body.dig(field).filter(|contents| contents.is_map()) {
            Some(contents) if reply.status == StatusCode::OK => Ok(Some(contents.to_value())),
            _ if !says_absent(&reply) => Err(client.refusal(&reply, &format!("read {path}"))),
            _ if let Some(meant) = inside.strip_prefix("data/").filter(|_| mount.is_versioned) => {
                let problem =
                    problem!(MalformedReference, "Vault has no {path}, and that looks like a path of its API");
                Err(problem.help(format!("write it as `vault kv get` takes it: {}{meant}", mount.path)))
            }
            _ => Ok(None),
        }
    }
}

/// A wrong mount, a wrong path of the API and a proxy give a 404 too, with other words.
fn says_absent(Reply { status, body }: &Reply) -> bool {
    let is_deleted = body.dig(&["data", "metadata"]).is_some_and(Node::is_map);
    let has_no_error = body.get("errors").is_some_and(Node::is_empty_collection);
    *status == StatusCode::NOT_FOUND && body.items_at(&["warnings"]).is_empty() && (is_deleted || has_no_error)
}

impl Store for Vault {
    fn read(&self, path: &str, deadline: Instant) -> Fetched {
        self.locate(path, deadline)?.get("data", deadline)
    }

    fn keys(&self, path: &str, deadline: Instant) -> Option<Fetched> {
        let located = match self.locate(path, deadline) {
            Ok(located) => Some(located).filter(|located| located.mount.is_versioned)?,
            Err(problem) => return Some(Err(problem)),
        };
        match located.get("subkeys", deadline) {
            // That takes a permission of its own.
            Err(problem) if problem.code == Code::ReadRefused => None,
            fetched => Some(fetched.map(|found| found.as_ref().map(withheld))),
        }
    }
}
