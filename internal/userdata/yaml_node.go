package userdata

import (
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// yamlMarkCost is the most that the parser takes for one of the marks that countYAMLMarks counts.
const yamlMarkCost = 400

// parseYAML calls use with the root of a text that cloud-init can load, unless that is empty.
func (at place) parseYAML(expected yamlRoot, text []byte, use func(root *yaml.Node)) {
	cost := 3*int64(len(text)) + yamlMarkCost*int64(min(countYAMLMarks(text), maxMarks))
	at.parse(text, cost+strictParseCost(text), func() {
		strictErr := expected.findStrictFault(text)
		root, err := expected.parseAsCloudInit(text)
		isWholeFile := at.part == "" && at.firstLine == 1 && !at.isGuess
		switch {
		case errors.Is(err, errdefs.TooLarge) && !isWholeFile:
			at.skip(err)
		case errors.Is(err, errdefs.TooLarge):
			at.refusalKind = errdefs.TooLarge
			at.refuseFor(err)
		case err != nil:
			at.refuseFor(err)
		case root != nil && !isForCoreOS(root):
			if strictErr != nil {
				at.refuseFor(strictErr)
			}
			at.refuseBadReferences(root, map[string]bool{})
			at.refuseUnloadable(root)
			use(root)
		}
	})
}

// isForCoreOS reports whether a cloud-config is for coreos-cloudinit, which has its own keys and parser.
func isForCoreOS(root *yaml.Node) bool {
	return root.Kind == yaml.MappingNode && valueOf(root, "coreos") != nil
}

// loadableTags are those for which cloud-init's loader can make a value.
var loadableTags = strings.Fields(`!!null !!bool !!int !!float !!binary !!timestamp !!omap !!pairs !!set !!str !!seq
	!!map !!merge !!python/unicode`)

// refuseUnloadable finds valid YAML of which Python cannot make values. cloud-init then ignores the whole text.
func (at place) refuseUnloadable(node *yaml.Node) {
	if node.Style&yaml.TaggedStyle != 0 && !slices.Contains(loadableTags, node.Tag) {
		at.refuse(node.Line, "broken YAML: cloud-init knows no such tag: put a value that starts with `!` in quotes")
	}
	if node.Kind == yaml.ScalarNode && node.Style == 0 && (node.Value == "=" || node.Value == mergeKey) {
		at.refuse(node.Line, "broken YAML: a lone `=` or `<<` must be in quotes")
	}
	if isImpossibleDate(node) {
		at.refuse(node.Line, "broken YAML: there is no such date: correct it, or put it in quotes")
	}
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if !isKey {
			at.refuseUnloadable(child)
		} else if resolveAlias(child).Kind != yaml.ScalarNode {
			at.refuse(child.Line, "broken YAML: a key is a list or a mapping: "+
				"put the value in quotes or, if it is a template, start the file with `%s`", jinjaHeader)
		}
	}
}

const mergeKey = "<<"

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entriesOf yields the keys and values of a mapping.
func entriesOf(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if !yield(resolveAlias(mapping.Content[i]), resolveAlias(mapping.Content[i+1])) {
				return
			}
		}
	}
}

// valueOf returns the last value of a key in a mapping, which is the one that counts, or nil.
func valueOf(mapping *yaml.Node, name string) *yaml.Node {
	var last *yaml.Node
	for key, value := range entriesOf(mapping) {
		if key.Value == name {
			last = value
		}
	}
	return last
}

// yamlType is a set of the types that a value can have.
type yamlType uint8

const (
	yamlText yamlType = 1 << iota
	yamlList
	yamlMapping
	yamlBoolean
	yamlNumber
	yamlNull

	yamlScalar = yamlText | yamlBoolean | yamlNumber | yamlNull
	yamlAny    = yamlScalar | yamlList | yamlMapping
)

// String names the types in the set.
func (t yamlType) String() string {
	var names []string
	for i, name := range []string{"text", "a list", "a mapping", "a boolean", "a number", "empty"} {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// These follow YAML 1.1, as cloud-init does. Our parser follows 1.2, in which `yes` is text and `1e3` a number.
var (
	plainBoolean = regexp.MustCompile(`^(yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF)$`)
	plainNumber  = regexp.MustCompile(`^[-+]?(0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*|0x[\da-fA-F_]+|\d[\d_]*\.[\d_]*)$`)
)

// typeOf returns the type that cloud-init gives a node.
func typeOf(node *yaml.Node) yamlType {
	mayBeWord := node.Style == 0 && len(node.Value) <= maxWordSize
	switch {
	case node.Kind == yaml.SequenceNode:
		return yamlList
	case node.Kind == yaml.MappingNode:
		return yamlMapping
	case node.Tag == "!!null":
		return yamlNull
	case mayBeWord && plainBoolean.MatchString(node.Value):
		return yamlBoolean
	case mayBeWord && plainNumber.MatchString(node.Value):
		return yamlNumber
	default:
		return yamlText
	}
}
