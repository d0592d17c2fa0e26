//! Builds a document's tree from `granit-parser`'s events. Nothing else uses that crate.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StrInput, StructureStyle, Tag};

use super::dialect::{self, Objection};
use super::error::{Quirk, Sort, SyntaxError};
use super::node::{Content, Entry, Flags, MAX_DEPTH, Node, Style};
use super::text::{content_start, is_blank, is_space, line_start, property_end, rest_of_line, skip_trivia};
use super::{build, memory, scalar, tidy};

/// The most memory that the aliases of one run may expand to.
const MAX_ALIAS_BYTES: usize = 128 << 20;

type Parsed<T> = Result<T, SyntaxError>;
type Spanned<'a> = (Event<'a>, Range<usize>);

/// Parses the one document in `text[range]`. `expanded` sums what the run's aliases have cost.
pub fn parse_document<'a>(text: &'a str, range: Range<usize>, expanded: &AtomicUsize) -> Parsed<Node<'a>> {
    parse_noting(text, range, expanded, &mut None)
}

/// The first place where kubectl would refuse a document that we read.
pub fn refusal(text: &str, range: Range<usize>) -> Option<SyntaxError> {
    let mut refusal = None;
    parse_noting(text, range, &AtomicUsize::new(0), &mut refusal).ok().and(refusal)
}

fn parse_noting<'a>(
    text: &'a str,
    range: Range<usize>,
    expanded: &AtomicUsize,
    refusal: &mut Option<SyntaxError>,
) -> Parsed<Node<'a>> {
    tidy::parse(text, range.clone(), |scanned| parse_scanned(text, range.clone(), scanned, expanded, refusal))
}

/// `scanned` is what the parser gets for `text[range]`, with every value at the same offset.
fn parse_scanned<'a>(
    text: &'a str,
    range: Range<usize>,
    scanned: &str,
    expanded: &AtomicUsize,
    refusal: &mut Option<SyntaxError>,
) -> Parsed<Node<'a>> {
    let options = granit_parser::options! { emit_comments: false };
    let mut builder = Builder {
        text: &text[..range.end],
        offset: range.start,
        parser: Parser::new_from_str_with_options(scanned, options),
        anchors: HashMap::new(),
        expanded,
        quoted: Vec::new(),
        depth: 0,
        flow_depth: 0,
        scalar_end: range.start,
        node_count: 0,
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
    offset: usize,
    parser: Parser<'e, StrInput<'e>>,
    anchors: HashMap<usize, Node<'a>>,
    expanded: &'e AtomicUsize,
    /// Where quoted scalars with non-ASCII text lie.
    quoted: Vec<Range<usize>>,
    depth: usize,
    flow_depth: usize,
    /// Where the latest scalar or flow collection ends.
    scalar_end: usize,
    node_count: usize,
    refusal: &'e mut Option<SyntaxError>,
}

