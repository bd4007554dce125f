package console

import "github.com/evalloop/evalloop/client"

var caseOutcomeFilters = []string{"all", "failed", "flaky", "passed", "unmeasured", "scored"}

type casesView struct {
	scorecardHeader
	OutcomeLinks []link
	Cases        paginated[*caseRow]
}

func loadCasesPage(r *pageRequest) (any, error) {
	view := &casesView{}
	if err := view.loadHeader(r, "cases"); err != nil || view.Record.Cases == 0 {
		return view, err
	}
	selected, links, err := r.parseEnumParam("outcome", caseOutcomeFilters...)
	if err != nil {
		return view, err
	}
	table, err := r.getCaseTable(*view.Record)
	if err != nil {
		return view, err
	}

	var rows []*caseRow
	matchesSearch := r.newSearchFilter()
	counts := map[string]int{}
	for i := range table {
		row := &table[i]
		if !matchesSearch(row.ID, row.Model, row.Task) {
			continue
		}
		outcome := row.ClassifyOutcome()
		counts["all"]++
		counts[outcome]++
		if selected == "all" || selected == outcome {
			rows = append(rows, row)
		}
	}

	view.OutcomeLinks = addLinkCounts(links, counts)
	view.Cases = paginate(r, "page", rows)
	return view, nil
}

// caseColumn holds the stored trials of one case in one scorecard.
type caseColumn struct {
	client.Record
	Trials []client.Trial
	// HasMore is true if Trials is only the first page.
	HasMore bool
}

// loadCasePage returns a column for the parameter baseline, if it is set, and a column for the parameter ref.
func loadCasePage(r *pageRequest) (any, error) {
	var columns []caseColumn
	caseID := r.GetParam("id")
	if caseID == "" {
		return columns, newBadRequestError("query parameter id is required: the id of a case")
	}
	refs := []string{r.GetParam("ref")}
	if baseline := r.GetParam("baseline"); baseline != "" {
		refs = []string{baseline, refs[0]}
	}

	for _, ref := range refs {
		record, err := r.getRecord(ref)
		if err != nil {
			return columns, err
		}
		column := caseColumn{Record: record}
		if isRun(record) {
			trials, err := r.listTrials(record.ID(), client.TrialFilter{Case: caseID})
			if err != nil {
				return columns, err
			}
			column.Trials = trials.Items
			column.HasMore = trials.Pager.Next != ""
		}
		columns = append(columns, column)
	}
	return columns, nil
}
