package boot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/userdata"
)

var (
	cacheControlHeader = []byte("Cache-Control")
	etagHeader         = []byte("ETag")
	noStore            = []byte("no-store")
)

// minLinkLength is that of a signature alone. A shorter path, such as a health check's, is no link under any key.
const minLinkLength = 22

func (s *Server) handle(ctx *fasthttp.RequestCtx) {
	link := s.respondOrRecover(ctx)
	status := ctx.Response.StatusCode()
	size := bodySize(&ctx.Response)

	timeout := writeTimeout + time.Duration(size/minBytesPerSecond)*time.Second
	// This fails only on a closed connection, and then the write fails too.
	_ = ctx.Conn().SetWriteDeadline(ctx.Time().Add(timeout))

	s.metrics.count(status)
	if s.config.AccessLog != nil {
		s.config.AccessLog.LogAttrs(context.Background(), slog.LevelInfo, "boot",
			slog.Int("status", status),
			slog.Int("bytes", size),
			slog.String("cluster", link.Cluster),
			slog.String("pool", link.Pool),
			slog.String("peer", ctx.RemoteAddr().String()),
		)
	}
}

// bodySize does not call Body for a stream, which would copy it.
func bodySize(response *fasthttp.Response) int {
	if response.IsBodyStream() {
		return response.Header.ContentLength()
	}
	return len(response.Body())
}

// respondOrRecover turns a panic into a 503 for this one request.
func (s *Server) respondOrRecover(ctx *fasthttp.RequestCtx) bootlink.Link {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		// The value itself could hold a link or a payload.
		s.config.Logger.Error("a boot request panicked", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
		respondWithError(ctx, errdefs.Unavailable)
	}()
	return s.respond(ctx)
}

// respond fills in the response. It returns the request's link if that has a valid signature.
func (s *Server) respond(ctx *fasthttp.RequestCtx) bootlink.Link {
	linkText, fileName := s.splitPath(ctx.Request.Header.RequestURI())
	if ctx.IsPost() && string(fileName) == userdata.ReportFile {
		return s.respondToReport(ctx, linkText)
	}
	if !ctx.IsGet() && !ctx.IsHead() {
		ctx.Error("use GET\n", fasthttp.StatusMethodNotAllowed)
		ctx.Response.Header.Set("Allow", "GET, HEAD")
		return bootlink.Link{}
	}
	if !s.connections.startReply(ctx.Conn()) {
		respondWithError(ctx, errdefs.Unavailable)
		ctx.SetConnectionClose()
		return bootlink.Link{}
	}
	link, err := s.verify(linkText)
	if string(fileName) == userdata.EndedFile {
		s.respondWithWhetherEnded(ctx, link, err)
		return link
	}
	if err != nil {
		respondWithError(ctx, err)
		return bootlink.Link{}
	}
	if query := queryOf(ctx); query != nil && query.Has(userdata.ReporterParameter) {
		s.respondToStub(ctx, link, string(fileName), query)
		return link
	}
	found, err := s.open(link, string(fileName), ctx.Conn())
	if err != nil {
		respondWithError(ctx, err)
		return link
	}
	s.respondWithFile(ctx, link, found)
	return link
}

// respondWithWhetherEnded succeeds only for a link that will never work again. See userdata.EndedFile.
func (s *Server) respondWithWhetherEnded(ctx *fasthttp.RequestCtx, link bootlink.Link, verifyErr error) {
	err := verifyErr
	if err == nil && link.Nonce != 0 {
		err = s.config.Store.CheckUnspent(context.Background(), link)
	}
	if err == nil {
		link.Nonce = 0 // This question must not start the time of a one-time link.
		_, _, err = s.config.Store.Fetch(onlySmallPayloads, link)
	}
	switch {
	case errors.Is(err, errdefs.NotFound):
		ctx.SetBodyString(userdata.EndedContent)
	case err == nil || errors.Is(err, errLargePayload):
		ctx.Error("this boot link works\n", fasthttp.StatusNotFound)
	default:
		respondWithError(ctx, err)
	}
	ctx.Response.Header.SetCanonical(cacheControlHeader, noStore)
}

