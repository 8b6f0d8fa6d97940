package rpc

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// viewable lists, by message, the only fields that the role view may send or get. The guard refuses a request
// that has any other, and removes any other from a reply. So a new field stays hidden until it is listed here.
// List none that can hold or quote content, a link, a stub or a boot's output.
var viewable = fieldSet(map[protoreflect.FullName]string{
	"bootstore.v1.GetClusterRequest":    "cluster",
	"bootstore.v1.ListClustersRequest":  "page_size page_token",
	"bootstore.v1.GetUsageRequest":      "cluster",
	"bootstore.v1.GetPoolRequest":       "cluster pool",
	"bootstore.v1.ListPoolsRequest":     "cluster page_size page_token",
	"bootstore.v1.ResolvePoolsRequest":  "cluster names",
	"bootstore.v1.ListRevisionsRequest": "cluster pool page_size page_token",
	"bootstore.v1.ListBootsRequest":     "cluster pool page_size page_token state after_position",
	"bootstore.v1.WatchRequest":         "cluster cursor",

	"bootstore.v1.ListClustersResponse":  "clusters next_page_token",
	"bootstore.v1.ListPoolsResponse":     "pools next_page_token",
	"bootstore.v1.ResolvePoolsResponse":  "pools",
	"bootstore.v1.ListRevisionsResponse": "revisions next_page_token",
	"bootstore.v1.ListBootsResponse":     "boots next_page_token",
	"bootstore.v1.WatchResponse":         "events cursor",

	"bootstore.v1.Cluster": "name region tolerations autoscaler_defaults pool_count create_time shoot_uid " +
		"release_time disable_boot_reports boot_output",
	"bootstore.v1.Pool": "name cluster digest size revision format update_time author note source fetch_count " +
		"last_fetch_time autoscaler machine_deployment_annotations delivery boots rollout boot_output",
	"bootstore.v1.Revision": "revision digest size format create_time author note rollback_of boots fetch_count " +
		"last_fetch_time candidate",
	"bootstore.v1.AutoscalerOptions": "scale_down_utilization_threshold scale_down_gpu_utilization_threshold " +
		"scale_down_unneeded_time scale_down_unready_time max_node_provision_time",
	"bootstore.v1.Boot":       "machine revision state exit_status start_time end_time position pool",
	"bootstore.v1.BootCounts": "succeeded failed",
	"bootstore.v1.Delivery":   "revision hold_reason", // A wait_reason may say why content has no stub, and quote it.
	"bootstore.v1.Event":      "type cluster pool revision digest",
	"bootstore.v1.Rollout":    "state revision canary started succeeded timeout reason",
	"bootstore.v1.Source":     "worker digest revision generation",
	"bootstore.v1.Toleration": "key value",
	"bootstore.v1.Usage":      "logical_bytes stored_bytes pools revisions blobs",

	"google.protobuf.Duration":  "seconds nanos",
	"google.protobuf.Timestamp": "seconds nanos",
})

func fieldSet(fieldsByMessage map[protoreflect.FullName]string) map[protoreflect.FullName]bool {
	set := map[protoreflect.FullName]bool{}
	for message, fields := range fieldsByMessage {
		for field := range strings.FieldsSeq(fields) {
			set[message.Append(protoreflect.Name(field))] = true
		}
	}
	return set
}

// IsViewable reports whether the role view may send a request.
func IsViewable(request proto.Message) bool {
	allowed := true
	eachHiddenField(request.ProtoReflect(), func(protoreflect.Message, protoreflect.FieldDescriptor) { allowed = false })
	return allowed
}

// KeepViewable removes from a reply all that the role view may not get.
func KeepViewable(reply proto.Message) {
	eachHiddenField(reply.ProtoReflect(), protoreflect.Message.Clear)
}

// eachHiddenField visits the fields, at any depth, that are set and not viewable.
func eachHiddenField(message protoreflect.Message, visit func(protoreflect.Message, protoreflect.FieldDescriptor)) {
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case !viewable[field.FullName()], field.IsMap() && field.MapValue().Message() != nil:
			visit(message, field)
		case field.IsMap(), field.Message() == nil: // It holds no message.
		case field.IsList():
			for i := range value.List().Len() {
				eachHiddenField(value.List().Get(i).Message(), visit)
			}
		default:
			eachHiddenField(value.Message(), visit)
		}
		return true
	})
}
