package boot

import (
	"bytes"
	"context"
	"errors"

	"github.com/valyala/fasthttp"

	"github.com/bootstore/bootstore/server/link"
	"github.com/bootstore/bootstore/storage/fault"
)

func (s *Server) handle(ctx *fasthttp.RequestCtx) {
	defer func() { s.metrics.count(ctx.Response.StatusCode()) }()
	path, _, _ := bytes.Cut(ctx.Request.Header.RequestURI(), []byte("?"))
	path = bytes.TrimPrefix(bytes.TrimPrefix(path, []byte(s.config.PathPrefix+"/")), []byte("/"))
	l, ok := link.Verify(s.config.Keys().Link, path)
	if !ok {
		ctx.Error("no such boot link\n", fasthttp.StatusNotFound)
		return
	}
	data, _, err := s.config.Store.Fetch(context.Background(), l)
	switch {
	case errors.Is(err, fault.NotFound):
		ctx.Error("no such boot link\n", fasthttp.StatusNotFound)
	case err != nil:
		ctx.Error("try again\n", fasthttp.StatusServiceUnavailable)
		ctx.Response.Header.Set("Retry-After", "1")
	default:
		ctx.SetContentType("application/octet-stream")
		ctx.Response.SetBodyRaw(data)
	}
}
