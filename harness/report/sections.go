package report

import (
	"github.com/agentrt-go/agentrt/harness/internal/summary"
	"github.com/agentrt-go/agentrt/harness/stats"
)

// Sections returns the tables and sentences of an analysis, which the command's viewer lays out.
//
// Deprecated: Only the agentrt command needs it, and the fields of its result may change.
func Sections(a stats.Analysis) []summary.Section { return summary.Of(a) }
