package state

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/schema"
)

const requestTimeout = 2 * time.Second

// natsStore uses the stream layout of NATS KV, but calls the stream API directly: the KV client drops
// a key's TTL on update, reads from replicas that may lag, and cannot make a full bucket evict.
type natsStore struct {
	conn      *nats.Conn
	jetStream jetstream.JetStream
	namespace namespace
	// streams caches each bucket's stream once it has been opened.
	streams               [bucketCount]atomic.Pointer[jetstream.Stream]
	broadcastSubscription *nats.Subscription
	health                *healthChecker
	closeOnce             sync.Once
	subscribers
}

// streamRequest is one request to a bucket's stream.
type streamRequest func(context.Context, jetstream.Stream) error

// NewNATS returns the Store that all routers with the given name share. It succeeds even while NATS
// is down, and creates each bucket on first use. It requires NATS 2.12 or later. Closing the store
// does not close conn.
func NewNATS(conn *nats.Conn, name string) (Store, error) {
	jetStream, err := jetstream.New(conn)
	if err != nil {
		return nil, fmt.Errorf("creating the JetStream client for shared state: %w", err)
	}

	s := &natsStore{conn: conn, jetStream: jetStream, namespace: newNamespace(name)}
	s.broadcastSubscription, err = conn.Subscribe(s.namespace.formatBroadcastSubject(), func(message *nats.Msg) {
		s.dispatchMessage(string(message.Data))
	})
	if err != nil {
		return nil, fmt.Errorf("subscribing to shared state broadcasts: %w", err)
	}
	s.health = newHealthChecker(s.pingServer, s.probePoolBucket)
	return s, nil
}

func (s *natsStore) Get(ctx context.Context, bucket Bucket, key string) (entry Entry, err error) {
	err = s.sendRequestIfHealthy(ctx, bucket, func(ctx context.Context, stream jetstream.Stream) error {
		entry, err = s.readEntry(ctx, stream, bucket, key)
		return err
	})
	return entry, err
}

func (s *natsStore) Put(ctx context.Context, bucket Bucket, key string, value []byte, ttl time.Duration) error {
	return s.writeEntry(ctx, bucket, key, value, ttl)
}

func (s *natsStore) CompareAndSwap(
	ctx context.Context, bucket Bucket, key string, value []byte, ttl time.Duration, revision uint64,
) error {
	err := s.writeEntry(ctx, bucket, key, value, ttl, jetstream.WithExpectLastSequencePerSubject(revision))
	if apiErr, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch apiErr.ErrorCode {
		case jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant:
			return ErrConflict
		}
	}
	return err
}

func (s *natsStore) Publish(message string) {
	if !s.health.isDown.Load() {
		_ = s.conn.Publish(s.namespace.formatBroadcastSubject(), []byte(message)) // Delivery is at most once.
	}
}

func (s *natsStore) Await(ctx context.Context, done <-chan struct{}) error {
	return s.health.waitWhileResponsive(ctx, done)
}

func (s *natsStore) Close() {
	s.closeOnce.Do(func() {
		s.health.close()
		// Unsubscribe fails only on a closed connection, which has already ended the subscription.
		_ = s.broadcastSubscription.Unsubscribe()
	})
}

func (s *natsStore) readEntry(ctx context.Context, stream jetstream.Stream, bucket Bucket, key string) (Entry, error) {
	message, err := stream.GetLastMsgForSubject(ctx, s.namespace.formatKeySubject(bucket, key))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Entry{}, nil
	}
	if err != nil {
		return Entry{}, err
	}
	return Entry{Value: message.Data, Revision: message.Sequence}, nil
}

func (s *natsStore) writeEntry(
	ctx context.Context, bucket Bucket, key string, value []byte, ttl time.Duration, options ...jetstream.PublishOpt,
) error {
	if err := validateValueSize(value); err != nil {
		return err
	}
	options = append(options, jetstream.WithRetryAttempts(0))
	if ttl > 0 {
		options = append(options, jetstream.WithMsgTTL(roundUpToSecond(ttl)))
	}
	return s.sendRequestIfHealthy(ctx, bucket, func(ctx context.Context, _ jetstream.Stream) error {
		_, err := s.jetStream.Publish(ctx, s.namespace.formatKeySubject(bucket, key), value, options...)
		return err
	})
}

// sendRequestIfHealthy sends request to bucket, or fails fast with ErrUnavailable while NATS is marked down.
func (s *natsStore) sendRequestIfHealthy(ctx context.Context, bucket Bucket, request streamRequest) error {
	if s.health.isDown.Load() {
		return ErrUnavailable
	}
	err := s.sendRequest(ctx, bucket, request)
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	}
	// A failure in an evicting bucket does not mark NATS down, because that would block the ledgers too.
	if errors.Is(err, ErrUnavailable) && !bucketConfigs[bucket].evictsOldest {
		s.health.markServerDown()
	}
	return err
}

func (s *natsStore) sendRequest(ctx context.Context, bucket Bucket, request streamRequest) error {
	if !s.conn.IsConnected() {
		return ErrUnavailable
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	err := s.sendToStream(ctx, bucket, request)
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrNoStreamResponse) {
		// The server has lost the stream, so the request had no effect. Recreate the stream and retry.
		s.streams[bucket].Store(nil)
		err = s.sendToStream(ctx, bucket, request)
	}
	return s.classifyError(bucket, err)
}

func (s *natsStore) sendToStream(ctx context.Context, bucket Bucket, request streamRequest) error {
	stream, err := s.openBucket(ctx, bucket)
	if err != nil {
		return err
	}
	return request(ctx, stream)
}

// classifyError wraps err in ErrUnavailable unless it is a definite response from the server.
func (s *natsStore) classifyError(bucket Bucket, err error) error {
	if err == nil {
		return nil
	}
	if _, isNewerFormat := errors.AsType[*schema.NewerFormatError](err); isNewerFormat {
		return err
	}
	if _, isAPIError := errors.AsType[*jetstream.APIError](err); isAPIError {
		return fmt.Errorf("request to bucket %s failed: %w", s.namespace.formatBucketName(bucket), err)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func (s *natsStore) openBucket(ctx context.Context, bucket Bucket) (jetstream.Stream, error) {
	if stream := s.streams[bucket].Load(); stream != nil {
		return *stream, nil
	}
	stream, err := OpenStream(ctx, s.jetStream, s.namespace.buildStreamConfig(bucket))
	if err != nil {
		return nil, err
	}
	s.streams[bucket].Store(&stream)
	return stream, nil
}

// pingServer performs a round trip to the NATS server. It does not depend on the server's disk, so it distinguishes a
// slow server from a frozen one.
func (s *natsStore) pingServer(ctx context.Context) error {
	if !s.conn.IsConnected() {
		return ErrUnavailable
	}
	return s.conn.FlushWithContext(ctx)
}

// probePoolBucket returns nil if BucketPool is readable.
func (s *natsStore) probePoolBucket(ctx context.Context) error {
	return s.sendRequest(ctx, BucketPool, func(ctx context.Context, stream jetstream.Stream) error {
		_, err := s.readEntry(ctx, stream, BucketPool, "probe")
		return err
	})
}
