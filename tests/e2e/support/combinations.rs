//! Seeded histories of an object: a first version, another writer's edit, and a second version.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::read;

const METADATA: &str = "metadata: {name: NAME, <<|labels: {},|labels: {a: b},|labels: {a: b, c: ''},>> <<|annotations: {a: b},|annotations: {a: b, c: d},|finalizers: [example.com/a],>>}";
const METADATA_EDIT: &str = "merge: {metadata: {labels: {a: edited}, annotations: {z: added}}}";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Edit {
    None,
    /// The type of a patch, a colon, and the patch.
    Patch(String),
    /// Another manager applies the first version too, and so shares its fields.
    Share,
}

pub struct Combination {
    pub name: String,
    pub first: String,
    pub edit: Edit,
    pub second: String,
}

/// A manifest in which `<<a|b>>` stands for either text. Plain text is a choice of one.
struct Subject {
    choices: Vec<Vec<String>>,
    edits: Vec<Edit>,
}

impl Subject {
    fn parse(text: &str) -> Self {
        let (patches, lines): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with("edit "));
        let patches = patches.iter().map(|line| &line["edit ".len()..]).chain([METADATA_EDIT]);
        let manifest = format!("---\n{}\n{METADATA}\n", lines.join("\n")).replace(">>", "<<");
        Self {
            choices: manifest.split("<<").map(|part| part.split('|').map(str::to_owned).collect()).collect(),
            edits: patches
                .map(|patch| Edit::Patch(patch.to_owned()))
                .chain([Edit::None, Edit::None, Edit::Share])
                .collect(),
        }
    }

    fn combination(&self, name: String, below: &mut impl FnMut(usize) -> usize) -> Combination {
        let mut picks: Vec<usize> = self.choices.iter().map(|texts| below(texts.len())).collect();
        let write = |picks: &[usize]| {
            self.choices
                .iter()
                .zip(picks)
                .map(|(texts, &pick)| &*texts[pick])
                .collect::<String>()
                .replace("NAME", &name)
        };
        let first = write(&picks);
        // With more than one change, a change that is seen would hide one that is missed.
        let open: Vec<usize> = (0..picks.len()).filter(|&at| self.choices[at].len() > 1).collect();
        if below(5) > 0 {
            let at = open[below(open.len())];
            picks[at] = (picks[at] + 1 + below(self.choices[at].len() - 1)) % self.choices[at].len();
        }
        Combination { first, edit: self.edits[below(self.edits.len())].clone(), second: write(&picks), name }
    }
}

/// `count` combinations, which take the subjects in turn.
pub fn generate(prefix: &str, seed: u64, count: usize) -> Vec<Combination> {
    let subjects: Vec<Subject> = read("fixtures/applies/subjects.txt").split("\n---\n").map(Subject::parse).collect();
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    let mut below = |limit: usize| (0..limit).new_tree(&mut runner).unwrap().current();
    (0..count)
        .map(|index| subjects[index % subjects.len()].combination(format!("{prefix}-{index}"), &mut below))
        .collect()
}
