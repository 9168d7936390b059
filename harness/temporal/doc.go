// Package temporal spreads a run's episodes over machines, with Temporal doing the queueing,
// heartbeats, retries and cancellation. It is the only package that links Temporal's SDK.
//
// A [Cluster] serves as [harness.Runtime.Workers] on the machine that has the run folder, and
// [Cluster.Work] makes any other machine a worker. Whoever can submit to the task queue can run
// episodes on its workers, at their expense.
//
// A run posts a notice of what its episodes need. Each worker that has all of that polls the notice's
// own queue, and any other answers with its reason. An episode is one workflow with one activity, and
// the run itself hosts the workflows, so workers hold no state that a run depends on.
//
// # What each machine needs
//
//   - agentrt. A worker: The same version.
//   - Keys. "run": Only for builders' own calls: compiling, exploring, consolidating. A worker: For every
//     model of the run.
//   - Sandbox. "run": Only for practice worlds, and envs that list or check their tasks in one. With none,
//     give --sandbox. A worker: The run's back end and image. --sandbox and --image make it take no other.
//   - Env. "run": Its data, to list the tasks. A worker: The same version: at the path that the run names, at
//     that path from its own working folder, or in its own cache.
//
// A worker that lacks something takes none of that run's episodes. Both it and "run" print the reason, and it
// looks again every 30 seconds. While no worker takes its episodes, "run" says what it is waiting for.
//
// The version of a Python env includes its image's digest, and two builds of an image differ. Install such an
// env once, and copy its image ("docker save", "docker load") and its folder in the cache to the workers.
//
// Keys never pass through Temporal. A worker sends a provider's key only to that provider, at the address in
// its own variables. It sends AGENTRT_API_KEY only to the servers that its own --base-url lists, and calls
// any other with no key. It refuses Harbor's option host_env, unless its --host-env lists those variables.
//
// # Memories and transcripts
//
// Each worker fetches a memory once in a run, by digest, and verifies it. A memory's hidden files stay
// behind. Whatever is over 128 KiB when compressed travels in pieces, each kept apart, so no payload or
// history nears Temporal's limits. One memory or transcript may have 16 GiB.
//
// The pieces go through Temporal, which is slow and fills its database. For a large run, give "run" and the
// workers one store:
//
//   - A folder: Any that all machines share. Each may mount it at its own path.
//   - s3://BUCKET/PREFIX: Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and if need be AWS_SESSION_TOKEN,
//     AWS_REGION and AWS_ENDPOINT_URL. Profiles and instance roles are not read.
//
// Nothing is deleted from a store. Empty it when no run is unfinished.
//
// # Heartbeats
//
// A worker reports on an episode before each paid call, and otherwise after the run's --heartbeat, which is 2
// seconds unless it is set. It is considered dead after three such intervals and 9 seconds. It learns of a
// cancellation from the answer to a report, so a cancelled episode starts no paid call, whatever the setting.
//
// # Faults
//
// The times here are for the default heartbeat.
//
//   - A worker dies: Its episodes are queued again after 16 seconds. A machine that freezes with slots free
//     may be handed one once more, which doubles that. Its transcripts are lost, and its charges are kept.
//     After ten workers, an attempt counts as an error.
//   - A worker loses its connection, and returns later: Its result is refused, so the episode is recorded
//     once.
//   - A worker's key is refused: The run stops, and names the worker.
//   - "run" is killed: Episodes go on as far as their allowances last. The same command collects them first,
//     and charges them once.
//   - Ctrl-C: The workers' episodes are cancelled and charged. "run" waits up to 30 seconds for that, and
//     leaves the rest to the next command.
//   - The server is unavailable: Paid calls wait for it. Episodes restart if the outage is longer than 15
//     seconds.
//   - A worker gets SIGTERM or Ctrl-C: It finishes its episodes, takes no more, and exits 0. A second signal
//     stops it at once.
//
// While episodes are out, the run folder has dispatched.jsonl. A command that could not collect them, having
// no --temporal or another task queue, is refused. A killed worker leaves agentrt-worker-* in its temporary
// folder.
//
// # The budget
//
// The ledger stays with "run". At its first paid call, an episode asks "run" for an allowance: enough for
// that call, and a share of what is free. It asks again when that runs low, and waits if other episodes hold
// the rest. So the budget's rules hold as on one machine, and the size of an allowance never changes a reply.
// An episode gives up if "run" does not answer within a minute, or within ten once it has spent something.
// With --budget none it never asks. Charges reach the ledger when an episode asks or ends.
//
// A worker sends no paid call until Temporal has stored its reservation, and all charges before it. So a dead
// worker spends unseen at most the calls that each of its episodes had in flight, or had finished since its
// last heartbeat. That is one call an episode, or one for each judge of a vote. The ledger lists them as cut
// off, with their highest possible cost.
//
// Two things cost more than on one machine:
//
//   - Each worker embeds a memory's texts for itself, once in a run.
//   - For a model whose price shows only on the bill, each worker's first call has no reservation. It can
//     pass the budget, and leaves no trace if that worker dies in it. Give --price to avoid this.
//
// # A worker's Dockerfile
//
//	ARG BASE=debian:bookworm-slim
//	FROM $BASE
//	RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
//	COPY bin/agentrt /usr/local/bin/
//	ENV AGENTRT_CACHE=/var/lib/agentrt/cache TMPDIR=/var/lib/agentrt/tmp
//	ENTRYPOINT ["agentrt", "worker", "--sandbox", "docker"]
//
// The worker starts its sandboxes beside itself, on the host's engine. That engine mounts the host's paths,
// so folders that have the same path inside and outside need not be copied to it. The socket gives the
// container the rights of root on the host.
//
//	make build && docker build -t agentrt-worker .
//	sudo mkdir -p /var/lib/agentrt/tmp
//	docker run -d --restart unless-stopped --stop-timeout 3600 --env-file .env \
//	  -v /var/run/docker.sock:/var/run/docker.sock -v /var/lib/agentrt:/var/lib/agentrt \
//	  agentrt-worker --temporal temporal.example.org:7233 --concurrency 16
//
// # What would limit 1,000 workers
//
// This is an estimate. The most that has been run is eight workers, on one machine. The costs that
// bench/workers measures put a workflow near 70 ms of the server's processor time and a heartbeat near 5 ms,
// and an episode near 20 ms of "run"'s.
//
// Take 1,000 workers with 16 episodes each, and episodes of two minutes and 20 calls. They would finish 130
// episodes and make 2,700 calls a second. In the order in which they would be met, the limits are:
//
//   - The builder. At that size: DAEDALUS practises a wave of tasks at a time, and builders' own calls have
//     16 places, on one machine. What helps: Many trials and arms; test episodes are what scales.
//   - The provider. At that size: 160,000 requests and, at 5,000 tokens each, 800 million tokens a minute.
//     Each worker backs off by itself. What helps: Higher limits, or servers of your own.
//   - Finding runs. At that size: Each worker lists them every two seconds: 500 queries a second, which
//     servers limit sharply. A worker that is held back joins a run late. What helps: Raising
//     frontend.namespaceRPS.visibility; fewer, larger workers.
//   - --concurrency. At that size: It stops at 10,000, which fills 625 such workers. What helps: Several
//     runs, each with its own folder and budget.
//   - The server. At that size: 11,000 heartbeats and 270 workflows a second: about 75 cores, and a database
//     that takes as many writes. What helps: A cluster. The development server tops out near 20 episodes a
//     second.
//   - Memories. At that size: 50 MB to each worker is 50 GB. What helps: --store.
//   - "run". At that size: About 3 cores, and five synced writes an episode: 650 a second. What helps: A
//     local SSD.
package temporal
