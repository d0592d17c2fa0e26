//! The `inventory` command.

use clap::{Args, ValueEnum};
use serde_json::json;

use super::display;
use super::ending::Exit;
use super::flags::Common;
use super::run::{Misuse, Product, Run};
use crate::commands::inventory::{self, Application, Container, Folder, How, Inventory, KeyUse, Port};
use crate::yaml::{to_json, to_yaml};

#[derive(Args)]
pub struct InventoryArgs {
    #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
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
            Format::Table => table(&inventory),
            Format::Json => format!("{:#}\n", json!(inventory)),
            Format::Mermaid => display::mermaid(inventory.applications.iter().flat_map(edges)),
            Format::Wire => to_yaml(&inventory::wire_config(inventory, &mut stage.diagnostics)),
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
            [
                release.namespace.clone(),
                release.name.clone(),
                release.status.to_owned(),
                or_dash(release.created.as_ref()),
                release.applications.join(", "),
            ]
        });
        sections.push(display::table(["NAMESPACE", "RELEASE", "STATUS", "CREATED", "APPLICATIONS"], rows));
    }
    sections.extend(inventory.applications.iter().map(|application| {
        let rows = details(application).into_iter().map(|(what, name, detail)| [format!("  {what}"), name, detail]);
        let rows = display::table(["", "", ""], rows);
        application.object.to_string().replace(char::is_control, " ") + &rows
    }));
    sections.join("\n")
}

type Detail = (&'static str, String, String);

fn details(application: &Application) -> Vec<Detail> {
    let mut rows: Vec<Detail> = application.containers.iter().flat_map(container_details).collect();
    rows.extend(application.placement.iter().map(|rule| {
        let term = if rule.term > 0 { format!(" (term {})", rule.term + 1) } else { String::new() };
        (
            "placement",
            format!("{}{term}", rule.strength),
            format!("{} {} {}", rule.key, rule.operator, rule.values.join(", ")),
        )
    }));
    rows.extend(application.autoscaler.iter().map(|scaler| {
        let cpu = scaler.cpu.map(|percent| format!(", at {percent}% CPU")).unwrap_or_default();
        ("autoscaler", scaler.name.clone(), format!("{} to {} replicas{cpu}", scaler.min, or_dash(scaler.max)))
    }));
    for port in &application.ports {
        rows.push((
            "port",
            port.service.clone(),
            format!("{} {} {}", port.service_type, describe_port(port), port.addresses.join(", ")),
        ));
        rows.extend(port.routes.iter().map(|route| {
            (
                "  ingress",
                route.ingress.clone(),
                format!("{}{}", route.host.as_deref().unwrap_or("*"), route.path.as_deref().unwrap_or_default()),
            )
        }));
    }
    rows.extend(application.pods.iter().map(|pod| {
        (
            "pod",
            pod.name.clone(),
            format!("{}, {}", or_dash(pod.phase.as_ref()), if pod.ready { "ready" } else { "not ready" }),
        )
    }));
    rows
}

fn container_details(container: &Container) -> Vec<Detail> {
    let mut rows = vec![(
        if container.init { "init container" } else { "container" },
        container.name.clone(),
        or_dash(container.image.as_ref()),
    )];
    for variable in &container.variables {
        let source = variable.value_from.as_ref().and_then(|from| from.entries().first());
        let value = match source {
            Some(source) if source.key.ends_with("KeyRef") && source.key != "fileKeyRef" => continue,
            Some(source) => format!(
                "from {}",
                source.value.str_at(&["fieldPath"]).or(source.value.str_at(&["resource"])).unwrap_or(&source.key)
            ),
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

fn describe_folder(folder: &Folder) -> String {
    let claim = format!("claim {}{}", folder.claim, if folder.per_replica { " for each replica" } else { "" });
    std::iter::once(&claim)
        .chain(&folder.size)
        .chain(&folder.access_modes)
        .chain(&folder.storage_class)
        .cloned()
        .collect::<Vec<_>>()
        .join(", ")
}

fn describe_port(port: &Port) -> String {
    format!(
        "{}/{} to {}",
        or_dash(port.published.or(port.port)),
        port.protocol,
        port.target_port.to_string().trim_matches('"')
    )
}

fn edges(application: &Application) -> Vec<[String; 3]> {
    let (this, namespace) = (application.object.to_string(), or_dash(application.object.namespace.as_ref()));
    let node = |kind: &str, name: &str| format!("{kind} {namespace}/{name}");
    let mut edges = Vec::new();
    for container in &application.containers {
        edges.push([this.clone(), container.name.clone(), or_dash(container.image.as_ref())]);
        edges.extend(
            container
                .configurations
                .iter()
                .map(|source| [node(source.kind, &source.name), String::new(), this.clone()]),
        );
        edges.extend(
            container.folders.iter().map(|folder| [node("Claim", &folder.claim), folder.path.clone(), this.clone()]),
        );
    }
    for port in &application.ports {
        edges.push([node("Service", &port.service), describe_port(port), this.clone()]);
        edges.extend(port.routes.iter().map(|route| {
            [
                node("Ingress", &route.ingress),
                route.host.iter().chain(&route.path).cloned().collect(),
                node("Service", &port.service),
            ]
        }));
    }
    edges.extend(
        application.autoscaler.iter().map(|scaler| [node("Autoscaler", &scaler.name), String::new(), this.clone()]),
    );
    edges.extend(application.release.iter().map(|release| [node("Release", release), String::new(), this.clone()]));
    edges
}
