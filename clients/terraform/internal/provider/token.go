package provider

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/roles"
)

// tokenResource is bootstore_token.
type tokenResource struct{ connection }

type tokenModel struct {
	ID          types.String `tfsdk:"id"`
	Name        types.String `tfsdk:"name"`
	Cluster     types.String `tfsdk:"cluster"`
	Role        types.String `tfsdk:"role"`
	TTL         types.String `tfsdk:"ttl"`
	RenewBefore types.String `tfsdk:"renew_before"`
	Secret      types.String `tfsdk:"secret"`
	CreateTime  types.String `tfsdk:"create_time"`
	ExpireTime  types.String `tfsdk:"expire_time"`
}

func (*tokenResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "bootstore_token"
}

func (*tokenResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	cluster := nameAttribute("cluster")
	cluster.Description = "The only cluster that the token is for. By default it is for all."
	cluster.Required = false
	cluster.Optional = true
	positiveDuration := checkedBy(func(text string) error {
		duration, err := parseDuration(text)
		if err == nil && duration == 0 {
			return errors.New("the duration must be more than 0")
		}
		return err
	})
	resp.Schema = schema.Schema{
		Description: "A credential for the API.",
		Attributes: map[string]schema.Attribute{
			"id":      idAttribute("CLUSTER/NAME, or NAME for a token for all clusters."),
			"name":    nameAttribute("token"),
			"cluster": cluster,
			"role": schema.StringAttribute{
				Description:   "view, read, write or admin.",
				Required:      true,
				Validators:    []validator.String{stringvalidator.OneOf(slices.Sorted(slices.Values(roles.Names()))...)},
				PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()},
			},
			"ttl": schema.StringAttribute{
				Description: "How long the token works. By default it does not expire.",
				Optional:    true,
				Validators:  positiveDuration,
			},
			"renew_before": schema.StringAttribute{
				Description: "Plan a new token this long before the token expires.",
				Optional:    true,
				Validators:  append(slices.Clip(positiveDuration), stringvalidator.AlsoRequires(path.MatchRoot("ttl"))),
			},
			"secret": schema.StringAttribute{
				Description: "The bearer token. It is null after an import.",
				Computed:    true,
				Sensitive:   true,
			},
			"create_time": schema.StringAttribute{Description: "When the token was created.", Computed: true},
			"expire_time": schema.StringAttribute{Description: "When the token ends, if it has a ttl.", Computed: true},
		},
	}
}

// durationOf returns a validated duration, or 0 for one that is null or unknown.
func durationOf(value types.String) time.Duration {
	duration, _ := parseDuration(value.ValueString())
	return duration
}

func timeValue(at *timestamppb.Timestamp) types.String {
	if at == nil {
		return types.StringNull()
	}
	return types.StringValue(at.AsTime().Format(time.RFC3339Nano))
}

// ModifyPlan replaces a token that is due for renewal, or is to have another ttl.
func (r *tokenResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var plan, state tokenModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if ttl := durationOf(plan.TTL); ttl > 0 && durationOf(plan.RenewBefore) >= ttl {
		resp.Diagnostics.AddAttributeError(path.Root("renew_before"), "Invalid renew_before", "It must be less than ttl.")
	}
	// Terraform also plans the second half of a replacement without a state.
	if req.State.Raw.IsNull() {
		r.previewCreate(ctx, &plan, &resp.Diagnostics)
		return
	}
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	if resp.Diagnostics.HasError() {
		return
	}
	switch {
	case !state.hasTTL(plan.TTL):
		resp.RequiresReplace.Append(path.Root("ttl"))
	case state.expiresBy(time.Now().Add(durationOf(plan.RenewBefore))):
		plan.ExpireTime = types.StringUnknown()
		resp.RequiresReplace.Append(path.Root("expire_time"))
	default:
		state.Name = plan.Name
		state.Cluster = plan.Cluster
		state.Role = plan.Role
		state.RenewBefore = plan.RenewBefore
		plan = state
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, &plan)...)
}

// previewCreate fails the plan if the caller may not create the token, as when it would outlive the caller's own.
// A replacement would find that out only after it has revoked the token that works.
func (r *tokenResource) previewCreate(ctx context.Context, plan *tokenModel, diags *diag.Diagnostics) {
	if r.api == nil || plan.Cluster.IsUnknown() || plan.Role.IsUnknown() || plan.TTL.IsUnknown() {
		return
	}
	// The server checks the caller's rights before the name, and creates no token without a name.
	request := plan.createRequest()
	request.Name = ""
	if _, err := r.api.CreateToken(ctx, request); status.Code(err) == codes.PermissionDenied {
		r.addError(diags, "Cannot create token "+plan.Name.ValueString(), err)
	}
}

