package api

import (
	"bufio"
	"net/http"
	"strconv"
	"sync"

	"github.com/evalloop/evalloop/internal/registry/documents"
)

var jsonContentType = []string{"application/json; charset=utf-8"}

// writerPool coalesces the buffers of a response, each of which would otherwise cost one or two system calls.
var writerPool = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// writeResult returns err if it is not nil, and otherwise responds with 200 and value as JSON.
func (r *request) writeResult(value any, err error) error {
	if err != nil {
		return err
	}
	r.gin.PureJSON(http.StatusOK, value)
	return nil
}

// writeUpsertResult responds like writeResult, but with the status 201 if isNew is true.
func (r *request) writeUpsertResult(value any, isNew bool, err error) error {
	if err != nil || !isNew {
		return r.writeResult(value, err)
	}
	r.gin.PureJSON(http.StatusCreated, value)
	return nil
}

func (r *request) writeNotModified(etag string) {
	r.gin.Writer.Header()["Etag"] = []string{etag}
	r.gin.Status(http.StatusNotModified)
}

// writeRawJSON responds with 200 and body, which is already JSON.
func (r *request) writeRawJSON(etag string, body documents.Buffers) {
	header := r.gin.Writer.Header()
	header["Etag"] = []string{etag}
	header["Content-Type"] = jsonContentType
	header["Content-Length"] = []string{strconv.Itoa(body.Len())}

	// Write errors are ignored: they occur only after the client has disconnected.
	if len(body) == 1 {
		_, _ = r.gin.Writer.Write(body[0])
		return
	}
	writer := writerPool.Get().(*bufio.Writer)
	defer writerPool.Put(writer)
	writer.Reset(r.gin.Writer)
	for _, buffer := range body {
		_, _ = writer.Write(buffer)
	}
	_ = writer.Flush()
}
