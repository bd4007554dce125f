package translate

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	"github.com/evalloop/evalloop/providers/internal/jsonscan"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
)

// PDFMediaType is the only Part.MediaType that is not an image type.
const PDFMediaType = "application/pdf"

// Part is a content part. Exactly one of Text, Data and URL applies.
type Part struct {
	Text rawjson.String
	// MediaType is decoded. It is "" for an image at a URL.
	MediaType string
	// Data is base64, as the content of a JSON string without the quotes.
	Data string
	// URL is fetched by the provider, never by the router.
	URL rawjson.String
	// CacheControl is a raw object, or "".
	CacheControl string
}

// IsMedia reports whether the part is an image or a PDF.
func (p Part) IsMedia() bool { return p.Text == "" }

// appendContent reads a string or an array of parts. It omits blank text, which Anthropic rejects.
func appendContent(parts []Part, scanner *jsonscan.Scanner) ([]Part, error) {
	if scanner.Peek() != '[' {
		if text := scanner.ReadValidatedString(); !rawjson.IsBlank(text) {
			parts = append(parts, Part{Text: text})
		}
		return parts, nil
	}
	for range scanner.ReadElements() {
		part, err := readPart(scanner)
		if err != nil {
			return nil, err
		}
		if part.IsMedia() || !rawjson.IsBlank(part.Text) {
			parts = append(parts, part)
		}
	}
	return parts, nil
}

func readPart(scanner *jsonscan.Scanner) (part Part, err error) {
	if scanner.Peek() == '"' {
		return Part{Text: scanner.ReadValidatedString()}, nil
	}

	var partType string
	var text, imageSource, fileSource rawjson.String
	for key := range scanner.ReadMembers() {
		switch key {
		case "type":
			partType = rawjson.ReadUnquoted(scanner)
		case "text", "refusal":
			text = cmp.Or(text, scanner.ReadValidatedString())
		case "image_url":
			imageSource = readSource(scanner, "url")
		case "file":
			fileSource = readSource(scanner, "file_data")
		case "cache_control":
			if scanner.Peek() == '{' {
				part.CacheControl = scanner.ReadRaw()
			}
		}
	}

	switch {
	case (partType == "text" || partType == "refusal") && text != "":
		part.Text = text
	case partType == "image_url" && imageSource != "":
		err = part.setSource(imageSource)
	case partType == "file" && fileSource != "":
		part.MediaType = PDFMediaType
		err = part.setSource(fileSource)
	default:
		err = errors.New("a part must be text, an image_url, or a file with file_data; " +
			"audio, video and file ids are not supported by this provider")
	}
	return part, err
}

// readSource reads a string, or an object that has the string under sourceKey.
func readSource(scanner *jsonscan.Scanner, sourceKey string) (source rawjson.String) {
	if scanner.Peek() == '"' {
		return scanner.ReadValidatedString()
	}
	for key := range scanner.ReadMembers() {
		if key == sourceKey {
			source = scanner.ReadValidatedString()
		}
	}
	return source
}

// setSource parses an HTTP URL or a data URL. It decodes only the header of a data URL.
func (p *Part) setSource(source rawjson.String) error {
	const maxHeaderBytes = 256
	rawHeader, _, _ := strings.Cut(source[:min(len(source)-1, maxHeaderBytes)], ",")
	switch header := strings.ToLower(rawjson.Unquote(rawHeader + `"`)); {
	case strings.HasPrefix(header, "http:") || strings.HasPrefix(header, "https:"):
		p.URL = source
	case strings.HasPrefix(header, "data:") && strings.HasSuffix(header, ";base64") && source[len(rawHeader)] == ',':
		p.Data = source[len(rawHeader)+1 : len(source)-1]
		p.MediaType = detectMediaType(p.Data)
		if !isSupportedMediaType(p.MediaType) {
			p.MediaType, _, _ = strings.Cut(strings.Replace(header[len("data:"):], "/jpg;", "/jpeg;", 1), ";")
		}
		if !isSupportedMediaType(p.MediaType) {
			return errors.New("a data URL must contain an image or a PDF")
		}
	default:
		return errors.New("an image or file must be an http(s) URL, or a data URL such as data:image/png;base64,…")
	}
	return nil
}

func isSupportedMediaType(mediaType string) bool {
	return mediaType == PDFMediaType || strings.HasPrefix(mediaType, "image/")
}

// detectMediaType sniffs the first bytes of base64Data. Clients often label every image as JPEG,
// which OpenAI accepts and Anthropic rejects.
func detectMediaType(base64Data string) string {
	encodedPrefix := rawjson.Unquote(`"` + base64Data[:min(len(base64Data), 48)] + `"`)
	prefix, _ := base64.StdEncoding.DecodeString(encodedPrefix) // On an error it returns the bytes before it.
	return http.DetectContentType(prefix)
}
