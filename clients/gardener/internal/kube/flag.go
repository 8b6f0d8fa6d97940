package kube

import "fmt"

// FlagPatch returns a merge patch that sets a label or an annotation to "true", or removes it. The field is "labels"
// or "annotations".
func FlagPatch(field, key string, set bool) []byte {
	value := "null"
	if set {
		value = `"true"`
	}
	return fmt.Appendf(nil, `{"metadata":{%q:{%q:%s}}}`, field, key, value)
}
