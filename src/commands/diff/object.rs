//! Compares one live object with what applying its manifest would make of it.

use super::Differ;
use super::history::{self, Histories, History};
use super::options::{Method, without};
use super::prediction::{Apply, Prediction};
use super::refill::Refill;
use super::refusal::UpdateCheck;
use super::verdict::{Action, Finding};
use super::{sides, versions};
use crate::diagnostics::{Code, ObjectRef, Problem, problem};
use crate::kinds::Slot;
use crate::object::comparison::Comparison;
use crate::object::delta::{Delta, Side};
use crate::object::field_set::FieldSet;
use crate::object::pairing::Pairing;
use crate::object::{Item, LAST_APPLIED};
use crate::secrets::withheld::refuse_withheld;
use crate::sources::Object;
use crate::steps::strip::Within;
use crate::yaml::{Node, Path, Segment, Value};

/// How many fields one remark names.
const MOST_NAMED: usize = 5;

/// A remark that the comparison may have missed a change.
fn doubt(message: String, help: impl Into<String>) -> Problem {
    Problem::new(Code::UncertainDiff, message).help(help)
}

impl Differ<'_> {
    /// `fixture` is the copy of `object` in which the secret fields are marked.
    pub(super) fn compare_with_live(&self, item: &Item, object: Object, fixture: Item) -> Result<Finding, Problem> {
        let Self { options, tables, sources, .. } = *self;
        let custom = sources.schema(item)?.map(|schema| &**schema);
        let mut doubts = malformed_history(&fixture);
        let twin = item.with_root(versions::convert(&fixture, item).unwrap_or_else(|| {
            let version = fixture.api_version();
            let message = format!("the live object is in {version}, and its fields may differ in this version");
            doubts.push(doubt(message, format!("export or record it as {}", item.api_version())));
            fixture.root.to_value()
        }));
        let wanted = sides::wanted(item, &twin, tables, sources.context);
        let live = sides::live(&twin);
        let owners = FieldSet::of_managers(&twin.root, |_| true).ok().flatten();
        let pairing = Pairing { types: item.types(custom), fields: owners.as_ref() };
        let root = Slot::root(&pairing.types, item.is_typed(custom));
        // A server gives a pod's defaults only to its own kinds, and not to the template of a custom one.
        let rules = tables.refills.iter().filter(|rule| root.is_typed || rule.within == Within::Object);
        let rules = rules.filter(|rule| sources.context.matches(&rule.select, item)).collect();
        let refill = Refill { item, rules, custom, pairing: &pairing };
        let apply = Apply { root: &root, wanted: &wanted, twin: &twin, live: &live, refill, reader: sources.reader };

        let ignored = options.ignored_in(item, sources.context);
        let named =
            without(&sources.reader.secrecy().stored_form(item, sides::comparable(item.root.to_value())), &ignored);
        let between = |before: &Value, after: &Value| {
            Comparison::new(&pairing).between(&root, &without(before, &ignored), &without(after, &ignored), &named)
        };
        let histories = history::read(&twin, &wanted, options, &|| tables.without_bookkeeping(&twin, sources.context));
        let (Prediction { object: predicted, caveats }, history) = choose(histories, &apply, &between, &mut doubts);
        let may_be_server_side = options.method.is_none_or(|method| method == Method::Server);
        let hidden = versions::hidden_removals(&twin, &fixture, &history, may_be_server_side);
        let is_ignored = |path: &&Path| ignored.iter().any(|ignored| path.0.starts_with(&ignored.0));
        if let Some(paths) =
            list(hidden.iter().filter(|path| !is_ignored(path)).map(|path| public_part(path, [&live, &wanted])))
        {
            let message = format!("applying may remove {paths}, which only another API version shows");
            doubts.push(doubt(message, "to keep that, write the manifest in the version that has it"));
        }
        let delta = between(&live, &predicted);
        // A withheld value would pass for drift.
        let data = without(&live, &ignored).get("data").map(|data| Value::map([("data", data.to_value())]));
        for compared in data.iter().chain(&delta.side(Side::Before)) {
            refuse_withheld(compared, || object.reference().to_string())?;
        }

        let compared = [&live, &wanted].map(|root| without(root, &ignored));
        let is_compared = |path: &Path| compared.iter().any(|root| !path.find(root).is_empty());
        let shown = |path: &Path| public_part(path, [&live, &wanted]);
        let mut remarks = Vec::new();
        for (path, reason) in caveats.unchanged.iter().filter(|(path, _)| is_compared(path)) {
            remarks.push(problem!(IneffectiveChange, "applying this leaves {} as it is: {reason}", shown(path)));
        }
        if let Some(paths) = list(caveats.doubted.iter().filter(|path| is_compared(path)).map(shown)) {
            let message = format!("without the kind's schema, it can't be told what the server makes of {paths}");
            doubts.push(doubt(message, "give its definition with --schemas, allow reading it, or --ignore the field"));
        }
        let changes = delta.changes();
        let is_patched = |(path, is_edited): &&(Path, bool)| {
            let keys: Vec<String> =
                path.0.iter().filter(|step| matches!(step, Segment::Key(_))).map(Segment::to_string).collect();
            is_compared(path) && (*is_edited || changes.iter().any(|change| change.keys.starts_with(&keys)))
        };
        if let Some(paths) = list(caveats.ambiguous.iter().filter(is_patched).map(|(path, _)| shown(path))) {
            let risk = "a client-side apply may change the wrong one, or drop both";
            let message = format!("two items of {paths} have one name or number, so {risk}");
            doubts.push(doubt(message, "apply this change server-side, or with `kubectl replace`"));
        }
        let update = UpdateCheck { item, before: &live, after: &predicted, custom, live: Some(object), sources };
        let obstacle = update.obstacle().or_else(|| update.empty_for_absent(&wanted));
        let would_apply = delta.has_changes() || obstacle.is_some();
        remarks.extend(doubts.into_iter().chain(obstacle));

        let mut refused = Vec::new();
        for change in changes {
            if update.refuses(&change)? {
                refused.push(change.path);
            }
        }
        let (action, delta) = match (would_apply, refused.is_empty()) {
            (false, _) => (Action::Unchanged, None),
            (true, true) => (Action::Update, Some(delta)),
            (true, false) => (Action::Recreate, Some(delta)),
        };
        let object = ObjectRef { namespace: twin.namespace().map(str::to_owned), ..item.reference() };
        Ok(Finding { object, action, delta, refused, remarks })
    }

    /// A doubt if secret values were compared with what `--fake-secrets` gives, and not with the live ones.
    pub(super) fn stand_in_doubt(&self, item: &Item, live: Object) -> Option<Problem> {
        if !live.has_stand_ins() {
            return None;
        }
        let written = self.sources.reader.secrecy().stored_form(item, sides::comparable(item.root.to_value()));
        let compared = without(&written, &self.options.ignored_in(item, self.sources.context));
        let message = "the recording withholds this object's secret values, so stand-ins were compared";
        let help = "compare with the cluster, or leave them out with --ignore or --exclude";
        compared.holds_sensitive().then(|| doubt(message.into(), help))
    }
}

