//go:build integration

package load

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/test/fleet"
	"github.com/bootstore/bootstore/test/rig"
)

// Load is one way to strain a server.
type Load struct {
	Name string
	// Run fails unless the server answers as it should. What it leaves stalled stays open until ctx ends.
	Run func(s *Target, ctx context.Context) error
}

// Loads lists them all.
var Loads = []Load{
	{Name: "huge calls without a token", Run: (*Target).hugeCalls},
	{Name: "ten million empty pools", Run: (*Target).emptyPools},
	{Name: "payloads of countless nodes and parts", Run: (*Target).countlessNodes},
	{Name: "payloads that are costly to check", Run: (*Target).costlyChecks},
	{Name: "eight resolves of 5,000 pools", Run: (*Target).resolves},
	{Name: "96 boot fetches of 16 MB", Run: (*Target).largeBoots},
	{Name: "2,000 watches of 1,000 changes", Run: (*Target).watches},
	{Name: "stalled readers", Run: (*Target).stalledReaders},
	{Name: "stalled senders", Run: (*Target).stalledSenders},
	{Name: "connections that send one byte", Run: (*Target).oneByteConnections},
}

func (s *Target) hugeCalls(ctx context.Context) error {
	methods := []string{
		"/grpc.health.v1.Health/Check",
		"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
		bootstorev1.BootstoreService_GetPool_FullMethodName,
	}
	tokens := []string{"", "", s.readToken}
	return atOnce(8*len(methods), func(i int) error {
		return s.expectCode(ctx, codes.ResourceExhausted, methods[i/8], tokens[i/8], largestMessage())
	})
}

func (s *Target) emptyPools(ctx context.Context) error {
	const method = bootstorev1.BootstoreService_ApplyPools_FullMethodName
	if err := s.expectCode(ctx, codes.PermissionDenied, method, s.readToken, emptyPools()); err != nil {
		return err
	}
	token := s.tokens["parsed"]
	if err := s.expectCode(ctx, codes.ResourceExhausted, method, token, emptyPools()); err != nil {
		return err
	}
	url := s.HTTPURL + "/v1/clusters/parsed/pools:apply"
	_, err := s.expectStatus(ctx, http.StatusRequestEntityTooLarge, http.MethodPost, url, token, emptyPoolsJSON())
	return err
}

func (s *Target) countlessNodes(ctx context.Context) error {
	pools := s.HTTPURL + "/v1/clusters/parsed/pools/"
	token := s.tokens["parsed"]
	_, err := s.expectStatus(ctx, http.StatusRequestEntityTooLarge, http.MethodPut, pools+"list/userdata", token, flatList())
	if err != nil {
		return err
	}
	_, err = s.expectStatus(ctx, http.StatusUnprocessableEntity, http.MethodGet, pools+"parts/stub", token, nil)
	if err != nil {
		return err
	}
	_, err = s.expectStatus(ctx, http.StatusNotFound, http.MethodGet, s.bootURL(s.archivePath+"/part/1"), "", nil)
	return err
}

func (s *Target) costlyChecks(ctx context.Context) error {
	payloads := costlyToCheck()
	return atOnce(4*len(payloads), func(i int) error {
		url := fmt.Sprintf("%s/v1/clusters/parsed/pools/costly-%d/userdata", s.HTTPURL, i)
		_, err := s.expectStatus(ctx, http.StatusOK, http.MethodPut, url, s.tokens["parsed"], payloads[i%len(payloads)])
		return err
	})
}

func (s *Target) bootURL(path string) string { return "http://" + s.BootAddr + path }

const withContent = `{"includeUserData":true}`

func (s *Target) resolves(ctx context.Context) error {
	url := s.HTTPURL + "/v1/clusters/fleet/pools:resolve"
	return atOnce(8, func(int) error {
		size, err := s.expectStatus(ctx, http.StatusOK, http.MethodPost, url, s.tokens["fleet"], []byte(withContent))
		if err == nil && size < fleetSize*10_000 {
			return fmt.Errorf("a resolve has only %d bytes", size)
		}
		return err
	})
}

// largeBoots tries again after a 503, as machines do.
func (s *Target) largeBoots(ctx context.Context) error {
	return atOnce(96, func(i int) error {
		for {
			size, err := s.expectStatus(ctx, http.StatusOK, http.MethodGet, s.bootURL(s.largePaths[i%largePools]), "", nil)
			if errors.Is(err, errBusy) && ctx.Err() == nil {
				continue
			}
			if err == nil && size != largePoolSize {
				return fmt.Errorf("a machine got %d bytes", size)
			}
			return err
		}
	})
}

