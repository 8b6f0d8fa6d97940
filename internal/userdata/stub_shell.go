package userdata

// The text of a shell stub is terse, because a whole stub must stay under 1,280 bytes.

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bootstore/bootstore/internal/digest"
)

// shellBeginAttempt lets the next boot try again, if this one fails or is cut short before shellRun.
//
// cloud-init marks an instance's scripts as done before it runs them, in a file $s beside their folder. The stub
// removes that mark until it has the payload. Where something else runs the stub, there is no such file.
const shellBeginAttempt = `s=${0%/*}/../sem/config_scripts_user;rm "$s" 2>&-||s=/dev/null` + "\n"

// These lines put into $w the command that writes a URL to its output. Each overrides the one before it.
//
// BusyBox's wget has no -V. It verifies no certificate, so it is left out for https. It runs under timeout, because
// some builds crash on its own -T. The others follow no redirect, and say so.
const (
	shellNoFetcher = "w=\n"
	shellBusyBox   = "w=;hash wget timeout 2>&-&&w='timeout %d wget -qO-'\n"
	// The arguments are the timeout in seconds, and each program's option for a CA, or nothing.
	shellWgetOrCurl = `e=$(wget -V 2>&1)&&w='wget -nv -t1 -T30 --max-redirect 0 -O-%[2]s'
e=$(curl -V 2>&1)&&w='curl -fsSLm%[1]d --max-redirs 0%[3]s'
`
)

// shellPrepare names any program that is missing, and makes the private folder $d. The argument names the fetchers.
const shellPrepare = `: ${w:?needs curl or %s}
hash sha256sum grep&&d=$(mktemp -d)||exit
trap 'rm -rf "$d"' 0;trap 'exit 1' 1 2 15
`

// shellFetch leaves the payload in the file $f. The arguments are the link, the CA's file or nothing,
// the path of a part or nothing, and the digest.
//
// g fetches a path under the link, and leaves any error in $e. The message leaves out the link, which is a
// credential. $n is the next pause.
const shellFetch = `u=%s f=$d/user-data n=1
g(){ e=$($w %s"$u$1" 2>&1 >"$f");}
until g %s&&e='wrong digest'&&sha256sum<"$f"|grep -q %s
do echo "bootstore: ${e##*"$u"}">&2
case $e in *404*)g /ended&&grep -qx ended "$f"&&exit 1;esac
sleep $n;n=$((n<8?n*2:n))
done
`

// shellFill turns its argument, the lines of values, into commands for sed. No value is an argument of a process.
const shellFill = `sed 's/[\&|]/\\&/g;s/ //;s/ /|/;s/.*/s|&|g/' <<'E'|sed -i -f - "$f"||exit` + "\n%sE\n"

// shellRun gives the payload to its interpreter, because the temporary folder may be mounted noexec.
const shellRun = `:>"$s";chmod 700 "$f";%s "$f" "$@"` + "\n"

const (
	// maxShebangSize is how much of the first line Linux reads.
	maxShebangSize = 255
	// runOnceWindow is how far into a script runOnceGuard looks.
	runOnceWindow = 1024
	// A fetch may take fetchBaseSeconds, plus the time that the payload needs on a slow connection.
	fetchBaseSeconds   = 30
	slowBytesPerSecond = 16 << 10
)

var (
	// shebang captures the interpreter and its one optional argument.
	shebang = regexp.MustCompile(`^#![ \t]*(/[!-~]+)[ \t]*([ -~]*?)[ \t]*(?:\n|$)`)
	// runOnceGuard matches a script that begins by exiting if a file exists, as Gardener's do.
	// It captures the test's operator and the path.
	runOnceGuard = regexp.MustCompile(`^#!.*sh\b.*\n` +
		`(?:\s*(?:#.*|set -[\w -]+)\n)*` + // comments and shell options
		`\s*(?:if )?(?:\[\[?|test) (-[ef]) "?(/[\w./-]+)"?(?: \]\]?)?` + // the test for the file
		`\s*(?:;?\s*then(?:\s+echo [\w "'.,:-]*[;\n])*|&&)\s*exit 0\b`) // any messages, and the exit
)

func shellStub(request StubRequest) ([]byte, error) {
	if request.fromGzip {
		return cloudInitStub(request) // No other client runs a gzipped script.
	}
	return fetchAndRunStub(request)
}

// fetchAndRunStub returns a script that fetches the payload, checks it, fills in its placeholders and runs it.
func fetchAndRunStub(request StubRequest) ([]byte, error) {
	script := request.Payload
	interpreter, err := interpreterCommand(script)
	if err != nil {
		return nil, err
	}

	stub := []byte("#!/bin/sh\n")
	// A provisioned machine that runs userData at every boot must not need the server.
	if guard := runOnceGuard.FindSubmatch(head(script, runOnceWindow)); guard != nil {
		operator, path := guard[1], guard[2]
		stub = fmt.Appendf(stub, "[ %s %s ]&&exit\n", operator, path)
	}
	stub = append(stub, shellBeginAttempt...)
	stub = append(stub, shellSetUp(request)...)

	caFile := ""
	if request.CA != nil {
		stub = fmt.Appendf(stub, "cat >\"$d/ca\" <<'E'\n%sE\n", request.CA)
		caFile = `"$d/ca" `
	}
	stub = fmt.Appendf(stub, shellFetch, shellQuote(request.link), caFile, request.partSuffix(), digest.Of(script).Hex())
	if values := request.valueLines(""); values != "" {
		stub = fmt.Appendf(stub, shellFill, values)
	}
	return fmt.Appendf(stub, shellRun, interpreter), nil
}

// shellSetUp returns the lines that choose a fetcher and make the private folder.
func shellSetUp(request StubRequest) string {
	timeout := fetchBaseSeconds + len(request.Payload)/slowBytesPerSecond
	lines := shellNoFetcher
	wgetKind := "GNU wget"
	if strings.HasPrefix(request.URL, "http:") && request.CA == nil {
		lines = fmt.Sprintf(shellBusyBox, timeout)
		wgetKind = "wget"
	}
	var wgetCAOption, curlCAOption string
	if request.CA != nil {
		wgetCAOption = " --ca-certificate"
		curlCAOption = " --cacert"
	}
	lines += fmt.Sprintf(shellWgetOrCurl, timeout, wgetCAOption, curlCAOption)
	return lines + fmt.Sprintf(shellPrepare, wgetKind)
}

// interpreterCommand returns the command in a script's first line, quoted for a shell.
func interpreterCommand(script []byte) (string, error) {
	// The two further bytes tell a line that is too long from one that just fits.
	match := shebang.FindSubmatch(head(script, maxShebangSize+2))
	if match == nil || len(match[0]) > maxShebangSize {
		return "", errors.New("a script's first line is not `#!` with an absolute path in ASCII and an LF, " +
			"so clients differ in how they run it")
	}
	program, argument := string(match[1]), string(match[2])
	if argument == "" {
		return shellQuote(program), nil
	}
	return shellQuote(program) + " " + shellQuote(argument), nil
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
