package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/kubernetes"

	"github.com/bootstore/bootstore/clients/gardener/internal/seedsetup"
)

func prepareSeedCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prepare-seed",
		Short: "Make the keys, certificates and volume that a seed lacks",
		Long: "Make the keys, certificates and volume that are missing in the namespace bootstore, and replace none. " +
			"When gardenlet installs the chart, this runs before each reconciler starts.",
		Args: cobra.NoArgs,
	}
	var setup seedsetup.Setup
	flags := cmd.Flags()
	flags.StringVar(&setup.CredentialsDir, "credentials-dir", "", "folder that gets the reconciler's token and certificates")
	flags.StringVar(&setup.WebhookConfiguration, "webhook-configuration", "",
		"MutatingWebhookConfiguration that gets the CA")
	flags.StringVar(&setup.KeySecret, "key-secret", "", "Secret for the key file; without it, no key and no volume are made")
	volumeSize := flags.String("volume-size", "1Gi", "size of a new volume")
	flags.StringVar(&setup.VolumeClass, "volume-class", "", "storage class of a new volume (default the seed's)")
	flags.StringVar(&setup.BootSecret, "boot-secret", "", "Secret for the certificate of --boot-host")
	flags.StringVar(&setup.BootHost, "boot-host", "", "host of the boot URL")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if setup.CredentialsDir == "" || setup.WebhookConfiguration == "" {
			return errors.New("set --credentials-dir and --webhook-configuration")
		}
		if (setup.BootSecret == "") != (setup.BootHost == "") {
			return errors.New("set both --boot-secret and --boot-host, or neither")
		}
		var err error
		setup.VolumeSize, err = resource.ParseQuantity(*volumeSize)
		if err != nil {
			return fmt.Errorf("--volume-size: %w", err)
		}
		if err := o.completeForSeed(); err != nil {
			return err
		}
		setup.Log = o.config.Log
		setup.Kube, err = kubernetes.NewForConfig(o.config.Kube.Config)
		if err != nil {
			return fmt.Errorf("connecting to Kubernetes: %w", err)
		}
		return setup.Run(cmd.Context())
	}
	return cmd
}
