package translate_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
)

// cachingTransport sends the first request to the simulator, and replays its response from memory afterwards.
type cachingTransport struct {
	response   string
	copyBuffer [128 << 10]byte
}

func (c *cachingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.response == "" {
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		c.response = string(body)
	} else if _, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{request.Body}, c.copyBuffer[:]); err != nil {
		return nil, err
	}
	body := io.NopCloser(strings.NewReader(c.response))
	return &http.Response{StatusCode: http.StatusOK, ContentLength: int64(len(c.response)), Body: body}, nil
}

func buildSampleText(size int) string {
	const line = `The river rose overnight, and by morning the lower fields were \"a lake\", as the farmer put it.\n`
	return `"` + strings.Repeat(line, size/len(line)) + `"`
}

// BenchmarkCall measures a call without the network: parsing, translating, sending and reading the
// response. openai-compatible translates nothing, and is the baseline.
func BenchmarkCall(b *testing.B) {
	server, err := simulator.Start()
	if err != nil {
		b.Fatal(err)
	}
	defer server.Close()
	server.SetDefault(simulator.Behaviour{Chunks: 20})

	toolTurn := "," + buildAssistantMessage(buildToolCall("a", "f", `{"path":"a/b.go","lines":[1,20]}`)) +
		"," + buildToolResult("a", buildSampleText(400))
	for _, test := range []struct{ name, members string }{
		{"1KB", buildMessages(`{"role":"system","content":`+buildSampleText(500)+"}", buildUserMessage(buildSampleText(500)))},
		{"100KB", buildMessages(buildUserMessage(buildSampleText(100_000)))},
		{"100KB-tools", oneTool + "," + buildMessages(userQuestion+strings.Repeat(toolTurn, 160))},
		{"1MB-tools", oneTool + "," + buildMessages(userQuestion+strings.Repeat(toolTurn, 1600))},
		{"5MB-image", buildMessages(buildUserMessage("[" + buildImagePart("data:image/png;base64,"+strings.Repeat("AAAA", 5<<18)) + "]"))},
		{"20chunks", `"stream":true,` + helloMessages},
	} {
		for _, target := range []struct{ providerType, model string }{
			{"openai-compatible", "m"}, {"anthropic", newClaude}, {"google", newGemini},
		} {
			b.Run(test.name+"/"+target.providerType, func(b *testing.B) {
				client := &http.Client{Transport: new(cachingTransport)}
				provider, err := providers.New(providers.Config{Type: target.providerType, BaseURL: server.URL, HTTPClient: client})
				if err != nil {
					b.Fatal(err)
				}
				body := []byte(`{"model":"fast",` + test.members + "}")
				runCall(b, provider, target.model, body)
				b.ReportAllocs()
				for b.Loop() {
					runCall(b, provider, target.model, body)
				}
			})
		}
	}
}

func runCall(b *testing.B, provider providers.Provider, model string, body []byte) {
	request, err := providers.ChatFormat.ParseRequest(body)
	if err != nil {
		b.Fatal(err)
	}
	reply, err := provider.Send(b.Context(), providers.Call{Request: request, Model: model})
	if reply.Stream != nil {
		defer reply.Stream.Close()
		for err == nil {
			_, err = reply.Stream.Next()
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.Fatal(err)
	}
}
