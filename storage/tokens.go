package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	recordv1 "github.com/bootstore/bootstore/gen/bootstore/record/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/internal/names"
	"github.com/bootstore/bootstore/storage/backend"
	"github.com/bootstore/bootstore/storage/internal/cache"
	"github.com/bootstore/bootstore/storage/internal/changelog"
	"github.com/bootstore/bootstore/storage/internal/records"
	"github.com/bootstore/bootstore/storage/internal/schema"
	"github.com/bootstore/bootstore/storage/internal/txn"
)

const maxCachedTokens = 10_000

// Tokens keeps API tokens. It holds only a proof of each token's secret.
type Tokens interface {
	// Create stores a token under a name that is not in use, or whose token has expired. It sets the CreateTime.
	Create(ctx context.Context, token Token) (Token, error)
	// Get returns the token with this id if matches accepts it, and else errdefs.NotFound. It may have expired.
	// Another replica's revocation shows once the change log brings it.
	Get(ctx context.Context, id TokenID, matches func(Token) bool) (Token, error)
	// List returns the tokens that have not expired, in any order.
	List(ctx context.Context) ([]Token, error)
	// Revoke ends a token for good. Its name is free again.
	Revoke(ctx context.Context, id TokenID) error
	// RemoveExpired deletes the records of the tokens that have expired.
	RemoveExpired(ctx context.Context) error
}

// Token is an API token.
type Token struct {
	TokenID
	Role       int32
	CreateTime time.Time
	// ExpireTime is zero for a token that does not expire. It is kept to the millisecond.
	ExpireTime time.Time
	Proof      []byte
}

// TokenID names a token. Cluster is empty for a token for all clusters.
type TokenID struct{ Cluster, Name string }

// String returns "cluster/name", by which tokens sort.
func (id TokenID) String() string { return id.Cluster + "/" + id.Name }

// Check refuses an id whose names are not DNS labels.
func (id TokenID) Check() error {
	if id.Cluster != "" {
		if err := names.CheckCluster(id.Cluster); err != nil {
			return err
		}
	}
	return names.Check("token", id.Name)
}

func parseTokenID(text string) TokenID {
	cluster, name, _ := strings.Cut(text, "/")
	return TokenID{Cluster: cluster, Name: name}
}

func (id TokenID) key() backend.Key { return schema.Tokens.Key(id.String()) }

func (id TokenID) describe() string {
	if id.Cluster == "" {
		return fmt.Sprintf("token %q for all clusters", id.Name)
	}
	return fmt.Sprintf("token %q for cluster %q", id.Name, id.Cluster)
}

func (id TokenID) notFound() error { return errdefs.NotFound.Errorf("there is no %s", id.describe()) }

func tokenOf(id TokenID, record *recordv1.Token) Token {
	return Token{
		TokenID:    id,
		Role:       record.GetRole(),
		CreateTime: timeOf(record.GetCreateTime()),
		ExpireTime: timeOf(record.GetExpireTime()),
		Proof:      record.GetProof(),
	}
}

type tokens struct {
	db          *txn.DB
	follower    *changelog.Follower
	cached      *cache.Cache[TokenID, Token]
	revocations *revocationKeeper
}

func newTokens(db *txn.DB, limiter *cache.Limiter, follower *changelog.Follower, revocations *revocationKeeper) tokens {
	cached := cache.NewCounted[TokenID, Token](limiter, "tokens", maxCachedTokens)
	return tokens{db: db, follower: follower, revocations: revocations, cached: cached}
}

// OnEvent implements changelog.Subscriber.
func (t tokens) OnEvent(_ string, event *recordv1.Event) {
	if event.GetKind() == recordv1.Event_KIND_TOKEN_REVOKED {
		t.cached.Invalidate(parseTokenID(event.GetName()))
	}
}

// Reset implements changelog.Subscriber.
func (t tokens) Reset() { t.cached.Reset() }

