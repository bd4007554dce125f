// Package webhooks delivers events to the webhooks in the registry's config, at least once, through a transactional
// outbox with exponential backoff.
package webhooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/config"
	"github.com/evalloop/evalloop/internal/registry/auth"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// docs/design/registry.md documents these values.
const (
	requestTimeout = 10 * time.Second
	// The backoff doubles from one second to maxBackoff, so maxAttempts spans about a day.
	maxBackoff            = time.Hour
	maxAttempts           = 36
	maxConcurrentRequests = 32
)

// The values of client.Delivery.Status.
const (
	statusPending   = "pending"
	statusDelivered = "delivered"
	statusAbandoned = "abandoned"
)

// Message is one event for one webhook. It is stored as JSON, so the tag must not change.
type Message struct {
	client.Delivery
	Event client.ClaimEvent `json:"Event"`
}

var collection = store.Collection[Message]{Kind: store.ItemDelivery}

// NewMessage returns a pending message with a new id, which is also its idempotency key.
func NewMessage(webhook string, event client.ClaimEvent) Message {
	return Message{
		Delivery: client.Delivery{ID: store.NewRandomID("wh_"), Webhook: webhook, Status: statusPending},
		Event:    event,
	}
}

// Outbox stores messages and delivers them.
type Outbox struct {
	DB        *store.Store
	Endpoints map[string]config.Endpoint
	Policy    auth.TenantPolicy
	Now       func() time.Time
	// OnAttempt is called in the transaction that stores the outcome of each delivery attempt.
	OnAttempt func(ctx context.Context, tx *store.Tx, tenant string, message Message) error
}

// ListWebhooks returns the sorted names of the webhooks that tenant may use.
func (o *Outbox) ListWebhooks(tenant string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.Endpoints)), func(name string) bool {
		return !o.Policy.IsAllowed(tenant, o.Endpoints[name].Tenants)
	})
}

// EnqueueMessage stores message in tx, due immediately.
func (o *Outbox) EnqueueMessage(ctx context.Context, tx *store.Tx, tenant string, message Message) error {
	item := store.Item[Message]{Tenant: tenant, ID: message.ID, Due: o.Now().UnixMilli(), Value: message}
	return collection.Put(ctx, tx, item)
}

// DeliverDueMessages makes one attempt for each message that is due. Several replicas may call it concurrently.
func (o *Outbox) DeliverDueMessages(ctx context.Context) error {
	due, err := collection.ListItemsDueAtTime(ctx, o.DB.Reader, o.Now(), store.MaxPageSize)
	var group errgroup.Group
	group.SetLimit(maxConcurrentRequests)
	for _, item := range due {
		group.Go(func() error {
			err := o.attemptDelivery(ctx, item)
			if errors.Is(err, store.ErrConcurrentUpdate) {
				return nil // Another replica is delivering it.
			}
			return err
		})
	}
	return errors.Join(err, group.Wait())
}

func (o *Outbox) attemptDelivery(ctx context.Context, item store.Item[Message]) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	item, err := o.leaseMessage(ctx, item)
	if err != nil {
		return err
	}

	message := &item.Value
	if err := o.postEvent(ctx, item.Tenant, *message); err != nil {
		message.Error = err.Error()
		if message.Attempts >= maxAttempts {
			message.Status = statusAbandoned
		}
	} else {
		message.Status = statusDelivered
		message.Error = ""
	}
	item.Due = o.Now().Add(computeBackoff(message.Attempts)).UnixMilli()

	return o.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := o.OnAttempt(ctx, tx, item.Tenant, *message); err != nil {
			return err
		}
		if message.Status == statusPending {
			return collection.Put(ctx, tx, item)
		}
		return collection.Delete(ctx, tx, item.Tenant, item.ID)
	})
}

// leaseMessage counts the attempt and postpones item beyond requestTimeout. Other replicas therefore skip it, and
// retry it if this replica crashes. It returns the item as stored, for the next Put.
func (o *Outbox) leaseMessage(ctx context.Context, item store.Item[Message]) (leased store.Item[Message], err error) {
	item.Value.Attempts++
	item.Due = o.Now().Add(2 * requestTimeout).UnixMilli()
	err = o.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if err := collection.Put(ctx, tx, item); err != nil {
			return err
		}
		leased, err = collection.Get(ctx, tx.Reader, item.Tenant, item.ID)
		return err
	})
	return leased, err
}

func (o *Outbox) postEvent(ctx context.Context, tenant string, message Message) error {
	if !slices.Contains(o.ListWebhooks(tenant), message.Webhook) {
		return fmt.Errorf("webhook %q is no longer in registry.webhooks for tenant %q", message.Webhook, tenant)
	}
	body, err := json.Marshal(message.Event)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return o.Endpoints[message.Webhook].PostEvent(ctx, message.ID, body)
}

func computeBackoff(attemptCount int) time.Duration {
	const maxShift = 20 // Prevents overflow; 2^20 seconds is already above maxBackoff.
	return min(time.Second<<min(attemptCount-1, maxShift), maxBackoff)
}
