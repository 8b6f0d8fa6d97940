package userdata

import (
	"fmt"
)

// gzipStub returns the stub of the content, which is served unpacked as part 0.
func gzipStub(request StubRequest) ([]byte, error) {
	content, err := unpack(request.Payload)
	if err != nil {
		return nil, err
	}
	format := definitionOf(content)
	if !format.readByCloudInit {
		return nil, fmt.Errorf("it holds %s content, which cloud-init does not run", format.name)
	}
	request.Payload = content
	request.URL = request.PartURL(0)
	request.Placeholders = nil // Nothing replaces them inside gzip.
	request.fromGzip = true
	return format.stub(request)
}
