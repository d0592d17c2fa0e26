//! Portainer's cases, each put in this project's terms. Where its result is an accident, ours is pinned.

use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, config, prerender, read};

fn list(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}

fn each(value: &Value, convert: impl Fn(&Value) -> Value) -> Value {
    list(value).iter().map(convert).collect()
}

fn object(api_version: &str, kind: &str, name: &Value, fields: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

fn workload(kind: &str, app: &Value) -> Value {
    let name = app.get("Name").cloned().unwrap_or(json!("web"));
    let container = json!({"name": "c", "env": list(&app["Env"]), "volumeMounts": list(&app["VolumeMounts"])});
    let pod = json!({"containers": [container], "volumes": list(&app["Volumes"]), "affinity": app["Affinity"]});
    object("apps/v1", kind, &name, json!({"spec": {"template": {"metadata": {"labels": {"app": name}}, "spec": pod}}}))
}

fn source(configuration: &Value) -> Value {
    let (kind, field) = if configuration["Type"] == 1 { ("ConfigMap", "data") } else { ("Secret", "stringData") };
    object("v1", kind, &configuration["Name"], json!({field: configuration["Data"]}))
}

fn stream(objects: impl IntoIterator<Item = Value>) -> String {
    objects.into_iter().map(|object| object.to_string()).collect()
}

fn wire(mut rule: Value, input: &str) -> Run {
    rule["select"] = json!({"name": "web"});
    Folder::with(&[("r.yaml", &config(&json!({"wire": [rule]}).to_string()))])
        .prerender(&["wire", "-c", "r.yaml"], input)
}

fn pod(run: Run) -> Value {
    run.json()[0]["spec"]["template"]["spec"].clone()
}

fn inventory(input: &str) -> Value {
    prerender(&["inventory", "-o", "json"], input).json().remove(0)
}

fn reversed(input: &str) -> Value {
    let config = prerender(&["inventory", "-o", "wire"], input).ok().replace("prerender.krm", "quoted");
    prerender(&["resolve", "-o", "json"], &config).json()[0]["spec"]["wire"][0].clone()
}

/// One of Portainer's configuration forms, as an entry of `configurations`.
fn entry(form: &Value) -> Value {
    let chosen = &form["SelectedConfiguration"];
    let mut entry = json!({if chosen["Type"] == 1 { "configMap" } else { "secret" }: chosen["Name"]});
    for key in chosen["Data"].as_object().unwrap().keys().filter(|_| form["Overriden"] == true) {
        let choice = list(&form["OverridenKeys"]).into_iter().find(|choice| choice["Key"] == *key).unwrap_or_default();
        let names = match choice["Type"].as_i64() {
            Some(1) => continue,
            Some(2) => &mut entry["files"][choice["Path"].as_str().unwrap()],
            _ => &mut entry["omit"],
        };
        *names = [list(names), vec![json!(key)]].concat().into();
    }
    entry
}

/// Each mount with its volume, without the name that joins them.
fn mounted(mounts: &Value, volumes: &Value) -> Vec<String> {
    let unnamed = |mut value: Value| value.as_object_mut().unwrap().remove("name").map(|_| value).unwrap();
    let mut pairs: Vec<String> = list(mounts)
        .into_iter()
        .zip(list(volumes))
        .map(|(mount, volume)| json!([unnamed(mount), unnamed(volume)]).to_string())
        .collect();
    pairs.sort();
    pairs
}

fn configurations(name: &str, input: &Value, output: &Value) {
    let sources = list(&input["configurations"]).into_iter().map(|form| source(&form["SelectedConfiguration"]));
    let run = wire(
        json!({"configurations": each(&input["configurations"], entry)}),
        &stream([workload("Deployment", &input["app"])].into_iter().chain(sources)),
    );
    if name == "config-appends-without-checking-clashes" {
        run.fails(&["the variable `HOST`", "the mount path `/etc/web`"]);
        return;
    }
    let pod = pod(run);
    let container = &pod["containers"][0];
    assert_eq!(container["env"], output["Env"]);
    assert_eq!(
        mounted(&container["volumeMounts"], &pod["volumes"]),
        mounted(&output["VolumeMounts"], &output["Volumes"])
    );
    assert_eq!(
        each(&container["volumeMounts"], |mount| mount["name"].clone()),
        each(&pod["volumes"], |volume| volume["name"].clone())
    );
}

fn configurations_reversed(name: &str, input: &Value, output: &Value) {
    let volume = |file: &Value| {
        let items = json!([{"key": file["configurationKey"], "path": file["configurationKey"]}]);
        match file["configurationName"] == "creds" {
            true => json!({"name": "v", "secret": {"secretName": "creds", "items": items}}),
            false => json!({"name": "v", "configMap": {"name": file["configurationName"], "items": items}}),
        }
    };
    let mounts = each(&input["volumes"], |file| json!({"name": "v", "mountPath": file["rootMountPath"]}));
    let app = workload(
        "Deployment",
        &json!({"Env": input["env"], "Volumes": each(&input["volumes"], volume), "VolumeMounts": mounts}),
    );
    let rule = reversed(&stream([app].into_iter().chain(list(&input["configurations"]).iter().map(source))));
    match name {
        "reverse-partial-env-reads-as-whole" => {
            assert_eq!(rule["configurations"], json!([{"configMap": "settings", "omit": ["app.conf", "log.conf"]}]))
        }
        "reverse-renamed-variable-is-lost" => {
            assert_eq!(rule["env"]["DB_HOST"]["valueFrom"], input["env"][0]["valueFrom"])
        }
        // Portainer's form has PASSWORD twice, as its input does. Once gives the same variable.
        "reverse-secret-used-twice" => assert_eq!(
            rule["configurations"],
            json!([entry(&output[0]), {"secret": "creds", "files": entry(&output[1])["files"], "omit": ["PASSWORD"]}])
        ),
        _ => assert_eq!(rule["configurations"], each(output, entry)),
    }
}

fn placement(form: &Value) -> Value {
    let kept = list(&form["Placements"]).into_iter().filter(|placement| placement["NeedsDeletion"] == false);
    let labels =
        kept.map(|placement| (placement["Label"]["Key"].as_str().unwrap().to_owned(), placement["Value"].clone()));
    json!({if form["PlacementType"] == 2 { "required" } else { "preferred" }: Value::Object(labels.collect())})
}

fn affinity(name: &str, input: &Value, output: &Value) {
    let app =
        workload(if input["formValues"]["DeploymentType"] == 1 { "Deployment" } else { "DaemonSet" }, &input["app"]);
    let mut expected = output["Affinity"].clone();
    if name == "affinity-overwrites-existing" {
        expected["podAntiAffinity"] = input["app"]["Affinity"]["podAntiAffinity"].clone();
    } else if name == "affinity-global-deployment-gets-none" {
        // Portainer drops a DaemonSet's placement, though Kubernetes honours it.
        let terms = json!([{"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}]);
        expected =
            json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    }
    assert_eq!(
        pod(wire(json!({"placement": placement(&input["formValues"])}), &app.to_string()))["affinity"],
        expected
    );
}

fn affinity_reversed(name: &str, input: &Value, output: &Value) {
    let app = workload("Deployment", &json!({"Affinity": input["podAffinity"]})).to_string();
    let expected = match name {
        "placements-from-exists-throws" => json!({"required": {"gpu": ""}}),
        "placements-lose-operator-extra-values-and-preferred" => {
            let first = &inventory(&app)["applications"][0]["placement"][0];
            assert_eq!([&first["operator"], &first["values"]], [&json!("NotIn"), &json!(["a", "b"])]);
            json!({"preferred": {"disk": "ssd", "zone": "a"}})
        }
        _ => placement(output),
    };
    assert_eq!(reversed(&app)["placement"], expected);
}

fn folders(input: &Value, output: &Value) {
    let folders = each(&input["volumeClaims"], |claim| json!({"path": claim["MountPath"], "claim": claim["Name"]}));
    let pod = pod(wire(json!({"folders": folders}), &workload("Deployment", &input["app"]).to_string()));
    // What the workload had stays, where Portainer overwrites it.
    let both = |field: &str| Value::from([list(&input["app"][field]), list(&output[field])].concat());
    assert_eq!([&pod["volumes"], &pod["containers"][0]["volumeMounts"]], [&both("Volumes"), &both("VolumeMounts")]);
}

fn folders_reversed(input: &Value) {
    let volumes = each(
        &input["persistedFolders"],
        |folder| json!({"name": folder["PersistentVolumeClaimName"], "persistentVolumeClaim": {"claimName": folder["PersistentVolumeClaimName"]}}),
    );
    let mounts = each(
        &input["persistedFolders"],
        |folder| json!({"name": folder["PersistentVolumeClaimName"], "mountPath": folder["MountPath"]}),
    );
    let claim = |claim: Value| {
        object(
            "v1",
            "PersistentVolumeClaim",
            &claim["Name"],
            json!({"spec": {"resources": {"requests": {"storage": claim["Storage"]}}}}),
        )
    };
    let app = workload("Deployment", &json!({"Volumes": volumes, "VolumeMounts": mounts}));
    let report =
        inventory(&stream([app].into_iter().chain(list(&input["persistentVolumeClaims"]).into_iter().map(claim))));
    // `data-web-0` only starts with `data`, and is another claim.
    assert_eq!(
        each(&report["applications"][0]["containers"][0]["folders"], |folder| json!([folder["path"], folder["size"]])),
        json!([["/data", null], ["/logs", "500MB"]])
    );
}

fn autoscaler(input: &Value, output: &Value) {
    let mut app = workload("Deployment", &json!({}));
    app["spec"]["replicas"] = input["replicasCount"].clone();
    let wanted =
        json!({"min": output["MinReplicas"], "max": output["MaxReplicas"], "cpu": output["TargetCPUUtilization"]});
    if output["IsUsed"] == true {
        assert_eq!(reversed(&wire(json!({"autoscale": wanted}), &app.to_string()).ok())["autoscale"], wanted);
    } else {
        let found = &inventory(&app.to_string())["applications"][0];
        assert_eq!([&found["autoscaler"], &found["replicas"]], [&Value::Null, &wanted["max"]]);
    }
}

fn published_ports(app: &Value) -> Value {
    let ports = each(
        &app["PublishedPorts"],
        |port| json!({"port": port["Port"], "targetPort": port["TargetPort"], "nodePort": port["NodePort"], "protocol": port["Protocol"]}),
    );
    let status = json!({"loadBalancer": {"ingress": [{"ip": app["LoadBalancerIPAddress"]}]}});
    let service = object(
        "v1",
        "Service",
        &app["Name"],
        json!({"spec": {"type": app["ServiceType"], "selector": {"app": app["Name"]}, "ports": ports}, "status": status}),
    );
    let rules = list(&app["PublishedPorts"]).into_iter().flat_map(|port| {
        let backend = json!({"service": {"name": app["Name"], "port": {"number": port["Port"]}}});
        list(&each(
            &port["IngressRules"],
            |rule| json!({"host": rule["Host"], "http": {"paths": [{"path": rule["Path"], "backend": backend}]}}),
        ))
    });
    let ingress =
        object("networking.k8s.io/v1", "Ingress", &json!("public"), json!({"spec": {"rules": Vec::from_iter(rules)}}));
    inventory(&stream([workload("Deployment", app), service, ingress]))["applications"][0]["ports"].clone()
}

fn port_mappings(input: &Value, output: &Value) {
    for app in list(&input["applications"]) {
        let mapping = list(output).into_iter().find(|mapping| mapping["Name"] == app["Name"]).unwrap_or_default();
        let ours = each(&published_ports(&app), |port| {
            json!([
                port["published"],
                port["targetPort"],
                port["protocol"],
                list(&port["routes"]).len(),
                port["addresses"][0]
            ])
        });
        let theirs = each(&mapping["Ports"], |port| {
            json!([
                port["Port"],
                port["TargetPort"],
                port["Protocol"],
                list(&port["IngressRules"]).len(),
                mapping["LoadBalancerIPAddress"]
            ])
        });
        assert_eq!(ours, theirs);
    }
}

fn port_rows(input: &Value, output: &Value) {
    let ports = published_ports(
        &json!({"Name": "web", "ServiceType": input["serviceType"], "PublishedPorts": input["publishedPorts"]}),
    );
    let rows = list(&ports).into_iter().flat_map(|port| {
        let routes = if port["routes"] == json!([]) { json!([{}]) } else { port["routes"].clone() };
        list(&each(&routes, |route| {
            json!([
                port["targetPort"],
                port["port"],
                port["nodePort"],
                route["host"].as_str().unwrap_or(""),
                route["path"].as_str().unwrap_or("")
            ])
        }))
    });
    let row = |row: &Value| {
        json!([
            row["ContainerPort"],
            row["LoadBalancerPort"],
            row["LoadBalancerNodePort"],
            row["IngressHost"].as_str().unwrap_or(""),
            row["IngressRoute"].as_str().unwrap_or("")
        ])
    };
    assert_eq!(Value::from_iter(rows), each(output, row));
}

fn releases(name: &str, input: &Value, output: &Value) {
    let deployment = |app: Value| {
        let mut deployment = workload("Deployment", &app);
        deployment["metadata"] =
            json!({"name": app["Name"], "namespace": app["ResourcePool"], "creationTimestamp": app["CreationDate"]});
        let idle = json!({"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": "idle"});
        deployment["spec"]["template"]["metadata"]["labels"] = app["Pods"][0].get("Labels").cloned().unwrap_or(idle);
        deployment["spec"]["replicas"] = app["TotalPodsCount"].clone();
        deployment["status"] = json!({"readyReplicas": app["RunningPodsCount"]});
        deployment
    };
    let found = inventory(&stream(list(&input["applications"]).into_iter().map(deployment)))["releases"].clone();
    if name == "helm-needs-exact-labels-on-a-pod" {
        return assert_eq!(each(&found, |release| release["name"].clone()), json!(["a", "d", "idle"]));
    }
    let ours = each(&found, |release| {
        json!([
            release["namespace"],
            release["name"],
            release["status"],
            release["created"],
            list(&release["applications"]).len()
        ])
    });
    let theirs = |release: &Value| {
        json!([
            release["ResourcePool"],
            release["Name"],
            release["Status"].as_str().unwrap().to_lowercase(),
            release["CreationDate"],
            list(&release["KubernetesApplications"]).len()
        ])
    };
    assert_eq!(ours, each(output, theirs));
}

#[test]
fn portainers_cases_hold() {
    let cases: Vec<Value> =
        read("fixtures/cases/portainer.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(cases.len(), 29);
    for case in cases {
        let (name, input, output) = (case["name"].as_str().unwrap(), &case["input"], &case["output"]);
        println!("{name}");
        match case["method"].as_str().unwrap() {
            "generateEnvOrVolumesFromConfigurations" => configurations(name, input, output),
            "generateConfigurationFormValuesFromEnvAndVolumes" => configurations_reversed(name, input, output),
            "generateAffinityFromPlacements" => affinity(name, input, output),
            "generatePlacementsFormValuesFromAffinity" => affinity_reversed(name, input, output),
            "generateVolumesFromPersistentVolumClaims" => folders(input, output),
            "generatePersistedFoldersFormValuesFromPersistedFolders" => folders_reversed(input),
            "generateAutoScalerFormValueFromHorizontalPodAutoScaler" => autoscaler(input, output),
            "portMappingsFromApplications" => port_mappings(input, output),
            "generatePublishedPortsFormValuesFromPublishedPorts" => port_rows(input, output),
            "getHelmApplications" => releases(name, input, output),
            other => panic!("no translation for {other}"),
        }
    }
}

#[test]
fn what_a_rule_would_lose_is_kept_or_warned_of() {
    let input = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {A: a, run.sh: x}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: w},
 spec: {scaleTargetRef: {kind: Deployment, name: w}, maxReplicas: 2, behavior: {scaleDown: {}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {template: {spec: {
  volumes: [{name: d, persistentVolumeClaim: {claimName: shared, readOnly: true}},
    {name: s, configMap: {name: c, defaultMode: 0755, items: [{key: run.sh, path: run.sh}]}}],
  containers: [{name: c, volumeMounts: [{name: d, mountPath: /data}, {name: s, mountPath: /bin}], env: [
    {name: A, valueFrom: {configMapKeyRef: {name: c, key: A}}}, {name: URL, value: 'http://$(A)'},
    {name: B, valueFrom: {configMapKeyRef: {name: c, key: B}}}]}]}}}}";
    let run = prerender(&["inventory", "-o", "wire"], input);
    assert_contains(&run.stderr, &["`shared` at /data", "at /bin/run.sh", "`behavior`"]);
    let config = run.ok();
    assert!(["A:", "URL:", "B:"].map(|name| config.find(name).unwrap()).is_sorted(), "{config}");
}

#[test]
fn a_secret_value_in_an_image_or_a_route_is_masked() {
    let input = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pw: hunter2hunter2}}
---
{apiVersion: v1, kind: Service, metadata: {name: w}, spec: {selector: {app: w}, ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: w},
 spec: {rules: [{http: {paths: [{path: /hook/hunter2hunter2, backend: {service: {name: w, port: {number: 80}}}}]}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: w, labels: {app: w}}, spec: {containers: [{name: c, image: 'i:hunter2hunter2'}]}}";
    let report = prerender(&["inventory", "-o", "json"], input).ok();
    assert!(report.contains("/hook/***") && !report.contains("hunter2"), "{report}");
}
