package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/server/internal/authn"
	"github.com/bootstore/bootstore/storage"
)

const maxTTL = 100 * 366 * 24 * time.Hour

// CreateToken implements the RPC.
func (s *Service) CreateToken(ctx context.Context, req *bootstorev1.CreateTokenRequest) (*bootstorev1.Token, error) {
	expiry, err := expiryAfter(req.GetTtl())
	if err != nil {
		return nil, err
	}
	token, secret, err := s.Authority.Issue(ctx, callerOf(ctx), authn.Identity{
		TokenID:    storage.TokenID{Cluster: req.GetCluster(), Name: req.GetName()},
		Role:       req.GetRole(),
		ExpireTime: expiry,
	})
	if err != nil {
		return nil, err
	}
	reply := tokenToProto(token)
	reply.Secret = &secret
	return reply, nil
}

// expiryAfter returns when a new token ends, or the zero time if it has no ttl.
func expiryAfter(ttl *durationpb.Duration) (time.Time, error) {
	if ttl == nil {
		return time.Time{}, nil
	}
	if !ttl.IsValid() || ttl.AsDuration() <= 0 || ttl.AsDuration() > maxTTL {
		return time.Time{}, errdefs.Invalid.Errorf(
			"a ttl must be above 0 and at most 100 years: leave it out for a token that does not expire")
	}
	return time.Now().Add(ttl.AsDuration()), nil
}

// ListTokens implements the RPC.
func (s *Service) ListTokens(ctx context.Context, req *bootstorev1.ListTokensRequest) (*bootstorev1.ListTokensResponse, error) {
	cluster := req.GetCluster()
	if cluster != "" {
		if err := names.CheckCluster(cluster); err != nil {
			return nil, err
		}
	}
	scope := "tokens " + cluster
	tokens, next, err := paginate(ctx, req, scope, storage.Token.String, func(after string, _ int) ([]storage.Token, error) {
		return s.tokensAfter(ctx, cluster, after)
	})
	if err != nil {
		return nil, err
	}
	return &bootstorev1.ListTokensResponse{Tokens: convertAll(tokens, tokenToProto), NextPageToken: next}, nil
}

// tokensAfter returns the stored and built-in tokens in order, only those for one cluster unless that is "".
func (s *Service) tokensAfter(ctx context.Context, cluster, after string) ([]storage.Token, error) {
	tokens, err := s.Store.Tokens.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, identity := range s.Authority.BuiltIn() {
		tokens = append(tokens, storage.Token{TokenID: identity.TokenID, Role: int32(identity.Role)})
	}
	tokens = slices.DeleteFunc(tokens, func(token storage.Token) bool {
		return token.String() <= after || cluster != "" && token.Cluster != cluster
	})
	slices.SortFunc(tokens, func(a, b storage.Token) int { return strings.Compare(a.String(), b.String()) })
	return tokens, nil
}

// RevokeToken implements the RPC.
func (s *Service) RevokeToken(ctx context.Context, req *bootstorev1.RevokeTokenRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, s.Authority.Revoke(ctx, storage.TokenID{Cluster: req.GetCluster(), Name: req.GetName()})
}
