package boot_test

import (
	"net"
	"net/http"
	"path"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/test/rig"
)

func TestTheListenerServesLinksAndCountsFetches(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t, "--access-log")
	link := s.Put("demo", "a", []byte(plainScript)).GetBootUrl()
	reply := s.Fetch(link+"?uuid=${uuid}", "Accept-Encoding", "gzip")
	assert.Equal(t, plainScript, reply.Body)
	assert.Equal(t, http.StatusNotModified, s.Fetch(link, "If-None-Match", reply.Header.Get("ETag")).Code)
	head, err := s.Try(http.MethodHead, link, nil)
	require.NoError(t, err)
	assert.Equal(t, strconv.Itoa(len(plainScript)), head.Header.Get("Content-Length"))
	assert.Equal(t, reply.Header.Get("ETag"), head.Header.Get("ETag"))
	post, err := s.Try(http.MethodPost, link, nil)
	require.NoError(t, err)
	assert.Equal(t, http.StatusMethodNotAllowed, post.Code)
	base := "http://" + s.BootAddr
	for url, want := range map[string]int{
		link + "/user-data":      http.StatusOK,
		link + "/network-config": http.StatusOK,
		link + "/ended":          http.StatusNotFound,
		link + "x/ended":         http.StatusOK,
		link + "/other":          http.StatusNotFound,
		link + "/part/1":         http.StatusNotFound,
		link + "x/meta-data":     http.StatusNotFound,
		base + "/":               http.StatusNotFound,
		base + "/metrics":        http.StatusNotFound,
		base + "/v1/clusters":    http.StatusNotFound,
	} {
		assert.Equal(t, want, s.Fetch(url).Code, url)
	}

	s.Stop()
	s.Start()
	s.Fetch(link)
	rig.Eventually(t, func(t *assert.CollectT) {
		pool := s.REST(http.MethodGet, "/v1/clusters/demo/pools/a", "").JSON(t)
		assert.InDelta(t, 3, pool["fetchCount"], 0)
		assert.NotEmpty(t, pool["lastFetchTime"])
	})
	logEntry := `"msg":"boot","status":200,"bytes":` + strconv.Itoa(len(plainScript)) + `,"cluster":"demo","pool":"a"`
	assert.Contains(t, s.Log(), logEntry)
	assert.NotContains(t, s.Log(), path.Base(link))
}

func TestSlowClientsDoNotHoldUpAMachine(t *testing.T) {
	t.Parallel()
	s := rig.StartServer(t, "--boot-max-connections", "3")
	link := s.Put("demo", "a", []byte(plainScript)).GetBootUrl()
	for range 10 {
		slow, err := net.Dial("tcp", s.BootAddr)
		require.NoError(t, err)
		defer slow.Close()
		_, err = slow.Write([]byte("GET /"))
		require.NoError(t, err)
	}
	assert.Equal(t, plainScript, s.Fetch(link).Body)
}
