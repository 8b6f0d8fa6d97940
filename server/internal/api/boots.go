package api

import (
	"context"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
)

// bootCost is about what a listed boot takes beyond smallItemCost. Its output is held as bytes, as text and encoded.
const bootCost = 3 * storage.MaxBootOutput

var bootStates = map[storage.BootState]bootstorev1.BootState{
	storage.BootStarted:   bootstorev1.BootState_BOOT_STATE_STARTED,
	storage.BootSucceeded: bootstorev1.BootState_BOOT_STATE_SUCCEEDED,
	storage.BootFailed:    bootstorev1.BootState_BOOT_STATE_FAILED,
}

// ListBoots implements the RPC.
func (s *Service) ListBoots(ctx context.Context, req *bootstorev1.ListBootsRequest) (*bootstorev1.ListBootsResponse, error) {
	state, err := bootStateFromProto(req.GetState())
	if err != nil {
		return nil, err
	}
	scope := "boots " + req.GetCluster() + "/" + req.GetPool()
	positionOf := func(boot storage.Boot) string { return strconv.FormatUint(boot.Position, 10) }
	boots, next, err := paginate(ctx, req, scope, positionOf, func(after string, limit int) ([]storage.Boot, error) {
		if err := callOf(ctx).lease.Add(ctx, int64(limit)*bootCost); err != nil {
			return nil, err
		}
		before, err := strconv.ParseUint(after, 10, 64)
		if err != nil { // the first page
			before = math.MaxUint64
		}
		query := storage.BootQuery{After: req.GetAfterPosition(), Before: before, State: state, Limit: limit}
		return s.Store.Boots.List(ctx, req.GetCluster(), req.GetPool(), query)
	})
	if err != nil {
		return nil, err
	}
	toProto := func(boot storage.Boot) *bootstorev1.Boot { return bootToProto(req.GetPool(), boot) }
	reply := &bootstorev1.ListBootsResponse{Boots: convertAll(boots, toProto), NextPageToken: next}
	if err := callOf(ctx).lease.Add(ctx, escapeCost(reply)); err != nil {
		return nil, err
	}
	return reply, nil
}

// escapeCost is what a reply takes beyond bootCost if machines have sent characters that are not printable. In JSON
// each becomes an escape of up to six bytes for each of its own, and the REST gateway holds that text twice.
func escapeCost(reply *bootstorev1.ListBootsResponse) int64 {
	var cost int64
	for _, boot := range reply.GetBoots() {
		for _, r := range boot.GetMachine() + boot.GetOutput() {
			if !strconv.IsPrint(r) {
				cost += int64(2 * len(`\u0000`) * utf8.RuneLen(r))
			}
		}
	}
	return cost
}

// bootStateFromProto returns 0 for no state.
func bootStateFromProto(given bootstorev1.BootState) (storage.BootState, error) {
	for state, name := range bootStates {
		if name == given {
			return state, nil
		}
	}
	if given != bootstorev1.BootState_BOOT_STATE_UNSPECIFIED {
		return 0, errdefs.Invalid.Errorf("there is no boot state %d", given)
	}
	return 0, nil
}

func bootToProto(pool string, b storage.Boot) *bootstorev1.Boot {
	return &bootstorev1.Boot{
		Pool:       pool,
		Machine:    b.Machine,
		Revision:   b.Revision,
		State:      bootStates[b.State],
		ExitStatus: b.ExitStatus,
		StartTime:  timeToProto(b.StartTime),
		EndTime:    timeToProto(b.EndTime),
		Output:     strings.ToValidUTF8(string(b.Output), "\ufffd"),
		Position:   b.Position,
	}
}

func bootCountsToProto(a storage.Activity) *bootstorev1.BootCounts {
	return &bootstorev1.BootCounts{Succeeded: a.Succeeded, Failed: a.Failed}
}
