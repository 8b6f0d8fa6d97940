package boot

// A stub fetches with GET LINK?r=REPORTER, and gets a line of code before the payload (see userdata.ReporterLine).
// A following stub that will report its end adds &boot=ID, and may then get a rollout's candidate.
//
// It reports with POST LINK/report?boot=ID&machine=NAME&digest=HEX once it has the payload, and again with
// &exit=STATUS at the end. The body is the end of the output, or empty. Only a following link needs the digest.

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/userdata"
	"github.com/bootstore/bootstore/storage"
)

const (
	maxReportBody = 2 * storage.MaxBootOutput
	maxBootID     = 64
	// maxReportsInProgress bounds the reports that wait for the backend.
	maxReportsInProgress = 1024
)

// Reporter takes boot reports. See storage.Boots.
type Reporter interface {
	Report(ctx context.Context, link bootlink.Link, report storage.BootReport) error
}

// Chooser gives machines their places in rollouts. See storage.Rollouts.
type Chooser interface {
	Choose(ctx context.Context, link bootlink.Link, bootID string) bootlink.Link
}

// respondToReport takes none of the places that replies to fetches have, and keeps no connection open.
func (s *Server) respondToReport(ctx *fasthttp.RequestCtx, linkText []byte) bootlink.Link {
	defer ctx.SetConnectionClose()
	inProgress := s.reportsInProgress.Add(1)
	defer s.reportsInProgress.Add(-1)
	if inProgress > maxReportsInProgress {
		respondWithError(ctx, errdefs.Unavailable)
		return bootlink.Link{}
	}
	link, err := s.verify(linkText)
	if err != nil {
		respondWithError(ctx, err)
		return bootlink.Link{}
	}
	report, err := parseReport(queryOf(ctx), link)
	if err != nil {
		ctx.Error(err.Error()+"\n", fasthttp.StatusBadRequest)
		return link
	}
	report.Output = ctx.PostBody()
	if err := s.report(link, report); err != nil {
		respondWithError(ctx, err)
		return link
	}
	ctx.SetStatusCode(fasthttp.StatusNoContent)
	return link
}

func (s *Server) report(link bootlink.Link, report storage.BootReport) error {
	if err := s.config.Boots.Report(context.Background(), link, report); err != nil {
		return err
	}
	s.metrics.reports[report.State].Inc()
	return nil
}

// queryOf returns nil for a request without a query, which then needs no parsing.
func queryOf(ctx *fasthttp.RequestCtx) *fasthttp.Args {
	if bytes.IndexByte(ctx.Request.Header.RequestURI(), '?') < 0 {
		return nil
	}
	return ctx.QueryArgs()
}

func bootIDOf(query *fasthttp.Args) (id string, isValid bool) {
	if query == nil {
		return "", false
	}
	id = string(query.Peek("boot"))
	return id, id != "" && len(id) <= maxBootID
}

func parseReport(query *fasthttp.Args, link bootlink.Link) (storage.BootReport, error) {
	id, isValid := bootIDOf(query)
	if !isValid {
		return storage.BootReport{}, errors.New("boot must have 1 to 64 bytes")
	}
	report := storage.BootReport{BootID: id, Machine: string(query.Peek("machine")), State: storage.BootStarted}
	if link.Follow {
		content, err := digest.Parse("sha256:" + string(query.Peek("digest")))
		if err != nil {
			return storage.BootReport{}, errors.New("digest must be the payload's SHA-256, in hex")
		}
		report.Content = content
	}
	if !query.Has("exit") {
		return report, nil
	}
	status, err := strconv.ParseInt(string(query.Peek("exit")), 10, 32)
	if err != nil {
		return storage.BootReport{}, errors.New("exit must be a number of 32 bits")
	}
	report.ExitStatus = int32(status)
	report.State = storage.BootSucceeded
	if status != 0 {
		report.State = storage.BootFailed
	}
	return report, nil
}

// respondToStub answers a fetch that names a reporter.
func (s *Server) respondToStub(ctx *fasthttp.RequestCtx, link bootlink.Link, fileName string, query *fasthttp.Args) {
	reporter := string(query.Peek(userdata.ReporterParameter))
	line, hasLine := userdata.ReporterLine(reporter)
	chosen := link
	if id, hasID := bootIDOf(query); hasID && hasLine && link.Follow && ctx.IsGet() {
		chosen = s.config.Rollouts.Choose(context.Background(), link, id)
	}
	found, err := s.open(chosen, fileName, ctx.Conn())
	if err != nil {
		respondWithError(ctx, err)
		return
	}
	if reporter == userdata.FetchReporter && ctx.IsGet() {
		s.reportFetch(link, found.payload, string(query.Peek("machine")))
	}
	if !hasLine {
		s.respondWithFile(ctx, link, found)
		return
	}
	if link.Follow {
		line = found.digest.Hex() + " " + found.payload.Hex() + " " + line
	}
	s.send(ctx, link, line, found)
}

// reportFetch notes the start of a boot whose client cannot report. It does not wait for the backend.
func (s *Server) reportFetch(link bootlink.Link, payload digest.Digest, machine string) {
	link.Nonce = 0 // The download may yet break, so it must not spend a one-time link.
	report := storage.BootReport{BootID: rand.Text(), Machine: machine, Content: payload, State: storage.BootStarted}
	_ = s.report(link, report) // A report never fails a boot.
}
