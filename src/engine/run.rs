//! The order of a run. Every command, every fleet and the library come through here.

use std::path::PathBuf;

use super::charts::{self, ChartReads};
use super::live_state::LiveState;
use super::options::Options;
use super::setup::Setup;
use crate::app::deployer::Deployer;
use crate::app::{App, Contents};
use crate::diagnostics::{Code, Problem, Sink, Subject, problem};
use crate::object::Item;
use crate::output::{Destination, Manifests, deployment, gate};
use crate::secrets::sops;
use crate::sources::recording::Reads;
use crate::sources::{Origin, Reader};
use crate::steps::{self, Stage};

/// For a thread that runs an app: as much as a main thread usually has.
pub const STACK_SIZE: usize = 8 << 20;

/// All that came of a run. Nothing has been written yet, and nothing may be unless `diagnostics` pass.
pub struct Outcome<'a, T> {
    /// What the caller's own work gave.
    pub report: T,
    pub manifests: Manifests<'a>,
    /// What was read from live state, if that was asked for and is known for sure.
    pub reads: Option<Reads>,
    pub paths: PathsRead,
    /// They are masked.
    pub diagnostics: Sink,
}

/// The files and folders that a run depends on besides its app's inputs. No output may replace them.
pub struct PathsRead {
    /// Those that stand in for the cluster, whether or not this run has read them.
    pub fixtures: Vec<PathBuf>,
    /// The definitions and the files of variables that the config names.
    pub configured: Vec<PathBuf>,
    /// All that builds were given. None if a build failed before that was known.
    pub built: Option<Vec<PathBuf>>,
}

impl PathsRead {
    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.fixtures.iter().chain(&self.configured).chain(self.built.iter().flatten())
    }
}

/// Loads `app`, runs its steps, lets `work` look at the result, and takes that through the gate.
///
/// `diagnostics` are the caller's so far. A fault doesn't end the run, so that one run finds all faults.
pub fn run<'a, T>(
    app: &'a App,
    options: &Options,
    mut diagnostics: Sink,
    work: impl FnOnce(&mut Stage<'a, '_>) -> T,
) -> Outcome<'a, T> {
    let (contents, ChartReads { log, findings, were_tried }) = charts::complete(app, options, &diagnostics);
    let (setup, framing, mut items) = Setup::read(app, contents, options, &mut diagnostics);

    let mut faults = Sink::default();
    let fixtures = setup.fixtures(options, &mut faults);
    let policy = options.policy_for_reads();
    let backend = options.backend(fixtures.as_ref(), &mut faults);
    let definitions = setup.definitions(&mut faults);
    // With fixtures missing, every "not found" would be false, so no step runs.
    let config = if faults.has_errors() { None } else { setup.config.as_ref() };
    diagnostics.extend(faults);
    // The cause may have been waived. Whoever follows a repository names each such gap.
    if contents.is_broken && !diagnostics.has_errors() && app.deployer.is_none() {
        diagnostics.push(problem!(NoObjects, "an input can't be built, so its objects are missing"));
    }
    let is_empty = items.iter().all(Item::is_local);
    if is_empty && !options.allows_empty && !diagnostics.has_errors() {
        diagnostics.push(no_objects(app, contents, !items.is_empty()));
    }
    diagnostics.extend(items.iter().filter_map(Item::refuse_invalid_waivers));

    diagnostics.extend(setup.paths.refuse_other_stand_ins(&items, options, backend));
    let secrecy = setup.secrecy(&setup.settle_namespace(options, backend).0);
    let secret_fields = || contents.builds.iter().flat_map(|build| &build.secret_fields);
    let decrypt = |items: &mut [Item], diagnostics: &mut Sink| {
        let is_final = options.destination == Destination::Cluster
            || options.decryption.as_ref().is_some_and(|decryption| decryption.is_for_output);
        if app.deployer.is_none() || options.destination != Destination::Report {
            sops::refuse_encrypted_data(items, is_final, diagnostics);
        }
        let templates = Vec::from_iter(secret_fields().flat_map(|fields| fields.mark(items, &secrecy, diagnostics)));
        if let Some(decryption) = &options.decryption {
            let is_from_host = framing.is_resource_list || !contents.builds.is_empty();
            sops::open_input(items, decryption, &secrecy, is_from_host, options.policy.fakes_secrets, diagnostics);
        }
        templates
    };
    let secret_templates = decrypt(&mut items, &mut diagnostics);
    let context = setup.context(options, backend, &items, definitions, framing.is_resource_list);
    let kinds = setup.config.as_ref().map_or(&[][..], |config| &config.kinds);
    steps::describe_kinds(kinds, &context, &mut items, &mut diagnostics);

    let reader = Reader::new(backend, &options.stores, &context, &policy, &secrecy, &items, &setup.variables);
    let reader = reader.among(options.neighbours.as_deref()).after(log);
    let mut stage = Stage::new(items, diagnostics, config, &reader, &setup.variables, options.traces);
    stage.references = findings;
    stage.is_incomplete = contents.is_broken;
    let is_release = app.deployer.as_ref().is_some_and(Deployer::is_release);
    secret_fields().for_each(|fields| fields.refuse_misplaced(&mut stage, is_release));
    gate::inspect_input(&mut stage);
    // Few runs need the items again as they were, so parsing twice is cheaper than always keeping a copy.
    steps::run(&mut stage, || {
        let (mut framing, mut items) = contents.input.parse(&mut Sink::default());
        setup.drop_side_files(options, &mut framing, &mut items, contents);
        decrypt(&mut items, &mut Sink::default());
        steps::describe_kinds(kinds, &context, &mut items, &mut Sink::default());
        items
    });
    secret_templates.iter().for_each(|template| template.mark_result(&mut stage));
    contents.builds.iter().flat_map(|build| &build.finish).for_each(|finish| finish.apply(&mut stage));
    if let Some(deployer) = &app.deployer {
        deployer.finish(&mut stage, matches!(options.destination, Destination::Folder { .. }));
    }
    for build in &contents.builds {
        stage.references.uses.iter_mut().for_each(|used| build.authors.relocate(&mut used.at));
    }
    if options.drops_later_hooks {
        deployment::leave_out_later_hooks(&mut stage);
    }
    let is_committed = matches!(options.destination, Destination::Folder { takes_secrets: false, .. });
    contents.builds.iter().for_each(|build| build.made_up.report(&mut stage, is_committed));
    gate::make_external_secrets(&mut stage, options.destination, contents);
    if options.is_in_fleet {
        deployment::write_namespace(&mut stage);
    }
    if !options.allows_empty && !is_empty && stage.items.iter().all(Item::is_local) && !stage.has_failed() {
        stage.diagnostics.push(problem!(NoObjects, "every object was dropped").help(EMPTY_HELP));
    }

    let report = work(&mut stage);
    gate::inspect_result(&mut stage, options.destination, contents);
    let notes_capabilities = options.is_in_fleet || were_tried;
    let reads = if options.records { reads(&mut stage, were_tried, notes_capabilities) } else { None };
    prepare_messages(&mut stage, contents);
    let manifests = Manifests::take(&mut stage, framing, &contents.input, options.destination, options.is_in_fleet);
    Outcome { report, manifests, reads, paths: paths_read(&setup, options, contents), diagnostics: stage.diagnostics }
}

