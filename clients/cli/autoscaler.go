package cli

import (
	"errors"

	"github.com/spf13/cobra"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/autoscaler"
)

// addAutoscalerFlags adds a flag for each autoscaler option.
func addAutoscalerFlags(cmd *cobra.Command) {
	for _, option := range autoscaler.Options() {
		cmd.Flags().String(option.Name(), "", "autoscaler option: "+option.Shape()+`; "" unsets it`)
	}
}

// applyAutoscalerFlags sets the options whose flags were given, and returns their field names.
// The error names every bad value.
func applyAutoscalerFlags(cmd *cobra.Command, options *bootstorev1.AutoscalerOptions) ([]string, error) {
	var fields []string
	var errs []error
	for _, option := range autoscaler.Options() {
		flag := cmd.Flags().Lookup(option.Name())
		if flag.Changed {
			fields = append(fields, option.Field())
			errs = append(errs, option.SetTyped(options, flag.Value.String()))
		}
	}
	return fields, errors.Join(errs...)
}
