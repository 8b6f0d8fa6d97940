//go:build integration

package load

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bootstore/bootstore/internal/limits"
)

// The large inputs are made once.
var (
	// largestMessage is a request of 64 MiB whose first field is one string.
	largestMessage = sync.OnceValue(func() []byte {
		tag := protowire.AppendTag(nil, 1, protowire.BytesType)
		return protowire.AppendBytes(tag, bytes.Repeat([]byte("a"), limits.Message-8))
	})
	// emptyPools is an ApplyPools request for the cluster "parsed" with ten million empty pools.
	emptyPools = sync.OnceValue(func() []byte {
		cluster := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), "parsed")
		pool := protowire.AppendBytes(protowire.AppendTag(nil, 2, protowire.BytesType), nil)
		return append(cluster, bytes.Repeat(pool, 10_000_000)...)
	})
	emptyPoolsJSON = sync.OnceValue(func() []byte {
		return []byte(`{"pools":[` + strings.Repeat("{},", 10_000_000) + "{}]}")
	})
	flatList = sync.OnceValue(func() []byte {
		return []byte("#cloud-config\nruncmd:\n" + strings.Repeat("- a\n", limits.Payload/4-8))
	})
)

// costlyToCheck returns small payloads that take the most memory in each of the checks, and are all accepted.
func costlyToCheck() [][]byte {
	var keys strings.Builder
	for i := range 4900 {
		fmt.Fprintf(&keys, `"k%d":{},`, i)
	}
	packed := base64.StdEncoding.EncodeToString(gzipped("#!/bin/sh\n" + strings.Repeat("$(", limits.Payload/2-8)))
	return [][]byte{
		[]byte("#!/bin/sh\n{ " + strings.Repeat("a;", 110_000)),
		[]byte(`{` + keys.String() + `"ignition":{"version":"3.5.0"}}`),
		[]byte("MIME-Version: 1.0\nContent-Type: application/gzip\nContent-Transfer-Encoding: base64\n\n" + packed),
	}
}

func millionParts() []byte {
	header := "Content-Type: multipart/mixed; boundary=b\nMIME-Version: 1.0\n\n"
	return gzipped(header + strings.Repeat("--b\n\n#!/bin/sh\n", 1_000_000) + "--b--\n")
}

func gzippedArchive() []byte {
	return gzipped("#cloud-config-archive\n" + strings.Repeat("- '#!/bin/sh'\n", 1_000_000))
}

func gzipped(text string) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text)) // A bytes.Buffer does not fail.
	_ = writer.Close()
	return packed.Bytes()
}
