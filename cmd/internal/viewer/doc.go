// Package viewer serves runs, memories and stores as web pages, for the user's own machine only.
// docs/reference/viewer.md describes the pages.
//
// Pages are rendered here from the templates in pages/, and work without their scripts, which add shortcut keys,
// keep the reader's place and follow a live run. Text from models and envs is always shown as text.
//
// The viewer only reads. No address holds a file's path: an address names an arm, a task or a digest, which is
// looked up among what the given folders hold. A memory elsewhere is served only if a trial recorded its digest,
// and no link is followed out of a trial's folder. Around a memory it reads only its findings, its generated
// tasks, and the log and attempts of its build in the run's journal.
//
// # Screenshots
//
// "scripts/screenshot.sh RUN OUT.png" pictures the side-by-side view of a run's clearest gain. It needs
// Chromium and curl. The browser tests picture every page, light, dark and 390 pixels wide:
//
//	AGENTRT_TEST_FULL=1 go test ./cmd/internal/viewer -run Chromium -screenshots DIR
package viewer
