package publisher

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/stats"
)

const (
	reservedHeaderBytes = 256
	ackTimeout          = 5 * time.Second
	initialBackoff      = 20 * time.Millisecond
	maxBackoff          = 500 * time.Millisecond
)

// sender publishes messages to the stream. It is safe for concurrent use.
type sender struct {
	conn *nats.Conn
	js   jetstream.JetStream
	log  *slog.Logger
	// token is random, so that it does not identify the host and batch IDs do not repeat after a restart.
	token      string
	batchCount atomic.Int64
}

func newSender(conn *nats.Conn, log *slog.Logger) *sender {
	js, _ := jetstream.New(conn, jetstream.WithPublishAsyncTimeout(ackTimeout)) // Only an invalid option causes an error.
	return &sender{conn: conn, js: js, log: log, token: rand.Text()}
}

// sendMessage publishes as many lines as fit in one message, and retries until JetStream acknowledges the message or
// ctx ends. Every retry has the same ID and payload, so a lost acknowledgement does not duplicate events.
func (s *sender) sendMessage(ctx context.Context, lines []byte, compressionBuffer *[]byte) (consumedBytes int, acknowledged bool) {
	var message *nats.Msg
	for backoff := initialBackoff; ctx.Err() == nil; backoff = min(2*backoff, maxBackoff) {
		// While disconnected, the maximum payload is unknown, and retries would accumulate in the client's buffer.
		if s.conn.IsConnected() {
			if message == nil {
				message, consumedBytes = s.buildMessage(lines, compressionBuffer)
			}
			switch err := s.publishAndAwaitAck(ctx, message); {
			case err == nil:
				return consumedBytes, true
			case errors.Is(err, nats.ErrMaxPayload):
				s.log.Error("dropped attempt events that exceed the NATS max_payload", "events", countEvents(lines[:consumedBytes]))
				return consumedBytes, false
			case backoff < maxBackoff && 2*backoff >= maxBackoff:
				s.log.Warn("JetStream is not acknowledging attempt events; queueing them (check that the collector is running)", "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(backoff):
		}
	}
	return len(lines), false
}

// buildMessage returns the next message and the length of the prefix of lines that it contains. Lines are uncompressed,
// so that any subscriber can read them, unless they exceed one message. A backlog is compressed because the disk of the
// NATS server limits how fast it drains.
func (s *sender) buildMessage(lines []byte, compressionBuffer *[]byte) (message *nats.Msg, consumedBytes int) {
	message = nats.NewMsg(stats.SubjectPrefix + s.token)
	message.Header.Set(jetstream.MsgIDHeader, s.token+"-"+strconv.FormatInt(s.batchCount.Add(1), 10))

	maxBytes := int(s.conn.MaxPayload()) - reservedHeaderBytes
	firstLineBytes := bytes.IndexByte(lines, '\n') + 1
	for len(lines) > max(maxBytes, firstLineBytes) {
		*compressionBuffer = s2.EncodeSnappy(*compressionBuffer, lines)
		if len(*compressionBuffer) <= maxBytes {
			message.Header.Set(stats.EncodingHeader, stats.Snappy)
			message.Data = *compressionBuffer
			return message, len(lines)
		}
		lines = lines[:max(firstLineBytes, bytes.LastIndexByte(lines[:len(lines)/2], '\n')+1)]
	}
	message.Data = lines
	return message, len(lines)
}

func countEvents(lines []byte) int64 { return int64(bytes.Count(lines, []byte{'\n'})) }

// publishAndAwaitAck publishes message and waits for its acknowledgement. It uses the asynchronous API, which fails as soon as
// the connection is lost, whereas the synchronous API waits for its timeout.
func (s *sender) publishAndAwaitAck(ctx context.Context, message *nats.Msg) error {
	// The client sets Reply on its argument and rejects a message that already has one, so a retry needs a copy.
	clone := &nats.Msg{Subject: message.Subject, Header: message.Header, Data: message.Data}
	pending, err := s.js.PublishMsgAsync(clone, jetstream.WithRetryAttempts(0))
	if err != nil {
		return err
	}
	select {
	case <-pending.Ok():
		return nil
	case err := <-pending.Err():
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
