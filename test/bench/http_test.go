package bench_test

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

var errWrongBytes = errors.New("the reply has the wrong bytes")

// site is URLs on one host, and what each must give.
type site struct {
	urls  []string
	pools []fleet.Pool
	tls   *tls.Config
	// header is more lines of each request.
	header string
}

// client is a minimal HTTP/1.1 client, so that one core of load can keep a server busy.
// With fresh it makes a connection, and a full TLS handshake, for each request.
func (s site) client(fresh bool) func() (requester, func()) {
	requests, host := make([][]byte, len(s.urls)), ""
	if fresh {
		s.header += "Connection: close\r\n"
	}
	for i, text := range s.urls {
		parsed, _ := url.Parse(text)
		requests[i], host = fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", parsed.Path, parsed.Host, s.header), parsed.Host
	}
	return func() (requester, func()) {
		var conn net.Conn
		var body []byte
		reader := bufio.NewReaderSize(nil, 32<<10)
		hangUp := func() {
			if conn != nil {
				_, conn = conn.Close(), nil
			}
		}
		return func(i int) (err error) {
			if i %= len(requests); conn == nil {
				if conn, err = s.dial(host); err != nil {
					return err
				}
				reader.Reset(conn)
			}
			if _, err = conn.Write(requests[i]); err == nil {
				body, err = readReply(reader, body)
			}
			if err == nil && !bytes.Equal(body, s.pools[i].Data) {
				err = errWrongBytes
			}
			if fresh {
				hangUp()
			}
			return err
		}, hangUp
	}
}

func (s site) dial(host string) (net.Conn, error) {
	conn, err := (&net.Dialer{KeepAlive: -1}).Dial("tcp", host)
	if err != nil {
		return nil, err
	}
	if err := conn.SetDeadline(time.Now().Add(rig.Patience)); err != nil || s.tls == nil {
		return conn, err
	}
	// The same key exchange for every server: nginx has no post-quantum one.
	return tls.Client(conn, &tls.Config{RootCAs: s.tls.RootCAs, ServerName: "localhost", MinVersion: tls.VersionTLS13, CurvePreferences: []tls.CurveID{tls.X25519}}), nil
}

func readReply(reader *bufio.Reader, body []byte) ([]byte, error) {
	line, err := reader.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(line, []byte("HTTP/1.1 200")) {
		return nil, fmt.Errorf("the reply is %q", line)
	}
	length := 0
	for ; err == nil && len(line) > 2; line, err = reader.ReadSlice('\n') {
		if digits, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(digits)))
		}
	}
	if cap(body) < length {
		body = make([]byte, length)
	}
	if err == nil {
		_, err = io.ReadFull(reader, body[:length])
	}
	return body[:length], err
}
