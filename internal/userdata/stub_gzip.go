package userdata

import "fmt"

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
	request.Payload = content
	request.URL = request.PartURL(0)
	request.Placeholders = nil // Nothing replaces them inside gzip.
	request.fromGzip = true
	return format.stubForClient(request)
}
