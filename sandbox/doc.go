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
//
// # What a command sees
//
// Each command is a new "bash -c" in /work, with empty input. Files in /work and /tmp last for the episode;
// the root is read-only. A memory is at /work/corpus and its utilities at /work/tools, both read-only. The
// variables are PATH, HOME=/tmp, HOSTNAME=sandbox, LANG=C.UTF-8, SHELL=/bin/bash, TERM=dumb and TZ=UTC. None
// comes from the host, and of the default image's only PATH is kept.
//
// When a command:
//
//   - runs out of time: It gets TERM, then KILL, with all its descendants and nothing else. Its output so far
//     is kept.
//   - leaves a process running: The call returns. The process lives on, and what it prints is discarded.
//   - prints too much: The first and last 32 KiB of each stream are kept, with the count of bytes dropped.
//   - prints bytes that are not UTF-8: They become �.
//   - runs out of memory or scratch space: It fails, and the next command runs.
//   - kills every process, or its own parent: The next command runs. Its status is reported as 137, and what
//     it prints in the instant after may be lost.
//   - starves the whole sandbox, as a fork bomb can: The episode ends and is graded: the agent hit a limit.
//
// A sandbox that dies for any other reason is an "error", never a score.
//
// # Docker
//
// The engine is found as the "docker" command finds it: DOCKER_HOST, DOCKER_CONTEXT, the current context,
// then the default socket or the rootless one.
//
// The image is --image, or AGENTRT_IMAGE, or debian:bookworm-slim, and is pulled on first use. Any image with
// bash 4.4 or later and coreutils will do; copying a folder out also takes "tar".
//
// A container removes itself when its owner ends, even by SIGKILL. One caught between creation and start is
// removed by a small guard process if the "docker" command is installed, and otherwise by the next run. To
// list them:
//
//	docker ps --all --filter label=agentrt.owner
//
// Builds use the engine's classic builder, so a Dockerfile cannot use "RUN --mount" or here-documents. They
// get the host's proxy variables. Behind a proxy that has its own certificate authority, point SSL_CERT_FILE
// at a bundle that includes it. The bundle is copied to /etc/agentrt-ca.pem in the image, and pip, curl, git
// and Node use it during the build. Verification is never turned off.
//
// # Mounts
//
// A folder that the sandbox's user could not read, such as one made under "umask 077", is mounted as a
// readable copy; your own files' modes are never changed. Copies are kept in agentrt/mounts in your cache
// folder, which only you can open (for root under bubblewrap, in /tmp/agentrt-mounts-0, which the group of
// "nobody" can enter). Those unused for a week are removed when the next is made.
//
// A folder that the Docker engine cannot use in place is copied into a volume. That is every folder if the
// engine enforces SELinux or is reached by TCP or SSH, and otherwise any that the engine does not have, as
// when Colima shares only the home folder. Sandboxes that run at the same time share the volume, and the last
// one removes it. After a SIGKILL the next run does. Your own files are never relabelled.
//
// Check opens one file of each mount from inside the sandbox.
//
// # Files and the network
//
// Put, ReadFile and Archive move files in and out. For grading inside the sandbox, KillAll ends what the
// agent left running, and on Docker As("root") gives a shell as another user. OpenNetwork is the only way to
// a network: it connects the whole container, for good, so call it after the agent has stopped and after
// KillAll.
//
// A back end of your own implements sandbox.Backend, and sandboxtest.Cases checks it.
package sandbox
