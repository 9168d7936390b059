// Package secrets masks keys and tokens, by the rules of the gitleaks project.
//
// Only gitleaks' rules are linked. Its scanner brings archive readers and a template engine with it,
// and reports places in files, where this package needs the secrets themselves, to mask each one
// wherever else it occurs.
package secrets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
)

// Gitleaks reads source code, where a quote or a space ends a key. In prose any punctuation may.
const (
	endInCode  = `(?:[\x60'"\s;]|\\[nr]|$)`
	endInProse = `(?:[^\w-]|$)`
)

// ownRules are for what agents' logs often hold and gitleaks has no rule for.
const ownRules = `
[[rules]]
id = "model-api-key"
regex = '''\b((?:sk-|gsk_|xai-)[\w-]*[A-Za-z0-9]{20}[\w-]*)'''
entropy = 3
keywords = ["sk-", "gsk_", "xai-"]

[[rules]]
id = "authorization-header"
regex = '''(?i)(?:\bbearer|authorization\W{1,5}(?:basic|token))\s+([\w.~+/-]{15,}[\w~+/]=*)'''
entropy = 3.5
keywords = ["bearer", "authorization"]

[[rules]]
id = "url-password"
regex = '''://[^\s/:@"']*:([^\s/@"'$<{\[]{3,})@'''
keywords = ["://"]
`

// A shorter secret, such as the password "admin", is masked only where it stands next to the text that
// identified it.
const distinctive = 10

// Rules find secrets. They are safe for concurrent use.
type Rules struct {
	// exceptions apply to every rule.
	exceptions []*config.Allowlist
	// ordered holds the rules that have a pattern, and rests those patterns less their prefix, by id.
	ordered []config.Rule
	rests   map[string]*rest
	runs    []runs // in the same order as the rules
}

// Load compiles the rules.
func Load() (*Rules, error) {
	var raw config.ViperConfig
	if err := toml.Unmarshal([]byte(strings.ReplaceAll(config.DefaultConfig, endInCode, endInProse)+ownRules), &raw); err != nil {
		return nil, fmt.Errorf("the rules for secrets: %w", err)
	}
	compiled, err := raw.Translate()
	r := &Rules{exceptions: compact(compiled.Allowlists), rests: map[string]*rest{}}
	for _, id := range compiled.OrderedRules {
		if rule := compiled.Rules[id]; rule.Regex != nil {
			rule.Allowlists = compact(rule.Allowlists)
			r.ordered, r.runs = append(r.ordered, rule), append(r.runs, runsOf(rule.Regex))
			if rest := restOf(rule.Regex); rest != nil {
				r.rests[id] = rest
			}
		}
	}
	return r, err
}

// compact copies lists without their index of stop words, so that the words are tried one by one. The index
// holds a million pointers, which made each garbage collection long enough to delay a gateway's requests.
func compact(lists []*config.Allowlist) (copies []*config.Allowlist) {
	for _, a := range lists {
		c := &config.Allowlist{MatchCondition: a.MatchCondition, RegexTarget: a.RegexTarget, Regexes: a.Regexes}
		_ = c.Validate() // it joins the patterns, and objects only to a list that has none
		c.StopWords = a.StopWords
		copies = append(copies, c)
	}
	return copies
}

// A Masker hides the secrets that were found in some texts.
type Masker struct {
	// Count is the number of different secrets.
	Count    int
	replacer *strings.Replacer
}

// Find returns a Masker for every secret in texts. One that is recognised in one place, perhaps by
// the name before it, is masked in all.
func (r *Rules) Find(texts ...string) Masker {
	masks := map[string]string{}
	for _, text := range texts {
		r.scan(text, masks)
		if strings.Contains(text, `\`) { // JSON, perhaps inside JSON
			r.scan(escapes.ReplaceAllStringFunc(text, unescape), masks)
		}
	}
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(masks), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, secret, masks[secret])
	}
	return Masker{len(masks), strings.NewReplacer(pairs...)}
}

var escapes = regexp.MustCompile(`\\+["nrt/]`)

func unescape(escape string) string {
	last := escape[len(escape)-1:]
	if strings.Contains("nrt", last) {
		return "\n"
	}
	return last
}

func (r *Rules) scan(text string, masks map[string]string) {
	lower := strings.ToLower(text)
	var seen trigrams
	seen.add(lower)
	for i := range r.ordered {
		rule, id := &r.ordered[i], r.ordered[i].RuleID
		if len(rule.Keywords) > 0 && !slices.ContainsFunc(rule.Keywords, func(k string) bool { return seen.mayHold(k) && strings.Contains(lower, k) }) {
			continue
		}
		if !r.runs[i].mayMatch(text) {
			continue
		}
		for _, groups := range findAll(rule.Regex, r.rests[id], text) {
			match, secret := groups[0], cmp.Or(cmp.Or(groups[max(rule.SecretGroup, 1):]...), groups[0])
			if entropy(secret) <= rule.Entropy || allowed(rule.Allowlists, match, secret) || allowed(r.exceptions, match, secret) {
				continue
			}
			key, mask := secret, "[masked:"+id+"]"
			if len(secret) < distinctive {
				at := strings.LastIndex(match, secret)
				key, mask = match, match[:at]+mask+match[at+len(secret):]
			}
			if masks[key] == "" || masks[key] == "[masked:generic-api-key]" {
				masks[key] = mask
			}
		}
	}
}

// allowed reports whether a rule's exceptions cover a match. Those that need a file's path do not.
func allowed(lists []*config.Allowlist, match, secret string) bool {
	return slices.ContainsFunc(lists, func(a *config.Allowlist) bool {
		if a.MatchCondition == config.AllowlistMatchAnd {
			return false
		}
		target := secret
		if a.RegexTarget != "" {
			target = match
		}
		stopped, _ := a.ContainsStopWord(secret)
		return stopped || a.RegexAllowed(target)
	})
}

// entropy is Shannon's, in bits for each byte.
func entropy(text string) (bits float64) {
	var counts [256]float64
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, n := range counts {
		if p := n / float64(len(text)); n > 0 {
			bits -= p * math.Log2(p)
		}
	}
	return bits
}

// Text returns text with each secret replaced by [masked:RULE].
func (m Masker) Text(text string) string { return m.replacer.Replace(text) }

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// JSON masks the strings in a JSON value, and leaves the rest as it is.
func (m Masker) JSON(data []byte) []byte {
	if m.Count == 0 || len(data) == 0 {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(literal []byte) []byte {
		text := decode(literal)
		if masked := m.Text(text); masked != text {
			literal, _ = json.Marshal(masked) // a string
		}
		return literal
	})
}

// Strings returns a JSON value's raw text, and the decoded form of each string in it that has escapes.
func Strings(data []byte) []string {
	texts := []string{string(data)}
	for _, literal := range jsonString.FindAll(data, -1) {
		if slices.Contains(literal, '\\') {
			texts = append(texts, decode(literal))
		}
	}
	return texts
}

func decode(literal []byte) (text string) {
	_ = json.Unmarshal(literal, &text) // it comes from valid JSON
	return text
}
