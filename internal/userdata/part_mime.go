package userdata

import (
	"bytes"
	"cmp"
	"mime"
	"strings"

	"github.com/bootstore/bootstore/internal/errdefs"
)

// mimeScripts returns the parts of a MIME message, which are its scripts.
func mimeScripts(data []byte) ([][]byte, error) {
	message, err := parseMIMETree(data)
	if err != nil {
		return nil, err
	}
	var scripts [][]byte
	for _, leaf := range message.leaves() {
		if script := leaf.script(); script != nil {
			scripts = append(scripts, script)
		}
	}
	return scripts, nil
}

// mimeNode is a message or one of its parts.
type mimeNode struct {
	// text is the whole of it: the header, perhaps an empty line, and the body.
	text   []byte
	header mimeHeader
	body   []byte
	// mediaType is in lower case.
	mediaType string
	// boundary starts with its two dashes. It is nil unless the body was cut into children.
	boundary []byte
	children []*mimeNode
}

// leaves returns the nodes that were not cut up, in order.
func (n *mimeNode) leaves() []*mimeNode {
	if n.boundary == nil {
		return []*mimeNode{n}
	}
	var leaves []*mimeNode
	for _, child := range n.children {
		leaves = append(leaves, child.leaves()...)
	}
	return leaves
}

func (n *mimeNode) decodedBody() []byte {
	return decodeBody(n.header.get("content-transfer-encoding"), n.body)
}

// script returns a leaf as cloud-init would write it to disk, or nil if it is no script.
func (n *mimeNode) script() []byte {
	mediaType := n.mediaType
	if mediaType == plainType {
		mediaType = shellType // cloud-init goes by the first line of such a part.
	}
	content := n.decodedBody()
	if !isRunnableScript(mediaType, content) {
		return nil
	}
	return asCloudInitWritesIt(content)
}

// mimeTreeParser counts the parts at all depths.
type mimeTreeParser struct{ parts int }

func parseMIMETree(data []byte) (*mimeNode, error) {
	var parser mimeTreeParser
	return parser.parse(data, 0)
}

func (p *mimeTreeParser) parse(text []byte, depth int) (*mimeNode, error) {
	header, body := splitHeader(text)
	contentType := cmp.Or(header.get("content-type"), plainType)
	node := &mimeNode{text: text, header: header, body: body, mediaType: bareMediaType(contentType)}
	if !strings.HasPrefix(node.mediaType, "multipart/") {
		return node, nil
	}
	if strings.Count(contentType, ";") > maxMIMEParameters {
		return nil, errdefs.TooLarge.Errorf("a Content-Type has more than %d parameters", maxMIMEParameters)
	}
	_, params, _ := mime.ParseMediaType(contentType) // A broken type has no boundary.
	if params["boundary"] == "" || depth >= maxMIMEDepth {
		return node, nil
	}
	node.boundary = []byte("--" + params["boundary"])
	return node, p.parseChildren(node, depth+1)
}

func (p *mimeTreeParser) parseChildren(node *mimeNode, depth int) error {
	// body[start:end] is the text since the last boundary. Before the first boundary, that is not a part.
	start, end := 0, 0
	addChild := func() error {
		if start == 0 {
			return nil
		}
		p.parts++
		if p.parts > maxParts {
			return errTooManyParts
		}
		// The line end before a boundary does not belong to the part.
		text := bytes.TrimSuffix(node.body[start:end], []byte("\n"))
		text = bytes.TrimSuffix(text, []byte("\r"))
		child, err := p.parse(text, depth)
		node.children = append(node.children, child)
		return err
	}
	for line := range bytes.Lines(node.body) {
		isBoundary, isClosing := readBoundary(line, node.boundary)
		if isClosing {
			break
		}
		if isBoundary {
			if err := addChild(); err != nil {
				return err
			}
			start = end + len(line)
		}
		end += len(line)
	}
	return addChild()
}
