package agent

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// unfinishedTag matches what may grow into a tag for thinking or for a call.
	unfinishedTag = `[<\[◁][\w|/:]{0,20}`
	// fenceOrList matches what may stand before the JSON of a call.
	fenceOrList = "(?:`{1,3}[a-z_]{0,20}\\s*)?(?:\\[\\s*)?"
)

var (
	// likelyCall matches the start of whatever readTextCalls can take for a call, but not that of other
	// code or JSON, so that an answer with code in it still streams.
	likelyCall = regexp.MustCompile(callTag + `|` + fenceOrList + `\{\s*"(?:name|function|tool|tool_name|tool_calls?|arguments|parameters|args|input|id|type)"`)

	endsInTag  = regexp.MustCompile(unfinishedTag + `$`)
	endsInCall = regexp.MustCompile(`(?:` + unfinishedTag + `|` + fenceOrList + `(?:\{\s*(?:"\w{0,12})?)?)$`)
)

// mostUndecided bounds the text that is examined again with each delta, so that the time stays linear.
const mostUndecided = 1024

// A speechFilter sorts streamed text into speech and thinking, as far as that can be told before the
// reply is complete. It follows thinking that opens the reply. Any other tag, and anything like a call,
// may be real or only quoted, which depends on what comes later: from there on it passes nothing, and
// the rest is sent when the reply has been read whole.
type speechFilter struct {
	textCalls bool // calls may be written as text

	undecided  string // has arrived and has not been passed on
	unfinished string // the first bytes of the character after that
	thinking   bool
	tagged     bool   // a thinking tag has been passed, so each part loses its leading space
	last       string // the last piece that was passed of the current part
	stopped    bool
}

func (f *speechFilter) write(text string, send func(Delta)) {
	if f.stopped {
		return
	}
	text, f.unfinished = f.unfinished+text, ""
	for i := len(text) - 1; i >= max(len(text)-utf8.UTFMax, 0); i-- {
		if !utf8.FullRuneInString(text[i:]) {
			text, f.unfinished = text[:i], text[i:]
			break
		}
	}
	f.undecided += text
	for f.step(send) {
	}
	f.stopped = f.stopped || len(f.undecided) > mostUndecided
}

// step passes on the text up to the next mark, and reports whether it got past that mark.
func (f *speechFilter) step(send func(Delta)) bool {
	text := f.undecided
	if !strings.ContainsAny(text, "<[◁{`") {
		f.pass(len(text), send)
		return false
	}
	tag, unfinished := thinkingTag.FindStringIndex(text), endsInTag
	if f.textCalls && !f.thinking {
		unfinished = endsInCall
		if call := likelyCall.FindStringIndex(text); call != nil && (tag == nil || call[0] < tag[0]) {
			f.pass(call[0], send)
			f.stopped = true
			return false
		}
	}
	if tag == nil {
		end := len(text)
		if at := unfinished.FindStringIndex(text); at != nil {
			end = at[0]
		}
		f.pass(end, send)
		return false
	}
	f.pass(tag[0], send)
	closing, after := strings.Contains(text[tag[0]:tag[1]], "/"), text[tag[1]:]
	switch {
	case f.thinking && after == "":
		return false // the next character tells whether the tag is quoted
	case f.thinking && (!closing || between(f.last+text[:tag[0]], after)):
		f.pass(len(f.undecided)-len(after), send)
	case f.thinking, !closing && f.last == "" && !f.tagged:
		f.thinking, f.tagged, f.last, f.undecided = !f.thinking, true, "", after
	default:
		f.stopped = true
	}
	return !f.stopped
}

// pass sends the first n undecided bytes, but for trailing space, which is dropped if a tag or a call follows.
func (f *speechFilter) pass(n int, send func(Delta)) {
	piece := strings.TrimRightFunc(f.undecided[:n], unicode.IsSpace)
	if piece == "" {
		return
	}
	f.undecided = f.undecided[len(piece):]
	if f.tagged && f.last == "" {
		piece = strings.TrimSpace(piece)
	}
	if f.last = piece; f.thinking {
		send(Delta{Kind: DeltaReasoning, Text: piece})
	} else {
		send(Delta{Kind: DeltaText, Text: piece})
	}
}
