package client

import (
	"context"
	"math/rand/v2"
	"path"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// retry repeats a call that ends in UNAVAILABLE, if it is safe to repeat or never reached a server.
func retry(limit time.Duration) grpc.UnaryClientInterceptor {
	return func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		giveUp := time.Now().Add(limit)
		for attempt := 0; ; attempt++ {
			var reached peer.Peer
			err := invoke(ctx, method, request, reply, conn, append([]grpc.CallOption{grpc.Peer(&reached)}, opts...)...)
			if status.Code(err) != codes.Unavailable || reached.Addr != nil && !repeatable(method, request) ||
				time.Now().After(giveUp) || !pause(ctx, attempt) {
				return err
			}
		}
	}
}

// repeatable reports whether a second call answers as the first would have. With
// an expected revision it would not: a first call that landed makes it stale.
func repeatable(method string, request any) bool {
	switch request := request.(type) {
	case *bootstorev1.PutUserDataRequest:
		return request.ExpectedRevision == nil
	case *bootstorev1.RollbackPoolRequest:
		return request.ExpectedRevision == nil
	case *bootstorev1.ApplyPoolsRequest:
		for _, write := range request.GetPools() {
			if write.ExpectedRevision != nil {
				return false
			}
		}
	}
	described := bootstorev1.File_bootstore_v1_service_proto.Services().Get(0).Methods().ByName(protoreflect.Name(path.Base(method)))
	options, _ := described.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel() != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
}

// pause waits from 25 ms up to a second, or returns false if ctx ends first.
func pause(ctx context.Context, attempt int) bool {
	half := min(25*time.Millisecond<<min(attempt, 5), 500*time.Millisecond)
	select {
	case <-time.After(half + rand.N(half)):
		return true
	case <-ctx.Done():
		return false
	}
}
