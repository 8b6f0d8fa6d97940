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

// site is a list of URLs on one host. Each must serve the content of the pool with the same index.
type site struct {
	urls  []string
	pools []fleet.Pool
	tls   *tls.Config
	// header holds further header lines for each request.
	header string
}

type connectionMode int

const (
	keepAlive connectionMode = iota
	// newConnection makes a connection, and a full TLS handshake, for each request.
	newConnection
)

// connector returns a connector whose request number i is for the site's URL i, modulo their count.
func (s site) connector(mode connectionMode) connector {
	header := s.header
	if mode == newConnection {
		header += "Connection: close\r\n"
	}
	var host string
	requests := make([][]byte, len(s.urls))
	for i, text := range s.urls {
		parsed, _ := url.Parse(text)
		host = parsed.Host
		requests[i] = fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", parsed.RequestURI(), host, header)
	}
	return func() (requester, func()) {
		client := &httpClient{host: host, tls: s.tls, reader: bufio.NewReaderSize(nil, 32<<10)}
		request := func(i int) error {
			if mode == newConnection {
				defer client.hangUp()
			}
			i %= len(requests)
			return client.fetch(requests[i], s.pools[i].Data)
		}
		return request, client.hangUp
	}
}

// httpClient is a minimal HTTP/1.1 client, so that one core of load can keep a server busy.
type httpClient struct {
	host   string
	tls    *tls.Config
	conn   net.Conn
	reader *bufio.Reader
	body   []byte
}

// fetch sends a request, and fails unless the reply's body ends with want. It connects if it has to.
func (c *httpClient) fetch(request, want []byte) error {
	if c.conn == nil {
		if err := c.connect(); err != nil {
			return err
		}
	}
	if _, err := c.conn.Write(request); err != nil {
		return err
	}
	length, err := c.readHeader()
	if err != nil {
		return err
	}
	if len(c.body) < length {
		c.body = make([]byte, length)
	}
	if _, err := io.ReadFull(c.reader, c.body[:length]); err != nil {
		return err
	}
	// A stub gets a line before its payload.
	if !bytes.HasSuffix(c.body[:length], want) {
		return errWrongBytes
	}
	return nil
}

func (c *httpClient) connect() error {
	conn, err := (&net.Dialer{KeepAlive: -1}).Dial("tcp", c.host)
	if err != nil {
		return err
	}
	c.conn = conn
	if c.tls != nil {
		c.conn = tls.Client(conn, &tls.Config{
			RootCAs:    c.tls.RootCAs,
			ServerName: "localhost",
			MinVersion: tls.VersionTLS13,
			// Every server gets the same key exchange, and nginx has no post-quantum one.
			CurvePreferences: []tls.CurveID{tls.X25519},
		})
	}
	c.reader.Reset(c.conn)
	return conn.SetDeadline(time.Now().Add(rig.Patience))
}

func (c *httpClient) hangUp() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

// readHeader reads the header of a reply that must be a 200, and returns the length of its body.
func (c *httpClient) readHeader() (int, error) {
	status, err := c.reader.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	if !bytes.HasPrefix(status, []byte("HTTP/1.1 200")) {
		return 0, fmt.Errorf("the reply is %q", status)
	}
	length := 0
	for {
		line, err := c.reader.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		if len(line) <= len("\r\n") {
			return length, nil
		}
		if digits, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(digits))) // a bad length fails the comparison of the body
		}
	}
}
