package provider

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/policy"
)

// clusterResource is bootstore_cluster.
type clusterResource struct{ connection }

type clusterModel struct {
	ID                 types.String `tfsdk:"id"`
	Name               types.String `tfsdk:"name"`
	Region             types.String `tfsdk:"region"`
	Tolerations        types.Set    `tfsdk:"tolerations"`
	RegionTolerations  types.Set    `tfsdk:"region_tolerations"`
	BootReports        types.Bool   `tfsdk:"boot_reports"`
	BootOutput         types.Bool   `tfsdk:"boot_output"`
	AutoscalerDefaults types.Map    `tfsdk:"autoscaler_defaults"`
}

var tolerationSyntax = regexp.MustCompile(`^[^=]+(=.*[^=])?$`)

func (*clusterResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "bootstore_cluster"
}

func (*clusterResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "A tenant, with its settings. A pool needs this resource only if its cluster has settings.",
		Attributes: map[string]schema.Attribute{
			"id":   idAttribute("The cluster's name."),
			"name": nameAttribute("cluster"),
			"region": schema.StringAttribute{
				Description:   "The region. Once set, it cannot change.",
				Optional:      true,
				Computed:      true,
				PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
			},
			"tolerations": schema.SetAttribute{
				Description: "The taints that the cluster tolerates, each KEY or KEY=VALUE.",
				ElementType: types.StringType,
				Optional:    true,
				Validators: []validator.Set{
					setvalidator.NoNullValues(),
					setvalidator.ValueStringsAre(stringvalidator.RegexMatches(tolerationSyntax, "must be KEY or KEY=VALUE")),
				},
			},
			"region_tolerations": schema.SetAttribute{
				Description: "The tolerations that the server's policy has added for the region.",
				ElementType: types.StringType,
				Computed:    true,
			},
			"boot_reports": schema.BoolAttribute{
				Description: "Whether stubs report how their boot ended. The default is true.",
				Optional:    true,
				Computed:    true,
				Default:     booldefault.StaticBool(true),
			},
			"boot_output": schema.BoolAttribute{
				Description: "Keep the end of a failed boot's output, for pools that do not say otherwise.",
				Optional:    true,
				Computed:    true,
				Default:     booldefault.StaticBool(false),
			},
			"autoscaler_defaults": autoscalerAttribute("The autoscaler options of pools that do not set their own."),
		},
	}
}

// ModifyPlan refuses a change of the region. To replace the cluster for that would delete its pools and tokens.
func (*clusterResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() || req.State.Raw.IsNull() {
		return
	}
	var plan, state clusterModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	if resp.Diagnostics.HasError() || !plan.Name.Equal(state.Name) {
		return
	}
	if state.Region.ValueString() != "" && !plan.Region.IsUnknown() && !plan.Region.Equal(state.Region) {
		resp.Diagnostics.AddAttributeError(path.Root("region"), "A region cannot change",
			fmt.Sprintf("Cluster %s is in region %s. For another region, make another cluster.", state.Name, state.Region))
	}
	// Only a change of the tolerations changes which of them are left to the region.
	if plan.Tolerations.Equal(state.Tolerations) && plan.Region.Equal(state.Region) {
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("region_tolerations"), state.RegionTolerations)...)
	}
}

func (r *clusterResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var name string
	resp.Diagnostics.Append(req.Plan.GetAttribute(ctx, path.Root("name"), &name)...)
	if resp.Diagnostics.HasError() {
		return
	}
	_, err := r.api.GetCluster(ctx, &bootstorev1.GetClusterRequest{Cluster: name})
	switch {
	case err == nil:
		resp.Diagnostics.AddError(fmt.Sprintf("Cluster %s exists already", name),
			"It was left as it is. To manage it here, import it by its name. "+
				"The first pool of a cluster creates it, so make each pool refer to the cluster's resource.")
	case isNotFound(err):
		r.apply(ctx, req.Plan, &resp.State, &resp.Diagnostics)
	default:
		r.addError(&resp.Diagnostics, "Cannot read cluster "+name, err)
	}
}

func (r *clusterResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.apply(ctx, req.Plan, &resp.State, &resp.Diagnostics)
}

