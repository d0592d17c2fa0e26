//! Runs the rules that are written in CEL, the Common Expression Language.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use elsa::sync::FrozenMap;
use kube::core::cel::KubeCelExt;
use kube::core::cel::cel::extractors::This;
use kube::core::cel::cel::objects::OptionalValue;
use kube::core::cel::cel::parser::Parser;
use kube::core::cel::cel::{Context, ExecutionError, FunctionContext, IdedExpr, Value};
use regex::{Captures, Regex};

use super::rules::is_unset;
use crate::kinds::{Limits, Rule, matches_pattern};
use crate::yaml::{Content, Node, decode_base64};

const LONGEST: usize = 8 << 10;
const DEEPEST: i32 = 24;
const STACK_FOR_A_BYTE: usize = 16 << 10;
const RESERVED: &str = "as break const continue else false for function if import in let loop namespace null package return true var void while";

static FUNCTIONS: LazyLock<Context> = LazyLock::new(|| {
    let mut context = Context::default().with_all();
    // The crate's own reads a pattern as Rust's, and compiles it at each call.
    context.add_function("matches", |This(text): This<Arc<String>>, pattern: Arc<String>| {
        matches_pattern(&pattern, &text).ok_or_else(|| ExecutionError::function_error("matches", "unknown syntax"))
    });
    context.add_function("size", size);
    context
});

/// The crate's own counts a text's bytes, and hides that its argument is a field that isn't there.
fn size(call: &FunctionContext) -> Result<i64, ExecutionError> {
    let value = match (&call.this, call.args) {
        (Some(target), _) => target.clone(),
        (None, [argument]) => call.ptx.resolve(argument)?,
        _ => Value::Null,
    };
    Ok(match value {
        Value::String(text) => text.chars().count(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(items) => items.len(),
        Value::Map(map) => map.map.len(),
        _ => return Err(ExecutionError::NoSuchOverload),
    } as i64)
}

/// Each text is compiled once, when a value first needs it.
fn compiled(text: &str) -> Option<&'static IdedExpr> {
    static ALL: LazyLock<FrozenMap<String, Box<OnceLock<Option<IdedExpr>>>>> = LazyLock::new(FrozenMap::new);
    let cell = ALL.get(text).unwrap_or_else(|| ALL.insert(text.to_owned(), Box::default()));
    let parse =
        |text: String| Parser::new().enable_optional_syntax(true).max_recursion_depth(u16::MAX).parse(&text).ok();
    cell.get_or_init(|| for_the_library(text).and_then(parse)).as_ref()
}

/// The library gets `a.?b` wrong, so that becomes `a[?'b']`. None for what it panics at or still gets wrong: a literal
/// such as `Type{a: 1}`, deep brackets, and `a.?b.c`.
fn for_the_library(rule: &str) -> Option<String> {
    static TEXT_OR_OPTIONAL: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?s)'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\.\?([[:word:]]+)"#).ok());
    let parts = TEXT_OR_OPTIONAL.as_ref()?;
    let code = parts.replace_all(rule, |found: &Captures| if found.get(1).is_some() { ".?" } else { "''" });
    let depths = code.chars().scan(0, |depth, letter| {
        *depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
        Some(*depth)
    });
    let is_unsafe = matches_pattern(r"\w\s*\{|\.\?\.\w+($|[^\w(])", &code.replace(" in ", ","))?;
    let as_index =
        |found: &Captures| found.get(1).map_or(found[0].to_owned(), |name| format!("[?'{}']", name.as_str()));
    (depths.max() <= Some(DEEPEST) && !is_unsafe).then(|| parts.replace_all(rule, as_index).into_owned())
}

