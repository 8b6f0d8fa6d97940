package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// bearerToken adds the token to each call. Without a token, it reads one from the file.
type bearerToken struct{ token, file string }

// newBearerToken fails if there is no well-formed token now.
func newBearerToken(config Config) (bearerToken, error) {
	bearer := bearerToken{token: config.Token, file: config.TokenFile}
	first, err := bearer.read()
	if err != nil {
		return bearerToken{}, err
	}
	// A pipe, such as a shell makes of <(COMMAND), would be empty for the first call.
	if info, err := os.Stat(bearer.file); err == nil && !info.Mode().IsRegular() {
		bearer.token = first
	}
	return bearer, nil
}

func (b bearerToken) read() (string, error) {
	token := b.token
	if token == "" && b.file != "" {
		text, err := os.ReadFile(b.file)
		if err != nil {
			return "", fmt.Errorf("reading the token: %w", err)
		}
		token = strings.TrimPrefix(string(text), "\ufeff")
	}
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the token is empty, or is not one word of ASCII")
	}
	return token, nil
}

func (b bearerToken) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token, err := b.read()
	if err != nil {
		return nil, status.Error(codes.Unauthenticated, err.Error())
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

func (bearerToken) RequireTransportSecurity() bool { return false }
