//go:build integration

package guest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAGuestRunsAStub(t *testing.T) {
	onEachRelease(t, func(t *testing.T, r release) {
		stub := startServer(t).stubOf("#!/bin/sh\necho ran >/srv/script\n")
		left := newMachine(t, r, seed{userData: stub}).boot()
		assert.Equal(t, "done", left.Status)
		assert.Equal(t, map[string]string{"script": "ran\n"}, left.Files)
	})
}
