package api

import (
	"context"
	"fmt"
	"log/slog"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage"
)

// maxAuditedPools is the most pools that the line of a batch names. The pools' history has the rest.
const maxAuditedPools = 100

// audit logs one line for a call, whether it succeeded or not.
func (c *guardedCall) audit(ctx context.Context, reply any, code codes.Code) {
	attrs := []slog.Attr{
		slog.String("method", c.name),
		slog.String("code", code.String()),
	}
	if subject := c.caller.Subject; subject != nil {
		attrs = append(attrs, slog.String("subject", subject.Name), slog.String("issuer", subject.Issuer))
	} else {
		attrs = append(attrs, slog.String("token", c.caller.String()))
	}
	attrs = append(attrs, slog.String("peer", c.peerAddress(ctx)))
	attrs = append(attrs, auditedNames(c.request)...)
	if request, ok := c.request.(*bootstorev1.RevokeLinksRequest); ok && request.GetRevision() != 0 {
		attrs = append(attrs, slog.Any("only_revision", request.GetRevision()))
	}
	if code == codes.OK {
		attrs = append(attrs, auditedOutcome(reply)...)
	}
	if request, ok := c.request.(interface{ GetValidateOnly() bool }); ok && request.GetValidateOnly() {
		attrs = append(attrs, slog.Bool("validate_only", true))
	}
	c.log.LogAttrs(ctx, slog.LevelInfo, "audit", attrs...)
}

// auditedNames returns the names in a request. It leaves out an invalid one, which may be a secret in the wrong field.
func auditedNames(request any) []slog.Attr {
	var attrs []slog.Attr
	addIfValid := func(key, name string) {
		if names.Check(key, name) == nil {
			attrs = append(attrs, slog.String(key, name))
		}
	}
	if request, ok := request.(interface{ GetCluster() string }); ok {
		addIfValid("cluster", request.GetCluster())
	}
	if request, ok := request.(interface{ GetPool() string }); ok {
		addIfValid("pool", request.GetPool())
	}
	if request, ok := request.(interface{ GetName() string }); ok {
		addIfValid("name", request.GetName())
	}
	return attrs
}

// auditedOutcome returns what a successful call changed.
func auditedOutcome(reply any) []slog.Attr {
	switch reply := reply.(type) {
	case *bootstorev1.Pool:
		attrs := []slog.Attr{slog.Any("revision", reply.GetRevision()), slog.String("digest", reply.GetDigest())}
		if rollout := reply.GetRollout(); rollout != nil {
			attrs = append(attrs, slog.Any("candidate", rollout.GetRevision()), slog.String("rollout", rollout.GetState().String()))
		}
		return attrs
	case *bootstorev1.Blob:
		return []slog.Attr{slog.String("digest", reply.GetDigest())}
	case *bootstorev1.Token:
		attrs := []slog.Attr{slog.String("role", reply.GetRole().String())}
		if expiry := reply.GetExpireTime(); expiry != nil {
			attrs = append(attrs, slog.Time("expire_time", expiry.AsTime()))
		}
		return attrs
	case *bootstorev1.CollectResponse:
		return []slog.Attr{slog.Any("removed", reply.GetRemovedBlobs())}
	case *bootstorev1.PrunePoolResponse:
		return []slog.Attr{slog.Int("pruned", len(reply.GetPruned()))}
	case *bootstorev1.ApplyPoolsResponse:
		return auditedBatch(reply.GetPools())
	default:
		return nil
	}
}

func auditedBatch(pools []*bootstorev1.Pool) []slog.Attr {
	changed := 0
	var revisions []string
	for _, pool := range pools {
		if pool.GetUnchanged() {
			continue
		}
		changed++
		if len(revisions) < maxAuditedPools {
			revisions = append(revisions, fmt.Sprintf("%s@%d", pool.GetName(), pool.GetRevision()))
		}
	}
	return []slog.Attr{slog.Int("changed", changed), slog.Any("revisions", revisions)}
}

// AuditRolloutEnd logs the end of a rollout that its machines decided. The line is that of the call that would have
// had the same effect, without a token.
func AuditRolloutEnd(log *slog.Logger, pool storage.Pool) {
	method := "AbortRollout"
	if pool.Rollout.State == storage.Promoted {
		method = "PromoteRollout"
	}
	attrs := []slog.Attr{
		slog.String("method", method),
		slog.String("code", codes.OK.String()),
		slog.String("cluster", pool.Cluster),
		slog.String("pool", pool.Name),
		slog.String("reason", pool.Rollout.Reason),
	}
	outcome := &bootstorev1.Pool{
		Revision: pool.Current.Number,
		Digest:   pool.Current.Digest.String(),
		Rollout:  rolloutToProto(pool.Rollout),
	}
	log.LogAttrs(context.Background(), slog.LevelInfo, "audit", append(attrs, auditedOutcome(outcome)...)...)
}

// peerAddress returns where a call came from.
func (c *guardedCall) peerAddress(ctx context.Context) string {
	if c.local != nil {
		return c.local.Peer
	}
	remote, _ := peer.FromContext(ctx)
	return remote.Addr.String()
}
