//! A network namespace that has only loopback, for programs that would listen on or dial other addresses.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use crate::support::{Folder, command, skip};

pub struct Network {
    /// It keeps the namespace alive until its stdin closes.
    holder: Child,
    _hosts: Folder,
}

impl Network {
    /// Inside, `names` resolve to loopback. None means that the test is skipped.
    pub fn new(names: &[&str]) -> Option<Arc<Self>> {
        let hosts = Folder::with(&[("hosts", &format!("127.0.0.1 localhost {}\n", names.join(" ")))]);
        let script = "ip link set lo up && mount --bind \"$0\" /etc/hosts && echo ready && exec cat";
        let mut unshare = command("unshare");
        unshare.args(["--map-root-user", "--net", "--mount", "sh", "-c", script, &hosts.path("hosts")]);
        let holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let network = holder.ok().map(|holder| Self { holder, _hosts: hosts }).and_then(|mut network| {
            BufReader::new(network.holder.stdout.take()?).lines().next().map(|_| Arc::new(network))
        });
        if network.is_none() {
            skip("`unshare --map-root-user --net` or `ip` doesn't work");
        }
        network
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut nsenter = command("nsenter");
        let target = format!("--target={}", self.holder.id());
        nsenter.args([&target, "--user", "--preserve-credentials", "--net", "--mount", "--wd=."]).arg(program);
        nsenter
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        let _ = self.holder.kill().and_then(|()| self.holder.wait());
    }
}
