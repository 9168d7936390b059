package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/envs"
	"github.com/agentrt-go/agentrt/internal/input"
)

const (
	// maxTools leaves room for the agent's other tools under the 128 that providers take.
	maxTools  = 120
	maxSchema = 64 << 10
	// maxProse bounds a tool's description, and the server's instructions.
	maxProse = 16 << 10
	maxName  = 64
)

// A serverTool is a tool as the model sees it, with the server's own name for it.
type serverTool struct {
	agent.ToolSpec
	remote string
}

// listTools keeps the wanted tools, or all, sorted so that the prompt is the same on every start.
func (s *server) listTools(ctx context.Context, wanted []string) error {
	var names []string
	offered := map[string]*sdk.Tool{}
	err := s.request(ctx, max(s.timeout, startTimeout), func(ctx context.Context) error {
		for tool, err := range s.session.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			names, offered[tool.Name] = append(names, tool.Name), tool
		}
		return nil
	})
	if err != nil {
		_, err = s.explain(ctx, err)
		return err
	}
	chosen := names
	if len(wanted) > 0 {
		chosen = wanted
	}
	if chosen = slices.Compact(slices.Sorted(slices.Values(chosen))); len(chosen) == 0 {
		return input.Errorf("it offers no tools")
	} else if len(chosen) > maxTools {
		return input.Errorf("it offers %d tools, and a model can be given %d; list those that matter under tools", len(chosen), maxTools)
	}
	taken := map[string]bool{"bash": true, "read": true}
	for _, name := range chosen {
		tool := offered[name]
		if tool == nil {
			return input.Unknown("tool", name, names)
		}
		schema, err := parameters(tool.InputSchema)
		if err != nil {
			return input.Errorf("the schema of its tool %.80q %w; leave the tool out by listing the others under tools", name, err)
		}
		s.tools = append(s.tools, serverTool{agent.ToolSpec{Name: localName(name, taken, offered), Description: clip(tool.Description), Parameters: schema}, name})
	}
	return nil
}

var unfit = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// localName returns a name that providers accept, and that is no other tool's.
func localName(remote string, taken map[string]bool, offered map[string]*sdk.Tool) string {
	base := cmp.Or(unfit.ReplaceAllString(remote, "_"), "tool")
	name := base[:min(len(base), maxName)]
	for n := 2; taken[name] || name != remote && offered[name] != nil; n++ {
		name = fmt.Sprintf("%.58s_%d", base, n)
	}
	taken[name] = true
	return name
}

func clip(text string) string {
	if len(text) <= maxProse {
		return text
	}
	return strings.ToValidUTF8(text[:maxProse], "") + " [cut]"
}

// call runs a tool. A failure that the agent's own call causes is returned as a result. If the server dies,
// that is an error.
func (s *server) call(ctx context.Context, name string, arguments json.RawMessage) (agent.Result, error) {
	var reply *sdk.CallToolResult
	wasBroken := s.stream.broken.Load()
	err := s.request(ctx, s.timeout, func(ctx context.Context) (err error) {
		reply, err = s.session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: arguments})
		return err
	})
	if err == nil {
		return resultOf(reply), nil
	}
	if ctx.Err() == nil && !s.stream.broken.Load() && !errors.Is(err, sdk.ErrConnectionClosed) {
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
			return agent.Errorf("%s", refusal.Message), nil
		} else if errors.Is(err, context.DeadlineExceeded) {
			return agent.Errorf("the service did not answer within %s. The call may still take effect.", s.timeout), nil
		}
	}
	outOfMemory, err := s.explain(ctx, err)
	if !wasBroken && (outOfMemory || errors.Is(err, errFlood)) {
		result := agent.Errorf("the call was too large for the service, which has stopped.")
		result.Stop = envs.EndedByResources
		return result, nil
	}
	return agent.Result{}, fmt.Errorf("calling the tool %.80q: %w", name, err)
}

// resultOf returns the parts of a reply that a model can read or see, and names the parts that it cannot.
func resultOf(reply *sdk.CallToolResult) agent.Result {
	var parts []string
	var images []agent.Image
	for _, content := range reply.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[link to %s: %s]", c.URI, c.Name))
		case *sdk.EmbeddedResource:
			if c.Resource == nil {
				continue
			}
			if image, err := agent.NewImage(c.Resource.Blob); err == nil {
				images = append(images, image)
			} else {
				parts = append(parts, cmp.Or(c.Resource.Text, fmt.Sprintf("[%s, which is not text]", c.Resource.URI)))
			}
		case *sdk.ImageContent:
			if image, err := agent.NewImage(c.Data); err == nil {
				images = append(images, image)
			} else {
				parts = append(parts, "[an image, not shown]")
			}
		default:
			parts = append(parts, "[content that is not text]")
		}
	}
	if data := reply.StructuredContent; data != nil && !repeats(parts, data) {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(data) // it was read from JSON
		parts = append(parts, strings.TrimSpace(text.String()))
	}
	result := agent.Result{Text: strings.Join(parts, "\n"), IsError: reply.IsError}
	switch {
	case images != nil:
		result.Images = &images
	case result.Text == "":
		result.Text = "(no output)"
	}
	return result
}

// repeats reports whether a reply's text already holds its structured data. Servers wrap a value that is no
// object in one with a single key, and may give each item of a list as a text of its own.
func repeats(texts []string, data any) bool {
	holds := func(text string, value any) bool {
		var parsed any
		return value == any(text) || json.Unmarshal([]byte(text), &parsed) == nil && reflect.DeepEqual(parsed, value)
	}
	if slices.ContainsFunc(texts, func(text string) bool { return holds(text, data) }) {
		return true
	}
	wrapper, _ := data.(map[string]any)
	if wrapper["result"] == nil && wrapper["content"] == nil || len(wrapper) != 1 || len(texts) == 0 {
		return false
	}
	value := slices.Collect(maps.Values(wrapper))[0]
	items, _ := value.([]any)
	return holds(texts[0], value) || slices.EqualFunc(texts, items, holds)
}
