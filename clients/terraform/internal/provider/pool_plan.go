package provider

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/digest"
)

// ModifyPlan plans a new revision if the configured payload, once cleaned, is not what the server has. That needs
// only the digest from the state, so it also works for a write-only payload. Terraform calls it again during the
// apply, and so checks a payload that was not known before.
func (r *poolResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var config, plan, state poolModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	}
	if resp.Diagnostics.HasError() {
		return
	}
	isSamePool := plan.Cluster.Equal(state.Cluster) && plan.Name.Equal(state.Name)
	if !isSamePool {
		state = poolModel{}
	}

	planContent(&config, &state, &plan, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.Plan.Set(ctx, &plan)...)
	canAsk := r.api != nil && !plan.Cluster.IsUnknown() && !plan.Name.IsUnknown()
	if resp.Diagnostics.HasError() || !canAsk || resp.Plan.Raw.Equal(req.State.Raw) {
		return
	}
	if isSamePool {
		r.previewUpdate(ctx, &config, &state, plan.Revision.IsUnknown(), &resp.Diagnostics)
	} else {
		r.previewCreate(ctx, &config, &resp.Diagnostics)
	}
}

// planContent leaves the planned revision unknown if there will be a write, and adds the findings of the checks.
// The digest is unknown too, because a write-only payload may be another by the time of the apply.
func planContent(config, state, plan *poolModel, diags *diag.Diagnostics) {
	plan.Revision = types.Int64Unknown()
	plan.Digest = types.StringUnknown()
	plan.Format = types.StringUnknown()
	if !config.isContentKnown() {
		return
	}
	content, err := config.content()
	if digest.Of(content.Data).String() == state.Digest.ValueString() {
		plan.poolFacts = state.poolFacts
		keepEquivalentPayload(plan, state, content.Data)
		return
	}
	// Terraform shows only the first of several warnings with one summary, so each has the pool's name.
	if err != nil {
		diags.AddError(fmt.Sprintf("The payload of pool %s is refused", config.Name), err.Error())
	} else if len(content.Warnings) > 0 {
		summary := fmt.Sprintf("The payload of pool %s may not do what you meant", config.Name)
		diags.AddWarning(summary, strings.Join(content.Warnings, "\n"))
	}
}

// keepEquivalentPayload plans no change of an argument whose text in the state is the same once it is cleaned.
// The texts differ after an import, and between two checkouts of a file with other line ends.
func keepEquivalentPayload(plan, state *poolModel, cleaned []byte) {
	if plan.UserData.Equal(state.UserData) && plan.UserDataBase64.Equal(state.UserDataBase64) {
		return
	}
	earlier, _ := state.content() // The checks may refuse what is stored already.
	if !bytes.Equal(earlier.Data, cleaned) {
		return
	}
	if !plan.UserData.IsNull() && !state.UserData.IsNull() {
		plan.UserData = state.UserData
	}
	if !plan.UserDataBase64.IsNull() && !state.UserDataBase64.IsNull() {
		plan.UserDataBase64 = state.UserDataBase64
	}
}

// previewCreate warns of a pool that is in the way. That is no error yet, since the same run may destroy it first.
func (r *poolResource) previewCreate(ctx context.Context, config *poolModel, diags *diag.Diagnostics) {
	_, err := r.api.GetPool(ctx, config.request())
	switch {
	case err == nil:
		diags.AddWarning(fmt.Sprintf("Pool %s exists already", config.id()),
			"The apply will fail, unless it destroys that pool first. "+config.importHint())
	case !isNotFound(err):
		r.addError(diags, fmt.Sprintf("Cannot read pool %s", config.id()), err)
	}
}

// previewUpdate adds what only the server knows about a change.
func (r *poolResource) previewUpdate(ctx context.Context, config, state *poolModel, writes bool, diags *diag.Diagnostics) {
	pool, err := r.api.GetPool(ctx, config.request())
	if err != nil {
		r.addError(diags, fmt.Sprintf("Cannot read pool %s", config.id()), err)
		return
	}
	if pool.GetSource() != nil {
		// An error would also stop `destroy`, which makes an ordinary plan first.
		diags.AddWarning(fmt.Sprintf("Pool %s cannot be changed", config.id()), adoptedError(pool).Error())
		return
	}
	if !writes {
		return
	}
	if rollout := pool.GetRollout(); rollout.GetState() == bootstorev1.RolloutState_ROLLOUT_STATE_RUNNING {
		diags.AddWarning(fmt.Sprintf("A new payload ends the rollout of pool %s", config.id()),
			fmt.Sprintf("Revision %d is on trial, and will be withdrawn.", rollout.GetRevision()))
	}
	if !config.isContentKnown() || config.Force.IsUnknown() {
		return
	}
	request, err := config.writeRequest(state.expectedRevision())
	if err == nil {
		request.ValidateOnly = true
		_, err = r.api.ApplyPools(ctx, request)
	}
	// A plan may run with a token that can only read. The apply then finds what the server refuses.
	if err != nil && status.Code(err) != codes.PermissionDenied {
		r.addWriteError(diags, state, config, err)
	}
}
