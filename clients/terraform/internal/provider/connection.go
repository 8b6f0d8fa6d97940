package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bootstore/bootstore/clients/client"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/apierror"
)

// connection gives a resource the provider's client.
type connection struct {
	// api is nil in a plan for which the provider's settings are not known yet. An apply always has it.
	api    *client.Client
	config client.Config
}

func (c *connection) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	*c, _ = req.ProviderData.(connection)
}

// requireClient adds an error if there is no client.
func (c *connection) requireClient(diags *diag.Diagnostics) {
	if c.api == nil {
		diags.AddError("The settings for bootstore are not known yet",
			"What is in bootstore cannot be read without them. First apply what they depend on, with -target.")
	}
}

// addError adds the error of a call. If that did not reach the server, it says which setting to change.
func (c *connection) addError(diags *diag.Diagnostics, summary string, err error) {
	diags.AddError(summary, messageOf(serverArguments.Explain(c.config, err)))
}

// messageOf leaves out gRPC's "rpc error: code = …".
func messageOf(err error) string { return status.Convert(err).Message() }

func isNotFound(err error) bool { return status.Code(err) == codes.NotFound }

func isStale(err error) bool {
	return apierror.Reason(status.Convert(err)) == bootstorev1.ErrorReason_ERROR_REASON_STALE_REVISION
}
