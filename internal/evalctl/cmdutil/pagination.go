package cmdutil

import (
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/evalloop/evalloop/client"
)

// NoLimit is the row limit for --limit 0. It is below math.MaxInt so that adding 1 does not overflow.
const NoLimit = math.MaxInt - 1

const defaultLimit = 100

// AddLimitFlag adds --limit, the maximum number of rows to list.
func AddLimitFlag(command *cobra.Command) *int {
	limit := new(defaultLimit)
	command.Flags().Func("limit", "maximum number of `rows`; 0 means no limit (default 100)", func(text string) error {
		value, err := strconv.Atoi(text)
		if err != nil || value < 0 {
			return errors.New("must be a non-negative integer")
		}
		if value == 0 || value > NoLimit {
			value = NoLimit
		}
		*limit = value
		return nil
	})
	return limit
}

// FetchPages calls listPage with each page's cursor until it has more than limit items, or all of them.
func (a *App) FetchPages[T any](
	ctx context.Context, limit int, listPage func(ctx context.Context, registry *client.Registry, cursor string) (client.List[T], error),
) ([]T, error) {
	items := []T{}
	cursor := ""
	for {
		page, err := a.CallRegistry(ctx, func(ctx context.Context, registry *client.Registry) (client.List[T], error) {
			return listPage(ctx, registry, cursor)
		})
		if err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		cursor = page.Next
		if cursor == "" || len(items) > limit {
			return items, nil
		}
	}
}

// TruncateRows returns the first limit rows, and logs a message if it dropped any. rows must be sorted by name if
// isSortedByName is true, and otherwise newest first.
func (a *App) TruncateRows[T any](rows []T, limit int, isSortedByName bool) []T {
	if len(rows) <= limit {
		return rows
	}
	if isSortedByName {
		a.Logf("showing the first %d by name; use --limit 0 to list all rows", limit)
	} else {
		a.Logf("showing the newest %d; use --limit 0 to list all rows", limit)
	}
	return rows[:limit]
}
