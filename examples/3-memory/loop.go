package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/agentrt-go/agentrt/agent"
	"github.com/agentrt-go/agentrt/memory"
)

// loop stands for the loop that you already have. It takes the advice in two places, and keeps a
// record of what happened, without the advice.
func loop(ctx context.Context, baseURL, model string, advice memory.Advice, tools []agent.Tool) ([]agent.Message, error) {
	client := openai.NewClient(option.WithBaseURL(baseURL))
	params := openai.ChatCompletionNewParams{Model: model, Messages: []openai.ChatCompletionMessageParamUnion{
		openai.SystemMessage(advice.SystemPrompt("You are an office assistant.")),
		openai.UserMessage(advice.FirstMessage(task)),
	}}
	for _, tool := range tools {
		function := openai.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description)}
		if err := json.Unmarshal(tool.Parameters, &function.Parameters); err != nil {
			return nil, err
		}
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	record := []agent.Message{agent.User(task)}
	for range 20 {
		completion, err := client.Chat.Completions.New(ctx, params)
		if err != nil || len(completion.Choices) == 0 {
			return nil, errors.Join(errors.New("the model did not answer"), err)
		}
		reply := completion.Choices[0].Message
		params.Messages = append(params.Messages, reply.ToParam())
		if len(reply.ToolCalls) == 0 {
			return append(record, agent.Message{Role: agent.RoleAssistant, Text: reply.Content}), nil
		}
		for _, c := range reply.ToolCalls {
			call, result := agent.Call{ID: c.ID, Name: c.Function.Name, Arguments: c.Function.Arguments}, agent.Errorf("there is no such tool")
			if i := slices.IndexFunc(tools, func(t agent.Tool) bool { return t.Name == call.Name }); i >= 0 {
				if result, err = tools[i].Run(ctx, []byte(call.Arguments)); err != nil {
					return nil, err
				}
			}
			fmt.Println(call.Name, call.Arguments)
			params.Messages = append(params.Messages, openai.ToolMessage(result.Text, call.ID))
			record = append(record, agent.Message{Role: agent.RoleAssistant, Calls: []agent.Call{call}},
				agent.Message{Role: agent.RoleTool, CallID: call.ID, Text: result.Text, IsError: result.IsError})
		}
	}
	return record, nil
}
