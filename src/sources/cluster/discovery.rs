//! Asks a server about kinds that aren't built in, and no more widely than the name needs.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIGroupList, APIResource, APIResourceList};
use kube::core::discovery::v2::{ACCEPT_AGGREGATED_DISCOVERY_V2, APIGroupDiscoveryList, APIResourceDiscovery};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::api::{Api, JSON, Reply, encode, version_path};
use crate::diagnostics::{Problem, problem};
use crate::kinds::{Apis, Kind, Scope};
use crate::yaml::{Node, from_node_without};

#[derive(Default)]
pub struct Served {
    pub kinds: Vec<ServedKind>,
    /// As Helm lists them: also with the kinds that can't be read, and with those of subresources.
    pub apis: Apis,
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
    let mut served = Served::default();
    match (group, version) {
        (Some(""), version) => _ = served.add_version(api, "", version.unwrap_or("v1")).await?,
        (Some(group), Some(version)) => _ = served.add_version(api, group, version).await?,
        (Some(group), None) => {
            if let Some(description) = read(api, &format!("/apis/{}", encode(group)), JSON).await? {
                served.add_group(api, &description).await?;
            }
        }
        (None, _) => served.add_all_groups(api).await?,
    }
    Ok(served)
}

/// None if the server has no such page, as behind a proxy that passes only objects.
pub async fn version(api: &Api<'_>) -> Result<Option<String>, Problem> {
    let version = match api.get("/version", JSON, "read the server's version").await? {
        Reply::Body(body) => body.str_at(&["gitVersion"]).map(str::to_owned),
        Reply::NotFound => return Ok(None),
        Reply::Expired => None,
    };
    version.map(Some).ok_or_else(|| problem!(ReadFailed, "the reply from /version names no version"))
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

impl Served {
    async fn add_all_groups(&mut self, api: &Api<'_>) -> Result<(), Problem> {
        let reply = read(api, "/apis", ACCEPT_AGGREGATED_DISCOVERY_V2).await?;
        match reply.ok_or_else(|| problem!(ReadFailed, "the server has no /apis"))? {
            AllGroups::APIGroupDiscoveryList(list) => {
                for group in list.items {
                    let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
                    for listed in group.versions {
                        let version = listed.version.unwrap_or_default();
                        if listed.freshness.as_deref() == Some("Stale") {
                            self.silent_groups.push(format!("{name}/{version}"));
                        }
                        let parts = listed.resources.iter().flat_map(|resource| &resource.subresources);
                        for kind in parts.filter_map(|part| part.response_kind.as_ref()?.kind.as_ref()) {
                            self.apis.add(&format!("{name}/{version}/{kind}"));
                        }
                        self.add(&name, &version, listed.resources.into_iter().filter_map(from_aggregated));
                    }
                }
            }
            AllGroups::APIGroupList(list) => {
                for group in list.groups {
                    if self.add_group(api, &group).await.is_err() {
                        group.versions.iter().for_each(|listed| self.apis.add(&listed.group_version));
                        self.silent_groups.push(group.name);
                    }
                }
            }
        }
        Ok(())
    }

    /// Versions come in the server's order of preference.
    async fn add_group(&mut self, api: &Api<'_>, group: &APIGroup) -> Result<(), Problem> {
        for listed in &group.versions {
            if !self.add_version(api, &group.name, &listed.version).await? {
                let path = version_path(&group.name, &listed.version);
                return Err(problem!(ReadFailed, "the server lists the API {path}, which is not answering"));
            }
        }
        Ok(())
    }

    /// False if the server doesn't have this version.
    async fn add_version(&mut self, api: &Api<'_>, group: &str, version: &str) -> Result<bool, Problem> {
        let list: Option<APIResourceList> = read(api, &version_path(group, version), JSON).await?;
        Ok(list.map(|list| self.add(group, version, list.resources.into_iter())).is_some())
    }

    fn add(&mut self, group: &str, version: &str, resources: impl Iterator<Item = APIResource>) {
        let api_version = if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") };
        let kinds = self.apis.0.entry(api_version).or_default();
        for resource in resources {
            kinds.insert(resource.kind.clone());
            self.kinds.extend(served_kind(group, version, resource));
        }
    }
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
