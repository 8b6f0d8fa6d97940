package poolfiles

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/userdata"
)

// startSize is how much of a file is read to classify it.
const startSize = 16 << 10

// verdict says what a file is. It is taken unless it has a skipReason.
type verdict struct {
	skipReason string
	isGuess    bool
}

// classifyFile reads the start of a file into buffer. Info is nil for a link that leads nowhere.
func classifyFile(path string, info fs.FileInfo, buffer []byte) verdict {
	name := filepath.Base(path)
	file, err := os.Open(path)
	if err != nil || info == nil {
		return verdict{skipReason: kindOf(name).reason}
	}
	defer file.Close()
	size, _ := io.ReadFull(file, buffer) // Most files are shorter. One that is taken is read again, with its errors.
	return classify(name, buffer[:size], info.Size() > limits.Payload)
}

// classify goes by a file's name and the start of its content.
func classify(name string, start []byte, isTooLarge bool) verdict {
	if unzipper, err := gzip.NewReader(bytes.NewReader(start)); err == nil {
		start, _ = io.ReadAll(io.LimitReader(unzipper, startSize)) // It ends early, since it is only the start.
		name = strings.TrimSuffix(name, ".gz")
	}
	kind := kindOf(name)
	if kind.certainty == always {
		return verdict{skipReason: kind.reason}
	}
	if userdata.Detect(start) != userdata.Unknown {
		return verdict{}
	}
	// This finds a known format behind a byte order mark, and content that is only a mistake away from one.
	cleaned, err := userdata.Clean(start)
	if cleaned.Format != userdata.Unknown {
		return verdict{}
	}
	if kind.certainty == unlessKnownFormat {
		return verdict{skipReason: kind.reason}
	}
	isBroken := len(bytes.TrimSpace(start)) > 0 && (err != nil || len(cleaned.Warnings) > 0)
	if isBroken || otherClientsPayload.Match(start) {
		return verdict{}
	}
	reason := kind.reason
	if reason == "" {
		reason = describeContent(name, start, isTooLarge)
	}
	return verdict{skipReason: reason, isGuess: true}
}

var (
	// otherClientsPayload matches what Talos, nodeadm, Bottlerocket and Windows boot from. Two of them look like Kubernetes.
	otherClientsPayload = regexp.MustCompile(`(?mi)^\x{feff}?(` +
		`machine:|apiVersion: *["']?(v1alpha1|node\.eks\.aws)|\[?settings[.\]]|<powershell>|<script>|#ps1|rem cmd)`)
	apiVersionKey = regexp.MustCompile(`(?m)^\x{feff}?apiVersion:`)
	kindKey       = regexp.MustCompile(`(?m)^\x{feff}?kind:`)
	// sentence matches a first line of plain words, the first of which is a capitalized one.
	sentence = regexp.MustCompile(`^\x{feff}?\s*\p{Lu}\p{Ll}*[,:]?( [\p{L}\d.,:;'!?()-]+)+\s*(\n|$)`)
	// capitalizedWord matches names such as Procfile and OWNERS, which no pool can have.
	capitalizedWord = regexp.MustCompile(`^[A-Z][A-Za-z_-]*$`)
)

// describeContent says what a file with no known format plainly is, or returns "".
func describeContent(name string, start []byte, isTooLarge bool) string {
	extension := strings.ToLower(filepath.Ext(name))
	switch {
	case (extension == ".yaml" || extension == ".yml") && apiVersionKey.Match(start) && kindKey.Match(start):
		return "a Kubernetes manifest"
	case extension == ".txt" && sentence.Match(start):
		return documentation
	case capitalizedWord.MatchString(name):
		return projectFile
	case isKnownBinary(start):
		return binaryFile
	case isTooLarge:
		return "in no format of userData, and too large for it"
	default:
		return ""
	}
}

// isKnownBinary recognizes images, media, archives and programs.
func isKnownBinary(start []byte) bool {
	if utf8.Valid(start) && bytes.IndexByte(start, 0) < 0 {
		return false // Some signatures are plain letters, such as "BM".
	}
	const tarSignatureOffset = 257
	isTar := bytes.HasPrefix(start[min(len(start), tarSignatureOffset):], []byte("ustar"))
	mediaType := http.DetectContentType(start)
	isMedia := !strings.HasPrefix(mediaType, "text/") && mediaType != "application/octet-stream"
	return isTar || isMedia || bytes.HasPrefix(start, []byte("\x7fELF"))
}
