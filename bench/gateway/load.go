package main

import (
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/internal/test/testtext"
)

// A load is a kind of conversation.
type load struct {
	name           string
	turns, opening int
	code           string
	begun          atomic.Int64
}

var goals = testtext.Sentences(2, 3000, 12)

// message appends a message to a list that lacks its closing bracket.
func message(list []byte, role, text string) []byte {
	return append(gjson.AppendJSONString(append(list, `,{"role":"`+role+`","content":`...), text), '}')
}

func (l *load) excerpt(size int) string {
	at := rand.IntN(len(l.code) - size)
	return strings.ToValidUTF8(l.code[at:at+size], "")
}

// open returns the messages of a new conversation.
func (l *load) open() []byte {
	list := []byte(`{"model":"instant","messages":[{"role":"system","content":"You are a careful assistant."}`)
	for range l.opening / 4000 {
		list = message(list, "user", l.excerpt(3700)) // which its escapes make 4,000 bytes
	}
	return message(list, "user", goals[int(l.begun.Add(1))%len(goals)])
}

// play sends requests one after another, and returns how long each took.
func (l *load) play(ctx context.Context, s *server, requests int) (took []time.Duration, err error) {
	var list []byte
	for i := range requests {
		if i%l.turns == 0 {
			list = l.open()
		}
		began := time.Now()
		response, err := s.post(ctx, list, "")
		if err != nil {
			return nil, err
		}
		reply, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil {
			return nil, err
		}
		took = append(took, time.Since(began))
		list = message(message(list, "assistant", gjson.GetBytes(reply, "choices.0.message.content").Str), "user", l.excerpt(min(100+l.opening, 450)))
	}
	return took, nil
}
