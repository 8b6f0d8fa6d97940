package userdata

// Unknown is the format of all content that has no other.
const Unknown Format = "unknown"

var unknownFormat = &definition{
	name:     Unknown,
	verbatim: true,
	check:    checkUnknown,
	stub:     talosStub,
}
