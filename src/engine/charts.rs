//! Builds an app's charts, once its config and its live state are known.
//!
//! A chart asks what its cluster serves, its values hold references, and its templates look objects up. Those reads come
//! before the run has its input, so they have a reader of their own. The run's reader goes on from that one's log.

use super::options::Options;
use super::setup::Setup;
use crate::app::build::Surroundings;
use crate::app::deployer::Deployer;
use crate::app::{App, Contents};
use crate::diagnostics::Sink;
use crate::output::Destination;
use crate::references::Findings;
use crate::sources::{Log, Reader};

/// What the charts have read.
#[derive(Default)]
pub struct ChartReads {
    pub log: Log,
    pub findings: Findings,
    /// The charts were tried, so even if one has failed, the log is all that can be known.
    pub were_tried: bool,
}

/// The app's contents, with what its charts give for this run.
pub fn complete<'a>(app: &'a App, options: &Options, diagnostics: &Sink) -> (&'a Contents, ChartReads) {
    let loaded = options.load(app);
    if !loaded.has_charts() {
        return (loaded, ChartReads::default());
    }
    // The run finds these faults again, and reports them.
    let mut faults = diagnostics.scratch();
    let (setup, _, items) = Setup::read(app, loaded, options, &mut faults);
    let mut of_live_state = Sink::default();
    let fixtures = setup.fixtures(options, &mut of_live_state);
    let backend = options.backend(fixtures.as_ref(), &mut of_live_state);
    let Some(config) = setup.config.as_ref().filter(|_| !of_live_state.has_errors()) else {
        return (app.keep(loaded.with_charts(|_, _| None)), ChartReads::default());
    };
    let context = setup.context(options, backend, &items, Vec::new(), false);
    let (policy, secrecy) = (options.policy_for_reads(), setup.secrecy(&context.namespace));
    let reader = Reader::new(backend, &options.stores, &context, &policy, &secrecy, &items, &setup.variables);
    let reader = reader.among(options.neighbours.as_deref());
    let serves_secrets =
        !options.is_in_fleet && !matches!(options.destination, Destination::Folder { takes_secrets: false, .. });
    let release = app.deployer.as_ref().filter(|deployer| deployer.is_release()).and_then(Deployer::object);
    let variables = &setup.variables;
    let around = Surroundings { reader: &reader, config, variables, other_inputs: &items, serves_secrets, release };
    let mut findings = Findings::default();
    let contents = loaded.with_charts(|chart, of_chart| {
        let mut found = faults.scratch();
        let built = chart.build_for(&around, &mut findings, &mut found);
        of_chart.extend(found);
        built
    });
    if !options.traces {
        findings.uses.clear();
    }
    (app.keep(contents), ChartReads { log: reader.into_log(), findings, were_tried: true })
}