func (m *tokenModel) createRequest() *bootstorev1.CreateTokenRequest {
	role, _ := roles.Named(m.Role.ValueString()) // The schema has checked it.
	request := &bootstorev1.CreateTokenRequest{
		Name:    m.Name.ValueString(),
		Cluster: m.Cluster.ValueString(),
		Role:    role,
	}
	if !m.TTL.IsNull() {
		request.Ttl = durationpb.New(durationOf(m.TTL))
	}
	return request
}

// hasTTL reports whether the token of a state was created with this ttl. That of an imported token is the time
// from its creation to its end, which lacks what the server took to store it.
func (m *tokenModel) hasTTL(ttl types.String) bool {
	if ttl.IsUnknown() || ttl.IsNull() != m.TTL.IsNull() {
		return false
	}
	difference := durationOf(ttl) - durationOf(m.TTL)
	if isImported := m.Secret.IsNull(); isImported {
		return difference.Abs() < time.Minute
	}
	return difference == 0
}

func (m *tokenModel) expiresBy(deadline time.Time) bool {
	end, err := time.Parse(time.RFC3339, m.ExpireTime.ValueString())
	return err == nil && !end.After(deadline)
}

// refresh takes what the server knows of a token.
func (m *tokenModel) refresh(token *bootstorev1.Token) {
	m.ID = types.StringValue(strings.TrimPrefix(token.GetCluster()+"/"+token.GetName(), "/"))
	m.Name = types.StringValue(token.GetName())
	m.Cluster = nullIfEmpty(token.GetCluster())
	m.Role = types.StringValue(roles.Name(token.GetRole()))
	m.CreateTime = timeValue(token.GetCreateTime())
	m.ExpireTime = timeValue(token.GetExpireTime())
}

func (r *tokenResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan tokenModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	if resp.Diagnostics.HasError() {
		return
	}
	token, err := r.api.CreateToken(ctx, plan.createRequest())
	if err != nil {
		r.addError(&resp.Diagnostics, "Cannot create token "+plan.Name.ValueString(), err)
		return
	}
	plan.refresh(token)
	plan.Secret = types.StringValue(token.GetSecret())
	resp.Diagnostics.Append(resp.State.Set(ctx, &plan)...)
}

// find returns a token, or nil if there is none.
func (r *tokenResource) find(ctx context.Context, cluster, name string) (*bootstorev1.Token, error) {
	tokens, err := r.api.Tokens(ctx, cluster)
	for _, token := range tokens {
		if token.GetCluster() == cluster && token.GetName() == name {
			return token, nil
		}
	}
	return nil, err
}

// exists reports whether the token of a state is neither revoked nor expired. A later one of its name is another.
func (r *tokenResource) exists(ctx context.Context, state *tokenModel) (bool, error) {
	token, err := r.find(ctx, state.Cluster.ValueString(), state.Name.ValueString())
	return token != nil && timeValue(token.GetCreateTime()).Equal(state.CreateTime), err
}

func (r *tokenResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state tokenModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	r.requireClient(&resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	exists, err := r.exists(ctx, &state)
	if err != nil {
		r.addError(&resp.Diagnostics, "Cannot read token "+state.ID.ValueString(), err)
	} else if !exists {
		resp.State.RemoveResource(ctx)
	}
}

// Update only records renew_before. A token itself never changes.
func (*tokenResource) Update(_ context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
}

func (r *tokenResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state tokenModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	if resp.Diagnostics.HasError() {
		return
	}
	exists, err := r.exists(ctx, &state)
	if exists {
		request := &bootstorev1.RevokeTokenRequest{Cluster: state.Cluster.ValueString(), Name: state.Name.ValueString()}
		_, err = r.api.RevokeToken(ctx, request)
	}
	if err != nil && !isNotFound(err) {
		r.addError(&resp.Diagnostics, "Cannot revoke token "+state.ID.ValueString(), err)
	}
}

func (r *tokenResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	const summary = "Cannot import the token"
	r.requireClient(&resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	cluster, name, hasCluster := strings.Cut(req.ID, "/")
	if !hasCluster {
		cluster = ""
		name = req.ID
	}
	token, err := r.find(ctx, cluster, name)
	if err != nil {
		r.addError(&resp.Diagnostics, summary, err)
		return
	}
	if token == nil {
		resp.Diagnostics.AddError(summary, "There is no such token. The id is CLUSTER/NAME, or NAME for a token for all clusters.")
		return
	}
	var state tokenModel
	state.refresh(token)
	if token.GetExpireTime() != nil {
		ttl := token.GetExpireTime().AsTime().Sub(token.GetCreateTime().AsTime())
		state.TTL = types.StringValue(max(ttl.Round(time.Second), time.Second).String())
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, &state)...)
}
