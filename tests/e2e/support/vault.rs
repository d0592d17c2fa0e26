//! A real Vault in its development mode, on loopback.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::support::hosts::path_with_binary;
use crate::support::network::Network;
use crate::support::{Folder, Run, command, run};

/// It stops when this is dropped.
pub struct Vault {
    server: Child,
    network: Option<Arc<Network>>,
    pub folder: Folder,
    pub address: String,
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Waits until `is_ready` holds.
#[track_caller]
pub fn wait_until(mut is_ready: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !is_ready() {
        assert!(Instant::now() < deadline, "the server didn't start");
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn command_in(network: Option<&Arc<Network>>, program: &str) -> Command {
    network.map_or_else(|| command(program), |network| network.command(program))
}

impl Vault {
    pub fn start() -> Self {
        Self::start_in(None, &[])
    }

    /// With `-dev-tls` among the `flags`, its certificates are in the folder.
    pub fn start_in(network: Option<&Arc<Network>>, flags: &[&str]) -> Self {
        let (folder, host) = (Folder::with(&[]), format!("127.0.0.1:{}", free_port()));
        let mut server = command_in(network, "vault");
        server.args(["server", "-dev", "-dev-root-token-id=root", "-dev-no-store-token", "-dev-listen-address", &host]);
        server.args(["-dev-tls-cert-dir", &folder.path("")]).args(flags).env("HOME", folder.root());
        let server = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let address = format!("{}://{host}", if flags.contains(&"-dev-tls") { "https" } else { "http" });
        let vault = Self { server, network: network.cloned(), folder, address };
        wait_until(|| vault.shell("VAULT_SKIP_VERIFY=1 vault kv put secret/ready a=b").code == 0);
        vault
    }

    /// Runs a script in its folder, as root.
    pub fn shell(&self, script: &str) -> Run {
        let mut bash = command_in(self.network.as_ref(), "bash");
        bash.env("PATH", path_with_binary()).env("HOME", self.folder.root()).current_dir(self.folder.root());
        run(
            bash.env("VAULT_ADDR", &self.address).env("VAULT_TOKEN", "root").args(["-euo", "pipefail", "-c", script]),
            "",
        )
    }
}

impl Drop for Vault {
    fn drop(&mut self) {
        _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
