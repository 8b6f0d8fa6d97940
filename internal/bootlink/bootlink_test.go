package bootlink

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/keyring"
)

var samples = []Link{
	{Cluster: "c", Pool: "p", Follow: true},
	{
		Cluster: strings.Repeat("c", 63),
		Pool:    strings.Repeat("p", 63),
		Epoch:   math.MaxInt64,
		Expiry:  math.MaxInt64,
		Digest:  digest.Of([]byte("x")),
		Machine: strings.Repeat("m", MaxMachineLength),
		Nonce:   math.MaxUint64,
	},
	{Cluster: "c", Pool: "p", Follow: true, Machine: "'$(id)\n\x1b[2J/é"},
}

func TestOnlyTheExactTextVerifies(t *testing.T) {
	key := keyring.NewSecret()
	for _, l := range samples {
		text := Sign(key, l)
		require.Regexp(t, "^[A-Za-z0-9_-]+$", text)
		got, ok := Verify(key, []byte(text))
		require.True(t, ok)
		require.Equal(t, l, got)

		_, ok = Verify(keyring.NewSecret(), []byte(text))
		assert.False(t, ok, "another key")
		for i := range text {
			flipped := []byte(text)
			flipped[i] ^= 1
			for _, changed := range []string{string(flipped), text[:i], text[:i] + "\n" + text[i:]} {
				_, ok = Verify(key, []byte(changed))
				assert.False(t, ok, changed)
			}
		}
	}
}

// No fixture can hold a one-time link that works, since that ends ten minutes after its first fetch.
func TestTheLayoutOfAOneTimeLinkStays(t *testing.T) {
	link, ok := parseUnverified([]byte("FwUAAAAAAAAAAAcBbQFjcAAAAAAAAAAAAAAAAAAAAAA"))
	require.True(t, ok)
	assert.Equal(t, Link{Cluster: "c", Pool: "p", Epoch: 5, Follow: true, Machine: "m", Nonce: 7}, link)
}

func TestABaseURLHoldsNothingThatAClientInterprets(t *testing.T) {
	for _, good := range []string{"http://127.0.0.1:7442", "https://boot.example.com/a/b/", "https://[::1]:1"} {
		_, err := ParseBaseURL(good)
		require.NoError(t, err)
	}
	for _, bad := range []string{
		"", "host", "ftp://h", "http://h/$(id)", "http://h/'", `http://h/"`, "http://h/a\nb", "http://h\n",
		"http://h/%41", "http://u:p@h", "http://h/?q", "http://h/${x}", "http://h/ x",
	} {
		_, err := ParseBaseURL(bad)
		require.Error(t, err, bad)
	}
}

func FuzzLink(f *testing.F) {
	key := keyring.NewSecret()
	for _, l := range samples {
		raw, _ := encoding.DecodeString(Sign(key, l))
		f.Add(raw[:len(raw)-macSize])
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		_, ok := Verify(key, input)
		require.False(t, ok)
		// Signing the input takes the fuzzer past the MAC, to the parser.
		mac := key.AppendMAC(nil, input)[:macSize]
		text := encoding.EncodeToString(slices.Concat(input, mac))
		if l, ok := Verify(key, []byte(text)); ok {
			again, ok := Verify(key, []byte(Sign(key, l)))
			require.True(t, ok)
			require.Equal(t, l, again)
		}
	})
}
