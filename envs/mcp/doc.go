// Package mcp makes an env of any Model Context Protocol server that speaks over standard input
// and output.
//
// A short file says how to start the server. Each world starts it afresh, in a sandbox of its own
// with no network, and gives the agent its tools. Tasks are optional, and a script or a judge
// grades them; with none, the env still has practice worlds.
//
// # The file
//
// It is YAML or JSON, of at most 4 MiB. Folders are relative to the file. Only "command" is required.
//
//   - "command": The program and its arguments, as a list.
//   - "env": Its variables. None of yours is passed on.
//   - "image", or "build" and build_args: An image, or a folder with a Dockerfile. The server gets the
//     image's user and working folder, and a writable root. Needs Docker.
//   - "mounts": Folders of yours, shown read-only, by their path in the sandbox: "{/opt/server: ./server}".
//   - "files": A folder that is copied into the working folder before the server starts.
//   - "setup": An "sh" script that runs after that, and stops at the first failure.
//   - "worlds": Named starting states, each with "files" and "setup" that follow the file's own. They are the
//     practice worlds; by default there is one.
//   - "instructions": Added to the system prompt, before the server's own.
//   - "tools": The tools to offer; by default all.
//   - timeout_sec: The limit on one call; by default 60. Starting gets at least 60.
//   - "tasks": Each has an "id", an "instruction" and either "conditions" or a "check", and may have a "suite" ("test", the
//     default, or "train"), a "world" and "labels".
//
// With conditions, a judge model reads the transcript, and the task succeeds if all of them hold. A check is an
// "sh" script of at most 64 KiB that stops at its first failure, and status 0 is a success. It runs in the
// server's sandbox once the agent has stopped, with the agent's last reply in $ANSWER. A check that lacks a
// program, or outlasts the limit on starting, makes the episode an error. There is no reference
// solution, so "envs check" cannot say whether a task is solvable.
//
// The server must be installed beforehand, because "npx -y" and "uvx" cannot download in the sandbox. A
// server that calls a remote API needs a local stand-in for it, started by "setup".
//
// # Without Docker
//
// With no "image" or "build", the server runs in the default sandbox, whose working folder is /work. Under
// bubblewrap that shows the system's programs in /usr, so mount the rest:
//
//	/usr/bin/python3 -m pip install --target server mcp-server-git
//
//	command: [/usr/bin/python3, -m, mcp_server_git, --repository, /work]
//	mounts: {/opt/server: server}
//	env: {PYTHONPATH: /opt/server}
//	setup: git init -q -b main
//	instructions: The repository is at /work.
//
// # What the agent sees
//
// It gets the server's tools, with "bash" and "read". A name that providers would refuse has its odd
// characters replaced by _, and one that is taken gets a number, as in read_2. Images reach the model, and other binary
// content is replaced by a notice. Resources, prompts, sampling, elicitation and later changes to the list
// of tools are not used. An episode ends at a reply with no call, after 40 turns, or after 60 calls to the
// server.
//
// A result's structuredContent follows its text, unless the text already holds it. Schemas are rewritten where
// strict providers refuse them: a list gets "items", and alternatives at the top are merged into one object. A
// server that exits when it is sent server/discover is started again, and greeted with initialize.
//
//   - A tool fails, refuses its arguments or times out: The agent is told, and goes on.
//   - The server sends more than 4 MiB for one call, or runs out of memory: The episode ends as
//     resource_limit, and is graded.
//   - The server exits, or writes anything but MCP to standard output: The episode is an "error", with the
//     end of the server's standard error.
//   - It offers more than 120 tools, or a schema over 64 KiB: It is refused before anything is spent; choose
//     with "tools".
//
// Descriptions and the server's instructions are cut at 16 KiB. Results record a digest of the file and of
// its folders, so a run is not resumed after they change. An "image" is recorded by its name alone: pin it
// with @sha256:.
package mcp
