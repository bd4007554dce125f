package console

import (
	"fmt"
	"strconv"
)

const pageSize = 50

// pager holds the pagination URLs of a list. It is the zero value if the list fits on one page.
type pager struct{ Summary, First, Previous, Next string }

// paginated is the displayed page of a list.
type paginated[T any] struct {
	Items []T
	Pager pager
}

// paginate returns the page of items whose 1-based number is in the query parameter param, clamped to the valid range.
func paginate[T any](r *pageRequest, param string, items []T) paginated[T] {
	pageCount := (len(items) + pageSize - 1) / pageSize
	if pageCount <= 1 {
		return paginated[T]{Items: items}
	}

	number, _ := strconv.Atoi(r.GetParam(param))
	number = min(max(number, 1), pageCount)
	start := (number - 1) * pageSize
	end := min(number*pageSize, len(items))

	result := paginated[T]{Items: items[start:end]}
	result.Pager.Summary = fmt.Sprintf("%s–%s of %s", formatCount(start+1), formatCount(end), formatCount(len(items)))
	if number > 1 {
		result.Pager.Previous = r.BuildURLWith(param, strconv.Itoa(number-1))
	}
	if number < pageCount {
		result.Pager.Next = r.BuildURLWith(param, strconv.Itoa(number+1))
	}
	return result
}

// wrapCursorPage wraps a page that the registry returned. Its cursors are forward-only, so Pager.Previous is empty.
func wrapCursorPage[T any](r *pageRequest, items []T, nextCursor string) paginated[T] {
	result := paginated[T]{Items: items}
	if r.GetParam("cursor") != "" {
		result.Pager.First = r.BuildURLWith()
	}
	if nextCursor != "" {
		result.Pager.Next = r.BuildURLWith("cursor", nextCursor)
	}
	return result
}
