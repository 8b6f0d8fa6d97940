package userdata

// The text of a shell stub is terse, because a whole stub must stay under 1,280 bytes.

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/placeholder"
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
	shellWgetOrCurl = `e=$(wget -V 2>&1)&&w='wget -nv -t1 -T30 --max-r 0 -O-%[2]s'
e=$(curl -V 2>&1)&&w='curl -fsSLm%[1]d --max-redirs 0%[3]s'
`
)

// shellPrepare names any program that is missing, and makes the private folder $d. The argument names the fetchers.
const shellPrepare = `: ${w:?needs curl or %s}
hash sha256sum grep&&d=$(mktemp -d)||exit
trap 'rm -rf "$d"' 0;trap 'exit 1' 1 2 15
`

// shellDeclare takes the link, the name of the file $f, and the CA's file or nothing.
//
// g fetches a path under the link into $f, and leaves any error in $e. $n is the next pause.
// A reporter puts a command into $r, to which the stub hands the steps that it must see.
const shellDeclare = `u=%s f=$d/%s n=1 r=
g(){ e=$($w %s"$u$1" 2>&1 >"$f");}
`

// shellFetch takes the path to fetch, and the command that checks $f.
// The message leaves out the link, which is a credential.
const shellFetch = `until g %s&&e=wrong\ digest&&%s
do echo "bootstore: ${e##*"$u"}">&2
case $e in *404*)g /ended&&grep -qx ended "$f"&&exit 1;esac
sleep $n;n=$((n+n%%8))
done
`

const (
	// shellVerify declares v, which checks the digest of its input.
	shellVerify = "v(){ sha256sum|grep -q ^$1;}\n"
	// shellLoadReporter runs the first line of $f if it has this digest. That takes the line out of the file.
	shellLoadReporter = `sed q "$f"|v %s&&eval "$(sed q "$f")"`
	// shellVerifyFollowing declares c, which takes a download apart and checks that it is whole.
	shellVerifyFollowing = `c(){ { read -r h p x;cat>"$d/user-data";}<"$f";[ "$h  -" = "$(sha256sum<"$d/user-data")" ];}` + "\n"
	// shellReadInterpreter leaves the program of the payload's first line in $i, and its argument in $a.
	shellReadInterpreter = "f=$d/user-data\nread -r i a<<E\n$(sed -n 's/^#!//p;q' \"$f\")\nE\n"
)

// A one-time link will not work on a later boot, so its stub keeps the download in the file $k.
const (
	shellLoadKept = `k=${HOME:-/root}/.bootstore-%.16s;cat "$k">"$f" 2>&-;%s&&x=||`
	shellKeep     = `(umask 77;cat "$f">"$k";sync "$k")2>&-` + "\n"
)

// shellFill turns its argument, the lines of values, into commands for sed. No value is an argument of a process.
const shellFill = `sed 's/[\&|]/\\&/g;s/ //;s/ /|/;s/.*/s|&|g/'<<'E'|$r sed -i -f- "$f"||exit` + "\n%sE\n"

// shellRun gives the payload to its interpreter, because the temporary folder may be mounted noexec.
const shellRun = `:>"$s";chmod 700 "$f";$r %s "$f" "$@"` + "\n"

const (
	// maxShebangSize is how much of the first line Linux reads.
	maxShebangSize = 255
	// runOnceWindow is how far into a script runOnceGuard looks.
	runOnceWindow = 1024
	// A fetch may take fetchBaseSeconds, plus the time that the payload needs on a slow connection.
	fetchBaseSeconds   = 30
	slowBytesPerSecond = 16 << 10
	// A following stub does not know the size of what it will fetch.
	followingFetchSeconds = 120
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
	guard := shellGuard(script)
	request.recordNeeds(Needs{Reader: readerOfShell, Fixed: fingerprint(guard)})
	stub = append(stub, guard...)
	stub = append(stub, shellBeginAttempt...)
	stub = append(stub, shellSetUp(request)...)
	stub = append(stub, shellDownload(request)...)
	if request.Follow {
		stub = append(stub, shellReadInterpreter...)
		if request.Reports != NoReports {
			stub = append(stub, "eval \"$x\"\n"...)
		}
		interpreter = `"$i" ${a:+"$a"}`
	}
	if values := request.valueLines(""); values != "" {
		stub = fmt.Appendf(stub, shellFill, values)
	}
	stub = append(stub, shellSetValues(request.Values)...)
	return fmt.Appendf(stub, shellRun, interpreter), nil
}

