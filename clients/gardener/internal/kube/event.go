package kube

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootstore/bootstore/clients/gardener/internal/worker"
)

// EventKind is the type and the reason of a Kubernetes event.
type EventKind struct{ Type, Reason string }

// RecordEvent logs a message, and creates an event on a Worker. A failure is only logged.
func (c *Client) RecordEvent(ctx context.Context, log *slog.Logger, w *worker.Head, kind EventKind, message string) {
	c.createEvent(ctx, log, w, metav1.ObjectMeta{GenerateName: w.Name + "."}, kind, message)
}

// RecordEventOnce is RecordEvent, but does nothing while the Worker has an event with this ID.
func (c *Client) RecordEventOnce(ctx context.Context, log *slog.Logger, w *worker.Head, kind EventKind, id, message string) {
	c.createEvent(ctx, log, w, metav1.ObjectMeta{Name: w.Name + "." + id}, kind, message)
}

func (c *Client) createEvent(
	ctx context.Context, log *slog.Logger, w *worker.Head, name metav1.ObjectMeta, kind EventKind, message string,
) {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: name,
		InvolvedObject: corev1.ObjectReference{
			APIVersion: worker.Kind.GroupVersion().String(),
			Kind:       worker.Kind.Kind,
			Namespace:  w.Namespace,
			Name:       w.Name,
			UID:        w.UID,
		},
		Type:           kind.Type,
		Reason:         kind.Reason,
		Message:        fmt.Sprintf("%.1000s", message),
		Source:         corev1.EventSource{Component: UserAgent},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}
	_, err := c.Events(w.Namespace).Create(ctx, event, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return
	}
	log.Info(message, "worker", w.Key().String(), "reason", kind.Reason)
	if err != nil {
		log.Warn("cannot create an event", "worker", w.Key().String(), "error", err)
	}
}

// Summarize joins the first few items for the message of an event, and says how many more there are.
func Summarize(items []string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(items[:shown], "; "), len(items)-shown)
}
