// Package harbor plays a folder of tasks in Harbor's format, such as Terminal-Bench, as an env.
//
// A task's id is its folder's name. The agent works offline in the task's own image, and the
// task's tests arrive only after it has stopped. Features that cannot be honoured are refused by
// name. The env needs Docker.
//
// # Folders and suites
//
// A task's id is its folder's name. Its metadata.category is its type, over which --limit spreads a sample.
//
//	DIR is                          Suites
//	one task                        test
//	a folder of tasks               a seeded split into train and test, half of each category to each
//	a folder with train/ and test/  those two
//
// The suite "all" holds every task. The machines of the training tasks, without their instructions and tests,
// are the practice worlds for "daedalus".
//
//   - instruction.md: The first message, less any leading canary comments.
//   - task.toml: Settings, in the old form (version = "1.0", memory = "2G") or the new (schema_version,
//     memory_mb).
//   - environment/Dockerfile: Built, unless task.toml names a docker_image. With an image and no Dockerfile,
//     the files in environment/ are copied into the working folder.
//   - tests/test.sh: The verifier.
//   - solution/solve.sh: Optional; what --model oracle and "envs check" run.
//
// Scripts need no run bit. Images need bash 4.4 or later and coreutils. They are built or fetched before the
// first model call. task.toml may hold 64 KiB, instruction.md and the Dockerfile 1 MiB each, a task 16 GiB in
// 500,000 files, and a folder 100,000 tasks.
//
// # An episode
//
// The agent has "bash" and "read", a writable root, and the user, working folder, variables and memory (by
// default 2 GiB) of the task or its image. It has no network, whatever network_mode says; each result records
// what was asked for and what was given. It ends by replying with no tool call, after 100 turns, or after the
// task's agent.timeout_sec, which is checked between turns. Then:
//
//  1. Every process that it left running is killed.
//  2. /logs/verifier is emptied and /tests is replaced by the task's tests/, so a planted reward or test
//     counts for nothing.
//  3. /tests/test.sh runs with the verifier's user, variables and time limit.
//  4. The score is read from /logs/verifier/reward.json, or else reward.txt. A score of 1 is a success.
//
// A reward that is missing, unreadable or outside 0 to 1 makes the episode an "error", never a zero, and so
// does a verifier that times out. The end of the verifier's output is kept with the result.
//
// As in Harbor's shared mode, the tests run in the container that the agent used. An agent that is root there
// can replace the programs that they call; set agent.user where that matters.
//
// # Options
//
// Give each as in --option verifier_network=true or --option 'exclude=[qemu-*, chess]'. Results record them,
// and a run is not resumed under others. Ids may have * wildcards.
//
//   - verifier_network (default "false"): Connect the container to Docker's "bridge" network once the agent
//     has stopped.
//   - keep_processes (default none): Ids of tasks whose agent's processes stay alive during the tests, as in
//     Harbor. Such a process can forge the reward, and shares the verifier's network.
//   - "exclude" (default none): Ids of tasks to leave out. The others keep their side of the split.
//   - host_env (default none): Your variables that a task may read as ${NAME}. Any other takes its
//     ${NAME:-default}, or is an error. Those under [environment] are visible to the agent.
//   - build_args (default none): Arguments for every Dockerfile.
//   - reward_key (default "reward"): Which number in reward.json is the score. A lone number needs no name.
//   - train_share, split_seed (default 0.5, 0): The seeded split. A share of 0 makes every task a test task.
//
// # Not supported
//
// A chosen task that uses any of these is refused by name before anything is spent: "steps",
// docker-compose.yaml, a separate verifier environment, verifier.collect, "healthcheck", mcp_servers,
// skills_dir, GPUs, TPUs, Windows, .harborignore, an ENTRYPOINT in the Dockerfile, a link that leads out of
// tests/ or solution/, and Terminal-Bench 1's task.yaml.
//
// The entry point of a named image is not run. "cpus" and storage_mb are not enforced, and "artifacts" are
// not collected. Dockerfiles go to Docker's classic builder; for BuildKit's "RUN --mount" or here-documents,
// build the image yourself and name it as docker_image.
package harbor
