package simulator

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"

	"github.com/tidwall/gjson"
)

const (
	defaultDimensions = 8
	maxDimensions     = 4096
)

// ComputeEmbedding returns a pseudorandom vector of length dimensions, seeded by model and text.
func ComputeEmbedding(model, text string, dimensions int) []float32 {
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(model + "\n" + text))))
	vector := make([]float32, dimensions)
	for i := range vector {
		vector[i] = 2*random.Float32() - 1
	}
	return vector
}

// handleEmbeddings applies a model's Behaviour as for a non-streamed chat request, with vectors instead of text.
func (s *Server) handleEmbeddings(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	request := gjson.ParseBytes(body)
	id := request.Get("model").Str
	dimensions := cmp.Or(request.Get("dimensions").Int(), defaultDimensions)
	if err != nil || id == "" || dimensions < 1 || dimensions > maxDimensions {
		const message = "model is required, and dimensions must be from 1 to 4096"
		writeJSON(w, http.StatusBadRequest, renderOpenAIError(message, "invalid_request"))
		return
	}
	if s.isRecording.Load() {
		s.recordRequest(Request{Model: id, Header: r.Header.Clone(), Body: body})
	}

	m := s.getOrCreateModel(id)
	m.callCount.Add(1)
	modelScript := m.script.Load()
	if modelScript == nil {
		writeJSON(w, http.StatusNotFound, openAIFormat.renderErrorBody(http.StatusNotFound))
		return
	}

	renderList := func(data string) template {
		return template{body: `{"object":"list","model":` + quoteJSON(id) + `,"data":` + data + `,"usage":` + usagePlaceholder + "}"}
	}
	templates := &templateSet{
		text:     renderList(renderEmbeddings(id, request, int(dimensions))),
		empty:    renderList("[]"),
		filtered: renderList("[]"),
	}
	response := responder{
		script: modelScript, requestBytes: len(body), format: openAIFormat, templateSet: templates,
		writer: w, clientDone: r.Context().Done(), pending: new(bytes.Buffer),
	}
	if !response.writeResponse() {
		m.cancelCount.Add(1)
	}
}

func renderEmbeddings(model string, request gjson.Result, dimensions int) string {
	input := request.Get("input")
	inputs := input.Array()
	if input.Get("0").Type == gjson.Number { // An array of tokens is a single input.
		inputs = []gjson.Result{input}
	}

	entries := make([]any, len(inputs))
	for i, text := range inputs {
		var vector any = ComputeEmbedding(model, text.String(), dimensions)
		if request.Get("encoding_format").Str == "base64" {
			vector, _ = binary.Append(nil, binary.LittleEndian, vector) // Encoding floats never fails.
		}
		entries[i] = map[string]any{"object": "embedding", "index": i, "embedding": vector}
	}
	data, _ := json.Marshal(entries) // Encoding finite numbers never fails.
	return string(data)
}
