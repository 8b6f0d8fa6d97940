package userdata

// Jinja is a template that cloud-init renders into a cloud-config or a script.
const Jinja Format = "jinja"

var jinjaFormat = &definition{
	name:            Jinja,
	prefixes:        []string{jinjaHeader},
	hiddenBy:        []*preamble{yamlDocumentStart, hashComment, markdownFence},
	cleaners:        []func(*Cleaned){convertScriptLineEnds},
	check:           checkJinja,
	readByCloudInit: true,
	stub:            cloudConfigStub,
}
