package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/bootstore/bootstore/internal/duration"
	"github.com/bootstore/bootstore/internal/names"
)

// idAttribute is unknown until its resource is created, and then stays.
func idAttribute(description string) schema.StringAttribute {
	return schema.StringAttribute{
		Description:   description,
		Computed:      true,
		PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
	}
}

// nameAttribute is the name of a cluster, pool or token. Another name means another resource.
func nameAttribute(kind string) schema.StringAttribute {
	return schema.StringAttribute{
		Description:   "The " + kind + "'s name, a DNS label.",
		Required:      true,
		Validators:    checkedBy(func(name string) error { return names.Check(kind, name) }),
		PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()},
	}
}

// stringCheck makes a validator of a function. Terraform validates again once a value is known.
type stringCheck func(string) error

func checkedBy(check stringCheck) []validator.String { return []validator.String{check} }

func (stringCheck) Description(context.Context) string { return "must be valid in bootstore" }

func (c stringCheck) MarkdownDescription(ctx context.Context) string { return c.Description(ctx) }

func (c stringCheck) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if err := c(req.ConfigValue.ValueString()); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid "+req.Path.String(), err.Error())
	}
}

// poolID names a pool.
type poolID struct{ cluster, pool string }

func (id poolID) String() string { return id.cluster + "/" + id.pool }

func parsePoolID(text string) (poolID, error) {
	cluster, pool, ok := strings.Cut(text, "/")
	if !ok {
		return poolID{}, fmt.Errorf("%.70q is not a pool's id, which has the form CLUSTER/POOL", text)
	}
	return poolID{cluster: cluster, pool: pool}, names.CheckCluster(cluster, pool)
}

func parseDuration(text string) (time.Duration, error) {
	parsed, err := duration.Parse(text)
	if err != nil || parsed < 0 {
		return 0, fmt.Errorf("%.40q is not a duration such as 90s, 12h or 30d", text)
	}
	return parsed, nil
}

// nullIfEmpty is for a text that the API leaves empty where a configuration leaves it out.
func nullIfEmpty(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}

// knownStrings returns those elements of a map of strings that are known and not null.
func knownStrings(values types.Map) map[string]string {
	known := map[string]string{}
	for key, value := range values.Elements() {
		text, ok := value.(types.String)
		if ok && !text.IsNull() && !text.IsUnknown() {
			known[key] = text.ValueString()
		}
	}
	return known
}
