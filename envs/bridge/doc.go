// Package bridge makes an env of a Python file.
//
// The file imports the module agentrt_bridge, defines a world and calls serve. Each world is one
// process in a sandbox of its own, apart from the agent's shell, and speaks JSON lines. Replies are
// bounded and deadlines are kept on the host. An [Adapter] describes a benchmark that is compiled
// in, and [Kind] offers a user's own file.
//
// # What a Python env defines
//
//   - "serve(world, tasks=, suites=, practice=, grader=)": Starts the env. "suites" defaults to "train" and
//     "test". Without a suite named "test", the last is the default one.
//   - tasks(suite): Lists a suite in a stable order. Task.labels are public; Task.data is any JSON, and
//     hidden from the agent and the memory.
//   - World.__init__(episode): Optional. Sets the world up for episode.task.
//   - World.brief(): The agent's instructions, which must be the same for every task, and its opening
//     message. With ends_on_text, a reply with no call ends the episode.
//   - @tool(): Offers a method to the agent. Its docstring and annotations describe it, and Annotated[str,
//     "text"] describes a parameter. Wrong arguments go back to the agent as an error. It returns text, or a
//     Result whose "stop" ends the episode.
//   - World.grade(run): Returns an Outcome, with a score from 0 to 1. run.answer is the agent's last reply.
//   - World.solution(): Optional. The calls that solve the task, for --model oracle and "envs check".
//   - practice(): Optional. Lists practice worlds for "daedalus", as tasks with a "context". Such a world is
//     opened with no "instruction" for exploring, and with one for a generated task; put it in the opening. A
//     judge grades these, not "grade".
//   - World.changes(): Optional. Says what has changed, as evidence for that judge.
//
// # Packages, data and options
//
// The file is the only one of yours that the sandbox sees, unless you pass --data DIR, which appears
// read-only at /data. Only /tmp and /work can be written.
//
// With Docker, the first use builds an image: the sandbox's default image (--image), with Python and the
// requirements.txt beside your file, if any. That image needs apt, or Python 3.10 or later with "venv". With
// bubblewrap, the host's python3 is used, and an env that has requirements is refused.
//
// Results record the digests of the file, the data and the image, and a run is not resumed after any of them
// has changed. The data's digest leaves out hidden files, links and __pycache__.
//
//	Option           Default  Meaning
//	steps            none     The most calls to your tools in an episode
//	timeout_seconds  120      The time for one call
//	memory_mib       2048     The sandbox's memory
//	packages         none     Debian packages for the image
//	settings         none     Your own, as agentrt_bridge.OPTIONS
//
// # Faults
//
// An exception, a crash or a hang makes the episode an "error", with the traceback or the end of standard
// error. It is never a score of zero. So does a reply of more than 32 MiB, or anything but a tool taking more
// than ten minutes. Report the agent's mistakes with "Result(text, is_error=True)".
//
// # Tools that run the agent's code
//
// Such code can read anything in its sandbox, and can kill it. Mark the tool @tool(runs_code=True), define
// World.state(), and give "serve" a subclass of Grader, which takes over "grade", "solution" and "changes".
// The state is saved after every call, and the grader gets the last one as episode.state, in a fresh sandbox.
// Treat it as untrusted.
//
// If that tool runs out of time or memory, or overflows its reply, the episode ends by resource_limit and is
// graded as it stood before the call.
//
// The agent's code can still read your file, Task.data and /data. To keep answers from it, compile the env in
// and mount them for the grader alone, as AppWorld does.
//
// # Compiling an env in
//
// A bridge.Adapter holds the script, a lock file, any Debian packages, and the folders to mount for a world
// and for its grader. Its Kind gives the env a name and "agentrt envs install". envs/automationbench is a
// short example.
//
// Every such image comes from envs/bridge/Dockerfile. Its tag is a digest of the recipe, and the script is
// mounted, so editing the script builds nothing. Builds use the host's certificates, proxy settings and
// PIP_INDEX_URL. The image's digest is kept under images/ in agentrt's cache; delete that file to force a new
// build.
package bridge
