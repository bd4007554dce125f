package openaichat

import (
	"regexp"
	"strings"

	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/jsonscan"
)

// attachment is the non-text content of one content part.
type attachment struct {
	size int
	// isImagePart means that the type of the part is an image type.
	isImagePart bool
	// isLinked means that the provider fetches the content by URL or id.
	isLinked bool
	// isNonImage marks a document, audio or video, which some providers accept in an image part.
	isNonImage bool
}

var nonImageURLPattern = regexp.MustCompile(`(?i)\.(pdf|mp4|mov|webm|mp3|wav)\b|youtu\.?be`)

// readSource reads a string, or an object that contains one.
func (a *attachment) readSource(scanner *jsonscan.Scanner) {
	start := scanner.Offset()
	if scanner.Peek() != '{' {
		a.classifySource(scanner.ReadRaw())
	} else {
		for key := range scanner.ReadMembers() {
			switch key {
			case "url", "data", "file_data", "file_url":
				a.classifySource(scanner.ReadRaw())
			case "file_id":
				a.isLinked = a.isLinked || scanner.Peek() == '"'
			}
		}
	}
	a.size += scanner.Offset() - start
}

// classifySource sets the attachment's flags from source, a URL or inline data. It inspects only a prefix of source, which
// may be megabytes of base64.
func (a *attachment) classifySource(source string) {
	const prefixBytes, maxURLBytes = 24, 2048
	prefix := strings.ToLower(source[:min(len(source), prefixBytes)])
	if mediaType, isDataURL := strings.CutPrefix(prefix, `"data:`); isDataURL {
		a.isNonImage = strings.Contains(mediaType, "/pdf") ||
			strings.HasPrefix(mediaType, "video") || strings.HasPrefix(mediaType, "audio")
	} else if strings.Contains(prefix, ":") || strings.Contains(prefix, `\u003a`) { // Base64 has no colon.
		a.isLinked = true
		a.isNonImage = nonImageURLPattern.MatchString(source[:min(len(source), maxURLBytes)])
	}
}

func (a *attachment) addToRequest(request *api.Request) {
	if a.isImagePart {
		request.HasImages = true
		request.ImageCount++
	}
	if a.isImagePart && !a.isNonImage {
		request.ImageBytes += a.size
		return
	}
	request.FileBytes += a.size
	request.LinksFiles = request.LinksFiles || a.isLinked
}
