package userdata

import (
	"go.yaml.in/yaml/v3"
)

// Archive is cloud-init's YAML list of parts.
const Archive Format = "cloud-config-archive"

const archivePrefix = "#cloud-config-archive"

var archiveFormat = &definition{
	name:            Archive,
	prefixes:        []string{archivePrefix},
	hiddenBy:        []*preamble{yamlDocumentStart, hashComment, markdownFence},
	cleaners:        []func(*Cleaned){convertLineEnds},
	check:           checkArchive,
	readByCloudInit: true,
	parts:           archiveScripts,
	stub:            cloudInitStub,
}

var archiveRoot = yamlRoot{kind: yaml.SequenceNode, description: "a list of parts"}
