// Command agentrt gives an LLM agent a sandbox and a memory, and measures whether the memory helps.
package main

import "github.com/agentrt-go/agentrt/cmd/cli"

func main() { cli.Main(cli.Program{}) }