// watches has 100 watchers that must see every change, and 1,900 that stall.
func (s *Target) watches(ctx context.Context) error {
	ctx = withToken(ctx, s.tokens["watched"])
	reading, err := s.openWatches(ctx, 100)
	if err != nil {
		return err
	}
	if _, err := s.openWatches(ctx, 1900); err != nil {
		return err
	}
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	changed := make([]fleet.Pool, len(s.watched))
	for i, pool := range s.watched {
		changed[i] = fleet.Pool{Name: pool.Name, Data: fmt.Appendf(slices.Clone(pool.Data), "# %d\n", time.Now().UnixNano())}
	}
	request := &bootstorev1.ApplyPoolsRequest{Cluster: "watched", Pools: rig.Writes(changed), Exact: true}
	if _, err := bootstorev1.NewBootstoreServiceClient(conn).ApplyPools(ctx, request); err != nil {
		return busyIfUnavailable(err)
	}
	return atOnce(len(reading), func(i int) error {
		for seen := 0; seen < len(changed); {
			reply, err := reading[i].Recv()
			if err != nil {
				return busyIfUnavailable(err)
			}
			seen += len(reply.GetEvents())
		}
		return nil
	})
}

// openWatches opens watches on one connection, and reads the first reply of each.
func (s *Target) openWatches(ctx context.Context, count int) ([]bootstorev1.BootstoreService_WatchClient, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	api := bootstorev1.NewBootstoreServiceClient(conn)
	watches := make([]bootstorev1.BootstoreService_WatchClient, count)
	return watches, atOnce(count, func(i int) error {
		watch, err := api.Watch(ctx, &bootstorev1.WatchRequest{Cluster: "watched"})
		if err != nil {
			return busyIfUnavailable(err)
		}
		watches[i] = watch
		_, err = watch.Recv()
		return busyIfUnavailable(err)
	})
}

// stalledReaders asks for large replies over REST, gRPC and boot links, and reads none.
func (s *Target) stalledReaders(ctx context.Context) error {
	resolve := fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(withContent), withContent)
	return atOnce(32, func(i int) error {
		pool := fmt.Sprintf("p%d", i)
		return errors.Join(
			s.stallREST(ctx, "POST /v1/clusters/fleet/pools:resolve", "fleet", resolve),
			s.stallREST(ctx, "GET /v1/clusters/large/pools/"+pool+"/userdata", "large", "\r\n"),
			sendAndStall(ctx, s.BootAddr, "GET "+s.largePaths[i]+" HTTP/1.1\r\nHost: h\r\n\r\n"),
			s.stallGRPCRead(ctx, pool),
		)
	})
}

func (s *Target) stallGRPCRead(ctx context.Context, pool string) error {
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	const method = bootstorev1.BootstoreService_GetUserData_FullMethodName
	stream, err := conn.NewStream(withToken(ctx, s.tokens["large"]), &grpc.StreamDesc{}, method)
	if err != nil {
		return busyIfUnavailable(err)
	}
	return stream.SendMsg(&bootstorev1.GetUserDataRequest{Cluster: "large", Pool: pool})
}

// stalledSenders begins a chunked upload, a large one and 64 small ones, and finishes none.
func (s *Target) stalledSenders(ctx context.Context) error {
	const apply = "POST /v1/clusters/stalled/pools:apply"
	start := strings.Repeat(" ", 100_000)
	return errors.Join(
		s.stallREST(ctx, apply, "stalled", "Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n"),
		s.stallREST(ctx, apply, "stalled", "Content-Length: 67108864\r\n\r\n"+start),
		atOnce(64, func(int) error { return s.stallREST(ctx, apply, "stalled", "Content-Length: 262144\r\n\r\n{") }),
	)
}

// oneByteConnections opens 10,050 connections to the boot listener, and 1,500 to each listener of the API.
func (s *Target) oneByteConnections(ctx context.Context) error {
	counts := map[string]int{s.BootAddr: 10_050, s.httpAddr(): 1500, s.GRPCAddr: 1500}
	for address, count := range counts {
		for range count {
			if err := sendAndStall(ctx, address, "G"); err != nil {
				return err
			}
		}
	}
	return nil
}
