package userdata

import (
	"iter"
	"slices"
	"strings"
)

// ipxeCommand is one command of an iPXE script. iPXE has no quoting: white space alone separates words.
type ipxeCommand struct {
	// line is where the command's line starts, counted from 1.
	line int
	name string
	// words is the text after the name.
	words string
}

// ipxeCommands returns the commands of a script, whether or not a boot would reach them.
func ipxeCommands(script string) iter.Seq[ipxeCommand] {
	return func(yield func(ipxeCommand) bool) {
		for number, line := range ipxeLines(script) {
			if label, rest := cutWord(line); strings.HasPrefix(label, ":") {
				line = rest
			}
			for line != "" {
				var text string
				text, line = cutIPXECommand(line)
				name, words := cutWord(text)
				if name != "" && !yield(ipxeCommand{line: number, name: name, words: words}) {
					return
				}
			}
		}
	}
}

// ipxeLines returns each line with its number. A line that ends in a backslash goes on in the next one.
func ipxeLines(script string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var joined strings.Builder
		number := 0
		start := 1
		for line := range strings.SplitSeq(script, "\n") {
			number++
			text, goesOn := strings.CutSuffix(strings.TrimSuffix(line, "\r"), `\`)
			joined.WriteString(text)
			if goesOn {
				continue
			}
			if !yield(start, joined.String()) {
				return
			}
			joined.Reset()
			start = number + 1
		}
	}
}

// cutIPXECommand splits a line after its first command. Separators and comments count only at the start of a word.
func cutIPXECommand(line string) (command, rest string) {
	unread := line
	for {
		word, after := cutWord(unread)
		command = line[:len(line)-len(unread)]
		if word == "" || word[0] == '#' {
			return command, ""
		}
		if word == "&&" || word == "||" || word == ";" {
			return command, after
		}
		unread = after
	}
}

// cutWord returns the first word of a text, or "" if it has none.
func cutWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, whiteSpace)
	end := strings.IndexAny(text, whiteSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], text[end:]
}

// parseOptions returns the value of each option in withValue, under its long name, and the text after all options.
// withValue holds long names. As in iPXE, options end at the first other word, and a short option is the first
// letter of a long one.
func (c ipxeCommand) parseOptions(withValue []string) (values map[string]string, operands string) {
	values = map[string]string{}
	operands = c.words
	for {
		word, rest := cutWord(operands)
		if word == "--" {
			return values, rest
		}
		if !strings.HasPrefix(word, "-") {
			return values, operands
		}
		name, value := parseIPXEOption(word, withValue)
		if name != "" && value == "" {
			value, rest = cutWord(rest)
		}
		values[name] = value
		operands = rest
	}
}

// parseIPXEOption reads --name, --name=VALUE, -n, -nVALUE or -an. The name is "" unless the option takes a value.
func parseIPXEOption(word string, withValue []string) (name, value string) {
	if long, isLong := strings.CutPrefix(word, "--"); isLong {
		name, value, _ = strings.Cut(long, "=")
		if !slices.Contains(withValue, name) {
			return "", ""
		}
		return name, value
	}
	for i := 1; i < len(word); i++ {
		for _, name := range withValue {
			if word[i] == name[0] {
				return name, word[i+1:]
			}
		}
	}
	return "", ""
}
