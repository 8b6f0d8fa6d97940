package store

import (
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// statusError is the error of a gRPC call.
type statusError interface {
	error
	GRPCStatus() *status.Status
}

// Refusal returns bootstore's reason if an error of Adopt means that it will not take the Worker's pools.
func Refusal(err error) (reason string, refused bool) {
	cause, isStatus := errors.AsType[statusError](err)
	if !isStatus {
		return "", false
	}
	reply := cause.GRPCStatus()
	if reply.Code() != codes.FailedPrecondition && reply.Code() != codes.InvalidArgument {
		return "", false
	}
	return reply.Message(), true
}

// IsFailure reports whether an error comes from a call to bootstore.
func IsFailure(err error) bool {
	_, isStatus := errors.AsType[statusError](err)
	return isStatus
}