func (t tokens) Create(ctx context.Context, token Token) (Token, error) {
	id := token.TokenID
	if err := id.Check(); err != nil {
		return Token{}, err
	}
	options := txn.Options{Prefetch: []backend.Key{id.key()}}
	return txn.Update(ctx, t.db, schema.SystemSpace, options, func(tx *txn.Tx) (Token, error) {
		existing, err := txn.Load[recordv1.Token](tx.Reader, id.key())
		if err != nil {
			return Token{}, err
		}
		if existing != nil && !records.HasExpired(existing, tx.Now) {
			return Token{}, errdefs.Exists.Errorf("there is already a %s: revoke it, or choose another name", id.describe())
		}
		record := &recordv1.Token{Role: token.Role, CreateTime: tx.Now, Proof: token.Proof}
		if !token.ExpireTime.IsZero() {
			record.ExpireTime = token.ExpireTime.UnixMilli()
		}
		tx.Put(id.key(), record)
		return tokenOf(id, record), nil
	})
}

func (t tokens) Get(ctx context.Context, id TokenID, matches func(Token) bool) (Token, error) {
	if err := checkTokensCurrent(t.follower); err != nil {
		return Token{}, err
	}
	if token, ok := t.cached.Get(id); ok && matches(token) {
		return token, nil
	}
	if err := t.follower.Ready(schema.SystemSpace); err != nil {
		return Token{}, err // a wrong secret must not drop a token that cannot be loaded again
	}
	t.cached.Invalidate(id) // the name may have a new token
	token, err := t.cached.Load(ctx, schema.SystemSpace, id, func(ctx context.Context) (Token, error) {
		record, err := loadToken(t.db.Unpinned(ctx, schema.SystemSpace), id)
		if err == nil && t.revocations.isRevoked(record.GetProof()) {
			return Token{}, id.notFound()
		}
		return tokenOf(id, record), err
	})
	if err != nil {
		return Token{}, err
	}
	if !matches(token) {
		return Token{}, id.notFound()
	}
	return token, nil
}

func loadToken(r *txn.Reader, id TokenID) (*recordv1.Token, error) {
	record, err := txn.Load[recordv1.Token](r, id.key())
	if err == nil && record == nil {
		return nil, id.notFound()
	}
	return record, err
}

func (t tokens) List(ctx context.Context) ([]Token, error) {
	var all []Token
	now := t.db.Now()
	err := txn.Each(t.db.Unpinned(ctx, schema.SystemSpace), schema.Tokens, func(name string, record *recordv1.Token) {
		if !records.HasExpired(record, now) {
			all = append(all, tokenOf(parseTokenID(name), record))
		}
	})
	return all, err
}

func (t tokens) Revoke(ctx context.Context, id TokenID) error {
	if err := id.Check(); err != nil {
		return err
	}
	options := txn.Options{Prefetch: []backend.Key{id.key()}, AllowWhenFull: true, Priority: txn.Urgent}
	return t.db.Write(ctx, schema.SystemSpace, options, func(tx *txn.Tx) error {
		record, err := loadToken(tx.Reader, id)
		if err != nil {
			return err
		}
		records.RevokeToken(tx, id.String(), record)
		return nil
	})
}

func (t tokens) RemoveExpired(ctx context.Context) error {
	var expired []backend.Key
	now := t.db.Now()
	err := txn.Each(t.db.Unpinned(ctx, schema.SystemSpace), schema.Tokens, func(name string, record *recordv1.Token) {
		if records.HasExpired(record, now) {
			expired = append(expired, schema.Tokens.Key(name))
		}
	})
	if err != nil {
		return err
	}
	for keys := range slices.Chunk(expired, txn.StepSize) {
		options := txn.Options{Prefetch: keys, AllowWhenFull: true, MayBeLost: true, Priority: txn.Step}
		err := t.db.Write(ctx, schema.SystemSpace, options, func(tx *txn.Tx) error { return deleteIfExpired(tx, keys) })
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteIfExpired looks at each token again, since its name may have a new one by now.
// An expired token needs no tombstone: it does not work, wherever it comes back from.
func deleteIfExpired(tx *txn.Tx, keys []backend.Key) error {
	for _, key := range keys {
		record, err := txn.Load[recordv1.Token](tx.Reader, key)
		if err != nil {
			return err
		}
		if records.HasExpired(record, tx.Now) {
			tx.Delete(key)
		}
	}
	return nil
}
