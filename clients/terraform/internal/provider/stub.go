package provider

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/bootlink"
	"github.com/bootstore/bootstore/internal/placeholder"
	"github.com/bootstore/bootstore/internal/stub"
	"github.com/bootstore/bootstore/internal/userdata"
)

// stubResource is bootstore_stub. As a data source it would be unknown whenever its pool changes, which defeats a
// following stub, and a one-time stub would be another in each plan.
type stubResource struct{ connection }

type stubModel struct {
	PoolID   types.String `tfsdk:"pool_id"`
	Revision types.Int64  `tfsdk:"revision"`
	Follow   types.Bool   `tfsdk:"follow"`
	Cloud    types.String `tfsdk:"cloud"`
	Client   types.String `tfsdk:"client"`
	Machine  types.String `tfsdk:"machine"`
	Once     types.Bool   `tfsdk:"once"`
	Set      types.Map    `tfsdk:"set"`
	Content  types.String `tfsdk:"content"`
}

func (*stubResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "bootstore_stub"
}

func (*stubResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "A small userData that fetches a pool's payload, for a launch template or one machine.",
		Attributes: map[string]schema.Attribute{
			"pool_id": schema.StringAttribute{
				Description: "The pool's id, CLUSTER/POOL.",
				Required:    true,
				Validators: checkedBy(func(id string) error {
					_, err := parsePoolID(id)
					return err
				}),
				// A pool that is created again has the same id but other links. Its id is unknown in that plan.
				PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()},
			},
			"revision": schema.Int64Attribute{
				Description: "Pin the stub to this revision. Set either this or follow.",
				Optional:    true,
				Validators:  []validator.Int64{int64validator.Between(1, math.MaxUint32)},
			},
			"follow": schema.BoolAttribute{Description: "Boot whatever the pool serves at that time.", Optional: true},
			"cloud": schema.StringAttribute{
				Description: "Fail unless the stub fits this cloud, such as aws.",
				Optional:    true,
				Validators:  checkedBy(func(cloud string) error { return stub.Target{Cloud: cloud}.Validate() }),
			},
			"client": schema.StringAttribute{
				Description: "Who reads the stub, where the payload does not show that.",
				Optional:    true,
				Validators:  checkedBy(func(name string) error { return stub.Target{Client: userdata.Client(name)}.Validate() }),
			},
			"machine": schema.StringAttribute{
				Description: "Make the stub for the one machine of this name.",
				Optional:    true,
				Validators:  checkedBy(bootlink.CheckMachine),
			},
			"once": schema.BoolAttribute{
				Description: "With machine: end the link once the machine has the payload.",
				Optional:    true,
			},
			"set": schema.MapAttribute{
				Description: "Values that fill in <<KEY>> on the machine.",
				ElementType: types.StringType,
				Optional:    true,
				Sensitive:   true,
				Validators: []validator.Map{
					mapvalidator.NoNullValues(),
					mapvalidator.KeysAre(stringvalidator.RegexMatches(withoutEquals, "must have no =")),
				},
			},
			"content": schema.StringAttribute{Description: "The stub. It is a credential.", Computed: true, Sensitive: true},
		},
	}
}

// withoutEquals matches what can stand before the = of KEY=VALUE.
var withoutEquals = regexp.MustCompile(`^[^=]*$`)

func (*stubResource) ValidateConfig(
	ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse,
) {
	var config stubModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	if resp.Diagnostics.HasError() {
		return
	}
	if err := config.validate(); err != nil {
		resp.Diagnostics.AddError("Invalid stub", err.Error())
	}
}

// validate checks the arguments that are known against each other. It has no default for the revision, since a
// stub that did not refer to it would fall behind its pool.
func (m *stubModel) validate() error {
	isPinned := !m.Revision.IsNull() && !m.Revision.IsUnknown()
	switch {
	case m.Follow.ValueBool() && isPinned:
		return errors.New("a stub either follows the pool or is pinned to a revision, not both")
	case m.Revision.IsNull() && !m.Follow.IsUnknown() && !m.Follow.ValueBool():
		return errors.New("set revision to the pool's revision, or set follow = true")
	case m.Once.ValueBool() && !m.Machine.IsUnknown() && m.Machine.ValueString() == "":
		return errors.New("a one-time stub is for one machine: set machine")
	}
	_, err := placeholder.ParseValues(m.assignments())
	return err
}

// assignments returns the known values as KEY=VALUE, in order.
func (m *stubModel) assignments() []string {
	var assignments []string
	for key, value := range knownStrings(m.Set) {
		assignments = append(assignments, key+"="+value)
	}
	slices.Sort(assignments)
	return assignments
}

// fetch asks the server for the stub, and sets the content.
func (r *stubResource) fetch(ctx context.Context, model *stubModel) error {
	id, err := parsePoolID(model.PoolID.ValueString())
	if err != nil {
		return err
	}
	reply, err := r.api.GetStub(ctx, &bootstorev1.GetStubRequest{
		Cluster:  id.cluster,
		Pool:     id.pool,
		Revision: uint32(model.Revision.ValueInt64()),
		Follow:   model.Follow.ValueBool(),
		Cloud:    model.Cloud.ValueString(),
		Client:   model.Client.ValueString(),
		Machine:  model.Machine.ValueString(),
		Once:     model.Once.ValueBool(),
		Set:      model.assignments(),
	})
	if err != nil {
		return err
	}
	model.Content = types.StringValue(string(reply.GetStub()))
	return nil
}

func (r *stubResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.apply(ctx, req.Plan, &resp.State, &resp.Diagnostics)
}

func (r *stubResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.apply(ctx, req.Plan, &resp.State, &resp.Diagnostics)
}

func (r *stubResource) apply(ctx context.Context, planned tfsdk.Plan, state *tfsdk.State, diags *diag.Diagnostics) {
	var plan stubModel
	diags.Append(planned.Get(ctx, &plan)...)
	if diags.HasError() {
		return
	}
	if err := r.fetch(ctx, &plan); err != nil {
		r.addError(diags, "Cannot make a stub for pool "+plan.PoolID.ValueString(), err)
		return
	}
	diags.Append(state.Set(ctx, &plan)...)
}

// Read asks for the stub again. That gives the same bytes, unless its link was revoked or the server has a new CA
// or the like. A one-time stub stays as it is, because each request gives another.
func (r *stubResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state stubModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	r.requireClient(&resp.Diagnostics)
	if resp.Diagnostics.HasError() || state.Once.ValueBool() {
		return
	}
	err := r.fetch(ctx, &state)
	summary := fmt.Sprintf("Cannot refresh a stub for pool %s", state.PoolID.ValueString())
	switch status.Code(err) {
	case codes.OK:
		resp.Diagnostics.Append(resp.State.Set(ctx, &state)...)
	case codes.NotFound:
		resp.State.RemoveResource(ctx)
	case codes.FailedPrecondition:
		// The pool now has content without a stub, for example. An error would also stop the plan that repairs that.
		resp.Diagnostics.AddWarning(summary, messageOf(err))
	default:
		r.addError(&resp.Diagnostics, summary, err)
	}
}

// Delete only forgets the stub. The server keeps no record of it, and machines may still be booting from it.
func (*stubResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}
