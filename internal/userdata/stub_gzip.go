package userdata

import (
	"errors"
	"fmt"
)

// gzipStub returns the stub of the content, which is served unpacked as part 0.
func gzipStub(request StubRequest) ([]byte, error) {
	content, err := unpack(request.Payload)
	if err != nil {
		return nil, err
	}
	format := definitionOf(content)
	if !format.readByCloudInit && format.name != PowerShell {
		return nil, fmt.Errorf("it holds %s content, which no client runs from gzip", format.name)
	}
	if len(request.Values) > 0 {
		return nil, errors.New("values are not filled in inside gzip")
	}
	request.Payload = content
	// cloud-init unpacks what a following stub fetches, so later content may come with or without gzip.
	if !request.Follow || format.name == PowerShell {
		request.URL = request.PartURL(0)
	}
	request.Placeholders = nil // Nothing replaces them inside gzip.
	request.fromGzip = true
	return format.stubForClient(request)
}
