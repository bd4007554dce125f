package runs

import (
	"context"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/documents"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/dataset"
)

// ListTrials returns a page of the trials of the run at ref, with each case's input and expected answer. The list is
// empty if the trials were deleted.
func (r *Reader) ListTrials(
	ctx context.Context, ref store.Ref, filter store.TrialFilter, paging store.Paging,
) (list client.List[client.Trial], err error) {
	run, err := r.findRun(ctx, ref)
	if err != nil {
		return list, err
	}
	if !run.TrialsDeletedAt.IsZero() {
		return client.List[client.Trial]{Items: []client.Trial{}}, nil
	}
	cases, err := documents.GetOrLoad(r.cases, run.ID, func(ctx context.Context) (map[string]dataset.Case, error) {
		return r.loadCases(ctx, run.Run)
	})
	if err != nil {
		return list, err
	}

	rows, next, err := r.db.ListTrials(ctx, run.Run, filter, paging)
	list = client.List[client.Trial]{Items: make([]client.Trial, len(rows)), Next: next}
	for i, row := range rows {
		list.Items[i] = convertTrial(row, cases[row.Case])
	}
	return list, err
}

func (r *Reader) loadCases(ctx context.Context, run store.Run) (map[string]dataset.Case, error) {
	job, err := LoadJob(ctx, r.db.Reader, run)
	if err != nil {
		return nil, err
	}
	reference := job.Pinned.Dataset
	content := reference.Inline
	if content == nil {
		resolve := r.definitions.NewResolver(run.Tenant)
		if content, _, err = resolve(ctx, pipelines.KindDataset, reference.ID, reference.Version); err != nil {
			return nil, err
		}
	}
	parsed, err := dataset.Parse(content)
	if err != nil {
		return nil, err
	}

	cases := make(map[string]dataset.Case, len(parsed.Cases))
	for _, datasetCase := range parsed.Cases {
		cases[datasetCase.ID] = datasetCase
	}
	return cases, nil
}

func convertTrial(row store.Trial, datasetCase dataset.Case) client.Trial {
	trial := client.Trial{
		Model:      row.Model,
		Case:       row.Case,
		Trial:      row.Number,
		Input:      datasetCase.Input,
		Expected:   datasetCase.Expected,
		Answer:     row.Answer,
		Verdict:    row.Verdict,
		Error:      row.Error,
		TraceID:    row.TraceID,
		CostUSD:    row.CostUSD,
		DurationMs: row.DurationMs,
	}
	for _, grade := range row.Grades {
		trial.Grades = append(trial.Grades,
			client.Grade{Judge: grade.Judge, Score: grade.Score, Verdict: grade.Verdict, Reason: grade.Reason})
	}
	return trial
}
