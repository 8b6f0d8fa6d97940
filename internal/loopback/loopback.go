// Package loopback tells whether a client's connection stays on this machine.
package loopback

import "net"

// IsAddress reports whether a HOST:PORT is a loopback address. It looks up no names.
func IsAddress(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return IsHost(host)
}

// IsHost is IsAddress for a host without a port or brackets.
func IsHost(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