func (r *clusterResource) apply(ctx context.Context, planned tfsdk.Plan, state *tfsdk.State, diags *diag.Diagnostics) {
	var plan clusterModel
	diags.Append(planned.Get(ctx, &plan)...)
	if diags.HasError() {
		return
	}
	cluster, err := r.put(ctx, &plan)
	if err != nil {
		r.addError(diags, "Cannot set up cluster "+plan.Name.ValueString(), err)
		return
	}
	plan.ID = plan.Name
	plan.Region = types.StringValue(cluster.GetRegion())
	if plan.RegionTolerations.IsUnknown() {
		plan.RegionTolerations = setOf(without(tolerationsOf(cluster), stringsOf(plan.Tolerations)))
	}
	diags.Append(state.Set(ctx, &plan)...)
}

func (r *clusterResource) put(ctx context.Context, plan *clusterModel) (*bootstorev1.Cluster, error) {
	defaults, err := autoscalerFromMap(plan.AutoscalerDefaults)
	if err != nil {
		return nil, err
	}
	settings := &bootstorev1.Cluster{
		Region:             plan.Region.ValueString(),
		AutoscalerDefaults: defaults,
		DisableBootReports: !plan.BootReports.ValueBool(),
		BootOutput:         plan.BootOutput.ValueBool(),
	}
	for _, text := range stringsOf(plan.Tolerations) {
		key, value, _ := strings.Cut(text, "=")
		settings.Tolerations = append(settings.Tolerations, &bootstorev1.Toleration{Key: key, Value: value})
	}
	return r.api.PutCluster(ctx, &bootstorev1.PutClusterRequest{Cluster: plan.Name.ValueString(), Settings: settings})
}

func (r *clusterResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state clusterModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	r.requireClient(&resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	cluster, err := r.api.GetCluster(ctx, &bootstorev1.GetClusterRequest{Cluster: state.Name.ValueString()})
	if isNotFound(err) {
		resp.State.RemoveResource(ctx)
		return
	}
	if err != nil {
		r.addError(&resp.Diagnostics, "Cannot read cluster "+state.Name.ValueString(), err)
		return
	}
	state.refresh(cluster)
	resp.Diagnostics.Append(resp.State.Set(ctx, &state)...)
}

func (m *clusterModel) refresh(cluster *bootstorev1.Cluster) {
	m.ID = m.Name
	m.Region = types.StringValue(cluster.GetRegion())
	m.BootReports = types.BoolValue(!cluster.GetDisableBootReports())
	m.BootOutput = types.BoolValue(cluster.GetBootOutput())
	m.AutoscalerDefaults = refreshAutoscaler(m.AutoscalerDefaults, cluster.GetAutoscalerDefaults())
	m.RegionTolerations = setOf(stringsOf(m.RegionTolerations)) // It is null after an import.
	own := without(tolerationsOf(cluster), stringsOf(m.RegionTolerations))
	if len(own) > 0 || !m.Tolerations.IsNull() {
		m.Tolerations = setOf(own)
	}
}

// Delete leaves a cluster alone that still has pools, since those are not this configuration's.
func (r *clusterResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var name string
	resp.Diagnostics.Append(req.State.GetAttribute(ctx, path.Root("name"), &name)...)
	if resp.Diagnostics.HasError() {
		return
	}
	_, err := r.api.DeleteCluster(ctx, &bootstorev1.DeleteClusterRequest{Cluster: name})
	if err != nil && !isNotFound(err) {
		r.addError(&resp.Diagnostics, "Cannot delete cluster "+name, err)
	}
}

func (*clusterResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resource.ImportStatePassthroughID(ctx, path.Root("name"), req, resp)
}

// tolerationsOf returns a cluster's tolerations as KEY or KEY=VALUE, each once.
func tolerationsOf(cluster *bootstorev1.Cluster) []string {
	var texts []string
	for _, toleration := range cluster.GetTolerations() {
		texts = append(texts, policy.Toleration{Key: toleration.GetKey(), Value: toleration.GetValue()}.String())
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func without(texts, unwanted []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return slices.Contains(unwanted, text) })
}

func stringsOf(set types.Set) []string {
	var texts []string
	for _, element := range set.Elements() {
		if text, ok := element.(types.String); ok {
			texts = append(texts, text.ValueString())
		}
	}
	return texts
}

func setOf(texts []string) types.Set {
	elements := make([]attr.Value, len(texts))
	for i, text := range texts {
		elements[i] = types.StringValue(text)
	}
	return types.SetValueMust(types.StringType, elements)
}
