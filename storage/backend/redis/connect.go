package redis

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"slices"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/bootstore/bootstore/storage/backend"
)

// maxConnections bounds the connections to each node.
const maxConnections = 16

// bufferSize holds a usual request or reply. A large value bypasses a connection's buffers.
const bufferSize = 8 << 10

// Config says how to reach Redis.
type Config struct {
	// URL is redis[s]://[USER:PASSWORD@]HOST[:PORT][/DB]. The parameter addr adds a
	// host. With master_name the hosts are Sentinels, and sentinel_username and
	// sentinel_password are for those. A Cluster is recognised.
	URL string
	// TLS is for a rediss URL; nil means the defaults.
	TLS *tls.Config
	// AllowVolatile accepts a Redis without an append-only file, and never waits for a flush to disk.
	AllowVolatile bool
}

func init() { logging.Disable() } // every failure is also an error

// Open refuses a Redis that answers, but would lose data or does not let it in. One that
// is out of reach is no error: the first call that reaches it makes the same checks.
func Open(ctx context.Context, config Config) (*Backend, error) {
	options, err := config.options()
	if err != nil {
		return nil, err
	}
	b := &Backend{
		config:     config,
		options:    options,
		id:         rand.Text(),
		connecting: make(chan struct{}, 1),
		waitQueues: map[string]*waitQueue{},
	}
	for _, err := range b.callEach(ctx, b.inspect) {
		if errors.Is(err, backend.ErrUnusable) {
			return nil, errors.Join(err, b.Close())
		}
	}
	return b, nil
}

// Close closes the connections.
func (b *Backend) Close() error {
	b.connecting <- struct{}{}
	defer func() { <-b.connecting }()
	b.isClosed = true
	if client := b.client.Load(); client != nil {
		return (*client).Close()
	}
	return nil
}

// connect returns the client, which it makes once Redis has said what kind it is.
func (b *Backend) connect(ctx context.Context) (goredis.UniversalClient, error) {
	if client := b.client.Load(); client != nil {
		return *client, nil
	}
	select {
	case b.connecting <- struct{}{}:
		defer func() { <-b.connecting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if client := b.client.Load(); client != nil {
		return *client, nil
	}
	if b.isClosed {
		return nil, goredis.ErrClosed
	}
	client, err := newClient(ctx, b.options)
	if err != nil {
		return nil, err
	}
	b.client.Store(&client)
	return client, nil
}

func newClient(ctx context.Context, options *goredis.UniversalOptions) (goredis.UniversalClient, error) {
	if options.MasterName != "" {
		return goredis.NewFailoverClient(options.Failover()), nil
	}
	isCluster, err := askIfCluster(ctx, options)
	switch {
	case err != nil:
		return nil, err
	case isCluster:
		return goredis.NewClusterClient(options.Cluster()), nil
	case len(options.Addrs) > 1:
		return nil, unusable("the URL names several hosts, but they are no Cluster: for Sentinels, add master_name")
	default:
		return goredis.NewClient(options.Simple()), nil
	}
}

// askIfCluster asks all hosts at once, so that one that hangs does not hide the others. The first answer counts.
func askIfCluster(ctx context.Context, options *goredis.UniversalOptions) (bool, error) {
	type answer struct {
		address string
		info    *goredis.InfoCmd
	}
	answers := make(chan answer, len(options.Addrs))
	for _, address := range options.Addrs {
		simple := options.Simple()
		simple.Addr = address
		node := goredis.NewClient(simple)
		defer node.Close()
		go func() { answers <- answer{address: address, info: node.InfoMap(ctx, "cluster")} }()
	}
	var failures error
	for range options.Addrs {
		reply := <-answers
		if reply.info.Err() == nil {
			return reply.info.Item("Cluster", "cluster_enabled") == "1", nil
		}
		failures = errors.Join(failures, markRefusal(fmt.Errorf("%s: %w", reply.address, reply.info.Err())))
	}
	return false, failures
}

// errMalformedURL does not quote the URL, since that may hold a password.
var errMalformedURL = errors.New("the URL is not of the form redis[s]://[USER:PASSWORD@]HOST[:PORT][/DB]; " +
	"percent-encode special characters in a password")

var urlParameters = []string{"addr", "master_name", "sentinel_username", "sentinel_password"}

// parseURL returns the first host of a URL, and its parameters.
func parseURL(text string) (*goredis.Options, url.Values, error) {
	parsed, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"redis", "rediss"}, parsed.Scheme) || parsed.Host == "" || parsed.Fragment != "" {
		return nil, nil, errMalformedURL
	}
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return nil, nil, errMalformedURL
	}
	parsed.RawQuery = ""
	first, err := goredis.ParseURL(parsed.String())
	if err != nil {
		return nil, nil, errMalformedURL
	}
	for name := range query {
		if !slices.Contains(urlParameters, name) {
			return nil, nil, fmt.Errorf("the URL has a parameter that is none of %v", urlParameters)
		}
	}
	return first, query, nil
}

func (c Config) options() (*goredis.UniversalOptions, error) {
	first, query, err := parseURL(c.URL)
	if err != nil {
		return nil, err
	}
	usesTLS := first.TLSConfig != nil
	if c.TLS != nil && !usesTLS {
		return nil, errors.New("certificates are of no use without TLS: use a rediss:// URL")
	}
	if c.TLS == nil && usesTLS {
		c.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	options := &goredis.UniversalOptions{
		Addrs:            append([]string{first.Addr}, query["addr"]...),
		DB:               first.DB,
		Username:         first.Username,
		Password:         first.Password,
		TLSConfig:        c.TLS,
		MasterName:       query.Get("master_name"),
		SentinelUsername: query.Get("sentinel_username"),
		SentinelPassword: query.Get("sentinel_password"),

		// Only Backend.call may repeat a command, since it knows what a second commit means.
		MaxRetries:    -1,
		DialerRetries: 1,
		DialTimeout:   callTimeout,

		// The timeouts also bound the client's own questions to a Cluster node that hangs. A commit sets its own.
		ContextTimeoutEnabled: true,
		ReadTimeout:           callTimeout,
		WriteTimeout:          callTimeout,

		PoolSize:         maxConnections,
		MaxActiveConns:   maxConnections,
		PipelinePoolSize: -1,
		PoolTimeout:      callTimeout,
		ReadBufferSize:   bufferSize,
		WriteBufferSize:  bufferSize,

		Protocol:                 2,
		DisableIdentity:          true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if usesTLS {
		options.Dialer = newTLSDialer(c.TLS, options.Addrs).dial
	}
	return options, nil
}
