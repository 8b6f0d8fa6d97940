package extension

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/bootstore/bootstore/clients/gardener/internal/decide"
)

const apiVersion = "bootstore.extensions.gardener.cloud/v1alpha1"

// config is the providerConfig of an Extension.
type config struct {
	metav1.TypeMeta `json:",inline"`
	// Deliver is copy or stub. If it is empty, the seed's --deliver applies.
	Deliver decide.Mode `json:"deliver"`
}

// parseConfig refuses unknown fields, so that a misspelt choice is not silently replaced by the seed's.
func parseConfig(raw *runtime.RawExtension) (config, error) {
	var parsed config
	if raw == nil {
		return parsed, nil
	}
	if err := yaml.UnmarshalStrict(raw.Raw, &parsed); err != nil {
		return config{}, fmt.Errorf("the providerConfig of extension bootstore is invalid: %w", err)
	}
	if parsed.APIVersion != apiVersion || parsed.Kind != "Config" {
		return config{}, fmt.Errorf("the providerConfig of extension bootstore needs apiVersion %s and kind Config", apiVersion)
	}
	if parsed.Deliver != "" && parsed.Deliver != decide.ModeCopy && parsed.Deliver != decide.ModeStub {
		return config{}, fmt.Errorf("in the providerConfig of extension bootstore, deliver is %.40q, not copy or stub",
			parsed.Deliver)
	}
	return parsed, nil
}
