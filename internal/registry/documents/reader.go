package documents

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/diff"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/scorecard"
)

// MaxTime disables a parser's check for future dates when passed as the current time. A stored document passed
// that check when it was pushed, and must stay readable if the clock is set back.
var MaxTime = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)

// Reader reads documents through a Cache. The records and byte slices that it returns are shared, and must not be
// modified. Methods without a context share their database query with concurrent callers; see GetOrLoad.
type Reader struct {
	db      *store.Store
	cache   *Cache
	limiter *ParseLimiter
	// loadCount is the number of ref lookups that have started a database query.
	loadCount atomic.Uint64
}

// NewReader returns a Reader. db must report its changes to cache.Invalidate.
func NewReader(db *store.Store, cache *Cache, limiter *ParseLimiter) *Reader {
	return &Reader{db: db, cache: cache, limiter: limiter}
}

// ListRecords returns the page of documents that filter selects.
func (r *Reader) ListRecords(ctx context.Context, filter store.DocumentFilter) (client.Page, error) {
	records, next, err := r.db.ListDocuments(ctx, filter)
	return NewPage(records, next), err
}

func (r *Reader) readPart(ctx context.Context, record *store.Record, part store.Part) ([]byte, error) {
	content, err := r.db.ReadPart(ctx, *record, part)
	if errors.Is(err, store.ErrDownsampled) {
		return nil, NewDownsampledError(record.ID)
	}
	return content, err
}

// ReadBody returns the document's JSON without its cases.
func (r *Reader) ReadBody(record *store.Record) ([]byte, error) {
	return GetOrLoad(r.cache.bodies, record.ID, func(ctx context.Context) ([]byte, error) {
		return r.readPart(ctx, record, store.PartBody)
	})
}

// ReadWithCases returns the document's JSON including its cases, which are not cached.
func (r *Reader) ReadWithCases(ctx context.Context, record *store.Record) (Buffers, error) {
	body, err := r.ReadBody(record)
	if err != nil || record.CaseCount == 0 {
		return Buffers{body}, err
	}
	cases, err := r.readPart(ctx, record, store.PartCases)
	return appendCases(body, cases), err
}

// LoadScorecard parses a scorecard including its cases.
func (r *Reader) LoadScorecard(ctx context.Context, record *store.Record) (*scorecard.Scorecard, error) {
	document, err := r.ReadWithCases(ctx, record)
	if err != nil {
		return nil, err
	}
	return scorecard.Parse(bytes.Join(document, nil), MaxTime)
}

// UseScorecards parses records concurrently, including their cases, and calls use, all under
// ParseLimiter.RunForCases. A nil record yields a nil scorecard. use must not retain the scorecards.
func (r *Reader) UseScorecards(
	ctx context.Context, records []*store.Record, use func([]*scorecard.Scorecard) error,
) error {
	caseCount := 0
	for _, record := range records {
		if record != nil {
			caseCount += record.CaseCount
		}
	}
	return r.limiter.RunForCases(ctx, caseCount, func() error {
		cards := make([]*scorecard.Scorecard, len(records))
		var group errgroup.Group
		for i, record := range records {
			if record == nil {
				continue
			}
			group.Go(func() (err error) {
				cards[i], err = r.LoadScorecard(ctx, record)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		return use(cards)
	})
}

// LoadScores parses a scorecard without its cases.
func (r *Reader) LoadScores(record *store.Record) (*scorecard.Scorecard, error) {
	body, err := r.ReadBody(record)
	if err != nil {
		return nil, err
	}
	return scorecard.Parse(body, MaxTime)
}

// LoadNewestScores parses the newest version of source without its cases. If source has no version, it returns an
// empty scorecard.
func (r *Reader) LoadNewestScores(ctx context.Context, tenant, source string) (*scorecard.Scorecard, error) {
	newest, err := r.db.GetNewestVersion(ctx, store.NewScorecardScope(tenant), source)
	if err != nil {
		return nil, err
	}
	if newest.Version == 0 {
		return &scorecard.Scorecard{}, nil
	}
	return r.LoadScores(&newest)
}

// LoadCandidates parses a candidates document.
func (r *Reader) LoadCandidates(record *store.Record) (*candidates.Candidates, error) {
	body, err := r.ReadBody(record)
	if err != nil {
		return nil, err
	}
	return candidates.Parse(body, MaxTime)
}

// CompareCandidates returns the differences between two candidates documents.
func (r *Reader) CompareCandidates(baselineRef, candidateRef store.Ref) (changes diff.CandidateChanges, err error) {
	records, err := r.ResolveRefs([]store.Ref{baselineRef, candidateRef})
	if err != nil {
		return changes, err
	}
	baseline, err := r.LoadCandidates(records[0])
	if err != nil {
		return changes, err
	}
	candidate, err := r.LoadCandidates(records[1])
	if err != nil {
		return changes, err
	}
	return diff.CompareCandidates(baseline, candidate), nil
}

func (r *Reader) loadIndex(record *store.Record) (*scorecard.Index, error) {
	index, err := GetOrLoad(r.cache.indexes, record.ID, func(context.Context) (sizedIndex, error) {
		body, err := r.ReadBody(record)
		if err != nil {
			return sizedIndex{}, err
		}
		card, err := scorecard.Parse(body, MaxTime)
		if err != nil {
			return sizedIndex{}, err
		}
		// An index retains the JSON text, a slice of rows and a map, each about as large as body.
		return sizedIndex{scorecard.NewIndex(card, record.Version), 3 * len(body)}, nil
	})
	return index.Index, err
}
