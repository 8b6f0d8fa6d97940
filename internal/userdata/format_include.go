package userdata

// Include is a list of URLs whose content cloud-init reads as userData.
const Include Format = "include"

var includeFormat = &definition{
	name:            Include,
	prefixes:        []string{"#include"},
	cleaners:        []func(*Cleaned){convertLineEnds},
	readByCloudInit: true,
	stub:            cloudInitStub,
}
