// Package sandbox runs commands with no network.
//
// A [Backend] starts one isolated process, described by a [Spec], with its input and output
// attached; the packages docker and bwrap each provide one. A [Shell] makes that process a small
// bash supervisor, so that a command costs a fork, and bounds each command's time and output.
//
// A command that fails, times out or is killed for its memory is a [Result]. An error means that
// the sandbox itself failed: [ErrExhausted] if its own commands are to blame, otherwise [ErrDead].
//
// Whatever comes out of a sandbox is untrusted. It is bounded here, but a command can lie about its
// own output and status, so grade on the host where you can.
package sandbox
