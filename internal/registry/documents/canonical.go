package documents

import (
	"bytes"
	"encoding/json"

	"github.com/evalloop/evalloop/candidates"
	"github.com/evalloop/evalloop/client"
	"github.com/evalloop/evalloop/internal/registry/errdefs"
	"github.com/evalloop/evalloop/internal/registry/store"
	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
)

// EncodeScorecard converts card to the canonical JSON in which it is stored, hashed and served.
// It rewrites card's unknown fields in place.
func EncodeScorecard(tenant string, card *scorecard.Scorecard) (store.Document, error) {
	extras := []schema.Extra{card.Extra, card.Manifest}
	for i := range card.Scores {
		extras = append(extras, card.Scores[i].Extra)
	}
	for i := range card.Cases {
		extras = append(extras, card.Cases[i].Extra)
	}
	if err := canonicalizeExtras(extras); err != nil {
		return store.Document{}, err
	}

	withoutCases := *card
	withoutCases.Cases = nil
	body, err := withoutCases.MarshalJSON()
	if err != nil {
		return store.Document{}, err
	}
	cases, err := marshalCases(card.Cases)
	if err != nil {
		return store.Document{}, err
	}
	return buildDocument(store.Summary{
		Scope:       store.NewScorecardScope(tenant),
		Source:      card.Source,
		GeneratedAt: card.GeneratedAt,
		RowCount:    len(card.Scores),
		CaseCount:   len(card.Cases),
	}, body, cases)
}

// marshalCases returns cases as a JSON array, or nil if cases is empty. It concatenates the elements itself, because
// marshaling the slice would validate the output of each MarshalJSON call again, which doubles the time.
func marshalCases(cases []scorecard.Case) ([]byte, error) {
	if len(cases) == 0 {
		return nil, nil
	}
	elements := make([][]byte, len(cases))
	for i := range cases {
		var err error
		if elements[i], err = cases[i].MarshalJSON(); err != nil {
			return nil, err
		}
	}
	elements[0] = append([]byte("["), elements[0]...)
	elements[len(elements)-1] = append(elements[len(elements)-1], ']')
	return bytes.Join(elements, []byte(",")), nil
}

func encodeCandidates(tenant string, document *candidates.Candidates) (store.Document, error) {
	extras := []schema.Extra{document.Extra}
	for _, model := range document.Models {
		extras = append(extras, model.Extra)
	}
	if err := canonicalizeExtras(extras); err != nil {
		return store.Document{}, err
	}

	body, err := document.MarshalJSON()
	if err != nil {
		return store.Document{}, err
	}
	return buildDocument(store.Summary{
		Scope:       store.Scope{Tenant: tenant, Kind: store.Candidates},
		Source:      document.Source,
		GeneratedAt: document.GeneratedAt,
		RowCount:    len(document.Models),
	}, body, nil)
}

// canonicalizeExtras sorts object keys and normalizes string escapes in unknown fields, which parsing preserves
// verbatim. Numbers are not changed.
func canonicalizeExtras(extras []schema.Extra) error {
	for _, extra := range extras {
		for key, raw := range extra {
			if !bytes.ContainsAny(raw, "{\\\u2028\u2029") {
				continue
			}
			var value any
			decoder := json.NewDecoder(bytes.NewReader(raw))
			decoder.UseNumber()
			if err := decoder.Decode(&value); err != nil {
				return err
			}
			canonical, err := schema.Marshal(value)
			if err != nil {
				return err
			}
			extra[key] = canonical
		}
	}
	return nil
}

// buildDocument validates the source name and the sizes, compresses the parts, and computes the digest and the
// fingerprint. cases is nil for a document without cases.
func buildDocument(summary store.Summary, body, cases []byte) (store.Document, error) {
	if err := client.ValidateSource(summary.Source); err != nil {
		return store.Document{}, errdefs.NewFieldError("source", err.Error())
	}
	document := store.Document{
		Summary: summary,
		Parts:   map[store.Part]store.Compressed{store.PartBody: store.Compress(body)},
	}
	full := Buffers{body}
	if cases != nil {
		document.Parts[store.PartCases] = store.Compress(cases)
		full = appendCases(body, cases)
	}
	if len(body) > MaxBodyBytes || full.Len() > MaxDocumentBytes {
		return store.Document{}, errdefs.New(errdefs.TooLarge,
			"document exceeds the limit of %d MiB, or %d MiB without its cases; split it into several sources",
			MaxDocumentBytes>>20, MaxBodyBytes>>20)
	}

	document.Digest = ComputeDigest(full...)
	document.Fingerprint = document.Digest
	// Routers and collectors push at every start, so their fingerprint excludes generatedAt.
	if summary.Kind == store.Candidates || summary.Source == scorecard.LiveSource {
		before, after, _ := bytes.Cut(body, []byte(`"generatedAt":"`+summary.GeneratedAt.String()+`"`))
		document.Fingerprint = ComputeDigest(before, after, cases)
	}
	return document, nil
}
