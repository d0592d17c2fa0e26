//! Answers a chart's `lookup` through the run's reader, so under its grants, and into its recording.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::cache::sha256;
use super::decoys::{Swap, swap_scalars};
use super::server::{Answer, Wish};
use crate::diagnostics::{Code, Problem, problem};
use crate::kinds::{DEFAULTS, KindName};
use crate::object::{Item, Key, Labels, is_set_by_server};
use crate::secrets::withheld::{WITHHELD, holds_withheld, is_withheld};
use crate::sources::{Object, Reader, Sources};
use crate::steps::strip::{Rule, When, built_in_rules};
use crate::yaml::{Path, Segment, Value, to_json};

/// What a chart may want of an object, and another app's manifest of it lacks.
const SET_BY_SERVER: [&str; 8] = [
    "/status",
    "/metadata/uid",
    "/metadata/creationTimestamp",
    "/spec/clusterIP",
    "/spec/clusterIPs",
    "/spec/ports/*/nodePort",
    "/spec/volumeName",
    "/spec/host",
];

pub struct Lookups<'l> {
    sources: Sources<'l>,
    /// The words by which the chart may name a field.
    names: &'l BTreeSet<String>,
    serves_secrets: bool,
    seen: RefCell<Seen<'l>>,
}

#[derive(Default)]
struct Seen<'s> {
    objects: Vec<(Object<'s>, Value)>,
    absent: BTreeSet<Key>,
    /// Each distinct wish in its order, with a digest of the answer.
    answered: Vec<(Wish, String)>,
    /// Why a read of the latest run was refused. Helm only learns that it was.
    fault: Option<Problem>,
}

impl<'l> Lookups<'l> {
    pub fn new(reader: &'l Reader<'l>, names: &'l BTreeSet<String>, serves_secrets: bool) -> Self {
        Self { sources: Sources::new(&[], reader), names, serves_secrets, seen: RefCell::default() }
    }

    pub fn answer(&self, wish: &Wish, swap: Option<Swap>) -> Answer {
        let found = self.sources.reader.settle(|| self.find(wish));
        let mut seen = self.seen.borrow_mut();
        let found = match found {
            Ok(found) => found,
            Err(problem) => {
                seen.fault = Some(problem);
                return Answer::Refused;
            }
        };
        if let (None, [], Some(name)) = (swap, &found[..], &wish.name) {
            seen.absent.insert(Key::new("", &wish.kind, &wish.namespace, name));
        }
        let mut objects = Vec::from_iter(found.iter().map(|(_, served)| served.clone()));
        if swap.is_none() && seen.answered.iter().all(|(earlier, _)| earlier != wish) {
            seen.answered.push((wish.clone(), sha256(to_json(&Value::list(objects.clone()).sorted()))));
            seen.objects.extend(found);
        }
        for object in &mut objects {
            match swap {
                Some(Swap::Secrets) => swap_scalars(object, &|node| node.is_sensitive() && !is_withheld(node)),
                Some(Swap::Withheld) => swap_scalars(object, &is_withheld),
                _ => {}
            }
        }
        Answer::Objects(objects)
    }

    /// None if the read is refused.
    pub fn digest_of_answer(&self, wish: &Wish) -> Option<String> {
        self.answer(wish, None);
        self.answered().into_iter().find(|(asked, _)| asked == wish).map(|(_, digest)| digest)
    }

    pub fn answered(&self) -> Vec<(Wish, String)> {
        self.seen.borrow().answered.clone()
    }

    fn find(&self, Wish { api_version, kind, namespace, name }: &Wish) -> Result<Vec<(Object<'l>, Value)>, Problem> {
        let kind = KindName::exact(api_version, kind);
        let mut found = match name {
            Some(name) => Vec::from_iter(self.sources.get(&kind, namespace, name).known()?),
            None => self.sources.list(&kind, namespace, &Labels::default())?,
        };
        // A server lists in this order.
        found.sort_by_cached_key(|object| format!("{}/{}", object.namespace(), object.name()));
        found.into_iter().map(|object| Ok((object, self.content(object)?))).collect()
    }

    fn content(&self, object: Object) -> Result<Value, Problem> {
        if object.is_secret() && !self.serves_secrets {
            let problem =
                problem!(SecretInFolder, "{} can't be served, as the output goes to a folder", object.reference());
            return Err(problem.help("give the chart a Secret's name in its values, or pass --write-secrets"));
        }
        let mut content = object.for_chart(self.names)?;
        let Some(rendered) = object.in_other_app() else { return Ok(content) };
        content = self.with_defaults(content)?;
        let is_named = |path: &Path| matches!(path.0.last(), Some(Segment::Key(key)) if self.names.contains(key));
        let paths = SET_BY_SERVER.iter().filter_map(|path| path.parse().ok());
        let lacking = Vec::from_iter(paths.filter(|path| is_named(path) && is_set_by_server(rendered, path)));
        if !lacking.is_empty()
            && let Some(live) = self.sources.live_version(rendered).known()?
        {
            let live = live.for_chart(self.names)?;
            for location in lacking.iter().flat_map(|path| path.find(&live)) {
                let path = Path::of_location(&live, &location);
                if let (Some(value), []) = (live.at(&location), &path.find(&content)[..]) {
                    _ = path.set(&mut content, value);
                }
            }
        }
        Ok(content)
    }

    /// A manifest leaves out what a server fills in, such as a Service's `type`.
    fn with_defaults(&self, content: Value) -> Result<Value, Problem> {
        let rules: Vec<Rule> = built_in_rules(DEFAULTS).map_err(|error| problem!(SystemFailure, "{error}"))?;
        let mut item = Item::from_value(content);
        for rule in rules.iter().filter(|rule| rule.when == When::Default) {
            if item.built_in_kind().is_some() && self.sources.context.matches(&rule.select, &item) {
                rule.fill(&mut item, &|key| self.names.contains(key));
            }
        }
        Ok(item.root)
    }

    /// Gives the cause of a run's failure, if a `lookup` is to blame.
    pub fn explain(&self, failure: Problem) -> Problem {
        let mut seen = self.seen.borrow_mut();
        match (seen.fault.take(), seen.absent.first()) {
            (Some(fault), _) => fault.prefixed("for the chart's `lookup`, "),
            (None, Some(absent)) if failure.code == Code::BuildFailed => {
                failure.recoded(Code::MissingObject).prefixed(format!("the chart's `lookup` found no {absent}, and "))
            }
            (None, _) => failure,
        }
    }

    pub fn secret_values(&self) -> BTreeSet<Vec<u8>> {
        let mut values = BTreeSet::new();
        for (_, served) in &self.seen.borrow().objects {
            let item = Item::from_value(served.clone());
            self.sources.reader.secrecy().add_values(&item, |_| true, &mut values);
        }
        values.retain(|value| value != WITHHELD.as_bytes());
        values
    }

    pub fn has_served_withheld(&self) -> bool {
        self.seen.borrow().objects.iter().any(|(_, served)| holds_withheld(served))
    }

    pub fn note_copies(&self, output: &str) {
        self.seen.borrow().objects.iter().for_each(|(object, served)| object.note_copies(served, output));
    }
}
