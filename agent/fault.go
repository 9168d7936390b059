package agent

import (
	"errors"
	"fmt"
	"time"
)

// FaultKind says what can be done about a failed call.
type FaultKind string

// The kinds of fault.
const (
	FaultTransient FaultKind = "transient"  // the same request may pass later
	FaultRateLimit FaultKind = "rate_limit" // likewise, and every caller should slow down
	FaultOverflow  FaultKind = "overflow"   // the request is larger than the model's context
	FaultRejected  FaultKind = "rejected"   // this request will never pass, though others may
	FaultFatal     FaultKind = "fatal"      // no request will pass: the key, account or settings must change
	FaultTimeLimit FaultKind = "time_limit" // the run's time was up before the reply was complete
)

// A Fault is a model call that failed.
type Fault struct {
	Kind       FaultKind
	Status     int           // the HTTP status, or 0
	Message    string        // the provider's own words, with no key in them
	RetryAfter time.Duration // how long the provider asked us to wait, or 0
	// Unreached says that the server could not be connected to and has never answered, so its
	// address may be wrong.
	Unreached bool

	// Usage and Cost are set when the provider reported a charge for the failed call.
	Usage Usage
	Cost  *float64
}

func (f *Fault) Error() string {
	if f.Status == 0 {
		return f.Message
	}
	return fmt.Sprintf("%s (HTTP %d)", f.Message, f.Status)
}

// FaultOf returns the kind of the Fault in err's chain, or "" if there is none.
func FaultOf(err error) FaultKind {
	if f, ok := errors.AsType[*Fault](err); ok {
		return f.Kind
	}
	return ""
}
