package collector

import (
	"context"
	"encoding/json/v2"
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/internal/httpserver"
)

// Releases with collector.shards left these in NATS and in clients. See docs/design/collector-storage.md.
const (
	shardSubjectPrefix = "evalloop.shards"
	// firstShardSubjects matches the messages that any partition layout assigned to shard 0.
	firstShardSubjects = "evalloop.*.0.*"
	layoutsMetadataKey = "evalloop.layouts"
	handoverBucket     = "EVALLOOP_HANDOVERS"
	shardHeader        = "X-Evalloop-Shard"
)

var errShardedStream = errors.New("the NATS stream " + streamName + " is partitioned among several collectors, " +
	"and collector sharding has been removed; its events remain in the stream. " +
	"Complete `collector reshard` to one collector with the previous release, as CHANGELOG.md describes")

// validateStreamUnsharded returns errShardedStream if stream is partitioned, or if its reshard to one collector is incomplete.
// A message in such a stream may already be stored by another shard, whose batch IDs this collector does not have.
func validateStreamUnsharded(ctx context.Context, js jetstream.JetStream, stream jetstream.Stream) error {
	config := stream.CachedInfo().Config
	if config.SubjectTransform == nil || !strings.HasPrefix(config.SubjectTransform.Destination, shardSubjectPrefix) {
		return nil
	}

	var layouts []struct {
		ShardCount int    `json:"shards"`
		ID         string `json:"id"`
	}
	if err := json.Unmarshal([]byte(config.Metadata[layoutsMetadataKey]), &layouts); err != nil || len(layouts) == 0 {
		return errShardedStream
	}
	current := layouts[len(layouts)-1]
	if current.ShardCount != 1 {
		return errShardedStream
	}

	// Shard 0 wrote this object after every shard had stored its messages and handed over its batch IDs.
	handovers, err := js.ObjectStore(ctx, handoverBucket)
	if err == nil {
		_, err = handovers.GetInfo(ctx, current.ID+"/taken-by-0")
	}
	if errors.Is(err, jetstream.ErrBucketNotFound) || errors.Is(err, jetstream.ErrObjectNotFound) {
		return errShardedStream
	}
	return err
}

// rejectOtherShards wraps next to return 400 if shardHeader is set to a value other than 0. A client that sums over shards
// would otherwise count every event once per shard.
func rejectOtherShards(next httpserver.Handler) httpserver.Handler {
	return func(c *gin.Context) error {
		if shard := c.GetHeader(shardHeader); shard != "" && shard != "0" {
			return httpserver.NewError(http.StatusBadRequest,
				"header %s is %.20q, but collector sharding has been removed; omit the header (see CHANGELOG.md)", shardHeader, shard)
		}
		return next(c)
	}
}
