//! Gets and lists objects.

use kube::core::Request;
use kube::core::params::{GetParams, ListParams};

use super::api::{Api, JSON, Reply, encode, version_path};
use crate::diagnostics::{Problem, problem};
use crate::kinds::Kind;
use crate::object::{Item, LabelSelector};
use crate::sources::backend::{Query, Read};
use crate::yaml::Node;

const PAGE_SIZE: u32 = 250;
const MOST_LIST_BYTES: usize = 512 << 20;
/// How often a list starts over because its `continue` token has expired.
const MOST_RESTARTS: u32 = 4;

type Objects = Result<Vec<Item<'static>>, Problem>;

pub async fn read(api: &Api<'_>, Read { kind, namespace, query }: &Read) -> Objects {
    match query {
        Query::Name(name) => get(api, kind, namespace, name).await,
        Query::Labels(labels) => list(api, kind, namespace, labels).await,
    }
}

async fn get(api: &Api<'_>, kind: &Kind, namespace: &str, name: &str) -> Objects {
    let action = format!("get {} `{name}` {}", kind.resource(), scope(namespace));
    let request = collection(kind, namespace).get(name, &GetParams::default());
    let request = request.map_err(|error| problem!(ReadFailed, "can't {action}: {error}"))?;
    match api.get(&request.uri().to_string(), JSON, &action).await? {
        Reply::Body(object) if object.str_at(&["metadata", "name"]) == Some(name) => Ok(vec![item(kind, object)]),
        Reply::NotFound => Ok(Vec::new()),
        _ => Err(problem!(ReadFailed, "can't {action}: the reply is not that object")),
    }
}

async fn list(api: &Api<'_>, kind: &Kind, namespace: &str, labels: &LabelSelector) -> Objects {
    let action = format!("list {} {}", kind.resource(), scope(namespace));
    let failed = |cause: &str| problem!(ReadFailed, "can't {action}: {cause}");
    let mut params = ListParams::default().limit(PAGE_SIZE).labels(&labels.to_string());
    let mut objects = Vec::new();
    let mut weight = 0;
    let mut restarts = 0;
    loop {
        let request = collection(kind, namespace).list(&params).map_err(|error| failed(&error.to_string()))?;
        let page = match api.get(&request.uri().to_string(), JSON, &action).await? {
            Reply::Body(page) if page.get("items").is_some() => page,
            Reply::Expired if restarts < MOST_RESTARTS => {
                restarts += 1;
                params.continue_token = None;
                objects.clear();
                weight = 0;
                continue;
            }
            Reply::Expired => return Err(failed("the list's token keeps expiring (410)")),
            _ => return Err(failed("the reply is not a list")),
        };
        weight += page.weight_and_depth().0;
        if weight > MOST_LIST_BYTES {
            let limit = MOST_LIST_BYTES >> 20;
            return Err(problem!(LimitExceeded, "can't {action}: the list takes more than {limit} MiB"));
        }
        objects.extend(page.items_at(&["items"]).iter().map(|object| item(kind, object.to_value())));
        match page.str_at(&["metadata", "continue"]).filter(|token| !token.is_empty()) {
            Some(token) => params = params.continue_token(token),
            None => break,
        }
    }
    objects.retain(|object| labels.chooses(&object.root));
    objects.sort_by(|left, right| left.name().cmp(right.name()));
    Ok(objects)
}

fn collection(kind: &Kind, namespace: &str) -> Request {
    let within = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", encode(namespace)) };
    Request::new(format!("{}{within}/{}", version_path(&kind.group, &kind.version), encode(&kind.plural)))
}

fn scope(namespace: &str) -> String {
    if namespace.is_empty() { "at cluster scope".to_owned() } else { format!("in namespace `{namespace}`") }
}

/// The items of a list don't name their type, so it is added: an object reads the same however it was fetched.
fn item(kind: &Kind, mut object: Node<'static>) -> Item<'static> {
    object.set("apiVersion", kind.api_version().into());
    object.set("kind", (*kind.name).into());
    Item::from_value(object)
}
