package providers_test

import (
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/evalloop/evalloop/providers/format/openaichat"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/schema"
)

// promptFormat accepts {"model": "...", "prompt": "..."} and replies {"text": "...", "truncated": false}.
// It implements api.Translator, so it reaches every provider through the chat format.
type promptFormat struct{}

var chat openaichat.Format

func (promptFormat) Name() string             { return "prompt" }
func (promptFormat) Path() string             { return "/v1/prompt" }
func (promptFormat) Operation() api.Operation { return api.OperationChat }

func (f promptFormat) ParseRequest(body []byte) (*api.Request, error) {
	prompt := gjson.GetBytes(body, "prompt")
	if prompt.Type != gjson.String {
		return nil, schema.Problems{{Path: "prompt", Message: "must be a string"}}
	}
	body, _ = sjson.DeleteBytes(body, "prompt")
	body, _ = sjson.SetBytes(body, "messages", []openaichat.Message{{Role: "user", Content: prompt.Str}})

	request, err := chat.ParseRequest(body)
	if err != nil {
		return nil, err
	}
	return request.WithoutStream().WithFormat(f), nil // To stream, also implement api.StreamFormat.
}

func (promptFormat) TranslateRequest(request *api.Request) (*api.Request, error) {
	return request.WithFormat(chat), nil
}

func (promptFormat) TranslateReply(_ *api.Request, reply api.Reply) api.Reply {
	body, _ := sjson.SetBytes(nil, "text", chat.ExtractText(reply.Body))
	reply.Body, _ = sjson.SetBytes(body, "truncated", chat.IsTruncated(reply.Body))
	return reply
}

func (promptFormat) ExtractText(response []byte) string { return gjson.GetBytes(response, "text").Str }
func (promptFormat) IsTruncated(response []byte) bool {
	return gjson.GetBytes(response, "truncated").Bool()
}

func (f promptFormat) RewriteText(response []byte, rewrite func(string) (string, error)) ([]byte, error) {
	text, err := rewrite(f.ExtractText(response))
	if err != nil {
		return nil, err
	}
	return sjson.SetBytes(response, "text", text)
}

func (promptFormat) EncodeError(apiError api.APIError) []byte { return chat.EncodeError(apiError) }
