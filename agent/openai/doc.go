// Package openai calls models at OpenAI, Azure, OpenRouter, DeepSeek, Gemini, Anthropic, Ollama and
// any other OpenAI-compatible server. For Anthropic prefer package agent/anthropic, which caches prompts.
//
// A [Client] speaks its provider's dialect: the Responses API for OpenAI and Azure, and Chat
// Completions elsewhere. Reasoning and its signatures go back to the model untouched. A key goes to
// its own provider only, and is removed from whatever comes back.
//
// A Client makes one attempt, and says by the kind of its [agent.Fault] whether another could pass.
// Package agent/retry makes the others.
//
// # Keys
//
// With --base-url the name is sent whole, even if it begins with openai/. A key goes only to its own
// provider, redirects are not followed, and a key that a server echoes is replaced by [key]. Placeholder keys
// (under 8 characters, or under 16 and all letters) are left in replies, where they may be ordinary words.
//
// # Settings
//
// Each role's model has its own. In Go they are fields of openai.Config, which also takes your HTTP client.
//
//   - effort: "none", "minimal", "low", "medium", "high", "xhigh" or "max", as far as the model has them.
//     This package refuses it for anthropic/, whose compatible endpoint would ignore it.
//   - output cap: The most tokens in a reply, reasoning included. The Responses API takes no less than 16.
//   - temperature: Yours is always sent. One that a method prefers is left out if the model refuses it.
//   - hosts: OpenRouter only: the hosts to use, in order, with no fallback. Pin one for results that you
//     publish.
//   - price: Replaces the built-in price.
//
// # How replies are read
//
//   - Thinks in its text, between tags such as <think>: The thinking becomes the message's reasoning, and no
//     customer, judge or learner takes it for the answer. So does text before a lone closing tag, or after an
//     unclosed one. A tag that is quoted, or named in a sentence, stays text.
//   - Writes a call as text: Tagged calls are run, as is fenced or bare JSON that names an offered tool and
//     opens or closes the reply. A call that the prose around it presents as an example or a quotation is not
//     run; that test knows English only. No text that holds a call reaches a customer. Transcripts keep the
//     form and the original text, and rows count calls_as_text.
//   - Writes a call that cannot be parsed: It is told so and goes on, and the episode stays in the rate.
//   - Ends normally with an empty reply: That counts as a reply with no call.
//
// A server that refuses the order of roles, a system message or the form of call ids gets the same history
// rewritten, from then on.
//
// # Faults
//
//   - Server error, broken connection, no reply in ten minutes, a stream that is cut short or stalls, a body
//     that is empty, cut off or has no choices: The call is repeated; 8 times at most if the attempts are charged for.
//   - Rate limit, or credit held by running requests: Every call pauses, obeys Retry-After and resumes more
//     slowly, for up to an hour.
//   - Context overflow: Old tool results leave the model's context, but not the transcript.
//   - Content filter, a refused request, a reply over 32 MiB: The call fails without a retry.
//   - Empty account, daily quota, refused key, unknown model, unsupported setting: The run stops with the
//     provider's own words.
//   - A server that has never answered: The run stops within seconds and names the address.
//   - Cut-off arguments, empty or repeated call ids: Repaired in the history, and kept as they came in the
//     transcript.
package openai
