// Package autoscaler turns the five per-pool options of the cluster autoscaler
// into text and back, and into MachineDeployment annotations.
package autoscaler

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/duration"
	"github.com/bootstore/bootstore/internal/errdefs"
)

const annotationPrefix = "autoscaler.gardener.cloud/"

// Option is one of the autoscaler's options: a threshold or a duration.
type Option struct{ field protoreflect.FieldDescriptor }

// Options returns every option.
func Options() []Option {
	var all []Option
	fields := (&bootstorev1.AutoscalerOptions{}).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		all = append(all, Option{field: fields.Get(i)})
	}
	return all
}

// Name is the option's name in a flag and in an annotation, and its stored name.
func (o Option) Name() string { return strings.ReplaceAll(o.Field(), "_", "-") }

// Field is the option's name in a field mask.
func (o Option) Field() string { return o.field.TextName() }

// JSONName is the option's name in JSON and in a Worker.
func (o Option) JSONName() string { return o.field.JSONName() }

// Shape describes the values that the option takes, for help texts and errors.
func (o Option) Shape() string {
	if o.isThreshold() {
		return "a number from 0 to 1"
	}
	return "a duration of 0 or more, such as 120s"
}

func (o Option) isThreshold() bool { return o.field.Kind() == protoreflect.DoubleKind }

// Set gives the option the value that text stands for. The text "" unsets it.
func (o Option) Set(options *bootstorev1.AutoscalerOptions, text string) error {
	if text == "" {
		options.ProtoReflect().Clear(o.field)
		return nil
	}
	value, ok := o.parse(text)
	if !ok {
		return errdefs.Invalid.Errorf("%s is %.40q, not %s", o.JSONName(), text, o.Shape())
	}
	options.ProtoReflect().Set(o.field, value)
	return nil
}

// SetTyped is Set for what a person has typed. It also takes days and weeks, which the autoscaler does not know.
func (o Option) SetTyped(options *bootstorev1.AutoscalerOptions, text string) error {
	err := o.Set(options, text)
	if err == nil {
		return nil
	}
	parsed, parseErr := duration.Parse(text)
	if parseErr != nil || o.Set(options, parsed.String()) != nil {
		return err
	}
	return nil
}

func (o Option) parse(text string) (value protoreflect.Value, ok bool) {
	if o.isThreshold() {
		number, err := strconv.ParseFloat(text, 64)
		return protoreflect.ValueOfFloat64(number), err == nil && number >= 0 && number <= 1
	}
	duration, err := time.ParseDuration(text)
	return protoreflect.ValueOfMessage(durationpb.New(duration).ProtoReflect()), err == nil && duration >= 0
}

// Text returns the option's value as the autoscaler reads it, or "" if it is unset.
func (o Option) Text(options *bootstorev1.AutoscalerOptions) string {
	if !options.ProtoReflect().Has(o.field) {
		return ""
	}
	value := options.ProtoReflect().Get(o.field)
	if o.isThreshold() {
		return strconv.FormatFloat(value.Float()+0, 'f', -1, 64) // adding 0 drops the sign of -0
	}
	duration := value.Message().Interface().(*durationpb.Duration)
	overflows := duration.AsDuration()/time.Second != time.Duration(duration.GetSeconds())
	if overflows {
		// AsDuration would clamp the value. This text keeps it, so that Set refuses it.
		return fmt.Sprintf("%ds", duration.GetSeconds())
	}
	return duration.AsDuration().String()
}

// Texts checks options, and returns those that are set, by name.
func Texts(options *bootstorev1.AutoscalerOptions) (map[string]string, error) {
	texts := map[string]string{}
	for _, o := range Options() {
		text := o.Text(options)
		if text == "" {
			continue
		}
		if err := o.Set(&bootstorev1.AutoscalerOptions{}, text); err != nil {
			return nil, err
		}
		texts[o.Name()] = text
	}
	return texts, nil
}

// FromTexts is the reverse of Texts. For no texts it returns nil.
func FromTexts(texts map[string]string) *bootstorev1.AutoscalerOptions {
	if len(texts) == 0 {
		return nil
	}
	options := &bootstorev1.AutoscalerOptions{}
	for _, o := range Options() {
		_ = o.Set(options, texts[o.Name()]) // Texts has checked it
	}
	return options
}

// WithUnset returns annotations, with the value "" for each option that they lack.
// Gardener removes an annotation from a MachineDeployment only if it is given so.
func WithUnset(annotations map[string]string) map[string]string {
	all := map[string]string{}
	for _, option := range Options() {
		all[annotationPrefix+option.Name()] = ""
	}
	maps.Copy(all, annotations)
	return all
}

// Annotations returns a pool's MachineDeployment annotations. The pool's own options override
// its cluster's defaults. Both are in the form that Texts returns.
func Annotations(defaults, own map[string]string) map[string]string {
	if len(defaults)+len(own) == 0 {
		return nil
	}
	annotations := map[string]string{}
	for _, texts := range []map[string]string{defaults, own} {
		for name, text := range texts {
			annotations[annotationPrefix+name] = text
		}
	}
	return annotations
}
