//! Reads fields and data keys of objects. An input item is read as it will be once it is rendered.

use std::ops::Range;
use std::sync::Arc;

use super::evaluator::Evaluator;
use super::fault::{Fault, Given, Reading};
use super::job::WrittenAt;
use super::trace::Link;
use crate::diagnostics::{Problem, did_you_mean, problem};
use crate::kinds::data::{BINARY_DATA, DataMap, Datum};
use crate::object::{FieldFault, Item, is_set_by_server};
use crate::sources::Object;
use crate::yaml::{Location, NoValue, Node, Path, Segment, Value, encode_base64, list_index};

/// How an object's data is to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// A Secret's values and a ConfigMap's `binaryData`, decoded.
    Decoded,
    /// Razee's `secretKeyRef`: as `Decoded`, without `binaryData`.
    DecodedData,
    /// `data` as a server returns it.
    Stored,
}

impl View {
    /// The maps to read. If two have a key, the first wins.
    fn maps(self, object: Object) -> impl DoubleEndedIterator<Item = DataMap> + Clone + use<> {
        object.data_maps().iter().copied().filter(move |map| self == Self::Decoded || *map != BINARY_DATA)
    }

    fn recode(self, object: Object, key: &str, datum: Datum) -> Reading<Value> {
        if !object.is_secret() && !object.is_config_map() {
            return Ok(datum.node.to_value());
        }
        let keeps_base64 = self == Self::Stored && object.is_secret();
        let map = DataMap { is_base64: datum.map.is_base64 && !keeps_base64, ..datum.map };
        let bytes = object.bytes_of(key, Datum { map, ..datum })?;
        let value =
            if keeps_base64 && !datum.map.is_base64 { encode_base64(&bytes).into() } else { Value::from_bytes(bytes) };
        Ok(value.sensitive_if(datum.node.is_sensitive()))
    }
}

impl<'e> Evaluator<'e> {
    pub fn field(&mut self, object: Object, path: &Path, written_at: WrittenAt) -> Reading<Value> {
        let Some((position, item)) = object.in_input() else { return self.outside_field(object, path) };
        self.tracer.items_read.extend(item.id);
        if item.is_encrypted() {
            return self.encrypted_field(object, item, path);
        } else if let Some(preserved) = self.job.overrides.at(item.id, path) {
            let fault = |miss| FieldFault::new(&miss, path, &item.reference().to_string());
            let value = path.select(preserved, 0).map_err(fault)?;
            return Ok(object.release(path, value)?);
        }
        let value = match self.input_field(position, path) {
            Err(Fault::Missing(problem)) if !item.is_local() && is_set_by_server(item, path) => {
                return self.field_of_live_version(item, path, problem);
            }
            read => object.release(path, read?)?,
        };
        if let Some(note) = object.shadow_note(path, &value) {
            self.report_once(written_at, None, note);
        }
        Ok(value)
    }

    fn outside_field(&mut self, object: Object, path: &Path) -> Reading<Value> {
        match (object.select(path), object.in_other_app()) {
            (Err(FieldFault::Missing(problem)), Some(item)) if is_set_by_server(item, path) => {
                self.field_of_live_version(item, path, problem)
            }
            (Err(FieldFault::Missing(problem)), Some(_)) => {
                Err(Fault::Missing(problem.help("another app renders this object; `live:` reads the cluster's")))
            }
            (read, _) => Ok(read?),
        }
    }

