//! The three formats of `fleet diff`.

use serde_json::json;

use super::diff_formats::{self, Counts, DiffFormat, action_word, code_span, fenced, hunks};
use crate::commands::diff::Action;
use crate::commands::fleet::Unseen;
use crate::commands::fleet::changes::{Changes, Group};
use crate::object::delta::Change;
use crate::yaml::Value;

/// GitHub takes 65,536 characters. The rest is room for what a workflow adds.
const LONGEST_COMMENT: usize = 60_000;
/// The limit for one object's diff, so that a large one doesn't crowd out the others.
const LONGEST_DIFF: usize = 6_000;
/// What is kept free for the list of the changes that didn't fit.
const ROOM_FOR_NAMES: usize = 8_000;
const MOST_NAMED_CLUSTERS: usize = 25;

pub fn report(Changes { groups, counts, broken_in_base, unseen }: &Changes, format: DiffFormat) -> String {
    let mut counts = Counts::new(|action| counts.get(&action).copied().unwrap_or(0));
    counts.broken_in_base.clone_from(broken_in_base);
    counts.unseen = unseen.len();
    match format {
        DiffFormat::Text => {
            let gaps = String::from_iter(unseen.iter().map(|gap| format!("! {}\n", unseen_line(gap, str::to_owned))));
            counts
                .text_report(groups.iter().map(text).chain((!gaps.is_empty()).then(|| format!("=== not seen\n{gaps}"))))
        }
        DiffFormat::Json => {
            let mut report = counts.json_report(!groups.is_empty() || !unseen.is_empty(), json!(groups));
            if !unseen.is_empty() {
                report["unseen"] = json!(unseen);
            }
            format!("{report:#}\n")
        }
        DiffFormat::Markdown => markdown(groups, counts.markdown_heading() + &unseen_section(unseen)),
    }
}

fn unseen_line(Unseen { app, clusters, cause }: &Unseen, write: fn(&str) -> String) -> String {
    let clusters = Vec::from_iter(clusters.iter().map(|name| write(name))).join(", ");
    format!("{} on {clusters}: {}", write(app), write(&cause.replace(char::is_control, " ")))
        .replace(char::is_control, " ")
}

fn unseen_section(unseen: &[Unseen]) -> String {
    let mut lines = String::new();
    for (named, gap) in unseen.iter().enumerate() {
        let line = format!("- {}\n", unseen_line(gap, code_span));
        if lines.len() + line.len() > ROOM_FOR_NAMES {
            lines += &format!("- and {} more\n", unseen.len() - named);
            break;
        }
        lines += &line;
    }
    if lines.is_empty() { lines } else { format!("\n### Not seen\n\nChanges in these don't show below.\n\n{lines}") }
}

fn clusters(group: &Group, write: fn(&str) -> String, most: usize) -> String {
    let named: Vec<String> = group.clusters.iter().take(most).map(|name| write(name)).collect();
    match group.clusters.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

fn lines(group: &Group) -> String {
    let of_change = |change: &Change| {
        let path = if change.path.is_empty() { String::new() } else { format!("@@ {}\n", change.path.escape_debug()) };
        let sides = [&change.before, &change.after];
        let has_lines = sides.into_iter().flatten().filter_map(Value::as_str).any(|text| text.contains('\n'));
        // YAML writes a text line by line only as the value of a key.
        let key = if has_lines { change.keys.last() } else { None };
        let under_key = |value| if let Some(key) = key { Value::map([(key, value)]) } else { value };
        let [before, after] = sides.map(|side| side.clone().map(under_key));
        let hunks = hunks(before.as_ref(), after.as_ref());
        // A field's path says more than line numbers would.
        let body = hunks.lines().skip(1).flat_map(|line| [if line.starts_with("@@") { " …" } else { line }, "\n"]);
        path + &body.collect::<String>() + &diff_formats::causes(change, "")
    };
    group.changes.iter().map(of_change).collect()
}

fn text(group: &Group) -> String {
    let clusters = clusters(group, str::to_owned, usize::MAX);
    let title = format!("=== {}: {} {} on {clusters}", group.app, action_word(group.action), group.object);
    format!("{}\n{}", title.replace(char::is_control, " "), lines(group))
}

fn markdown(groups: &[Group], mut comment: String) -> String {
    let mut groups = Vec::from_iter(groups);
    // Deletions come first and updates next, since a long comment is cut at its end.
    groups.sort_by_key(|group| (group.action != Action::Delete, group.action != Action::Update));
    let title = |group: &Group| {
        format!("{}: {} {}", code_span(&group.app), action_word(group.action), code_span(&group.object.to_string()))
    };
    let mut left_out = Vec::new();
    for group in groups {
        let (diff, cut) = shortened(lines(group));
        let named = clusters(group, code_span, MOST_NAMED_CLUSTERS);
        let section = format!("\n### {}\n\nOn {named}.\n\n{}{cut}", title(group), fenced(&diff));
        if left_out.is_empty() && comment.len() + section.len() + ROOM_FOR_NAMES <= LONGEST_COMMENT {
            comment += &section;
        } else {
            left_out.push(format!("- {} on {}\n", title(group), clusters(group, code_span, 3)));
        }
    }
    if !left_out.is_empty() {
        comment +=
            &format!("\n### {} more changes didn't fit\n\n`prerender fleet diff` prints them all.\n\n", left_out.len());
    }
    for (named, line) in left_out.iter().enumerate() {
        if comment.len() + line.len() > LONGEST_COMMENT {
            return comment + &format!("- and {} more\n", left_out.len() - named);
        }
        comment += line;
    }
    comment
}

/// The start of a diff, and a line that says how much was cut.
fn shortened(mut diff: String) -> (String, String) {
    if diff.len() <= LONGEST_DIFF {
        return (diff, String::new());
    }
    let limit = diff.floor_char_boundary(LONGEST_DIFF);
    let rest = diff.split_off(diff[..limit].rfind('\n').map_or(0, |end| end + 1));
    (diff, format!("\n{} more lines were cut.\n", rest.lines().count()))
}
