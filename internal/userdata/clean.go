package userdata

import (
	"bytes"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// Cleaned is a file as a machine should get it.
type Cleaned struct {
	Data   []byte
	Format Format
	// Changes says how Data differs from the file.
	Changes []string
	// Warnings says what in Data would probably not do what its author meant.
	Warnings []string
}

var (
	utf8BOM              = []byte("\ufeff")
	replacementCharacter = []byte(string(utf8.RuneError))
	crlfLineEnd          = regexp.MustCompile("\r+\n")
)

// Clean is Checker.Clean for a single file, with no memory budget.
func Clean(file []byte) (Cleaned, error) { return new(Checker).Clean(file, nil) }

// Clean undoes what editors do to a file of a known text format, and refuses what no machine
// could run, with errdefs.Invalid or errdefs.TooLarge. Other formats pass as they are.
func (c *Checker) Clean(file []byte, reserve Reserve) (Cleaned, error) {
	at := c.begin(reserve)
	if !IsASCII(head(file, 1)) || bytes.IndexByte(file, '\r') >= 0 {
		at = at.holding(2 * int64(len(file))) // It is about to be converted.
	}
	if at.hasEnded() {
		return Cleaned{}, at.reserveErr
	}
	cleaned, text, err := undoEditors(file)
	if err != nil {
		return cleaned, err
	}
	at.checkFile(text)
	cleaned.Warnings, err = at.verdict()
	return cleaned, err
}

// undoEditors returns the cleaned file, and the text to check. Those differ for a format that is stored verbatim.
func undoEditors(file []byte) (Cleaned, []byte, error) {
	text := decodeByteOrderMark(file)
	format := definitionOf(text)
	if format.verbatim {
		return Cleaned{Data: file, Format: Detect(file)}, text, nil
	}

	cleaned := Cleaned{Data: text, Format: format.name}
	if !bytes.Equal(text, file) {
		if format.byteOrderMarkError != nil {
			return cleaned, nil, format.byteOrderMarkError
		}
		change, err := describeDecoding(file, text)
		if err != nil {
			return cleaned, nil, err
		}
		cleaned.replace(text, change)
	}
	for _, clean := range format.cleaners {
		clean(&cleaned)
	}
	return cleaned, cleaned.Data, nil
}

// decodeByteOrderMark turns a file that starts with a byte order mark into UTF-8 without one.
func decodeByteOrderMark(file []byte) []byte {
	if IsASCII(head(file, 1)) {
		return file // It has no mark, so it needs no copy.
	}
	// The decoder does not fail. It writes the replacement character for what it cannot decode.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	// There can be a second mark, since each tool that saves a file may add one.
	return bytes.TrimPrefix(text, utf8BOM)
}

// describeDecoding says how decodeByteOrderMark changed file into text. It fails if characters were lost.
func describeDecoding(file, text []byte) (string, error) {
	if bytes.Count(text, replacementCharacter) > bytes.Count(file, replacementCharacter) {
		line := lineAt(text, bytes.IndexRune(text, utf8.RuneError))
		return "", errdefs.Invalid.Errorf(
			"line %d is not in the encoding that the file's byte order mark names: save it as UTF-8", line)
	}
	if bytes.HasPrefix(file, utf8BOM) {
		return "removed the byte order mark", nil
	}
	return "converted UTF-16 to UTF-8", nil
}

// replace sets the data, and records the change.
func (c *Cleaned) replace(data []byte, change string) {
	c.Data = data
	c.Changes = append(c.Changes, change)
}

// convertLineEnds is a cleaner that turns CR and CRLF line ends into LF.
func convertLineEnds(c *Cleaned) {
	if bytes.IndexByte(c.Data, '\r') < 0 {
		return
	}
	if bytes.IndexByte(c.Data, '\n') < 0 {
		c.replace(bytes.ReplaceAll(c.Data, []byte("\r"), []byte("\n")), "converted CR line ends to LF")
	} else if bytes.Contains(c.Data, []byte("\r\n")) {
		c.replace(crlfLineEnd.ReplaceAllLiteral(c.Data, []byte("\n")), "converted CRLF line ends to LF")
	}
}

// convertScriptLineEnds is convertLineEnds for scripts. Like cloud-init, it leaves
// a script alone whose first line ends in LF, because a CR further down may be data.
func convertScriptLineEnds(c *Cleaned) {
	text := bytes.TrimLeft(c.Data, whiteSpace)
	firstLineEnd := bytes.IndexAny(text, "\r\n")
	if firstLineEnd >= 0 && text[firstLineEnd] == '\n' {
		return
	}
	convertLineEnds(c)
}

// trimBeforeShebang is a cleaner for the formats that the kernel or iPXE runs.
// Both look at the very first byte, whereas cloud-init skips white space.
func trimBeforeShebang(c *Cleaned) {
	if c.Data[0] != '#' {
		c.replace(bytes.TrimLeft(c.Data, whiteSpace), "removed the white space before #!")
	}
}
