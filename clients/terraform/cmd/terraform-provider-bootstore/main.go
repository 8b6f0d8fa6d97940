// Terraform-provider-bootstore is the Terraform and OpenTofu provider of bootstore. Those programs start it.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/bootstore/bootstore/clients/terraform/internal/provider"
)

func main() {
	err := providerserver.Serve(context.Background(), provider.New, providerserver.ServeOpts{Address: provider.Address})
	if err != nil {
		fmt.Fprintln(os.Stderr, "terraform-provider-bootstore:", err)
		os.Exit(1)
	}
}
