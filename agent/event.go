package agent

// EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	// EventMessage is a message that joined the conversation, whole and as it came: before any
	// repair of its calls and any cut to its length.
	EventMessage EventKind = "message"
	// EventNote is a message that the model saw for one turn only.
	EventNote EventKind = "note"
	// EventTrim says that old tool results left the model's context.
	EventTrim EventKind = "trim"
	// EventDecision says that a call was allowed, refused or paused on, by Approve or by an answer to Resume.
	EventDecision EventKind = "decision"
)

// An Event is one thing that happened in a run. Written one to a line, events are its transcript.
type Event struct {
	Kind    EventKind `json:"kind"`
	Turn    int       `json:"turn"` // the number of model replies so far
	Message *Message  `json:"message,omitempty"`

	// Tool names the tool whose result Message is.
	Tool string `json:"tool,omitempty"`
	// Injected marks a user message that came from the runtime (a nudge or a note), not from the task.
	Injected bool `json:"injected,omitempty"`

	// Usage, Cost and Truncated come with a model's reply.
	Usage     *Usage   `json:"usage,omitempty"`
	Cost      *float64 `json:"cost_usd,omitempty"`
	Truncated bool     `json:"truncated,omitempty"`

	// CallsAsText is "tagged", "fenced" or "bare" for a reply whose calls were read from its text,
	// and Written is then that text as the model wrote it.
	CallsAsText string `json:"calls_as_text,omitempty"`
	Written     string `json:"written,omitempty"`

	// Cleared is the number of tool results that an EventTrim removed.
	Cleared int `json:"cleared,omitempty"`

	// Call and Decision come with an EventDecision.
	Call     *Call     `json:"call,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
}
