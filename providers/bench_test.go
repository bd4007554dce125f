package providers_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/evalloop/evalloop/internal/simulator"
	"github.com/evalloop/evalloop/providers"
)

const (
	proseSample   = "The river rose overnight, and by morning the lower fields were \"a lake\", as the farmer put it to us.\n"
	codeSample    = "func main() {\n\tif v, ok := m[\"key\"]; ok {\n\t\tfmt.Println(v, []int{1, 2})\n\t}\n}\n"
	chineseSample = "河水一夜之间上涨，到了早晨，低处的田地已经成了一片湖。"
)

type benchmarkCase struct{ name, input string }

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// buildSizedRequest returns a request of about totalBytes.
func buildSizedRequest(sample string, quote func(string) string, totalBytes, messageCount int) string {
	content := quote(strings.Repeat(sample, max(1, totalBytes/messageCount/len(quote(sample)))))
	messages := strings.Repeat(`,{"role":"user","content":`+content+`}`, messageCount)
	return `{"messages":[` + messages[1:] + `],"model":"fast","user":"ada","temperature":0.2}`
}

func BenchmarkParseRequest(b *testing.B) {
	for _, test := range []benchmarkCase{
		{"1KB", buildSizedRequest(proseSample, quoteJSON, 1000, 2)},
		{"100KB/prose", buildSizedRequest(proseSample, quoteJSON, 100_000, 1)},
		{"100KB/code", buildSizedRequest(codeSample, quoteJSON, 100_000, 1)},
		{"100KB/chinese", buildSizedRequest(chineseSample, quoteJSON, 100_000, 1)},
		{"100KB/escaped", buildSizedRequest(chineseSample, strconv.QuoteToASCII, 100_000, 1)},
		{"100KB/400messages", buildSizedRequest(proseSample, quoteJSON, 100_000, 400)},
		{"10MB/prose", buildSizedRequest(proseSample, quoteJSON, 10_000_000, 100)},
	} {
		b.Run(test.name, func(b *testing.B) {
			body := []byte(test.input)
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := providers.ChatFormat.ParseRequest(body); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkChat measures a chat call over loopback, including the simulator's time.
func BenchmarkChat(b *testing.B) {
	for _, test := range []benchmarkCase{
		{"1KB", buildSizedRequest(proseSample, quoteJSON, 1000, 2)},
		{"10KB", buildSizedRequest(proseSample, quoteJSON, 10_000, 2)},
		{"100KB", buildSizedRequest(proseSample, quoteJSON, 100_000, 1)},
		{"20chunks", streamRequest},
	} {
		b.Run(test.name, func(b *testing.B) {
			_, provider := startSimulatedProvider(b, compatibleType, simulator.Behaviour{Chunks: 20})
			call := newCall(b, test.input)
			b.ReportAllocs()
			b.SetParallelism(16)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if result := runAttempt(b.Context(), b, provider, call); result.Failure != nil {
						b.Error(result.Failure)
					}
				}
			})
		})
	}
}

func buildToolTurns(extraMembers string, count int) string {
	const id = `"call_0123456789abcdefghijklmn"`
	call := `{"role":"assistant","content":null,` + extraMembers + `"tool_calls":[{"id":` + id +
		`,"type":"function","function":{"name":"read","arguments":"{\"path\":\"main.go\"}"}}]},`
	result := `{"role":"tool","tool_call_id":` + id + `,"content":` + quoteJSON(strings.Repeat(codeSample, 10)) + `},`
	return strings.Repeat(call+result, count)
}

// BenchmarkDialects parses a request and reads the body that each type would send.
func BenchmarkDialects(b *testing.B) {
	const question = `{"role":"user","content":"Why?"}`
	image := `{"role":"user","content":[{"type":"image_url","image_url":{"url":"` + strings.Repeat("iVBORw0KGgoa", 5<<20/12) + `"}}]}`
	discardingClient := &http.Client{Transport: roundTripperFunc(func(request *http.Request) (*http.Response, error) {
		_, _ = io.Copy(io.Discard, request.Body)
		body := strings.NewReader(`{"choices":[{"message":{"content":"So."}}]}`)
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
	})}
	for _, test := range []benchmarkCase{
		{"5MBimage", buildToolTurns("", 1) + image},
		{"200calls", buildToolTurns("", 200) + question},
		{"200callsWithNulls", buildToolTurns(`"refusal":null,`, 200) + question},
	} {
		for _, providerType := range []string{"openrouter", "openai"} {
			b.Run(test.name+"/"+providerType, func(b *testing.B) {
				provider := newProvider(b, providerType, "http://127.0.0.1", discardingClient)
				body := `{"model":"m","messages":[` + test.input + `]}`
				for b.Loop() {
					if _, err := provider.Send(b.Context(), newCall(b, body)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkOpenRouterCatalog(b *testing.B) {
	handler := newPageHandler(readRecording(b, "models/openrouter-2026-02-19.json"))
	for b.Loop() {
		if _, err := listModelsByID(b, "openrouter", handler); err != nil {
			b.Fatal(err)
		}
	}
}
