package collector

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/routing/state"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/stats"
)

const (
	streamName     = "EVALLOOP_ATTEMPTS"
	maxStreamBytes = 1 << 30
	consumerName   = "collector-0"

	jetStreamTimeout = 5 * time.Second

	// A running collector responds on pingSubjectPrefix followed by its instance ID.
	pingSubjectPrefix = "evalloop.collectors."
	pingTimeout       = 2 * time.Second
)

var errDuplicateCollector = errors.New("another collector is consuming the NATS stream " + streamName +
	"; only one collector can run per NATS account")

// eventStream gives this collector exclusive use of the JetStream stream of attempt events.
type eventStream struct {
	js jetstream.JetStream
	// instanceID is random per process. It is stored as the consumer's description, to identify the consumer's owner.
	instanceID string
	// conflict is errDuplicateCollector or errShardedStream if the last acquireStream failed with that error, and else nil.
	conflict atomic.Pointer[error]
}

// openEventStream returns an eventStream on conn. If NATS is connected, it creates the stream immediately, so that the stream
// exists once the service has started. It fails only for errors that a retry cannot fix; the consumer retries and logs the
// others.
func openEventStream(conn *nats.Conn) (*eventStream, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(jetStreamTimeout))
	if err != nil {
		return nil, err
	}
	s := &eventStream{js: js, instanceID: rand.Text()}
	if _, err := conn.Subscribe(pingSubjectPrefix+s.instanceID, func(ping *nats.Msg) { _ = ping.Respond(nil) }); err != nil {
		return nil, err
	}
	if !conn.IsConnected() {
		return s, nil
	}

	_, err = s.acquireStream(context.Background())
	if _, isNewerFormat := errors.AsType[*schema.NewerFormatError](err); isNewerFormat || s.getConflict() != nil {
		return nil, err
	}
	return s, nil
}

// acquireStream returns the stream, creating it if necessary, unless consuming it could store a batch twice.
func (s *eventStream) acquireStream(ctx context.Context) (jetstream.Stream, error) {
	// With DiscardNew, a full stream rejects new messages instead of dropping acknowledged ones.
	stream, err := state.OpenStream(ctx, s.js, jetstream.StreamConfig{
		Name:      streamName,
		Subjects:  []string{stats.SubjectPrefix + "*"},
		Retention: jetstream.WorkQueuePolicy,
		Discard:   jetstream.DiscardNew,
		Storage:   jetstream.FileStorage,
		MaxBytes:  maxStreamBytes,
	})
	if err != nil {
		return nil, err
	}

	err = validateStreamUnsharded(ctx, s.js, stream)
	if err == nil && s.hasOtherOwner(ctx, stream) {
		err = errDuplicateCollector
	}
	switch {
	case err == nil:
		s.conflict.Store(nil)
		return stream, nil
	case errors.Is(err, errShardedStream), errors.Is(err, errDuplicateCollector):
		s.conflict.Store(&err)
	}
	return nil, err
}

// hasOtherOwner reports whether the consumer belongs to another running collector. Two collectors would replace each
// other's consumer, and each would store the batches that the other had stored but not yet acknowledged.
func (s *eventStream) hasOtherOwner(ctx context.Context, stream jetstream.Stream) bool {
	consumer, err := stream.Consumer(ctx, consumerName)
	if err != nil {
		return false
	}
	ownerID := consumer.CachedInfo().Config.Description
	if ownerID == s.instanceID {
		return false
	}
	_, err = s.js.Conn().Request(pingSubjectPrefix+ownerID, nil, pingTimeout)
	return err == nil
}

// getConflict returns the reason why this collector must not consume the stream, or nil.
func (s *eventStream) getConflict() error {
	if err := s.conflict.Load(); err != nil {
		return *err
	}
	return nil
}
