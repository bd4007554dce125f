package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/evalloop/evalloop/scorecard"
	"github.com/evalloop/evalloop/scorecard/importer/builder"
	"github.com/evalloop/evalloop/scorecard/importer/input"
)

const (
	// maxArchiveBytes limits the uncompressed size of all entries. input.MaxInMemoryBytes limits each entry.
	maxArchiveBytes = 32 << 30
	// initialSampleEntries is how many sample entries are indexed at first. The zip directory uses more memory than the
	// trials, and most logs need only their first sample.
	initialSampleEntries = 1000
	// truncationMarker ends text that a summary has shortened.
	truncationMarker = "(content truncated)"
)

// archiveReader reads a .eval file. summaries.json is a small part of the archive and has nearly all the required
// data, so a sample's own entry is opened only if its summary is incomplete.
type archiveReader struct {
	file *input.File
	log  *logReader
	// entries has fewer than entryCount elements until loadSample needs an entry that is not indexed.
	entries    map[string]*zip.File
	entryCount int
	// summariesOmitChoices is set for older logs, whose summaries lack the samples' choices.
	summariesOmitChoices bool
	hasMultipleEpochs    bool
}

func importArchive(file *input.File, options builder.Options) (builder.Result, error) {
	archive := archiveReader{file: file, log: newLogReader(options)}
	if err := archive.indexEntries(initialSampleEntries); err != nil {
		return builder.Result{}, err
	}
	header, err := archive.readHeader()
	if err != nil {
		return builder.Result{}, err
	}
	archive.hasMultipleEpochs = header["eval"].Get("config.epochs").Int() > 1

	if archive.entries["summaries.json"] != nil {
		trialCapacity := archive.entryCount
		err := archive.streamEntry("summaries.json", func(decoder *input.Decoder) error {
			archive.log = newLogReader(options)
			archive.log.builder.Trials = make([]scorecard.Case, 0, trialCapacity)
			return decoder.ForEachChild(func() error { return archive.readSummary(decoder) })
		})
		if err != nil {
			return builder.Result{}, err
		}
	}
	return archive.log.buildResult(header)
}

// indexEntries indexes up to maxSamples sample entries, and all other entries. It validates the declared sizes, which
// suffices because the zip reader fails on an entry that exceeds its declared size.
func (a *archiveReader) indexEntries(maxSamples int) error {
	reader, err := zip.NewReader(a.file.ReaderAt, a.file.Size)
	if err != nil {
		return fmt.Errorf("zip archive is truncated or corrupt: %w", err)
	}
	reader.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())

	a.entries = make(map[string]*zip.File, maxSamples)
	var totalBytes uint64
	for _, entry := range reader.File {
		totalBytes += entry.UncompressedSize64
		if entry.UncompressedSize64 > input.MaxInMemoryBytes || totalBytes > maxArchiveBytes {
			return fmt.Errorf("uncompressed zip size exceeds the limit of %d GiB per entry or %d GiB in total, at entry %.80q",
				input.MaxInMemoryBytes>>30, maxArchiveBytes>>30, entry.Name)
		}
		if len(a.entries) < maxSamples || !strings.HasPrefix(entry.Name, "samples/") {
			a.entries[entry.Name] = entry
		}
	}
	a.entryCount = len(reader.File)
	reader.File = nil // Each entry references reader, which would keep the unindexed entries alive.
	return nil
}

func (a *archiveReader) readHeader() (header map[string]gjson.Result, err error) {
	switch {
	case a.entries["header.json"] != nil:
	case a.entries["_journal/start.json"] != nil:
		return nil, validateStatus("started")
	case a.entries["xl/workbook.xml"] != nil, a.entries["content.xml"] != nil:
		return nil, errors.New("file is an xlsx or ods workbook; save the sheet as CSV")
	default:
		return nil, errors.New("zip archive is not an Inspect AI log: it has no header.json")
	}

	err = a.streamEntry("header.json", func(decoder *input.Decoder) error {
		raw, err := decoder.ReadValue()
		header = gjson.ParseBytes(raw).Map()
		return err
	})
	return header, err
}

// streamEntry calls read on the entry's JSON, as input.StreamJSON does.
func (a *archiveReader) streamEntry(name string, read func(*input.Decoder) error) error {
	var content io.ReadCloser
	open := func() (_ io.Reader, err error) {
		content, err = a.entries[name].Open()
		return content, err
	}
	err := input.StreamJSON(open, func(decoder *input.Decoder) error {
		defer content.Close()
		if err := read(decoder); err != nil {
			return err
		}
		// The zip reader verifies the checksum at EOF.
		if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
			return cmp.Or(err, errors.New("unexpected data after the JSON value"))
		}
		return nil
	})
	if err != nil {
		// The cause is not wrapped: an enclosing StreamJSON would treat it as its own syntax error, and retry.
		return fmt.Errorf("zip entry %.80s is corrupt: %s", name, err.Error())
	}
	return nil
}

func (a *archiveReader) readSummary(decoder *input.Decoder) error {
	summary := &a.log.sample
	*summary = sample{}
	if err := decoder.ReadMembers(summary.findField); err != nil {
		return err
	}

	if a.needsFullSample(summary) {
		full, err := a.loadSample(fmt.Sprintf("samples/%s_epoch_%d.json", summary.id.String(), summary.epoch.Int()))
		if err != nil {
			return err
		}
		if full != nil {
			a.summariesOmitChoices = a.summariesOmitChoices || full.choices.IsArray() && !summary.choices.IsArray()
			summary.input = full.input
			summary.choices = full.choices
			summary.target = full.target
			summary.events = full.events
		}
	}
	a.log.addSample(summary)
	return nil
}

// needsFullSample reports whether summary is insufficient to compute the digest, or to detect a cached response.
// A summary truncates long text and has placeholders for images. The first sample shows whether choices are omitted.
func (a *archiveReader) needsFullSample(summary *sample) bool {
	_, hasDigest := a.log.ids.Find(summary.id.String())
	if a.hasMultipleEpochs && summary.hasNoTokenUsage() {
		return true
	}
	return !hasDigest && (len(a.log.digests) == 0 || a.summariesOmitChoices || summary.input.IsArray() ||
		strings.Contains(summary.input.Raw, truncationMarker) || strings.Contains(summary.target.Raw, truncationMarker))
}

// loadSample reads the sample in the zip entry name. It returns nil if the archive has no such entry.
func (a *archiveReader) loadSample(name string) (full *sample, err error) {
	if a.entries[name] == nil && len(a.entries) < a.entryCount {
		if err := a.indexEntries(a.entryCount); err != nil {
			return nil, err
		}
		a.entryCount = len(a.entries) // Duplicate names must not cause another pass.
	}
	if a.entries[name] == nil {
		return nil, nil
	}

	err = a.streamEntry(name, func(decoder *input.Decoder) error {
		full = &sample{}
		return decoder.ReadMembers(full.findField)
	})
	return full, err
}
