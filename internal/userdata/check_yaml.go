package userdata

// This file finds the YAML that our parser accepts and cloud-init's does not.

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// tabMarker is a character for private use, which YAML takes for a letter.
const tabMarker = "\ue000"

// strictParseCost is what findStrictFault takes beyond an ordinary parse.
func strictParseCost(text []byte) int64 {
	suspects := countSuspects(text)
	if suspects == 0 {
		return 0
	}
	return 3*int64(len(text)) + 6*int64(len(tabMarker)*suspects)
}

func countSuspects(text []byte) int {
	return bytes.Count(text, []byte("\t")) + bytes.Count(text, []byte(`\'`))
}

// findStrictFault finds a tab outside of quotes, blocks and comments, and the escape \' in double quotes.
// It parses a copy in which each tab is a letter, which then breaks the syntax or shows in a plain scalar,
// and in which that escape is one that no parser knows. The result means nothing for a text that is broken anyway.
func (r yamlRoot) findStrictFault(text []byte) error {
	if countSuspects(text) == 0 || bytes.Contains(text, []byte(tabMarker)) {
		return nil
	}
	marked := bytes.ReplaceAll(text, []byte("\t"), []byte(tabMarker))
	marked = bytes.ReplaceAll(marked, []byte(`\`+tabMarker), []byte("\\\t")) // That is a valid escape.
	marked = bytes.ReplaceAll(marked, []byte(`\'`), []byte(`\q'`))
	root, err := r.parseAsCloudInit(marked)
	line := noLine
	if fault, isBroken := errors.AsType[*lineError](err); isBroken && !errors.Is(err, errdefs.TooLarge) {
		if strings.Contains(fault.text, "unknown escape") {
			return err
		}
		line = fault.line
	} else if root != nil {
		line = lineOfPlainMarker(root)
	}
	if line == noLine {
		return nil
	}
	return invalidAt(nextLineWithTab(text, line),
		"broken YAML: cloud-init allows a tab only in quotes, in a block (`|`) or in a comment")
}

// nextLineWithTab finds the tab itself, since the parser may name the line on which the enclosing value starts.
func nextLineWithTab(text []byte, from int) int {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if number >= from && bytes.IndexByte(line, '\t') >= 0 {
			return number
		}
	}
	return from
}

func lineOfPlainMarker(node *yaml.Node) int {
	if node.Kind == yaml.ScalarNode && node.Style == 0 && strings.Contains(node.Value, tabMarker) {
		return node.Line
	}
	for _, child := range node.Content {
		if line := lineOfPlainMarker(child); line != noLine {
			return line
		}
	}
	return noLine
}

// refuseBadReferences finds repeated anchors, and merges of what is no mapping.
func (at place) refuseBadReferences(node *yaml.Node, anchors map[string]bool) {
	if node.Anchor != "" {
		if anchors[node.Anchor] {
			at.refuse(node.Line, "broken YAML: cloud-init allows each anchor's name only once")
		}
		anchors[node.Anchor] = true
	}
	for i, child := range node.Content {
		isMerge := node.Kind == yaml.MappingNode && i%2 == 0 && child.Tag == "!!merge"
		if isMerge && resolveAlias(node.Content[i+1]).Kind == yaml.ScalarNode {
			at.refuse(child.Line, "broken YAML: `<<` needs a mapping, such as an alias that starts with `*`")
		}
		at.refuseBadReferences(child, anchors)
	}
}

var plainDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)

// isImpossibleDate reports whether Python would take a node for a date, and then fail to make one.
func isImpossibleDate(node *yaml.Node) bool {
	if node.Style != 0 || len(node.Value) != len(time.DateOnly) || !plainDate.MatchString(node.Value) {
		return false
	}
	date, err := time.Parse(time.DateOnly, node.Value)
	return err != nil || date.Year() == 0
}
