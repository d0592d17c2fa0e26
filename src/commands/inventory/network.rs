//! The Services that publish a workload's ports, and the Ingress rules that lead to them.

use std::collections::HashMap;

use serde::Serialize;

use super::fields::{int, text};
use crate::object::{Context, Item};
use crate::yaml::Node;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Port {
    pub service: String,
    #[serde(rename = "type")]
    pub service_type: String,
    /// Where clients connect: the node port of a NodePort Service, else `port`.
    pub published: Option<i64>,
    pub port: Option<i64>,
    pub node_port: Option<i64>,
    /// A number, or the name of a container's port.
    pub target_port: serde_json::Value,
    pub protocol: String,
    /// The IP addresses or host names of its load balancer.
    pub addresses: Vec<String>,
    pub routes: Vec<Route>,
}

#[derive(Clone, Serialize)]
pub struct Route {
    pub ingress: String,
    pub host: Option<String>,
    pub path: Option<String>,
}

pub struct Network<'n> {
    /// By namespace, and by the first label of the selector.
    services: HashMap<(&'n str, &'n str, String), Vec<&'n Item<'n>>>,
    /// By namespace and Service, each with the port's number or name.
    routes: HashMap<(&'n str, &'n str), Vec<(String, Route)>>,
}

impl<'n> Network<'n> {
    pub fn new(context: &'n Context, items: &'n [Item<'n>]) -> Self {
        let mut network = Self { services: HashMap::new(), routes: HashMap::new() };
        for item in items.iter().filter(|item| !item.is_local()) {
            let namespace = context.namespace_of(item);
            if item.is("", "Service")
                && let Some(first) = item.root.entries_at(&["spec", "selector"]).first()
            {
                let value = text(&first.value, &[]).unwrap_or_default();
                network.services.entry((namespace, &first.key, value)).or_default().push(item);
            } else if item.kind() == "Ingress" && matches!(item.group(), "networking.k8s.io" | "extensions") {
                network.add_routes(namespace, item);
            }
        }
        network
    }

    fn add_routes(&mut self, namespace: &'n str, ingress: &'n Item<'n>) {
        let mut add = |backend: Option<&'n Node>, host, path| {
            let Some(backend) = backend else { return };
            let ports: [&[&str]; 3] = [&["service", "port", "number"], &["service", "port", "name"], &["servicePort"]];
            let service = backend.str_at(&["service", "name"]).or(backend.str_at(&["serviceName"]));
            if let Some((service, port)) = service.zip(ports.iter().find_map(|keys| text(backend, keys))) {
                let route = Route { ingress: ingress.name().to_owned(), host, path };
                self.routes.entry((namespace, service)).or_default().push((port, route));
            }
        };
        add(ingress.root.dig(&["spec", "defaultBackend"]).or(ingress.root.dig(&["spec", "backend"])), None, None);
        for rule in ingress.root.items_at(&["spec", "rules"]) {
            for path in rule.items_at(&["http", "paths"]) {
                add(path.get("backend"), text(rule, &["host"]), text(path, &["path"]));
            }
        }
    }

    pub fn ports(&self, workload: &Item, namespace: &str) -> Vec<Port> {
        let labels = workload.pod_template().and_then(|template| template.dig(&["metadata", "labels"]));
        let Some(labels) = labels else { return Vec::new() };
        let keys = labels.entries().iter().filter_map(|label| Some((namespace, &*label.key, text(&label.value, &[])?)));
        let mut services: Vec<&Item> = keys.filter_map(|key| self.services.get(&key)).flatten().copied().collect();
        services.retain(|service| {
            let selector = service.root.entries_at(&["spec", "selector"]);
            selector.iter().all(|wanted| text(labels, &[&wanted.key]) == text(&wanted.value, &[]))
        });
        services.sort_by_key(|service| service.name());
        let mut ports = Vec::new();
        for service in services {
            let declared = service.root.items_at(&["spec", "ports"]);
            ports.extend(declared.iter().map(|port| self.port(service, namespace, port)));
        }
        ports
    }

    fn port(&self, service: &Item, namespace: &str, port: &Node) -> Port {
        let service_type = text(&service.root, &["spec", "type"]).unwrap_or_else(|| "ClusterIP".into());
        let routes = self.routes.get(&(namespace, service.name())).into_iter().flatten();
        let names = ["port", "name"].map(|field| text(port, &[field]));
        let routes = routes.filter(|(wanted, _)| names.iter().flatten().any(|name| name == wanted));
        let balancers = service.root.items_at(&["status", "loadBalancer", "ingress"]);
        let address = |balancer| text(balancer, &["ip"]).or_else(|| text(balancer, &["hostname"]));
        Port {
            service: service.name().to_owned(),
            published: int(port, &[if service_type == "NodePort" { "nodePort" } else { "port" }]),
            service_type,
            port: int(port, &["port"]),
            node_port: int(port, &["nodePort"]),
            target_port: serde_json::json!(port.get("targetPort").or(port.get("port"))),
            protocol: text(port, &["protocol"]).unwrap_or_else(|| "TCP".into()),
            addresses: balancers.iter().filter_map(address).collect(),
            routes: routes.map(|(_, route)| route.clone()).collect(),
        }
    }
}
