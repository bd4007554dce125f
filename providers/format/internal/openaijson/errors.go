package openaijson

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/evalloop/evalloop/providers/internal/adapter"
	"github.com/evalloop/evalloop/providers/internal/api"
	"github.com/evalloop/evalloop/providers/internal/classify"
)

const serverErrorType = "server_error"

// EncodeError returns apiError as the body of an HTTP response.
func EncodeError(apiError api.APIError) []byte {
	errorType := "invalid_request_error"
	if apiError.Status >= http.StatusInternalServerError {
		errorType = serverErrorType
	}
	return append(encodeErrorObject(apiError, errorType), '\n')
}

// EncodeStreamError returns apiError as a server-sent event.
func EncodeStreamError(apiError api.APIError) []byte {
	event := bytes.NewBufferString("data: ")
	json.HTMLEscape(event, encodeErrorObject(apiError, serverErrorType))
	event.WriteString("\n\n")
	return event.Bytes()
}

func encodeErrorObject(apiError api.APIError, errorType string) []byte {
	standard := struct {
		Message string  `json:"message"`
		Type    string  `json:"type"`
		Param   *string `json:"param"`
		Code    string  `json:"code"`
	}{Message: apiError.Message, Type: errorType, Code: apiError.Code}
	if apiError.Param != "" {
		standard.Param = &apiError.Param
	}

	members := encodeMembers(standard)
	if details := encodeMembers(apiError.Details); len(details) > 0 {
		members = slices.Concat(members, []byte(","), details)
	}
	return slices.Concat([]byte(`{"error":{`), members, []byte("}}"))
}

// encodeMembers returns the JSON of value without its braces, or nil if value does not encode as an object.
func encodeMembers(value any) []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil || buffer.Bytes()[0] != '{' {
		return nil
	}
	return buffer.Bytes()[1 : buffer.Len()-len("}\n")]
}

// ClassifyInBandError classifies an error object inside a 200 response. hasOutput means that the
// model produced output before the error.
func ClassifyInBandError(classifier adapter.ErrorClassifier, errorJSON string, hasOutput bool, usage api.Usage) *api.Failure {
	failure := classifier.Classify(classify.ParseErrorResponse(http.StatusOK, nil, errorJSON))
	if hasOutput && failure.Kind == api.KindBadRequest { // The output shows that the model accepted the request.
		failure.Kind = api.KindBadOutput
	}
	wasRejected := failure.Status/100 == 4 && failure.Kind != api.KindBadOutput
	failure.Billed = failure.Billed || hasOutput || !wasRejected || usage != api.Usage{}
	failure.Usage = usage
	return failure
}
