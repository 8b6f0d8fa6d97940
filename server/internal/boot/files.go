package boot

import (
	"context"
	"errors"
	"math"
	"net"

	"go.yaml.in/yaml/v3"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/server/internal/admission"
	"github.com/bootstore/bootstore/storage"
)

// file is something that a link serves.
type file struct {
	content storage.Content
	digest  digest.Digest
	// countsAsFetch is set for one of the files that a machine gets, so that each boot counts once.
	countsAsFetch bool
	// payload is the digest of the payload that the file is, or belongs to.
	payload digest.Digest
	// share is set for a file that is charged to the budget until its machine leaves the share.
	share *share
}

func fileOf(data []byte) file { return file{content: storage.ContentOf(data), digest: digest.Of(data)} }

func fileAt(files []file, index int) (file, error) {
	if index >= len(files) {
		return file{}, errdefs.NotFound
	}
	return files[index], nil
}

var errLargePayload = errors.New("the payload must be charged to the budget")

// refusingGate lets no large content pass, so that the fetch of a small payload needs no lease.
type refusingGate struct{}

func (refusingGate) AdmitContent(context.Context, int, bool) error { return errLargePayload }

var onlySmallPayloads = limits.WithContentGate(context.Background(), refusingGate{})

// chargingGate charges large content to a lease.
type chargingGate struct {
	lease *admission.Lease
	// isForParts is set if the payload is to be taken apart, so that the lease will grow.
	isForParts bool
}

func (g chargingGate) AdmitContent(ctx context.Context, size int, isCached bool) error {
	if isCached && !g.isForParts {
		return g.lease.HoldCached(ctx, int64(size))
	}
	return g.lease.Add(ctx, admission.ContentCost(int64(size)))
}

// fetchCharged returns the payload with this digest, which a link served a moment ago.
func (s *Server) fetchCharged(
	ctx context.Context, gate chargingGate, link bootlink.Link, sum digest.Digest,
) (storage.Content, error) {
	// A link that follows its pool may serve something else by now.
	link.Follow = false
	link.Digest = sum
	// It has passed its checks. A revocation of the links that are pinned to this content must not end one that follows.
	link.Epoch = math.MaxInt64
	link.Nonce = 0
	content, _, err := s.config.Store.Fetch(limits.WithContentGate(ctx, gate), link)
	if err != nil {
		// Other links may share this fetch, so no answer is final.
		return storage.Content{}, errdefs.Unavailable.Errorf("loading the payload: %s", err)
	}
	return content, nil
}

// open returns the file of this name under a link: the payload, a file of a NoCloud seed, or a part of the payload.
func (s *Server) open(link bootlink.Link, name string, machine net.Conn) (file, error) {
	content, sum, err := s.config.Store.Fetch(onlySmallPayloads, link)
	isLarge := errors.Is(err, errLargePayload)
	if err != nil && !isLarge {
		return file{}, err
	}
	found := file{content: content, digest: sum, countsAsFetch: true}
	err = nil
	switch name {
	case "", "user-data":
		if isLarge {
			found, err = s.openLarge(link, sum, machine)
		}
	case "meta-data":
		found = metaData(link)
	case "vendor-data", "network-config":
		// These are empty, because a 404 would cost cloud-init ten seconds.
		found = fileOf(nil)
	default:
		found, err = s.openPart(link, sum, name, machine)
	}
	found.payload = sum
	return found, err
}

func (s *Server) openLarge(link bootlink.Link, sum digest.Digest, machine net.Conn) (file, error) {
	load := func(ctx context.Context, lease *admission.Lease) ([]file, error) {
		content, err := s.fetchCharged(ctx, chargingGate{lease: lease}, link, sum)
		return []file{{content: content, digest: sum, countsAsFetch: true}}, err
	}
	return s.shared.open(shareID{cluster: link.Cluster, payload: sum}, 0, machine, load)
}

// metaData is the file of that name in a NoCloud seed.
func metaData(link bootlink.Link) file {
	text := []byte("instance-id: " + link.InstanceID() + "\n")
	if link.Machine != "" {
		hostName, _ := yaml.Marshal(map[string]string{"local-hostname": link.Machine}) // A string has no way to fail.
		text = append(text, hostName...)
	}
	return fileOf(text)
}
