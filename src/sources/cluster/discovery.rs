//! Asks a server about kinds that aren't built in, and no more widely than the name needs.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIGroupList, APIResource, APIResourceList};
use kube::core::discovery::v2::{ACCEPT_AGGREGATED_DISCOVERY_V2, APIGroupDiscoveryList, APIResourceDiscovery};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::api::{Api, JSON, Reply, encode, version_path};
use crate::diagnostics::{Problem, problem};
use crate::kinds::{Kind, Scope};
use crate::yaml::{Node, from_node_without};

pub struct Served {
    pub kinds: Vec<ServedKind>,
    /// The groups that could not say what they serve.
    pub silent_groups: Vec<String>,
}

pub struct ServedKind {
    pub kind: Kind,
    /// Its objects can be listed and created. That is not so for metrics, for example.
    pub is_authored: bool,
}

/// What `/apis` gives: every group's kinds at once or, from an older server, only the groups.
#[derive(Deserialize)]
#[serde(tag = "kind")]
enum AllGroups {
    APIGroupDiscoveryList(APIGroupDiscoveryList),
    APIGroupList(APIGroupList),
}

pub async fn kinds(api: &Api<'_>, group: Option<&str>, version: Option<&str>) -> Result<Served, Problem> {
    let kinds = match (group, version) {
        (Some(""), version) => in_version(api, "", version.unwrap_or("v1")).await?.unwrap_or_default(),
        (Some(group), Some(version)) => in_version(api, group, version).await?.unwrap_or_default(),
        (Some(group), None) => match read(api, &format!("/apis/{}", encode(group)), JSON).await? {
            Some(description) => in_group(api, &description).await?,
            None => Vec::new(),
        },
        (None, _) => return in_all_groups(api).await,
    };
    Ok(Served { kinds, silent_groups: Vec::new() })
}

async fn read<T: DeserializeOwned>(api: &Api<'_>, url: &str, accept: &str) -> Result<Option<T>, Problem> {
    let body = match api.get(url, accept, &format!("discover the kinds at {url}")).await? {
        Reply::Body(body) => parse(&body),
        Reply::NotFound => return Ok(None),
        Reply::Expired => None,
    };
    body.map(Some).ok_or_else(|| problem!(ReadFailed, "the reply from {url} doesn't describe an API"))
}

fn parse<T: DeserializeOwned>(body: &Node) -> Option<T> {
    // These types have a default for every field, so any other JSON would pass for an API without kinds.
    if !body.str_at(&["kind"])?.starts_with("API") {
        return None;
    }
    // Go may write an empty list as null, which `kube`'s types refuse.
    from_node_without(body, &body.find_all(&|node| node.is_null())).ok()
}

async fn in_all_groups(api: &Api<'_>) -> Result<Served, Problem> {
    let mut served = Served { kinds: Vec::new(), silent_groups: Vec::new() };
    let reply = read(api, "/apis", ACCEPT_AGGREGATED_DISCOVERY_V2).await?;
    match reply.ok_or_else(|| problem!(ReadFailed, "the server has no /apis"))? {
        AllGroups::APIGroupDiscoveryList(list) => {
            for group in list.items {
                let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
                for listed in group.versions {
                    let version = listed.version.unwrap_or_default();
                    if listed.freshness.as_deref() == Some("Stale") {
                        served.silent_groups.push(format!("{name}/{version}"));
                    }
                    let resources = listed.resources.into_iter().filter_map(from_aggregated);
                    served.kinds.extend(resources.filter_map(|resource| served_kind(&name, &version, resource)));
                }
            }
        }
        AllGroups::APIGroupList(list) => {
            for group in list.groups {
                match in_group(api, &group).await {
                    Ok(kinds) => served.kinds.extend(kinds),
                    Err(_) => served.silent_groups.push(group.name),
                }
            }
        }
    }
    Ok(served)
}

/// Versions come in the server's order of preference.
async fn in_group(api: &Api<'_>, group: &APIGroup) -> Result<Vec<ServedKind>, Problem> {
    let mut kinds = Vec::new();
    for listed in &group.versions {
        let path = version_path(&group.name, &listed.version);
        let silent = || problem!(ReadFailed, "the server lists the API {path}, which is not answering");
        kinds.extend(in_version(api, &group.name, &listed.version).await?.ok_or_else(silent)?);
    }
    Ok(kinds)
}

/// None if the server doesn't have this version.
async fn in_version(api: &Api<'_>, group: &str, version: &str) -> Result<Option<Vec<ServedKind>>, Problem> {
    let list: Option<APIResourceList> = read(api, &version_path(group, version), JSON).await?;
    Ok(list
        .map(|list| list.resources.into_iter().filter_map(|resource| served_kind(group, version, resource)).collect()))
}

fn from_aggregated(resource: APIResourceDiscovery) -> Option<APIResource> {
    Some(APIResource {
        kind: resource.response_kind?.kind?,
        name: resource.resource?,
        namespaced: resource.scope.as_deref() == Some("Namespaced"),
        short_names: Some(resource.short_names),
        singular_name: resource.singular_resource.unwrap_or_default(),
        verbs: resource.verbs,
        ..APIResource::default()
    })
}

/// None for a subresource, or for a resource that can't be read.
fn served_kind(group: &str, version: &str, resource: APIResource) -> Option<ServedKind> {
    let allows = |wanted: &str| resource.verbs.iter().any(|verb| verb == wanted);
    if resource.name.contains('/') || !allows("get") {
        return None;
    }
    let mut other_names = resource.short_names.unwrap_or_default();
    other_names.push(resource.singular_name);
    let kind = Kind {
        plural: resource.name.into(),
        short_names: other_names.join(" ").trim_end().to_owned().into(),
        scope: if resource.namespaced { Scope::Namespaced } else { Scope::Cluster },
        ..Kind::guessed(group, version, &resource.kind)
    };
    Some(ServedKind { kind, is_authored: allows("list") && allows("create") })
}

#[cfg(test)]
mod tests {
    use super::{APIResourceList, AllGroups, parse};
    use crate::yaml::parse_value;

    #[test]
    fn both_forms_of_the_list_of_groups_are_read_and_other_replies_are_not() {
        let groups = |text| parse::<AllGroups>(&parse_value(text).unwrap());
        let aggregated = "{kind: APIGroupDiscoveryList, items: [{versions: [{resources: [{verbs: null}]}]}]}";
        assert!(matches!(groups(aggregated), Some(AllGroups::APIGroupDiscoveryList(list)) if list.items.len() == 1));
        let plain = "{kind: APIGroupList, apiVersion: v1, groups: [{name: a, versions: [{version: v1}]}]}";
        assert!(matches!(groups(plain), Some(AllGroups::APIGroupList(list)) if list.groups[0].name == "a"));
        assert!(parse::<APIResourceList>(&parse_value("{message: welcome}").unwrap()).is_none());
    }
}
