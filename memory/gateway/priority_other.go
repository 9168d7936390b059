//go:build !linux

package gateway

// lowerPriority does nothing, because only Linux sets a niceness for a single thread.
func lowerPriority() {}
