package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/access"
	"github.com/evalloop/evalloop/internal/openapi"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// maxOrderModels limits the total number of models in one POST /order. docs/registry.md documents it.
const maxOrderModels = 10_000

// rankHandler serves the queries over a set of scorecards.
type rankHandler struct {
	ranker *documents.Ranker
}

func (h rankHandler) listRoutes() []route {
	return []route{{
		pattern:   "POST /order",
		rule:      access.ReadRegistry,
		handle:    h.handleOrderLists,
		summary:   "Rank lists of models, with the reason for each rank",
		body:      openapi.NewJSONBody[orderRequest](),
		responses: describeOK[client.Order]("Each model list, sorted by score."),
	}, {
		pattern: "GET /candidates/:ref/missing",
		rule:    access.ReadRegistry,
		handle:  h.handleListMissingModels,
		summary: "List the candidates that have no score",
		parameters: []openapi.Parameter{
			refParameter,
			openapi.NewQueryParameter[string]("task", "Counts only scores of this task."),
			openapi.NewQueryParameter[string]("metric", "Counts only scores of this metric."),
			openapi.NewQueryParameter[string]("language", "Counts only scores of this language."),
			openapi.NewQueryParameter[string]("slice", "Counts only scores of this slice."),
			openapi.NewQueryParameter[int]("minN", "Ignores scores with a smaller sample size. At least 0.").
				WithDefault(scorecard.DefaultMinN),
			openapi.NewQueryParameter[int]("maxAgeDays", "Maximum score age in days. At least 0.").WithDefault(scorecard.DefaultMaxAgeDays),
			openapi.NewQueryParameter[string]("scorecards",
				"Refs, separated by commas. By default, the newest version of each source."),
		},
		responses: describeOK[client.MissingModels]("The unmeasured models."),
	}}
}

func (h rankHandler) handleOrderLists(r *request) error {
	order, err := parseOrderRequest(r)
	if err != nil {
		return err
	}
	refs := r.parseScorecardRefs("scorecards", order.Scorecards)
	if err := r.problems.Err(); err != nil {
		return err
	}
	return r.writeResult(h.ranker.RankLists(r.Context(), r.tenant, order.Lists, order.Query, refs))
}

func (h rankHandler) handleListMissingModels(r *request) error {
	query := scorecard.Query{
		Task:       r.query.Get("task"),
		Metric:     r.query.Get("metric"),
		Language:   r.query.Get("language"),
		Slice:      r.query.Get("slice"),
		MinN:       r.parseInt("minN", 0, math.MaxInt32),
		MaxAgeDays: r.parseInt("maxAgeDays", 0, math.MaxInt32),
	}
	refs := r.parseScorecardRefs("scorecards", r.parseList("scorecards"))
	candidatesRef, err := r.parsePathRef(store.Candidates)
	if err != nil {
		return err
	}
	return r.writeResult(h.ranker.FindMissingModels(r.Context(), candidatesRef, query, refs))
}

// parseOrderRequest parses the body of POST /order. It decodes each list element separately, so that every problem has
// its full path.
func parseOrderRequest(r *request) (client.OrderRequest, error) {
	var raw struct {
		Lists      map[string]json.RawMessage `json:"lists"`
		Query      json.RawMessage            `json:"query"`
		Scorecards []string                   `json:"scorecards"`
	}
	if err := r.readJSON(maxRequestBytes, &raw); err != nil {
		return client.OrderRequest{}, err
	}
	order := client.OrderRequest{Lists: parseModelLists(&r.problems, raw.Lists), Scorecards: raw.Scorecards}
	if raw.Query == nil || decodeField(&r.problems, "query", raw.Query, &order.Query) {
		order.Query.Validate("query.", &r.problems)
	}
	return order, nil
}

func parseModelLists(problems *schema.Problems, raw map[string]json.RawMessage) map[string][]scorecard.Model {
	if len(raw) == 0 {
		problems.Add("lists", `is missing; expected an object such as {"free": ["a/b:free", "c/d:free"]}`)
	}
	lists := make(map[string][]scorecard.Model, len(raw))
	modelCount := 0
	for _, name := range slices.Sorted(maps.Keys(raw)) {
		var entries []json.RawMessage
		decodeField(problems, "lists."+name, raw[name], &entries)
		modelCount += len(entries)
		if modelCount > maxOrderModels {
			problems.Add("lists", "exceeds the limit of %d models in total", maxOrderModels)
			break
		}
		lists[name] = make([]scorecard.Model, len(entries))
		for i, entry := range entries {
			lists[name][i] = parseModelEntry(problems, fmt.Sprintf("lists.%s[%d]", name, i), entry)
		}
	}
	return lists
}

// parseModelEntry parses entry, which is a model id or an object, and appends any error at path to problems.
func parseModelEntry(problems *schema.Problems, path string, entry json.RawMessage) (model scorecard.Model) {
	var destination any = &model.ID
	if entry[0] == '{' {
		destination = &model
	}
	if decodeField(problems, path, entry, destination) && model.ID == "" {
		problems.Add(path, "has no id")
	}
	return model
}
