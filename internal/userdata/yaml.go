package userdata

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// yamlRoot is the kind of node that a format needs at the top of its document.
type yamlRoot struct {
	kind        yaml.Kind
	description string
}

var (
	// cloudInitOnlySyntax matches what cloud-init's parser accepts and ours does not: a %YAML 1.2
	// directive, JSON's escapes for / and for surrogates, and a block of text that opens with a tab.
	cloudInitOnlySyntax = regexp.MustCompile(`%YAML 1\.2|\\u[dD]|\\/|[|>][+-]?\s*\n +\t`)
	// parserMessage matches every error of the parser, and captures its line and its reason.
	parserMessage = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// countsFromZero matches the reasons whose line the parser gives one too low.
	countsFromZero = regexp.MustCompile(`^did not find expected (key|node content|'-'|','|<document start>)`)
)

// parseAsCloudInit is parse, but also accepts cloudInitOnlySyntax. The values that have it come out changed.
func (r yamlRoot) parseAsCloudInit(text []byte) (*yaml.Node, error) {
	root, err := r.parse(text)
	if err == nil || errors.Is(err, errTooManyMarks) || !cloudInitOnlySyntax.Match(text) {
		return root, err
	}
	return r.parse(cloudInitOnlySyntax.ReplaceAllFunc(text, toCommonSyntax))
}

// toCommonSyntax turns a match of cloudInitOnlySyntax into text that both parsers accept.
func toCommonSyntax(match []byte) []byte {
	if match[0] == '%' {
		return []byte("%YAML 1.1")
	}
	// In the other cases only the last character is a problem, and a zero is valid in its place.
	return append(bytes.Clone(match[:len(match)-1]), '0')
}

// parse returns the root of a file's one document, or nil if that is empty.
// It builds nodes, not values, so repeated keys pass and aliases are not expanded.
func (r yamlRoot) parse(text []byte) (*yaml.Node, error) {
	if err := checkYAMLCharacters(text); err != nil {
		return nil, err
	}
	if err := checkYAMLSize(text); err != nil {
		return nil, err
	}
	document, err := parseOneDocument(text)
	if err != nil {
		return nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return nil, nil
	}
	root := document.Content[0]
	if root.Kind != r.kind {
		return nil, invalidAt(root.Line, "broken YAML: cloud-init needs %s here", r.description)
	}
	return root, nil
}

// parseOneDocument refuses a second document. The caller must have bounded the number of nodes.
func parseOneDocument(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, secondDocument yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return &document, nil
	}
	if err != nil {
		return nil, yamlSyntaxError(err)
	}
	err = decoder.Decode(&secondDocument)
	if err == nil {
		return nil, invalidAt(secondDocument.Line, "broken YAML: a second document starts here, and cloud-init reads only one")
	}
	if !errors.Is(err, io.EOF) {
		return nil, yamlSyntaxError(err)
	}
	return &document, nil
}

// checkYAMLCharacters names the line of a forbidden character, which the parser does not.
func checkYAMLCharacters(text []byte) error {
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size == 1 {
			return invalidAt(lineAt(text, offset), "this is not UTF-8, so cloud-init would ignore the file: save it as UTF-8")
		}
		if (r < ' ' && r != '\t' && r != '\n' && r != '\r') || r == 0x7f {
			return invalidAt(lineAt(text, offset), "broken YAML: it has the control character %U", r)
		}
		offset += size
	}
	return nil
}

// yamlSyntaxError returns the parser's error without the content that it quotes, which may be secret.
func yamlSyntaxError(err error) error {
	match := parserMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1]) // Without one, it is noLine.
	reason := match[2]
	if line != noLine && countsFromZero.MatchString(reason) {
		line++
		reason += ", on this line or further down in the list or mapping that starts on it"
	}
	if strings.HasPrefix(reason, "unknown anchor") {
		reason = "unknown anchor: put a value that starts with `*` in quotes"
	}
	return invalidAt(line, "broken YAML: %s", reason)
}
