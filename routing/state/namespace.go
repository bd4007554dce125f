package state

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamNamePrefix = "KV_"
	bucketNamePrefix = "evalloop_"
)

var invalidBucketNameChars = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// namespace is the common prefix of one deployment's NATS streams and subjects. Stored data is
// found through the names that it derives, so they must not change.
type namespace string

// newNamespace returns the NATS namespace for routerName. It appends a digest of routerName, which distinguishes names
// that are equal after sanitizing and truncation.
func newNamespace(routerName string) namespace {
	sanitized := invalidBucketNameChars.ReplaceAllString(routerName, "-")
	return namespace(fmt.Sprintf("%s%.32s_%.8s", bucketNamePrefix, sanitized, hashToSubjectToken(routerName)))
}

// hashToSubjectToken maps any string to a valid NATS subject token of fixed length.
func hashToSubjectToken(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

func (n namespace) formatBroadcastSubject() string {
	return "evalloop.state." + string(n)
}

func (n namespace) formatBucketName(bucket Bucket) string {
	return string(n) + "_" + bucketConfigs[bucket].name
}

func (n namespace) formatBucketSubject(bucket Bucket, token string) string {
	return "$KV." + n.formatBucketName(bucket) + "." + token
}

func (n namespace) formatKeySubject(bucket Bucket, key string) string {
	return n.formatBucketSubject(bucket, hashToSubjectToken(key))
}

func (n namespace) buildStreamConfig(bucket Bucket) jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name:              streamNamePrefix + n.formatBucketName(bucket),
		Subjects:          []string{n.formatBucketSubject(bucket, ">")},
		MaxMsgsPerSubject: 1,
		MaxBytes:          int64(bucketConfigs[bucket].maxBytes),
		Discard:           jetstream.DiscardNew,
		AllowMsgTTL:       true,
	}
	if bucketConfigs[bucket].evictsOldest {
		config.Discard = jetstream.DiscardOld
		// These entries may be lost, so their writes skip the fsync and do not delay ledger writes.
		config.PersistMode = jetstream.AsyncPersistMode
	}
	return config
}
