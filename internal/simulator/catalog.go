package simulator

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const defaultContextLength = 128_000

type fixedResponse struct {
	status int
	body   string
}

// SetCatalogResponse replaces the catalog with a fixed response, such as an error or a recording.
// A status of 0 restores the generated catalog.
func (s *Server) SetCatalogResponse(status int, body string) {
	s.catalogOverride.Store(&fixedResponse{status, body})
}

// CatalogRequestCount returns the number of requests for the catalog.
func (s *Server) CatalogRequestCount() int { return int(s.catalogRequestCount.Load()) }

// handleListModels lists the models that SetModel added. It uses Anthropic's or Google's format if
// the request has that vendor's headers, and OpenRouter's otherwise.
func (s *Server) handleListModels(w http.ResponseWriter, r *http.Request) {
	s.catalogRequestCount.Add(1)
	if override := s.catalogOverride.Load(); override != nil && override.status != 0 {
		writeJSON(w, override.status, override.body)
		return
	}

	entriesKey := "data"
	buildEntry := buildOpenRouterEntry
	switch {
	case r.Header.Get("Anthropic-Version") != "":
		buildEntry = buildAnthropicEntry
	case r.Header.Get("X-Goog-Api-Key") != "":
		entriesKey = "models"
		buildEntry = buildGeminiEntry
	}

	entries := []any{}
	s.mu.RLock()
	for _, id := range slices.Sorted(maps.Keys(s.models)) {
		if m := s.models[id]; m.isListed {
			entries = append(entries, buildEntry(id, &m.script.Load().Behaviour))
		}
	}
	s.mu.RUnlock()

	// Encoding strings and integers never fails.
	body, _ := json.Marshal(map[string]any{"object": "list", entriesKey: entries, "total_count": len(entries)})
	writeJSON(w, http.StatusOK, string(body))
}

func buildAnthropicEntry(id string, b *Behaviour) map[string]any {
	entry := map[string]any{
		"type": "model", "id": id, "lifecycle": "active", "max_input_tokens": cmp.Or(b.ContextLength, defaultContextLength),
		"capabilities": map[string]any{"image_input": map[string]bool{"supported": b.Images}},
	}
	if !b.Expires.IsZero() {
		entry["lifecycle"] = "deprecated"
		entry["retires_at"] = b.Expires.Format(time.RFC3339)
	}
	return entry
}

func buildGeminiEntry(id string, b *Behaviour) map[string]any {
	return map[string]any{
		"name": "models/" + id, "inputTokenLimit": cmp.Or(b.ContextLength, defaultContextLength),
		"supportedGenerationMethods": []string{"generateContent"},
	}
}

func buildOpenRouterEntry(id string, b *Behaviour) map[string]any {
	inputModalities := []string{"text"}
	if b.Images {
		inputModalities = append(inputModalities, "image")
	}
	var expirationDate any
	if !b.Expires.IsZero() {
		expirationDate = b.Expires.UTC().Format(time.DateOnly)
	}
	formatPrice := func(usd float64) string { return strconv.FormatFloat(usd, 'f', -1, 64) }
	return map[string]any{
		"id": id, "canonical_slug": id, "name": id + " (simulated)",
		"object": "model", "created": 0, "owned_by": "simulator",
		"context_length":       cmp.Or(b.ContextLength, defaultContextLength),
		"architecture":         map[string]any{"input_modalities": inputModalities, "output_modalities": []string{"text"}},
		"pricing":              map[string]string{"prompt": formatPrice(b.PromptPrice), "completion": formatPrice(b.CompletionPrice)},
		"top_provider":         map[string]any{"max_completion_tokens": nil},
		"supported_parameters": []string{"max_tokens", "temperature", "tools", "response_format"},
		"expiration_date":      expirationDate,
	}
}
