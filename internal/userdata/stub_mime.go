package userdata

// The stub of a MIME message is a MIME message, since EKS and Karpenter accept nothing else. Parts for other readers
// than cloud-init stay inline, because nodeadm or a hypervisor reads them before anything is fetched.

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// cloudInitTypes matches the media types that cloud-init handles or looks into. It takes a malformed one for text/plain.
var cloudInitTypes = regexp.MustCompile(
	`^(text/(plain|cloud-.*|jinja2|part-handler|upstart-job|x-(shellscript.*|include.*|not-multipart))` +
		`|application/.*(gzip|gunzip|compress).*|(multipart|message)/.*|[^/]*|.*/.*/.*)$`)

func (n *mimeNode) isForOtherReader() bool { return !cloudInitTypes.MatchString(n.mediaType) }

func mimeStub(request StubRequest) ([]byte, error) {
	message, err := parseMIMETree(request.Payload)
	if err != nil {
		return nil, err
	}
	var forCloudInit []*mimeNode
	var inlineTypes []string
	inlineSize := len(message.header)
	for _, leaf := range message.leaves() {
		if leaf.isForOtherReader() {
			if request.hasValueFor(leaf.text) {
				return nil, errValueStaysInline
			}
			inlineTypes = append(inlineTypes, leaf.mediaType)
			inlineSize += len(leaf.text)
		} else if len(leaf.body) > 0 {
			forCloudInit = append(forCloudInit, leaf)
		}
	}
	if len(forCloudInit) == 0 {
		return nil, errors.New("it has only parts for another reader than cloud-init")
	}
	if inlineSize > MaxStubSize {
		return nil, errStubTooLarge
	}
	if len(forCloudInit) == 1 && !request.Follow {
		if part := shellStubPart(forCloudInit[0], request); part != nil {
			return message.withLeafReplaced(forCloudInit[0], part)
		}
	}
	if request.Client != CloudInit {
		if err := checkPartsAreForCloudInit(forCloudInit); err != nil {
			return nil, err
		}
	}
	request.recordNeeds(Needs{Reader: readerOfCloudInit, Fixed: message.inlineFingerprint()})
	return message.withHandler(partHandler(request, inlineTypes))
}

// inlineFingerprint stands for the parts that stay in the stub.
func (n *mimeNode) inlineFingerprint() string {
	var texts [][]byte
	for _, leaf := range n.leaves() {
		if leaf.isForOtherReader() {
			texts = append(texts, leaf.text)
		}
	}
	return fingerprint(texts...)
}

func checkPartsAreForCloudInit(parts []*mimeNode) error {
	for _, part := range parts {
		// Cloudbase-Init goes by the name of a script that has no header.
		disposition := strings.ToLower(strings.TrimRight(part.header.get("content-disposition"), `"`))
		if strings.HasSuffix(disposition, ".ps1") || strings.HasSuffix(disposition, ".cmd") {
			return errForWindows
		}
		content := part.decodedBody()
		if content == nil {
			content = part.body
		}
		if bytes.HasPrefix(content, []byte("#!")) {
			continue
		}
		if err := checkIsForCloudInit(content); err != nil {
			return err
		}
	}
	return nil
}

// shellStubPart returns a part with a shell stub for a message's only script, or nil if that would not boot the same.
//
// Such a message also runs without cloud-init: on GCP, Gardener gives all of it to a shell.
func shellStubPart(leaf *mimeNode, request StubRequest) []byte {
	script := leaf.script()
	runsOnce := leaf.mediaType == shellType || leaf.mediaType == plainType
	if script == nil || !runsOnce {
		return nil
	}
	// A transfer encoding can hide a placeholder, or change its value.
	isEncoded := !bytes.Equal(leaf.decodedBody(), leaf.body)
	if isEncoded && request.hasAnythingToFill() {
		return nil
	}
	request.Payload = script
	request.URL = request.PartURL(1)
	stub, err := fetchAndRunStub(request)
	if err != nil {
		return nil
	}
	var part []byte
	for field := range leaf.header.fields() {
		if !fieldHasName(field, "content-transfer-encoding") {
			part = append(part, field...)
		}
	}
	return slices.Concat(part, []byte("\n"), stub)
}

// withLeafReplaced returns the node's text with other text in the place of one leaf.
func (n *mimeNode) withLeafReplaced(leaf *mimeNode, text []byte) ([]byte, error) {
	if n == leaf {
		return text, nil
	}
	if n.boundary == nil {
		return n.text, nil
	}
	parts := make([][]byte, len(n.children))
	for i, child := range n.children {
		part, err := child.withLeafReplaced(leaf, text)
		if err != nil {
			return nil, err
		}
		parts[i] = part
	}
	return n.withParts(parts)
}

// withHandler returns the message with the handler as its first part, followed by what has to stay inline.
func (n *mimeNode) withHandler(handler string) ([]byte, error) {
	handlerPart := []byte("Content-Type: text/part-handler\n\n" + handler)
	if n.boundary == nil {
		return slices.Concat([]byte("MIME-Version: 1.0\n"), handlerPart), nil
	}
	inline, err := n.inlineParts()
	if err != nil {
		return nil, err
	}
	return n.withParts(append([][]byte{handlerPart}, inline...))
}

// inlineParts returns the node's children, without any leaf that is for cloud-init.
func (n *mimeNode) inlineParts() ([][]byte, error) {
	var parts [][]byte
	for _, child := range n.children {
		if child.isForOtherReader() {
			parts = append(parts, child.text)
			continue
		}
		nested, err := child.inlineParts()
		if err != nil {
			return nil, err
		}
		if len(nested) == 0 {
			continue
		}
		part, err := child.withParts(nested)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// withParts returns a multipart node's header, followed by these parts.
func (n *mimeNode) withParts(parts [][]byte) ([]byte, error) {
	text := bytes.Clone(n.text[:len(n.text)-len(n.body)])
	for _, part := range parts {
		if len(text)+len(part) > MaxStubSize {
			return nil, errStubTooLarge
		}
		for line := range bytes.Lines(part) {
			if isBoundary, _ := readBoundary(line, n.boundary); isBoundary {
				return nil, errors.New("its boundary is a line of the stub")
			}
		}
		text = append(text, n.boundary...)
		text = append(text, '\n')
		text = append(text, part...)
		text = append(text, '\n')
	}
	return slices.Concat(text, n.boundary, []byte("--\n")), nil
}
