package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
)

// poolDataSource reads a pool that something else writes.
type poolDataSource struct{ server connection }

func (*poolDataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "bootstore_pool"
}

func (*poolDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "The current revision of a pool that is managed elsewhere.",
		Attributes: map[string]schema.Attribute{
			"cluster":  schema.StringAttribute{Description: "The cluster's name.", Required: true},
			"name":     schema.StringAttribute{Description: "The pool's name.", Required: true},
			"id":       schema.StringAttribute{Description: poolIDDescription, Computed: true},
			"revision": schema.Int64Attribute{Description: revisionDescription, Computed: true},
			"digest":   schema.StringAttribute{Description: digestDescription, Computed: true},
			"format":   schema.StringAttribute{Description: formatDescription, Computed: true},
		},
	}
}

func (d *poolDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.server, _ = req.ProviderData.(connection)
}

func (d *poolDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var config poolFacts
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	d.server.requireClient(&resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	pool, err := d.server.api.GetPool(ctx, config.request())
	if err != nil {
		d.server.addError(&resp.Diagnostics, fmt.Sprintf("Cannot read pool %s", config.id()), err)
		return
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, factsOf(pool))...)
}
