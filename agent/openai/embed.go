package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tidwall/gjson"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/agent/internal/provider"
)

// One request stays within Gemini's 100 texts and OpenAI's 300,000 tokens.
const (
	batchTexts = 96
	batchBytes = 300_000
)

// Embed returns a vector for each text, in as many requests as it takes. Its error is the
// context's, or an [*agent.Fault] that includes the charge for the requests before it.
func (c *Client) Embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	all := agent.Embeddings{Cost: new(0.0)}
	for len(texts) > 0 {
		n, size := 1, len(texts[0])
		for ; n < min(len(texts), batchTexts) && size+len(texts[n]) <= batchBytes; n++ {
			size += len(texts[n])
		}
		batch, err := c.embed(ctx, texts[:n])
		if fault, ok := errors.AsType[*agent.Fault](err); ok && len(all.Vectors) > 0 {
			fault.Usage, fault.Cost = fault.Usage.Plus(all.Usage), sum(cmp.Or(fault.Cost, new(0.0)), all.Cost)
		}
		if err != nil {
			return agent.Embeddings{}, err
		}
		all = agent.Embeddings{Vectors: append(all.Vectors, batch.Vectors...), Usage: all.Usage.Plus(batch.Usage), Cost: sum(all.Cost, batch.Cost)}
		texts = texts[n:]
	}
	return all, nil
}

// sum adds two costs, and is unknown if either is.
func sum(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

func (c *Client) embed(ctx context.Context, texts []string) (agent.Embeddings, error) {
	var w provider.Writer
	w.Raw("", `{"encoding_format":"float"`)
	w.Text("model", c.settings.Model)
	w.Raw("input", "[")
	for _, t := range texts {
		w.Text("", cmp.Or(t, " ")) // an empty text fails the whole request
	}
	w.End("]}")
	body, err := c.server.Post(ctx, provider.Exchange{Path: "embeddings", Body: w.Buf})
	if err != nil {
		return agent.Embeddings{}, err
	}
	usage, cost := c.settings.charge(body, true)
	vectors, err := readVectors(body.Get("data").Array(), len(texts))
	if err != nil {
		fault := c.settings.Fault(agent.FaultTransient, 0, err.Error())
		fault.Usage, fault.Cost = usage, cost
		return agent.Embeddings{}, fault
	}
	return agent.Embeddings{Vectors: vectors, Usage: usage, Cost: cost}, nil
}

// readVectors puts n vectors of one length in the order of their texts.
func readVectors(data []gjson.Result, n int) ([][]float32, error) {
	if len(data) != n {
		return nil, fmt.Errorf("the reply has %d vectors for %d texts", len(data), n)
	}
	vectors, length := make([][]float32, n), 0
	for i, item := range data {
		if index := item.Get("index"); index.Type == gjson.Number {
			i = int(index.Int())
		}
		vector, valid := make([]float32, 0, length), true
		item.Get("embedding").ForEach(func(_, x gjson.Result) bool {
			vector = append(vector, float32(x.Num))
			valid = x.Type == gjson.Number && math.Abs(x.Num) <= math.MaxFloat32
			return valid
		})
		length = cmp.Or(length, len(vector))
		if !valid || len(vector) == 0 || len(vector) != length || i < 0 || i >= n || vectors[i] != nil {
			return nil, fmt.Errorf("vector %d of the reply is misnumbered, or is not a list of numbers like the others", i)
		}
		vectors[i] = vector
	}
	return vectors, nil
}