impl<'a, 'e> Builder<'a, 'e> {
    fn heed(&mut self, at: usize, objection: Option<Objection>) -> Parsed<()> {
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
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                let range = span.byte_range().unwrap_or_default();
                Ok((event, self.clamp(range.start)..self.clamp(range.end)))
            }
            Some(Err(error)) => Err({
                let at = self.clamp(error.marker().byte_offset().unwrap_or(0));
                let sorted = |sort| SyntaxError { sort, ..SyntaxError::new(at, error.info()) };
                match error.kind() {
                    ErrorKind::RecursionLimitExceeded => SyntaxError::too_deep(at),
                    ErrorKind::CommentNotSeparated => sorted(Sort::Quirk(Quirk::CloseComment)),
                    ErrorKind::TabInBlockIndentation => sorted(Sort::Quirk(Quirk::LeadingTab)),
                    ErrorKind::PlainScalarStartsWithDashFlowIndicator => sorted(Sort::Quirk(Quirk::LoneDash)),
                    ErrorKind::InvalidTrailingSingleQuotedScalar | ErrorKind::InvalidTrailingDoubleQuotedScalar => {
                        sorted(Sort::TextAfterQuote)
                    }
                    ErrorKind::UnknownQuotedScalarEscape => SyntaxError::new(
                        at,
                        "this text in double quotes has an unknown escape; write a backslash as `\\\\`, and `'` as it is",
                    ),
                    _ => sorted(Sort::Syntax),
                }
            }),
            None => Err(SyntaxError::new(self.text.len(), "the document ends too early")),
        }
    }

    fn clamp(&self, in_document: usize) -> usize {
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
        self.node_count += 1;
        if self.node_count.is_multiple_of(1 << 16) {
            memory::admit(0).map_err(|cause| SyntaxError::exhausted(span.start, &cause))?;
        }
        let is_flow = matches!(
            event,
            Event::SequenceStart { style: StructureStyle::Flow, .. }
                | Event::MappingStart { style: StructureStyle::Flow, .. }
        );
        let is_token = is_flow || matches!(event, Event::Scalar { .. } | Event::Alias { .. });
        if is_token {
            self.note_tab_before(content_start(self.text, start).min(span.start));
        }
        self.flow_depth += usize::from(is_flow);
        let (mut node, anchor_id) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let properties = usize::from(anchor_id != 0) + usize::from(tag.is_some());
                (self.scalar(self.borrowed(value, &span), style, tag.as_deref(), properties, start, span)?, anchor_id)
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
            self.heed(start, self.anchor_name(start).and_then(dialect::of_anchor))?;
            self.charge(&node, start)?;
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

    /// Counts a copy of `node` against the limits.
    fn charge(&self, node: &Node, at: usize) -> Parsed<()> {
        fn weight(node: &Node) -> usize {
            let hidden = node.extra.iter().flat_map(|e| e.merges.iter().chain(e.shadowed.iter().map(|s| &s.value)));
            let keys: usize = node.entries().iter().map(|entry| entry.key.len()).sum();
            let own = size_of::<Entry>() * (1 + 2 * usize::from(node.extra.is_some()));
            own + keys
                + node.as_bytes().map_or(0, <[u8]>::len)
                + node.children().chain(hidden).map(weight).sum::<usize>()
        }
        let cost = weight(node) + node.indentation_at(0) / 4 + node.child_count() * self.depth * 2;
        if self.expanded.fetch_add(cost, Ordering::Relaxed) + cost > MAX_ALIAS_BYTES {
            return Err(SyntaxError::exhausted(
                at,
                &format!("aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20),
            ));
        }
        Ok(())
    }

    fn alias(&mut self, id: usize, start: usize, span: Range<usize>) -> Parsed<Node<'a>> {
        let target = self
            .anchors
            .get(&id)
            .ok_or_else(|| SyntaxError::new(span.start, "an alias can't be inside its own anchor"))?;
        self.charge(target, span.start)?;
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
        properties: usize,
        start: usize,
        span: Range<usize>,
    ) -> Parsed<Node<'a>> {
        let (written_style, end) = match style {
            // The parser gives an absent value the text `~`, and the span of a neighbouring token.
            ScalarStyle::Plain { implicit: true, .. } => {
                value = Cow::Borrowed("");
                (Style::Plain, (0..properties).fold(start, |at, _| property_end(self.text, skip_trivia(self.text, at))))
            }
            ScalarStyle::Plain { .. } => {
                // The parser was given a letter in place of a lone dash.
                if &self.text[span.clone()] == "-" {
                    value = Cow::Borrowed("-");
                }
                self.heed(span.start, (self.flow_depth > 0).then(|| dialect::of_plain_in_flow(&value)).flatten())?;
                (Style::Plain, span.end)
            }
            ScalarStyle::SingleQuoted { .. } => (Style::SingleQuoted, self.quoted_end(&span)),
            ScalarStyle::DoubleQuoted { .. } => {
                self.refuse_json_escapes(&span)?;
                (Style::DoubleQuoted, self.quoted_end(&span))
            }
            _ => {
                let header = content_start(self.text, start);
                self.heed(header, dialect::of_block_scalar(rest_of_line(self.text, header), &value))?;
                self.block_scalar_extent(&value, start, span.end)
            }
        };
        let content = match tag {
            Some(tag) => scalar::read_tagged(value, tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref()),
            None if written_style == Style::Plain => {
                return build::plain(value, start, end).map_err(|cause| SyntaxError::new(span.start, cause));
            }
            None => Ok(Content::Text(value)),
        };
        let content = content.map_err(|cause| SyntaxError::new(span.start, cause))?;
        Ok(build::parsed(content, written_style, start, end))
    }

    fn quoted_end(&mut self, span: &Range<usize>) -> usize {
        if !self.text[span.clone()].is_ascii() {
            self.quoted.push(span.clone());
        }
        span.end
    }

    /// The parser's span runs on into the next line; ours ends with the scalar's last line.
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

    /// Kubernetes takes three Unicode characters for line breaks, and the parser doesn't.
    /// The two agree only on U+2028 and U+2029 between other characters in quotes.
    fn refuse_unicode_breaks(&self) -> Parsed<()> {
        let document = &self.text[self.offset..];
        if document.is_ascii() {
            return Ok(());
        }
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
    fn flow_slot(&self, previous_end: usize) -> usize {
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
            let slot = if is_flow { self.flow_slot(end) } else { skip_trivia(self.text, end) };
            if !is_flow && self.byte(slot) != Some(b'-') {
                return Err(SyntaxError::new(slot, "expected `-`"));
            }
            let mut item = self.node(next, slot + usize::from(!is_flow))?;
            item.origin.slot = slot as u32;
            end = item.origin.end as usize;
            memory::admit_growth(&items).map_err(|cause| SyntaxError::exhausted(slot, &cause))?;
            items.push(item);
        }
        items.shrink_to_fit();
        let (style, end) = if is_flow { (Style::Flow, self.after_closing(end)) } else { (Style::Block, end) };
        Ok(build::inherit_links(build::parsed(Content::List(items.into()), style, start, end)))
    }

    fn after_closing(&self, last_end: usize) -> usize {
        self.text.ceil_char_boundary(self.flow_slot(last_end) + 1)
    }

    fn map(&mut self, style: StructureStyle, start: usize, opening: Range<usize>) -> Parsed<Node<'a>> {
        let is_flow = style == StructureStyle::Flow;
        let has_braces = is_flow && !opening.is_empty() && self.byte(opening.start) == Some(b'{');
        let mut end = if is_flow && !has_braces { start } else { opening.start + usize::from(has_braces) };
        let (mut irregular, mut linked_key) = (is_flow && !has_braces, false);
        let (mut entries, mut merges) = (Vec::new(), Vec::new());
        loop {
            let next = self.next()?;
            if matches!(next.0, Event::MappingEnd { .. }) {
                break;
            }
            let slot = if is_flow { self.flow_slot(end) } else { skip_trivia(self.text, end) };
            let is_explicit = self.byte(slot) == Some(b'?') && self.byte(slot + 1).is_none_or(is_space);
            let key = self.node(next, slot + usize::from(is_explicit))?;
            let key_end = key.origin.end as usize;
            let colon = skip_trivia(self.text, key_end);
            // After `? key` with no value, a colon may belong to an outer map or start the next key.
            let column = |at| at - line_start(self.text, at);
            let is_own =
                || self.byte(colon + 1).is_none_or(is_space) && (!is_explicit || column(colon) == column(slot));
            let has_colon = self.byte(colon) == Some(b':') && (is_flow || is_own());
            let next = self.next()?;
            let mut value = self.node(next, if has_colon { colon + 1 } else { key_end })?;
            value.origin.slot = slot as u32;
            end = value.origin.end as usize;
            let is_absent = value.origin.start == value.origin.end;
            if is_flow && is_absent && has_colon && key.style == Style::Plain && !self.byte(end).is_some_and(is_space) {
                return Err(SyntaxError::new(
                    colon,
                    "Kubernetes reads this colon as part of the key; put a space after it",
                ));
            }
            linked_key |= key.flags.contains(Flags::LINKED);
            irregular |= linked_key || !has_colon || (is_flow && is_absent);
            if key.style == Style::Plain && key.as_str() == Some("<<") {
                if !build::merge_sources(&value).all(Node::is_map) {
                    return Err(SyntaxError::new(slot, "`<<` takes a map or a list of maps"));
                }
                self.charge(&value, slot)?;
                merges.push(value);
            } else {
                let key = scalar::key_text(key.content).map_err(|cause| SyntaxError::new(slot, cause))?;
                memory::admit_growth(&entries).map_err(|cause| SyntaxError::exhausted(slot, &cause))?;
                entries.push(Entry { key, value });
            }
        }
        entries.shrink_to_fit();
        let style = match (irregular, is_flow) {
            (true, _) => Style::Irregular,
            (false, true) => Style::Flow,
            (false, false) => Style::Block,
        };
        let end = if has_braces { self.after_closing(end) } else { end };
        let mut node = build::inherit_links(build::map(entries, merges, style, start, end));
        node.flags.set(Flags::LINKED, linked_key || node.flags.contains(Flags::LINKED));
        Ok(node)
    }
}
