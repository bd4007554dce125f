package schema_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/evalloop/evalloop/schema"
)

type strictTarget struct {
	Name   string `json:"name"`
	Limits struct {
		MaxCount int `json:"maxCount"`
	} `json:"limits"`
}

func TestUnmarshalStrict_AcceptsAnyLetterCaseAndDuplicateNames(t *testing.T) {
	var target strictTarget
	err := schema.UnmarshalStrict([]byte(`{"name": "a", "NAME": "b`+"\xff"+`", "limits": {"maxcount": 3}}`), &target)
	if err != nil || target.Name != "b\ufffd" || target.Limits.MaxCount != 3 {
		t.Errorf("UnmarshalStrict decoded %+v with error %v, expected the last name and maxCount 3", target, err)
	}
}

func TestUnmarshalStrict_ErrorNamesPathAndJSONType(t *testing.T) {
	for input, expected := range map[string]string{
		`{"limits": {"max_count": 1}}`:  `options: unknown field "max_count"`,
		`{"limits": {"maxCount": 1.5}}`: "options.limits.maxCount: must be a whole number; found number 1.5",
		`{"limits": "secret"}`:          "options.limits: must be an object; found string",
		`[]`:                            "options: must be an object; found array",
		`{"name":`:                      "options: unexpected end of JSON input",
		`{}`:                            "<nil>",
	} {
		var problems schema.Problems
		problems.AddDecodeError("options", schema.UnmarshalStrict([]byte(input), new(strictTarget)))
		if actual := fmt.Sprint(problems.Err()); actual != expected {
			t.Errorf("input %s: error = %s, expected %s", input, actual, expected)
		}
	}
}

func TestUnmarshalStrict_DecodesRemainingMembersAfterError(t *testing.T) {
	var target strictTarget
	err := schema.UnmarshalStrict([]byte(`{"extra": 1, "name": "a"}`), &target)
	if _, ok := errors.AsType[*schema.DecodeError](err); !ok || target.Name != "a" {
		t.Errorf("UnmarshalStrict decoded %+v with error %v, expected the name and a *DecodeError", target, err)
	}
}
