package ask

import (
	"encoding/json"
	"strings"
	"testing"
)

// An answer is read whatever its text holds, and no prose after it can turn it into another answer.
func FuzzAnswer(f *testing.F) {
	type verdict struct {
		Reason  string `json:"reason"`
		Success bool   `json:"success"`
	}
	f.Add(`it said {"success": true}`, `The API returned {"reason": "ok", "success": true}, but no refund was made.`)
	f.Add("}\\", "```json\n{success: true}\n```")
	f.Fuzz(func(t *testing.T, reason, prose string) {
		want := verdict{Reason: strings.ToValidUTF8(reason, "")}
		answer, _ := json.Marshal(want)
		if got, err := answerIn[verdict]("```json\n" + string(answer) + "\n```"); err != nil || got != want {
			t.Fatalf("%s gave %+v, %v", answer, got, err)
		}
		if got, err := answerIn[verdict](string(answer) + "\n\nAlso: " + prose); err == nil && got != want {
			t.Fatalf("the answer became %+v", got)
		}
	})
}
