package store

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/agentrt-go/agentrt/internal/secrets"
	"github.com/agentrt-go/agentrt/memory"
)

// leastDigits is the length from which a number may be a phone, card or account number.
const leastDigits = 6

var (
	emailAddress  = regexp.MustCompile(`[\pL\pN._%+-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,}`)
	groupedDigits = regexp.MustCompile(`\d(?:[ .()\x{2010}-\x{2015}/-]{0,2}\d){3,}`)
	// A code mixes letters and digits, as AC-7K29Q4 and mia_li_3668 do.
	code          = regexp.MustCompile(`[a-z0-9][a-z0-9_-]{5,}[a-z0-9]`)
	streetAddress = regexp.MustCompile(`(?i)\b\d{1,5}[a-z]? (?:\pL+ ){1,3}(?:street|st|road|rd|avenue|ave|lane|ln|boulevard|blvd|drive|terrace|court|square)\b`)
	// Dates, round figures and sums of money are what lessons are often about.
	notPersonal = regexp.MustCompile(`^(?:(?:19|20)\d\d[-/.][01]\d[-/.][0-3]\d(?: [0-2]\d)?|[0-3]\d[/.][0-3]\d[/.](?:19|20)\d\d|\d{1,3}0{3,4}|\d{1,5}\.\d\d)$`)
)

// identifiers are the details of one conversation that could tell who its subject is.
type identifiers struct {
	words   map[string]bool // in lower case
	numbers map[string]bool // only their digits
}

func fold(text string) string { return strings.ToLower(norm.NFKC.String(text)) }

func digitsOf(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

func identifiersOf(subject string, e memory.Episode) identifiers {
	ids := identifiers{map[string]bool{}, map[string]bool{}}
	// A subject such as "1" cannot be told from ordinary text, and gives nothing away.
	if utf8.RuneCountInString(subject) > 1 {
		ids.words[fold(subject)] = true
	}
	// Where nobody is named as the subject, a short code is more likely a product's or a department's.
	codeDigits := 4
	if subject == "" {
		codeDigits = leastDigits
	}
	texts, tools := []string{subject, e.Goal, e.Rules}, map[string]bool{}
	for _, value := range e.Labels {
		texts = append(texts, value)
	}
	for _, t := range e.Turns {
		texts, tools[fold(t.Name)] = append(append(texts, t.Content, t.Reasoning, t.Result), secrets.Strings(t.Arguments)...), true
	}
	for _, text := range texts {
		if text = fold(text); strings.Contains(text, "@") {
			for _, address := range emailAddress.FindAllString(text, -1) {
				ids.words[address] = true
			}
		}
		if !strings.ContainsAny(text, "0123456789") {
			continue
		}
		for _, address := range streetAddress.FindAllString(text, -1) {
			ids.words[address] = true
		}
		for _, word := range code.FindAllString(text, -1) {
			if len(digitsOf(word)) >= codeDigits && strings.ContainsFunc(word, unicode.IsLetter) && !tools[word] && !technical.MatchString(word) {
				ids.words[word] = true
			}
		}
		for _, number := range groupedDigits.FindAllString(text, -1) {
			if digits := digitsOf(number); len(digits) >= leastDigits && !notPersonal.MatchString(number) {
				ids.numbers[digits] = true
			}
		}
	}
	return ids
}

// technical matches standards, error codes and timestamps, which look like codes and name nobody.
var technical = regexp.MustCompile(`^(?:(?:iso|rfc|cve|err|error|http|sha|utf|windows|ora)[-_]?[\d-]+|\d{4}-\d\d-\d\dt\d\d)$`)

// in reports whether text holds one of the identifiers, in any letter case or grouping of digits, or the
// last four digits of a card.
func (ids identifiers) in(text string) bool {
	text = fold(text)
	for word := range ids.words {
		if holdsWord(text, word) {
			return true
		}
	}
	return slices.ContainsFunc(groupedDigits.FindAllString(text, -1), func(number string) bool {
		digits := digitsOf(number)
		for known := range ids.numbers {
			whole := len(digits) >= leastDigits && !notPersonal.MatchString(number) && (strings.Contains(known, digits) || strings.Contains(digits, known))
			if whole || len(digits) == 4 && len(known) >= 13 && len(known) <= 19 && strings.HasSuffix(known, digits) {
				return true
			}
		}
		return false
	})
}

// holdsWord finds a long word anywhere, and a short one only where it is not part of another.
func holdsWord(text, word string) bool {
	joins := func(r rune) bool { return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	for from := 0; ; {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return false
		}
		at += from
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at+len(word):])
		if len(word) >= 8 || !joins(before) && !joins(after) {
			return true
		}
		from = at + 1
	}
}

// withoutIdentifiers hides addresses and long numbers in a quotation, which is put before an agent that
// did not ask for it.
func withoutIdentifiers(text string) string {
	const hidden = "[hidden]"
	text = streetAddress.ReplaceAllString(emailAddress.ReplaceAllString(text, hidden), hidden)
	return groupedDigits.ReplaceAllStringFunc(text, func(number string) string {
		if len(digitsOf(number)) < leastDigits || notPersonal.MatchString(number) {
			return number
		}
		return hidden
	})
}
