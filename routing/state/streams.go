package state

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evalloop/evalloop/schema"
)

const (
	// clusterReplicas lets a cluster lose one server without losing data.
	clusterReplicas = 3
	// streamFormatVersion versions the layout of everything that Evalloop stores in NATS. Each stream
	// records it in its metadata under formatMetadataKey.
	streamFormatVersion = 1
	formatMetadataKey   = "evalloop.format"
)

// OpenStream opens the stream config.Name. It creates a missing stream, with three replicas on a
// cluster. It never reconfigures an existing stream, so an operator's changes to the size or replica
// count are preserved. It returns a *schema.NewerFormatError for a stream of a newer format.
func OpenStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = createStream(ctx, js, config)
	}
	if err != nil {
		return nil, err
	}
	return stream, validateStreamFormat(stream.CachedInfo().Config)
}

func createStream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Metadata = map[string]string{formatMetadataKey: strconv.Itoa(streamFormatVersion)}
	config.Replicas = 1
	if js.Conn().ConnectedClusterName() != "" {
		config.Replicas = clusterReplicas
		// NATS does not support AsyncPersistMode on a replicated stream.
		config.PersistMode = jetstream.DefaultPersistMode
	}
	return js.CreateStream(ctx, config)
}

func validateStreamFormat(config jetstream.StreamConfig) error {
	// A stream that an operator created has no version, which parses as 0 and is accepted.
	version, _ := strconv.Atoi(config.Metadata[formatMetadataKey])
	return schema.ValidateFormatVersion("the NATS stream "+config.Name, version, streamFormatVersion)
}
