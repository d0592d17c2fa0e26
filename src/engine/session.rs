//! One render, from reading its input to writing its output.

use std::collections::HashSet;
use std::path::PathBuf;

use super::fixture_paths::Pattern;
use super::inputs::{
    ConfiguredPaths, configured_paths, empty_input_error, find_config, inline_fixtures, set_fixtures_aside,
};
use super::kinds::{KindConfig, definitions_in, describe};
use super::live_state::LiveState;
use super::options::Options;
use super::pipeline;
use super::second_run;
use super::steps::Config;
use crate::functions::{Caller, OriginalItems, Stage};
use crate::krm::{Catalog, Context, Diagnostic, Input, Item, Secrecy, promote_warnings, sops};
use crate::live::recording::{Reads, Recording, Stored};
use crate::live::{Backend, Fixtures, NoBackend, Origin, Reader};
use crate::references::unevaluated::variables_in;
use crate::reports::check;
use crate::reports::explain::{self, Explained};
use crate::yaml::{Syntax, Value};

/// For a thread that runs a session: as much as a main thread usually has.
pub const STACK_SIZE: usize = 8 << 20;

pub struct Session<'a> {
    pub stage: Stage<'a>,
    /// The files and folders that stand in for the cluster, whether or not this run reads them.
    pub fixture_paths: &'a [PathBuf],
    /// The definitions and variable files that the config names.
    pub other_paths: &'a [PathBuf],
    input: Input<'a>,
    /// Some object names no namespace, and neither the caller nor the config gives one.
    assumes_namespace: bool,
    /// None if it or the fixtures are too broken to run with.
    config: Option<&'a Config>,
    options: &'a Options,
}

struct Originals<'a> {
    options: &'a Options,
    secrecy: &'a Secrecy,
    /// Files that describe the render, and are no part of it.
    set_aside: &'a [PathBuf],
    patterns: &'a [Pattern],
    kinds: &'a [KindConfig],
    context: &'a Context<'a>,
}

impl OriginalItems for Originals<'_> {
    fn read(&self) -> Vec<Item<'_>> {
        let (mut input, mut items) = self.options.input.parse(&mut Vec::new());
        _ = set_fixtures_aside(self.set_aside, self.patterns, &mut input, &mut items);
        decrypt(self.options, self.secrecy, &input, &mut items, &mut Vec::new());
        describe(self.kinds, self.context, &mut items, &mut Vec::new());
        items
    }
}

fn decrypt(options: &Options, secrecy: &Secrecy, input: &Input, items: &mut [Item], diagnostics: &mut Vec<Diagnostic>) {
    if let Some(decryption) = &options.decryption {
        let is_from_host = input.is_resource_list || !options.builds.is_empty();
        sops::open_input(items, decryption, secrecy, is_from_host, options.policy.fakes_secrets, diagnostics);
    }
}

