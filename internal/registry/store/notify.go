package store

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// Replicas invalidate each other's caches with PostgreSQL's LISTEN and NOTIFY, so they do not depend on NATS.
const (
	changesChannel = "evalloop_changes"
	// notificationTimeout is how long the listener waits before it assumes that notifications were lost, as they are
	// on a dead connection or behind a connection pooler that does not forward them.
	notificationTimeout = 5 * time.Second
	reconnectDelay      = 250 * time.Millisecond
)

// notifyReplicas sends one notification for each changed ref. PostgreSQL delivers them only if tx commits.
func (tx *Tx) notifyReplicas(ctx context.Context) error {
	refs, err := json.Marshal(tx.changedRefs)
	if err != nil {
		return err
	}
	const statement = `SELECT pg_notify($1, ref::text) FROM json_array_elements($2::json) ref`
	_, err = tx.Exec(ctx, statement, changesChannel, string(refs))
	return err
}

func (s *Store) startChangeListener(config *pgx.ConnConfig) {
	ctx, cancel := context.WithCancel(context.Background())
	var listener sync.WaitGroup
	listener.Go(func() {
		for ctx.Err() == nil {
			s.listenForChanges(ctx, config)
			select {
			case <-time.After(reconnectDelay):
			case <-ctx.Done():
			}
		}
	})
	s.closers = append(s.closers, func() error {
		cancel()
		listener.Wait()
		return nil
	})
}

// listenForChanges forwards notifications to onChange until its connection fails. It discards the error, because
// failing requests already log an outage.
func (s *Store) listenForChanges(ctx context.Context, config *pgx.ConnConfig) {
	connection, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return
	}
	defer connection.Close(ctx)

	for {
		// LISTEN is idempotent, so repeating it serves as a health check.
		listenCtx, cancel := context.WithTimeout(ctx, connectTimeout)
		_, err := connection.Exec(listenCtx, `LISTEN `+changesChannel)
		cancel()
		if err != nil {
			return
		}
		s.onChange(Ref{})
		for err == nil {
			err = s.forwardNotification(ctx, connection)
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			return
		}
	}
}

func (s *Store) forwardNotification(ctx context.Context, connection *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, notificationTimeout)
	defer cancel()
	notification, err := connection.WaitForNotification(ctx)
	if err != nil {
		return err
	}
	var ref Ref
	if err := json.Unmarshal([]byte(notification.Payload), &ref); err != nil {
		return err
	}
	s.onChange(ref)
	return nil
}
