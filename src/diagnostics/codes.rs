//! The one table of messages: the code of each, its level, and whether it can be waived.
//!
//! Users write these codes in flags, configs and annotations, so a code's name never changes.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::suggest::did_you_mean;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    Error,
    Warning,
    Note,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// An error that leaves no result.
    Fatal,
    /// An error that protects a secret, a grant, a repository's bounds or someone's files.
    Guard,
    /// An error after which there is still a result, which the user may know to be right.
    Error,
    GuardWarning,
    /// A warning that comes with exit code 3.
    Drift,
    Warning,
    Note,
    /// It only passes between two parts of the program.
    Internal,
}

impl Class {
    /// Its level, and why it can't be waived if it can't.
    fn rules(self) -> (Level, Option<&'static str>) {
        match self {
            Self::Fatal | Self::Internal => (Level::Error, Some("it leaves no result")),
            Self::Guard => (Level::Error, Some("it is a guard")),
            Self::Error => (Level::Error, None),
            Self::GuardWarning => (Level::Warning, Some("it is a guard")),
            Self::Drift => (Level::Warning, Some("it is the result")),
            Self::Warning => (Level::Warning, None),
            Self::Note => (Level::Note, None),
        }
    }
}

struct Row {
    code: Code,
    name: &'static str,
    class: Class,
    topic: &'static str,
    meaning: &'static str,
}

