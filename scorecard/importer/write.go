package importer

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/evalloop/evalloop/schema"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// WriteScorecard writes card as schema.WriteJSON does, but with one line for each trial, and streams the trials.
func WriteScorecard(w io.Writer, card *scorecard.Scorecard) error {
	if len(card.Cases) == 0 {
		return schema.WriteJSON(w, card)
	}

	var buffer bytes.Buffer
	summary := *card
	summary.Cases = nil
	if err := schema.WriteJSON(&buffer, summary); err != nil {
		return err
	}

	out := bufio.NewWriterSize(w, 1<<16)
	prefix := strings.TrimSuffix(buffer.String(), "\n}\n") + ",\n  \"cases\": [\n    "
	for i := range card.Cases {
		buffer.Reset()
		if err := encodeTrial(&buffer, &card.Cases[i]); err != nil {
			return err
		}
		line := append(out.AvailableBuffer(), prefix...)
		if _, err := out.Write(append(line, bytes.TrimSpace(buffer.Bytes())...)); err != nil {
			return err
		}
		prefix = ",\n    "
	}
	fmt.Fprint(out, "\n  ]\n}\n")
	return out.Flush()
}

// trialFields is scorecard.Case without its slower MarshalJSON method.
type trialFields scorecard.Case

var trialOptions = json.WithMarshalers(json.MarshalToFunc(encodeCaseScores))

// encodeCaseScores encodes scores in slice order, without the map that CaseScores.MarshalJSON builds.
func encodeCaseScores(encoder *jsontext.Encoder, scores scorecard.CaseScores) error {
	object := append(encoder.AvailableBuffer(), '{')
	for i, score := range scores {
		if i > 0 {
			object = append(object, ',')
		}
		object, _ = jsontext.AppendQuote(object, score.Metric) // Metric names are valid UTF-8.
		object = strconv.AppendFloat(append(object, ':'), score.Value, 'g', -1, 64)
	}
	return encoder.WriteValue(append(object, '}'))
}

// encodeTrial writes trial to buffer as JSON. It falls back to schema.WriteJSON for a trial with unknown fields or
// control characters.
func encodeTrial(buffer *bytes.Buffer, trial *scorecard.Case) error {
	if len(trial.Extra) == 0 {
		if err := json.MarshalWrite(buffer, (*trialFields)(trial), trialOptions); err != nil {
			return err
		}
		text := strutil.ViewAsString(buffer.Bytes())
		if strutil.IsASCII(text) || schema.EscapeControls(text) == text {
			return nil
		}
		buffer.Reset()
	}
	return schema.WriteJSON(buffer, trial)
}
