//! Compares one live object with what applying its manifest would make of it.

use super::history::{self, Evidence, History};
use super::options::{Options, without};
use super::prediction::{Apply, Prediction};
use super::refill::Refill;
use super::refusal::Update;
use super::sides::{self, Tables};
use super::versions;
use crate::diagnostics::{Problem, Sink, problem};
use crate::kinds::Slot;
use crate::object::comparison::Comparison;
use crate::object::delta::{Delta, Side};
use crate::object::field_set::FieldSet;
use crate::object::pairing::Pairing;
use crate::object::{Item, LAST_APPLIED};
use crate::secrets::withheld::refuse_withheld;
use crate::sources::{Object, Purpose, Sources};
use crate::yaml::{Node, Path, Segment, Value};

/// How many fields one warning names.
const MOST_NAMED: usize = 5;

pub struct Outcome {
    pub namespace: Option<String>,
    pub delta: Delta,
    /// The paths of the changes that need re-creation.
    pub refused: Vec<String>,
    /// There may be other changes than these. A warning says why.
    pub is_uncertain: bool,
}

pub fn compare(
    item: &Item,
    object: Object,
    options: &Options,
    tables: &Tables,
    sources: &Sources,
    diagnostics: &mut Sink,
) -> Result<Outcome, Problem> {
    let custom = sources.schema(item)?.map(|schema| &**schema);
    let twin = object.twin_of(item, &Purpose { needs_owners: true, ..Purpose::default() })?;
    let mut doubts = malformed_history(&twin);
    let converted = versions::convert(&twin, item).unwrap_or_else(|| {
        let problem = problem!(
            UncertainDiff,
            "the live object is in {}, and its fields may differ in this version",
            twin.api_version()
        );
        doubts.push(problem.help(format!("export or record it as {}", item.api_version())));
        twin.root.to_value()
    });
    let twin = item.with_root(converted);
    let (wanted, live) = (sides::wanted(item, &twin, tables, sources.context), sides::live(&twin));
    let owners = FieldSet::of_managers(&twin.root, |_| true).ok().flatten();
    let pairing = Pairing { types: item.types(custom), fields: owners.as_ref() };
    let root = Slot::root(&pairing.types, item.is_typed(custom));
    let rules = tables.refills.iter().filter(|rule| sources.context.matches(&rule.select, item)).collect();
    let apply = Apply {
        root: &root,
        wanted: &wanted,
        live: &live,
        refill: Refill { item, rules, custom, pairing: &pairing },
        reader: sources.reader,
    };

    let ignored = options.ignored_in(item, sources.context);
    let named = without(&sources.reader.stored_form(item, sides::comparable(item.root.to_value())), &ignored);
    let between = |before: &Value, after: &Value| {
        Comparison::new(&pairing).between(&root, &without(before, &ignored), &without(after, &ignored), &named)
    };
    let prediction = choose(
        history::read(&twin, &wanted, options, &|| tables.without_bookkeeping(&twin, sources.context)),
        &apply,
        &between,
        &mut doubts,
    );
    let delta = between(&live, &prediction.object);
    // A withheld value would pass for drift.
    let data = without(&live, &ignored).get("data").map(|data| Value::map([("data", data.to_value())]));
    for compared in data.iter().chain(&delta.side(Side::Before)) {
        refuse_withheld(compared, || object.reference().to_string())?;
    }

    let compared = [&live, &wanted].map(|root| without(root, &ignored));
    let is_compared = |path: &Path| compared.iter().any(|root| !path.find(root).is_empty());
    let shown = |path: &Path| public_part(path, [&live, &wanted]);
    for (path, reason) in prediction.ignored.iter().filter(|(path, _)| is_compared(path)) {
        diagnostics.push(
            item.diagnose(&[], problem!(IneffectiveChange, "applying this leaves {} as it is: {reason}", shown(path))),
        );
    }
    let doubted: Vec<String> = prediction.doubted.iter().filter(|path| is_compared(path)).map(shown).collect();
    if !doubted.is_empty() {
        let problem = problem!(
            UncertainDiff,
            "without the kind's schema, it can't be told what the server makes of {}",
            list(doubted)
        );
        doubts.push(problem.help("give its definition with --schemas, or allow reading it"));
    }
    let changes = delta.changes();
    let is_patched = |(path, is_edited): &&(Path, bool)| {
        let keys: Vec<String> =
            path.0.iter().filter(|step| matches!(step, Segment::Key(_))).map(Segment::to_string).collect();
        is_compared(path) && (*is_edited || changes.iter().any(|change| change.keys.starts_with(&keys)))
    };
    let ambiguous: Vec<String> = prediction.ambiguous.iter().filter(is_patched).map(|(path, _)| shown(path)).collect();
    if !ambiguous.is_empty() {
        let problem = problem!(
            UncertainDiff,
            "two items of {} have one name or number, so a client-side apply may change the wrong one, or drop both",
            list(ambiguous)
        );
        doubts.push(problem.help("apply this change server-side, or with `kubectl replace`"));
    }
    if item.is_secret() && object.has_stand_ins() {
        doubts.push(
            problem!(UncertainDiff, "the recording withholds this Secret's values, so stand-ins were compared")
                .help("compare with the cluster, or leave Secrets out with --exclude secret"),
        );
    }
    let is_uncertain = !doubts.is_empty();
    diagnostics.extend(doubts.into_iter().map(|doubt| item.diagnose(&[], doubt)));

    let update = Update { item, before: &live, after: &prediction.object, custom, live: object, sources };
    diagnostics.extend(update.obstacle().map(|problem| item.diagnose(&[], problem)));
    let mut refused = Vec::new();
    for change in changes {
        refused.extend(update.refuses(&change)?.then_some(change.path));
    }
    Ok(Outcome { namespace: twin.namespace().map(str::to_owned), delta, refused, is_uncertain })
}

