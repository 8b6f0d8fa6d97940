package userdata

import "go.yaml.in/yaml/v3"

// archiveScripts returns the parts of an archive. Only the stubs of version 0.1.0 fetch them.
func archiveScripts(data []byte) ([][]byte, error) {
	root, err := archiveRoot.parse(data)
	if err != nil || root == nil {
		return nil, err
	}
	if len(root.Content) > maxParts {
		return nil, errTooManyParts
	}
	var scripts [][]byte
	for _, entry := range root.Content {
		mediaType, node := readArchiveEntry(entry)
		if !isTextWithoutAnchor(node) {
			continue
		}
		content := []byte(node.Value)
		if isRunnableScript(mediaType, content) {
			scripts = append(scripts, asCloudInitWritesIt(content))
		}
	}
	return scripts, nil
}

// readArchiveEntry returns a part's type and content. A part without a type may be a script.
// The content is nil if the part has none, or if it merges in keys from elsewhere.
func readArchiveEntry(entry *yaml.Node) (mediaType string, content *yaml.Node) {
	mediaType = shellType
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

func isTextWithoutAnchor(node *yaml.Node) bool {
	return node != nil && node.Kind == yaml.ScalarNode && node.Tag == "!!str" && node.Anchor == ""
}
