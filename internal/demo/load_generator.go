package demo

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evalloop/evalloop/client"
)

const (
	scenarioCallInterval = 40 * time.Millisecond
	idleCallInterval     = 500 * time.Millisecond
)

// loadGenerator simulates an application that calls the router sequentially at a fixed interval.
type loadGenerator struct {
	callCount, failureCount atomic.Int64

	ticker *time.Ticker
	cancel context.CancelFunc
	worker sync.WaitGroup
}

func startLoadGenerator(router *client.Router, profile string) *loadGenerator {
	ctx, cancel := context.WithCancel(context.Background())
	g := &loadGenerator{ticker: time.NewTicker(scenarioCallInterval), cancel: cancel}
	body := fmt.Appendf(nil, `{"model": %q, "messages": [{"role": "user", "content": "Hello"}]}`, profile)
	g.worker.Go(func() { g.sendCalls(ctx, router, body) })
	return g
}

func (g *loadGenerator) sendCalls(ctx context.Context, router *client.Router, body []byte) {
	for {
		select {
		case <-g.ticker.C:
			response, err := router.CreateChatCompletion(ctx, body)
			if err != nil || response.Status != http.StatusOK {
				g.failureCount.Add(1)
			}
			g.callCount.Add(1)
		case <-ctx.Done():
			return
		}
	}
}

func (g *loadGenerator) setInterval(interval time.Duration) { g.ticker.Reset(interval) }

// Close cancels the in-flight call, and waits for the goroutine to exit.
func (g *loadGenerator) Close() {
	g.cancel()
	g.worker.Wait()
	g.ticker.Stop()
}
