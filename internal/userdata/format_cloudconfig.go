package userdata

// CloudConfig is cloud-init's YAML configuration.
const CloudConfig Format = "cloud-config"

var cloudConfigFormat = &definition{
	name:            CloudConfig,
	prefixes:        []string{"#cloud-config"},
	hiddenBy:        []*preamble{yamlDocumentStart, hashComment, markdownFence},
	cleaners:        []func(*Cleaned){convertLineEnds},
	check:           checkCloudConfig,
	readByCloudInit: true,
	stub:            cloudConfigStub,
}