    /// An app may render a ConfigMap or a Secret with no data, for a controller to fill.
    fn holder_of_data<'o>(&self, object: Object<'o>) -> Reading<Object<'o>>
    where
        'e: 'o,
    {
        let Some(empty) = object.in_other_app().filter(|item| item.data().is_empty()) else { return Ok(object) };
        Ok(self.sources.live_version(empty).known().map_err(Fault::of_lookup)?.unwrap_or(object))
    }

    /// That a manifest lacks a field which only a server sets doesn't mean that its object does.
    fn field_of_live_version(&mut self, item: &Item, path: &Path, missing: Problem) -> Reading<Value> {
        let Some(live) = self.sources.live_version(item).known().map_err(Fault::of_lookup)? else {
            return Err(Fault::Missing(missing.help("a server sets that field, and the object isn't live yet")));
        };
        self.tracer.link(|| Link::found(live));
        Ok(live.select(path)?)
    }

    /// Resolves no more of the item than `path` needs, so that its fields can refer to each other.
    fn input_field(&mut self, item: usize, path: &Path) -> Reading<Value> {
        let owner = &self.sources.items[item];
        let fault = |miss: NoValue| Fault::from(FieldFault::new(&miss, path, &owner.reference().to_string()));
        let (mut node, mut location) = (&owner.root, Location::new());
        loop {
            let depth = location.len();
            if self.sites_under(item, &location).is_empty() {
                return path.select(node, depth).map_err(fault);
            }
            let is_site = self.site_at(item, &location).is_some();
            let Some(segment) = path.0.get(depth).filter(|segment| !is_site && !matches!(segment, Segment::Glob(_)))
            else {
                let removed = || {
                    Fault::Missing(problem!(MissingValue, "{} has no field {path}: it was optional", owner.reference()))
                };
                return path.select(&self.resolved(item, node, &location)?.ok_or_else(removed)?, depth).map_err(fault);
            };
            let matches = self.matches(item, node, &location, segment)?;
            let (&[index], Some(child)) = (&matches[..], matches.first().and_then(|&index| node.child(index))) else {
                return Err(fault(NoValue::of_count(node, depth, matches.len())));
            };
            location.push(index);
            node = child;
        }
    }

    pub fn site_at(&self, item: usize, location: &[usize]) -> Option<usize> {
        self.sites[item].binary_search_by(|site| site.location[..].cmp(location)).ok()
    }

    /// The numbers of the sites at or below `location`.
    fn sites_under(&self, item: usize, location: &[usize]) -> Range<usize> {
        let sites = &self.sites[item];
        let first = sites.partition_point(|site| site.location[..] < *location);
        first..first + sites[first..].partition_point(|site| site.location.starts_with(location))
    }

    /// A copy of `node`, which stands at `location`, with its sites resolved. None if it is removed.
    fn resolved(&mut self, item: usize, node: &Node, location: &[usize]) -> Given {
        let (mut copy, mut removed) = (node.to_value(), Vec::new());
        for site in self.sites_under(item, location) {
            let outcome = self.site(item, site)?.map(Arc::unwrap_or_clone);
            self.budget.charge(outcome.as_ref().map_or(0, |value| value.weight_and_depth().0))?;
            let below = &self.sites[item][site].location[location.len()..];
            match (outcome, copy.at_mut(below)) {
                (None, _) if below.is_empty() => return Ok(None),
                (Some(value), Some(target)) => *target = value,
                _ => removed.push(below.to_vec()),
            }
        }
        copy.remove_all(removed);
        Ok(Some(copy.to_value()))
    }

    /// The children of `node` that `segment` selects once they are resolved.
    fn matches(&mut self, item: usize, node: &Node, location: &[usize], segment: &Segment) -> Reading<Vec<usize>> {
        let mut matches = Vec::new();
        match segment {
            Segment::Where { key, .. } => {
                for (index, child) in node.items().iter().enumerate() {
                    let at = [location, &[index]].concat();
                    let candidate = match child.position(key).zip(child.get(key)) {
                        Some((position, field)) => {
                            let value = self.resolved(item, field, &[&at[..], &[position]].concat())?;
                            value.map(|value| Value::map([(key, value)]))
                        }
                        None if child.is_collection() => None,
                        None => self.resolved(item, child, &at)?,
                    };
                    matches.extend(segment.selects(&Value::list(candidate), 0).then_some(index));
                }
            }
            Segment::Key(key) if node.is_list() => {
                if let Some(wanted) = list_index(key) {
                    matches.extend(self.written_index(item, node, location, wanted)?);
                }
            }
            _ => segment.for_each_match(node, |index, _| matches.push(index)),
        }
        Ok(matches)
    }

    /// Where the list item is written that has the index `wanted` once `optional` has removed others.
    fn written_index(
        &mut self,
        item: usize,
        list: &Node,
        location: &[usize],
        mut wanted: usize,
    ) -> Reading<Option<usize>> {
        for site in self.sites_under(item, location) {
            let written = &self.sites[item][site];
            match written.location[location.len()..] {
                [index, ..] if index > wanted => break,
                [_] if written.may_be_removed() && self.site(item, site)?.is_none() => wanted += 1,
                _ => {}
            }
        }
        Ok((wanted < list.child_count()).then_some(wanted))
    }

    pub fn data_key(&mut self, object: Object, key: &str, view: View, written_at: WrittenAt) -> Reading<Value> {
        let value = self.find_data_key(object, key, view, written_at);
        self.tracer.link_value(Some(key), &value);
        value
    }

    /// The data maps that `object` has, or that a later step may give it.
    fn present_maps(&self, object: Object, view: View) -> Vec<DataMap> {
        let is_overridden = object.in_input().is_some_and(|(_, item)| self.job.overrides.has(item.id));
        view.maps(object).filter(|map| is_overridden || object.has(&[map.field])).collect()
    }

    pub fn find_data_key(&mut self, object: Object, key: &str, view: View, written_at: WrittenAt) -> Reading<Value> {
        self.tracer.items_read.extend(object.in_input().and_then(|(_, item)| item.id));
        self.tracer.near_misses.note_asked_for(key);
        let object = self.holder_of_data(object)?;
        for map in self.present_maps(object, view) {
            match self.field(object, &Path::of_keys(&[map.field, key]), written_at) {
                Err(Fault::Missing(_)) => {}
                read => return view.recode(object, key, Datum { map, node: &read? }),
            }
        }
        let keys = || view.maps(object).flat_map(|map| object.keys_at(&[map.field]));
        self.note_missing_key(key, keys(), written_at);
        let problem = problem!(MissingValue, "{} has no key `{key}`{}", object.reference(), did_you_mean(key, keys()));
        let has_data = object.is_secret() || object.is_config_map() || object.has(&["data"]);
        let help = "a data key is written `#domain`, and a field's path with slashes, as in `#/spec/replicas`";
        Err(Fault::Missing(if has_data && !key.starts_with('.') { problem } else { problem.help(help) }))
    }

    pub fn data_map(&mut self, object: Object, view: View, written_at: WrittenAt) -> Reading<Value> {
        let mut entries: Option<Vec<(String, Value)>> = None;
        let mut has_secret_keys = false;
        let object = self.holder_of_data(object)?;
        for map in view.maps(object).rev() {
            let data = match self.field(object, &Path::of_keys(&[map.field]), written_at) {
                Err(Fault::Missing(_)) => continue,
                read => read?,
            };
            if data.is_null() {
                continue;
            } else if !data.is_map() {
                let (field, owner, found) = (map.field, object.reference(), data.type_name());
                return Err(problem!(WrongType, "the `{field}` of {owner} is {found}, not a map").into());
            }
            has_secret_keys |= data.is_sensitive();
            let entries = entries.get_or_insert_default();
            entries.retain(|(key, _)| data.get(key).is_none());
            for entry in data.entries() {
                let value = view.recode(object, &entry.key, Datum { map, node: &entry.value })?;
                entries.push((entry.key.to_string(), value));
            }
        }
        let missing = || Fault::Missing(problem!(MissingValue, "{} has no data", object.reference()));
        Ok(Value::map(entries.ok_or_else(missing)?).sensitive_itself_if(has_secret_keys))
    }
}
