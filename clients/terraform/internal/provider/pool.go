package provider

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

// poolResource is bootstore_pool. Its schema is in pool_model.go, and its plan in pool_plan.go.
type poolResource struct{ connection }

func (*poolResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "bootstore_pool"
}

func (r *poolResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.apply(ctx, req.Config, req.Plan, &poolModel{}, &resp.State, &resp.Diagnostics)
}

func (r *poolResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var earlier poolModel
	resp.Diagnostics.Append(req.State.Get(ctx, &earlier)...)
	if resp.Diagnostics.HasError() {
		return
	}
	if _, err := r.getUnadopted(ctx, earlier.request()); err != nil {
		r.addWriteError(&resp.Diagnostics, &earlier, &earlier, err)
		return
	}
	r.apply(ctx, req.Config, req.Plan, &earlier, &resp.State, &resp.Diagnostics)
}

func (r *poolResource) getUnadopted(ctx context.Context, request *bootstorev1.GetPoolRequest) (*bootstorev1.Pool, error) {
	pool, err := r.api.GetPool(ctx, request)
	if err != nil {
		return nil, err
	}
	return pool, adoptedError(pool)
}

// apply writes the payload and then the settings, each only if the plan changes it.
func (r *poolResource) apply(
	ctx context.Context, configured tfsdk.Config, planned tfsdk.Plan, earlier *poolModel,
	state *tfsdk.State, diags *diag.Diagnostics,
) {
	var config, plan poolModel
	diags.Append(configured.Get(ctx, &config)...)
	diags.Append(planned.Get(ctx, &plan)...)
	if diags.HasError() {
		return
	}
	if plan.Revision.IsUnknown() {
		pool, err := r.write(ctx, &config, earlier.expectedRevision())
		if err != nil {
			r.addWriteError(diags, earlier, &config, err)
			return
		}
		plan.poolFacts = factsOf(pool)
	}
	// The revision is recorded even if the settings fail. The next refresh shows which of them are missing.
	diags.Append(state.Set(ctx, &plan)...)
	if err := r.updateSettings(ctx, earlier, &plan); err != nil {
		r.addError(diags, fmt.Sprintf("Cannot change the settings of pool %s", plan.id()), err)
	}
}

func (r *poolResource) write(ctx context.Context, config *poolModel, expectedRevision *uint32) (*bootstorev1.Pool, error) {
	request, err := config.writeRequest(expectedRevision)
	if err != nil {
		return nil, err
	}
	reply, err := r.api.ApplyPools(ctx, request)
	if err != nil {
		return nil, err
	}
	return reply.GetPools()[0], nil
}

func (r *poolResource) updateSettings(ctx context.Context, earlier, plan *poolModel) error {
	options, err := autoscalerFromMap(plan.Autoscaler)
	if err != nil {
		return err
	}
	if plan.BootOutput.Equal(earlier.BootOutput) && standsFor(earlier.Autoscaler, options) {
		return nil
	}
	_, err = r.api.UpdatePool(ctx, &bootstorev1.UpdatePoolRequest{
		Cluster:          plan.Cluster.ValueString(),
		Pool:             plan.Name.ValueString(),
		Settings:         &bootstorev1.Pool{Autoscaler: options, BootOutput: plan.BootOutput.ValueBoolPointer()},
		UpdateMask:       &fieldmaskpb.FieldMask{Paths: []string{"autoscaler", "boot_output"}},
		ExpectedRevision: plan.expectedRevision(),
	})
	return err
}

