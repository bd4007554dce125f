package documents

import "context"

// docs/registry.md and docs/design/registry.md document these limits.
const (
	// MaxDocumentBytes is enough for 100,000 cases of 5 trials, indented and with digests.
	MaxDocumentBytes = 256 << 20
	// MaxBodyBytes limits a document without its cases, which every feed client keeps in memory.
	MaxBodyBytes = 32 << 20
	// MaxRefs limits the refs in one request.
	MaxRefs = 100
	// MaxDefaultSources limits a query that names no refs, and therefore reads every source.
	MaxDefaultSources = 20_000
)

// At most maxLargeParses operations at a time may parse a document over largeDocumentBytes or largeCaseCount.
const (
	maxLargeParses     = 2
	largeDocumentBytes = 4 << 20
	largeCaseCount     = 20_000
)

// ParseLimiter bounds memory use by limiting how many large documents are held in parsed form at once.
type ParseLimiter struct {
	slots semaphore
}

// NewParseLimiter returns a limiter, which all components of one registry must share.
func NewParseLimiter() *ParseLimiter {
	return &ParseLimiter{slots: make(semaphore, maxLargeParses)}
}

// RunForBytes calls work, first waiting for a slot if byteCount is over largeDocumentBytes.
func (l *ParseLimiter) RunForBytes(ctx context.Context, byteCount int, work func() error) error {
	if byteCount <= largeDocumentBytes {
		return work()
	}
	return l.slots.runWithSlot(ctx, work)
}

// RunForCases calls work, first waiting for a slot if caseCount is over largeCaseCount.
func (l *ParseLimiter) RunForCases(ctx context.Context, caseCount int, work func() error) error {
	if caseCount <= largeCaseCount {
		return work()
	}
	return l.slots.runWithSlot(ctx, work)
}

type semaphore chan struct{}

// runWithSlot holds a slot while it calls work. It returns ctx.Err() if ctx ends before a slot is free.
func (s semaphore) runWithSlot(ctx context.Context, work func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
