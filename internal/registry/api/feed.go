package api

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/schema"
)

// maxWait limits the "wait" parameter. docs/registry.md documents it.
const maxWait = 5 * time.Minute

// feedHandler serves the long poll through which routers follow scorecards.
type feedHandler struct {
	feed      *documents.Feed
	documents *documents.Reader
}

// feedEntryHeader is a client.FeedEntry without its scorecard.
type feedEntryHeader struct {
	Ref string `json:"ref"`
	client.DocumentInfo
}

func (h feedHandler) listRoutes() []route {
	return []route{{
		pattern: "GET /feed",
		rule:    access.ReadRegistry,
		handle:  h.handlePollFeed,
		summary: "Follow scorecards by long polling",
		parameters: []openapi.Parameter{
			ifNoneMatchParameter,
			openapi.NewQueryParameter[string]("refs", fmt.Sprintf("Up to %d refs, separated by commas.", documents.MaxRefs)).
				AsRequired(),
			openapi.NewQueryParameter[string]("wait", "The long poll timeout, as a duration of at most 5m.").WithDefault("0s"),
		},
		responses: append(describeOK[feed]("The scorecards that the refs point to, with an ETag."),
			notModifiedResponse),
	}}
}

func (h feedHandler) handlePollFeed(r *request) error {
	names := r.parseList("refs")
	if len(names) == 0 {
		r.problems.Add("refs", "is missing; expected comma-separated refs, such as refs=naija-eval,lodestone-live")
	}
	refs := r.parseScorecardRefs("refs", names)
	timeout := parseWait(r)
	if err := r.problems.Err(); err != nil {
		return err
	}

	resolutions, err := h.feed.LookUpRefs(refs)
	if err != nil {
		return err
	}
	etag := computeFeedETag(names, resolutions)
	if timeout > 0 && r.matchesETag(etag) {
		resolutions, err = h.feed.WaitForChange(r.Context(), refs, timeout, func(current []*documents.Resolution) bool {
			etag = computeFeedETag(names, current)
			return !r.matchesETag(etag)
		})
		if err != nil {
			return err
		}
	}
	if r.matchesETag(etag) {
		r.writeNotModified(etag)
		return nil
	}

	body, err := h.encodeFeed(names, resolutions)
	if err != nil {
		return err
	}
	r.writeRawJSON(etag, body)
	return nil
}

func parseWait(r *request) time.Duration {
	if !r.query.Has("wait") {
		return 0
	}
	timeout, err := time.ParseDuration(r.query.Get("wait"))
	if err != nil || timeout < 0 || timeout > maxWait {
		r.problems.Add("wait", "must be a duration such as 30s, of at most %gm, not %.60q",
			maxWait.Minutes(), r.query.Get("wait"))
	}
	return timeout
}

// computeFeedETag returns the ETag of a feed response. It hashes only the refs as written and their document ids, so an
// ETag stays valid across restarts.
func computeFeedETag(names []string, resolutions []*documents.Resolution) string {
	input := make([]byte, 0, 256)
	for i, resolution := range resolutions {
		input = append(input, names[i]...)
		input = append(input, ',')
		input = append(input, resolution.ID...)
		input = append(input, ',')
	}
	hash := sha256.Sum256(input)
	return `"` + hex.EncodeToString(hash[:12]) + `"`
}

// encodeFeed returns the JSON of a client.Feed. The cached documents are neither copied nor parsed.
func (h feedHandler) encodeFeed(names []string, resolutions []*documents.Resolution) (documents.Buffers, error) {
	body := documents.Buffers{[]byte(`{"scorecards":[`)}
	missing := []string{}
	for i, resolution := range resolutions {
		if !resolution.Exists() {
			missing = append(missing, names[i])
			continue
		}
		document, err := h.documents.ReadBody(&resolution.Record)
		if err != nil {
			return nil, err
		}
		header, err := schema.Marshal(feedEntryHeader{names[i], documents.NewInfo(&resolution.Record)})
		if err != nil {
			return nil, err
		}
		if len(body) > 1 {
			body = append(body, []byte(","))
		}
		body = append(body, documents.AppendMember(header, "scorecard", document)...)
	}
	missingJSON, err := schema.Marshal(missing)
	return append(body, []byte(`],"missing":`), missingJSON, []byte("}")), err
}
