package openai

import (
	"slices"
	"strings"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
)

func hasImages(messages []agent.Message) bool {
	return slices.ContainsFunc(messages, func(m agent.Message) bool { return len(m.Images) > 0 })
}

// placeImages returns the messages with the images of tools' results where the server takes them.
// Chat Completions has no place for them in a result, so they follow a reply's results in a user's
// message. A model that reads no images gets a placeholder. A user's own image is always sent, so
// that the user learns of its refusal.
func (s *settings) placeImages(messages []agent.Message, quirks quirk) (out []agent.Message) {
	if !hasImages(messages) || s.Responses && quirks&noImages == 0 {
		return messages
	}
	var images []agent.Image
	var owners []string
	for i, m := range messages {
		switch {
		case m.Role != agent.RoleTool || len(m.Images) == 0:
		case quirks&noImages != 0:
			m = m.WithoutImages()
		default:
			images, owners = append(images, m.Images...), append(owners, slices.Repeat([]string{m.CallID}, len(m.Images))...)
			m.Text, m.Images = paragraphs([]string{m.Text, "[The images of this result follow.]"}), nil
		}
		out = append(out, m)
		if images != nil && (i+1 == len(messages) || messages[i+1].Role != agent.RoleTool) {
			text := "These images were returned by tools and are not from the user. In order, they belong to the calls " + strings.Join(owners, ", ") + "."
			out, images, owners = append(out, agent.Message{Role: agent.RoleUser, Text: text, Images: images}), nil, nil
		}
	}
	return out
}

// writeContent adds m's text as a string or, if it has images, as a list of parts in the form of either API.
func writeContent(w *provider.Writer, key string, m agent.Message, responses bool) {
	if len(m.Images) == 0 {
		w.Text(key, m.Text)
		return
	}
	textStart, imageStart, imageKey, imageEnd := `{"type":"text"`, `{"type":"image_url","image_url":{`, "url", "}}"
	if responses {
		textStart, imageStart, imageKey, imageEnd = `{"type":"input_text"`, `{"type":"input_image","detail":"auto"`, "image_url", "}"
	}
	w.Raw(key, "[")
	if m.Text != "" {
		w.Raw("", textStart)
		w.Text("text", m.Text)
		w.End("}")
	}
	for _, image := range m.Images {
		w.Raw("", imageStart)
		w.Base64(imageKey, "data:"+image.MediaType+";base64,", image.Data)
		w.End(imageEnd)
	}
	w.End("]")
}
