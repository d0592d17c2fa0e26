//! Runs the real binary. Nothing here needs a server or another program.

#[path = "../support/mod.rs"]
mod support;

mod addresses;
mod applications;
mod argocd;
mod avp;
mod check;
mod checksum;
#[cfg(unix)]
mod deadlines;
mod defaults;
mod deferral;
mod destination;
mod diff;
mod docs;
mod embedded;
mod explain;
mod external_secrets;
mod failures;
mod fleet;
mod fleet_check;
mod fleet_entries;
mod folders;
mod framing;
mod gate;
mod habits;
mod help;
mod input;
mod key_checks;
mod leak_search;
mod limits;
mod lookup;
mod messages;
mod migrate;
mod neighbours;
mod optional;
mod ordinary;
mod ownership;
mod platforms;
mod portainer;
mod prediction;
mod preserve;
mod razee;
mod recording;
mod references;
mod repeats;
mod report;
mod revisions;
mod rules;
mod secrets;
#[cfg(unix)]
mod stores;
mod strip;
mod targets;
mod terraform;
mod types;
mod unbuilt;
mod unknown;
mod validation;
mod value_limits;
mod variable_files;
mod waivers;
mod ways_out;
mod wire;
#[cfg(unix)]
mod writes;
