package stub

import (
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/loopback"
	"github.com/bootstore/bootstore/internal/userdata"
)

// FollowerKind describes the following stub that MakeFor makes of the same arguments. Pools store the result.
func FollowerKind(target Target, payload []byte, source Source) (string, error) {
	format := userdata.Detect(payload)
	needs, err := userdata.NeedsOf(newRequest(target, format, payload, source))
	if err != nil {
		return "", noStubError(format, err)
	}
	kind, err := json.Marshal(needs)
	return string(kind), err
}

// CheckFollower says why a following stub of some kind would not boot content as it boots inline.
func CheckFollower(kind string, content []byte) error {
	var needs userdata.Needs
	if err := json.Unmarshal([]byte(kind), &needs); err != nil {
		return fmt.Errorf("the record of the stub is unreadable: %w", err)
	}
	return needs.Check(content)
}

// checkFollowURL refuses a link whose replies could be changed on their way.
func checkFollowURL(link string) error {
	parsed, err := url.Parse(link)
	if err != nil {
		return errdefs.Invalid.Errorf("the boot URL is not valid") // The parser's error would quote the link.
	}
	if parsed.Scheme == "https" || loopback.IsHost(parsed.Hostname()) {
		return nil
	}
	return errdefs.Refused.Errorf("a following stub holds no digest, so it needs an https boot URL: set the server's --boot-url")
}
