package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/visible"
)

const jsonType = "application/json"

var jsonReplies = &runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{EmitDefaultValues: true}}

// codec passes a body that is a bytes field as it is, and any other as strict JSON.
type codec struct{}

func (codec) ContentType(v any) string {
	// The generated code gives this method to a reply of which one field is the body.
	if _, raw := v.(interface{ XXX_ResponseBody() any }); raw {
		return "application/octet-stream"
	}
	return jsonType
}

func (codec) Marshal(v any) ([]byte, error) {
	if raw, ok := v.([]byte); ok {
		return raw, nil
	}
	text, err := marshalJSON(v)
	if err != nil {
		return nil, err
	}
	// Machines wrote the texts in a boot, and curl prints a reply to the terminal.
	if _, hasBoots := v.(*bootstorev1.ListBootsResponse); hasBoots {
		text = visible.JSON(text)
	}
	return append(text, '\n'), nil
}

func marshalJSON(v any) ([]byte, error) {
	message, ok := v.(proto.Message)
	if !ok {
		return jsonReplies.Marshal(v)
	}
	// A large reply is mostly base64. With room for that, its buffer need not be copied to grow.
	return jsonReplies.MarshalAppend(make([]byte, 0, proto.Size(message)*3/2), message)
}

// Delimiter adds nothing between the replies of a stream: each ends its own line.
func (codec) Delimiter() []byte { return nil }

func (c codec) NewEncoder(w io.Writer) runtime.Encoder { return jsonReplies.NewEncoder(w) }

// NewDecoder returns a decoder that yields the whole body as one message, and then io.EOF.
func (c codec) NewDecoder(r io.Reader) runtime.Decoder {
	var unread []byte
	if body, ok := r.(*bufferedBody); ok {
		unread = body.take()
	} else {
		// This is the copy that a PATCH handler makes in memory, so the read cannot fail.
		unread, _ = io.ReadAll(r)
	}
	return runtime.DecoderFunc(func(v any) error {
		if len(unread) == 0 {
			return io.EOF
		}
		data := unread
		unread = nil
		return c.Unmarshal(data, v)
	})
}

func (codec) Unmarshal(data []byte, v any) error {
	if raw, ok := v.(*[]byte); ok {
		*raw = data
		return nil
	}
	// A body that is one field of the request comes as the address of that nil field.
	if field := reflect.ValueOf(v).Elem(); field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		v = field.Interface()
	}
	message, ok := v.(proto.Message)
	if !ok {
		return fmt.Errorf("a body cannot fill a %T", v)
	}
	if err := protojson.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), message); err != nil {
		return withoutValues(err)
	}
	return nil
}

var (
	jsonPosition = regexp.MustCompile(`\(line \d+:\d+\)`)
	// jsonSafeCause matches the parts of protojson's errors that name fields but quote no value.
	jsonSafeCause = regexp.MustCompile(`^proto:[^(]*\(line \d+:\d+\): (` +
		`(?:unknown|duplicate) field "[\w.-]{1,64}"` +
		`|invalid value for \w+ field \w+` +
		`|invalid google.protobuf.\w+ value` +
		`|error parsing "\w+", oneof \S+ is already set)`)
)

// withoutValues rewords an error of protojson, because that quotes what it cannot parse, which may be userData.
func withoutValues(err error) error {
	cause := "it is not JSON of the right shape"
	if match := jsonSafeCause.FindStringSubmatch(err.Error()); match != nil {
		cause = match[1]
	}
	if strings.Contains(cause, "bytes field") {
		cause += ", which takes base64"
	}
	if strings.Contains(cause, "Duration") {
		cause += `, which is in seconds, such as "120s"`
	}
	if position := jsonPosition.FindString(err.Error()); position != "" {
		cause += " " + position
	}
	return errors.New("bad request body: " + cause)
}
