package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/stats"
	"github.com/evalloop/evalloop/stats/warehouse"
)

const (
	minPrefetchBytes  = 8 << 20
	heartbeatInterval = time.Second
	resubscribeDelay  = 250 * time.Millisecond
	// redeliveryDelay applies to a message whose write failed.
	redeliveryDelay = time.Second
)

// consumer passes messages from JetStream to the ingester.
type consumer struct {
	stream   *eventStream
	ingester *ingester
	metrics  *metrics
	log      *slog.Logger
	now      func() time.Time

	decompressionBuffer []byte
}

// Run consumes until ctx ends. It resubscribes whenever NATS restarts, or the stream or the JetStream consumer is deleted.
func (c *consumer) Run(ctx context.Context) {
	// A repeated error is logged once.
	var loggedError string
	for {
		if c.stream.js.Conn().IsConnected() {
			if err := c.consumeMessages(ctx); ctx.Err() == nil && err.Error() != loggedError {
				loggedError = err.Error()
				c.log.Warn("failed to consume attempt events from JetStream; retrying", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(resubscribeDelay):
		}
	}
}

// recreateConsumer replaces the JetStream consumer and returns its message iterator. A work queue holds only unacknowledged
// messages, so no state is lost, and the new consumer immediately receives the messages that would otherwise be redelivered
// only after their acknowledgement timeout.
func (c *consumer) recreateConsumer(ctx context.Context) (jetstream.MessagesContext, error) {
	stream, err := c.stream.acquireStream(ctx)
	if err != nil {
		return nil, err
	}
	if err := stream.DeleteConsumer(ctx, consumerName); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}

	created, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Durable:        consumerName,
		Description:    c.stream.instanceID,
		FilterSubjects: []string{stats.SubjectPrefix + "*", firstShardSubjects},
		AckPolicy:      jetstream.AckExplicitPolicy,
		MaxAckPending:  2 * maxPendingBatches,
		MemoryStorage:  true,
	})
	if err != nil {
		return nil, err
	}

	// A message larger than the prefetch limit would block the stream.
	prefetchBytes := max(minPrefetchBytes, 2*c.stream.js.Conn().MaxPayload())
	return created.Messages(
		jetstream.PullMaxBytes(prefetchBytes),
		jetstream.PullHeartbeat(heartbeatInterval),
		jetstream.WithMessagesErrOnMissingHeartbeat(true),
	)
}

// consumeMessages recreates the consumer and submits its messages to the ingester until ctx ends or an error occurs. It always
// returns a non-nil error.
func (c *consumer) consumeMessages(ctx context.Context) error {
	messages, err := c.recreateConsumer(ctx)
	if err != nil {
		return err
	}
	// Every acknowledgement is sent before the next consumer is created. If the stream was recreated, a late
	// acknowledgement would refer to a different message with the same sequence number.
	var pendingAcks sync.WaitGroup
	defer pendingAcks.Wait()
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	for {
		message, err := messages.Next()
		if err != nil {
			return err
		}
		batch, err := c.decodeMessage(ctx, message)
		if err != nil {
			return err
		}

		pendingAcks.Add(1)
		// The acknowledgement follows the commit. If an Ack or a Nak is lost, JetStream redelivers the message.
		batch.onDone = func(_ warehouse.Result, err error) {
			defer pendingAcks.Done()
			if err != nil {
				_ = message.NakWithDelay(redeliveryDelay)
				return
			}
			_ = message.Ack()
		}
		c.ingester.submitBatch(batch)
	}
}

func (c *consumer) decodeMessage(ctx context.Context, message jetstream.Msg) (*pendingBatch, error) {
	metadata, err := message.Metadata()
	if err != nil {
		return nil, err
	}
	c.metrics.backlogMessages.Set(float64(metadata.NumPending))

	lines, cause := c.decompressPayload(message)
	batch, err := c.ingester.reserveBatch(ctx, len(lines))
	if err != nil {
		return nil, err
	}

	// Sequence numbers restart when the stream is recreated, so the ID includes the timestamp.
	batch.Origin = fmt.Sprintf("NATS message %d", metadata.Sequence.Stream)
	batch.ID = fmt.Sprintf("%s at %d", batch.Origin, metadata.Timestamp.UnixNano())
	if messageID := message.Headers().Get(jetstream.MsgIDHeader); messageID != "" {
		batch.fallbackID = batch.ID
		batch.ID = messageID
	}

	// The arrival time is when the stream accepted the message, regardless of how long it was queued.
	queueTime := max(0, time.Since(metadata.Timestamp))
	batch.Decode(lines, c.now().Add(-queueTime))
	if cause != "" {
		batch.InvalidCount = 1
		batch.Invalid = []stats.InvalidLine{{Line: 1, Cause: cause}}
	}
	return batch, nil
}

// decompressPayload returns the lines of message, which are valid until the next call, or the cause of the failure.
func (c *consumer) decompressPayload(message jetstream.Msg) (lines []byte, cause string) {
	encoding := message.Headers().Get(stats.EncodingHeader)
	if encoding == "" {
		return message.Data(), ""
	}
	if encoding != stats.Snappy {
		return nil, fmt.Sprintf("the message header %s must be %s or absent", stats.EncodingHeader, stats.Snappy)
	}
	if size, err := s2.DecodedLen(message.Data()); err == nil && size > maxBatchBytes {
		return nil, fmt.Sprintf("the decompressed message exceeds the limit of %d MiB", maxBatchBytes>>20)
	}

	lines, err := s2.Decode(c.decompressionBuffer, message.Data())
	if err != nil {
		return nil, "the message is not a valid Snappy block"
	}
	c.decompressionBuffer = lines
	return lines, ""
}
