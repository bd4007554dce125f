package gateway

import (
	"errors"
	"io"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/evalloop/evalloop/internal/httpserver"
	"github.com/evalloop/evalloop/providers"
	"github.com/evalloop/evalloop/routing"
)

const maxRequestBytes = 32 << 20

// Responses share these header values, which saves an allocation for each. They must not be modified.
var (
	jsonContentType   = []string{"application/json"}
	streamContentType = []string{"text/event-stream"}
	noCacheDirective  = []string{"no-cache"}
	zeroCost          = []string{"0"}
)

// newInferenceHandler returns the handler that routes requests in format to a model.
func newInferenceHandler(format providers.Format) generationHandler {
	return func(g *generation, c *gin.Context) error {
		request, err := readInferenceRequest(c, format)
		if err != nil {
			return err
		}
		answer, err := g.router.Do(c.Request.Context(), request)
		if err != nil {
			return writeRoutingError(c, format, err)
		}
		writeAnswer(c, format, answer)
		return nil
	}
}

func readInferenceRequest(c *gin.Context, format providers.Format) (*routing.Request, error) {
	tenant, err := httpserver.GetTenant(c)
	if err != nil {
		return nil, err
	}
	body, err := httpserver.ReadBody(c, maxRequestBytes)
	if err != nil {
		return nil, err
	}
	request, err := routing.ParseRequestWithFormat(format, body)
	if err != nil {
		return nil, err
	}
	if err := applyToken(request, httpserver.GetToken(c), tenant); err != nil {
		return nil, err
	}
	request.APIKey = c.GetHeader("X-Provider-Key")
	return request, nil
}

func formatCostHeader(usd float64) []string {
	if usd == 0 {
		return zeroCost
	}
	return []string{strconv.FormatFloat(usd, 'f', 9, 64)}
}

func writeAnswer(c *gin.Context, format providers.Format, answer *routing.Answer) {
	header := c.Writer.Header()
	header["X-Evalloop-Provider"] = []string{answer.Provider}
	header["X-Evalloop-Model"] = []string{answer.Model}
	header["X-Evalloop-Attempts"] = []string{strconv.Itoa(answer.Attempts)}
	if answer.Cached {
		header.Set("X-Evalloop-Cache", "hit")
	}
	if answer.MaxTokens > 0 {
		header.Set("X-Evalloop-Max-Tokens", strconv.Itoa(answer.MaxTokens))
	}

	if answer.Stream != nil {
		header["Content-Type"] = streamContentType
		header["Cache-Control"] = noCacheDirective
		relayStream(c, format, answer.Stream)
		return
	}

	header["X-Evalloop-Cost-Usd"] = formatCostHeader(answer.CostUSD)
	header["Content-Type"] = jsonContentType
	defer httpserver.CoalesceWrites(c, len(answer.Body))()
	_, _ = c.Writer.Write(answer.Body) // A write fails only if the client has disconnected.
}

func relayStream(c *gin.Context, format providers.Format, stream *routing.Stream) {
	defer stream.Close()
	for {
		events, err := stream.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		if routingErr, isRoutingErr := errors.AsType[*routing.Error](err); isRoutingErr {
			// Without an error event, OpenAI's SDKs treat a closed stream as a complete answer.
			_, _ = c.Writer.Write(format.(providers.StreamFormat).EncodeStreamError(convertRoutingError(routingErr)))
			return
		}

		if stream.IsComplete() {
			// The last events are not flushed, so that they are sent together with the end of the response.
			if !c.Writer.Written() {
				defer httpserver.CoalesceWrites(c, len(events))()
			}
			_, err = c.Writer.Write(events)
		} else {
			err = httpserver.WriteAndFlush(c, events)
		}
		if err != nil {
			return
		}
	}
}
