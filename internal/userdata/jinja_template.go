package userdata

import (
	"bytes"
	"regexp"
	"strings"
)

// jinjaTemplate checks the tags of a template, and guesses at its result: each condition
// is true, each loop runs once, and each expression is one word. It evaluates nothing.
type jinjaTemplate struct {
	text   []byte
	offset int
	open   []jinjaBlock

	rendered []byte
	hasTags  bool
	// firstTag is where in rendered the first tag was.
	firstTag int
	// isUnpredictable says that the guess may not even have the structure of the real result.
	isUnpredictable bool
}

// jinjaBlock is a statement that still needs its end tag.
type jinjaBlock struct {
	name   string
	offset int
	// isHidden says that the text in it is left out of the guess.
	isHidden bool
}

func (t *jinjaTemplate) render() error {
	for {
		start := indexOfJinjaTag(t.text, t.offset)
		t.emit(t.text[t.offset:start])
		if start == len(t.text) {
			break
		}
		if !t.hasTags {
			t.hasTags = true
			t.firstTag = len(t.rendered)
		}
		if err := t.readTag(start); err != nil {
			return err
		}
	}
	if len(t.open) > 0 {
		block := t.open[len(t.open)-1]
		return t.faultAt(block.offset, "`"+block.name+"` has no `end"+block.name+"`")
	}
	return nil
}

// indexOfJinjaTag returns the offset of the next tag, or the length of the text.
func indexOfJinjaTag(text []byte, offset int) int {
	for ; offset+1 < len(text); offset++ {
		if text[offset] == '{' && strings.IndexByte("{%#", text[offset+1]) >= 0 {
			return offset
		}
	}
	return len(text)
}

func (t *jinjaTemplate) faultAt(offset int, reason string) error {
	return invalidAt(lineAt(t.text, offset), "broken jinja: %s", reason)
}

func (t *jinjaTemplate) isHidden() bool { return len(t.open) > 0 && t.open[len(t.open)-1].isHidden }

func (t *jinjaTemplate) emit(text []byte) {
	if t.isHidden() {
		t.emitLineEnds(text)
	} else {
		t.rendered = append(t.rendered, text...)
	}
}

// emitLineEnds keeps the line numbers right where text is left out.
func (t *jinjaTemplate) emitLineEnds(text []byte) {
	for range bytes.Count(text, []byte("\n")) {
		t.rendered = append(t.rendered, '\n')
	}
}

const rawAdvice = "put text that is not jinja between `{% raw %}` and `{% endraw %}`"

// readTag reads the comment, expression or statement at start.
func (t *jinjaTemplate) readTag(start int) error {
	kind := t.text[start+1]
	closer := map[byte]string{'#': "#}", '{': "}}", '%': "%}"}[kind]
	rest := t.text[start+2:]
	length := bytes.Index(rest, []byte(closer))
	if kind != '#' && length >= 0 {
		length = jinjaCodeLength(rest, closer)
	}
	if length < 0 {
		return t.faultAt(start, "`{"+string(kind)+"` is not followed by valid jinja and `"+closer+"`: "+rawAdvice)
	}
	t.offset = start + 2 + length + len(closer)
	t.notePredictability(start, kind)
	t.emitLineEnds(rest[:length])

	code := bytes.Trim(rest[:length], "-+"+whiteSpace)
	switch kind {
	case '{':
		if len(code) == 0 || code[0] == '.' {
			return t.faultAt(start, "`{{` is not followed by an expression: "+rawAdvice)
		}
		t.emit([]byte(renderedValue))
	case '%':
		return t.readStatement(start, code)
	}
	return nil
}

// notePredictability looks at the tag from start to t.offset. An expression that starts a line may render
// to many lines. Any other tag can join lines, unless it has one to itself.
func (t *jinjaTemplate) notePredictability(start int, kind byte) {
	before := bytes.TrimRight(t.text[:start], " \t")
	after := bytes.TrimLeft(t.text[t.offset:], " \t\r")
	startsLine := bytes.HasSuffix(before, []byte("\n"))
	endsLine := len(after) == 0 || after[0] == '\n'
	tag := t.text[start:t.offset]
	trimsSpace := tag[2] == '-' || tag[len(tag)-3] == '-'
	if kind == '{' {
		t.isUnpredictable = t.isUnpredictable || startsLine || trimsSpace || bytes.Contains(tag, []byte("\n"))
	} else if !startsLine || !endsLine {
		t.isUnpredictable = true
	}
}

// jinjaCodeLength returns the length of the code before closer, or -1 if it has no end or is not jinja.
func jinjaCodeLength(code []byte, closer string) int {
	depth := 0
	for i := 0; i < len(code); i++ {
		if depth == 0 && bytes.HasPrefix(code[i:], []byte(closer)) {
			return i
		}
		switch code[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case '"', '\'':
			i += quotedLength(code[i:]) - 1
		case '$', '#', '?', '@', '&', '^', '`', '\\':
			return -1
		}
		if depth < 0 {
			return -1
		}
	}
	return -1
}

var (
	statementName = regexp.MustCompile(`^\w{0,20}`)
	endOfRaw      = regexp.MustCompile(`\{%[-+]?\s*endraw\s*[-+]?%\}`)
)

func (t *jinjaTemplate) readStatement(start int, code []byte) error {
	name := string(statementName.Find(code))
	innermost := &jinjaBlock{}
	if len(t.open) > 0 {
		innermost = &t.open[len(t.open)-1]
	}
	switch name {
	case "if", "for", "with", "block", "autoescape":
		return t.openBlock(jinjaBlock{name: name, offset: start, isHidden: t.isHidden()})
	case "macro", "call", "filter":
		return t.openBlock(jinjaBlock{name: name, offset: start, isHidden: true})
	case "set":
		// Without a value, it captures a block. An `=` after `|` belongs to a filter's argument.
		target, _, _ := bytes.Cut(code, []byte("|"))
		if !bytes.Contains(target, []byte("=")) {
			return t.openBlock(jinjaBlock{name: name, offset: start, isHidden: true})
		}
	case "elif", "else":
		if innermost.name != "if" && (innermost.name != "for" || name != "else") {
			return t.faultAt(start, "`"+name+"` has no `if`")
		}
		innermost.isHidden = true
	case "raw":
		// A pattern on all the rest could take time for its whole length at each raw block.
		end := endOfRaw.FindReaderIndex(bytes.NewReader(t.text[t.offset:]))
		if end == nil {
			return t.faultAt(start, "`raw` has no `endraw`")
		}
		t.emit(t.text[t.offset : t.offset+end[0]])
		t.offset += end[1]
	case "do":
	case "print", "include", "import", "from", "extends":
		t.isUnpredictable = true
	default:
		if innermost.name == "" || name != "end"+innermost.name {
			return t.faultAt(start, "the statement is unknown, or does not end the innermost block")
		}
		t.open = t.open[:len(t.open)-1]
	}
	return nil
}

func (t *jinjaTemplate) openBlock(block jinjaBlock) error {
	if len(t.open) == maxJinjaDepth {
		return t.faultAt(block.offset, "the blocks are nested too deeply")
	}
	t.open = append(t.open, block)
	return nil
}