fn malformed_history(live: &Item) -> Vec<Problem> {
    let risk = "so removed fields may be missed";
    let mut doubts = Vec::new();
    if live.last_applied().is_none() && live.annotation(LAST_APPLIED).is_some() {
        doubts.push(problem!(UncertainDiff, "the live last-applied annotation is malformed, {risk}"));
    }
    if let Err(cause) = FieldSet::of_managers(&live.root, |_| true) {
        doubts.push(problem!(UncertainDiff, "the live managedFields are malformed, {risk}: {}", cause.message));
    }
    doubts
}

/// Compares two versions of the object, without the fields that the user ignores.
type Between<'b> = &'b dyn Fn(&Value, &Value) -> Delta;

/// Predicts the apply. Where the possible histories disagree it adds a doubt, and of two tools it takes the one that
/// would change more. Also gives the likeliest history.
fn choose(histories: Histories, apply: &Apply, between: Between, doubts: &mut Vec<Problem>) -> (Prediction, History) {
    match histories {
        Histories::Unknown { first_apply, at_most, on_server } => {
            let (prediction, at_most) = (apply.predict(&first_apply), apply.predict(&at_most));
            let mut removable = between(&prediction.object, &at_most.object);
            removable.collapse_secrets();
            let doubted = at_most.caveats.doubted.iter().map(|path| public_part(path, [apply.live, apply.wanted]));
            if let Some(paths) = list(removable.changes().into_iter().map(|change| change.path).chain(doubted)) {
                let message = format!(
                    "nothing shows what was applied before, so it can't be told whether applying removes {paths}"
                );
                let help = "make fixtures with `kubectl get --show-managed-fields`; if kubectl applies it client-side, pass \
                            --apply-mode client";
                doubts.push(doubt(message, help));
            }
            doubts.extend(on_server.and_then(|history| stored_nulls(apply, &history, between)));
            (prediction, first_apply)
        }
        Histories::Found { likeliest, others } => {
            let size = |prediction: &Prediction| between(apply.live, &prediction.object).changes().len();
            let mut chosen = apply.predict(&likeliest);
            for other in &others {
                let rival = apply.predict(other);
                if between(&chosen.object, &rival.object).has_changes() {
                    let [one, two] = [&likeliest, other].map(|history| history.manager.as_deref().unwrap_or("kubectl"));
                    let message =
                        format!("`{one}` and `{two}` have both applied this, and would change it differently");
                    doubts.push(doubt(message, "say which applies it, with --apply-mode or --field-manager"));
                    chosen = std::cmp::max_by_key(rival, chosen, size);
                }
            }
            (chosen, likeliest)
        }
    }
}