impl Session<'_> {
    /// Reads the input, its config and live state, and hands them to `work`. No step has run yet.
    pub fn open<T>(options: &Options, work: impl FnOnce(Session) -> T) -> T {
        let mut diagnostics = Vec::new();
        let (mut input, mut items) = options.input.parse(&mut diagnostics);
        let (mut config, config_item) = find_config(options, &input, &items, &mut diagnostics);
        config.iter_mut().for_each(|config| config.complete(options, &mut diagnostics));

        let earlier_diagnostics = diagnostics.len();
        let mut caller = Caller { variables: options.caller.variables.clone(), ..options.caller };
        let named = config
            .as_ref()
            .zip(config_item.as_ref())
            .map(|(config, item)| configured_paths(options, config, item, &mut caller.variables, &mut diagnostics));
        let ConfiguredPaths { fixtures: configured_paths, patterns, schemas: schema_paths, var_files } =
            named.unwrap_or_default();
        let fixture_paths =
            [&configured_paths[..], options.live.as_ref().map_or(&[][..], LiveState::fixture_paths)].concat();
        let (set_aside, other_paths) =
            ([&fixture_paths[..], &var_files, &options.var_files].concat(), [&schema_paths[..], &var_files].concat());
        let is_set_aside = set_fixtures_aside(&set_aside, &patterns, &mut input, &mut items);
        let sources = &options.input.files().sources;
        let is_moot = |diagnostic: &mut Diagnostic| {
            diagnostic
                .place
                .as_ref()
                .and_then(|place| sources.iter().find(|source| source.name == place.file))
                .is_some_and(&is_set_aside)
        };
        let earlier_diagnostics = earlier_diagnostics - diagnostics.extract_if(..earlier_diagnostics, is_moot).count();

        let (configured_files, configured);
        let backend: &dyn Backend = if let Some((backend, faults)) = options.live.as_ref().map(LiveState::backend) {
            diagnostics.extend(faults.iter().cloned());
            backend
        } else {
            configured_files = options.read(&configured_paths);
            let mut objects = configured_files.parse(&mut diagnostics).1;
            objects.extend(config_item.iter().flat_map(|config| inline_fixtures(config, &mut diagnostics)));
            options.keys().into_iter().for_each(|keys| sops::open_fixtures(&mut objects, keys, &mut diagnostics));
            let has_fixtures = !configured_paths.is_empty() || !objects.is_empty();
            configured = Fixtures::new(objects, &mut diagnostics);
            if has_fixtures { &configured } else { &NoBackend }
        };
        let configured_schemas = options.read(&schema_paths);
        let definitions =
            [&configured_schemas, &options.schemas].map(|files| definitions_in(files, &mut diagnostics)).concat();
        // With fixtures missing, every "not found" would be false.
        let is_runnable = !diagnostics[earlier_diagnostics..].iter().any(Diagnostic::is_error);
        if !options.allows_empty && items.iter().all(Item::is_local) && !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics.push(empty_input_error(options, !items.is_empty()));
        }

        let namespace = (options.namespace.as_deref())
            .or(config.as_ref().and_then(|config| config.namespace.as_deref()))
            .or(config_item.as_ref().and_then(Item::namespace));
        let default_namespace = namespace.unwrap_or("default").to_owned();
        let resolve = config.as_ref().and_then(|config| config.resolve.as_ref());
        let secrecy = Secrecy {
            public: resolve.map(|resolve| resolve.public.clone()).unwrap_or_default(),
            holders: resolve.map(|resolve| resolve.allow_secrets_in.clone()).unwrap_or_default(),
            namespace: default_namespace.clone(),
        };
        decrypt(options, &secrecy, &input, &mut items, &mut diagnostics);
        let is_unplaced =
            |item: &Item| item.namespace().is_none() && !item.is_local() && !item.is_known_as_cluster_scoped();
        let assumes_namespace =
            namespace.is_none() && backend.origin() == Origin::Cluster && items.iter().any(is_unplaced);
        let context = Context {
            namespace: default_namespace,
            catalog: Catalog::of(&items, &definitions),
            definitions,
            config: config_item.clone(),
        };
        let kinds = config.as_ref().map_or(&[][..], |config| &config.kinds);
        describe(kinds, &context, &mut items, &mut diagnostics);
        let reader = Reader::new(backend, &context, &options.policy, secrecy, &items, &caller.variables);
        let original_items = Originals {
            options,
            secrecy: reader.secrecy(),
            set_aside: &set_aside,
            patterns: &patterns,
            kinds,
            context: &context,
        };
        let stage = Stage { diagnostics, ..Stage::new(items, &original_items, &context, &reader, &caller) };
        work(Session {
            stage,
            fixture_paths: &fixture_paths,
            other_paths: &other_paths,
            input,
            assumes_namespace,
            config: config.as_ref().filter(|_| is_runnable),
            options,
        })
    }

    /// For a side of a comparison, which may be absent. `work` gets the session after its steps have run.
    pub fn run_if_given<T>(options: Option<&Options>, work: impl FnOnce(Option<Session>) -> T) -> T {
        let Some(options) = options else { return work(None) };
        Self::open(options, |mut session| {
            session.run_steps();
            work(Some(session))
        })
    }

    /// The files that the config names, and those that builds have read.
    pub fn configured_paths(&self) -> impl Iterator<Item = &PathBuf> {
        let of_caller = self.options.live.as_ref().map_or(0, |live| live.fixture_paths().len());
        self.fixture_paths[..self.fixture_paths.len() - of_caller]
            .iter()
            .chain(self.other_paths)
            .chain(self.build_files())
    }

    pub fn build_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.options.builds.iter().flat_map(|build| build.files())
    }

    pub fn is_resource_list(&self) -> bool {
        self.input.is_resource_list
    }

    pub fn run_steps(&mut self) {
        let stage = &mut self.stage;
        if let Some(config) = self.config {
            pipeline::run(config, stage);
            let mut expected = self.options.expected_variables.clone();
            let var_files = config.resolve.iter().flat_map(|resolve| &resolve.var_files).map(String::as_str);
            let in_paths: Vec<&str> = config.fixture_paths().chain(var_files).flat_map(variables_in).collect();
            expected.retain(|name| !in_paths.contains(&&**name));
            stage.diagnostics.extend(stage.reader.unrecorded_reads());
            pipeline::warn_of_unread_variables(&expected, stage);
            let is_waived = config.resolve.as_ref().is_some_and(|resolve| resolve.allow_secrets_in_package);
            self.options.guard.iter().filter(|_| !is_waived).for_each(|guard| guard(stage));
            self.options.builds.iter().for_each(|build| build.finish(stage));
        }
        if !self.options.allows_empty && !stage.has_failed() && stage.items.iter().all(Item::is_local) {
            stage
                .diagnostics
                .push(Diagnostic::error("every object was dropped").help("if that is meant, pass --allow-empty"));
        }
    }

    /// Checks the input as it is.
    pub fn check(&mut self) {
        if let Some(resolve) = self.config.and_then(|config| config.resolve.as_ref()) {
            check::check(resolve, &mut self.stage);
        }
        check::refuse_what_kubectl_does(&mut self.stage);
    }

    /// kubectl would apply the objects to another namespace than the one whose values they got.
    pub fn warn_of_context_namespace(&mut self) {
        let assumed = &self.stage.context.namespace;
        if let Some(other) =
            self.assumes_namespace.then(|| self.stage.reader.context_namespace_besides(assumed)).flatten()
        {
            let warning = Diagnostic::warning(format!(
                "objects that name no namespace were taken to be in `{assumed}`, but the kubeconfig's context would put them in `{other}`"
            ));
            self.stage.diagnostics.push(warning.help(format!("pass -n {other} or -n {assumed}")));
        }
    }

    /// Turns the warnings so far into errors, if the caller is strict.
    pub fn apply_strictness(&mut self) {
        if self.options.is_strict {
            promote_warnings(&mut self.stage.diagnostics);
        }
    }

    /// What was read, as the text of a recording that replaces `earlier`. None after a failure.
    pub fn record(&mut self, has_secret_values: bool, earlier: Option<&Stored>) -> Option<String> {
        self.refuse_recording_nothing();
        let reads = self.reads(has_secret_values, earlier).filter(|_| !self.stage.has_failed())?;
        Some(Recording::of(reads, has_secret_values).to_text())
    }

    /// Whether live state has moved on from `stored`, which messages call `name`. They say how.
    pub fn verify(&mut self, stored: &Stored, name: &str) -> bool {
        self.refuse_recording_nothing();
        let Some(reads) = self.reads(stored.has_secret_values(), Some(stored)) else { return false };
        Recording::of(reads, stored.has_secret_values()).verify(stored, name, &mut self.stage.diagnostics)
    }

    /// What this run has read. None if a read failed, there is no live state, or the config is broken.
    pub fn reads(&self, has_secret_values: bool, earlier: Option<&Stored>) -> Option<Reads> {
        let Stage { reader, items, .. } = &self.stage;
        let is_certain = !reader.has_failures() && reader.origin() != Origin::Nothing && self.config.is_some();
        is_certain.then(|| Reads::of(reader, items, has_secret_values, earlier))
    }

    fn refuse_recording_nothing(&mut self) {
        if self.stage.reader.origin() == Origin::Nothing && !self.stage.has_failed() {
            self.stage.diagnostics.push(Diagnostic::error("there is nothing to record").help("pass --cluster"));
        }
    }

    /// The only way for diagnostics to leave a session: each once, and masked.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        let (mut diagnostics, mut seen) = (std::mem::take(&mut self.stage.diagnostics), HashSet::new());
        diagnostics.retain(|diagnostic| seen.insert(diagnostic.identity()));
        if !diagnostics.is_empty() {
            let masker = self.stage.reader.masker(&self.stage.items);
            diagnostics.iter_mut().for_each(|diagnostic| masker.mask_diagnostic(diagnostic));
        }
        self.options.builds.iter().for_each(|build| diagnostics.iter_mut().for_each(|message| build.relocate(message)));
        diagnostics
    }

    /// Every reference, if the caller has asked for them to be noted.
    pub fn explain(&mut self) -> Vec<Explained> {
        for build in &self.options.builds {
            self.stage.references.uses.iter_mut().for_each(|used| build.relocate(&mut used.at));
        }
        explain::references(&mut self.stage)
    }

    /// The positions of the items that a plain output has.
    pub fn written_items(&self) -> Vec<usize> {
        (0..self.stage.items.len()).filter(|&at| self.stage.is_written(&self.stage.items[at])).collect()
    }

    /// The item at this position, as a file of its own.
    pub fn text_of(&mut self, position: usize) -> String {
        self.input.write_alone(&mut self.stage.items[position])
    }

    /// After a run that defers secrets, the config with which a second one finishes its output.
    pub fn config_for_second_run(&self) -> Option<Value> {
        let config = self.config.filter(|_| self.stage.reader.defers_secrets())?;
        Some(second_run::config(config, &self.stage))
    }

    /// The variables that such a second run has to be given.
    pub fn variables_for_second_run(&self) -> Vec<String> {
        if self.stage.reader.defers_secrets() { second_run::secret_variables(&self.stage) } else { Vec::new() }
    }

    /// Hands the output to `sink`, given what `take_diagnostics` gave.
    ///
    /// After a failure there is none, except that a ResourceList comes back as it came, with `results`.
    pub fn manifests(&mut self, results: &[Diagnostic], syntax: Option<Syntax>, sink: &mut dyn FnMut(&str)) {
        let is_resource_list = self.is_resource_list();
        if !results.iter().any(Diagnostic::is_error) {
            let mut items = std::mem::take(&mut self.stage.items);
            items.retain(|item| is_resource_list || !item.is_local() || self.stage.is_written(item));
            self.input.write_in_parts(items, results, syntax, sink);
        } else if is_resource_list {
            let (mut input, items) = self.options.input.parse(&mut Vec::new());
            input.write_in_parts(items, results, syntax, sink);
        }
    }
}
