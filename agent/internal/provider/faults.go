package provider

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/internal/stream"
)

// UnreadableCall is the kind of a server's failure to parse its own model's call. A client turns it into a reply.
const UnreadableCall agent.FaultKind = "unreadable_call"

// overflowed matches the many ways in which servers say that a request is larger than the context.
var overflowed = regexp.MustCompile(`(exceed|longer than|greater than|larger than|too (long|large) for|overflows).{0,60}context[ _](length|window|size|limit)|` +
	`context[ _](length|window|size|limit).{0,30}(exceeded|is only|overflow)|too large for model with|tokens \+ .?max_new_tokens.? must be`)

// These match the refusals of a history that only some chat templates make.
var (
	OrderRefused = regexp.MustCompile(`(?i)roles? must alternate|alternate between|unexpected role|expected last role|invalid_request_message_order|` +
		`must (start|begin) with (a |the )?.?user|first .{0,20}message .{0,20}(must|should) .{0,20}user|successive user|system message must be at the beginning`)
	SystemRefused = regexp.MustCompile(`(?i)system role (is )?not supported|only user and assistant roles|developer instruction is not enabled`)
	IDRefused     = regexp.MustCompile(`(?i)\bids?\b.{0,80}\b(length of 9|length 9|9 (alphanumeric|characters)|nine letters)`)
)

// Fault returns a fault whose message says who spoke.
func (s *Settings) Fault(kind agent.FaultKind, status int, words string) *agent.Fault {
	who := s.Provider
	if who == AnyServer {
		who = s.Endpoint
	}
	return &agent.Fault{Kind: kind, Status: status, Message: who + ": " + oneLine(words)}
}

