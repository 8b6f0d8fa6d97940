package userdata

// Boothook is a script that cloud-init runs early in every boot.
const Boothook Format = "cloud-boothook"

var boothookFormat = &definition{
	name:            Boothook,
	prefixes:        []string{"#cloud-boothook"},
	cleaners:        []func(*Cleaned){convertScriptLineEnds},
	check:           checkBoothook,
	readByCloudInit: true,
	stub:            cloudInitStub,
}
