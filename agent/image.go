package agent

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxImage is the size whose base64 form is 5 MiB, which every provider that reads images accepts.
const maxImage = 5 << 20 * 3 / 4

const imagePlaceholder = "[an image, not shown]"

// An Image is a picture in a user's message or in a tool's result.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"` // the bytes of the file
}

// NewImage returns the image in a PNG, JPEG, GIF or WebP file of at most 3.75 MiB. The media type is
// read from the bytes, because providers refuse an image whose stated type is wrong.
func NewImage(data []byte) (Image, error) {
	image := Image{Data: data}
	switch has := func(at int, mark string) bool { return len(data) > at && bytes.HasPrefix(data[at:], []byte(mark)) }; {
	case len(data) > maxImage:
		return Image{}, fmt.Errorf("the image has %d bytes, and may have at most %d; scale it down", len(data), maxImage)
	case has(0, "\x89PNG\r\n\x1a\n"):
		image.MediaType = "image/png"
	case has(0, "\xff\xd8\xff"):
		image.MediaType = "image/jpeg"
	case has(0, "GIF87a"), has(0, "GIF89a"):
		image.MediaType = "image/gif"
	case has(0, "RIFF") && has(8, "WEBP"):
		image.MediaType = "image/webp"
	default:
		return Image{}, errors.New("the image is not a PNG, JPEG, GIF or WebP file")
	}
	return image, nil
}

// WithoutImages returns m for a reader of text alone, with a placeholder line for each image.
func (m Message) WithoutImages() Message {
	if len(m.Images) == 0 {
		return m
	}
	m.Text, m.Images = addLines(m.Text, slices.Repeat([]string{imagePlaceholder}, len(m.Images))...), nil
	return m
}

func addLines(text string, lines ...string) string {
	if text != "" {
		lines = append([]string{text}, lines...)
	}
	return strings.Join(lines, "\n")
}

// Message returns r as the answer to a call. An image that no provider would accept is replaced by a
// line that says why, so that one bad picture does not end a run.
func (r Result) Message(callID string) Message {
	m := Message{Role: RoleTool, CallID: callID, Text: strings.ToValidUTF8(r.Text, "\uFFFD"), IsError: r.IsError}
	if r.Images == nil {
		return m
	}
	for _, given := range *r.Images {
		if image, err := NewImage(given.Data); err != nil {
			m.Text = addLines(m.Text, fmt.Sprintf("[an image was left out: %v]", err))
		} else {
			m.Images = append(m.Images, image)
		}
	}
	return m
}
