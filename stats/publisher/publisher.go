// Package publisher sends attempt events to NATS JetStream in batches, without blocking its caller.
package publisher

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/evalloop/evalloop/stats"
)

// The defaults of Options.
const (
	DefaultCapacity     = 100_000
	DefaultLinger       = 50 * time.Millisecond
	DefaultDrainTimeout = 3 * time.Second
)

const (
	// maxChunkBytes of typical lines fit in one message after compression.
	maxChunkBytes = 4 << 20
	// maxFreeChunks is the number of sent chunks whose memory is kept for reuse.
	maxFreeChunks = 2
	// senderCount is 2 so that one message is compressed and sent while NATS syncs the previous message to disk.
	senderCount = 2
)

// Options configures a Publisher. A zero field takes its default.
type Options struct {
	Log *slog.Logger
	// Capacity is the maximum number of unacknowledged events. Further events are dropped.
	Capacity int
	// Linger is how long an event waits for other events to be batched with it.
	Linger time.Duration
	// DrainTimeout is how long Close keeps sending.
	DrainTimeout time.Duration
}

// Counts accounts for every event passed to Publish.
type Counts struct {
	// Published events were acknowledged by JetStream.
	Published int64
	// Dropped events arrived while the queue was full, or were still unacknowledged after DrainTimeout.
	Dropped int64
	// Queued events are waiting to be sent or acknowledged.
	Queued int64
}

// Publisher is a bounded queue and the goroutines that drain it. It is safe for concurrent use.
type Publisher struct {
	options Options
	sender  *sender
	// queueChanged is signaled when the queue gets its first event or a full chunk, or is closed.
	queueChanged  chan struct{}
	cancelSending context.CancelFunc
	done          chan struct{}
	// dequeueMu lets only one goroutine at a time wait on queueChanged.
	dequeueMu sync.Mutex

	mu sync.Mutex // guards the fields below
	// chunks is the queue, oldest first. Each chunk holds the lines of one message.
	chunks     [][]byte
	freeChunks [][]byte
	counts     Counts
	closed     bool
}

// New starts a publisher. NATS may be unreachable, and the stream may not exist yet.
func New(conn *nats.Conn, options Options) *Publisher {
	options.Log = cmp.Or(options.Log, slog.Default())
	options.Capacity = cmp.Or(options.Capacity, DefaultCapacity)
	options.Linger = cmp.Or(options.Linger, DefaultLinger)
	options.DrainTimeout = cmp.Or(options.DrainTimeout, DefaultDrainTimeout)

	ctx, cancel := context.WithCancel(context.Background())
	p := &Publisher{
		options:       options,
		sender:        newSender(conn, options.Log),
		queueChanged:  make(chan struct{}, 1),
		cancelSending: cancel,
		done:          make(chan struct{}),
	}
	go p.runSenders(ctx)
	return p
}

// Publish enqueues attempt, or counts it as dropped. It never waits for NATS.
func (p *Publisher) Publish(attempt stats.Attempt) {
	const typicalLineBytes = 384
	line := attempt.AppendLine(make([]byte, 0, typicalLineBytes))

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.counts.Queued >= int64(p.options.Capacity) {
		p.counts.Dropped++
		return
	}

	p.counts.Queued++
	if len(p.chunks) == 0 || len(p.chunks[len(p.chunks)-1])+len(line) > maxChunkBytes {
		p.chunks = append(p.chunks, p.allocateChunk())
		p.notifySenders()
	}
	last := &p.chunks[len(p.chunks)-1]
	*last = append(*last, line...)
}

// allocateChunk returns an empty chunk, reusing one from p.freeChunks if possible. The caller holds p.mu.
func (p *Publisher) allocateChunk() []byte {
	if last := len(p.freeChunks) - 1; last >= 0 {
		chunk := p.freeChunks[last]
		p.freeChunks = p.freeChunks[:last]
		return chunk
	}
	if len(p.chunks) > 0 {
		// A chunk that follows a full chunk is likely to fill too.
		return make([]byte, 0, maxChunkBytes)
	}
	return nil
}

// Counts returns the totals since New.
func (p *Publisher) Counts() Counts {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts
}

// Close sends the queued events for at most DrainTimeout. It does not close the connection.
func (p *Publisher) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.notifySenders()

	timeout := time.AfterFunc(p.options.DrainTimeout, p.cancelSending)
	<-p.done
	timeout.Stop()
	p.cancelSending()
}

func (p *Publisher) notifySenders() {
	select {
	case p.queueChanged <- struct{}{}:
	default:
	}
}

func (p *Publisher) runSenders(ctx context.Context) {
	defer close(p.done)
	defer p.sender.js.CleanupPublisher()

	var senders sync.WaitGroup
	for range senderCount {
		senders.Go(func() { p.drainQueue(ctx) })
	}
	senders.Wait()

	if dropped := p.Counts().Dropped; dropped > 0 {
		p.options.Log.Warn("attempt events were dropped before they were published", "dropped", dropped)
	}
}

func (p *Publisher) drainQueue(ctx context.Context) {
	var compressionBuffer []byte
	for chunk := p.dequeueChunk(); chunk != nil; chunk = p.dequeueChunk() {
		for lines := chunk; len(lines) > 0; {
			consumedBytes, acknowledged := p.sender.sendMessage(ctx, lines, &compressionBuffer)
			p.recordResult(countEvents(lines[:consumedBytes]), acknowledged)
			lines = lines[consumedBytes:]
		}
		p.releaseChunk(chunk)
	}
}

// dequeueChunk removes and returns the oldest chunk once it is full or Linger has elapsed. It returns nil if the queue is
// closed and empty.
func (p *Publisher) dequeueChunk() []byte {
	p.dequeueMu.Lock()
	defer p.dequeueMu.Unlock()

	var lingerTimer <-chan time.Time
	for lingerElapsed := false; ; {
		p.mu.Lock()
		chunkCount := len(p.chunks)
		closed := p.closed
		if chunkCount > 1 || (chunkCount == 1 && (lingerElapsed || closed)) {
			chunk := p.chunks[0]
			p.chunks[0] = nil
			p.chunks = p.chunks[1:]
			p.mu.Unlock()
			return chunk
		}
		p.mu.Unlock()

		if closed {
			return nil
		}
		if chunkCount == 1 && lingerTimer == nil {
			lingerTimer = time.After(p.options.Linger)
		}
		select {
		case <-p.queueChanged:
		case <-lingerTimer:
			lingerElapsed = true
		}
	}
}

func (p *Publisher) releaseChunk(chunk []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.freeChunks) < maxFreeChunks {
		p.freeChunks = append(p.freeChunks, chunk[:0])
	}
}

func (p *Publisher) recordResult(eventCount int64, acknowledged bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts.Queued -= eventCount
	if acknowledged {
		p.counts.Published += eventCount
	} else {
		p.counts.Dropped += eventCount
	}
}