/// One value, as its rules see it when an object is created.
pub struct Scope(Context<'static>);

impl Scope {
    pub fn of(node: &Node, limits: &Limits, is_built_in: bool) -> Self {
        Self::around(convert(node, Some(limits), is_built_in))
    }

    fn around(value: Value) -> Self {
        let mut context = FUNCTIONS.new_inner_scope();
        context.add_variable_from_value("self", value);
        context.add_variable_from_value("oldSelf", Value::Opaque(Arc::new(OptionalValue::none())));
        Self(context)
    }

    /// None if the rule uses something that the library lacks.
    pub fn meets(&self, rule: &Rule) -> Option<bool> {
        // The library recurses as deep as a rule is long.
        let stack = Some(rule.rule.len()).filter(|length| *length <= LONGEST)? * STACK_FOR_A_BYTE;
        stacker::maybe_grow(stack, 2 * stack, || self.run(rule))
    }

    fn run(&self, rule: &Rule) -> Option<bool> {
        let expression = compiled(&rule.rule)?;
        if rule.rule.contains("oldSelf") && !rule.optional_old_self && expression.references().has_variable("oldSelf") {
            return Some(true);
        }
        match self.0.resolve(expression) {
            Ok(Value::Bool(holds)) => Some(holds),
            // To a server, too, a rule fails if it reads a field that isn't there.
            Err(ExecutionError::NoSuchKey(_) | ExecutionError::IndexOutOfBounds(_)) => Some(false),
            _ => None,
        }
    }
}

fn convert(node: &Node, limits: Option<&Limits>, is_built_in: bool) -> Value {
    let (type_name, format) = limits.map_or(("", ""), |limits| (&*limits.type_name, &*limits.format));
    let below = |key| limits.and_then(|limits| limits.child(key));
    let through = |function, text: &str| Scope::around(text.into()).0.resolve(compiled(function)?).ok();
    match node.content() {
        Content::Bool(value) => Value::Bool(*value),
        Content::Int(number) if type_name == "number" => Value::Float(*number as f64),
        Content::Int(number) => Value::Int(*number),
        Content::Float(number) if type_name == "integer" => Value::Int(*number as i64),
        Content::Float(number) => Value::Float(*number),
        Content::Text(text) => match format {
            "byte" => decode_base64(text).map(Value::from),
            "date" => through("timestamp(self + 'T00:00:00Z')", text),
            "date-time" => through("timestamp(self)", text),
            "duration" => through("duration(self)", text),
            _ => None,
        }
        .unwrap_or_else(|| Value::from(&**text)),
        Content::List(items) => Vec::from_iter(items.iter().map(|item| convert(item, below(None), is_built_in))).into(),
        Content::Map(entries) => {
            let mut fields = HashMap::new();
            for entry in entries.iter() {
                let limits_below = below(Some(&entry.key));
                let is_left_out = match is_built_in {
                    true => is_unset(Some(&entry.value)),
                    false => entry.value.is_null() && limits_below.is_some_and(|limits| !limits.nullable),
                };
                if !is_left_out {
                    let value = convert(&entry.value, limits_below, is_built_in);
                    let is_field = !is_built_in && !limits.is_some_and(Limits::is_free_map);
                    fields.extend(escaped(&entry.key).filter(|_| is_field).map(|name| (name, value.clone())));
                    fields.insert(entry.key.to_string(), value);
                }
            }
            fields.into()
        }
        _ => Value::Null,
    }
}

/// How a rule spells a field whose name isn't one of CEL's. None if it is.
fn escaped(name: &str) -> Option<String> {
    if RESERVED.split(' ').any(|word| word == name) {
        return Some(format!("__{name}__"));
    }
    let spellings = [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];
    let needs_it = spellings.iter().any(|(text, _)| name.contains(text));
    needs_it.then(|| spellings.iter().fold(name.to_owned(), |name, (text, spelling)| name.replace(text, spelling)))
}

#[cfg(test)]
mod tests {
    use crate::yaml::parse_value;

    #[test]
    fn every_built_in_rule_compiles() {
        let all = parse_value(include_str!("../../kinds/limits.yaml")).unwrap();
        let rules = all.find_all(&|node| node.get("rule").is_some());
        assert!(rules.len() > 20);
        for rule in rules.iter().map(|at| all.at(at).unwrap().str_at(&["rule"]).unwrap()) {
            assert!(super::compiled(rule).is_some(), "{rule}");
        }
    }
}
