package agent_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/agenttest"
)

func TestImagesOfAResultReachTheModelOrAreExplained(t *testing.T) {
	png := []byte("\x89PNG\r\n\x1a\n")
	look := agent.NewTool("look", "Looks.", func(context.Context, struct{}) (agent.Result, error) {
		return agent.Result{Text: "seen", Images: &[]agent.Image{{MediaType: "image/jpeg", Data: png}, {Data: []byte("<svg/>")}, {Data: append(png, make([]byte, 4<<20)...)}}}, nil
	})
	_, events, requests := play(t, agent.Agent{Model: agenttest.Script(agenttest.Call("look", nil), agenttest.Say("a")), Tools: []agent.Tool{look}})
	m := requests[1].Messages[2]
	if len(m.Images) != 1 || m.Images[0].MediaType != "image/png" || len(events[2].Message.Images) != 1 ||
		!strings.Contains(m.Text, "not a PNG") || !strings.Contains(m.Text, "scale it down") {
		t.Errorf("%.300v", m)
	}
	if plain := m.WithoutImages(); plain.Images != nil || plain.Text != m.Text+"\n[an image, not shown]" {
		t.Errorf("%+v", plain)
	}
}

// Recordings and journals hold these values as JSON, or as its digest.
func TestValuesWithoutImagesKeepTheirJSONAndStayComparable(t *testing.T) {
	_ = map[agent.Result]map[agent.Event]map[agent.Limits]agent.Fault{}
	data, _ := json.Marshal([]any{agent.Result{}, agent.Event{}, agent.Run{}, agent.Request{Messages: []agent.Message{agent.User("a")}, OnDelta: func(agent.Delta) {}}})
	const want = `[{"Text":"","IsError":false,"Stop":""},{"kind":"","turn":0},{"Messages":null,"EndedBy":"","Turns":0,` +
		`"Usage":{"input_tokens":0,"cached_tokens":0,"output_tokens":0,"reasoning_tokens":0}},{"messages":[{"role":"user","text":"a"}]}]`
	if string(data) != want {
		t.Error(string(data))
	}
}
