package openai_test

import (
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/openai"
)

func TestImages(t *testing.T) {
	gif, url := []agent.Image{{Data: []byte("GIF89a")}}, `"data:image/gif;base64,R0lGODlh"`
	req := agent.Request{Messages: []agent.Message{
		{Role: agent.RoleUser, Text: "see", Images: gif},
		{Role: agent.RoleAssistant, Calls: []agent.Call{{ID: "a", Name: "f"}, {ID: "b", Name: "f"}}},
		{Role: agent.RoleTool, CallID: "a", Images: gif}, {Role: agent.RoleTool, CallID: "b", Text: "none"},
	}}
	p := serve(t, openai.Config{Model: "openai/m"})
	p.ask(t, req)
	image := `{"type":"input_image","detail":"auto","image_url":` + url + "}"
	expect(t, p.sent(0), "input.0.content", `[{"type":"input_text","text":"see"},`+image+"]", "input.3.output", "["+image+"]", "input.4.output", `"none"`)

	p = serve(t, openai.Config{Model: "m"})
	p.ask(t, req)
	expect(t, p.sent(0), "messages.#.role", `["user","assistant","tool","tool","user"]`, "messages.0.content.1.image_url.url", url, "messages.4.content.1.image_url.url", url)
	if gif[0].MediaType != "" || len(req.Messages[2].Images) != 1 {
		t.Error("the request was changed")
	}

	refusal := answer{status: 400, body: "{\"error\":{\"message\":\"unknown variant `image_url`, expected `text`\"}}"}
	p = serve(t, openai.Config{Model: "m"}, refusal, refusal)
	if _, err := p.Complete(t.Context(), req); err == nil {
		t.Error("a user's image was dropped")
	}
	req.Messages[0].Images = nil
	p = serve(t, openai.Config{Model: "m"}, refusal)
	p.ask(t, req)
	expect(t, p.sent(1), "messages.#", "4", "messages.2.content", `"[an image, not shown]"`)

	req.Messages[0].Images = []agent.Image{{Data: []byte("%PDF")}}
	if _, err := p.Complete(t.Context(), req); agent.FaultOf(err) != agent.FaultRejected || !strings.Contains(err.Error(), "message 0: the image is not") {
		t.Error(err)
	}
}