// oneLine makes a server's words short and safe to print on a terminal.
func oneLine(words string) string {
	fields := strings.FieldsFunc(agent.Clip(words, 2000), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.Join(fields, " ")
}

// failureIn finds the error in a body. Gemini wraps it in an array, OpenRouter may put it in a
// choice, and vLLM makes it the body itself.
func failureIn(body gjson.Result) gjson.Result {
	if body.IsArray() {
		body = body.Get("0")
	}
	if body.Get("object").Str == "error" {
		return body
	}
	for _, path := range []string{"error", "choices.0.error"} {
		if e := body.Get(path); e.Str != "" || e.IsObject() && len(e.Map()) > 0 {
			return e
		}
	}
	return gjson.Result{}
}

// classify explains a response that has an error's status, or an error in its body.
func (s *Settings) classify(status int, header http.Header, data string) *agent.Fault {
	body := stream.Parse(data)
	e := failureIn(body)
	if !e.Exists() {
		e = body
	}
	if code := cmp.Or(int(e.Get("code").Int()), statusOf(e.Get("type").Str)); status < 300 && code >= 400 && code < 600 {
		status = code
	}
	words := cmp.Or(e.Str, e.Get("message").String(), e.Get("detail").String(), strings.TrimSpace(data), http.StatusText(status))
	if upstream := e.Get("metadata.raw").String(); upstream != "" {
		words += ": " + upstream
	}
	wait := retryAfter(header, e)

	signs := []string{agent.Clip(words, 8000)}
	for _, path := range []string{"type", "code", "metadata.error_type", "metadata.reason", "details.error_code", "details.#.violations.#.quotaId"} {
		signs = append(signs, e.Get(path).String())
	}
	evidence := strings.ToLower(strings.Join(signs, " "))
	kind := kindOf(status, evidence, wait > 0)
	switch retryable := e.Get("availability.retryable").Type; {
	case kind == UnreadableCall: // the model reads this, so it does not name the server
		return &agent.Fault{Kind: kind, Status: status, Message: oneLine(words + " " + e.Get("failed_generation").Str)}
	case retryable == gjson.True && kind != agent.FaultRateLimit:
		kind = agent.FaultTransient
	case retryable == gjson.False && (kind == agent.FaultTransient || kind == agent.FaultRateLimit),
		s.Provider == DeepSeek && status == http.StatusUnprocessableEntity && kind == agent.FaultRejected:
		kind = agent.FaultFatal
	case s.Provider == Anthropic && status < 300 && kind == agent.FaultTransient && e.Get("type").Str == "invalid_request_error":
		kind = agent.FaultRejected
	}

	fault := s.Fault(kind, status, words)
	fault.RetryAfter = wait
	switch {
	case status == http.StatusUnauthorized:
		fault.Message += " [check " + s.KeyVariable + "]"
	case strings.Contains(evidence, "can only afford"):
		fault.Message += " [add credit, or lower the output cap]"
	case strings.Contains(evidence, "use /v1/responses"):
		fault.Message += " [name the model openai/" + s.Model + ", with the address in OPENAI_BASE_URL, to use that API]"
	}
	return fault
}

// statusOf returns the status that Anthropic gives an error of this type outside a stream, or 0. The
// types that are left out are told by their words, or are transient.
func statusOf(errorType string) int {
	switch errorType {
	case "authentication_error":
		return http.StatusUnauthorized
	case "billing_error":
		return http.StatusPaymentRequired
	case "permission_error":
		return http.StatusForbidden
	case "not_found_error":
		return http.StatusNotFound
	case "request_too_large":
		return http.StatusRequestEntityTooLarge
	}
	return 0
}

// kindOf decides by a response's status and by evidence, its words and codes in lower case. The
// word "quota" alone decides nothing: Gemini uses it for a minute's limit and for a day's.
func kindOf(status int, evidence string, toldToWait bool) agent.FaultKind {
	has := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(evidence, phrase) {
				return true
			}
		}
		return false
	}
	switch {
	case has("insufficient_quota", "credit_balance_exhausted", "enforced_spend_limit_reached", "billing_hard_limit",
		"credit balance is too low", "specified api usage limits", "perday", "free-models-per-day"):
		return agent.FaultFatal
	case status == http.StatusPaymentRequired && (toldToWait || has("in_flight_budget")):
		return agent.FaultRateLimit
	case status == http.StatusPaymentRequired, status == http.StatusUnauthorized:
		return agent.FaultFatal
	case status == http.StatusTooManyRequests && has("request too large"): // larger than a whole minute's allowance
		return agent.FaultRejected
	case status == http.StatusTooManyRequests, status < 300 && has("rate_limit"):
		return agent.FaultRateLimit
	case has("tool_use_failed", "error parsing tool call", "failed to parse tool call", "failed to parse input at pos",
		"malformed_function_call", "unexpected tokens remaining in message header"):
		return UnreadableCall
	case status == http.StatusRequestEntityTooLarge, overflowed.MatchString(evidence),
		has("context_length_exceeded", "exceed_context_size_error", "maximum context length", "exceeds the context window",
			"input tokens exceed", "prompt is too long", "prompt too long", "exceeds the maximum number of tokens",
			"exceeds the available context size", "longer than the maximum model length", "range of input length"):
		return agent.FaultOverflow
	case has("content_filter", "content_policy", "invalid_prompt", "moderation", "item with id"),
		OrderRefused.MatchString(evidence), SystemRefused.MatchString(evidence), IDRefused.MatchString(evidence): // a template's refusal may have any status
		return agent.FaultRejected
	case has("--jinja", "--enable-auto-tool-choice"), status == http.StatusNotImplemented:
		return agent.FaultFatal
	case status < 300, status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooEarly:
		return agent.FaultTransient
	case status < 400, status > 400 && status <= http.StatusProxyAuthRequired, status == http.StatusGone,
		has("api key", "api_key_invalid", "unsupported parameter", "unsupported value", "are not supported", "is not supported", "does not support",
			"unknown name", "reasoning is mandatory", "not a valid model", "model not exist", "model_not_found",
			"is deprecated for this model", "maximum allowed number of output tokens"):
		return agent.FaultFatal
	}
	return agent.FaultRejected
}

// retryAfter returns the wait that a response asks for, up to a day, or 0.
func retryAfter(header http.Header, e gjson.Result) time.Duration {
	var seconds float64
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil {
		seconds = s
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(at).Seconds()
	} else if d, err := time.ParseDuration(e.Get("details.#.retryDelay|0").Str); err == nil {
		seconds = d.Seconds()
	}
	if !(seconds > 0) {
		return 0
	}
	return time.Duration(min(seconds, 24*60*60) * float64(time.Second))
}
