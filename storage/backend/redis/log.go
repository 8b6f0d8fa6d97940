package redis

import (
	"context"
	"errors"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/bootstore/bootstore/storage/backend"
)

// position reads a stream ID, which is an offset and a mark. "" is the zero Position.
func position(id string) backend.Position {
	first, second, _ := strings.Cut(id, "-")
	offset, _ := strconv.ParseUint(first, 10, 64)
	mark, _ := strconv.ParseUint(second, 10, 32)
	return backend.Position{Offset: offset, Mark: uint32(mark)}
}

const headScript = refuseReplica + `
return redis.call('GET', KEYS[1]) or ''`

// headReplies has a reply for each partition that was asked for.
type headReplies [backend.Partitions]*goredis.Cmd

// Head implements backend.Log. The partitions of one node share a request, since they are all polled at once.
func (b *Backend) Head(ctx context.Context, partition int) (backend.Position, error) {
	var head string
	err := b.call(ctx, partition, callTimeout, func(ctx context.Context, node *goredis.Client) error {
		if err := b.inspectOnce(ctx, partition, node); err != nil {
			return err
		}
		replies, err := b.heads.read(ctx, node, []int{partition}, func(ctx context.Context, partitions []int) (headReplies, error) {
			return readHeads(ctx, node, partitions)
		})
		if err != nil {
			return err
		}
		head, err = replies[partition].Text()
		return err
	})
	return position(head), err
}

// readHeads sends the script's text, because a pipeline cannot recover from a script that Redis has forgotten.
func readHeads(ctx context.Context, node *goredis.Client, partitions []int) (headReplies, error) {
	var replies headReplies
	pipeline := node.Pipeline()
	for _, partition := range partitions {
		replies[partition] = pipeline.Eval(ctx, headScript, []string{key(partition, headKey)})
	}
	_, err := pipeline.Exec(ctx)
	if _, isRefusal := errors.AsType[goredis.Error](err); isRefusal {
		return replies, nil // It may concern only some partitions, and is in their replies.
	}
	return replies, err
}

// Entries implements backend.Log.
func (b *Backend) Entries(ctx context.Context, partition int, offset uint64, limit int) (entries []backend.Entry, err error) {
	var messages []goredis.XMessage
	err = b.call(ctx, partition, callTimeout, func(ctx context.Context, node *goredis.Client) (err error) {
		messages, err = node.XRangeN(ctx, key(partition, logKey), strconv.FormatUint(offset, 10), "+", int64(limit)).Result()
		return err
	})
	for _, message := range messages {
		data, _ := message.Values["e"].(string)
		entries = append(entries, backend.Entry{End: position(message.ID), Data: []byte(data)})
	}
	return entries, err
}
