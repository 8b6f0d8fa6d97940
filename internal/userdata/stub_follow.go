package userdata

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/placeholder"
)

// reader is the program that a stub hands its download to. Its values are stored, so they must not change.
type reader string

const (
	readerOfShell      reader = "shell"
	readerOfCloudInit  reader = "cloud-init"
	readerOfPowerShell reader = "powershell"
	readerOfIgnition   reader = "ignition"
	readerOfIPXE       reader = "ipxe"
	readerOfTalos      reader = "talos"
)

// Needs is what a following stub needs of the content that it fetches. It is stored as JSON, so its
// fields must keep their names and meanings. It holds no text of a payload, and no value.
type Needs struct {
	Reader reader `json:"reader"`
	// Fixed is the fingerprint of what the stub has copied from the payload, if anything.
	Fixed string `json:"fixed,omitempty"`
	// IsGzip says that the stub fetches the payload unpacked.
	IsGzip bool `json:"gzip,omitempty"`
	// Placeholders are those of machine-controller-manager that the stub fills in.
	Placeholders placeholder.Set `json:"placeholders,omitempty"`
}

// recordNeeds tells NeedsOf, if that is the caller, what the stub needs of later content.
func (r StubRequest) recordNeeds(needs Needs) {
	if r.needs != nil {
		needs.Placeholders = slices.Clone(r.Placeholders)
		*r.needs = needs
	}
}

// fingerprint returns a short digest of texts, or "" if there is no text at all.
func fingerprint(texts ...[]byte) string {
	joined := bytes.Join(texts, []byte{0})
	if len(joined) == 0 {
		return ""
	}
	return digest.Of(joined).Hex()[:pinLength]
}

// NeedsOf returns what the following stub for a request needs of later content.
func NeedsOf(request StubRequest) (Needs, error) {
	var needs Needs
	request.needs = &needs
	request.Follow = true
	if _, err := Detect(request.Payload).Stub(request); err != nil {
		return Needs{}, err
	}
	for _, value := range request.Values {
		needs.Placeholders = append(needs.Placeholders, placeholder.Find([]byte(value.Plain()))...)
	}
	return needs, nil
}

// Check says why a stub with these needs would not boot content as it boots inline.
func (n Needs) Check(content []byte) error {
	format := definitionOf(content)
	for _, spelling := range placeholder.Find(content) {
		if !slices.Contains(n.Placeholders, spelling) {
			return fmt.Errorf("the stub cannot fill in %s", spelling)
		}
	}
	request := StubRequest{Payload: content, PartURL: func(int) string { return "" }}
	switch n.Reader {
	case readerOfCloudInit:
		return n.checkForCloudInit(content)
	case readerOfTalos:
		request.Client = Talos
	case readerOfShell, readerOfPowerShell, readerOfIgnition, readerOfIPXE:
		// The content shows its reader.
	default:
		return fmt.Errorf("the stub is for %q, which only a newer server knows", n.Reader)
	}
	other, err := NeedsOf(request)
	switch {
	case err != nil:
		return err
	case other.Reader != n.Reader || other.IsGzip && !n.IsGzip:
		return n.wrongFormat(format)
	case n.Reader == readerOfShell && n.Fixed != "" && other.Fixed != n.Fixed:
		return errors.New("the stub exits if a marker file exists, and this script does not begin with the same test")
	case n.Reader == readerOfIgnition && n.Fixed != "" && other.Fixed != n.Fixed:
		return errors.New("the stub has other proxy settings")
	case n.Reader == readerOfPowerShell && other.Fixed != n.Fixed:
		return errors.New("the stub has another header, or other text around <powershell>")
	}
	return nil
}

func (n Needs) checkForCloudInit(payload []byte) error {
	content, err := withoutGzip(payload)
	if err != nil {
		return err
	}
	format := definitionOf(content)
	if !format.readByCloudInit {
		return n.wrongFormat(format)
	}
	var inline string
	if format == mimeFormat {
		message, err := parseMIMETree(content)
		if err != nil {
			return err
		}
		inline = message.inlineFingerprint()
	}
	if inline != n.Fixed {
		return errors.New("its parts for other readers than cloud-init are not those that the stub holds")
	}
	return nil
}

func (n Needs) wrongFormat(format *definition) error {
	return fmt.Errorf("the stub is for %s, and the content's format is %s", n.Reader, format.name)
}
