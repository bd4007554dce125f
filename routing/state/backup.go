package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// backupRecord is one JSON line of a ledger backup. If Bucket is set, the record starts a bucket.
// Otherwise it is an entry of the most recently started bucket.
type backupRecord struct {
	Bucket  *jetstream.StreamConfig `json:"bucket,omitempty"`
	Subject string                  `json:"subject,omitempty"`
	TTL     string                  `json:"ttl,omitempty"`
	Value   []byte                  `json:"value,omitempty"`
}

func isLedgerStream(name string) bool {
	if !strings.HasPrefix(name, streamNamePrefix+bucketNamePrefix) {
		return false
	}
	return strings.HasSuffix(name, "_"+bucketConfigs[BucketPool].name) ||
		strings.HasSuffix(name, "_"+bucketConfigs[BucketCallerLedgers].name)
}

// SaveLedgers writes the spend ledgers of every router name to w as JSON lines. Routers may keep
// using the ledgers during the backup.
func SaveLedgers(ctx context.Context, js jetstream.JetStream, w io.Writer) error {
	var ledgerStreams []jetstream.StreamConfig
	streams := js.ListStreams(ctx)
	for info := range streams.Info() {
		if isLedgerStream(info.Config.Name) {
			ledgerStreams = append(ledgerStreams, info.Config)
		}
	}
	if err := streams.Err(); err != nil {
		return err
	}

	for _, config := range ledgerStreams {
		if err := saveBucket(ctx, js, config, json.NewEncoder(w)); err != nil {
			return fmt.Errorf("backing up stream %s: %w", config.Name, err)
		}
	}
	return nil
}

// saveBucket writes the entries of the stream config.Name to encoder. It reads the stream in sequence order up to its
// end. An entry that is updated during the backup gets a higher sequence number, so no entry is missed.
func saveBucket(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig, encoder *json.Encoder) error {
	if err := encoder.Encode(backupRecord{Bucket: &config}); err != nil {
		return err
	}
	stream, err := js.Stream(ctx, config.Name)
	if err != nil {
		return err
	}

	for nextSequence := uint64(1); ; {
		message, err := stream.GetMsg(ctx, nextSequence, jetstream.WithGetMsgSubject(">"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		record := backupRecord{Subject: message.Subject, TTL: message.Header.Get(jetstream.MsgTTLHeader), Value: message.Data}
		if err := encoder.Encode(record); err != nil {
			return err
		}
		nextSequence = message.Sequence + 1
	}
}

// RestoreLedgers creates the buckets that SaveLedgers wrote to r. A bucket that already exists is
// newer than its backup, so it is left unchanged and its stream's name is returned in skipped.
// No router may be running during the restore.
func RestoreLedgers(ctx context.Context, js jetstream.JetStream, r io.Reader) (skipped []string, err error) {
	restorer := ledgerRestorer{js: js}
	err = restorer.restoreRecords(ctx, json.NewDecoder(r))
	if err != nil && restorer.currentStream != "" {
		// Delete the partially restored bucket, or a retry would skip it as an existing one.
		err = errors.Join(err, js.DeleteStream(context.WithoutCancel(ctx), restorer.currentStream))
	}
	return restorer.skippedStreams, err
}

type ledgerRestorer struct {
	js jetstream.JetStream
	// currentStream is the stream that receives entries, or "" while a bucket is being skipped.
	currentStream  string
	skippedStreams []string
}

func (r *ledgerRestorer) restoreRecords(ctx context.Context, decoder *json.Decoder) error {
	for {
		var record backupRecord
		err := decoder.Decode(&record)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case record.Bucket != nil:
			err = r.startBucket(ctx, *record.Bucket)
		case r.currentStream != "":
			err = r.restoreEntry(ctx, record)
		}
		if err != nil {
			return err
		}
	}
}

func (r *ledgerRestorer) startBucket(ctx context.Context, config jetstream.StreamConfig) error {
	r.currentStream = ""
	_, err := r.js.Stream(ctx, config.Name)
	if err == nil {
		r.skippedStreams = append(r.skippedStreams, config.Name)
		return nil
	}
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	if err := validateStreamFormat(config); err != nil {
		return err
	}

	r.currentStream = config.Name
	_, err = OpenStream(ctx, r.js, config)
	return err
}

func (r *ledgerRestorer) restoreEntry(ctx context.Context, record backupRecord) error {
	message := &nats.Msg{Subject: record.Subject, Data: record.Value, Header: nats.Header{}}
	if record.TTL != "" {
		message.Header.Set(jetstream.MsgTTLHeader, record.TTL)
	}
	_, err := r.js.PublishMsg(ctx, message, jetstream.WithExpectStream(r.currentStream))
	return err
}
