package userdata

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bootstore/bootstore/internal/digest"
)

// These are the pieces of a shell stub. They are terse because a whole stub must stay near a kilobyte.
// $d is a temporary folder, $u the URL, $f the payload's file, $n the next pause and $e the last error.
//
//   - The payload is given to its interpreter, because the temporary folder may be mounted noexec.
//   - The case pattern matches how curl, GNU wget and BusyBox report a 404, which ends the retries.
//   - The error message leaves out the link, which is a credential.
//   - wget runs under timeout, because some builds of BusyBox crash on wget's own -T.
const (
	shellStart = `d=$(mktemp -d) || exit
trap 'rm -rf "$d"' EXIT
trap 'exit 1' HUP INT TERM
`
	// The arguments are the URL, the timeout in seconds, the CA options of curl and of wget, and the digest.
	shellFetch = `u=%s f=$d/user-data n=1
until e=$(curl -fsSm%d %s-o "$f" "$u" 2>&1 || timeout %[2]d wget -nv -t1 %[4]s-O "$f" "$u" 2>&1) &&
e='wrong digest' && sha256sum <"$f" | grep -q %s
do echo "bootstore: ${e##*"$u"}" >&2
case $e in *[:R1]\ 404*) exit 1; esac
sleep $n; n=$((n<8?n*2:n))
done
`
	// Each line that follows is a placeholder, split so that it is not replaced, and
	// its value. The values stay out of process arguments, and are escaped for sed.
	shellFill = `sed 's/[\&|]/\\&/g;s/ //;s/ /|/;s/.*/s|&|g/' <<'E' | sed -i -f - "$f" || exit` + "\n"
	shellRun  = `chmod 700 "$f"; %s "$f" "$@"` + "\n"
)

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
	// A gzipped script is for cloud-init, which can include it unless that needs a private CA.
	if request.fromGzip && request.CA == nil {
		return includeStub(request)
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
		stub = fmt.Appendf(stub, "[ %s %s ] && exit\n", operator, path)
	}
	stub = append(stub, shellStart...)

	var curlCAOption, wgetCAOption string
	if request.CA != nil {
		stub = fmt.Appendf(stub, "cat >\"$d/ca\" <<'E'\n%sE\n", request.CA)
		curlCAOption = `--cacert "$d/ca" `
		wgetCAOption = `--ca-certificate "$d/ca" `
	}
	timeout := fetchBaseSeconds + len(script)/slowBytesPerSecond
	stub = fmt.Appendf(stub, shellFetch,
		shellQuote(request.URL), timeout, curlCAOption, wgetCAOption, digest.Of(script).Hex())

	if request.Placeholders.Count(script) > 0 {
		stub = append(stub, shellFill...)
		for _, spelling := range request.Placeholders {
			if bytes.Contains(script, []byte(spelling)) {
				stub = fmt.Appendf(stub, "%s %s %s\n", spelling[:1], spelling[1:], spelling)
			}
		}
		stub = append(stub, "E\n"...)
	}
	return fmt.Appendf(stub, shellRun, interpreter), nil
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
