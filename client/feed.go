package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Feed has the scorecards that a set of refs currently resolves to.
type Feed struct {
	Scorecards []FeedEntry `json:"scorecards"`
	// Missing lists the refs that do not resolve.
	Missing []string `json:"missing"`
	// ETag changes whenever a ref resolves to another version.
	ETag string `json:"-"`
}

// FeedEntry is one ref's scorecard, without its cases.
type FeedEntry struct {
	Ref string `json:"ref"`
	DocumentInfo
	Scorecard json.RawMessage `json:"scorecard"`
}

// PollFeed returns the scorecards that refs point to. Given the ETag of an earlier
// Feed, it waits up to wait for a change, and returns nil if there is none.
func (r *Registry) PollFeed(ctx context.Context, refs []string, etag string, wait time.Duration) (*Feed, error) {
	query := url.Values{"refs": {strings.Join(refs, ",")}, "wait": {wait.String()}}
	poll := request{method: http.MethodGet, path: "/feed", query: query}
	if etag != "" {
		poll.header = http.Header{"If-None-Match": {etag}}
	}
	response, err := r.sendRequest(ctx, poll)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified {
		return nil, nil
	}
	feed := &Feed{ETag: response.Header.Get("ETag")}
	if err := json.NewDecoder(response.Body).Decode(feed); err != nil {
		return nil, fmt.Errorf("reading the registry's feed: %w", err)
	}
	return feed, nil
}
