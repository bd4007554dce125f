package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evalloop/evalloop/internal/simulator"
)

// Every gateway must forward these models to the simulator, each in its vendor's format.
const (
	openAIModel    = "gpt-4o-mini"
	anthropicModel = "claude-haiku-4-5"
	googleModel    = "gemini-2.5-flash"
)

const (
	defaultWorkloads = "1kb,100kb,stream"
	startupWorkload  = "start"
	// maxImageMB keeps a request below the router's limit of 32 MiB.
	maxImageMB = 20
)

type workload struct {
	name  string
	title string
	// scale multiplies the default request and response sizes. 0 means 1.
	scale int
	// model defaults to openAIModel.
	model string
	// requestFields override the fields of the default request, a conversation of 1 KB.
	requestFields jsonObject
	// response.Text defaults to twenty words.
	response simulator.Behaviour
	// expectedHeader, if set, must be present in a valid response. Only Evalloop runs such a workload.
	expectedHeader string
	// variant, if set, starts a second router with that config, and compares it with the default router only.
	variant *routerVariant
	// connections defaults to defaultConnections.
	connections int
	// singleRunDuration, if set, replaces the rounds with one run of at least this duration.
	singleRunDuration time.Duration
	// restartsGateways makes the peak memory independent of earlier workloads.
	restartsGateways bool
	target           string
}

// buildWorkloads returns all workloads at scale times their default size. Targets apply only at scale 1.
func buildWorkloads(scale int) []workload {
	largeRequest := jsonObject{"messages": generateConversation(scale * 100 << 10)}
	streamRequest := jsonObject{"stream": true}
	toolsRequest := jsonObject{"tools": generateTools(20 * scale)}
	toolCall := simulator.Behaviour{ToolCalls: []simulator.ToolCall{{Name: "tool_0", Arguments: `{"query":"` + endMarker + `"}`}}}
	imageMB := min(5*scale, maxImageMB)

	smallTitle := fmt.Sprint(scale, " KB request")
	largeTitle := fmt.Sprint(100*scale, " KB request")
	chunksTitle := fmt.Sprint(20*scale, " chunks")
	toolsTitle := fmt.Sprint(20*scale, " tool definitions and one tool call")
	const translationTarget = "2 times the fastest gateway"

	workloads := []workload{
		{name: "1kb", title: smallTitle, target: "0.31 of nginx, 2 times the fastest gateway, under 50 MiB"},
		{
			name: "100kb", title: largeTitle,
			requestFields: largeRequest, target: "0.27 of nginx, 7 times the fastest gateway, under 50 MiB",
		},
		{
			name: "stream", title: chunksTitle + ", which the provider sends in one write",
			requestFields: streamRequest, target: "0.55 of nginx, 4 times the fastest gateway, under 50 MiB",
		},
		{
			name: "flushed", title: chunksTitle + ", each flushed by the provider, with no delay",
			requestFields: streamRequest, response: simulator.Behaviour{ChunkInterval: time.Nanosecond},
		},
		{
			name: "paced", title: chunksTitle + " in 0.1 s; compare CPU time",
			requestFields: streamRequest, response: simulator.Behaviour{ChunkInterval: 5 * time.Millisecond / time.Duration(scale)},
		},
		{name: "anthropic", title: smallTitle + ", translated to Anthropic", model: anthropicModel, target: translationTarget},
		{
			name: "anthropic-100kb", title: largeTitle + ", translated to Anthropic",
			model: anthropicModel, requestFields: largeRequest, target: translationTarget,
		},
		{
			name: "anthropic-stream", title: chunksTitle + " in one write, translated from Anthropic",
			model: anthropicModel, requestFields: streamRequest, target: translationTarget,
		},
		{name: "google", title: smallTitle + ", translated to Google", model: googleModel, target: translationTarget},
		{
			name: "google-stream", title: chunksTitle + " in one write, translated from Google",
			model: googleModel, requestFields: streamRequest, target: translationTarget,
		},
		{name: "tools", title: toolsTitle, requestFields: toolsRequest, response: toolCall},
		{
			name: "anthropic-tools", title: toolsTitle + ", translated to Anthropic",
			model: anthropicModel, requestFields: toolsRequest, response: toolCall, target: translationTarget,
		},
		{
			name: "json", title: smallTitle + " with a JSON Schema response format, which Evalloop validates",
			requestFields: jsonObject{
				"response_format": jsonObject{"type": "json_schema", "json_schema": jsonObject{"name": "search", "schema": searchSchema}},
			},
			response: simulator.Behaviour{Text: `{"query":"` + generateText(20*scale) + `","limit":3}`},
		},
		{
			name: "spend", title: smallTitle + " under a spend limit",
			variant: &routerVariant{name: "spend", routerConfigLine: "spend: { dailyUsd: 100000 }"}, target: "at most 10% slower",
		},
		{name: "tokens", title: smallTitle + " with an access token", variant: &routerVariant{name: "tokens", requiresToken: true}},
		{
			name: "cache", title: smallTitle + ", served from the cache",
			requestFields: jsonObject{"evalloop": jsonObject{"cacheKey": "same"}}, expectedHeader: "X-Evalloop-Cache",
		},
		{
			name: "image", title: fmt.Sprintf("A %d MB image, at 4 connections", imageMB),
			requestFields: jsonObject{"messages": generateImageMessages(imageMB * 1e6)}, connections: 4, restartsGateways: true,
		},
		{
			name: "open", title: "5,000 open streams of " + chunksTitle + " in 5 s",
			requestFields: streamRequest, response: simulator.Behaviour{ChunkInterval: 263 * time.Millisecond / time.Duration(scale)},
			connections: 5000, singleRunDuration: 12 * time.Second, restartsGateways: true, target: "under 400 MiB",
		},
		{name: startupWorkload, title: "Time from process start to the first valid response"},
	}
	for i := range workloads {
		workloads[i].scale = scale
		if scale > 1 {
			workloads[i].target = ""
		}
	}
	return workloads
}

func listWorkloadNames(workloads []workload) (names []string) {
	for _, load := range workloads {
		names = append(names, load.name)
	}
	return names
}

// selectWorkloads resolves the -only flag: "all", or a comma-separated list of names.
func selectWorkloads(available []workload, requestedNames string) (selected []workload, err error) {
	if requestedNames == "all" {
		return available, nil
	}
	availableNames := listWorkloadNames(available)
	for name := range strings.SplitSeq(requestedNames, ",") {
		index := slices.Index(availableNames, name)
		if index < 0 {
			return nil, fmt.Errorf("unknown workload %q in -only; expected all, or names from: %s",
				name, strings.Join(availableNames, ", "))
		}
		selected = append(selected, available[index])
	}
	return selected, nil
}

func (w workload) getModel() string {
	return cmp.Or(w.model, openAIModel)
}

func (w workload) encodeRequest() []byte {
	request := jsonObject{"model": w.getModel(), "messages": generateConversation(max(w.scale, 1) << 10)}
	maps.Copy(request, w.requestFields)
	body, _ := json.Marshal(request) // The request holds only maps, slices, strings and booleans.
	return body
}

// listExpectedSubstrings returns the strings that the body of a valid response must contain.
func (w workload) listExpectedSubstrings() []string {
	if w.requestFields["stream"] == true {
		return []string{`"choices"`, endMarker, "data: [DONE]"}
	}
	return []string{`"choices"`, endMarker}
}
