package storage

import (
	"cmp"
	"encoding/binary"

	"github.com/bootstore/bootstore/storage/digest"
	"github.com/bootstore/bootstore/storage/fault"
)

const maxLabel = 63

// CheckName refuses a name that is not a DNS label. What says whose name it is.
func CheckName(what, name string) error {
	if len(name) > maxLabel {
		// Not quoted: it may be a token or a link in the wrong place.
		return fault.Invalid.Errorf("the %s name has %d characters; a DNS label has at most %d", what, len(name), maxLabel)
	}
	valid := name != "" && name[0] != '-' && name[len(name)-1] != '-'
	for _, c := range []byte(name) {
		valid = valid && (c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '-')
	}
	if !valid {
		return fault.Invalid.Errorf("%s name %q is not a DNS label: use a-z, 0-9 and inner hyphens", what, name)
	}
	return nil
}

func checkNames(cluster string, pools ...string) error {
	err := CheckName("cluster", cluster)
	for i := 0; i < len(pools) && err == nil; i++ {
		err = CheckName("pool", pools[i])
	}
	return err
}

var (
	clusterKey = Key{tableCluster, "c"}
	headerKey  = Key{tableHeader, "h"}
)

func poolKey(name string) Key        { return Key{tablePools, name} }
func blobKey(d digest.Digest) Key    { return Key{tableBlobs, string(d[:])} }
func frameKey(d digest.Digest) Key   { return Key{tableFrames, string(d[:])} }
func releaseKey(d digest.Digest) Key { return Key{tableReleases, string(d[:])} }

func revisionKey(pool string, number uint32) Key {
	return Key{tableRevisions, string(binary.BigEndian.AppendUint32([]byte(pool+"/"), number))}
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Name, b.Name))
}

func keysOf[T any](items []T, key func(T) Key) []Key {
	keys := make([]Key, len(items))
	for i, item := range items {
		keys[i] = key(item)
	}
	return keys
}