/// For one side of a comparison, which may lack the app. Gives what `work` does, and that side's messages.
pub fn run_if_given<T>(
    side: Option<(&App, &Options)>,
    diagnostics: Sink,
    work: impl FnOnce(Option<&Stage>) -> T,
) -> (T, Sink) {
    let Some((app, options)) = side else { return (work(None), diagnostics) };
    let outcome = run(app, options, diagnostics, |stage| work(Some(stage)));
    (outcome.report, outcome.diagnostics)
}

const EMPTY_HELP: &str = "if that is meant, pass --allow-empty";

/// An input with no objects is more often a wrong path than a wish to delete everything.
fn no_objects(app: &App, contents: &Contents, has_local_config: bool) -> Problem {
    let names: Vec<String> = contents.input.files().paths.iter().map(|path| path.display().to_string()).collect();
    let place = if names.is_empty() { "the input".to_owned() } else { names.join(", ") };
    let but = if has_local_config { " other than local config" } else { "" };
    problem!(NoObjects, "there are no objects in {place}{but}")
        .help_if_any(app.recipe.tenant.is_none().then_some(EMPTY_HELP))
}

fn reads(stage: &mut Stage, has_tried_charts: bool, notes_capabilities: bool) -> Option<Reads> {
    let has_live_state = stage.reader.origin() != Origin::Nothing || stage.reader.has_stores();
    if !has_live_state && !stage.has_failed() {
        stage.diagnostics.push(problem!(NoLiveState, "there is nothing to record").help("pass --cluster"));
    }
    let capabilities =
        notes_capabilities.then(|| stage.reader.capabilities()).and_then(|read| stage.diagnostics.ok(read));
    let is_certain = has_live_state && !stage.reader.has_failures() && (stage.config.is_some() || has_tried_charts);
    is_certain.then(|| Reads::of(stage.reader, &stage.items, capabilities))
}

/// Masks the secrets in the messages, and points them at the author's files in place of a build's output.
fn prepare_messages(stage: &mut Stage, contents: &Contents) {
    if !stage.diagnostics.is_empty() {
        stage.reader.masker(&stage.items).mask_diagnostics(stage.diagnostics.iter_mut());
    }
    for diagnostic in stage.diagnostics.iter_mut() {
        // These come up at the first read, which is not to blame for them.
        if matches!(diagnostic.problem.code, Code::InvalidKubeconfig | Code::LoginFailed) {
            *diagnostic.subject = Subject::default();
        }
        let secret_fields = contents.builds.iter().flat_map(|build| &build.secret_fields);
        secret_fields.for_each(|fields| fields.mask_diagnostic(diagnostic));
        for build in &contents.builds {
            build.authors.relocate(&mut diagnostic.subject);
            build.authors.relocate_field(&mut diagnostic.subject);
        }
    }
}

fn paths_read(Setup { paths, .. }: &Setup, options: &Options, contents: &Contents) -> PathsRead {
    let built = contents.builds.iter().flat_map(|build| build.authors.files.clone());
    let of_caller = options.live.as_ref().map_or(&[][..], LiveState::fixture_paths);
    PathsRead {
        fixtures: [&paths.fixtures, of_caller].concat(),
        configured: [&paths.schemas[..], &paths.var_files].concat(),
        built: (!contents.is_broken).then(|| built.collect()),
    }
}
