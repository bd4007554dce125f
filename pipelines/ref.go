package pipelines

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines/dataset"
	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
)

// Kind is the kind of definition that a Ref refers to.
type Kind string

// The kinds of definition.
const (
	KindDataset Kind = "dataset"
	KindHarness Kind = "harness"
	KindJudge   Kind = "judge"
)

// Latest is the default Ref.Version. It resolves to the highest stored version.
const Latest = "latest"

// Ref is either the ID and Version of a stored definition, or an Inline definition.
type Ref struct {
	ID, Version string
	Inline      json.RawMessage
}

// MarshalJSON encodes the reference in the form that ParseRequest accepts.
func (r Ref) MarshalJSON() ([]byte, error) {
	if r.Inline != nil {
		return r.Inline, nil
	}
	return schema.Marshal(map[string]string{"id": r.ID, "version": r.Version})
}

// Resolver returns a stored definition and its actual version, which differs from version if that is Latest.
// Its error matches ErrNotFound if the definition does not exist.
type Resolver func(ctx context.Context, kind Kind, id, version string) (body []byte, resolvedVersion string, err error)

// ErrNotFound is a Resolver's error for a definition that is not stored.
var ErrNotFound = errors.New("not found")

func readRef(r *schema.Reader, f schema.Field, kind Kind) Ref {
	raw := f.Raw()
	switch value := gjson.ParseBytes(raw); {
	case kind == KindJudge && value.Type == gjson.String:
		return Ref{Inline: fmt.Appendf(nil, `{"type":%s}`, raw)}
	case value.IsObject() && (value.Get("cases").Exists() || !value.Get("id").Exists()):
		return Ref{Inline: raw}
	}

	ref := Ref{Version: Latest}
	f.ForEachMember(nil, func(f schema.Field) {
		switch f.Key {
		case "id":
			ref.ID = f.ReadName()
		case "version":
			ref.Version = document.ReadID(f)
		default:
			document.ReportUnknownKey(r, "id", "version")
		}
	})
	return ref
}

// parseDatasetJudges parses the default judges of parsed, and adds their problems at pathPrefix + "judges[i]".
func parseDatasetJudges(parsed *dataset.Dataset, pathPrefix string, problems *schema.Problems) []Ref {
	refs := make([]Ref, len(parsed.Judges))
	for i, raw := range parsed.Judges {
		err := document.Parse(raw, func(r *schema.Reader, f schema.Field) { refs[i] = readRef(r, f, KindJudge) })
		addProblems(problems, fmt.Sprintf("%sjudges[%d]", pathPrefix, i), err)
	}
	return refs
}
