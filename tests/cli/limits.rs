//! Past each limit comes a refusal, within 1 GiB of address space.

#![cfg(target_os = "linux")]

use crate::support::{BINARY, Folder, Run, command, run};

fn capped(script: &str, arguments: &[&str], stdin: &str) -> Run {
    run(command("bash").args(["-c", &format!("ulimit -v 1048576; {script}"), BINARY]).args(arguments), stdin)
}

fn refused(stdin: &str, phrase: &str) {
    let stderr = capped("\"$0\"", &[], stdin).fails(&[phrase]);
    assert!(stderr.len() < 100_000, "{} bytes of messages", stderr.len());
}

fn thing(fields: impl Iterator<Item = String>) -> String {
    format!("apiVersion: v1\nkind: T\nmetadata: {{name: t}}\n{}", fields.collect::<String>())
}

/// Fields that each refer to the next, as `template` has it with `@` for the reference.
fn chain(length: usize, template: &str) -> String {
    let link = |n: usize| format!("k{n}: {}\n", template.replace('@', &format!("$(ref:t/t#/k{})", n + 1)));
    thing((0..length).map(link).chain([format!("k{length}: end\n")]))
}

#[test]
fn input_size() {
    let folder = Folder::with(&[("huge.yaml", "")]);
    std::fs::File::options().write(true).open(folder.path("huge.yaml")).unwrap().set_len(4 << 30).unwrap();
    capped("\"$0\" \"$1\"", &[&folder.path("huge.yaml")], "").fails(&["larger than 500 MiB"]);
    capped("\"$0\" </dev/zero", &[], "").fails(&["larger than 500 MiB"]);
}

#[test]
fn nesting() {
    refused(&format!("{{\"a\": {}", "[".repeat(1_000_000)), "nest");
    refused(&format!("a: {}", "[".repeat(1_000_000)), "nest");
    refused(&"- ".repeat(1_000_000), "nest");
    refused(&(0..2000).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect::<String>(), "nest");
    refused(&chain(400, "[@]"), "nests more than 255 deep");
    refused(
        &thing([format!("v: {}x{}", "$(ref:".repeat(100_000), ")".repeat(100_000))].into_iter()),
        "nest more than 8 deep",
    );
}

#[test]
fn alias_expansion() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9));
    refused(&thing(["l0: &l0 x\n".to_owned()].into_iter().chain((1..30).map(level))), "aliases expand to more than");
}

#[test]
fn chains_of_references() {
    assert_eq!(capped("\"$0\"", &[], &chain(1900, "@")).ok().matches(": end").count(), 1901);
    refused(&chain(5000, "@"), "more than 2000 long");
    refused(&chain(60, "@@"), "expands to more than");
    refused(&chain(60, "[@, @]"), "expands to more than");
    let copies = (0..5000).map(|n| format!("c{n}: $(ref:t/t#/big)\n"));
    refused(&thing([format!("big: {}\n", "x".repeat(1 << 20))].into_iter().chain(copies)), "in all");
    refused(
        &thing([format!("a: x\nv: $(ref:t/t#/a{})\n", " | base64".repeat(200))].into_iter()),
        "expands to more than",
    );
}

#[test]
fn the_indentation_of_a_written_value_counts() {
    let doubled = (1..23).map(|n| format!("a{n}: $(ref:t/t#/a{0})$(ref:t/t#/a{0})\n", n - 1));
    let deep = format!("deep:\n{}v: $(ref:t/t#/a22)\n", " ".repeat(400));
    refused(&thing(["a0: \"a\\n\"\n".to_owned()].into_iter().chain(doubled).chain([deep])), "in all");
}

/// An abort would leave a core dump, with the run's secrets in it.
#[test]
fn running_out_of_memory_is_a_failure_and_not_an_abort() {
    let input = thing([format!("a: [{}1]\n", "1,".repeat(2 << 20))].into_iter());
    capped("ulimit -d 102400; \"$0\"", &[], &input).fails(&["memory"]);
}

#[test]
fn a_flood_of_errors() {
    let cycles = (0..1900).map(|n| format!("k{n}: $(ref:t/t#/k{})$(ref:t/t#/k0)\n", n + 1));
    let stderr = capped("\"$0\"", &[], &thing(cycles.chain(["k1900: x\n".into()]))).fails(&["cycle", "left out"]);
    assert!(stderr.len() < 200_000, "{} bytes of messages", stderr.len());
    let stderr =
        capped("\"$0\"", &[], &thing([format!("a: {}\n", "$(ref:V) ".repeat(50_000))].into_iter())).fails(&["`V`"]);
    assert_eq!(stderr.matches("error[").count(), 1);
}

#[test]
fn symlink_loops() {
    let folder = Folder::with(&[("app/a.yaml", "apiVersion: v1\nkind: T\n")]);
    std::os::unix::fs::symlink(folder.path("app"), folder.path("app/again")).unwrap();
    folder.prerender(&["app"], "").fails(&["loop"]);
    std::os::unix::fs::symlink("self.yaml", folder.path("self.yaml")).unwrap();
    folder.prerender(&["self.yaml"], "").fails(&["symbolic links"]);
}
