package userdata

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// archivePart is what the check keeps of an archive's entry, so that the nodes need not stay in memory.
type archivePart struct {
	at        place
	mediaType string
	content   string
}

func checkArchive(at place, text []byte) {
	// The parts are held as the parser's strings, and one at a time as bytes.
	at = at.holding(2 * int64(len(text)))
	var parts []archivePart
	at.parseYAML(archiveRoot, text, func(root *yaml.Node) { parts = at.readArchiveParts(root) })
	for _, part := range parts {
		part.check()
	}
}

func (at place) readArchiveParts(root *yaml.Node) []archivePart {
	var parts []archivePart
	// Aliases can repeat one large node countless times.
	seen := map[*yaml.Node]bool{}
	for i, entry := range root.Content {
		if !at.inPart(i+1, noLine).admitPart() {
			break
		}
		entry = resolveAlias(entry)
		if seen[entry] {
			continue
		}
		seen[entry] = true
		mediaType, content := at.readArchivePart(entry, i+1)
		if content == nil || content != entry && seen[content] {
			continue
		}
		seen[content] = true
		firstLine := noLine
		if content.Style == yaml.LiteralStyle {
			firstLine = content.Line + 1
		}
		parts = append(parts, archivePart{at: at.inPart(i+1, firstLine), mediaType: mediaType, content: content.Value})
	}
	return parts
}

// readArchivePart returns an entry's type, if it has one, and its text, if there is any to check.
func (at place) readArchivePart(entry *yaml.Node, number int) (mediaType string, content *yaml.Node) {
	content = entry
	if entry.Kind == yaml.MappingNode {
		if valueOf(entry, mergeKey) != nil {
			return "", nil
		}
		if given := valueOf(entry, "type"); given != nil && typeOf(given) != yamlNull {
			mediaType = bareMediaType(given.Value[:min(len(given.Value), maxHeadSize)])
		}
		content = valueOf(entry, "content")
	}
	switch {
	case mediaType != "" && !strings.Contains(mediaType, "/"):
		at.refuse(entry.Line, "the type of part %d must be a media type, such as `%s`", number, cloudConfigType)
	case content == nil:
		at.refuse(entry.Line, "part %d has no `content`, so cloud-init would do nothing with it", number)
	case typeOf(content)&(yamlText|yamlNull) == 0:
		at.refuse(content.Line, "the content of part %d must be text, such as a block (`|`)", number)
	case typeOf(content) == yamlText && content.Tag != "!!binary":
		return mediaType, content
	}
	return "", nil
}

func (p archivePart) check() {
	content := []byte(p.content)
	mediaType := p.mediaType
	if mediaType == "" {
		mediaType = typeByHeader(content)
	}
	switch mediaType {
	case archiveType, includeType, includeOnceType:
		p.at.refuse(noLine, "cloud-init ignores an include or an archive inside an archive")
	case "":
		// cloud-init tries such a part as a cloud-config. If it has no key, it is in a format of its own.
		if strings.Contains(p.content, ":") {
			p.at.checkPart(cloudConfigType, content)
		} else {
			p.at.checkPart(plainType, content)
		}
	default:
		p.at.checkPart(mediaType, content)
	}
}
