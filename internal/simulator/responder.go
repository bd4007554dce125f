package simulator

import (
	"bytes"
	"cmp"
	"math"
	"net/http"
	"strings"
	"time"
)

const (
	keepAliveInterval = 20 * time.Millisecond
	maxDuration       = time.Duration(math.MaxInt64)
)

// responder writes the response to one request. Its methods return false if the client disconnected.
type responder struct {
	*script
	requestParams
	requestBytes int
	format       *format
	templateSet  *templateSet

	writer     http.ResponseWriter
	clientDone <-chan struct{}
	// pending holds the bytes that have not been written yet.
	pending *bytes.Buffer
}

func (r *responder) writeResponse() bool {
	latency, fault := r.sampleOutcome(r.callCount.Add(1))
	if fault == FaultHang {
		latency = maxDuration
	}
	if !r.sleepFor(latency) {
		return false
	}
	if fault == FaultHTTPError {
		r.writeHTTPError()
		return true
	}

	contentType, keepAlive := jsonContentType, " \n"
	if r.isStreamed {
		contentType, keepAlive = streamContentType, r.format.keepAlive
	}
	r.writer.Header()["Content-Type"] = contentType
	switch fault {
	case FaultHangAfterHeaders:
		return r.flushAndSleep(maxDuration)
	case FaultKeepAliveOnly:
		for r.flushAndSleep(keepAliveInterval) {
			r.pending.WriteString(keepAlive)
		}
		return false
	}

	defer r.writePendingBytes()
	if r.isStreamed {
		return r.writeStream(fault)
	}
	return r.writeBody(fault)
}

func (r *responder) writeHTTPError() {
	for name, values := range r.Header {
		r.writer.Header()[http.CanonicalHeaderKey(name)] = values
	}
	writeJSON(r.writer, r.getErrorStatus(), r.getErrorBody())
}

func (r *responder) getErrorStatus() int { return cmp.Or(r.Status, http.StatusServiceUnavailable) }

func (r *responder) getErrorBody() string {
	if r.Body == "" {
		return r.format.renderErrorBody(r.getErrorStatus())
	}
	return r.Body
}

func (r *responder) selectTemplate(fault Fault) *template {
	switch {
	case fault == FaultEmpty:
		return &r.templateSet.empty
	case fault == FaultContentFilter:
		return &r.templateSet.filtered
	case r.shouldCallTools:
		return &r.templateSet.toolCalls
	}
	return &r.templateSet.text
}

func (r *responder) writeBody(fault Fault) bool {
	if !r.sleepFor(r.ChunkInterval * time.Duration(len(r.templateSet.text.chunks)-1)) {
		return false
	}
	if fault == FaultInBandError {
		r.pending.WriteString(r.getErrorBody())
		return true
	}

	r.bufferText(r.selectTemplate(fault).body)
	if fault == FaultDisconnect || fault == FaultStall {
		r.pending.Truncate(r.pending.Len() / 2)
		return r.interruptResponse(fault)
	}
	return true
}

func (r *responder) writeStream(fault Fault) bool {
	selected := r.selectTemplate(fault)
	chunks := selected.chunks
	if fault == FaultDisconnect || fault == FaultStall || fault == FaultInBandError {
		chunks = chunks[:max(0, min(r.AfterChunks, len(chunks)))]
	}

	r.bufferText(selected.streamStart)
	for i, chunk := range chunks {
		if i > 0 && r.ChunkInterval > 0 && !r.flushAndSleep(r.ChunkInterval) {
			return false
		}
		r.bufferText(chunk)
	}

	switch {
	case fault == FaultDisconnect || fault == FaultStall:
		return r.interruptResponse(fault)
	case fault == FaultInBandError:
		r.pending.WriteString(r.format.renderErrorEvent(r.getErrorBody()))
	case r.includeUsage && selected.streamEndWithUsageChunk != "":
		r.bufferText(selected.streamEndWithUsageChunk)
	default:
		r.bufferText(selected.streamEnd)
	}
	return true
}

// bufferText appends text to pending, with usagePlaceholder replaced by the usage.
func (r *responder) bufferText(text string) {
	before, after, hasUsage := strings.Cut(text, usagePlaceholder)
	r.pending.WriteString(before)
	if hasUsage {
		r.pending.Write(r.format.appendUsage(r.pending.AvailableBuffer(), r.computeUsage()))
		r.pending.WriteString(after)
	}
}

func (r *responder) computeUsage() usage {
	promptTokens := cmp.Or(r.PromptTokens, r.requestBytes/4)
	completionTokens := cmp.Or(r.CompletionTokens, r.templateSet.textChunkCount)
	return usage{
		promptTokens:     promptTokens,
		cachedTokens:     min(r.CachedTokens, promptTokens),
		completionTokens: completionTokens,
		costUSD:          cmp.Or(r.CostUSD, float64(promptTokens)*r.PromptPrice+float64(completionTokens)*r.CompletionPrice),
		hasCost:          !r.NoCost,
	}
}

func (r *responder) interruptResponse(fault Fault) bool {
	if fault == FaultDisconnect {
		r.flushPendingBytes()
		panic(http.ErrAbortHandler) // net/http closes the connection.
	}
	return r.flushAndSleep(maxDuration)
}

// writePendingBytes writes the pending bytes to the response. It ignores errors: they mean that the client disconnected, which
// the next sleepFor detects.
func (r *responder) writePendingBytes() { _, _ = r.pending.WriteTo(r.writer) }

func (r *responder) flushPendingBytes() {
	r.writePendingBytes()
	_ = http.NewResponseController(r.writer).Flush()
}

func (r *responder) flushAndSleep(duration time.Duration) bool {
	r.flushPendingBytes()
	return r.sleepFor(duration)
}

func (r *responder) sleepFor(duration time.Duration) bool {
	if duration <= 0 {
		return true
	}
	select {
	case <-time.After(duration):
		return true
	case <-r.clientDone:
		return false
	}
}
