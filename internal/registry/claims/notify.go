package claims

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/internal/registry/webhooks"
)

// buildMessages returns a "claim.regressed" message for each of the available webhooks that claim subscribes to.
// The event contains only the new regression.
func buildMessages(
	tenant string, claim client.Claim, regression client.Regression, available []string,
) []webhooks.Message {
	claim.Regressions = []client.Regression{regression}
	text := fmt.Sprintf("The claim %q regressed in %s. %s %s",
		cmp.Or(claim.Title, claim.ID), regression.Scorecard.Ref(), regression.Reason, claim.Issue)
	event := client.ClaimEvent{Event: "claim.regressed", Tenant: tenant, Claim: claim, Text: strings.TrimSpace(text)}

	var messages []webhooks.Message
	for _, name := range available {
		if len(claim.Webhooks) == 0 || slices.Contains(claim.Webhooks, name) {
			messages = append(messages, webhooks.NewMessage(name, event))
		}
	}
	return messages
}

// RecordDelivery copies the delivery status of message to its claim, if the claim still lists that delivery.
// It is the value for webhooks.Outbox.OnAttempt.
func RecordDelivery(ctx context.Context, tx *store.Tx, tenant string, message webhooks.Message) error {
	item, err := Collection.Get(ctx, tx.Reader, tenant, message.Event.Claim.ID)
	if err != nil {
		return err
	}
	for _, regression := range item.Value.Regressions {
		index := slices.IndexFunc(regression.Deliveries, func(d client.Delivery) bool { return d.ID == message.ID })
		if index >= 0 {
			regression.Deliveries[index] = message.Delivery
			return Collection.Put(ctx, tx, item)
		}
	}
	return nil
}
