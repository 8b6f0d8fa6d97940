package client

import (
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/proto"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// BackupTo writes a backup of a cluster, or of everything if that is "". After
// DATA_LOSS it is complete but for what the error names; after other errors, useless.
func (c *Client) BackupTo(ctx context.Context, cluster string, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Backup(ctx, &bootstorev1.BackupRequest{Cluster: cluster})
	if err != nil {
		return err
	}
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			_, err = out.Write(chunk.GetData())
		}
		if err != nil {
			return err
		}
	}
}

// RestoreFrom sends a backup with the settings of request.
func (c *Client) RestoreFrom(ctx context.Context, request *bootstorev1.RestoreRequest, in io.Reader) (*bootstorev1.RestoreResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Restore(ctx)
	if err != nil {
		return nil, err
	}
	for {
		chunk := proto.CloneOf(request)
		if chunk.Data, err = io.ReadAll(io.LimitReader(in, 256<<10)); err != nil {
			return nil, err
		}
		// If the server has ended the call, its reply says why.
		if stream.Send(chunk) != nil || len(chunk.GetData()) == 0 {
			return stream.CloseAndRecv()
		}
	}
}
