package boot_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/server/internal/boot"
	"github.com/bootstore/bootstore/storage"
)

type reportFunc func(bootlink.Link, storage.BootReport) error

func (f reportFunc) Report(_ context.Context, link bootlink.Link, report storage.BootReport) error {
	return f(link, report)
}

func TestAReportGets404OnlyForADeadLink(t *testing.T) {
	errorsByPool := map[string]error{"ended": errdefs.NotFound, "fast": errdefs.Unavailable}
	report := func(link bootlink.Link, _ storage.BootReport) error { return errorsByPool[link.Pool] }
	b := serve(t, listen(t), &fakeStore{}, func(c *boot.Config) { c.Boots = reportFunc(report) })
	for _, test := range []struct {
		link, query, body string
		status            int
	}{
		{link: b.linkPath("p", 1), query: "?boot=a&exit=-1", body: "output", status: http.StatusNoContent},
		{link: b.linkPath("p", 1), status: http.StatusBadRequest},
		{link: b.linkPath("p", 1), query: "?boot=a&exit=x", status: http.StatusBadRequest},
		{link: b.linkPath("p", 1), query: "?boot=a", body: strings.Repeat("a", 4097), status: http.StatusRequestEntityTooLarge},
		{link: b.linkPath("p", 1) + "x", query: "?boot=a", status: http.StatusNotFound},
		{link: b.linkPath("ended", 1), query: "?boot=a", status: http.StatusNotFound},
		{link: b.linkPath("fast", 1), query: "?boot=a", status: http.StatusServiceUnavailable},
	} {
		url := b.baseURL + test.link + "/report" + test.query
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(test.body))
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, test.status, response.StatusCode, test.query)
		assert.Equal(t, test.status == http.StatusServiceUnavailable, response.Header.Get("Retry-After") != "")
	}
}

func TestAReportThatWaitsTakesNoPlaceOfAFetch(t *testing.T) {
	started := make(chan struct{})
	report := func(bootlink.Link, storage.BootReport) error {
		close(started)
		<-t.Context().Done()
		return t.Context().Err()
	}
	listener := listen(t)
	b := serve(t, listener, &fakeStore{payload: []byte(script)}, func(c *boot.Config) { c.Boots = reportFunc(report) })
	request := "POST " + b.linkPath("p", 1) + "/report?boot=a HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\n\r\n"
	_, err := dial(t, listener).Write([]byte(request))
	require.NoError(t, err)
	<-started
	assert.Equal(t, script, b.newMachine().get(b.linkPath("p", 1)).body)
}
