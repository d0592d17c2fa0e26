//! Outside secret stores. Each secret is fetched once, however many renders ask for it, and is then read like a Secret.

mod exec;
mod file;
mod vault;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use elsa::sync::FrozenMap;
use serde_json::json;

use crate::diagnostics::{Problem, Sink, problem};
use crate::kinds::STORED_SECRET;
use crate::object::Item;
use crate::object::stored::{NOT_TEXT, ONE_VALUE, is_store_name, split_store};
use crate::secrets::sops::Keys;
use crate::secrets::withheld::{WITHHELD, is_withheld};
use crate::yaml::{Node, Value, encode_base64, to_json};

const MOST_AT_ONCE: usize = 12;

/// A map of keys, or else one value. None only if the secret is known not to exist.
type Fetched = Result<Option<Value>, Problem>;

trait Store: Send + Sync {
    fn read(&self, path: &str, deadline: Instant) -> Fetched;

    /// The same, with `WITHHELD` for each value. None if the store can't tell without handing out the values.
    fn keys(&self, _path: &str, _deadline: Instant) -> Option<Fetched> {
        None
    }
}

/// `NAME=vault`, `NAME=exec:PROGRAM` or `NAME=file:FILE`. It comes from the caller alone, never from a config.
#[derive(Clone)]
pub struct Declaration {
    name: String,
    kind: StoreKind,
}

#[derive(Clone)]
enum StoreKind {
    Vault,
    Exec(PathBuf),
    File(PathBuf),
}

impl FromStr for Declaration {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, kind) = text.trim().split_once('=').unwrap_or((text, text));
        let kind = match kind.split_once(':').filter(|(_, path)| !path.is_empty()) {
            None if kind == "vault" => StoreKind::Vault,
            Some(("exec", program)) => StoreKind::Exec(program.into()),
            Some(("file", file)) => StoreKind::File(file.into()),
            _ => {
                return Err(
                    "write vault (VAULT_ADDR names the server), NAME=vault, NAME=exec:PROGRAM or NAME=file:FILE",
                );
            }
        };
        let usage = "a store's name starts with a small letter, has only those, digits, `-` and `.`, and isn't `live`";
        is_store_name(name).then(|| Self { name: name.to_owned(), kind }).ok_or(usage)
    }
}

impl Declaration {
    /// The program or the file, unless the program is to be found on PATH.
    pub fn path(&self) -> Option<&PathBuf> {
        match &self.kind {
            StoreKind::Exec(program) if program.components().count() > 1 => Some(program),
            StoreKind::File(file) => Some(file),
            _ => None,
        }
    }

    pub fn is_file(&self) -> bool {
        matches!(self.kind, StoreKind::File(_))
    }
}

/// How much a render wants to know of a secret.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Need {
    Values,
    /// For a recording: the keys, even if the values have to be read for that.
    RecordedKeys,
    Keys,
}

/// Empty if the secret doesn't exist. None if the store can't tell.
type Answer = Option<Result<Vec<Item<'static>>, Problem>>;

#[derive(Default)]
pub struct Stores {
    by_name: BTreeMap<String, Box<dyn Store>>,
    timeout: Duration,
    /// By `STORE:PATH`.
    answers: FrozenMap<(String, Need), Box<Answer>>,
    /// Held for the whole of a fetch, so that a second render waits for a secret and doesn't ask for it again.
    turn: Mutex<()>,
}

