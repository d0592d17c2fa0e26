//! The `inventory` command.

use clap::{Args, ValueEnum};
use serde_json::json;

use super::display;
use super::ending::Exit;
use super::flags::Common;
use super::run::{Misuse, Product, Run};
use crate::commands::inventory::{self, AppSummary, ClaimMount, Container, How, Inventory, KeyUse, Port};
use crate::yaml::{to_json, to_yaml};

#[derive(Args)]
pub struct InventoryArgs {
    /// The report's format; `wire` gives the config for this wiring
    #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT", default_value = "table")]
    output: InventoryFormat,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
enum InventoryFormat {
    Table,
    Json,
    /// A graph of applications and what is wired to them
    Mermaid,
    /// The Render config that would give this wiring
    Wire,
}

pub fn command(args: &InventoryArgs) -> Result<Exit, Misuse> {
    let mut run = Run::new(&args.common)?;
    run.options.steps.only = Some(Vec::new());
    Ok(run.execute(|stage| {
        let inventory = inventory::take(stage);
        Product::report(match args.output {
            InventoryFormat::Table => table(&inventory),
            InventoryFormat::Json => format!("{:#}\n", json!(inventory)),
            InventoryFormat::Mermaid => display::mermaid(inventory.applications.iter().flat_map(edges)),
            InventoryFormat::Wire => to_yaml(&inventory::wire_config(inventory, &mut stage.diagnostics)),
        })
    }))
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

fn table(inventory: &Inventory) -> String {
    if inventory.applications.is_empty() {
        return "There are no applications.\n".to_owned();
    }
    let summary = inventory.applications.iter().map(|application| {
        let tool = application.managed_by.clone().unwrap_or_else(|| "(unmanaged)".into());
        [
            or_dash(application.object.namespace.as_ref()),
            application.object.name.clone(),
            application.object.kind.clone(),
            or_dash(application.readiness.map(|count| format!("{}/{}", count.ready, count.total))),
            application.release.as_ref().map_or(tool.clone(), |release| format!("{tool}: {release}")),
        ]
    });
    let mut sections = vec![display::table(["NAMESPACE", "APPLICATION", "KIND", "READY", "MANAGED BY"], summary)];
    if !inventory.releases.is_empty() {
        let rows = inventory.releases.iter().map(|release| {
            let created = or_dash(release.created.as_ref());
            let applications = release.applications.join(", ");
            [release.namespace.clone(), release.name.clone(), release.status.to_owned(), created, applications]
        });
        sections.push(display::table(["NAMESPACE", "RELEASE", "STATUS", "CREATED", "APPLICATIONS"], rows));
    }
    for application in &inventory.applications {
        let rows = details(application).into_iter().map(|(what, name, detail)| [format!("  {what}"), name, detail]);
        let heading = application.object.to_string().replace(char::is_control, " ");
        sections.push(heading + &display::table(["", "", ""], rows));
    }
    sections.join("\n")
}

/// A row under an application: what it is, its name, and a description.
type Detail = (&'static str, String, String);

fn details(application: &AppSummary) -> Vec<Detail> {
    let mut rows: Vec<Detail> = application.containers.iter().flat_map(container_details).collect();
    for rule in &application.placement {
        let term = if rule.term > 0 { format!(" (term {})", rule.term + 1) } else { String::new() };
        let condition = format!("{} {} {}", rule.key, rule.operator, rule.values.join(", "));
        rows.push(("placement", format!("{}{term}", rule.strength), condition));
    }
    if let Some(scaler) = &application.autoscaler {
        let cpu = scaler.cpu.map(|percent| format!(", at {percent}% CPU")).unwrap_or_default();
        let range = format!("{} to {} replicas{cpu}", scaler.min, or_dash(scaler.max));
        rows.push(("autoscaler", scaler.name.clone(), range));
    }
    for port in &application.ports {
        let description = format!("{} {} {}", port.service_type, describe_port(port), port.addresses.join(", "));
        rows.push(("port", port.service.clone(), description));
        for route in &port.routes {
            let url = [route.host.as_deref().unwrap_or("*"), route.path.as_deref().unwrap_or_default()].concat();
            rows.push(("  ingress", route.ingress.clone(), url));
        }
    }
    for pod in &application.pods {
        let readiness = if pod.ready { "ready" } else { "not ready" };
        rows.push(("pod", pod.name.clone(), format!("{}, {readiness}", or_dash(pod.phase.as_ref()))));
    }
    rows
}

fn container_details(container: &Container) -> Vec<Detail> {
    let what = if container.init { "init container" } else { "container" };
    let mut rows = vec![(what, container.name.clone(), or_dash(container.image.as_ref()))];
    for variable in &container.variables {
        let source = variable.value_from.as_ref().and_then(|from| from.entries().first());
        let value = match source {
            Some(source) if source.key.ends_with("KeyRef") && source.key != "fileKeyRef" => continue,
            Some(source) => {
                let field = source.value.str_at(&["fieldPath"]).or(source.value.str_at(&["resource"]));
                format!("from {}", field.unwrap_or(&source.key))
            }
            None => to_json(&variable.value.as_deref().unwrap_or_default().into()),
        };
        rows.push(("  variable", variable.name.clone(), value));
    }
    for source in &container.configurations {
        let what = if source.kind == "Secret" { "  Secret" } else { "  ConfigMap" };
        rows.extend(source.uses.iter().map(|used| (what, source.name.clone(), describe_use(used))));
    }
    rows.extend(container.folders.iter().map(|folder| ("  folder", folder.path.clone(), describe_folder(folder))));
    rows
}

fn describe_use(used: &KeyUse) -> String {
    match (&used.key, used.how) {
        (Some(key), How::Variable) => format!("{key} as variable {}", used.at),
        (Some(key), How::File) => format!("{key} as file {}", used.at),
        (None, How::Variable) => format!("every key as variable {}*", used.at),
        (None, How::File) => format!("every key as a file in {}", used.at),
    }
}

fn describe_folder(folder: &ClaimMount) -> String {
    let claim = format!("claim {}{}", folder.claim, if folder.per_replica { " for each replica" } else { "" });
    let parts = std::iter::once(&claim).chain(&folder.size).chain(&folder.access_modes).chain(&folder.storage_class);
    parts.cloned().collect::<Vec<_>>().join(", ")
}

fn describe_port(port: &Port) -> String {
    let target = port.target_port.to_string();
    format!("{}/{} to {}", or_dash(port.published.or(port.port)), port.protocol, target.trim_matches('"'))
}

fn edges(application: &AppSummary) -> Vec<[String; 3]> {
    let this = application.object.to_string();
    let namespace = or_dash(application.object.namespace.as_ref());
    let node = |kind: &str, name: &str| format!("{kind} {namespace}/{name}");
    let edge_from = |kind: &str, name: &str, label: &str| [node(kind, name), label.to_owned(), this.clone()];
    let mut edges = Vec::new();
    for container in &application.containers {
        edges.push([this.clone(), container.name.clone(), or_dash(container.image.as_ref())]);
        edges.extend(container.configurations.iter().map(|source| edge_from(source.kind, &source.name, "")));
        edges.extend(container.folders.iter().map(|folder| edge_from("Claim", &folder.claim, &folder.path)));
    }
    for port in &application.ports {
        edges.push(edge_from("Service", &port.service, &describe_port(port)));
        for route in &port.routes {
            let url = route.host.iter().chain(&route.path).cloned().collect();
            edges.push([node("Ingress", &route.ingress), url, node("Service", &port.service)]);
        }
    }
    edges.extend(application.autoscaler.as_ref().map(|scaler| edge_from("Autoscaler", &scaler.name, "")));
    edges.extend(application.release.as_ref().map(|release| edge_from("Release", release, "")));
    edges
}
