package console

import (
	"context"

	"github.com/evalloop/evalloop/client"
)

// newListLoader returns the loader of a page that shows one page of a registry list. list takes a cursor.
func newListLoader[T any](list func(*client.Registry, context.Context, string) (client.List[T], error)) pageLoader {
	return func(r *pageRequest) (any, error) {
		result, err := callRegistry(r, func(ctx context.Context, registry *client.Registry) (client.List[T], error) {
			return list(registry, ctx, r.GetParam("cursor"))
		})
		return wrapCursorPage(r, result.Items, result.Next), err
	}
}

type savedViewResult struct {
	client.ViewResult
	Groups paginated[client.ViewRow]
}

func loadSavedViewPage(r *pageRequest) (any, error) {
	id := r.GetParam("id")
	if id == "" {
		return savedViewResult{}, newBadRequestError("query parameter id is required: the id of a saved view")
	}

	result, err := callRegistry(r, func(ctx context.Context, registry *client.Registry) (client.ViewResult, error) {
		return registry.RunView(ctx, id)
	})
	return savedViewResult{ViewResult: result, Groups: paginate(r, "page", result.Rows)}, err
}
