//! The full parser, which reads any YAML. It builds the tree from the events of `granit-parser`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StrInput, StructureStyle, Tag};

use crate::aliases::AliasBudget;
use crate::dialect::{self, Objection};
use crate::error::{Category, Quirk, SyntaxError};
use crate::node::{Content, Entry, Flags, MAX_DEPTH, Node, Style};
use crate::text::{content_start, is_blank, is_space, line_start, property_end, rest_of_line, skip_trivia};
use crate::{build, quirks, scalar};

const UNKNOWN_ESCAPE: &str =
    "this text in double quotes has an unknown escape; write a backslash as `\\\\`, and `'` as it is";

type Parsed<T> = Result<T, SyntaxError>;
type Spanned<'a> = (Event<'a>, Range<usize>);

/// Parses the one document in `text[range]`.
pub fn parse_document<'a>(text: &'a str, range: Range<usize>, budget: &mut AliasBudget) -> Parsed<Node<'a>> {
    refuse_control_characters(text, range.clone())?;
    quirks::parse(text, range.clone(), |patched| parse_patched(text, range.clone(), patched, budget, &mut None))
}

/// The first place where kubectl would refuse a document that this parser reads.
pub fn kubectl_refusal(text: &str, range: Range<usize>) -> Option<SyntaxError> {
    let mut budget = AliasBudget::default();
    let mut refusal = None;
    let attempt = |patched: &str| parse_patched(text, range.clone(), patched, &mut budget, &mut refusal);
    quirks::parse(text, range.clone(), attempt).ok()?;
    refusal
}

fn refuse_control_characters(text: &str, range: Range<usize>) -> Parsed<()> {
    let bytes = &text.as_bytes()[range.clone()];
    if let Some(at) = bytes.iter().position(|&byte| byte.is_ascii_control() && !is_space(byte)) {
        let cause = "YAML doesn't allow this control character; escape it in double quotes";
        return Err(SyntaxError::new(range.start + at, cause));
    }
    if let Some(at) = memchr::memchr_iter(b'\r', bytes).find(|&at| bytes.get(at + 1) != Some(&b'\n')) {
        let cause = "a carriage return without a line feed; use LF or CRLF line ends";
        return Err(SyntaxError::new(range.start + at, cause));
    }
    Ok(())
}

/// `patched` is the copy of `text[range]` that `quirks` has made readable, with every value at the same offset.
fn parse_patched<'a>(
    text: &'a str,
    range: Range<usize>,
    patched: &str,
    budget: &mut AliasBudget,
    refusal: &mut Option<SyntaxError>,
) -> Parsed<Node<'a>> {
    let options = granit_parser::options! { emit_comments: false };
    let mut builder = Builder {
        text: &text[..range.end],
        offset: range.start,
        parser: Parser::new_from_str_with_options(patched, options),
        anchors: HashMap::new(),
        budget,
        quoted: Vec::new(),
        depth: 0,
        flow_depth: 0,
        scalar_end: range.start,
        refusal,
    };
    let mut root = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (Event::DocumentStart { explicit, .. }, span) if root.is_none() => {
                let start = skip_trivia(builder.text, if explicit { span.end } else { range.start });
                let first = builder.next()?;
                root = Some(builder.node(first, start)?);
            }
            (Event::DocumentStart { .. }, span) => {
                return Err(SyntaxError::new(span.start, "a second document must start with `---`"));
            }
            _ => {}
        }
    }
    builder.note_tab_before(range.end);
    builder.refuse_unicode_breaks()?;
    Ok(root.unwrap_or_else(|| Node::new(Content::Null)))
}

struct Builder<'a, 'e> {
    text: &'a str,
    /// Where the document starts in `text`.
    offset: usize,
    parser: Parser<'e, StrInput<'e>>,
    anchors: HashMap<usize, Node<'a>>,
    budget: &'e mut AliasBudget,
    /// Where quoted scalars with non-ASCII text lie.
    quoted: Vec<Range<usize>>,
    depth: usize,
    flow_depth: usize,
    /// Where the latest scalar or flow collection ends.
    scalar_end: usize,
    /// The first place that kubectl would refuse.
    refusal: &'e mut Option<SyntaxError>,
}

