// Package viewer serves runs and memories as web pages, for the user's own machine only.
//
// Pages are rendered here from the templates in pages/, and work without their script, which adds
// shortcut keys and refreshes a live run. No address holds a file's path: an address names an arm, a
// task or a digest, which is looked up among what the given folders hold.
//
// # Pages
//
// "agentrt view" prints an address to open in a browser, and serves until Ctrl-C. It takes any number of run
// folders and memories, and "runs" by default. A run may still be going: its pages refresh themselves, and an
// episode can be read as it is played. Every view has an address of its own, and follows the system's light
// or dark setting.
//
//   - Overview: The verdicts, tables and plots of each env, suite and model, and the memories. "Save as a
//     report" gives the file that "agentrt analyze --html" writes.
//   - Tasks: A grid of tasks by arms, with a mark for each trial. Filter it to gains, regressions or errors,
//     by arm, and by task id or type.
//   - Side by side: Two episodes of one task, with the advice that each received, its reasoning, each reply's
//     cost and the grader's detail. Choose any arm and trial for either side.
//   - Memory: Lessons, then the compilation of each episode that a lesson cites, then that episode's raw
//     turns. Search covers all three.
//   - Attempts: For a memory with several attempts at a task, such as DAEDALUS's: each attempt under the
//     revision of the lesson that it was given.
//
// In the grid, a gain is a task that an arm passes more often than the baseline does, over all trials, and a
// regression one that it passes less often. The Gain and Regression figures use WikiTrace's definition.
//
// # The first differing action
//
// The n-th actions of the two episodes share a row, and the first row whose calls differ is marked. Equal
// actions before it are folded away.
//
// A descent is a call that read the memory's files. It has a row and a colour of its own, links to the page
// that was read, and does not count as a difference. Nor does the wording of two replies in text, unless no
// call differs.
//
// A text of more than 60,000 bytes is cut on the page. "Raw" has the whole transcript.
//
// # Who can see it
//
// The viewer listens on 127.0.0.1, on port 7437 or a free one (--port chooses), and refuses a request for any
// host but localhost. It has no login, so other users of the same machine can read it. To see a remote run,
// forward the port: "ssh -L 7437:localhost:7437 HOST".
//
// It only reads. It serves the runs and memories that it was given, and a memory elsewhere only if a trial
// recorded its digest. It follows no link out of a trial's folder. Text from models and envs is always shown
// as text.
//
// # Screenshots
//
// "scripts/screenshot.sh RUN OUT.png" pictures the side-by-side view of a run's clearest gain. It needs
// Chromium and curl.
package viewer
