// Package share gives a memory to other agents, as files or as an MCP server, and fetches one that
// someone else has shared.
//
// # Exporting a memory
//
// The ending of --out chooses the format, unless --format does.
//
//   - "skill": An Agent Skills (https://agentskills.io) folder: SKILL.md with the lessons, and the memory in
//     references/. The folder's name is the skill's. --description tells agents when to load it.
//   - agents-md: A section between two marker comments, and the memory in agent-memory/DIGEST/ beside the
//     file. The rest of the file is kept.
//   - "bank": The lessons as a DAEDALUS bank file, without the episodes.
//
// The copy of the memory holds whole conversations, and --lessons-only leaves it out. Exporting again replaces
// the earlier export and its copy, unless another Markdown file beside it links to that copy.
//
// Each lesson is one line, shared by its copies, that gives the outcomes it came from and says if a model labelled
// them. After 400 lessons, a link stands for the rest. Links, HTML, file includes and inline commands in a lesson's own text are escaped, so that they stay
// text.
//
// # As an MCP server
//
// "agentrt memory serve MEMORY" speaks MCP on standard input and output.
//
//	Tool                         Gives
//	memory_search                the lessons that best match a task or an error
//	memory_lessons               all lessons, 40 to a page
//	memory_actions, memory_turn  an episode's actions, and its turns in full
//	memory_read, memory_grep     the memory's pages, and a search through them
//
// These tools only read, and only inside the memory. The server needs no model, key or sandbox. It keeps to the
// version that it was started on, and says when a newer one exists.
//
// A store's server also has memory_record, unless it is --read-only. With it an agent reports a task, its steps
// and its outcome, which counts as model-labelled. The episode belongs to --subject. With --model the server learns
// in the background; otherwise episodes wait for a process that has one.
//
// # From GitHub
//
// If the repository holds several, write OWNER/REPO/FOLDER@REF. An address can also be pasted: that of the
// repository, a folder or file in it, a commit, a release's tag or its source archive, or one for git clone.
// Where a branch's name may hold slashes, the shortest name that exists is taken.
//
// --digest HEX refuses any memory but the one that you expect. GITHUB_TOKEN opens private repositories, and
// GITHUB_API_URL names an Enterprise server. The download may be up to 1 GiB.
//
// A pulled memory is data. Every digest and link is verified, and a symbolic link in it is refused. Only its
// lessons, episodes and logs are kept: the pages are written again from them, and no other file comes along.
// If the published pages were different, you get a warning and a child of the published memory.
//
// # Transcripts
//
// ATIF (version 1.7) is one file for each graded test episode, in folders by env, suite, arm and trial. It
// shows what the agent saw, advice included. The reward, the arm and the memory's digest are in "extra".
// Episodes in error are counted and left out. Name one transcript in place of "runs" to export just that,
// such as one from "solve".
//
// tau2 is one results file for upstream's viewer and grader, with all trials of one arm. Advice and calls
// that never reached the shop, such as "bash", are left out. Transcripts hold no clock, so a simulation's
// time is that of its file and its duration is zero. If the run had --data, give it here too.
package share