macro_rules! codes {
    ($($topic:literal { $($code:ident $name:literal $class:ident $meaning:literal)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($(#[doc = $meaning] $code,)*)*
        }

        /// In the order of `Code`.
        const TABLE: &[Row] =
            &[$($(Row { code: Code::$code, name: $name, class: Class::$class, topic: $topic, meaning: $meaning },)*)*];
    };
}

codes! {
    "Files and configs" {
        UnreadableFile "unreadable-file" Fatal "A file or folder can't be read, is too large, or isn't text"
        InvalidSyntax "invalid-syntax" Fatal "Text is not valid YAML or JSON"
        NotAnObject "not-an-object" Fatal "A document is not a Kubernetes object, or not a valid list of them"
        NoObjects "no-objects" Fatal "There is nothing to render, compare, export or convert"
        SecondKind "second-kind" Fatal "Two objects have no `---` between them"
        SkippedFile "skipped-file" Error "A folder holds a pipe, a device or a broken link, which isn't read"
        SkippedDocument "skipped-document" Note "A folder holds something that is no manifest"
        InvalidConfig "invalid-config" Fatal "A `Render` is malformed, missing, or one of several"
        IgnoredConfig "ignored-config" Error "A `Render`, or a section of one, would have no effect"
        InvalidOption "invalid-option" Fatal "A flag or a parameter asks for what can't be done"
        InvalidWaiver "invalid-waiver" Fatal "An object's annotation names a code that is unknown or can't be waived"
        UnmatchedRule "unmatched-rule" Error "A rule names an object, a field or a cluster that doesn't exist"
        InvalidVariableFile "invalid-variable-file" Fatal "A file of variables is malformed"
        EmptyFile "empty-file" Error "A file of definitions holds none, or a default stands in for an empty file of outputs"
        FixtureInInput "fixture-in-input" Error "An input folder seems to hold another cluster's fixtures"
        MisspeltName "misspelt-name" Error "A name has no effect, and is nearly that of a variable, a key, a field or a setting"
        LimitExceeded "limit-exceeded" Fatal "Input, or a value, grows past one of the stated limits"
    }
    "References" {
        MalformedReference "malformed-reference" Fatal "A reference, or the definition of a variable, is not well formed"
        MistypedReference "mistyped-reference" Error "Text is nearly a reference, such as `${ref:NAME}`"
        UnresolvedReference "unresolved-reference" Error "A reference stands where none is resolved, or `check` found one that is left"
        MissingVariable "missing-variable" Fatal "A variable is not defined"
        MissingObject "missing-object" Fatal "An object that is needed doesn't exist"
        MissingValue "missing-value" Fatal "An object or a variable lacks the key or field that is asked for"
        AmbiguousReference "ambiguous-reference" Fatal "A name or a path fits several kinds, objects or list items"
        WrongType "wrong-type" Fatal "A value doesn't fit its filter, or the field that takes it"
        ReferenceCycle "reference-cycle" Fatal "References depend on each other"
        UnresolvedInApp "unresolved-in-app" Fatal "A reference reads a field of another app's object, and that app can't resolve it"
        BrokenEmbeddedFile "broken-embedded-file" Fatal "The values break a YAML or JSON file that a string holds"
        AlteredValue "altered-value" Error "A value would read back as another, from a YAML or JSON file that a string holds"
        InvalidBase64 "invalid-base64" Error "A value that is marked `encoded` is not base64"
        DoubleEncoding "double-encoding" Error "A value that is base64 would be encoded again, for a Secret's `data`"
        UnknownType "unknown-type" Error "`true` or `false` goes into a field that may take a boolean or a string"
        UnsafeOptional "unsafe-optional" Error "`optional` would remove a whole file, a required field or a flag's value, or empty a selector"
        ShadowedFixture "shadowed-fixture" Note "A fixture has another value than the input or the recording, which wins"
        UnprocessedTemplate "unprocessed-template" Error "An OpenShift Template would pass through as it is"
    }
    "Secrets and grants" {
        MisplacedSecret "misplaced-secret" Guard "A secret value would go outside a Secret's data"
        SecretInFolder "secret-in-folder" Guard "A secret value would be written to a folder"
        SecretInPackage "secret-in-package" Guard "kpt or kustomize would save a secret value in the package's files"
        ReadRefused "read-refused" Guard "`--allow` or the server refuses a read"
        HydratedSecret "hydrated-secret" Guard "Argo CD's source hydrator would commit a secret value to Git"
        DeferredSecret "deferred-secret" Guard "Something needs a secret value, and `--defer-secrets` or `--external-secrets` reads none"
        UndeclaredStore "undeclared-store" Fatal "A reference reads a store that no `--store` declares"
        MissingSecret "missing-secret" Error "A deferred or external reference names a key, or a store's secret, that doesn't exist"
        UncheckedKey "unchecked-key" Note "The keys of a secret aren't known, so a deferred or external reference isn't checked"
        NotExternal "not-external" Fatal "No ExternalSecret can give what a reference asks for"
        WithheldValue "withheld-value" Guard "The recording doesn't hold a value, because it is secret"
        DecryptionFailed "decryption-failed" Guard "A SOPS file can't be decrypted, or has been changed without SOPS"
        UnverifiedMac "unverified-mac" Note "kustomize has edited a SOPS document, so its values are verified one by one"
        NewSecretInFolder "new-secret-in-folder" Guard "A folder would get a Secret's value that no committed file has"
        CopiedSecret "copied-secret" Guard "An export would write a Secret's value inside another object"
        GuessableChecksum "guessable-checksum" Guard "Short secret values could be guessed from a checksum"
        ExposedSecret "exposed-secret" GuardWarning "A Secret is unencrypted in its source, or has a short value under a checksum with no key"
        UnsearchedSecrets "unsearched-secrets" Note "An export doesn't read Secrets, so it can't look for copies of their values"
        SecretLeftOut "secret-left-out" Warning "An export leaves out Secrets, or a folder leaves out a secret variable"
        LeftForSecondRun "left-for-second-run" Note "A step waits for the run that has the secrets"
        SecretSource "secret-source" Note "A secret value was taken from somewhere that you may not expect"
    }
    "Live state and recordings" {
        NoLiveState "no-live-state" Fatal "Something has to come from a cluster or fixtures, and neither was given"
        InvalidKubeconfig "invalid-kubeconfig" Fatal "The kubeconfig, its proxy or its certificates can't be used"
        LoginFailed "login-failed" Fatal "Credentials can't be had, or the server refuses them"
        ReadFailed "read-failed" Fatal "The server can't be reached, or its answer is of no use"
        TimedOut "timed-out" Fatal "A cluster or a program didn't finish before its deadline"
        UnservedVersion "unserved-version" Fatal "The cluster serves a kind only in other versions"
        UnknownDestination "unknown-destination" Fatal "The cluster or the namespace that is read may not be the one that gets the output"
        UnrecordedRead "unrecorded-read" Fatal "A recording can't say whether an object, a kind or a field exists"
        TakenAsNew "taken-as-new" Note "A recording was never asked about an object, and no value depends on it"
        InvalidRecording "invalid-recording" Fatal "A recording is missing, damaged, or of a later format"
        MissingRecording "missing-recording" Warning "A cluster's recording doesn't exist, so a read fails unless its fixtures answer it"
        OutOfDate "out-of-date" Drift "`--verify` found that a recording or a folder no longer matches"
        Pending "pending" Internal "An object is yet to be fetched. The step runs again once it is there"
    }
    "Steps" {
        EditFailed "edit-failed" Fatal "A step can't make the change that a rule asks for"
        InvalidManagedFields "invalid-managed-fields" Fatal "An object's record of who applied it is malformed"
        UnknownManager "unknown-manager" Fatal "`--owned-by` names no field manager that an object has"
        UnknownAuthor "unknown-author" Warning "Nothing shows for sure who set a field that `strip` removes or keeps"
        UnknownDefaults "unknown-defaults" Warning "A kind's definition can't be read, so its defaults stay"
        DanglingLeftover "dangling-leftover" Warning "A field still points at a namespace or a sidecar that was removed"
        DroppedObject "dropped-object" Note "An object that a cluster makes by itself, or a hook that isn't for an install, is left out"
        InvalidWiring "invalid-wiring" Fatal "A `wire` rule doesn't fit its workload, or clashes with what is there"
        DoubtfulWiring "doubtful-wiring" Warning "A `wire` rule may not work as it is meant"
        IneffectiveChecksum "ineffective-checksum" Warning "A Knative revision has a fixed name, which must change with its checksum"
    }
    "Builds, Git and Argo CD" {
        UnbuiltFolder "unbuilt-folder" Error "A kustomization or a chart would be read as plain files"
        UnbuiltJsonnet "unbuilt-jsonnet" Error "A folder of manifests holds Jsonnet, whose objects would be missing"
        AmbiguousFolder "ambiguous-folder" Fatal "A folder is both a chart and a kustomization, and nothing says which to build"
        UnusedConfig "unused-config" Error "A `Render` in a base or a subfolder has rules that the app's config lacks"
        SourceUnavailable "source-unavailable" Error "A chart, another repository or a ConfigMap of Flux's is not at hand"
        DownloadFailed "download-failed" Fatal "A chart can't be downloaded, or hasn't the name, the version or the digest that was asked for"
        CacheNotWritten "cache-not-written" Warning "A downloaded chart can't be kept, so the next run will download it again"
        UnknownCapabilities "unknown-capabilities" Error "What a chart gives depends on the cluster's version or APIs, and nothing says which it has"
        MadeUpValue "made-up-value" Error "A folder would get a value that a chart makes up anew at each build"
        VaryingOutput "varying-output" Note "A chart makes up a value anew at each build"
        BuildFailed "build-failed" Fatal "kustomize or Helm failed, or can't be given what it needs"
        OutsideRepository "outside-repository" Guard "A build or a config names a file outside its repository"
        BuildRefused "build-refused" Guard "A build needs something that only the caller can permit"
        Confinement "confinement" Note "What confines a build, and what that leaves unchecked"
        InvalidBase "invalid-base" Fatal "The base of a comparison can't be found or copied"
        AbsentFromBase "absent-from-base" Warning "The base lacks an input, so its objects count as new"
        BaseDiffers "base-differs" Note "The base is a merge base, or lacks a config, a values file or a fixture"
        BrokenBase "broken-base" Note "The base doesn't render, so its objects count as new"
        UnusedParameter "unused-parameter" Error "A parameter of the plugin has no effect on this build"
        DoubtfulNull "doubtful-null" Error "`argocd convert` can't tell whether Argo CD has ever seen a null among a chart's values"
        RetiredSetting "retired-setting" Fatal "A setting has been removed, and the message says what replaces it"
        NotConvertible "not-convertible" Fatal "A setting of an Application, or a placeholder, has no equivalent here"
        ConvertedDifferently "converted-differently" Warning "`migrate` gives a value in another way than the other tool, or leaves a file in which that tool substitutes nothing"
        UnfinishedMigration "unfinished-migration" Error "After `migrate`, a placeholder would stay as text or get another value"
        NextStep "next-step" Note "What is left for you to do after `migrate`"
    }
    "Output and fleets" {
        WriteFailed "write-failed" Fatal "A file or stdout can't be written"
        LogNotWritten "log-not-written" Warning "The file of `--log-file` can't be written"
        OverwriteRefused "overwrite-refused" Guard "Writing would replace an input, or files that something else wrote"
        EditedFile "edited-file" Error "An export would replace or remove a file that was edited"
        InvalidIndex "invalid-index" Fatal "A folder's `.prerender-index` is lost, damaged, or of a later format"
        DuplicateObject "duplicate-object" Error "Two different objects of one name are in the output"
        SharedObject "shared-object" Error "Two apps render one object for one cluster, in different ways"
        UnplacedObject "unplaced-object" Error "A fleet can't write an app's namespace into one of its objects"
        UndecryptedObject "undecrypted-object" Error "What SOPS has encrypted would be applied as ciphertext"
        ForeignFiles "foreign-files" Note "An output folder holds manifests that something else wrote"
        InvalidFleet "invalid-fleet" Fatal "A `Fleet` is malformed, or names a path that doesn't exist"
        NotFollowed "not-followed" Error "What an object deploys, such as an ApplicationSet, can't be worked out"
        DeploymentLoop "deployment-loop" Error "Kustomizations or Applications deploy each other in a loop"
        UnsetVariable "unset-variable" Error "A placeholder of Flux's has neither a variable nor a default"
        StandIn "stand-in" Note "A Secret's values or a repository's revision are not at hand, and something else takes their place"
        NeedsSecret "needs-secret" Note "A HelmRelease's chart doesn't build on stand-ins, so a report lists it as not seen"
        UnknownNeighbour "unknown-neighbour" Error "An app that `--only` leaves out fails, and its folder has an object that a chosen app reads"
        NotThereYet "not-there-yet" Warning "`fleet record` has noted that something is absent, and an app can't be rendered without it"
        UnrecordedCluster "unrecorded-cluster" Note "`fleet record` was given no context for a cluster"
        Written "written" Note "What was written"
        MoreMessages "more-messages" Note "How many messages are left out. It takes their level"
        SystemFailure "system-failure" Fatal "The system refused a thread, or the program's own data is broken"
    }
    "Checks and reports" {
        InvalidField "invalid-field" Error "A field has a type or a value that a server refuses"
        RequiredField "required-field" Error "An object lacks a field that a server requires"
        DanglingReference "dangling-reference" Error "A workload or an Ingress uses an object, a key or a port that doesn't exist"
        KubectlSyntax "kubectl-syntax" Error "kubectl can't read a file that prerender can"
        RepeatedKey "repeated-key" Error "A map has one key twice, with different values, and the first is lost"
        RemovedApi "removed-api" Error "Kubernetes no longer serves a kind in this API version"
        UnservedKind "unserved-kind" Error "The cluster doesn't serve an object's kind in its API version, and nothing in the input defines it"
        MissingNamespace "missing-namespace" Error "An object's namespace isn't in the cluster, and no app of the fleet makes it"
        HydratorNeedsSecret "hydrator-needs-secret" Error "An Application uses Argo CD's source hydrator, and its source needs a secret"
        PluginBypassed "plugin-bypassed" Error "Argo CD would sync an Application without the plugin that it needs"
        UnknownField "unknown-field" Warning "The kind's schema has no such field or value, nor a similar one. A newer release may"
        UnknownKind "unknown-kind" Warning "A kind, or this version of it, is not known"
        UncheckedReference "unchecked-reference" Warning "An object that a workload uses can't be looked for"
        Checked "checked" Note "How many objects were checked, and what couldn't be"
        NotCompared "not-compared" Note "`diff` has no key for an object's encrypted values, and compares only the rest"
        UncertainDiff "uncertain-diff" Drift "Applying may change more or less than `diff` shows"
        IneffectiveChange "ineffective-change" Warning "Applying won't make a change that the manifest asks for"
        RefusedUpdate "refused-update" Drift "The server will refuse to apply a manifest to the live object"
        IncompleteReport "incomplete-report" Warning "A report or an export leaves out what it can't read or express"
        IncompleteExport "incomplete-export" Error "An API doesn't answer, so an export would lack its objects"
        ReferenceLookalike "reference-lookalike" Note "Exported or decrypted text looks like a reference, and stays text"
        NotForTerraform "not-for-terraform" Fatal "An object, a mapping or a provider's schema can't be turned into Terraform"
        DroppedFromModule "dropped-from-module" Error "The Terraform module would lack a cloud resource, or one of its settings"
        NotForModule "not-for-module" Note "What Terraform has no say in is left out: an output, a server's ID, or an object that is no cloud resource"
    }
}

impl Code {
    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    pub fn level(self) -> Level {
        TABLE[self as usize].class.rules().0
    }
}

/// The code of a message that is to be only a note.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Waiver(#[schemars(with = "String")] Code);

impl Waiver {
    pub fn code(self) -> Code {
        self.0
    }
}

impl FromStr for Waiver {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim();
        let Some(row) = TABLE.iter().find(|row| row.name == name) else {
            let hint = did_you_mean(name, TABLE.iter().map(|row| row.name));
            let hint = if hint.is_empty() { "; `prerender help messages` lists them" } else { &hint };
            return Err(format!("no message has the code `{name}`{hint}"));
        };
        match row.class.rules() {
            (_, Some(reason)) => Err(format!("`{name}` can't be waived, because {reason}")),
            (_, None) => Ok(Self(row.code)),
        }
    }
}

impl TryFrom<String> for Waiver {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// The table in Markdown, for `prerender help messages` and docs/messages.md.
pub fn table_of_codes() -> String {
    let mut text = include_str!("introduction.md").to_owned();
    for rows in TABLE.chunk_by(|left, right| left.topic == right.topic) {
        text += &format!("\n## {}\n\n| Code | Level | Can be waived | Meaning |\n|---|---|---|---|\n", rows[0].topic);
        for Row { name, class, meaning, .. } in rows.iter().filter(|row| row.class != Class::Internal) {
            let (level, refusal) = class.rules();
            let waivable = refusal.map_or_else(|| "Yes".to_owned(), |reason| format!("No: {reason}"));
            text += &format!("| `{name}` | {} | {waivable} | {meaning} |\n", level.name());
        }
    }
    text
}
