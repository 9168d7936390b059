// Package workspace lets an agent work on a copy of a folder. It takes the copy, finds what changed
// in it, shows that as a patch, and applies it to the original.
//
// # Attempts
//
// Each attempt of "agentrt solve" has a folder under runs/solve/, with its transcript and a changes.patch
// that "git apply" takes. Use that file rather than redirected output, in which control characters and CRLF
// line ends are made safe for a terminal. --budget caps one attempt, at $10 by default.
//
// # The copy
//
// The agent works in /work/project, with no network. It has only the programs in the sandbox, so name an
// image that has your toolchain, or add a folder with --toolchain. That folder is shown read-only at its own
// path, and its bin, or else the folder itself, comes first on the PATH. Its programs must be built for Linux.
//
// Up to 32 KiB of the project's AGENTS.md join the agent's instructions, which also name those in its
// folders. If the sandbox has git, the copy is a repository with one commit and none of your history.
//
// These are neither copied nor changed:
//
//   - .git, __pycache__, memories and run folders;
//   - .env and .env.*, except names that end in .example, .sample or .template;
//   - whatever matches an --exclude pattern, as a name at any depth or as a path from the top.
//
// Everything else is copied, whatever .gitignore says, and the model may read it. The limit is 256 MiB and
// 50,000 files. Changes to files that your own git ignores are left out of the diff, with a warning.
//
// --apply changes nothing if you have meanwhile changed one of the same files. It applies the diff even if
// the check failed. A new link that leads outside the workspace is left out, with a warning. A binary file is
// only named in the printed diff; --apply and changes.patch have it whole.
//
// # Checking
//
// --check COMMAND runs in the sandbox after the agent has stopped, and status 0 is a success. The agent is
// not shown the command, and files that the check writes are not in the diff. The agent can edit any test in
// the workspace, so read the diff too. The check fails after --check-timeout, ten minutes by default.
//
// A check that cannot run, because a program is missing, is no failure: "solve" exits 2 and learns nothing. If
// the check begins with that program, nothing is spent. A missing program that the task asks for, or that only
// the agent's own code calls, is the agent's failure.
//
// Otherwise "solve" exits 0 whether or not the check passed. For a script, --json gives "success" (null with no check),
// "files", "diff", "applied", "patch" and "transcript".
//
// # Remembering
//
// --memory gives the agent a memory's lessons and mounts its evidence. --method chooses another advisor than
// WikiTrace's, or DAEDALUS's for a memory that it built.
//
// --learn compiles the episode into lessons, with secrets masked. The outcome is the check's or, with no
// check, a judge's, marked as such. A memory is never changed in place: the first episode makes "notes", the
// next notes-v2, and so on. With --learn, --memory notes means its newest version; without, exactly that
// folder.
package workspace
