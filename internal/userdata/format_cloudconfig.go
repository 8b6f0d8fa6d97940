package userdata

import (
	"go.yaml.in/yaml/v3"
)

// CloudConfig is cloud-init's YAML configuration.
const CloudConfig Format = "cloud-config"

var cloudConfigFormat = &definition{
	name:            CloudConfig,
	prefixes:        []string{"#cloud-config"},
	hiddenBy:        []*preamble{yamlDocumentStart, hashComment, markdownFence},
	cleaners:        []func(*Cleaned){convertLineEnds},
	check:           yamlRoot{kind: yaml.MappingNode, description: "a mapping of keys to values"}.check,
	readByCloudInit: true,
	stub:            cloudConfigStub,
}
