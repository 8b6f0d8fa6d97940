package userdata

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/bootstore/bootstore/internal/spelling"
)

var cloudConfigRoot = yamlRoot{kind: yaml.MappingNode, description: "a mapping of keys to values"}

func checkCloudConfig(at place, text []byte) {
	at.warnOfIgnoredJinjaHeader(text)
	at.parseYAML(cloudConfigRoot, text, func(root *yaml.Node) {
		walk := ruleWalk{at: at, seen: map[ruleUse]bool{}}
		walk.checkKeys(root, cloudConfigRule(), "")
	})
}

// rule says what a value in a cloud-config may be.
type rule struct {
	types yamlType
	// items, if set, holds for each item of a list.
	items *rule
	// keys, if set, has all keys that a mapping may have. needsKey is one that it must have.
	keys     map[string]*rule
	needsKey string
	// hyphensAreUnderscores says that cloud-init takes the one for the other in these keys.
	hyphensAreUnderscores bool
	// faultOf, if set, returns what is wrong with a scalar of a right type, or "".
	faultOf func(value *yaml.Node) string
}

// ruleWalk compares a cloud-config with the rules.
type ruleWalk struct {
	at place
	// seen keeps the walk linear, though aliases can repeat one large node countless times.
	seen map[ruleUse]bool
}

type ruleUse struct {
	node *yaml.Node
	rule *rule
}

// check checks a value. Its name is for messages, such as "an item of `runcmd`".
func (w ruleWalk) check(node *yaml.Node, expected *rule, name string) {
	if node.Anchor != "" {
		use := ruleUse{node: node, rule: expected}
		if w.seen[use] {
			return
		}
		w.seen[use] = true
	}
	if w.at.isGuess && strings.Contains(node.Value, renderedValue) {
		return
	}
	actual := typeOf(node)
	switch {
	case actual&expected.types == 0:
		w.warnOfType(node, expected, name)
	case actual == yamlList && expected.items != nil:
		itemName := "an item of " + name
		for _, item := range node.Content {
			w.check(resolveAlias(item), expected.items, itemName)
		}
	case actual == yamlMapping && expected.keys != nil:
		w.checkKeys(node, expected, name)
	case expected.faultOf != nil:
		if fault := expected.faultOf(node); fault != "" {
			w.at.warn(node.Line, "%s %s", name, fault)
		}
	}
}

func (w ruleWalk) warnOfType(node *yaml.Node, expected *rule, name string) {
	actual := typeOf(node)
	advice := ""
	if expected.types&yamlText != 0 && actual == yamlMapping {
		advice = ": put text that has `: ` in quotes"
	} else if expected.types&yamlText != 0 && actual&(yamlBoolean|yamlNumber) != 0 {
		advice = ": put it in quotes"
	}
	w.at.warn(node.Line, "%s is %s, but cloud-init needs %s%s", name, actual, expected.types&^yamlNull, advice)
}

// checkKeys checks the entries of a mapping. The name of the top-level one is "".
func (w ruleWalk) checkKeys(mapping *yaml.Node, expected *rule, name string) {
	isTopLevel := name == ""
	for key, value := range entriesOf(mapping) {
		word := key.Value[:min(len(key.Value), maxWordSize)]
		if expected.hyphensAreUnderscores {
			word = strings.ReplaceAll(word, "-", "_")
		}
		valueRule, isKnown := expected.keys[word]
		if !isKnown {
			// People invent keys to hold their anchors.
			if word != mergeKey && !holdsAnchor(value) && !strings.Contains(word, renderedValue) {
				w.warnOfUnknownKey(key.Line, word, expected)
			}
			continue
		}
		// An empty module does nothing, which is what its author would expect.
		if !isTopLevel || typeOf(value) != yamlNull {
			w.check(value, valueRule, "`"+word+"`")
		}
	}
	if expected.needsKey != "" && valueOf(mapping, expected.needsKey) == nil && valueOf(mapping, mergeKey) == nil {
		w.at.warn(mapping.Line, "%s has no `%s`, so cloud-init would skip it", name, expected.needsKey)
	}
}

func holdsAnchor(value *yaml.Node) bool {
	const lookAhead = 2 // It is the value itself, or the first item or value in it.
	first := value.Content[:min(len(value.Content), lookAhead)]
	return value.Anchor != "" || slices.ContainsFunc(first, func(node *yaml.Node) bool { return node.Anchor != "" })
}

func (w ruleWalk) warnOfUnknownKey(line int, key string, expected *rule) {
	advice := ""
	// The search is too slow for countless keys, and only the first findings are shown.
	if w.at.warnings.count < maxFindings {
		known := slices.Sorted(maps.Keys(expected.keys))
		if meant := spelling.Nearest(strings.ToLower(key), known, max(2, len(key)/2)); meant != "" {
			advice = ": the nearest known key is `" + meant + "`"
		}
	}
	w.at.warn(line, "cloud-init does not know %s, and would ignore it%s", describeKey(key), advice)
}