// shellGuard returns the line that exits where the script would at once, or nothing.
func shellGuard(script []byte) []byte {
	guard := runOnceGuard.FindSubmatch(head(script, runOnceWindow))
	if guard == nil {
		return nil
	}
	operator, path := guard[1], guard[2]
	return fmt.Appendf(nil, "[ %s %s ]&&exit\n", operator, path)
}

// shellDownload returns the lines that leave the payload in $d/user-data.
func shellDownload(request StubRequest) string {
	var lines, caFile string
	if request.CA != nil {
		lines = fmt.Sprintf("cat>\"$d/ca\"<<E\n%sE\n", request.CA)
		caFile = `"$d/ca" `
	}
	path := strings.Replace(request.fetchPath(shellReporter), "?", `\?`, 1)
	// check tests whether $f is the payload. checkFetched does that for a download, which may start with a reporter.
	var check, checkFetched string
	if request.Follow {
		lines += fmt.Sprintf(shellDeclare, request.link, "x", caFile) + shellVerifyFollowing
		check = "c"
		checkFetched = check
		if request.Reports != NoReports {
			path += `\&boot=${d##*.}`
		}
	} else {
		lines += fmt.Sprintf(shellDeclare, request.link, "user-data", caFile) + shellVerify
		check = `v<"$f" ` + digest.Of(request.Payload).Hex()
		checkFetched = check
		if request.Reports != NoReports {
			checkFetched = "{ " + fmt.Sprintf(shellLoadReporter, request.reporterPin(shellReporter)) + ";" + check + ";}"
		}
	}
	fetch := fmt.Sprintf(shellFetch, path, checkFetched)
	if !request.Once {
		return lines + fetch
	}
	return lines + fmt.Sprintf(shellLoadKept, digest.Of([]byte(request.link)).Hex(), check) + fetch + shellKeep
}

// sedValue writes a value for sed's command s|||. Until the last commands, each < and each line end stands as a line
// end and a letter, which no line of the payload can hold. So no value is taken for a placeholder.
var sedValue = strings.NewReplacer(`\`, `\\`, "&", `\&`, "|", `\|`, "<", `\nl`, "\n", `\nn`)

// shellSetValues returns the line that fills in the stub's own values. printf is part of the shell.
func shellSetValues(values []placeholder.Value) string {
	if len(values) == 0 {
		return ""
	}
	var script string
	for _, value := range values {
		script += `s|<\074` + value.Key + ">>|" + escapeBytes(sedValue.Replace(value.Text), `\%03o`) + `|g\n`
	}
	return `printf '` + script + `s/\\nl/</g;s/\\nn/\\n/g\n'|$r sed -i -f- "$f"||exit` + "\n"
}

// shellSetUp returns the lines that choose a fetcher and make the private folder.
func shellSetUp(request StubRequest) string {
	timeout := fetchBaseSeconds + len(request.Payload)/slowBytesPerSecond
	if request.Follow {
		timeout = followingFetchSeconds
	}
	lines := shellNoFetcher
	wgetKind := "GNU wget"
	if strings.HasPrefix(request.URL, "http:") && request.CA == nil {
		lines = fmt.Sprintf(shellBusyBox, timeout)
		wgetKind = "wget"
	}
	var wgetCAOption, curlCAOption string
	if request.CA != nil {
		wgetCAOption = " --ca-c"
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

var plainWord = regexp.MustCompile(`^[\w/.-]+$`)

func shellQuote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
