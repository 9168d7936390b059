// Firsttoken measures the time from a request to its first streamed token, against an instant server on
// loopback: through our loop, retrier and client, and through the bare openai-go SDK.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
	"github.com/agentrt-go/agentrt/agent/retry"
)

const (
	rounds = 1000
	key    = "sk-0123456789abcdefghijklmnopqrstuvwxyz"

	chatStream = `data: {"id":"c","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{"role":"assistant","content":""}}]}

data: {"id":"c","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{"content":"Hello"}}]}

data: {"id":"c","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}

data: [DONE]

`
	responsesStream = `event: response.created
data: {"type":"response.created","response":{"id":"r","status":"in_progress","output":[]}}

event: response.output_text.delta
data: {"type":"response.output_text.delta","output_index":0,"content_index":0,"delta":"Hello"}

event: response.completed
data: {"type":"response.completed","response":{"id":"r","status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"Hello"}]}]}}

`
)

// An asker sends the texts as a conversation, calls token for each token, and reads the reply to its end.
type asker func(ctx context.Context, texts []string, token func()) error

func ours(config openai.Config) asker {
	client, err := openai.New(config)
	if err != nil {
		log.Fatal(err)
	}
	model := retry.New(retry.Config{}).Model(client)
	return func(ctx context.Context, texts []string, token func()) error {
		var messages []agent.Message
		for _, text := range texts {
			messages = append(messages, agent.User(text))
		}
		_, err := agent.Agent{Model: model, OnDelta: func(agent.Delta) { token() }}.Run(ctx, messages...)
		return err
	}
}

func bareChat(client sdk.Client) asker {
	return func(ctx context.Context, texts []string, token func()) error {
		params := sdk.ChatCompletionNewParams{Model: "m"}
		for _, text := range texts {
			params.Messages = append(params.Messages, sdk.UserMessage(text))
		}
		stream := client.Chat.Completions.NewStreaming(ctx, params)
		for stream.Next() {
			if stream.Current().Choices[0].Delta.Content != "" {
				token()
			}
		}
		return errors.Join(stream.Err(), stream.Close())
	}
}

func bareResponses(client sdk.Client) asker {
	return func(ctx context.Context, texts []string, token func()) error {
		params := responses.ResponseNewParams{Model: "m"}
		for _, text := range texts {
			params.Input.OfInputItemList = append(params.Input.OfInputItemList, responses.ResponseInputItemParamOfMessage(text, responses.EasyInputMessageRoleUser))
		}
		stream := client.Responses.NewStreaming(ctx, params)
		for stream.Next() {
			if stream.Current().Type == "response.output_text.delta" {
				token()
			}
		}
		return errors.Join(stream.Err(), stream.Close())
	}
}

// medians has the two take turns at going first, so that both meet the same load.
func medians(texts []string, askers [2]asker) (ours, bare time.Duration) {
	var times [2][]time.Duration
	for n := range 2 * rounds {
		i, start, first := (n+n/2)%2, time.Now(), time.Duration(0)
		err := askers[i](context.Background(), texts, func() {
			if first == 0 {
				first = time.Since(start)
			}
		})
		if err != nil || first == 0 {
			log.Fatal("no token came: ", err)
		}
		times[i] = append(times[i], first)
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return times[0][rounds/2], times[1][rounds/2]
}

func main() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, map[string]string{"/chat/completions": chatStream, "/responses": responsesStream}[r.URL.Path])
	}))
	defer server.Close()
	client := sdk.NewClient(option.WithBaseURL(server.URL), option.WithAPIKey(key))
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "API\tRequest\tagentrt\tBare SDK\tRatio")
	for _, api := range []struct {
		name   string
		askers [2]asker
	}{
		{"Chat Completions", [2]asker{ours(openai.Config{Model: "m", BaseURL: server.URL, Key: key}), bareChat(client)}},
		{"Responses", [2]asker{ours(openai.Config{Model: "openai/m", Key: key, Getenv: func(string) string { return server.URL }}), bareResponses(client)}},
	} {
		for _, n := range []int{1, 40} {
			ours, bare := medians(slices.Repeat([]string{strings.Repeat("Some \"words\", here.\n", 50)}, n), api.askers)
			fmt.Fprintf(table, "%s\t%d kB\t%v\t%v\t%.2f\n", api.name, n, ours.Round(time.Microsecond), bare.Round(time.Microsecond), float64(ours)/float64(bare))
		}
	}
	_ = table.Flush()
}
