package rpc

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
)

func TestEveryViewableFieldExistsAndHoldsNoBytes(t *testing.T) {
	for name := range viewable {
		field, err := protoregistry.GlobalFiles.FindDescriptorByName(name)
		require.NoError(t, err, name)
		assert.NotEqual(t, protoreflect.BytesKind, field.(protoreflect.FieldDescriptor).Kind(), name)
	}
}

func TestAFieldThatIsNotListedIsHiddenAtAnyDepth(t *testing.T) {
	reply := &bootstorev1.ListPoolsResponse{Pools: []*bootstorev1.Pool{{
		Name: "a", BootUrl: "x", UserData: []byte("x"), Stub: []byte("x"), NoStubReason: new("x"), Warnings: []string{"x"},
		Delivery: &bootstorev1.Delivery{Revision: 2, WaitReason: "x"},
	}}}
	KeepViewable(reply)
	want := &bootstorev1.Pool{Name: "a", Delivery: &bootstorev1.Delivery{Revision: 2}}
	assert.True(t, proto.Equal(want, reply.GetPools()[0]), reply)

	unlisted := &bootstorev1.BootLink{Url: "x", Digest: "x"}
	KeepViewable(unlisted)
	assert.Zero(t, proto.Size(unlisted))
}
