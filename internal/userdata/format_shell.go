package userdata

// Shell is a script for any interpreter.
const Shell Format = "shell"

var shellFormat = &definition{
	name:            Shell,
	prefixes:        []string{"#!"},
	hiddenBy:        []*preamble{hashComment, markdownFence},
	cleaners:        []func(*Cleaned){convertScriptLineEnds, trimBeforeShebang},
	check:           checkScript,
	readByCloudInit: true,
	stub:            shellStub,
}