fn malformed_history(live: &Item) -> Vec<Problem> {
    let is_copy_malformed = live.last_applied().is_none() && live.annotation(LAST_APPLIED).is_some();
    let copy = is_copy_malformed.then(|| {
        problem!(UncertainDiff, "the live last-applied annotation is malformed, so removed fields may be missed")
    });
    let owners = FieldSet::of_managers(&live.root, |_| true).err();
    let owners = owners.map(|cause| {
        problem!(
            UncertainDiff,
            "the live managedFields are malformed, so removed fields may be missed: {}",
            cause.message
        )
    });
    copy.into_iter().chain(owners).collect()
}

/// Where the evidence leaves a choice, a change that may happen counts.
fn choose(
    evidence: Evidence,
    apply: &Apply,
    between: &dyn Fn(&Value, &Value) -> Delta,
    doubts: &mut Vec<Problem>,
) -> Prediction {
    match evidence {
        Evidence::Missing { first_apply, at_most } => {
            let (prediction, at_most) = (apply.predict(&first_apply), apply.predict(&at_most));
            let mut removable = between(&prediction.object, &at_most.object);
            removable.collapse_secrets();
            let paths = removable.changes().into_iter().map(|change| change.path);
            let paths: Vec<String> =
                paths.chain(at_most.doubted.iter().map(|path| public_part(path, [apply.live, apply.wanted]))).collect();
            if !paths.is_empty() {
                let problem = problem!(
                    UncertainDiff,
                    "nothing shows what was applied before, so it can't be told whether applying removes {}",
                    list(paths)
                );
                doubts.push(problem.help("export fixtures with --show-managed-fields, or pass --apply-mode"));
            }
            prediction
        }
        Evidence::Found { likeliest, others } => {
            let (mut chosen, size) = (apply.predict(&likeliest), |prediction: &Prediction| {
                between(apply.live, &prediction.object).changes().len()
            });
            for other in &others {
                let rival = apply.predict(other);
                if between(&chosen.object, &rival.object).has_changes() {
                    let name = |history: &History| history.manager.clone().unwrap_or_else(|| "kubectl".into());
                    let problem = problem!(
                        UncertainDiff,
                        "`{}` and `{}` have both applied this, and would change it differently",
                        name(&likeliest),
                        name(other)
                    );
                    doubts.push(problem.help("say which applies it, with --apply-mode or --field-manager"));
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

fn list(mut paths: Vec<String>) -> String {
    paths.dedup();
    let rest = paths.len().saturating_sub(MOST_NAMED);
    paths.truncate(MOST_NAMED);
    paths.join(", ") + &if rest > 0 { format!(" and {rest} more") } else { String::new() }
}
