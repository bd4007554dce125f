package runs

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/pipelines"
	"github.com/evalloop/evalloop/pipelines/schedule"
	"github.com/evalloop/evalloop/schema"
)

// Job is the specification of a run: everything that a replica needs to execute it.
//
// It is stored as JSON, so the tags must not change.
type Job struct {
	// Submitted is the request as it was received.
	Submitted storedRequest `json:"Asked"`
	// Pinned is Submitted with each "latest" resolved to a version.
	Pinned  storedRequest         `json:"Pinned"`
	Merge   bool                  `json:"Merge"`
	Promote *client.AutoPromotion `json:"Promote"`

	// Sweep is set if Pinned is executed once for each of Subjects.
	Sweep    *schedule.Sweep    `json:"Sweep"`
	Subjects []schedule.Subject `json:"Subjects"`
	// ReusableRuns maps a subject's route to the id of an earlier run whose answers for it were not published.
	ReusableRuns map[string]string `json:"Unfinished"`
}

// storedRequest is decoded by the same parser as a request body.
type storedRequest struct{ pipelines.Request }

func (r *storedRequest) UnmarshalJSON(data []byte) (err error) {
	r.Request, err = pipelines.ParseRequest(data)
	return err
}

// LoadJob reads and decodes the job of run.
func LoadJob(ctx context.Context, db store.Reader, run store.Run) (job Job, err error) {
	encoded, err := db.ReadJob(ctx, run)
	if err != nil {
		return job, err
	}
	err = json.Unmarshal(encoded, &job)
	return job, err
}

func encodeJob(job Job) (store.Compressed, error) {
	encoded, err := schema.Marshal(job)
	if err != nil {
		return nil, err
	}
	return store.Compress(encoded), nil
}

// ApplySubject returns request with its model pinned to subject. The zero Subject leaves request unchanged.
func ApplySubject(request pipelines.Request, subject schedule.Subject) pipelines.Request {
	if subject.Route == "" {
		return request
	}
	pins := schema.Extra{}
	maps.Copy(pins, request.Pins)
	pins["model"] = gjson.AppendJSONString(nil, subject.Route)
	request.Pins = pins
	request.Model = subject.Name
	return request
}
