//! Asks a server about kinds that aren't built in, and no more widely than the name needs.

use super::api::{Api, Reply, encode};
use crate::diagnostics::{Problem, problem};
use crate::kinds::{Kind, Scope};
use crate::yaml::{Node, Value};

const JSON: &str = "application/json";
/// Every group's kinds in one reply. A server that lacks it lists the groups instead.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

pub struct Served {
    pub kinds: Vec<ServedKind>,
    /// A group that could not say what it serves.
    pub silent_group: Option<String>,
}

pub struct ServedKind {
    pub kind: Kind,
    /// Its objects can be listed and created, as metrics can't.
    pub is_authored: bool,
}

pub async fn kinds(api: &Api<'_>, group: Option<&str>, version: Option<&str>) -> Result<Served, Problem> {
    let kinds = match (group, version) {
        (Some(""), version) => in_version(api, "", version.unwrap_or("v1")).await?,
        (Some(group), Some(version)) => in_version(api, group, version).await?,
        (Some(group), None) => match read(api, &format!("/apis/{}", encode(group)), JSON).await? {
            Some(description) => in_group(api, &description).await?,
            None => Vec::new(),
        },
        (None, _) => return in_all_groups(api).await,
    };
    Ok(Served { kinds, silent_group: None })
}

async fn read(api: &Api<'_>, url: &str, accept: &str) -> Result<Option<Value>, Problem> {
    match api.get(url, accept, &format!("discover the kinds at {url}")).await? {
        Reply::Body(body) if body.str_at(&["kind"]).is_some_and(|kind| kind.starts_with("API")) => Ok(Some(body)),
        Reply::NotFound => Ok(None),
        _ => Err(problem!(ReadFailed, "the reply from {url} doesn't describe an API")),
    }
}

async fn in_all_groups(api: &Api<'_>) -> Result<Served, Problem> {
    let reply = read(api, "/apis", AGGREGATED).await?.ok_or(problem!(ReadFailed, "the server has no /apis"))?;
    let (mut kinds, mut silent) = (Vec::new(), None);
    for group in reply.items_at(&["items"]) {
        let name = group.str_at(&["metadata", "name"]).unwrap_or_default();
        for served in group.items_at(&["versions"]) {
            let version = served.str_at(&["version"]).unwrap_or_default();
            if served.str_at(&["freshness"]) == Some("Stale") {
                silent = Some(format!("{name}/{version}"));
            }
            kinds.extend(served.items_at(&["resources"]).iter().filter_map(|resource| {
                let is_namespaced = resource.str_at(&["scope"]) == Some("Namespaced");
                kind(
                    name,
                    version,
                    resource.str_at(&["responseKind", "kind"])?,
                    resource.str_at(&["resource"])?,
                    is_namespaced,
                    resource,
                )
            }));
        }
    }
    for group in reply.items_at(&["groups"]) {
        match in_group(api, group).await {
            Ok(found) => kinds.extend(found),
            Err(_) => silent = group.str_at(&["name"]).map(str::to_owned),
        }
    }
    Ok(Served { kinds, silent_group: silent })
}

/// Versions come in the server's order of preference.
async fn in_group(api: &Api<'_>, description: &Node<'_>) -> Result<Vec<ServedKind>, Problem> {
    let mut kinds = Vec::new();
    for version in description.items_at(&["versions"]).iter().filter_map(|version| version.str_at(&["version"])) {
        kinds.extend(in_version(api, description.str_at(&["name"]).unwrap_or_default(), version).await?);
    }
    Ok(kinds)
}

async fn in_version(api: &Api<'_>, group: &str, version: &str) -> Result<Vec<ServedKind>, Problem> {
    let root = if group.is_empty() { "/api".to_owned() } else { format!("/apis/{}", encode(group)) };
    let reply = read(api, &format!("{root}/{}", encode(version)), JSON).await?;
    let resources = reply.iter().flat_map(|reply| reply.items_at(&["resources"]));
    let kinds = resources.filter_map(|resource| {
        let is_namespaced = resource.get("namespaced").and_then(Node::as_bool) == Some(true);
        kind(group, version, resource.str_at(&["kind"])?, resource.str_at(&["name"])?, is_namespaced, resource)
    });
    Ok(kinds.collect())
}

/// None for a subresource, or for a resource that can't be read.
fn kind(
    group: &str,
    version: &str,
    name: &str,
    plural: &str,
    is_namespaced: bool,
    resource: &Node,
) -> Option<ServedKind> {
    let words = |key| resource.items_at(&[key]).iter().filter_map(Node::as_str);
    let allows = |wanted: &str| words("verbs").any(|verb| verb == wanted);
    let singular = resource.str_at(&["singularResource"]).or(resource.str_at(&["singularName"]));
    let kind = Kind {
        plural: plural.to_owned().into(),
        short_names: words("shortNames").chain(singular).collect::<Vec<_>>().join(" ").into(),
        scope: if is_namespaced { Scope::Namespaced } else { Scope::Cluster },
        ..Kind::guessed(group, version, name)
    };
    (!plural.contains('/') && allows("get"))
        .then(|| ServedKind { kind, is_authored: allows("list") && allows("create") })
}
