// Package provider lets Terraform and OpenTofu manage clusters, pools, stubs and tokens.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/bootstore/bootstore/clients/client"
	"github.com/bootstore/bootstore/clients/internal/endpoint"
)

// Address is the provider's source address. Its host is a reserved name, so no public registry can supply it.
const Address = "bootstore.internal/bootstore/bootstore"

// New returns the provider.
func New() provider.Provider { return bootstoreProvider{} }

type bootstoreProvider struct{}

// settings is the provider's block. Each argument has the name of the CLI's flag.
type settings struct {
	Server            types.String `tfsdk:"server"`
	ServerCA          types.String `tfsdk:"server_ca"`
	InsecurePlaintext types.Bool   `tfsdk:"insecure_plaintext"`
	Token             types.String `tfsdk:"token"`
	TokenFile         types.String `tfsdk:"token_file"`
	RetryFor          types.String `tfsdk:"retry_for"`
}

var serverArguments = endpoint.Settings{Server: "server", CA: "server_ca", Plaintext: "insecure_plaintext"}

func (bootstoreProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "bootstore"
}

func (bootstoreProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "Stores machine bootstrap data in bootstore. Each argument defaults to BOOTSTORE_<ARGUMENT>.",
		Attributes: map[string]schema.Attribute{
			"server": schema.StringAttribute{
				Description: "HOST:PORT or URL of the gRPC API. The default is " + client.DefaultAddress + ".",
				Optional:    true,
			},
			"server_ca": schema.StringAttribute{
				Description: "A file of PEM certificates to trust for the server. It turns TLS on for loopback too.",
				Optional:    true,
			},
			"insecure_plaintext": schema.BoolAttribute{Description: "Use no TLS, even off loopback.", Optional: true},
			"token":              schema.StringAttribute{Description: "The bearer token.", Optional: true, Sensitive: true},
			"token_file": schema.StringAttribute{
				Description: "A file with the token. It is read for each call, so the token may change during a run.",
				Optional:    true,
			},
			"retry_for": schema.StringAttribute{
				Description: "How long to retry while the server is unavailable. The default is 30s.",
				Optional:    true,
			},
		},
	}
}

func (bootstoreProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return &clusterResource{} },
		func() resource.Resource { return &poolResource{} },
		func() resource.Resource { return &stubResource{} },
		func() resource.Resource { return &tokenResource{} },
	}
}

func (bootstoreProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &poolDataSource{} },
	}
}

func (bootstoreProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	// The same run may create the server. New resources can be planned without it, and no default may take its place.
	if !req.Config.Raw.IsFullyKnown() {
		return
	}
	var given settings
	resp.Diagnostics.Append(req.Config.Get(ctx, &given)...)
	if resp.Diagnostics.HasError() {
		return
	}
	server, err := given.connect()
	if err != nil {
		resp.Diagnostics.AddError("Invalid settings for bootstore", err.Error())
		return
	}
	resp.ResourceData = server
	resp.DataSourceData = server
}

func (s settings) connect() (connection, error) {
	config, err := s.clientConfig(os.Getenv)
	if err != nil {
		return connection{}, err
	}
	config.Address, err = serverArguments.Resolve(config)
	if err != nil {
		return connection{}, err
	}
	api, err := client.New(config)
	return connection{api: api, config: config}, err
}

// clientConfig fills in what the block leaves out from the CLI's environment variables.
func (s settings) clientConfig(getenv func(string) string) (client.Config, error) {
	config := client.Config{
		Address:           cmp.Or(s.Server.ValueString(), getenv("BOOTSTORE_SERVER"), client.DefaultAddress),
		CAFile:            cmp.Or(s.ServerCA.ValueString(), getenv("BOOTSTORE_SERVER_CA")),
		InsecurePlaintext: s.InsecurePlaintext.ValueBool(),
		Token:             s.Token.ValueString(),
		TokenFile:         s.TokenFile.ValueString(),
	}
	switch {
	case !s.Token.IsNull() && !s.TokenFile.IsNull():
		return config, errors.New("set either token or token_file, not both")
	case !s.Token.IsNull() || !s.TokenFile.IsNull():
		// Even if the block's token is empty, one from the environment must not take its place.
	case getenv("BOOTSTORE_TOKEN_FILE") != "":
		config.TokenFile = getenv("BOOTSTORE_TOKEN_FILE")
	case getenv("BOOTSTORE_TOKEN") != "":
		config.Token = getenv("BOOTSTORE_TOKEN")
	default:
		return config, errors.New("there is no token: set token_file, token, BOOTSTORE_TOKEN_FILE or BOOTSTORE_TOKEN")
	}

	if text := getenv("BOOTSTORE_INSECURE_PLAINTEXT"); text != "" && s.InsecurePlaintext.IsNull() {
		isOn, err := strconv.ParseBool(text)
		if err != nil {
			return config, fmt.Errorf("BOOTSTORE_INSECURE_PLAINTEXT is %q, not true or false", text)
		}
		config.InsecurePlaintext = isOn
	}
	if text := cmp.Or(s.RetryFor.ValueString(), getenv("BOOTSTORE_RETRY_FOR")); text != "" {
		retryFor, err := parseDuration(text)
		if err != nil {
			return config, fmt.Errorf("retry_for: %w", err)
		}
		config.RetryFor = cmp.Or(retryFor, -1) // To the client, 0 means its default.
	}
	return config, nil
}
