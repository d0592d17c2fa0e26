//! Compares one live object with what applying its manifest would make of it.

use super::Differ;
use super::history::{self, Histories};
use super::options::without;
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
use crate::sources::{Object, Purpose};
use crate::yaml::{Node, Path, Segment, Value};

/// How many fields one warning names.
const MOST_NAMED: usize = 5;

/// A warning that the comparison may have missed a change.
fn doubt(message: String, help: impl Into<String>) -> Problem {
    Problem::new(Code::UncertainDiff, message).help(help)
}

impl Differ<'_> {
    pub(super) fn compare_with_live(&mut self, item: &Item, object: Object) -> Result<Finding, Problem> {
        let Self { options, tables, sources, .. } = *self;
        let custom = sources.schema(item)?.map(|schema| &**schema);
        let twin = object.twin_of(item, &Purpose { needs_owners: true, ..Purpose::default() })?;
        let mut doubts = malformed_history(&twin);
        let twin = item.with_root(versions::convert(&twin, item).unwrap_or_else(|| {
            let version = twin.api_version();
            let message = format!("the live object is in {version}, and its fields may differ in this version");
            doubts.push(doubt(message, format!("export or record it as {}", item.api_version())));
            twin.root.to_value()
        }));
        let wanted = sides::wanted(item, &twin, tables, sources.context);
        let live = sides::live(&twin);
        let owners = FieldSet::of_managers(&twin.root, |_| true).ok().flatten();
        let pairing = Pairing { types: item.types(custom), fields: owners.as_ref() };
        let root = Slot::root(&pairing.types, item.is_typed(custom));
        let rules = tables.refills.iter().filter(|rule| sources.context.matches(&rule.select, item)).collect();
        let refill = Refill { item, rules, custom, pairing: &pairing };
        let apply = Apply { root: &root, wanted: &wanted, live: &live, refill, reader: sources.reader };

        let ignored = options.ignored_in(item, sources.context);
        let named =
            without(&sources.reader.secrecy().stored_form(item, sides::comparable(item.root.to_value())), &ignored);
        let between = |before: &Value, after: &Value| {
            Comparison::new(&pairing).between(&root, &without(before, &ignored), &without(after, &ignored), &named)
        };
        let histories = history::read(&twin, &wanted, options, &|| tables.without_bookkeeping(&twin, sources.context));
        let Prediction { object: predicted, caveats } = choose(histories, &apply, &between, &mut doubts);
        let delta = between(&live, &predicted);
        // A withheld value would pass for drift.
        let data = without(&live, &ignored).get("data").map(|data| Value::map([("data", data.to_value())]));
        for compared in data.iter().chain(&delta.side(Side::Before)) {
            refuse_withheld(compared, || object.reference().to_string())?;
        }

        let compared = [&live, &wanted].map(|root| without(root, &ignored));
        let is_compared = |path: &Path| compared.iter().any(|root| !path.find(root).is_empty());
        let shown = |path: &Path| public_part(path, [&live, &wanted]);
        for (path, reason) in caveats.unchanged.iter().filter(|(path, _)| is_compared(path)) {
            self.report(item, problem!(IneffectiveChange, "applying this leaves {} as it is: {reason}", shown(path)));
        }
        if let Some(paths) = list(caveats.doubted.iter().filter(|path| is_compared(path)).map(shown)) {
            let message = format!("without the kind's schema, it can't be told what the server makes of {paths}");
            doubts.push(doubt(message, "give its definition with --schemas, or allow reading it"));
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
        if item.is_secret() && object.has_stand_ins() {
            let message = "the recording withholds this Secret's values, so stand-ins were compared";
            doubts.push(doubt(message.into(), "compare with the cluster, or leave Secrets out with --exclude secret"));
        }
        let is_uncertain = !doubts.is_empty();
        let update = UpdateCheck { item, before: &live, after: &predicted, custom, live: object, sources };
        doubts.into_iter().chain(update.obstacle()).for_each(|problem| self.report(item, problem));

        let mut refused = Vec::new();
        for change in changes {
            if update.refuses(&change)? {
                refused.push(change.path);
            }
        }
        let (action, delta) = match (delta.has_changes(), refused.is_empty()) {
            (false, _) => (Action::Unchanged, None),
            (true, true) => (Action::Update, Some(delta)),
            (true, false) => (Action::Recreate, Some(delta)),
        };
        let object = ObjectRef { namespace: twin.namespace().map(str::to_owned), ..item.reference() };
        Ok(Finding { object, action, delta, refused, is_uncertain })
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
/// would change more.
fn choose(histories: Histories, apply: &Apply, between: Between, doubts: &mut Vec<Problem>) -> Prediction {
    match histories {
        Histories::Unknown { first_apply, at_most } => {
            let (prediction, at_most) = (apply.predict(&first_apply), apply.predict(&at_most));
            let mut removable = between(&prediction.object, &at_most.object);
            removable.collapse_secrets();
            let doubted = at_most.caveats.doubted.iter().map(|path| public_part(path, [apply.live, apply.wanted]));
            if let Some(paths) = list(removable.changes().into_iter().map(|change| change.path).chain(doubted)) {
                let message = format!(
                    "nothing shows what was applied before, so it can't be told whether applying removes {paths}"
                );
                doubts.push(doubt(message, "export fixtures with --show-managed-fields, or pass --apply-mode"));
            }
            prediction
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
            chosen
        }
    }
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
