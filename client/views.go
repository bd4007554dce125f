package client

import (
	"context"
	"net/http"
)

// ViewSpec is the body of PUT /views/{id}: a filter and a grouping of scores.
type ViewSpec struct {
	Title  string     `json:"title,omitempty"`
	Filter ViewFilter `json:"filter,omitzero"`
	// GroupBy holds any of source, version, model, task, metric, language, slice and day.
	// Scores of different metrics never share a group.
	GroupBy []string `json:"groupBy,omitempty"`
}

// ViewFilter selects scores. An empty field matches any value.
type ViewFilter struct {
	Source   string `json:"source,omitempty"`
	Model    string `json:"model,omitempty"`
	Task     string `json:"task,omitempty"`
	Metric   string `json:"metric,omitempty"`
	Language string `json:"language,omitempty"`
	Slice    string `json:"slice,omitempty"`
	// Since, such as "168h", selects every version stored within that duration, instead of each source's newest.
	Since string `json:"since,omitempty"`
}

// View is a saved view.
type View struct {
	ID string `json:"id"`
	ViewSpec
}

// ViewResult is a view with its current result.
type ViewResult struct {
	View
	// Dimensions name the values of each row's Group.
	Dimensions []string  `json:"dimensions"`
	Rows       []ViewRow `json:"rows"`
	// Scorecards counts the versions that were read.
	Scorecards int `json:"scorecards"`
}

// ViewRow aggregates one group of scores. Latest is the most recently measured value.
type ViewRow struct {
	Group          []string `json:"group"`
	Scores         int      `json:"scores"`
	Mean           float64  `json:"mean"`
	Min            float64  `json:"min"`
	Max            float64  `json:"max"`
	Latest         float64  `json:"latest"`
	HigherIsBetter bool     `json:"higherIsBetter"`
}

// PutView saves a view, or replaces the view with that id.
func (r *Registry) PutView(ctx context.Context, id string, spec ViewSpec) (View, error) {
	return callWithBody[View](ctx, r.service, http.MethodPut, buildItemPath("views", id), spec)
}

// RunView evaluates the view with the given id, and returns its current rows.
func (r *Registry) RunView(ctx context.Context, id string) (ViewResult, error) {
	return callJSON[ViewResult](ctx, r.service, request{method: http.MethodGet, path: buildItemPath("views", id)})
}

// ListViews returns a page of views, by id, without running them.
func (r *Registry) ListViews(ctx context.Context, cursor string) (List[View], error) {
	return getPage[View](ctx, r.service, "/views", cursor)
}
