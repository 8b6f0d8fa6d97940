package gateway

import (
	"net/http"
	"time"

	"github.com/bootstore/bootstore/server/internal/admission"
)

// WriteTimeout is how long a reader may take for each admission.Chunk of a reply.
const WriteTimeout = 30 * time.Second

// exchange is one admitted request and its reply. It keeps the reply charged while it is written.
type exchange struct {
	http.ResponseWriter
	controller *http.ResponseController
	conn       *admission.Conn
	lease      *admission.Lease
	// isStream is set if the handler goes on after a write, and so keeps what it holds.
	isStream bool
}

// Unwrap is for http.ResponseController.
func (e *exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }

func (e *exchange) Write(data []byte) (int, error) {
	if !e.isStream {
		// The message that the bytes were encoded from may still be in memory.
		e.lease.Settle(admission.CallCost + 2*int64(len(data)))
	}
	e.lease.BeginTransfer(e.conn)
	return e.lease.Writer(timedWriter{e}).Write(data)
}

// FlushError sends a reply of a stream. The next may be long in coming, so no deadline runs until then.
func (e *exchange) FlushError() error {
	err := e.controller.Flush()
	e.lease.EndTransfer()
	_ = e.controller.SetWriteDeadline(time.Time{})
	return err
}

// timedWriter gives each write its own deadline.
type timedWriter struct{ exchange *exchange }

func (w timedWriter) Write(chunk []byte) (int, error) {
	// Setting a deadline fails only if the connection is gone, and then the write fails too.
	_ = w.exchange.controller.SetWriteDeadline(time.Now().Add(WriteTimeout))
	return w.exchange.ResponseWriter.Write(chunk)
}

// refuse answers with an error. It ends the connection rather than wait for the rest of a body.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	abandonBody(w, r)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(WriteTimeout))
	writeError(w, err)
}

// abandonBody keeps net/http from waiting for a body that nobody reads. Only HTTP/1 does that.
func abandonBody(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second))
	}
}
