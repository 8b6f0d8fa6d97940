package userdata

import (
	"errors"

	"go.yaml.in/yaml/v3"
)

// archiveStub prefers an include. Where that cannot work, it replaces the archive's scripts.
func archiveStub(request StubRequest) ([]byte, error) {
	stub, includeErr := includeStub(request)
	if includeErr == nil {
		return stub, nil
	}
	archive, err := openArchive(request.Payload)
	if err != nil {
		return nil, err
	}
	if len(archive.scripts) == 0 {
		return nil, includeErr
	}
	return replaceScripts(archive, request)
}

func openArchive(data []byte) (*envelope, error) {
	root, err := archiveRoot.parse(data)
	if err != nil {
		return nil, err
	}
	archive := &envelope{}
	if root == nil {
		return archive, nil
	}
	if len(root.Content) > maxParts {
		return nil, errTooManyParts
	}
	archive.inlineSize = textSize(root)
	var scriptNodes []*yaml.Node
	for _, entry := range root.Content {
		mediaType, node := readArchiveEntry(entry)
		if !isReplaceableText(node) {
			continue
		}
		content := []byte(node.Value)
		if isRunnableScript(mediaType, content) {
			archive.scripts = append(archive.scripts, asCloudInitWritesIt(content))
			scriptNodes = append(scriptNodes, node)
			archive.inlineSize -= len(content)
		}
	}
	archive.withScripts = func(scripts [][]byte) ([]byte, error) {
		for i, node := range scriptNodes {
			node.Value = string(scripts[i])
			node.Style = yaml.LiteralStyle
		}
		return encodeArchive(root)
	}
	return archive, nil
}

// readArchiveEntry returns a part's type and content. A part without a type may be a script.
// The content is nil if the part has none, or if it merges in keys from elsewhere.
func readArchiveEntry(entry *yaml.Node) (mediaType string, content *yaml.Node) {
	mediaType = scriptMediaType
	if entry.Kind != yaml.MappingNode {
		return mediaType, entry
	}
	for i := 0; i+1 < len(entry.Content); i += 2 {
		key, value := entry.Content[i], entry.Content[i+1]
		switch key.Value {
		case "type":
			mediaType = value.Value
		case "content":
			content = value
		case "<<":
			return "", nil
		}
	}
	return mediaType, content
}

// isReplaceableText is false for text with an anchor, since a change to that would reach other parts.
func isReplaceableText(node *yaml.Node) bool {
	return node != nil && node.Kind == yaml.ScalarNode && node.Tag == "!!str" && node.Anchor == ""
}

func encodeArchive(root *yaml.Node) ([]byte, error) {
	dropComments(root)
	text := &stubBuffer{text: []byte(archivePrefix + "\n")}
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(root), encoder.Close())
	if text.overflowed {
		return nil, errStubTooLarge
	}
	return text.text, err
}

// nodeSize is what a node counts for beside its text. It keeps the nodes of a stub few, since the encoder
// holds some hundred bytes for each.
const nodeSize = 16

func textSize(node *yaml.Node) int {
	size := nodeSize + len(node.Value)
	for _, child := range node.Content {
		size += textSize(child)
	}
	return size
}

func dropComments(node *yaml.Node) {
	node.HeadComment = ""
	node.LineComment = ""
	node.FootComment = ""
	for _, child := range node.Content {
		dropComments(child)
	}
}
