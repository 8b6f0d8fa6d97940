package userdata

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxShellMarks bounds the punctuation and white space of one top-level command, whose nodes are held together.
	maxShellMarks = 100_000
	// shellMarkCost is the most that the parser takes for one mark.
	shellMarkCost = 700
	// maxShellFrames bounds the parser's stack, and allows for about 100 levels of nesting.
	maxShellFrames = 1000
)

// shellDialects says how to parse for each interpreter. A script passes if one of the dialects accepts it:
// sh is bash on some systems.
var shellDialects = map[string][]syntax.LangVariant{
	"bash": {syntax.LangBash},
	"sh":   {syntax.LangBash, syntax.LangPOSIX},
	"dash": {syntax.LangBash, syntax.LangPOSIX},
	"ash":  {syntax.LangBash, syntax.LangPOSIX},
	"mksh": {syntax.LangMirBSDKorn},
}

// windowsScriptStart matches how the scripts for Cloudbase-Init and EC2Launch begin.
var windowsScriptStart = regexp.MustCompile(`(?i)^\x{feff}?\s*(#ps1|rem\s+cmd|<(powershell|script|persist)\b)`)

// checkScript checks a text that cloud-init writes to a file and executes.
func checkScript(at place, script []byte) {
	if bytes.HasPrefix(script, []byte("#!")) {
		at.warnOfIgnoredJinjaHeader(script)
		checkShellSyntax(at, script, interpreterName(script))
	} else if !windowsScriptStart.Match(head(script, maxHeadSize)) {
		at.refuse(1, "a script must have `#!` as its very first bytes, such as `#!/bin/sh`, or it cannot be executed")
	}
}

// checkBoothook takes a boothook without `#!` for a shell script, as current versions of cloud-init do.
func checkBoothook(at place, text []byte) {
	script := bytes.TrimPrefix(bytes.TrimLeft(text, whiteSpace), []byte("#cloud-boothook"))
	script = bytes.TrimLeft(script, whiteSpace)
	interpreter := "sh"
	if bytes.HasPrefix(script, []byte("#!")) {
		interpreter = interpreterName(script)
	}
	checkShellSyntax(at, text, interpreter)
}

// interpreterName returns the name of the program on the `#!` line, also from behind env.
func interpreterName(script []byte) string {
	line, _, _ := bytes.Cut(head(script[len("#!"):], maxHeadSize), []byte("\n"))
	for word := range strings.FieldsSeq(string(line)) {
		name := path.Base(word)
		if name != "env" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return name
		}
	}
	return ""
}

// checkShellSyntax only warns, because a shell runs the commands before a syntax error.
func checkShellSyntax(at place, script []byte, interpreter string) {
	dialects := shellDialects[interpreter]
	if len(dialects) == 0 {
		return
	}
	at = at.holding(int64(len(script)))
	if at.hasEnded() {
		return
	}
	outline := outlineShell(script)
	at.checkOutline(interpreter, outline, func() {
		// A word is held as it grows, and then once more as a string.
		cost := 3*int64(len(outline)) + shellMarkCost*int64(min(countShellMarks(outline), maxShellMarks))
		at.parse(outline, cost, func() { warnOfShellFault(at, outline, dialects) })
	})
}

func warnOfShellFault(at place, outline []byte, dialects []syntax.LangVariant) {
	var first *lineError
	for _, dialect := range dialects {
		fault := parseShell(outline, dialect)
		if fault == nil {
			return
		}
		first = cmp.Or(first, fault)
	}
	at.warn(first.line, "broken shell syntax: %s", first.text)
}

// parseShell returns the first syntax error that the shell would reach, if any.
func parseShell(outline []byte, dialect syntax.LangVariant) *lineError {
	reader := &shellReader{rest: outline}
	var last *syntax.Stmt
	for statement, err := range syntax.NewParser(syntax.Variant(dialect)).StmtsSeq(reader) {
		if err != nil {
			return shellFault(err)
		}
		if endsScript(statement) {
			return nil // What follows may be data, such as an archive that the script unpacks.
		}
		reader.marks = 0
		last = statement
	}
	return unclosedHereDocument(last)
}

// unclosedHereDocument looks in the last command for one that has swallowed the rest. Shells and the parser allow that.
func unclosedHereDocument(last *syntax.Stmt) (fault *lineError) {
	if last == nil {
		return nil
	}
	syntax.Walk(last, func(node syntax.Node) bool {
		redirect, ok := node.(*syntax.Redirect)
		if ok && redirect.Hdoc != nil && !redirect.ClosePos.IsValid() {
			fault = &lineError{line: int(redirect.OpPos.Line()), text: "unclosed here-document: its end word must be alone on a line"}
		}
		return fault == nil
	})
	return fault
}

// endsScript reports whether a top-level command always comes to `exit`, or to `exec` with a program.
func endsScript(statement *syntax.Stmt) bool {
	if statement.Background {
		return false
	}
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return isExitOrHandover(command)
	case *syntax.Block:
		return slices.ContainsFunc(command.Stmts, endsScript)
	case *syntax.IfClause:
		return endsInEachBranch(command)
	case *syntax.BinaryCmd: // a && exit || exit
		first, isPair := command.X.Cmd.(*syntax.BinaryCmd)
		return isPair && first.Op == syntax.AndStmt && command.Op == syntax.OrStmt &&
			endsScript(first.Y) && endsScript(command.Y)
	default:
		return false
	}
}

func endsInEachBranch(branch *syntax.IfClause) bool {
	if branch == nil || !slices.ContainsFunc(branch.Then, endsScript) {
		return false
	}
	isElse := len(branch.Cond) == 0
	return isElse || endsInEachBranch(branch.Else)
}

func isExitOrHandover(call *syntax.CallExpr) bool {
	if len(call.Args) == 0 {
		return false
	}
	name := call.Args[0].Lit()
	return name == "exit" || name == "exec" && len(call.Args) > 1
}

var (
	// quotedByParser matches what the parser's messages quote, which can be a word of the script.
	quotedByParser = regexp.MustCompile("`[^`]*`" + `|"(\\.|[^"\\])*"`)
	shellOperator  = regexp.MustCompile("^[$(){}\\[\\]<>|&;!'\"`=]{1,3}$")
	// aboutArithmetic matches the parser's objections to what it takes for arithmetic. Bash decides that only as it
	// runs: the text may be the key of an associative array, two nested subshells, or an operator in a variable.
	aboutArithmetic = regexp.MustCompile("arithmetic|^`[-+*/%:?,^@.]+` must|must follow an? (name|expr)|ternary operator")
)

// shellFault returns nil for an error that only says that the script is past a limit or binary,
// or that the shell may not share.
func shellFault(err error) *lineError {
	if foreign, ok := errors.AsType[syntax.LangError](err); ok {
		if aboutArithmetic.MatchString(foreign.Feature) {
			return nil
		}
		return &lineError{line: int(foreign.Pos.Line()), text: "this is the syntax of another shell"}
	}
	broken, ok := errors.AsType[syntax.ParseError](err)
	if !ok || strings.HasPrefix(broken.Text, "nesting is deeper") || aboutArithmetic.MatchString(broken.Text) {
		return nil
	}
	text := quotedByParser.ReplaceAllStringFunc(broken.Text, func(quoted string) string {
		word := quoted[1 : len(quoted)-1]
		if syntax.IsKeyword(word) || shellOperator.MatchString(word) || word == "EOF" {
			return quoted
		}
		return "`...`"
	})
	return &lineError{line: int(broken.Pos.Line()), text: text}
}