func (r *poolResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state poolModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	r.requireClient(&resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	pool, err := r.api.GetPool(ctx, state.request())
	if isNotFound(err) {
		resp.State.RemoveResource(ctx)
		return
	}
	if err != nil {
		r.addError(&resp.Diagnostics, fmt.Sprintf("Cannot read pool %s", state.id()), err)
		return
	}
	if pool.GetDigest() != state.Digest.ValueString() {
		resp.Diagnostics.AddWarning(fmt.Sprintf("Pool %s was changed outside of this configuration", state.id()),
			fmt.Sprintf("%q wrote revision %d. To see what it changed, run:\n  bootstore diff -c %s %s %d %d",
				pool.GetAuthor(), pool.GetRevision(),
				pool.GetCluster(), pool.GetName(), state.Revision.ValueInt64(), pool.GetRevision()))
	}
	state.refresh(pool)
	resp.Diagnostics.Append(resp.State.Set(ctx, &state)...)
}

func (r *poolResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state poolModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	if resp.Diagnostics.HasError() {
		return
	}
	pool, err := r.api.GetPool(ctx, state.request())
	if pool.GetSource() != nil {
		resp.Diagnostics.AddWarning(fmt.Sprintf("Pool %s was not deleted", state.id()),
			"Gardener has adopted it, so it was only removed from the state.")
		return
	}
	if err == nil {
		_, err = r.api.DeletePool(ctx, &bootstorev1.DeletePoolRequest{
			Cluster:          pool.GetCluster(),
			Pool:             pool.GetName(),
			ExpectedRevision: state.expectedRevision(),
		})
	}
	if err != nil && !isNotFound(err) {
		r.addWriteError(&resp.Diagnostics, &state, &state, err)
	}
}

// ImportState takes CLUSTER/POOL or CLUSTER/POOL/ARGUMENT. An import cannot see the configuration, whose payload may
// be write-only. So it puts the payload into the state only if the id names an argument for it.
func (r *poolResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	const summary = "Cannot import the pool"
	r.requireClient(&resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	parts := strings.SplitN(req.ID, "/", 3)
	if len(parts) < 2 {
		resp.Diagnostics.AddError(summary, "The id must be CLUSTER/POOL, or CLUSTER/POOL/ARGUMENT.")
		return
	}
	pool, err := r.getUnadopted(ctx, &bootstorev1.GetPoolRequest{Cluster: parts[0], Pool: parts[1]})
	if err != nil {
		r.addError(&resp.Diagnostics, summary, err)
		return
	}
	state := poolModel{Autoscaler: types.MapNull(types.StringType)}
	state.refresh(pool)
	if len(parts) == 3 {
		if err := r.importPayload(ctx, &state, parts[2]); err != nil {
			r.addError(&resp.Diagnostics, summary, err)
			return
		}
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, &state)...)
}

func (r *poolResource) importPayload(ctx context.Context, state *poolModel, argument string) error {
	if argument != "user_data" && argument != "user_data_base64" {
		return fmt.Errorf("the id must end in /user_data or /user_data_base64, or be only %s for a write-only payload", state.id())
	}
	content, err := r.api.GetUserData(ctx, &bootstorev1.GetUserDataRequest{
		Cluster:  state.Cluster.ValueString(),
		Pool:     state.Name.ValueString(),
		Revision: *state.expectedRevision(),
	})
	switch {
	case err != nil:
		return err
	case argument == "user_data_base64":
		state.UserDataBase64 = types.StringValue(base64.StdEncoding.EncodeToString(content.GetUserData()))
	case utf8.Valid(content.GetUserData()):
		state.UserData = types.StringValue(string(content.GetUserData()))
	default:
		return fmt.Errorf("the payload is not UTF-8: import %s/user_data_base64", state.id())
	}
	return nil
}

// addWriteError says why a pool could not be changed. Earlier is its state, which is empty for a new pool.
func (r *poolResource) addWriteError(diags *diag.Diagnostics, earlier, wanted *poolModel, err error) {
	id := wanted.id()
	switch {
	case !isStale(err):
		r.addError(diags, fmt.Sprintf("Cannot change pool %s", id), err)
	case earlier.Revision.IsNull():
		diags.AddError(fmt.Sprintf("Pool %s exists already", id), "It was left as it is. "+wanted.importHint())
	default:
		diags.AddError(fmt.Sprintf("Pool %s has changed since it was read", id),
			fmt.Sprintf("It is no longer at revision %d, and was left as it is. Plan again.", earlier.Revision.ValueInt64()))
	}
}

// importHint names the id after whose import a configuration has an empty plan.
func (m *poolModel) importHint() string {
	id := m.id().String()
	switch {
	case !m.UserData.IsNull():
		id += "/user_data"
	case !m.UserDataBase64.IsNull():
		id += "/user_data_base64"
	}
	return "To manage it here, import it with the id " + id + "."
}

// adoptedError says why a pool that Gardener has adopted cannot be a resource. For any other pool it is nil.
func adoptedError(pool *bootstorev1.Pool) error {
	if pool.GetSource() == nil {
		return nil
	}
	return fmt.Errorf("the pool belongs to Gardener's Worker %q, and a resource would undo what Gardener writes, "+
		"such as a new CA: use the data source bootstore_pool instead", pool.GetSource().GetWorker())
}
