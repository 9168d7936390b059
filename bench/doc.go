// Package bench holds the benchmarks, one program to a folder, which `make bench` runs. Most measure
// agentrt beside a peer that does the same job. Nothing here is API.
package bench
