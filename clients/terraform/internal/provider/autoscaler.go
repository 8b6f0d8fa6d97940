package provider

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"google.golang.org/protobuf/proto"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/autoscaler"
)

// autoscalerAttribute is a map from the autoscaler's options to their values.
func autoscalerAttribute(description string) schema.MapAttribute {
	var keys []string
	for _, option := range autoscaler.Options() {
		keys = append(keys, option.Field())
	}
	return schema.MapAttribute{
		Description:   description,
		ElementType:   types.StringType,
		Optional:      true,
		Validators:    []validator.Map{mapvalidator.KeysAre(stringvalidator.OneOf(keys...))},
		PlanModifiers: []planmodifier.Map{autoscalerPlanner{}},
	}
}

// autoscalerPlanner refuses invalid options, and plans no change for another spelling, such as 10m for 10m0s.
type autoscalerPlanner struct{}

func (autoscalerPlanner) Description(context.Context) string { return "ignores how a value is spelled" }

func (p autoscalerPlanner) MarkdownDescription(ctx context.Context) string { return p.Description(ctx) }

func (autoscalerPlanner) PlanModifyMap(_ context.Context, req planmodifier.MapRequest, resp *planmodifier.MapResponse) {
	wanted, err := autoscalerFromMap(req.ConfigValue)
	if err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid autoscaler option", err.Error())
		return
	}
	values := slices.Collect(maps.Values(req.ConfigValue.Elements()))
	isKnown := !req.ConfigValue.IsUnknown() && !slices.ContainsFunc(values, attr.Value.IsUnknown)
	// Terraform lets a provider keep the earlier value only if neither is null.
	if isKnown && !req.ConfigValue.IsNull() && !req.StateValue.IsNull() && standsFor(req.StateValue, wanted) {
		resp.PlanValue = req.StateValue
	}
}

func autoscalerFromMap(values types.Map) (*bootstorev1.AutoscalerOptions, error) {
	texts := knownStrings(values)
	options := &bootstorev1.AutoscalerOptions{}
	for _, option := range autoscaler.Options() {
		if err := option.SetTyped(options, texts[option.Field()]); err != nil {
			return nil, err
		}
	}
	return options, nil
}

// standsFor reports whether a map holds exactly these options, which may be nil.
func standsFor(values types.Map, options *bootstorev1.AutoscalerOptions) bool {
	held, err := autoscalerFromMap(values)
	return err == nil && proto.Equal(held, cmp.Or(options, &bootstorev1.AutoscalerOptions{}))
}

// refreshAutoscaler returns the server's options as a map. If they have not changed, it keeps their spelling.
func refreshAutoscaler(earlier types.Map, options *bootstorev1.AutoscalerOptions) types.Map {
	if standsFor(earlier, options) {
		return earlier
	}
	values := map[string]attr.Value{}
	for _, option := range autoscaler.Options() {
		if text := option.Text(options); text != "" {
			values[option.Field()] = types.StringValue(text)
		}
	}
	return types.MapValueMust(types.StringType, values)
}
