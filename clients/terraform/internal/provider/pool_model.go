package provider

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/resourcevalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/limits"
	"github.com/bootstore/bootstore/internal/userdata"
)

// poolModel is a bootstore_pool. Only a configuration has the write-only payloads, and never a plan or state.
type poolModel struct {
	poolFacts
	UserData         types.String `tfsdk:"user_data"`
	UserDataBase64   types.String `tfsdk:"user_data_base64"`
	UserDataWO       types.String `tfsdk:"user_data_wo"`
	UserDataBase64WO types.String `tfsdk:"user_data_base64_wo"`
	Exact            types.Bool   `tfsdk:"exact"`
	Force            types.Bool   `tfsdk:"force"`
	Note             types.String `tfsdk:"note"`
	BootOutput       types.Bool   `tfsdk:"boot_output"`
	Autoscaler       types.Map    `tfsdk:"autoscaler"`
}

// poolFacts is what the resource and the data source share: which pool it is, and its current revision.
type poolFacts struct {
	ID       types.String `tfsdk:"id"`
	Cluster  types.String `tfsdk:"cluster"`
	Name     types.String `tfsdk:"name"`
	Revision types.Int64  `tfsdk:"revision"`
	Digest   types.String `tfsdk:"digest"`
	Format   types.String `tfsdk:"format"`
}

const (
	poolIDDescription   = "CLUSTER/POOL, for a stub's pool_id."
	revisionDescription = "The current revision."
	digestDescription   = "The current content, as sha256:<hex>."
	formatDescription   = "The detected format of the current content."
)

func (*poolResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "A group of machines that boot from the same userData. Each change of the payload adds a revision.",
		Attributes: map[string]schema.Attribute{
			"id":        idAttribute(poolIDDescription),
			"cluster":   nameAttribute("cluster"),
			"name":      nameAttribute("pool"),
			"user_data": schema.StringAttribute{Description: "The payload, as text.", Optional: true},
			"user_data_base64": schema.StringAttribute{
				Description: "The payload in base64, for gzip and other bytes that are not UTF-8.",
				Optional:    true,
			},
			"user_data_wo": schema.StringAttribute{
				Description: "Like user_data, but kept out of plans and the state.",
				Optional:    true,
				Sensitive:   true,
				WriteOnly:   true,
			},
			"user_data_base64_wo": schema.StringAttribute{
				Description: "Like user_data_base64, but kept out of plans and the state.",
				Optional:    true,
				Sensitive:   true,
				WriteOnly:   true,
			},
			"exact": schema.BoolAttribute{Description: "Store the bytes neither cleaned nor checked.", Optional: true},
			"force": schema.BoolAttribute{
				Description: "Store a payload that the pool's following stubs could not boot.",
				Optional:    true,
			},
			"note": schema.StringAttribute{Description: "One line for the history of the next revision.", Optional: true},
			"boot_output": schema.BoolAttribute{
				Description: "Keep the end of a failed boot's output. By default the cluster's setting applies.",
				Optional:    true,
			},
			"autoscaler": autoscalerAttribute("The pool's own autoscaler options."),
			"revision":   schema.Int64Attribute{Description: revisionDescription, Computed: true},
			"digest":     schema.StringAttribute{Description: digestDescription, Computed: true},
			"format":     schema.StringAttribute{Description: formatDescription, Computed: true},
		},
	}
}

func (*poolResource) ConfigValidators(context.Context) []resource.ConfigValidator {
	return []resource.ConfigValidator{resourcevalidator.ExactlyOneOf(
		path.MatchRoot("user_data"),
		path.MatchRoot("user_data_base64"),
		path.MatchRoot("user_data_wo"),
		path.MatchRoot("user_data_base64_wo"),
	)}
}

func (f *poolFacts) id() poolID {
	return poolID{cluster: f.Cluster.ValueString(), pool: f.Name.ValueString()}
}

// expectedRevision is the revision at which the pool was last seen, or 0 if there was no pool.
func (f *poolFacts) expectedRevision() *uint32 { return new(uint32(f.Revision.ValueInt64())) }

func (f *poolFacts) request() *bootstorev1.GetPoolRequest {
	return &bootstorev1.GetPoolRequest{Cluster: f.Cluster.ValueString(), Pool: f.Name.ValueString()}
}

func factsOf(pool *bootstorev1.Pool) poolFacts {
	return poolFacts{
		ID:       types.StringValue(poolID{cluster: pool.GetCluster(), pool: pool.GetName()}.String()),
		Cluster:  types.StringValue(pool.GetCluster()),
		Name:     types.StringValue(pool.GetName()),
		Revision: types.Int64Value(int64(pool.GetRevision())),
		Digest:   types.StringValue(pool.GetDigest()),
		Format:   types.StringValue(pool.GetFormat()),
	}
}

// refresh takes all but the payload from the server. What another has written may hold secrets, so a change of the
// payload shows only in the digest.
func (m *poolModel) refresh(pool *bootstorev1.Pool) {
	m.poolFacts = factsOf(pool)
	m.BootOutput = types.BoolPointerValue(pool.BootOutput)
	m.Autoscaler = refreshAutoscaler(m.Autoscaler, pool.GetAutoscaler())
}

// isContentKnown reports whether a configuration already says what to store.
func (m *poolModel) isContentKnown() bool {
	return !m.UserData.IsUnknown() && !m.UserDataBase64.IsUnknown() &&
		!m.UserDataWO.IsUnknown() && !m.UserDataBase64WO.IsUnknown() && !m.Exact.IsUnknown()
}

// payload returns the bytes of the one payload argument that is set.
func (m *poolModel) payload() ([]byte, error) {
	if text := cmp.Or(m.UserData.ValueString(), m.UserDataWO.ValueString()); text != "" {
		return []byte(text), nil
	}
	data, err := base64.StdEncoding.DecodeString(cmp.Or(m.UserDataBase64.ValueString(), m.UserDataBase64WO.ValueString()))
	if err != nil {
		return nil, fmt.Errorf("the payload is not in base64: %w", err)
	}
	return data, nil
}

// content returns what the server would store. With a refusal of the checks, it returns the content too.
func (m *poolModel) content() (userdata.Cleaned, error) {
	data, err := m.payload()
	switch {
	case err != nil:
		return userdata.Cleaned{}, err
	case len(data) == 0:
		return userdata.Cleaned{}, errors.New("the payload is empty")
	case len(data) > limits.Payload:
		return userdata.Cleaned{}, fmt.Errorf("the payload has %d bytes; the limit is %d MiB", len(data), limits.Payload>>20)
	case m.Exact.ValueBool():
		return userdata.Cleaned{Data: data}, nil
	default:
		return userdata.Clean(data)
	}
}

// writeRequest stores a configuration's payload, unless the pool is no longer at the expected revision.
func (m *poolModel) writeRequest(expectedRevision *uint32) (*bootstorev1.ApplyPoolsRequest, error) {
	data, err := m.payload()
	if err != nil {
		return nil, err
	}
	write := &bootstorev1.PoolWrite{
		Name:             m.Name.ValueString(),
		Content:          &bootstorev1.PoolWrite_UserData{UserData: data},
		ExpectedRevision: expectedRevision,
	}
	return &bootstorev1.ApplyPoolsRequest{
		Cluster: m.Cluster.ValueString(),
		Pools:   []*bootstorev1.PoolWrite{write},
		Exact:   m.Exact.ValueBool(),
		Force:   m.Force.ValueBool(),
		Note:    m.Note.ValueString(),
	}, nil
}
