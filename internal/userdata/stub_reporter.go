package userdata

// The code that sends boot reports does not fit into a stub. So the stub asks for LINK?r=NAME, and gets the reporter
// of that name as one line before the payload. That takes no request of its own, which could fail or hang.
//
// A pinned stub runs the line only if it has the digest that the stub holds, and boots just as well without it.
// A following stub holds no digest. Its line starts with those of the file and of the payload, each with a space.
//
// Stubs hold these names and digests, so a reporter must never change or go. To mend one, add another.

import (
	_ "embed" // for the reporters
	"strconv"
	"strings"

	"github.com/bootstore/bootstore/internal/digest"
)

// Reports says what a stub tells the server about its boot.
type Reports int

// ReportOutput adds the end of a failed boot's output to what ReportResult sends.
const (
	NoReports Reports = iota
	ReportResult
	ReportOutput
)

// These are the words of the boot listener's protocol that stubs hold.
const (
	// ReportFile takes reports, under a link.
	ReportFile = "report"
	// ReporterParameter names the reporter in the query of a fetch.
	ReporterParameter = "r"
	// NoReporter has no code. A following stub that sends no reports asks for it, to get the digests.
	NoReporter = "none"
	// FetchReporter puts no line before the payload. The fetch itself counts as the report of a start.
	FetchReporter = "fetch"
)

const (
	shellReporter      = "sh1"
	pythonReporter     = "py1"
	powerShellReporter = "ps1"
	// outputSuffix ends the name of a reporter that sends output.
	outputSuffix = "o"
	// pinLength is how many hex digits of a reporter's digest a stub holds.
	pinLength = 32
)

var (
	//go:embed reporters/1.sh
	shellReporterSource string
	//go:embed reporters/1.py
	pythonReporterSource string
	//go:embed reporters/1.ps1
	powerShellReporterSource string
)

var reporterLines = map[string]string{
	NoReporter:                        "\n",
	shellReporter:                     "bootstore_output=; " + joinLines(shellReporterSource),
	shellReporter + outputSuffix:      "bootstore_output=1; " + joinLines(shellReporterSource),
	pythonReporter:                    "bootstore_output=0;" + quotePython(pythonReporterSource),
	pythonReporter + outputSuffix:     "bootstore_output=1;" + quotePython(pythonReporterSource),
	powerShellReporter:                "$bootstore_output=0; " + joinLines(powerShellReporterSource),
	powerShellReporter + outputSuffix: "$bootstore_output=1; " + joinLines(powerShellReporterSource),
}

// ReporterLine returns the code of a reporter, with its line end.
func ReporterLine(name string) (line string, exists bool) {
	line, exists = reporterLines[name]
	return line, exists
}

// codeLines returns the lines of a source that are neither empty nor a comment.
func codeLines(source string) []string {
	var lines []string
	for line := range strings.Lines(source) {
		if code := strings.TrimSpace(line); code != "" && code[0] != '#' {
			lines = append(lines, strings.TrimRight(line, whiteSpace))
		}
	}
	return lines
}

func joinLines(source string) string {
	lines := codeLines(source)
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(lines, " ") + "\n"
}

func quotePython(source string) string {
	return "exec(" + strconv.Quote(strings.Join(codeLines(source), "\n")) + ")\n"
}

// reporter returns the name of the reporter that the request needs, given that of its language.
func (r StubRequest) reporter(language string) string {
	switch r.Reports {
	case NoReports:
		return NoReporter
	case ReportOutput:
		return language + outputSuffix
	default:
		return language
	}
}

// fetchPath returns what a stub appends to its link to fetch the payload and the reporter.
func (r StubRequest) fetchPath(language string) string {
	if r.Reports == NoReports && !r.Follow {
		return r.partSuffix()
	}
	return r.partSuffix() + "?" + ReporterParameter + "=" + r.reporter(language)
}

// reporterPin returns the start of the digest of the reporter's line.
func (r StubRequest) reporterPin(language string) string {
	return digest.Of([]byte(reporterLines[r.reporter(language)])).Hex()[:pinLength]
}
