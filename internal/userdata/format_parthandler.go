package userdata

// PartHandler is Python code that teaches cloud-init further media types.
const PartHandler Format = "part-handler"

var partHandlerFormat = &definition{
	name:            PartHandler,
	prefixes:        []string{"#part-handler"},
	cleaners:        []func(*Cleaned){convertLineEnds},
	readByCloudInit: true,
	stub:            cloudInitStub,
}
