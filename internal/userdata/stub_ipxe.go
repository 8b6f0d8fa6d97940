package userdata

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
)

// ipxeTemplate fetches and runs in separate steps, so that a script that fails is not tried again.
const ipxeTemplate = `#!ipxe
:fetch
imgfetch --name user-data %s && goto run ||
sleep 5
goto fetch
:run
imgexec --autofree user-data
`

// ipxeFetchTarget captures what a command fetches: its first argument that is not an option.
var ipxeFetchTarget = regexp.MustCompile(`(?m)(?:^:\S+|^|&&|\|\|)[ \t]*` + // where a command can start
	`(?:kernel|initrd|module|chain|imgfetch|imgload|imgselect|imgexec|boot|sanboot|sanhook|shim)` +
	`(?:[ \t]+(?:(?:--name|-n|--timeout|-t|--drive|-d)[ \t]+\S+|-\S+))*` + // options, some with a value
	`[ \t]+([^\s|&#-]\S*)`)

func ipxeStub(request StubRequest) ([]byte, error) {
	if !bytes.HasPrefix(request.Payload, []byte("#!")) {
		return nil, errors.New("iPXE needs #!ipxe at the very start")
	}
	if len(request.Placeholders) > 0 {
		return nil, errors.New("iPXE cannot fill in placeholders")
	}
	if request.CA != nil {
		return nil, errors.New("iPXE cannot be told to trust a private CA")
	}
	fetches := ipxeFetchTarget.FindAllSubmatch(request.Payload, maxParts+1)
	if len(fetches) > maxParts {
		return nil, fmt.Errorf("it has more than %d commands that fetch", maxParts)
	}
	for _, match := range fetches {
		target := match[1]
		mayBeAbsolute := bytes.ContainsRune(target, ':') || bytes.HasPrefix(target, []byte("${"))
		if !mayBeAbsolute {
			return nil, errors.New("it fetches a relative URL, which would resolve against the boot link")
		}
	}
	return fmt.Appendf(nil, ipxeTemplate, request.URL), nil
}
