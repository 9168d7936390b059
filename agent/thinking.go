package agent

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// thinkingTag matches the tags between which open models think. Its groups are the slash of a closing tag.
var thinkingTag = regexp.MustCompile(`<(/?)(?:think|thinking|thought|seed:think)>|\[(/?)THINK\]|◁(/?)think▷`)

// SplitThinking returns m with the thinking that the model wrote into Text moved to Reasoning, as a
// server with a reasoning parser would have done. Thinking is whatever stands between tags such as
// <think> and </think>, before a closing tag that has no opening one (the chat template wrote that),
// or after an opening tag that is never closed. A tag that the answer quotes or mentions stays text,
// and calls are never changed.
func (m Message) SplitThinking() Message {
	if !thinkingTag.MatchString(m.Text) {
		return m
	}
	var speech, thoughts []string
	text, start := m.Text, 0 // text[start:] has not been assigned yet
	thinking, mentioned := false, 0
	named := false // the last tag that was mentioned is a word of its sentence, and encloses nothing
	examined, wasQuoted := 0, false
	isQuoted := func(before, after string) bool {
		if examined++; examined <= mostMarks { // later tags are taken to be like the last of these
			wasQuoted = quoted(before, after)
		}
		return wasQuoted
	}
	for _, at := range thinkingTag.FindAllStringIndex(text, -1) {
		before, tag, after := text[start:at[0]], text[at[0]:at[1]], text[at[1]:]
		closing := strings.Contains(tag, "/")
		switch {
		case thinking && (!closing || between(before, after)):
			continue
		case thinking:
			thoughts, thinking = append(thoughts, before), false
		case isQuoted(before, after):
			continue
		case !closing && inSentence(before):
			mentioned, named = mentioned+1, sentenceGoesOn(after)
			continue
		case !closing:
			speech, thinking = append(speech, before), true
		case mentioned > 0 && (!named || !strings.HasSuffix(before, "\n")):
			mentioned--
			continue
		case inSentence(before) && sentenceGoesOn(after):
			continue
		default:
			thoughts, mentioned = append(thoughts, before), 0
		}
		start = at[1]
	}
	if start == 0 {
		return m
	}
	if thinking {
		thoughts = append(thoughts, text[start:])
	} else {
		speech = append(speech, text[start:])
	}
	m.Text, m.Reasoning = paragraphs(speech), paragraphs(append([]string{m.Reasoning}, thoughts...))
	return m
}

// mostMarks bounds the tags and braces that are examined in one reply, so that the time stays linear
// in its length. A real reply has a handful.
const mostMarks = 200

func paragraphs(texts []string) string {
	var kept []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n\n")
}

// between reports whether the same quotation mark ends before and starts after.
func between(before, after string) bool {
	return before != "" && after != "" && before[len(before)-1] == after[0] && strings.Contains("`'\"", after[:1])
}

// quoted reports whether what stands between before and after is inside quotation marks on its
// line (as all that is in a JSON string is), inside a code fence, or inside a tagged call.
func quoted(before, after string) bool {
	return quotedInLine(before, after) ||
		strings.Count(before, "```")%2 == 1 && strings.Count(after, "```")%2 == 1 ||
		strings.Count(before, "<tool_call>") > strings.Count(before, "</tool_call>") && strings.Count(after, "</tool_call>") > strings.Count(after, "<tool_call>")
}

func quotedInLine(before, after string) bool {
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ = strings.Cut(after, "\n")
	odd := func(text, mark string) bool {
		return strings.Count(strings.ReplaceAll(strings.ReplaceAll(text, `\\`, ""), `\`+mark, ""), mark)%2 == 1
	}
	return between(before, after) || odd(before, `"`) && odd(after, `"`) || odd(before, "`") && odd(after, "`") ||
		strings.Count(before, "“") > strings.Count(before, "”")
}

// inSentence reports whether the next word after before is in the middle of a sentence.
func inSentence(before string) bool {
	if strings.HasSuffix(before, "(") {
		return true
	}
	word, spaced := strings.CutSuffix(before, " ")
	last, _ := utf8.DecodeLastRuneInString(word)
	return spaced && (unicode.IsLetter(last) || last == ',' || last == ':')
}

func sentenceGoesOn(after string) bool {
	rest, spaced := strings.CutPrefix(after, " ")
	first, _ := utf8.DecodeRuneInString(rest)
	return rest == "" || spaced && unicode.IsLower(first) || strings.ContainsRune(".,;:)", first)
}