impl Stores {
    /// Only files are read now. `keys` decrypt them.
    pub fn new(declared: &[Declaration], timeout: Duration, keys: Option<&Keys>, diagnostics: &mut Sink) -> Self {
        let mut stores = Self { timeout, ..Self::default() };
        for Declaration { name, kind } in declared {
            let store: Box<dyn Store> = match kind {
                StoreKind::Vault => Box::new(vault::Vault::default()),
                StoreKind::Exec(program) => Box::new(exec::Program(program.clone())),
                StoreKind::File(path) => Box::new(file::File::read(path, keys, diagnostics)),
            };
            if stores.by_name.insert(name.clone(), store).is_some() {
                diagnostics.push(problem!(InvalidOption, "--store declares `{name}` twice"));
            }
        }
        stores
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// Whether the store of this `STORE:PATH` is declared.
    pub fn has(&self, address: &str) -> bool {
        split_store(address).is_some_and(|(store, _)| self.by_name.contains_key(store))
    }

    /// None until it has been fetched.
    pub(super) fn answer(&self, address: &str, need: Need) -> Option<&Answer> {
        self.answers.get(&(address.to_owned(), need))
    }

    /// The most that any fetch has shown.
    pub(super) fn known(&self, address: &str) -> Option<&[Item<'static>]> {
        let found = |need| self.answer(address, need)?.as_ref()?.as_deref().ok();
        [Need::Values, Need::RecordedKeys, Need::Keys].into_iter().find_map(found)
    }

    /// `deadline` is the render's, and its first fetch from anywhere sets it.
    pub(super) fn fetch(&self, wanted: BTreeSet<(String, Need)>, deadline: &std::cell::OnceCell<Instant>) {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let deadline = *deadline.get_or_init(|| Instant::now() + self.timeout);
        let count = wanted.len();
        let queue = Mutex::new(wanted.into_iter().filter(|request| self.answers.get(request).is_none()));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || {
            while let Some((address, need)) = next() {
                let answer = self.ask(&address, need, deadline);
                self.answers.insert((address, need), Box::new(answer));
            }
        };
        std::thread::scope(|scope| {
            // If no other thread can be started, this one does it all.
            (1..count.min(MOST_AT_ONCE))
                .for_each(|_| _ = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work));
            work();
        });
    }

    fn ask(&self, address: &str, need: Need, deadline: Instant) -> Answer {
        let (store, path) = split_store(address)?;
        let store = self.by_name.get(store)?;
        let fetched = match need {
            Need::Values => store.read(path, deadline),
            Need::RecordedKeys => store.keys(path, deadline).unwrap_or_else(|| store.read(path, deadline)),
            Need::Keys => store.keys(path, deadline)?,
        };
        Some(fetched.map(|found| Vec::from_iter(found.map(|contents| as_item(address, &contents)))))
    }
}

/// Every value becomes text, as it does for External Secrets.
fn as_item(address: &str, contents: &Node) -> Item<'static> {
    let stored = |value: &Node| match value.as_bytes() {
        _ if is_withheld(value) => WITHHELD.into(),
        Some(bytes) => encode_base64(bytes).into(),
        None if value.is_collection() => encode_base64(to_json(&value.to_value().sorted()).as_bytes()).into(),
        None => encode_base64(value.written_text().unwrap_or_default().as_bytes()).into(),
    };
    let data = match contents.is_map() {
        true => Value::map(contents.entries().iter().map(|entry| (&*entry.key, stored(&entry.value)))),
        false => Value::map([(ONE_VALUE, stored(contents))]),
    };
    let mut root: Value =
        json!({"apiVersion": STORED_SECRET.api_version(), "kind": STORED_SECRET.name, "metadata": {"name": address}})
            .into();
    root.set("data", data);
    let others = Vec::from_iter(contents.entries().iter().filter(|entry| entry.value.as_bytes().is_none()));
    if !others.is_empty() {
        root.set(NOT_TEXT, Value::map(others.iter().map(|entry| (&*entry.key, true.into()))));
    }
    Item::from_value(root)
}

/// The keys of `contents`, or its one value, with no value.
fn withheld(contents: &Node) -> Value {
    let keys = contents.entries().iter().map(|entry| (&*entry.key, WITHHELD.into()));
    if contents.is_map() { Value::map(keys) } else { WITHHELD.into() }
}

fn timed_out(store: &str) -> Problem {
    problem!(TimedOut, "reading from {store} timed out").help("check the store, or raise --timeout")
}
