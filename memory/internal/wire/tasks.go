package wire

import (
	"regexp"
	"strings"
)

// followUp matches how people begin a reply to an agent's work, and words anywhere that find fault with it.
var followUp = regexp.MustCompile(`(?i)^\W*(?:(?:no|nope|not|don['’]?t|do not|never|always|stop|wait|but|actually|instead|oops|sorry|hmm+|wrong|undo|revert|again|still|yes|yep|yeah|` +
	`why did|why are|you|that|that['’]s|it|it['’]s|this is|this does|i (?:said|meant|asked|told)|we (?:use|don['’]t|do not|never|always)|use|try|keep|continue|go on|go ahead|` +
	`nein|nicht|doch|aber|falsch|ja|non|pas|mais|plutôt|oui|pero|sí|não|mas|sim|нет|не|но|да|नहीं|गलत)(?:[^\pL\pM]|$)|不|别|別|错|錯|还是|但是|继续|いいえ|いや|違|ちが|そうじゃ|だめ|아니|그게|ไม่|ผิด)|` +
	`\b(?:you (?:forgot|missed|broke|didn['’]t|did not|should(?:n['’]t| not)? have)|i (?:said|meant|told you|asked for)|not what i|that['’]s (?:wrong|not)|` +
	`still (?:fail|broken|does|not|wrong|get)\w*|(?:did|does)n['’]t work|same error|instead[.!]*$)`)

// FollowsUp reports whether a user's words to a coding agent seem to correct its work or to tell it to go
// on, and so begin no new task.
func FollowsUp(text string) bool { return followUp.MatchString(text[:min(len(text), 300)]) }

// Answers reports whether a user's words are too few to be more than an answer to what the agent last said.
func Answers(text, last string) bool {
	const shortAnswer, aWordOrTwo = 60, 10
	last = strings.TrimSpace(last)
	return len(text) <= aWordOrTwo || len(text) <= shortAnswer && (strings.HasSuffix(last, "?") || strings.HasSuffix(last, "？"))
}
