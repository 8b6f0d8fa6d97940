package userdata

import (
	"bytes"
	"errors"
	"fmt"
)

// ipxeTemplate fetches and runs in separate steps, so that a script that fails is not tried again.
//
// The network is down unless an interface is open (netX is the one opened last) and there is an address.
// The timeout counts only time without progress. The two error numbers are a 404 under BIOS and under UEFI,
// and a comparison that fails overwrites errno. A 404 is final only if LINK/ended then succeeds: see EndedFile.
// A script that exits with an error makes the firmware try its next boot device.
const ipxeTemplate = `#!ipxe
:fetch
isset ${netX/mac} && isset ${ip}${gateway6} || ifconf ||
imgfetch --timeout 30000 --name user-data %[1]s && goto run ||
set bootstore-error ${errno}
iseq ${bootstore-error} 0x2d0c613b || iseq ${bootstore-error} 0x2d0c618e && goto ask ||
:wait
sleep 5
goto fetch
:ask
imgfetch --timeout 30000 --name bootstore-ended %[1]s/ended || goto wait
imgfree bootstore-ended
echo bootstore: this link has ended
exit 1
:run
imgexec --autofree user-data
`

func ipxeStub(request StubRequest) ([]byte, error) {
	if !bytes.HasPrefix(request.Payload, []byte("#!")) {
		return nil, errors.New("iPXE needs #!ipxe at the very start")
	}
	if request.hasAnythingToFill() {
		return nil, errors.New("iPXE cannot fill in placeholders")
	}
	if request.CA != nil {
		return nil, errors.New("iPXE cannot be told to trust a private CA")
	}
	if err := checkIPXEURLs(string(request.Payload)); err != nil {
		return nil, err
	}
	request.recordNeeds(Needs{Reader: readerOfIPXE})
	return fmt.Appendf(nil, ipxeTemplate, request.URL), nil
}
