package api

import (
	"net/http"

	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/items"
)

// itemHandler has the handlers that schedules, claims, releases and views share.
type itemHandler[T any] struct {
	repository *items.Repository[T]
}

var itemDeletedResponses = []openapi.Response{{Status: http.StatusNoContent, Description: "Deleted."}}

func (h itemHandler[T]) handleListItems(r *request) error {
	paging := r.parsePaging()
	if err := r.problems.Err(); err != nil {
		return err
	}
	return r.writeResult(h.repository.ListValues(r.Context(), r.tenant, paging))
}

func (h itemHandler[T]) handleGetItem(r *request) error {
	item, err := h.repository.GetItem(r.Context(), r.tenant, r.parsePathValue("id"))
	return r.writeResult(item.Value, err)
}

func (h itemHandler[T]) handleDeleteItem(r *request) error {
	if err := h.repository.DeleteItem(r.Context(), r.getCaller(), r.parsePathValue("id")); err != nil {
		return err
	}
	r.gin.Status(http.StatusNoContent)
	return nil
}
