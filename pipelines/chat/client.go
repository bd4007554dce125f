// Package chat calls named models through a router, within a run's budget.
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/evalloop/evalloop/client"
)

const (
	// A rate-limited call is retried up to maxRetries times, unless the delay exceeds maxRetryDelay.
	maxRetries    = 3
	maxRetryDelay = time.Minute
)

var errTruncated = errors.New("answer was truncated (finish_reason=length), possibly to fit maxUsd; increase maxUsd or set maxTokens")

// CostLog records what one trial's calls cost. It persists each paid request's maximum cost before the request is
// sent, so that maxUsd still holds after a crash.
type CostLog interface {
	// ReserveCost precedes a paid request, and returns when usd is durable.
	ReserveCost(usd float64) error
	// ReleaseCost cancels a ReserveCost when the request's actual cost is known.
	ReleaseCost(usd float64)
	// RecordCost adds the actual cost of a call to Complete, including its retries and failures.
	RecordCost(usd float64)
}

// Client makes one run's model calls. It is safe for concurrent use.
type Client struct {
	transport transport
	budget    *budget
	costLog   CostLog // nil if costs are not recorded
}

// NewClient returns a client that spends at most maxUSD, with up to concurrency calls in flight.
func NewClient(router Router, maxUSD float64, concurrency int) *Client {
	return &Client{transport: newTransport(router), budget: newBudget(maxUSD, concurrency)}
}

// WithCostLog returns a client that shares the budget of c and records its calls in costLog.
func (c *Client) WithCostLog(costLog CostLog) *Client {
	derived := *c
	derived.costLog = costLog
	return &derived
}

// Completion is a model's response. CostUSD is set even if the call fails.
type Completion struct {
	Text    string
	CostUSD float64
}

// Complete requests one completion. It retries rate limits with exponential backoff, or after Retry-After.
func (c *Client) Complete(ctx context.Context, settings Settings, messages []Message) (Completion, error) {
	completion, err := c.completeWithRetries(ctx, settings, messages)
	if c.costLog != nil {
		c.costLog.RecordCost(completion.CostUSD)
	}
	return completion, err
}

func (c *Client) completeWithRetries(ctx context.Context, settings Settings, messages []Message) (Completion, error) {
	var completion Completion
	for retryCount := 0; ; {
		reserved, err := c.budget.reserveBudget(ctx, settings.Model)
		if err != nil {
			return completion, err
		}
		resp, err := c.sendReservedRequest(ctx, settings, messages, reserved)
		outcome := callOutcome{
			costUSD:             resp.parseCost(),
			succeeded:           err == nil,
			reservationTooSmall: resp.isReservationTooSmall(),
		}
		c.budget.commitReservation(reserved, outcome)
		completion.CostUSD += outcome.costUSD

		switch {
		case err == nil && settings.MaxTokens == 0 && outcome.costUSD > 0 && resp.isTruncated():
			// The router lowers an unset output limit to fit the reservation. A partial answer must not be graded.
			return completion, errTruncated
		case err == nil:
			completion.Text = resp.extractText()
			return completion, nil
		case outcome.reservationTooSmall && reserved.isMaximal:
			return completion, fmt.Errorf("%w: %w", ErrBudgetExceeded, err)
		case outcome.reservationTooSmall:
			continue
		}

		delay := cmp.Or(resp.parseRetryAfter(), time.Second<<retryCount)
		retryCount++
		if !resp.isRetryable() || retryCount > maxRetries || delay > maxRetryDelay {
			return completion, err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return completion, context.Cause(ctx)
		}
	}
}

// sendReservedRequest sends one request. Its reservation stays in the cost log unless the actual cost becomes known.
func (c *Client) sendReservedRequest(ctx context.Context, settings Settings, messages []Message, reserved reservation) (response, error) {
	if c.costLog == nil || reserved.atRiskUSD == 0 {
		return c.transport.sendRequest(ctx, settings, messages, reserved.usd)
	}
	if err := c.costLog.ReserveCost(reserved.atRiskUSD); err != nil {
		return response{}, err
	}

	resp, err := c.transport.sendRequest(ctx, settings, messages, reserved.usd)
	routerResponded := resp.body.Exists() && !errors.Is(err, ErrRouterUnavailable)
	// A response that is too large has no body, but its headers report the cost.
	if routerResponded || errors.Is(err, client.ErrResponseTooLarge) || isDialError(err) {
		c.costLog.ReleaseCost(reserved.atRiskUSD)
	}
	return resp, err
}

func isDialError(err error) bool {
	opErr, found := errors.AsType[*net.OpError](err)
	return found && opErr.Op == "dial"
}

// CheckModel returns ErrRejected if the router would reject every call to model. Its request has a 1 ns timeout and
// a maxUsd of 0, so the router resolves the model but calls no provider.
func (c *Client) CheckModel(ctx context.Context, model string) error {
	settings := Settings{Model: model, MaxTokens: 1, Timeout: time.Nanosecond}
	_, err := c.transport.sendRequest(ctx, settings, []Message{{Role: RoleUser, Content: "."}}, 0)
	if errors.Is(err, ErrRejected) {
		return err
	}
	return nil
}
