package pipelines

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/pipelines/internal/document"
	"github.com/evalloop/evalloop/schema"
)

// Origin is the human-readable counterpart of a Manifest. It omits inline definitions, which have no ID.
type Origin struct {
	Dataset       Ref           `json:"dataset,omitzero"`
	Harness       Ref           `json:"harness,omitzero"`
	Judges        []Ref         `json:"judges,omitempty"`
	PinOverrides  schema.Extra  `json:"pinOverrides,omitempty"`
	PulledFrom    string        `json:"pulledFrom,omitempty"`
	VerdictPolicy VerdictPolicy `json:"verdictPolicy"`
}

// BuildOrigin returns the IDs and versions to which the request resolved, with its pins and verdict policy.
func (p *Plan) BuildOrigin() Origin {
	request := p.request
	return Origin{
		Dataset:       Ref{ID: request.Dataset.ID, Version: request.Dataset.Version},
		Harness:       Ref{ID: request.Harness.ID, Version: request.Harness.Version},
		Judges:        slices.DeleteFunc(slices.Clone(request.Judges), func(ref Ref) bool { return ref.ID == "" }),
		PinOverrides:  request.Pins,
		PulledFrom:    request.Pull,
		VerdictPolicy: p.buildVerdictPolicy(),
	}
}

// RedactPins returns a copy of o for a scorecard, which routers read and users share. It keeps the "model" pin and
// numeric pins. Any other pin could be a prompt, and is replaced by its digest.
func (o Origin) RedactPins() Origin {
	o.PinOverrides = maps.Clone(o.PinOverrides)
	for name, value := range o.PinOverrides {
		if name != "model" && gjson.ParseBytes(value).Type != gjson.Number {
			o.PinOverrides[name] = document.Encode(document.ComputeDigest(document.Canonicalize(value)))
		}
	}
	return o
}
