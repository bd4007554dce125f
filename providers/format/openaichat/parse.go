package openaichat

import (
	"strconv"

	"github.com/evalloop/evalloop/providers/format/internal/openaijson"
	"github.com/evalloop/evalloop/providers/internal/rawjson"
	"github.com/evalloop/evalloop/schema"
)

// readMessages validates the messages, measures them, and indexes those that have CompatFlags.
func readMessages(p *openaijson.Parser) {
	var flagged []flaggedMessage
	messageCount := 0
	arrayStart := p.Scanner.Offset()
	for index := range p.Scanner.ReadElements() {
		messageCount++
		start := p.Scanner.Offset() - arrayStart
		if flags := readMessage(p, index); flags != 0 {
			flagged = append(flagged, flaggedMessage{start: start, end: p.Scanner.Offset() - arrayStart, flags: flags})
		}
	}

	if flagged != nil {
		p.Request.Raw.MessageIndex = &MessageIndex{messages: p.Text[arrayStart:p.Scanner.Offset()], flagged: flagged}
	}
	if messageCount == 0 {
		p.Problems.Add("messages", "must be an array of at least one message")
	}
}

func readMessage(p *openaijson.Parser, index int) CompatFlags {
	if p.Scanner.Peek() != '{' {
		addMessageProblem(p, index, "", "must be an object with a role")
		return 0
	}

	var flags CompatFlags
	var role string
	for key := range p.Scanner.ReadMembers() {
		flags |= getMessageMemberFlags(key, p.Scanner.Peek() == 'n')
		switch key {
		case "tool_calls":
			flags |= readToolCalls(p)
		case "tool_call_id":
			flags |= readToolCallID(p)
		case "role":
			role = rawjson.ReadUnquoted(&p.Scanner)
		case "content":
			readContent(p, index)
		default:
			p.Request.PromptBytes += p.Scanner.ReadSize()
		}
	}

	switch role {
	case "":
		addMessageProblem(p, index, ".role", `must be a non-empty string, such as "user"`)
	case "developer":
		flags |= FlagDeveloperRole
	}
	return flags
}

func readToolCalls(p *openaijson.Parser) CompatFlags {
	var flags CompatFlags
	for range p.Scanner.ReadElements() {
		for key := range p.Scanner.ReadMembers() {
			flags |= getToolCallMemberFlags(key)
			if key == "id" {
				flags |= readToolCallID(p)
			} else {
				p.Request.PromptBytes += len(key) + p.Scanner.ReadSize()
			}
		}
	}
	return flags
}

func readToolCallID(p *openaijson.Parser) CompatFlags {
	id := rawjson.ReadUnquoted(&p.Scanner)
	p.Request.PromptBytes += len(id)
	return getToolCallIDFlags(id)
}

func readContent(p *openaijson.Parser, messageIndex int) {
	switch p.Scanner.Peek() {
	case '"':
		p.Request.PromptBytes += p.Scanner.ReadSize()
	case '[':
		for range p.Scanner.ReadElements() {
			readContentPart(p)
		}
	case 'n':
	default:
		addMessageProblem(p, messageIndex, ".content", "must be a string or an array of parts")
	}
}

func readContentPart(p *openaijson.Parser) {
	if p.Scanner.Peek() != '{' {
		p.Request.PromptBytes += p.Scanner.ReadSize()
		return
	}

	var media attachment
	for key := range p.Scanner.ReadMembers() {
		switch key {
		case "type":
			switch rawjson.ReadUnquoted(&p.Scanner) {
			case "image_url", "image":
				media.isImagePart = true
			case "file":
				p.HasFiles = true
			}
		case "image_url", "source", "file", "input_audio", "audio_url", "video_url":
			media.readSource(&p.Scanner)
		default:
			p.Request.PromptBytes += p.Scanner.ReadSize()
		}
	}
	media.addToRequest(&p.Request)
}

func addMessageProblem(p *openaijson.Parser, index int, pathSuffix, message string) {
	if len(p.Problems) <= schema.MaxProblems {
		p.Problems.Add("messages["+strconv.Itoa(index)+"]"+pathSuffix, "%s", message)
	}
}
