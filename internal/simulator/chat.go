package simulator

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

const maxRequestBytes = 64 << 20

var (
	bufferPool        = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	colon             = []byte(":")
	jsonContentType   = []string{"application/json"}
	streamContentType = []string{"text/event-stream"}
)

// requestParams are the parts of a request that determine its response.
type requestParams struct {
	model                                     string
	isStreamed, includeUsage, shouldCallTools bool
}

type paramsParser func(request *http.Request, body []byte) requestParams

func (s *Server) newChatHandler(f *format, parseParams paramsParser) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { s.handleChat(w, r, f, parseParams) }
}

func (s *Server) handleChat(w http.ResponseWriter, r *http.Request, f *format, parseParams paramsParser) {
	buffer := bufferPool.Get().(*bytes.Buffer)
	defer bufferPool.Put(buffer)
	buffer.Reset()
	_, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	body := buffer.Bytes()
	params := parseParams(r, body)
	if err != nil || params.model == "" {
		writeJSON(w, http.StatusBadRequest, f.renderErrorBody(http.StatusBadRequest))
		return
	}
	if s.isRecording.Load() {
		s.recordRequest(Request{Model: params.model, URL: r.RequestURI, Header: r.Header.Clone(), Body: bytes.Clone(body)})
	}

	m := s.getOrCreateModel(params.model)
	m.callCount.Add(1)
	modelScript := m.script.Load()
	if modelScript == nil {
		writeJSON(w, http.StatusNotFound, f.renderErrorBody(http.StatusNotFound))
		return
	}

	params.shouldCallTools = len(modelScript.ToolCalls) > 0 && !bytes.Contains(body, []byte(f.toolResultMarker))
	buffer.Reset() // The response reuses the buffer, which overwrites body.
	response := responder{
		script: modelScript, requestParams: params, requestBytes: len(body),
		format: f, templateSet: modelScript.templates[f],
		writer: w, clientDone: r.Context().Done(), pending: buffer,
	}
	if !response.writeResponse() {
		m.cancelCount.Add(1)
	}
}

// parseURLParams parses Gemini's "MODEL:METHOD" path segment.
func parseURLParams(r *http.Request, _ []byte) requestParams {
	segment := r.PathValue("modelAndMethod")
	if model, ok := strings.CutSuffix(segment, ":streamGenerateContent"); ok && r.URL.Query().Get("alt") == "sse" {
		return requestParams{model: model, isStreamed: true}
	}
	if model, ok := strings.CutSuffix(segment, ":generateContent"); ok {
		return requestParams{model: model}
	}
	return requestParams{}
}

// parseBodyParams extracts the requestParams from a JSON body. It searches for colons instead of parsing the prompt, which
// would make the simulator the bottleneck of a benchmark. Inside a string a key's quotes would be escaped, so a key that
// occurs once is assumed to be at its expected path. A key that occurs twice is looked up by path.
func parseBodyParams(_ *http.Request, body []byte) requestParams {
	const maxValueBytes = 512
	fields := [...]struct {
		quotedKey, path string
		value           gjson.Result
		matchCount      int
	}{
		{quotedKey: `"model"`, path: "model"},
		{quotedKey: `"stream"`, path: "stream"},
		{quotedKey: `"include_usage"`, path: "stream_options.include_usage"},
	}
	for before, rest, found := bytes.Cut(body, colon); found; before, rest, found = bytes.Cut(rest, colon) {
		before = bytes.TrimSpace(before)
		for i := range fields {
			field := &fields[i]
			if !bytes.HasSuffix(before, []byte(field.quotedKey)) {
				continue
			}
			field.matchCount++
			switch field.matchCount {
			case 1:
				field.value = gjson.ParseBytes(rest[:min(len(rest), maxValueBytes)])
			case 2:
				field.value = gjson.GetBytes(body, field.path)
			}
		}
	}
	return requestParams{model: fields[0].value.Str, isStreamed: fields[1].value.Bool(), includeUsage: fields[2].value.Bool()}
}

func writeJSON(w http.ResponseWriter, status int, body string) {
	if w.Header()["Content-Type"] == nil {
		w.Header()["Content-Type"] = jsonContentType
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // An error means that the client has disconnected.
}
