package api

import (
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/autoscaler"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/storage"
)

const maxWaitReason = 300

var errNotASetting = errdefs.Invalid.Errorf("only a pool's five autoscaler options and boot_output can be changed here")

// UpdatePool implements the RPC.
func (s *Service) UpdatePool(ctx context.Context, req *bootstorev1.UpdatePoolRequest) (*bootstorev1.Pool, error) {
	edits, err := editsOf(req.GetSettings(), req.GetUpdateMask())
	if err != nil {
		return nil, err
	}
	pool, err := s.Store.PoolWriter.Edit(ctx, targetOf(req, req.ExpectedRevision), edits)
	if err != nil {
		return nil, explainOwnerError(err)
	}
	return s.poolToProto(pool), nil
}

// editsOf returns what an update changes. Without a mask, that is what the settings have.
func editsOf(settings *bootstorev1.Pool, mask *fieldmaskpb.FieldMask) (storage.PoolEdits, error) {
	given, err := autoscaler.Texts(settings.GetAutoscaler())
	if err != nil {
		return storage.PoolEdits{}, err
	}
	changeable := &bootstorev1.Pool{Autoscaler: settings.GetAutoscaler()}
	if settings != nil {
		changeable.BootOutput = settings.BootOutput
	}
	if mask == nil && proto.Size(settings) > proto.Size(changeable) {
		return storage.PoolEdits{}, errNotASetting
	}
	if len(mask.GetPaths()) == 0 {
		return storage.PoolEdits{
			Autoscaler:     given,
			SetsBootOutput: changeable.BootOutput != nil,
			BootOutput:     changeable.BootOutput,
		}, nil
	}
	edits := storage.PoolEdits{Autoscaler: map[string]string{}, BootOutput: changeable.BootOutput}
	for _, path := range mask.GetPaths() {
		isKnown := path == "*" || path == "boot_output"
		edits.SetsBootOutput = edits.SetsBootOutput || isKnown
		for _, option := range autoscaler.Options() {
			if path == "*" || path == "autoscaler" || path == "autoscaler."+option.Field() {
				edits.Autoscaler[option.Name()] = given[option.Name()]
				isKnown = true
			}
		}
		if !isKnown {
			return storage.PoolEdits{}, errNotASetting
		}
	}
	return edits, nil
}

// ReportDelivery implements the RPC.
func (s *Service) ReportDelivery(ctx context.Context, req *bootstorev1.ReportDeliveryRequest) (*emptypb.Empty, error) {
	reports := map[string]storage.Delivery{}
	for name, report := range req.GetPools() {
		if max(len(report.GetWaitReason()), len(report.GetHoldReason())) > maxWaitReason {
			return nil, errdefs.Invalid.Errorf("a reason has more than %d bytes", maxWaitReason)
		}
		reports[name] = storage.Delivery{
			Revision:   report.GetRevision(),
			WaitReason: report.GetWaitReason(),
			HoldReason: report.GetHoldReason(),
		}
	}
	return &emptypb.Empty{}, s.Store.PoolWriter.ReportDelivery(ctx, req.GetCluster(), reports)
}