impl<'a, 'e> Builder<'a, 'e> {
    fn note_objection(&mut self, at: usize, objection: Option<Objection>) -> Parsed<()> {
        match objection {
            Some(Objection::Misreads(cause)) => return Err(SyntaxError::new(at, cause)),
            Some(Objection::Refuses(cause)) => _ = self.refusal.get_or_insert_with(|| SyntaxError::new(at, cause)),
            None => {}
        }
        Ok(())
    }

    fn note_tab_before(&mut self, token: usize) {
        if self.flow_depth == 0 && self.refusal.is_none() {
            *self.refusal = dialect::stray_tab(self.text, self.scalar_end..token);
        }
    }

    /// The same text, borrowed from the source if it stands there.
    fn borrowed(&self, value: Cow<str>, span: &Range<usize>) -> Cow<'a, str> {
        let starts = [span.start, span.start + 1].into_iter();
        let found = starts.filter_map(|start| self.text.get(start..start + value.len())).find(|text| *text == value);
        found.map_or_else(|| value.into_owned().into(), Cow::Borrowed)
    }

    fn next(&mut self) -> Parsed<Spanned<'e>> {
        let error = match self.parser.next_event() {
            Some(Ok((event, span))) => {
                let range = span.byte_range().unwrap_or_default();
                return Ok((event, self.in_file(range.start)..self.in_file(range.end)));
            }
            Some(Err(error)) => error,
            None => return Err(SyntaxError::new(self.text.len(), "the document ends too early")),
        };
        let at = self.in_file(error.marker().byte_offset().unwrap_or(0));
        let category = match error.kind() {
            ErrorKind::RecursionLimitExceeded => return Err(SyntaxError::too_deep(at)),
            ErrorKind::UnknownQuotedScalarEscape => return Err(SyntaxError::new(at, UNKNOWN_ESCAPE)),
            ErrorKind::InvalidTrailingSingleQuotedScalar => Category::TextAfterQuote,
            ErrorKind::InvalidTrailingDoubleQuotedScalar => Category::TextAfterQuote,
            ErrorKind::CommentNotSeparated => Category::Quirk(Quirk::CloseComment),
            ErrorKind::TabInBlockIndentation => Category::Quirk(Quirk::LeadingTab),
            ErrorKind::PlainScalarStartsWithDashFlowIndicator => Category::Quirk(Quirk::LoneDash),
            _ => Category::Syntax,
        };
        Err(SyntaxError { category, ..SyntaxError::new(at, error.info()) })
    }

    /// Turns an offset into the document into one into the file.
    fn in_file(&self, in_document: usize) -> usize {
        self.text.floor_char_boundary(self.offset + in_document)
    }

    fn byte(&self, at: usize) -> Option<u8> {
        self.text.as_bytes().get(at).copied()
    }

    fn node(&mut self, (event, span): Spanned<'e>, start: usize) -> Parsed<Node<'a>> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(SyntaxError::too_deep(span.start));
        }
        let is_flow = match event {
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => style == StructureStyle::Flow,
            _ => false,
        };
        let is_token = is_flow || matches!(event, Event::Scalar { .. } | Event::Alias { .. });
        if is_token {
            self.note_tab_before(content_start(self.text, start).min(span.start));
        }
        self.flow_depth += usize::from(is_flow);
        let (mut node, anchor_id) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let property_count = usize::from(anchor_id != 0) + usize::from(tag.is_some());
                let value = self.borrowed(value, &span);
                (self.scalar(value, style, tag.as_deref(), property_count, start, span)?, anchor_id)
            }
            Event::SequenceStart { style, anchor_id, .. } => (self.list(style, start, span)?, anchor_id),
            Event::MappingStart { style, anchor_id, .. } => (self.map(style, start, span)?, anchor_id),
            Event::Alias { anchor_id, .. } => (self.alias(anchor_id, start, span)?, 0),
            _ => return Err(SyntaxError::new(span.start, "expected a value")),
        };
        self.flow_depth -= usize::from(is_flow);
        if is_token {
            self.scalar_end = node.origin.end as usize;
        }
        if anchor_id != 0 {
            self.note_objection(start, self.anchor_name(start).and_then(dialect::anchor_objection))?;
            self.budget.charge(&node, self.depth, start)?;
            self.anchors.insert(anchor_id, node.clone());
            node.flags |= Flags::LINKED;
            node.extra_mut().anchor = self.anchor_name(start);
        }
        self.depth -= 1;
        Ok(node)
    }

    fn anchor_name(&self, start: usize) -> Option<&'a str> {
        let mut at = skip_trivia(self.text, start);
        if self.byte(at) == Some(b'!') {
            at = skip_trivia(self.text, property_end(self.text, at));
        }
        self.text[at..property_end(self.text, at)].strip_prefix('&')
    }

    fn alias(&mut self, id: usize, start: usize, span: Range<usize>) -> Parsed<Node<'a>> {
        let Some(target) = self.anchors.get(&id) else {
            return Err(SyntaxError::new(span.start, "an alias can't be inside its own anchor"));
        };
        self.budget.charge(target, self.depth, span.start)?;
        if self.depth + target.weight_and_depth().1 > MAX_DEPTH {
            return Err(SyntaxError::too_deep(span.start));
        }
        let mut node = build::parsed(target.content.clone(), Style::Alias, start, span.end);
        node.flags |= Flags::LINKED;
        node.respell(target.spelling());
        node.extra_mut().alias = self.text[span].strip_prefix('*');
        Ok(node)
    }

    fn scalar(
        &mut self,
        mut value: Cow<'a, str>,
        style: ScalarStyle,
        tag: Option<&Tag>,
        property_count: usize,
        start: usize,
        span: Range<usize>,
    ) -> Parsed<Node<'a>> {
        let (written_style, end) = match style {
            // granit gives an absent value the text `~`, and the span of a neighbouring token.
            ScalarStyle::Plain { implicit: true, .. } => {
                value = Cow::Borrowed("");
                let after_property = |at, _| property_end(self.text, skip_trivia(self.text, at));
                (Style::Plain, (0..property_count).fold(start, after_property))
            }
            ScalarStyle::Plain { .. } => {
                // `quirks` has put a letter in place of a lone dash.
                if &self.text[span.clone()] == "-" {
                    value = Cow::Borrowed("-");
                }
                if self.flow_depth > 0 {
                    self.note_objection(span.start, dialect::plain_in_flow_objection(&value))?;
                }
                (Style::Plain, span.end)
            }
            ScalarStyle::SingleQuoted { .. } => (Style::SingleQuoted, self.quoted_end(&span)),
            ScalarStyle::DoubleQuoted { .. } => {
                self.refuse_json_escapes(&span)?;
                (Style::DoubleQuoted, self.quoted_end(&span))
            }
            _ => {
                let header = content_start(self.text, start);
                self.note_objection(header, dialect::block_scalar_objection(rest_of_line(self.text, header), &value))?;
                self.block_scalar_extent(&value, start, span.end)
            }
        };
        let mut binary = None;
        let content = match tag {
            Some(tag) => {
                let core_tag = tag.suffix_in_namespace("tag:yaml.org,2002:");
                if core_tag.as_deref() == Some("binary") {
                    binary = scalar::decode_base64(&value);
                }
                scalar::read_tagged(value, core_tag.as_deref())
            }
            None if written_style == Style::Plain => {
                return build::plain(value, start, end).map_err(|cause| SyntaxError::new(span.start, cause));
            }
            None => Ok(Content::Text(value)),
        };
        let content = content.map_err(|cause| SyntaxError::new(span.start, cause))?;
        let mut node = build::parsed(content, written_style, start, end);
        if let Some(bytes) = binary {
            node.extra_mut().binary = Some(bytes.into());
        }
        Ok(node)
    }

    /// Also notes the span for `refuse_unicode_breaks`.
    fn quoted_end(&mut self, span: &Range<usize>) -> usize {
        if !self.text[span.clone()].is_ascii() {
            self.quoted.push(span.clone());
        }
        span.end
    }

    /// The scalar's style, and the end of its last line. The span that granit gives runs on into the next line.
    fn block_scalar_extent(&self, value: &str, start: usize, parser_end: usize) -> (Style, usize) {
        let header_at = content_start(self.text, start);
        let header_length = self.text[header_at..].bytes().take_while(|byte| b"|>+-123456789".contains(byte)).count();
        let header_end = header_at + header_length;
        let open_ended =
            self.text[header_at..header_end].contains('+') || value.trim_end_matches('\n').ends_with([' ', '\t']);
        let body = &self.text[header_end..parser_end.max(header_end)];
        if !open_ended {
            return (Style::BlockScalar, header_end + body.trim_end_matches([' ', '\t', '\r', '\n']).len());
        }
        let last_line = line_start(body, body.len());
        let runs_on = is_blank(&body[last_line..]) && (parser_end < self.text.len() || last_line == body.len());
        let body = if runs_on { &body[..last_line] } else { body };
        let body = body.strip_suffix('\n').map_or(body, |body| body.strip_suffix('\r').unwrap_or(body));
        (Style::OpenEndedBlockScalar, header_end + body.len())
    }

    /// JSON has `\/` and surrogate pairs; the YAML that Kubernetes reads has neither.
    fn refuse_json_escapes(&self, span: &Range<usize>) -> Parsed<()> {
        let raw = &self.text.as_bytes()[span.clone()];
        let mut at = 0;
        while let Some(found) = raw.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
            at += found;
            if let [b'/', ..] | [b'u', b'd' | b'D', b'8'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] = raw[at + 1..] {
                let cause = "Kubernetes doesn't read this escape in YAML; write the character itself";
                return Err(SyntaxError::new(span.start + at, cause));
            }
            at += 2;
        }
        Ok(())
    }

    /// Kubernetes takes three Unicode characters for line breaks, and granit doesn't.
    /// The two agree only on U+2028 and U+2029 between other characters in quotes.
    fn refuse_unicode_breaks(&self) -> Parsed<()> {
        let document = &self.text[self.offset..];
        for (at, found) in document.match_indices(['\u{85}', '\u{2028}', '\u{2029}']) {
            let at = self.offset + at;
            let in_quotes =
                self.quoted.get(self.quoted.partition_point(|span| span.end <= at)).is_some_and(|s| s.start < at);
            let harmless = in_quotes
                && found != "\u{85}"
                && ![at - 1, at + found.len()].iter().any(|&n| self.byte(n).is_some_and(is_space));
            if !harmless {
                let escape = found.chars().next().map_or(0, u32::from);
                let cause =
                    format!("Kubernetes reads U+{escape:04X} as a line break; write \\u{escape:04X} in double quotes");
                return Err(SyntaxError::new(at, cause));
            }
        }
        Ok(())
    }

    /// Where the next entry of a flow collection starts.
    fn flow_entry_start(&self, previous_end: usize) -> usize {
        let at = skip_trivia(self.text, previous_end);
        if self.byte(at) == Some(b',') { skip_trivia(self.text, at + 1) } else { at }
    }

    fn list(&mut self, style: StructureStyle, start: usize, opening: Range<usize>) -> Parsed<Node<'a>> {
        let is_flow = style == StructureStyle::Flow;
        let mut end = if is_flow { opening.start + 1 } else { content_start(self.text, start) };
        let mut items = Vec::new();
        loop {
            let next = self.next()?;
            if matches!(next.0, Event::SequenceEnd { .. }) {
                break;
            }
            let entry_start = if is_flow { self.flow_entry_start(end) } else { skip_trivia(self.text, end) };
            if !is_flow && self.byte(entry_start) != Some(b'-') {
                return Err(SyntaxError::new(entry_start, "expected `-`"));
            }
            let mut item = self.node(next, entry_start + usize::from(!is_flow))?;
            item.origin.entry_start = entry_start as u32;
            end = item.origin.end as usize;
            items.push(item);
        }

        let (style, end) = if is_flow { (Style::Flow, self.after_closing(end)) } else { (Style::Block, end) };
        Ok(build::inherit_links(build::parsed(Content::List(items.into()), style, start, end)))
    }

    fn after_closing(&self, last_end: usize) -> usize {
        self.text.ceil_char_boundary(self.flow_entry_start(last_end) + 1)
    }

    fn map(&mut self, style: StructureStyle, start: usize, opening: Range<usize>) -> Parsed<Node<'a>> {
        let is_flow = style == StructureStyle::Flow;
        let has_braces = is_flow && !opening.is_empty() && self.byte(opening.start) == Some(b'{');
        let mut end = if is_flow && !has_braces { start } else { opening.start + usize::from(has_braces) };
        let mut is_irregular = is_flow && !has_braces;
        let mut has_linked_key = false;
        let mut entries = Vec::new();
        let mut merges = Vec::new();
        loop {
            let next = self.next()?;
            if matches!(next.0, Event::MappingEnd { .. }) {
                break;
            }
            let entry_start = if is_flow { self.flow_entry_start(end) } else { skip_trivia(self.text, end) };
            let is_explicit = self.byte(entry_start) == Some(b'?') && self.byte(entry_start + 1).is_none_or(is_space);
            let key = self.node(next, entry_start + usize::from(is_explicit))?;
            let key_end = key.origin.end as usize;
            let colon = skip_trivia(self.text, key_end);
            // After `? key` with no value, a colon may belong to an outer map or start the next key.
            let column = |at| at - line_start(self.text, at);
            let is_own =
                || self.byte(colon + 1).is_none_or(is_space) && (!is_explicit || column(colon) == column(entry_start));
            let has_colon = self.byte(colon) == Some(b':') && (is_flow || is_own());
            if is_flow && has_colon && !is_explicit {
                self.note_objection(
                    entry_start,
                    self.text.get(entry_start..colon).and_then(dialect::flow_key_objection),
                )?;
            }
            let next = self.next()?;
            let mut value = self.node(next, if has_colon { colon + 1 } else { key_end })?;
            value.origin.entry_start = entry_start as u32;
            end = value.origin.end as usize;
            let is_absent = value.origin.start == value.origin.end;
            if is_flow && is_absent && has_colon && key.style == Style::Plain && !self.byte(end).is_some_and(is_space) {
                let cause = "Kubernetes reads this colon as part of the key; put a space after it";
                return Err(SyntaxError::new(colon, cause));
            }
            has_linked_key |= key.flags.contains(Flags::LINKED);
            is_irregular |= has_linked_key || !has_colon || (is_flow && is_absent);
            if key.style == Style::Plain && key.as_str() == Some("<<") {
                if !build::merge_sources(&value).all(Node::is_map) {
                    return Err(SyntaxError::new(entry_start, "`<<` takes a map or a list of maps"));
                }
                self.budget.charge(&value, self.depth, entry_start)?;
                merges.push(value);
            } else {
                let key = scalar::key_text(key.content).map_err(|cause| SyntaxError::new(entry_start, cause))?;
                entries.push(Entry { key, value });
            }
        }

        let style = match (is_irregular, is_flow) {
            (true, _) => Style::Irregular,
            (false, true) => Style::Flow,
            (false, false) => Style::Block,
        };
        let end = if has_braces { self.after_closing(end) } else { end };
        let mut node = build::inherit_links(build::map(entries, merges, style, start, end));
        node.flags.set(Flags::LINKED, has_linked_key || node.flags.contains(Flags::LINKED));
        Ok(node)
    }
}