// verify calls a link wrong only if it is sure to have checked it with the right key.
func (s *Server) verify(linkText []byte) (bootlink.Link, error) {
	if len(linkText) < minLinkLength {
		return bootlink.Link{}, errdefs.NotFound
	}
	key := s.config.Keys().Link
	if s.config.LinkKeys.LinkKeyHasEnded(key) {
		return bootlink.Link{}, errdefs.Unavailable
	}
	link, ok := bootlink.Verify(key, linkText)
	if ok {
		return link, nil
	}
	if s.config.LinkKeys.ConfirmLinkKey(context.Background(), key) != nil {
		return bootlink.Link{}, errdefs.Unavailable
	}
	return bootlink.Link{}, errdefs.NotFound
}

// splitPath takes apart [PREFIX]/LINK[/FILE]. It leaves out the query.
func (s *Server) splitPath(requestURI []byte) (linkText, fileName []byte) {
	path, _, _ := bytes.Cut(requestURI, []byte("?"))
	path = withoutOrigin(path)
	path = bytes.TrimPrefix(path, s.pathPrefix)
	path = bytes.TrimPrefix(path, []byte("/"))
	linkText, fileName, _ = bytes.Cut(path, []byte("/"))
	return linkText, fileName
}

// withoutOrigin returns the path of a target in absolute form, SCHEME://HOST/PATH, which some proxies pass on.
func withoutOrigin(target []byte) []byte {
	if bytes.HasPrefix(target, []byte("/")) {
		return target
	}
	_, hostAndPath, _ := bytes.Cut(target, []byte("://"))
	pathStart := bytes.IndexByte(hostAndPath, '/')
	if pathStart < 0 {
		return target
	}
	return hostAndPath[pathStart:]
}

func (s *Server) respondWithFile(ctx *fasthttp.RequestCtx, link bootlink.Link, found file) {
	var buffer [80]byte
	etag := appendETag(buffer[:0], found.digest)
	ctx.Response.Header.SetCanonical(etagHeader, etag)
	if bytes.Contains(ctx.Request.Header.Peek("If-None-Match"), etag) {
		ctx.Response.Header.SetCanonical(cacheControlHeader, noStore)
		ctx.SetStatusCode(fasthttp.StatusNotModified)
		found.share.leave(ctx.Conn())
		return
	}
	s.send(ctx, link, "", found)
}

// send answers with a file, after a first line if there is one.
func (s *Server) send(ctx *fasthttp.RequestCtx, link bootlink.Link, line string, found file) {
	ctx.Response.Header.SetCanonical(cacheControlHeader, noStore)
	ctx.Response.Header.SetContentType("application/octet-stream")
	reply := &body{line: line, content: found.content, share: found.share, machine: ctx.Conn()}
	ctx.Response.SetBodyStream(reply, len(line)+found.content.Len())
	if found.countsAsFetch && ctx.IsGet() {
		s.config.Store.CountFetch(link, found.payload)
	}
}

func appendETag(dst []byte, sum digest.Digest) []byte {
	dst = append(dst, '"')
	dst = sum.Append(dst)
	return append(dst, '"')
}

// respondToUnreadRequest answers a request that is broken or came too slowly. Only the first is final.
func respondToUnreadRequest(ctx *fasthttp.RequestCtx, err error) {
	if _, isTooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](err); isTooLarge {
		ctx.Error("the header is too large\n", fasthttp.StatusRequestHeaderFieldsTooLarge)
		return
	}
	if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		ctx.Error("the body is too large\n", fasthttp.StatusRequestEntityTooLarge)
		return
	}
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, fasthttp.ErrTimeout) {
		respondWithError(ctx, errdefs.Unavailable)
		return
	}
	ctx.Error("bad request\n", fasthttp.StatusBadRequest)
}

// respondWithError answers 404 only for what will never work, because Ignition gives up on any 4xx.
func respondWithError(ctx *fasthttp.RequestCtx, err error) {
	if errors.Is(err, errdefs.NotFound) {
		ctx.Error("no such boot link\n", fasthttp.StatusNotFound)
		return
	}
	ctx.Error("try again\n", fasthttp.StatusServiceUnavailable)
	ctx.Response.Header.Set("Retry-After", "2")
}