/// A client-side apply sends no new null, and a server-side one may store it.
fn stored_nulls(apply: &Apply, on_server: &History, between: Between) -> Option<Problem> {
    let is_null = |path: &Path| path.find(apply.wanted).iter().any(|at| apply.wanted.at(at).is_some_and(Node::is_null));
    let Prediction { object, caveats } = apply.predict(on_server);
    let added = between(apply.live, &object).changes().into_iter().filter(|change| change.before.is_none());
    let nulls = added.map(|change| change.steps).chain(caveats.doubted).filter(is_null);
    let paths = list(nulls.map(|path| public_part(&path, [apply.live, apply.wanted])))?;
    let message = format!("nothing shows how this is applied, and a server-side apply may store the null of {paths}");
    Some(doubt(message, "make fixtures with `kubectl get --show-managed-fields`, or pass --apply-mode"))
}

/// `path`, as far as it doesn't lead into a secret value.
fn public_part(path: &Path, roots: [&Value; 2]) -> String {
    let mut starts = (0..path.0.len()).map(|depth| Path(path.0[..depth].to_vec()));
    let is_secret = |start: &Path| {
        roots.iter().any(|root| start.find(root).iter().any(|at| root.at(at).is_some_and(Node::is_sensitive)))
    };
    starts.find(is_secret).as_ref().unwrap_or(path).to_string()
}

/// The first few paths, for a message. None if there are none.
fn list(paths: impl Iterator<Item = String>) -> Option<String> {
    let mut paths: Vec<String> = paths.collect();
    paths.dedup();
    match paths.len() {
        0 => None,
        1..=MOST_NAMED => Some(paths.join(", ")),
        count => Some(format!("{} and {} more", paths[..MOST_NAMED].join(", "), count - MOST_NAMED)),
    }
}
