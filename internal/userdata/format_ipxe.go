package userdata

// IPXE is a script for the iPXE boot loader.
const IPXE Format = "ipxe"

var ipxeFormat = &definition{
	name:       IPXE,
	prefixes:   []string{"#!ipxe", "#!gpxe"},
	hiddenBy:   []*preamble{markdownFence},
	cleaners:   []func(*Cleaned){convertLineEnds, trimBeforeShebang},
	stub:       ipxeStub,
	stubParses: true,
}
