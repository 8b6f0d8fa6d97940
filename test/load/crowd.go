package load

import (
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bootstore/bootstore/test/rig"
)

// CrowdSize is the number of machines in a large fleet's boot.
const CrowdSize = 10_000

// BootCrowd makes the requests of count shell stubs, atOnce at a time: each fetches its payload, and reports its start
// and its end. One in a hundred reports a failure. BootCrowd fails at the first request that does, and repeats none.
func BootCrowd(s *rig.Server, link string, payload []byte, count, atOnce int) error {
	var machines errgroup.Group
	machines.SetLimit(atOnce)
	for machine := range count {
		machines.Go(func() error { return bootAndReport(s, link, string(payload), machine) })
	}
	return machines.Wait()
}

func bootAndReport(s *rig.Server, link, payload string, machine int) error {
	reply, err := s.Try(http.MethodGet, link+"?r=sh1", nil)
	if err != nil {
		return err
	}
	if reply.Code != http.StatusOK || !strings.HasSuffix(reply.Body, payload) {
		return fmt.Errorf("a fetch got status %d, and %d bytes", reply.Code, len(reply.Body))
	}
	started := fmt.Sprintf("%s/report?boot=%d&machine=machine-%[2]d", link, machine)
	ended := started + "&exit=0"
	if machine%100 == 0 {
		ended = started + "&exit=1"
	}
	for _, url := range []string{started, ended} {
		reply, err := s.Try(http.MethodPost, url, nil)
		if err != nil {
			return err
		}
		if reply.Code != http.StatusNoContent {
			return fmt.Errorf("a report got status %d", reply.Code)
		}
	}
	return nil
}
