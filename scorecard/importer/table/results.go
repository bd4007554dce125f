package table

import (
	"slices"
	"strings"

	schematable "github.com/evalloop/evalloop/schema/table"
	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/internal/strutil"
)

// textHeaders name columns of text, even if that text is numeric, like the answer to an arithmetic question.
var textHeaders = strings.Fields(`prompt answer output response completion prediction label note notes comment comments
	description category difficulty level version`)

// findResultColumns sets resultColumns, and attaches the standard error columns to them.
func (s *sheet) findResultColumns() error {
	var stderrColumns []int
	var metadataHeaders []string
	for column, header := range s.Header {
		r := s.roles[column]
		_, hasDirection := s.builder.FindDirection(header, "")
		_, isInOptions := s.options.FindDirection(header)
		switch {
		case r == stderrRole || r == "" && isStderrHeader(header):
			stderrColumns = append(stderrColumns, column)
			continue
		case r == scoreRole, r == valueRole:
		case r != "", header == "":
			continue
		case isInOptions:
		case slices.Contains(textHeaders, schematable.NormalizeName(header)) || !s.isMostlyNumeric(column, hasDirection):
			continue
		case isMetadataHeader(header):
			metadataHeaders = append(metadataHeaders, header)
			continue
		}

		if row := s.findRow(column, func(text string) bool { return !isNumeric(text) && !isVerdict(text) }); row != nil {
			return s.newCellError(row, column, "is not a number; correct it, or ignore the column with --column %q",
				header+"=ignore")
		}
		s.resultColumns = append(s.resultColumns, resultColumn{
			name: header, index: column, stderrIndex: -1, isPassFail: s.matchesAllCells(column, isVerdict),
		})
	}

	for _, column := range stderrColumns {
		s.attachStderrColumn(column)
	}
	if len(metadataHeaders) > 0 {
		s.builder.AddNote("omitted metadata columns: %s; use --column HEADER=score to import one",
			strutil.FormatList(metadataHeaders))
	}
	return nil
}

// isMostlyNumeric reports whether enough cells in column are numeric for a result column; with hasMetricName, one
// suffices. Some text is allowed, so that a typo is reported instead of excluding the column.
func (s *sheet) isMostlyNumeric(column int, hasMetricName bool) bool {
	const maxSampledCells = 1000
	var numericCount, textCount int
	for i := 0; i < len(s.Rows) && numericCount+textCount < maxSampledCells; i++ {
		switch text := getCell(&s.Rows[i], column); {
		case isMissing(text):
		case isNumeric(text), isVerdict(text):
			numericCount++
		default:
			textCount++
		}
	}
	return numericCount > 0 && (numericCount >= textCount || hasMetricName)
}

// isMetadataHeader reports whether header names a size, a setting or a dispersion, which has no direction.
func isMetadataHeader(header string) bool {
	if strutil.ContainsWord(header, "std stdev stddev sd ci ci95 variance") {
		return true
	}
	// These must be the whole header, because they also occur in model names.
	if slices.Contains([]string{"rank", "index", "seed", "temperature", "year"}, schematable.NormalizeName(header)) {
		return true
	}
	_, hasDirection := scorecard.InferDirection(header)
	return !hasDirection && strutil.ContainsWord(header, "n num count total length tokens size params id unnamed")
}

func isStderrHeader(header string) bool {
	name := strings.ReplaceAll(schematable.NormalizeName(header), ".", "")
	return strutil.ContainsWord(header, "se sem stderr") ||
		strings.HasSuffix(name, "stderr") || strings.HasSuffix(name, "standarderror") || strings.HasSuffix(name, "stderror")
}

// attachStderrColumn assigns stderrIndex to the result column whose name is the longest prefix of its header, or else
// to the nearest result column on its left.
func (s *sheet) attachStderrColumn(stderrIndex int) {
	header := schematable.NormalizeName(s.Header[stderrIndex])
	var owner *resultColumn
	prefixLength := 0
	for i := range s.resultColumns {
		column := &s.resultColumns[i]
		if name := schematable.NormalizeName(column.name); len(name) > prefixLength && strings.HasPrefix(header, name) {
			owner = column
			prefixLength = len(name)
		} else if prefixLength == 0 && (column.index < stderrIndex || len(s.resultColumns) == 1) {
			owner = column
		}
	}
	if owner != nil && (prefixLength > 0 || owner.stderrIndex < 0) {
		owner.stderrIndex = stderrIndex
	}
}
