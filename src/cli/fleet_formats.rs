//! The three formats of `fleet diff`.

use serde_json::json;

use super::diff_formats::{self, Counts, Format, action_word, code_span, fenced, hunks, paint};
use crate::commands::diff::Action;
use crate::commands::fleet::changes::{Changes, Group};
use crate::object::delta::Change;
use crate::yaml::Value;

/// GitHub takes 65,536 characters. The rest is room for what a workflow adds.
const LONGEST_COMMENT: usize = 60_000;
/// So that one large object doesn't crowd out the others.
const LONGEST_DIFF: usize = 6_000;
/// For the list of what didn't fit.
const ROOM_FOR_NAMES: usize = 8_000;
const MOST_NAMED_CLUSTERS: usize = 25;

pub fn report(Changes { groups, counts }: &Changes, format: Format) -> String {
    let counts = Counts::new(|action| counts.get(&action).copied().unwrap_or(0), 0);
    match format {
        Format::Text => groups.iter().map(text).collect::<String>() + &counts.summary() + "\n",
        Format::Json => {
            format!("{:#}\n", json!({"drift": !groups.is_empty(), "summary": counts.to_json(), "objects": groups}))
        }
        Format::Markdown => markdown(groups, &counts),
    }
}

fn clusters(group: &Group, write: fn(&str) -> String, most: usize) -> String {
    let named: Vec<String> = group.clusters.iter().take(most).map(|name| write(name)).collect();
    let more =
        if group.clusters.len() > most { format!(" and {} more", group.clusters.len() - most) } else { String::new() };
    named.join(", ") + &more
}

fn lines(group: &Group) -> String {
    let of_change = |change: &Change| {
        let path = if change.path.is_empty() { String::new() } else { format!("@@ {}\n", change.path.escape_debug()) };
        let sides = [&change.before, &change.after];
        let has_lines =
            sides.iter().any(|side| side.as_ref().and_then(Value::as_str).is_some_and(|text| text.contains('\n')));
        // Only under a key is a text written line by line.
        let key = change.keys.last().filter(|_| has_lines);
        let [before, after] = sides
            .map(|side| side.clone().map(|value| key.into_iter().fold(value, |value, key| Value::map([(key, value)]))));
        let hunks = hunks(before.as_ref(), after.as_ref());
        // A field's path says more than line numbers would.
        let body = hunks
            .lines()
            .skip(1)
            .map(|line| if line.starts_with("@@") { " …\n".to_owned() } else { format!("{line}\n") });
        path + &body.collect::<String>() + &diff_formats::causes(change, "")
    };
    group.changes.iter().map(of_change).collect()
}

fn text(group: &Group) -> String {
    let (action, clusters) = (action_word(group.action), clusters(group, str::to_owned, usize::MAX));
    let title = format!("=== {}: {action} {} on {clusters}", group.app, group.object).replace(char::is_control, " ");
    paint(&format!("{title}\n{}", lines(group))) + "\n"
}

fn markdown(groups: &[Group], counts: &Counts) -> String {
    let mut groups = Vec::from_iter(groups);
    // What is cut comes from the end.
    groups.sort_by_key(|group| {
        [Action::Delete, Action::Update].iter().position(|first| *first == group.action).unwrap_or(2)
    });
    let title = |group: &Group| {
        format!("{}: {} {}", code_span(&group.app), action_word(group.action), code_span(&group.object.to_string()))
    };
    let (mut comment, mut left_out) = (format!("**{}**\n", counts.summary()), Vec::new());
    for group in groups {
        let (diff, cut) = shortened(lines(group));
        let section = format!(
            "\n### {}\n\nOn {}.\n\n{}{cut}",
            title(group),
            clusters(group, code_span, MOST_NAMED_CLUSTERS),
            fenced(&diff)
        );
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

/// Its start, and a line that says how much was cut.
fn shortened(mut diff: String) -> (String, String) {
    if diff.len() <= LONGEST_DIFF {
        return (diff, String::new());
    }
    let limit = diff.floor_char_boundary(LONGEST_DIFF);
    let rest = diff.split_off(diff[..limit].rfind('\n').map_or(0, |end| end + 1));
    (diff, format!("\n{} more lines were cut.\n", rest.lines().count()))
}
