package simulator

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"sync/atomic"
)

// script is a Behaviour with its responses rendered in advance, so that a call only copies them.
type script struct {
	Behaviour
	callCount atomic.Uint64
	templates map[*format]*templateSet
}

const failureMessage = "a simulated failure"

func newScript(id string, behaviour Behaviour) *script {
	behaviour.Text = cmp.Or(behaviour.Text, "This is a simulated answer from "+id+".")
	behaviour.AfterChunks = cmp.Or(behaviour.AfterChunks, 1)
	behaviour.Header = behaviour.Header.Clone()

	textChunks := splitText(behaviour.Text, behaviour.Chunks)
	s := &script{Behaviour: behaviour, templates: map[*format]*templateSet{}}
	for _, f := range formats {
		s.templates[f] = &templateSet{
			text:           f.renderTemplate(id, content{reasoning: behaviour.Reasoning, textChunks: textChunks}),
			toolCalls:      f.renderTemplate(id, content{reasoning: behaviour.Reasoning, toolCalls: behaviour.ToolCalls}),
			empty:          f.renderTemplate(id, content{}),
			filtered:       f.renderTemplate(id, content{isFiltered: true}),
			textChunkCount: len(textChunks),
		}
	}
	return s
}

// splitText splits text into at most count chunks, or into words if count is not positive.
func splitText(text string, count int) []string {
	if count <= 0 {
		return strings.SplitAfter(text, " ")
	}
	runes := []rune(text)
	chunks := make([]string, min(count, len(runes)))
	for i := range chunks {
		chunks[i] = string(runes[i*len(runes)/len(chunks) : (i+1)*len(runes)/len(chunks)])
	}
	return chunks
}

func appendCount(dst []byte, prefix string, count int) []byte {
	return strconv.AppendInt(append(dst, prefix...), int64(count), 10)
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text) // Encoding a string never fails.
	return string(quoted)
}
