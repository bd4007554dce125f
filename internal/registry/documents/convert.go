package documents

import (
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/store"
)

// NewInfo converts record to a client.DocumentInfo.
func NewInfo(record *store.Record) client.DocumentInfo {
	info := client.DocumentInfo{Source: record.Source, Version: record.Version, Digest: record.Digest}
	if record.Kind == store.Candidates {
		info.CandidatesID = record.ID
	} else {
		info.ScorecardID = record.ID
	}
	return info
}

// ConvertRecord returns the API's form of record, without labels, decisions or run state.
func ConvertRecord(record *store.Record) client.Record {
	converted := client.Record{
		DocumentInfo: NewInfo(record),
		Draft:        record.Version == 0,
		Status:       client.StatusSucceeded,
		GeneratedAt:  record.GeneratedAt,
		CreatedAt:    record.CreatedAt,
		Cases:        record.CaseCount,
	}
	if record.Kind == store.Candidates {
		converted.Models = record.RowCount
	} else {
		converted.Scores = record.RowCount
	}
	return converted
}

// NewPage converts records to a page of the API, with the cursor next.
func NewPage(records []store.Record, next string) client.Page {
	page := client.Page{Items: make([]client.Record, len(records)), Next: next}
	for i := range records {
		page.Items[i] = ConvertRecord(&records[i])
	}
	return page
}
